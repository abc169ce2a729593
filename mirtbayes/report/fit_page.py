"""One fit's HTML page: the model, its items and what it leaves unexplained."""

from pathlib import Path
from typing import Any

import pandas as pd

from mirtbayes.classical.solution import Solution
from mirtbayes.data.errors import listed
from mirtbayes.data.labelled import by_item
from mirtbayes.dimensionality.wording import count, fraction, series
from mirtbayes.inference.fit import Fit
from mirtbayes.report import evidence_plots as plots
from mirtbayes.report.exports import has_solution, parameter_table
from mirtbayes.report.group_section import group_facts
from mirtbayes.report.page_parts import embedded, formatted_correlations, priors_in_words, templates, write_page
from mirtbayes.runtime.threads import quiet_blas

_ESTIMATES = {
    "map": "posterior modes",
    "laplace": "posterior modes, with Laplace's approximation to the posterior",
    "advi": "the means of ADVI's approximation to the posterior",
    "nuts": "posterior means from NUTS",
}
_SHOWN = ["slopes", "testlet_slopes", "intercepts"]


def write(fit: Fit, path: Path) -> Path:
    with quiet_blas():
        html = templates().get_template("fit.html").render(_facts(fit))
    return write_page(html, path)


def _facts(fit: Fit) -> dict[str, Any]:
    solution = fit.solution() if has_solution(fit) else None
    figures = {"residuals": plots.residuals(fit)}
    correlations = None
    if solution:
        figures["loadings"] = plots.loadings(solution)
    if solution and fit.n_dims > 1:
        correlations = formatted_correlations(solution.correlation.to_pandas(), "dimension")
    reliabilities = fit.scores(solution)["reliability"].to_series()
    testlets = fit.testlets[["n_items", "variance"]].rename(columns={"n_items": "items"})
    return {
        "fit": fit,
        "headline": _headline(fit),
        "solution": solution,
        "source": listed(path.name for path in fit.responses.sources[:1]),
        "images": {name: embedded(figure) for name, figure in figures.items()},
        "reliabilities": reliabilities.map(fraction).reset_index().rename(columns={"dim": "dimension"}).astype(str),
        "correlations": correlations,
        "testlets": testlets.assign(variance=testlets["variance"].map(_number)).reset_index(),
        "items": _items(fit, solution),
        "groups": group_facts(fit),
        "priors": priors_in_words(fit),
        "estimates": _ESTIMATES[fit.method],
    }


def _headline(fit: Fit) -> str:
    parts = [count(fit.n_dims, "dimension")]
    if fit.spec.testlets:
        parts.append(count(len(fit.spec.testlets), "testlet"))
    if fit.spec.guessing.kind != "none":
        parts.append(f"{fit.spec.guessing.kind} guessing")
    return f"{fit.model_name} model with {series(parts)}"


def _items(fit: Fit, solution: Solution | None) -> pd.DataFrame:
    """Each item's parameters as text, with their posterior SDs where there are draws."""
    if solution is None:
        return parameter_table(fit).map(_number).reset_index()
    shown = [name for name in _SHOWN if name in solution.estimates]
    estimates, sds = by_item(solution.estimates[shown]), pd.DataFrame()
    if fit.spec.guessing.kind != "none":
        estimates["guessing"] = fit.guessing.to_numpy()
    if solution.posterior is not None:
        sds = by_item(solution.posterior[shown].std(("chain", "draw"), skipna=False))
        if fit.spec.estimates_guessing:
            sds["guessing"] = fit.standard_errors["guessing"].to_series()
    table = estimates.map(_number)
    for column, values in sds.items():
        table[column] += values.map(_in_brackets)
    return table.rename(columns=lambda name: name.replace("_", " ")).reset_index()


def _number(value: float) -> str:
    return "" if pd.isna(value) else f"{value:z.2f}"


def _in_brackets(sd: float) -> str:
    """Nothing for what is absent or fixed."""
    return f" ({sd:.2f})" if sd > 1e-9 else ""
