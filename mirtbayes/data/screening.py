"""Setting aside what a model can't use, and pointing out what looks wrong."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mirtbayes.data.background_screening import screen_background
from mirtbayes.data.blank_sheets import blank_sheets
from mirtbayes.data.counting import distinct_rows
from mirtbayes.data.derived_items import derived_items
from mirtbayes.data.duplicate_items import duplicate_items
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.item_correlations import ItemCorrelations
from mirtbayes.data.item_relations import doubtful_items, relations
from mirtbayes.data.limits import MAX_PAIRED_ITEMS
from mirtbayes.data.responses import Finding, Responses
from mirtbayes.data.tokens import label

_STRETCH = 250  # neighbouring items, within which a very long test's pairs are looked at
_RARE = 5  # persons: with fewer in a category, its threshold is little more than the prior's
# The kinds of finding about what is kept.
_DOUBTS = ("rare category", "reversed", "unrelated", "small group", "nearly collinear")

type Screened = tuple[Responses, list[Finding]]


def screen(responses: Responses) -> Responses:
    """Without constant, duplicate and derived items, unused categories, persons who answered nothing, empty groups
    and collinear covariates.

    What was set aside, and what is kept but looks wrong, is added to the findings. Screening again changes nothing.
    """
    findings: list[Finding] = []
    while True:
        for step in (_without_constant_items, _without_absent_persons, _without_unused_categories):
            responses, found = step(responses)
            findings += found
            _require_two_items(responses, findings)
        redundant, against, unrelated = _look_at_pairs(responses)
        if not redundant:
            break
        # Without them, a person may have no answer left and another derived item may show.
        responses = responses.take(items=np.delete(np.arange(responses.n_items), list(redundant)))
        findings += redundant.values()
    findings += _rare_categories(responses) + doubtful_items(responses, against, unrelated)
    responses, found = screen_background(responses)
    findings += found
    # Doubts from an earlier screening may have been about other persons or items.
    earlier = [finding for finding in responses.findings if finding in findings or finding.kind not in _DOUBTS]
    merged = tuple(dict.fromkeys(earlier + findings))
    return responses if merged == responses.findings else replace(responses, findings=merged)


def _look_at_pairs(responses: Responses) -> tuple[dict[int, Finding], dict[int, float], list[int]]:
    """The redundant items and, where there is none, those that `relations` gives."""
    redundant: dict[int, Finding] = {}
    against: dict[int, float] = {}
    unrelated: list[int] = []
    n_stretches = 1 if responses.n_items <= MAX_PAIRED_ITEMS else responses.n_items // _STRETCH
    for items in np.array_split(np.arange(responses.n_items), n_stretches):
        stretch, first = responses if n_stretches == 1 else responses.take(items=items), int(items[0])
        correlations = ItemCorrelations.of(stretch)
        found = duplicate_items(stretch) or derived_items(stretch, correlations)
        redundant |= {first + item: finding for item, finding in found.items()}
        if not redundant:
            own_against, own_unrelated = relations(stretch, correlations, responses.n_items)
            against |= {first + item: correlation for item, correlation in own_against.items()}
            unrelated += [first + item for item in own_unrelated]
    return redundant, against, unrelated


def without_blank_sheets(responses: Responses) -> Responses:
    """Without the rows that `blank_sheets` finds, which are named in a finding. Screen the result."""
    blank = blank_sheets(responses)
    if not blank.any():
        return responses
    labels = listed(responses.persons[blank], 5)
    message = (
        f"Set aside {blank.sum():,} row(s) as blank sheets: {labels}. They score 0 throughout, though hardly "
        "anyone else scores near 0."
    )
    return replace(responses.take(~blank), findings=(*responses.findings, Finding("blank", labels, message)))


def require_linked(responses: Responses) -> None:
    """Refuse booklets that nothing ties to one scale."""
    if responses.observed.all():
        return
    seen = responses.observed & (responses.weights > 0)[:, None]
    booklets = sparse.csr_array(seen[distinct_rows(seen.view(np.int8))[0]])
    links = sparse.block_array([[None, booklets.T], [sparse.csr_array(booklets.shape, dtype=bool), None]])
    _, leaders = np.unique(connected_components(links, directed=False)[1][: responses.n_items], return_index=True)
    if (n_groups := len(leaders)) > 1:
        firsts = listed(responses.items[item] for item in np.sort(leaders))
        raise DataError(
            f"The items fall into {n_groups} booklets with no item or person in common (beginning with {firsts}), "
            "so the data can't say whether they measure the same thing. Assess each with items= (--items)."
        )


def _require_two_items(responses: Responses, findings: list[Finding]) -> None:
    if responses.n_items < 2:
        causes = " ".join(finding.message for finding in findings)
        problem = f"Only {responses.n_items} item(s) have variance, which is too few."
        raise DataError(f"{problem} Add items or persons. {causes}".strip())


def _without_constant_items(responses: Responses) -> Screened:
    varies = responses.varies
    if varies.all():
        return responses, []
    by_reason: dict[str, list[str]] = {}
    for item in np.flatnonzero(~varies).tolist():
        by_reason.setdefault(_why_constant(responses, item), []).append(responses.items[item])
    findings = []
    for reason, items in sorted(by_reason.items()):
        names = listed(items, 40)
        findings.append(Finding("set aside", names, f"Set aside, without variance, as {reason}: {names}."))
    return responses.take(items=varies), findings


def _why_constant(responses: Responses, item: int) -> str:
    if responses.answered[item] == 0:
        return "nobody answered"
    # A column of nothing but 1 reads as right or wrong, also among ratings.
    varying = responses.right_or_wrong[responses.varies]
    among_ratings = len(varying) > 0 and not varying.any()
    if among_ratings or not responses.right_or_wrong[item]:
        return "everyone has the same score"
    wrong = responses.cell_counts[responses.cells.offsets[item]]
    return "everyone got wrong" if wrong else "everyone got right"


def _without_unused_categories(responses: Responses) -> Screened:
    unused = responses.cell_counts == 0
    if not unused.any():
        return responses, []
    items, categories = _name_cells(responses, unused)
    message = f"Nobody has these scores, so their items are fitted with fewer categories: {categories}."
    return responses.without_unused_categories(), [Finding("unused category", items, message)]


def _without_absent_persons(responses: Responses) -> Screened:
    present = responses.observed.any(axis=1) & (responses.weights > 0)
    if present.all():
        return responses, []
    labels = listed(responses.persons[~present], 5)
    message = f"Set aside {(~present).sum():,} row(s) with no answer or no weight: {labels}."
    return responses.take(present), [Finding("persons", labels, message)]


def _rare_categories(responses: Responses) -> list[Finding]:
    ordered = ~responses.right_or_wrong[responses.cells.item_of_cell]
    rare = ordered & (np.rint(responses.cell_counts / responses.person_weight) < _RARE)
    if not rare.any():
        return []
    items, categories = _name_cells(responses, rare)
    message = f"Fewer than {_RARE} persons have these scores, which are kept but have rough thresholds: {categories}."
    return [Finding("rare category", items, message)]


def _name_cells(responses: Responses, chosen: np.ndarray) -> tuple[str, str]:
    """The chosen cells' items, and those again with their scores: "Q1 (4, 5), Q7 (1)"."""
    scores: dict[str, list[str]] = {}
    for item, score in zip(responses.cells.item_of_cell[chosen], responses.score_of_cell[chosen].tolist()):
        scores.setdefault(responses.items[item], []).append(label(score))
    return listed(scores, 12), listed((f"{item} ({listed(found)})" for item, found in scores.items()), 12)
