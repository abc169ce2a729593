"""One fit's HTML page: the model, its items and what it leaves unexplained."""

from pathlib import Path
from typing import Any

from mirtbayes.dimensionality.explanation import sample_line
from mirtbayes.dimensionality.wording import fraction
from mirtbayes.inference.fit import Fit
from mirtbayes.report.exports import has_solution
from mirtbayes.report.group_section import group_facts
from mirtbayes.report.item_table import ItemTable
from mirtbayes.report.methods import priors_in_words, reading_rows
from mirtbayes.report.model_section import formatted_testlets, model_facts
from mirtbayes.report.page_parts import formatted_correlations, source_of, write_page

_ESTIMATES = {
    "map": "posterior modes",
    "laplace": "posterior modes, with Laplace's approximation to the posterior",
    "advi": "the means of ADVI's approximation to the posterior",
    "nuts": "posterior means from NUTS",
}


def write(fit: Fit, path: Path) -> Path:
    return write_page("fit.html", lambda: _facts(fit), path)


def _facts(fit: Fit) -> dict[str, Any]:
    solution, groups = fit.solution() if has_solution(fit) else None, group_facts(fit)
    correlations = None
    if solution and fit.n_dims > 1:
        correlations = formatted_correlations(solution.correlation.to_pandas(), "dimension")
    reliabilities = fit.scores(solution)["reliability"].to_series()
    flags = {"differs by group": groups["differing_items"]} if groups else {}
    return {
        "fit": fit,
        "source": source_of(fit.responses),
        "sample": sample_line(fit.responses),
        "reliabilities": reliabilities.map(fraction).reset_index().rename(columns={"dim": "dimension"}).astype(str),
        "correlations": correlations,
        "testlets": formatted_testlets(fit),
        "model": model_facts(ItemTable(fit, solution, {}, flags)),
        "groups": groups,
        "findings": fit.responses.findings,
        "reading": reading_rows(fit.responses),
        "priors": priors_in_words(fit),
        "estimates": _ESTIMATES[fit.method],
    }
