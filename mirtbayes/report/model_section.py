"""What both pages say of the model that scores come from: its items, its precision and its fit."""

from typing import Any

import numpy as np
import pandas as pd

from mirtbayes.classical.solution import Solution
from mirtbayes.data.labelled import by_item
from mirtbayes.dimensionality.wording import count, fraction, name_items, p_value, series
from mirtbayes.fit_statistics import Goodness, goodness
from mirtbayes.inference.fit import Fit
from mirtbayes.report import evidence_plots, page_plots
from mirtbayes.report.exports import parameter_table
from mirtbayes.report.item_table import ItemTable
from mirtbayes.report.page_parts import embedded

_FEWEST_TO_JUDGE = 200  # persons, for the usual standards of fit
_CLOSE_FIT, _GOOD_INCREMENT = 0.05, 0.95
_PARAMETERS = ["slopes", "testlet_slopes", "intercepts"]


def model_facts(items: ItemTable) -> dict[str, Any]:
    fit, solution = items.fit, items.solution
    names = list(items.scores) or [str(name) for name in fit.spec.coords(fit.n_dims)["dim"]]
    figures = dict(zip(("information", "standard_error"), page_plots.precision(fit, solution, names)))
    if solution and fit.n_dims > 1:
        figures["loadings"] = evidence_plots.loadings(solution)
    if not items.is_long:
        figures["residuals"] = evidence_plots.residuals(fit)
    elif solution:
        figures["item_map"] = page_plots.item_map(items)
    found = goodness(fit)
    standards, is_small = _standards(found), fit.responses.size < _FEWEST_TO_JUDGE
    return {
        "fit": fit,
        "solution": solution,
        "name": model_in_words(fit),
        "table": items,
        "images": {name: embedded(figure) for name, figure in figures.items()},
        "goodness": found,
        "is_small": is_small,
        "standards": standards[["index", "value"]] if is_small else standards,
        "fit_in_brief": "There are too few persons to judge it by the usual standards."
        if is_small
        else _fit_in_brief(standards),
        "test_of_fit": _test_of_fit(found),
        "parameters": _parameters(fit, solution, items.item_fit).iloc[items.shown],
    }


def model_in_words(fit: Fit) -> str:
    parts = [count(fit.n_dims, "dimension")]
    if fit.spec.testlets:
        parts.append(count(len(fit.spec.testlets), "testlet"))
    if fit.spec.guessing.kind != "none":
        parts.append(f"{fit.spec.guessing.kind} guessing")
    return f"{fit.model_name} model with {series(parts)}"


def formatted_testlets(fit: Fit) -> pd.DataFrame:
    rows = [
        (name, str(len(items)), fraction(variance), name_items(items, fit.responses.items, 6))
        for (name, items), variance in zip(fit.spec.testlets.members.items(), fit.testlets["variance"])
    ]
    return pd.DataFrame(rows, columns=["testlet", "items", "variance", "which"])


def _standards(found: Goodness) -> pd.DataFrame:
    rows = []
    for name, value in {"RMSEA": found.rmsea, "SRMSR": found.srmsr, "CFI": found.cfi, "TLI": found.tli}.items():
        if np.isnan(value):
            continue
        if name in ("RMSEA", "SRMSR"):
            standard, is_met = f"at most {fraction(_CLOSE_FIT)}", round(value, 3) <= _CLOSE_FIT
        else:
            standard, is_met = f"at least {fraction(_GOOD_INCREMENT)}", round(value, 3) >= _GOOD_INCREMENT
        rows.append((name, fraction(value, 3), standard, "yes" if is_met else "no"))
    return pd.DataFrame(rows, columns=["index", "value", "usual standard", "met"])


def _fit_in_brief(standards: pd.DataFrame) -> str:
    sides = [
        f"{verb} for {series([f'{name} ({value})' for name, value in rows.values[:, :2]])}"
        for answer, verb in (("yes", "meets the usual standard"), ("no", "falls short"))
        if len(rows := standards[standards["met"] == answer])
    ]
    return f"The model {', but '.join(sides)}." if sides else "The model's overall fit was not tested."


def _test_of_fit(found: Goodness) -> str:
    if found.left_out:
        also = "SRMSR, " if np.isnan(found.srmsr) else ""
        return f"{found.statistic}, RMSEA, {also}CFI and TLI are left out: {found.left_out}."
    low, high = (fraction(limit, 3) for limit in found.rmsea_interval)
    p = f"p {p_value(found.p)}" if found.p < 0.001 else f"p = {p_value(found.p)}"
    outcome = "rejected" if found.p < 0.05 else "not rejected"
    return (
        f"Exact fit is {outcome}: {found.statistic} is {found.m2:,.1f} on {found.df:,.0f} degrees of freedom, {p}. "
        f"RMSEA's 90% interval is {low} to {high}."
    )


def _parameters(fit: Fit, solution: Solution | None, item_fit: pd.DataFrame) -> pd.DataFrame:
    """As text, with posterior SDs where there are draws, and each item's test of fit."""
    table = _slopes_and_intercepts(fit, solution) if solution else parameter_table(fit).map(_number)
    if fit.spec.guessing.kind == "none":
        table = table.drop(columns="guessing", errors="ignore")
    table = table.rename(
        columns=lambda name: name.replace("_", " ").replace("slopes", "slope").replace("cepts", "cept")
    )
    if not item_fit.attrs["left_out"]:
        for heading, name, form in (
            ("S-X²", "s_x2", "{:.1f}".format),
            ("df", "df", "{:.0f}".format),
            ("p", "p", p_value),
        ):
            table[heading] = ["" if np.isnan(value) else form(value) for value in item_fit[name]]
    return table.reset_index()


def _slopes_and_intercepts(fit: Fit, solution: Solution) -> pd.DataFrame:
    shown = [name for name in _PARAMETERS if name in solution.estimates]
    estimates, sds = by_item(solution.estimates[shown]), pd.DataFrame()
    estimates["guessing"] = fit.guessing.to_numpy()
    if solution.posterior is not None:
        sds = by_item(solution.posterior[shown].std(("chain", "draw"), skipna=False))
        if fit.spec.estimates_guessing:
            sds["guessing"] = fit.standard_errors["guessing"].to_series()
    table = estimates.map(_number)
    for column, values in sds.items():
        table[column] += values.map(_in_brackets)
    return table.rename(columns={"slopes_1": "slopes"}) if fit.n_dims == 1 else table


def _number(value: float) -> str:
    return "" if pd.isna(value) else f"{value:z.2f}"


def _in_brackets(sd: float) -> str:
    """Nothing for what is absent or fixed."""
    return f" ({sd:.2f})" if sd > 1e-9 else ""
