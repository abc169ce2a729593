"""The HTML report: one file, no script, nothing fetched."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mirtbayes.data.errors import DataError
from mirtbayes.dimensionality import explanation, indices, verdict
from mirtbayes.dimensionality.indices import IndexedAssessment
from mirtbayes.dimensionality.wording import LONG_TEST, fraction, level, name_items
from mirtbayes.report import evidence_plots as plots
from mirtbayes.report.command import reproducing_command
from mirtbayes.report.exports import has_solution
from mirtbayes.report.group_section import group_facts
from mirtbayes.report.item_table import ItemTable
from mirtbayes.report.methods import priors_in_words, reading_rows
from mirtbayes.report.model_section import formatted_testlets, model_facts
from mirtbayes.report.page_parts import embedded, formatted_correlations, source_of, templates, write_page
from mirtbayes.runtime.progress import step

_SMALL_FIGURE = (5.0, 3.2)
_FEWEST_FOR_TENTHS = 200  # answers to an item
_NAMED_AT_FIRST, _NAMED_AT_LAST = 12, 600  # of a score's items


def _summary_facts(result: IndexedAssessment) -> dict[str, Any]:
    return {
        "headline": verdict.headline(result),
        "reliability": " ".join(verdict.reliability_sentences(result)),
        "subscores": verdict.formatted_subscores(result),
        "sample": explanation.sample_line(result.responses, bool(result.speededness)),
        "ladder": explanation.formatted_ladder(result),
        "explanation": explanation.explanation(result),
        "findings": result.findings,
    }


def summary(result: IndexedAssessment) -> str:
    """For notebooks: the verdict and its table, at once."""
    return templates().get_template("summary.html").render(_summary_facts(result), advice=verdict.advice(result))


def write(result: IndexedAssessment, path: Path) -> Path:
    return write_page("report.html", lambda: _summary_facts(result) | _report_facts(result), path)


def _report_facts(result: IndexedAssessment) -> dict[str, Any]:
    step("comparing the groups")
    groups = group_facts(result) if result.n_dims else None
    step("the model's fit and its items")
    model = model_facts(_item_table(result, groups)) if result.n_dims else None
    step("the figures and the other indices")
    scores, in_full = _scores(result, _NAMED_AT_FIRST), _scores(result, _NAMED_AT_LAST)
    testlets = formatted_testlets(result.fit)
    testlets.insert(3, "origin", np.where(testlets["testlet"].isin(result.declared_testlets), "declared", "found"))
    return {
        "result": result,
        "source": source_of(result.responses),
        "what_to_report": verdict.what_to_report(result),
        "qualifications": verdict.qualifications(result),
        "has_a_general_factor": verdict.has_a_general_factor(result),
        "scores": scores,
        "scores_in_full": None if scores.equals(in_full) else in_full[["score", "which"]],
        "correlations": _correlations(result, model),
        "testlets": testlets,
        "model": model,
        "groups": groups,
        "images": _images(result),
        "criteria": explanation.formatted_criteria(result),
        "indices": indices.formatted(result.verdict_indices),
        "indices_left_out": indices.left_out(result.verdict_indices),
        "indices_in_brief": indices.agreement(result.verdict_indices, result, naming=False),
        "low_scorers": _low_scorers(result),
        "reading": reading_rows(result.responses) + _subscale_rows(result),
        "priors": priors_in_words(result.fit),
        "alpha": level(result.settings.alpha),
        "searched": result.settings.find_testlets and not verdict.unsought_testlets(result),
        "command": reproducing_command(result),
    }


def _item_table(result: IndexedAssessment, groups: dict[str, Any] | None) -> ItemTable:
    fit = result.major_fit
    flags = {
        "reverse": result.advice.reversed_items,
        "dependent": explanation.runaway_items(result),
        "differs by group": groups["differing_items"] if groups else (),
    }
    return ItemTable(fit, fit.solution() if has_solution(fit) else None, result.advice.scores, flags)


def _scores(result: IndexedAssessment, most_named: int) -> pd.DataFrame:
    rows, everyone = [], result.responses.items
    for name, items in result.advice.scores.items():
        which = "all" if len(items) == len(everyone) else name_items(items, everyone, most_named)
        rows.append((name, f"{len(items):,}", fraction(result.advice.reliabilities[name]), which))
    return pd.DataFrame(rows, columns=["score", "items", "reliability", "which"])


def _subscale_rows(result: IndexedAssessment) -> list[tuple[str, str]]:
    subscales = result.advice.blueprint.items if result.advice.blueprint else {}
    return [(f"Subscale {name}", name_items(items, result.responses.items, 40)) for name, items in subscales.items()]


def _correlations(result: IndexedAssessment, model: dict[str, Any] | None) -> dict[str, pd.DataFrame]:
    """By title."""
    tables, blueprint = {}, result.advice.blueprint
    if blueprint and len(blueprint.items) > 1:
        tables["your subscales' true scores"] = formatted_correlations(blueprint.correlations, "subscale")
    if model and model["solution"] and result.n_major > 1 and not (blueprint and blueprint.is_advised):
        tables["the scores' abilities"] = formatted_correlations(model["solution"].correlation.to_pandas(), "score")
    return tables


def _images(result: IndexedAssessment) -> dict[str, Any]:
    images = {}
    if len(result.tests) > 1:
        images["rlr"] = embedded(plots.rlr(result), (max(5, 0.9 * len(result.tests)), 3.2))
    if result.n_dims in result.checks:
        images["check"] = embedded(plots.predictive_check(result.checks[result.n_dims], n_columns=2))
    with suppress(DataError):  # the eigenvalues are then among the indices that are named as left out
        images["scree"] = embedded(plots.scree(result), _SMALL_FIGURE)
    if _shows_guessing(result):
        images["guessing"] = embedded(plots.guessing(result), _SMALL_FIGURE)
    return images


def _shows_guessing(result: IndexedAssessment) -> bool:
    """Yeh's curves are by tenths of the persons, and have a line for each item."""
    is_readable = result.n_items <= LONG_TEST and np.median(result.responses.answered) >= _FEWEST_FOR_TENTHS
    return result.could_be_guessed and bool(is_readable)


def _low_scorers(result: IndexedAssessment) -> tuple[int, float] | None:
    """How many items are hard, and how often low scorers typically get them right."""
    if not _shows_guessing(result):
        return None
    hard = result.guessing_table.query("hard")["low_scorers"].dropna()
    return (len(hard), hard.median()) if len(hard) else None
