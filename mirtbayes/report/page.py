"""The HTML report: one file, no script, nothing fetched."""

import base64
import io
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from mirtbayes.data.errors import listed
from mirtbayes.dimensionality import explanation, indices, verdict
from mirtbayes.dimensionality.indices import IndexedAssessment
from mirtbayes.dimensionality.wording import fraction
from mirtbayes.families.builtin import INTERCEPT_SD, SLOPE_SD, Logistic, PartialCredit
from mirtbayes.inference.fit import Fit
from mirtbayes.report import evidence_plots as plots
from mirtbayes.runtime.files import replacing
from mirtbayes.runtime.threads import quiet_blas


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
    )


def _summary_facts(result: IndexedAssessment) -> dict[str, Any]:
    return {
        "headline": verdict.headline(result),
        "advice": verdict.advice_sentences(result),
        "reliability": " ".join(verdict.reliability_sentences(result)),
        "subscores": verdict.formatted_subscores(result),
        "testlets": verdict.formatted_testlets(result),
        "sample": explanation.sample_line(result),
        "table": explanation.formatted_table(result),
        "explanation": explanation.explanation(result),
        "findings": result.findings,
    }


def summary(result: IndexedAssessment) -> str:
    """For notebooks: the verdict and its table, at once."""
    return _templates().get_template("summary.html").render(_summary_facts(result))


def write(result: IndexedAssessment, path: Path) -> Path:
    with quiet_blas():
        html = _templates().get_template("report.html").render(_summary_facts(result) | _report_facts(result))
    with replacing(path) as temporary:
        temporary.write_text(html, encoding="utf-8")
    return path


def _report_facts(result: IndexedAssessment) -> dict[str, Any]:
    fit = result.major_fit
    solution = fit.solution()
    blueprint = result.advice.blueprint
    figures = {
        "scree": plots.scree(result),
        "loadings": plots.loadings(solution),
        "residuals": plots.residuals(fit),
    }
    if result.could_be_guessed:
        figures["guessing"] = plots.guessing(result)
    if result.tests:
        figures["rlr"] = plots.rlr(result)
    if result.n_dims in result.checks:
        figures["check"] = plots.predictive_check(result.checks[result.n_dims])
    return {
        "result": result,
        "source": listed(path.name for path in result.responses.sources[:1]),
        "images": {name: _embedded(figure) for name, figure in figures.items()},
        "indices": indices.formatted(result.indices),
        "score_correlations": _formatted(solution.correlation.to_pandas(), "score"),
        "subscale_correlations": _formatted(blueprint.correlations, "subscale") if blueprint else None,
        "correlations": "tetrachoric" if result.responses.cells.all_binary else "polychoric",
        "low_scorers": _low_scorers(result),
        "priors": _priors(result.fit),
    }


def _formatted(correlations: Any, heading: str) -> pd.DataFrame:
    table = correlations.map(fraction).rename(columns=str)
    table.insert(0, heading, table.index, allow_duplicates=True)
    return table


def _low_scorers(result: IndexedAssessment) -> tuple[int, float] | None:
    """How many items are hard, and how often low scorers typically get them right."""
    if not result.could_be_guessed:
        return None
    hard = result.guessing_table.query("hard")["low_scorers"].dropna()
    return (len(hard), hard.median()) if len(hard) else None


def _priors(fit: Fit) -> str:
    family = fit.spec.family
    if fit.spec.priors:
        return f"the user's priors on {listed(fit.spec.priors)}"
    if type(family) not in (Logistic, PartialCredit):
        return "the family's own priors"
    intercepts = f"{INTERCEPT_SD:g} for intercepts"
    if type(family) is PartialCredit and not fit.responses.cells.all_binary:
        intercepts = f"{INTERCEPT_SD:g} times the step's number for intercepts"
    return f"normal priors (SD {SLOPE_SD:g} for slopes, {intercepts})"


def _embedded(figure: Figure) -> dict[str, Any]:
    buffer = io.BytesIO()
    # Text stays text in the SVG, so the browser's fonts supply any glyph that Matplotlib's lack.
    with (
        warnings.catch_warnings(action="ignore", category=UserWarning),
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "report"}),
    ):
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return {
        "uri": "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode(),
        "width": round(100 * figure.get_figwidth()),
    }
