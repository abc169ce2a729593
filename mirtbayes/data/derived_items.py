"""Columns that were computed from other items: "any of", "all of", "at least m of" or the sum of a question's parts.

All of these rise with the sum of the parts, and depend on nothing else. The pairwise counts suggest parts, and the
answers themselves then have to show that rule without one exception.
"""

from collections.abc import Iterator
from math import comb, log

import numpy as np

from mirtbayes.data.errors import listed
from mirtbayes.data.item_correlations import ItemCorrelations
from mirtbayes.data.responses import Finding, Responses

_MOST_PARTS = 6
_MOST_CANDIDATES = 10
_LEAST_OVERLAP = 0.5  # of the persons who have the derived column, the share who must have a part
_LEAST_CORRELATION = 0.55  # with the parts' sum: a normal sum has this with a cut that 8% pass
_FIRST_LOOK = 200  # persons, among whom a wrong guess nearly always meets an exception
_PERSONS_PER_NAT = 2.0  # of evidence, for each unit of the log of the number of rules that could have fitted


def derived_items(responses: Responses, correlations: ItemCorrelations) -> dict[int, Finding]:
    """By the number of the item to set aside."""
    found: dict[int, Finding] = {}
    for item, candidates in sorted(_candidates(responses, correlations), key=lambda guess: guess[0]):
        if item in found:
            continue
        parts = _needed_parts(responses, item, [part for part in candidates if part not in found])
        if parts and _is_beyond_chance(responses, item, parts):
            name, part_names = responses.items[item], listed(responses.items[part] for part in sorted(parts))
            message = f"Set aside as derived: {name} follows from {part_names} for every person."
            found[item] = Finding("derived", name, message)
    return found


def _candidates(responses: Responses, correlations: ItemCorrelations) -> Iterator[tuple[int, list[int]]]:
    """Items with their possible parts, likeliest first."""
    eligible = (correlations.overlap >= _LEAST_OVERLAP) & ~np.eye(responses.n_items, dtype=bool)
    yield from _from_empty_cells(responses, correlations.matrix, eligible)
    yield from _from_residuals(correlations.matrix, eligible)


def _from_empty_cells(
    responses: Responses, matrix: np.ndarray, eligible: np.ndarray
) -> Iterator[tuple[int, list[int]]]:
    """Who is lowest on "any of" is lowest on every part, and who is highest on "all of" is highest on every part."""
    cells = responses.cells
    for ends in cells.offsets[:-1], cells.offsets[1:] - 1:
        at_end = responses.cell_pairs[ends]
        elsewhere = cells.sum_by_item(at_end) - at_end[:, ends]
        implied = eligible & (elsewhere < 1e-9)
        # Between them, the parts must account for everyone who is not at that end.
        away = 1 - responses.cell_counts[ends] / responses.answered
        for item in np.flatnonzero(implied @ away >= away / 2).tolist():
            parts = np.flatnonzero(implied[item])
            yield item, parts[np.argsort(-matrix[item, parts])][:_MOST_CANDIDATES].tolist()


def _from_residuals(matrix: np.ndarray, eligible: np.ndarray) -> Iterator[tuple[int, list[int]]]:
    """A rule such as "two of three" leaves no cell empty, but its parts go with it beyond the general factor."""
    mean = (matrix * eligible).sum(axis=1) / np.maximum(eligible.sum(axis=1), 1)
    residuals = matrix - np.outer(mean, mean) / max(np.abs(mean).mean(), 1e-9)
    items = np.arange(len(matrix))[:, None]
    pool = np.argsort(np.where(eligible, -residuals, np.inf), axis=1)[:, : min(_MOST_CANDIDATES, len(matrix) - 1)]

    # Regressing the item on its pool puts the parts ahead of items that merely resemble them.
    ridge = 0.01 * np.eye(pool.shape[1])
    weights = np.linalg.solve(_among(matrix, pool) + ridge, matrix[items, pool][..., None])[..., 0]
    pool = pool[items, np.argsort(np.where(eligible[items, pool], -weights, np.inf), axis=1)][:, :_MOST_PARTS]

    variances = _among(matrix, pool).cumsum(axis=1).cumsum(axis=2).diagonal(axis1=1, axis2=2)
    with_sums = matrix[items, pool].cumsum(axis=1) / np.sqrt(np.maximum(variances, 1e-9))
    for item, last in np.argwhere((with_sums >= _LEAST_CORRELATION) & eligible[items, pool]).tolist():
        yield item, pool[item, : last + 1].tolist()


def _among(matrix: np.ndarray, pool: np.ndarray) -> np.ndarray:
    return matrix[pool[:, :, None], pool[:, None, :]]


def _needed_parts(responses: Responses, item: int, parts: list[int]) -> list[int]:
    """Those of `parts` without which the item doesn't follow. None, if it doesn't follow from them all."""
    if not _follows(responses, item, parts, slice(_FIRST_LOOK)) or not _follows(responses, item, parts):
        return []
    for part in parts[::-1]:
        fewer = [other for other in parts if other != part]
        if _follows(responses, item, fewer):
            parts = fewer
    return parts


def _complete(
    responses: Responses, item: int, parts: list[int], rows: slice = slice(None)
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The item's categories, the parts' scores and the weights, of the persons who answered them all."""
    values = responses.values[rows, [item, *parts]]
    complete = values.min(axis=1) >= 0
    scores = responses.score_of_cell[responses.cells.offsets[parts] + values[complete, 1:]]
    return values[complete, 0], scores, responses.weights[rows][complete]


def _follows(responses: Responses, item: int, parts: list[int], rows: slice = slice(None)) -> bool:
    """Whether a higher category on the item always has a higher sum of the parts."""
    categories, scores, _ = _complete(responses, item, parts, rows)
    sums = scores.sum(axis=1)
    return all(
        sums[categories < step].max(initial=-np.inf) < sums[categories >= step].min(initial=np.inf)
        for step in range(1, responses.cells.n_categories[item])
    )


def _is_beyond_chance(responses: Responses, item: int, parts: list[int]) -> bool:
    """Whether the rule decides so many persons that no search would find it among ordinary items.

    A steep or very easy item nearly follows from one like it. So only those persons are evidence whom the best
    single part would get wrong.
    """
    if len(parts) > _MOST_PARTS:
        return False
    categories, scores, weights = _complete(responses, item, parts)
    if len(parts) > 1:
        evidence = min(_misses(categories, column, weights) for column in scores.T)
    elif responses.cells.n_categories[parts[0]] > responses.cells.n_categories[item]:
        evidence = _misses(categories, np.zeros(len(categories)), weights)  # a coarser scoring of one item
    else:
        return False  # duplicates have their own rule
    n_rules = responses.n_items * comb(responses.n_items - 1, len(parts))
    return evidence / responses.person_weight >= _PERSONS_PER_NAT * log(n_rules)


def _misses(categories: np.ndarray, predictor: np.ndarray, weights: np.ndarray) -> float:
    """The weight of the persons who are not in the commonest category for their value of the predictor."""
    groups = (predictor == value for value in np.unique(predictor))
    return weights.sum() - sum(np.bincount(categories[group], weights[group]).max() for group in groups)
