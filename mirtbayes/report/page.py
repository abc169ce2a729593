"""The HTML report: one file, no script, nothing fetched."""

from pathlib import Path
from typing import Any

from mirtbayes.data.errors import listed
from mirtbayes.dimensionality import explanation, indices, verdict
from mirtbayes.dimensionality.indices import IndexedAssessment
from mirtbayes.report import evidence_plots as plots
from mirtbayes.report.group_section import group_facts
from mirtbayes.report.page_parts import embedded, formatted_correlations, priors_in_words, templates, write_page
from mirtbayes.runtime.threads import quiet_blas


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
    return templates().get_template("summary.html").render(_summary_facts(result))


def write(result: IndexedAssessment, path: Path) -> Path:
    with quiet_blas():
        html = templates().get_template("report.html").render(_summary_facts(result) | _report_facts(result))
    return write_page(html, path)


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
        "images": {name: embedded(figure) for name, figure in figures.items()},
        "indices": indices.formatted(result.indices),
        "score_correlations": formatted_correlations(solution.correlation.to_pandas(), "score"),
        "subscale_correlations": formatted_correlations(blueprint.correlations, "subscale") if blueprint else None,
        "correlations": "tetrachoric" if result.responses.cells.all_binary else "polychoric",
        "low_scorers": _low_scorers(result),
        "groups": group_facts(result),
        "priors": priors_in_words(result.fit),
    }


def _low_scorers(result: IndexedAssessment) -> tuple[int, float] | None:
    """How many items are hard, and how often low scorers typically get them right."""
    if not result.could_be_guessed:
        return None
    hard = result.guessing_table.query("hard")["low_scorers"].dropna()
    return (len(hard), hard.median()) if len(hard) else None
