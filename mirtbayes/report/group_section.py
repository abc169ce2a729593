"""The section of a page that compares groups."""

from typing import Any

import pandas as pd

from mirtbayes.data.errors import DataError
from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.dimensionality.invariance import summary
from mirtbayes.dimensionality.invariance.comparison import (
    Comparison,
    compare_each_score,
    compare_groups,
    compare_scores,
)
from mirtbayes.dimensionality.populations import BOOKLETS
from mirtbayes.dimensionality.wording import LONG_TEST
from mirtbayes.inference.fit import Fit
from mirtbayes.report.group_plots import item_differences
from mirtbayes.report.page_parts import embedded

_MOST_ROWS = 30
# Past these a comparison would take more than a few seconds. Work is in answers, times the dimensions squared.
_MOST_WORK, _MOST_WORK_ALONE, _MOST_ITEMS_ALONE = 6e5, 2e5, 40
_MOST_SCORES_TOGETHER = 2
_HEADINGS = {
    "n_persons": "persons",
    "n_dims": "dimensions",
    "n_major": "scores",
    "sd": "SD",
    "score_sd": "SD of the score",
    "se": "SE",
    "kind": "differs in",
    "loglik": "log-likelihood",
    "n_params": "parameters",
    "chi2": "χ²",
    "aic": "AIC",
    "bic": "BIC",
}


def group_facts(model: Assessment | Fit) -> dict[str, Any] | None:
    """None unless the user named groups."""
    background = model.responses.background
    # A result's fits keep the finding, so their own pages leave the section out too.
    from_booklets = any(finding.kind == BOOKLETS for finding in model.responses.findings)
    if background is None or background.n_groups < 2 or from_booklets:
        return None
    try:
        comparisons = _compare(model)
    except DataError as error:  # the rest of the page still holds
        return {"refusal": str(error), "differing_items": ()}
    each = list(comparisons.values())
    tables = {
        "scores": [
            summary.formatted_scores(found).drop(columns="score" if len(found.score_items) == 1 else [])
            for found in each
        ],
        "differing": [summary.formatted_items(found, _MOST_ROWS // len(each)) for found in each],
        "groups": [summary.formatted_groups(found) for found in each],
        "models": [summary.formatted_models(found) for found in each],
    }
    return {name: _joined(parts, list(comparisons)) for name, parts in tables.items()} | {
        "refusal": "",
        "headlines": {name: summary.headline(found) for name, found in comparisons.items()},
        "sentences": {name: " ".join(summary.sentences(found)) for name, found in comparisons.items()},
        "differing_items": [item for found in each for item in found.differing_items],
        "image": embedded(item_differences(each[0])) if len(each) == 1 else None,
        "notes": list(dict.fromkeys(note for found in each for note in found.notes)),
    }


def _compare(model: Assessment | Fit) -> dict[str, Comparison]:
    """By score where they are taken one at a time, and otherwise under an empty name."""
    responses = model.responses
    fit, n_dims = (model.fit, model.n_major) if isinstance(model, Assessment) else (model, model.n_dims)
    is_by_score = isinstance(model, Assessment) and len(model.advice.scores) > _MOST_SCORES_TOGETHER
    work = responses.observed.sum() * (1 if is_by_score else n_dims**2)
    if work > _MOST_WORK or responses.n_items > LONG_TEST:
        raise DataError("That would take too long for this page. The command mirtbayes invariance does it.")
    if isinstance(model, Assessment) and is_by_score:
        return compare_each_score(model)
    alone = (
        n_dims == 1 and not fit.spec.testlets and work <= _MOST_WORK_ALONE and responses.n_items <= _MOST_ITEMS_ALONE
    )
    if isinstance(model, Assessment):
        return {"": compare_scores(model, assesses_groups=alone)}
    return {"": compare_groups(model, assesses_groups=alone)}


def _joined(tables: list[pd.DataFrame], scores: list[str]) -> pd.DataFrame:
    """With headings in words, and without empty columns."""
    table = tables[0] if len(tables) == 1 else pd.concat(tables, keys=scores, names=["score"]).reset_index("score")
    table = table.fillna("").replace({"p": {"0.000": "< .001"}})
    return table.loc[:, (table != "").any()].rename(columns=lambda name: _HEADINGS.get(name, name.replace("_", " ")))
