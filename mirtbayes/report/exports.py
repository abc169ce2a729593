"""Scores and item parameters as CSV that is safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd
import xarray as xr

from mirtbayes.data.labelled import by_item
from mirtbayes.data.spreadsheets import with_group_column, write_csv
from mirtbayes.inference.fit import Fit


def write_scores(fit: Fit, path: Path) -> Path:
    scores = fit.scores()
    columns = {
        f"{name}_{dim}": scores[name].sel(dim=dim).to_numpy()
        for name in ("score", "sd")
        for dim in scores["dim"].values
    }
    responses = fit.responses.one_row_each()
    persons = responses.persons
    # Persons labelled by several columns, such as school and student, get them all back.
    table = pd.DataFrame(columns, persons if persons.nlevels > 1 else scores.indexes["person"])
    return _write(with_group_column(table, responses), path)


def write_parameters(fit: Fit, path: Path) -> Path:
    return _write(parameter_table(fit), path)


def has_solution(fit: Fit) -> bool:
    """Whether the family has the slopes and intercepts from which loadings follow."""
    return {"slopes", "intercepts"} <= set(fit.values)


def parameter_table(fit: Fit) -> pd.DataFrame:
    table = fit.solution().to_frame() if has_solution(fit) else _own_parameters(fit)
    if fit.responses.right_or_wrong.any():
        table["guessing"] = fit.guessing.to_numpy()
    return table


def _own_parameters(fit: Fit) -> pd.DataFrame:
    """Those that belong to an item, or to its steps."""
    cells, own = fit.responses.cells, {}
    for name, array in fit.parameters.items():
        if array.dims == ("item_step",):
            steps = cells.padded(array.to_numpy())
            own[name] = xr.DataArray(steps, {"step": range(1, steps.shape[1] + 1)}, ("item", "step"))
        elif "item" in array.dims and array.ndim <= 2:
            own[name] = array.transpose("item", ...)
    return by_item(xr.Dataset(own, {"item": list(fit.responses.items)}))


def _write(table: pd.DataFrame, path: Path) -> Path:
    return write_csv(table.round(5), path)
