"""Scores and item parameters as CSV that is safe to open in a spreadsheet."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from mirtbayes.data.labelled import by_item
from mirtbayes.data.responses import Responses
from mirtbayes.data.spreadsheets import with_group_column, write_csv
from mirtbayes.data.tokens import label
from mirtbayes.inference.fit import Fit
from mirtbayes.inference.standard_errors import with_draws

_WITH_ERRORS = ["loadings", "slopes", "intercepts", "testlet_slopes"]


def write_scores(fit: Fit, persons: Responses, path: Path) -> Path:
    return write_csv(score_table(fit, persons), path)


def score_table(fit: Fit, persons: Responses) -> pd.DataFrame:
    scores = fit.scores(data=None if persons is fit.responses else persons)
    columns = {
        f"{name}_{dim}": scores[name].sel(dim=dim).to_numpy().round(5)
        for name in ("score", "sd")
        for dim in scores["dim"].values
    }
    # Persons labelled by several columns, such as school and student, get them all back.
    labels = persons.persons if persons.persons.nlevels > 1 else scores.indexes["person"]
    return with_group_column(pd.DataFrame(columns, labels), persons)


def write_parameters(fit: Fit, path: Path, standard_errors: bool | None) -> Path:
    """All that scoring takes. What belongs to the whole test stands on every row, so the file stays one table."""
    drawn, source = None, "not asked for"
    if standard_errors is not False:
        drawn, source = with_draws(fit, at_any_cost=bool(standard_errors))
    table = parameter_table(fit)
    if drawn:
        table = _with_errors_beside(table, _item_errors(drawn))
    of_the_test = pd.DataFrame(_of_the_test(fit, drawn), table.index).map(lambda number: float(f"{number:.7g}"))
    described = _descriptions(fit).assign(standard_errors=source).astype("category")
    return write_csv(pd.concat([table.round(5), of_the_test, described], axis=1), path)


def _with_errors_beside(table: pd.DataFrame, errors: pd.DataFrame) -> pd.DataFrame:
    """After the estimates, which keep their places."""
    return table.join(errors[[name for name in table if name in errors]].add_suffix("_se"))


def _item_errors(drawn: Fit) -> pd.DataFrame:
    posterior = drawn.solution().posterior if has_solution(drawn) else None
    if posterior is None:
        errors = _own_parameters(drawn, drawn.standard_errors)
    else:
        chosen = posterior[[name for name in _WITH_ERRORS if name in posterior]]
        errors = by_item(chosen.std(("chain", "draw"), skipna=False))
    if drawn.spec.estimates_guessing:
        errors["guessing"] = np.nan
        errors.loc[drawn.spec.guessing.estimated, "guessing"] = drawn.standard_errors["guessing"].to_numpy()
    return errors


def _of_the_test(fit: Fit, drawn: Fit | None) -> dict[str, float]:
    """The factors' correlations, each group's means and covariances, and the covariates' coefficients."""
    population, figures = fit.rotated_population(), {}
    dims = population["dim"].values
    correlations = population["covariances"].to_numpy()[0]  # the reference group's variances are 1
    by_draw = drawn.solution().posterior if drawn and has_solution(drawn) else None
    for row, column in zip(*np.triu_indices(len(dims), 1)):
        name = f"correlation_{dims[row]}_{dims[column]}"
        figures[name] = correlations[row, column]
        if by_draw is not None:
            figures[f"{name}_se"] = float(by_draw["correlation"][:, :, row, column].std())
    if (background := fit.responses.background) is None:
        return figures

    spreads = drawn.rotated_population() if drawn else None

    def add(name: str, array: str, place: int, label: str) -> None:
        for number, dim in enumerate(dims):
            figures[f"{name}_{dim}[{label}]"] = population[array].values[place, number]
            if spreads is not None:
                figures[f"{name}_{dim}_se[{label}]"] = spreads[f"{array}_sd"].values[place, number]

    for place, group in enumerate(background.group_names if background.n_groups > 1 else ()):
        add("mean", "means", place, group)
        for row, column in zip(*np.triu_indices(len(dims))):
            name = f"covariance_{dims[row]}_{dims[column]}[{group}]"
            figures[name] = population["covariances"].values[place, row, column]
    for place, term in enumerate(background.terms):
        add("coefficient", "coefficients", place, term.name)
        if term.level is None:
            figures[f"origin[{term.name}]"] = term.origin
    return figures


def _descriptions(fit: Fit) -> pd.DataFrame:
    """In words: each item's model, the scores that its categories stand for, and its testlet."""
    responses, family = fit.responses, fit.spec.family
    models = [family.name] * responses.n_items
    if has_solution(fit) and fit.spec.has_built_in_family:
        models = ["logistic" if len(scale) == 2 else family.form for scale in responses.scales]
    columns = {"model": models, "categories": [" | ".join(map(label, scale)) for scale in responses.scales]}
    if testlets := fit.spec.testlets:
        names = [*testlets.members, ""]
        columns["testlet"] = [names[number] for number in testlets.of_item]
    return pd.DataFrame(columns, pd.Index(responses.items, name="item"))


def has_solution(fit: Fit) -> bool:
    """Whether the family has the slopes and intercepts from which loadings follow."""
    return {"slopes", "intercepts"} <= set(fit.values)


def parameter_table(fit: Fit) -> pd.DataFrame:
    table = fit.solution().to_frame() if has_solution(fit) else _own_parameters(fit, fit.parameters)
    if fit.responses.right_or_wrong.any():
        table["guessing"] = fit.guessing.to_numpy()
    return table


def _own_parameters(fit: Fit, parameters: xr.Dataset) -> pd.DataFrame:
    """Those that belong to an item, or to its steps."""
    cells, own = fit.responses.cells, {}
    for name, array in parameters.items():
        if array.dims == ("item_step",):
            steps = cells.padded(array.to_numpy())
            own[name] = xr.DataArray(steps, {"step": range(1, steps.shape[1] + 1)}, ("item", "step"))
        elif "item" in array.dims and array.ndim <= 2:
            own[name] = array.transpose("item", ...)
    return by_item(xr.Dataset(own, {"item": list(fit.responses.items)}))
