"""The section of a page that compares groups."""

from typing import Any

from mirtbayes.data.errors import DataError
from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.dimensionality.invariance import summary
from mirtbayes.dimensionality.invariance.comparison import compare_groups, compare_scores
from mirtbayes.dimensionality.populations import BOOKLETS
from mirtbayes.inference.fit import Fit
from mirtbayes.report.group_plots import item_differences
from mirtbayes.report.page_parts import embedded

_MOST_ROWS = 30


def group_facts(model: Assessment | Fit) -> dict[str, Any] | None:
    """None unless the user named groups."""
    background = model.responses.background
    # A result's fits keep the finding, so their own pages leave the section out too.
    from_booklets = any(finding.kind == BOOKLETS for finding in model.responses.findings)
    if background is None or background.n_groups < 2 or from_booklets:
        return None
    try:
        found = compare_scores(model) if isinstance(model, Assessment) else compare_groups(model)
    except DataError as error:  # the rest of the page still holds
        return {"refusal": str(error)}
    return {
        "refusal": "",
        "headline": summary.headline(found),
        "sentences": summary.sentences(found),
        "scores": summary.formatted_scores(found),
        "differing": summary.formatted_items(found, _MOST_ROWS),
        "image": embedded(item_differences(found)),
        "groups": summary.formatted_groups(found),
        "model": found.fit.description,
        "models": summary.formatted_models(found),
        "notes": found.notes,
    }
