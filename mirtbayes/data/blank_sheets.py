"""Rows of zeros that stand for a test not taken. Since even guessing scores more, they would pass for its absence."""

import numpy as np
from scipy import special

from mirtbayes.data.responses import Responses

_NARROWEST_GAP = 2  # totals
_MOST_AT_ZERO = 2  # true zeros, as a multiple of the persons at each total in the gap
_LEAST_RISE = 3  # the persons at each total beyond the gap, as a multiple of those within it
_LEAST_DROP = 5  # the persons at zero, as a multiple of those at 1
_LEVEL = 1e-3


def blank_sheets(responses: Responses) -> np.ndarray:
    """Which rows have the lowest score throughout, if such rows are far too common to be true zeros.

    True zeros are the end of the distribution of totals. Where it piles up on the floor, totals of 1, 2 and 3 are
    common too; where it tails off, zeros are rarer still. So rows count as blank only beyond a gap: a run of low
    totals that is clearly emptier than both zero and the totals above it.
    """
    nobody = np.zeros(len(responses.values), bool)
    if _are_ratings(responses):
        return nobody
    totals = np.maximum(responses.values, 0).sum(axis=1)
    if totals.all():
        return nobody
    possible = (responses.observed * (responses.cells.n_categories - 1).astype(np.int8)).sum(axis=1)
    # Someone who answered only a few items may well have them all wrong.
    usual = np.median(possible)
    comparable = possible >= usual / 2
    persons = responses.weights if responses.weight_kind == "frequency" else responses.weights > 0
    up_to = np.bincount(totals[comparable], persons[comparable], int(usual) + 2).cumsum()

    width = np.arange(_NARROWEST_GAP, int(usual) // 4 + 1)
    at_zero, within, beyond = up_to[0], up_to[width] - up_to[0], up_to[2 * width] - up_to[width]
    too_many_zeros = _chance_of_as_many(at_zero, within, _MOST_AT_ZERO / width) < _LEVEL
    rises = _chance_of_as_many(beyond, within, _LEAST_RISE) < _LEVEL
    # Very steep items can leave a gap too, but their pile on the floor spills over into its lower half.
    half = width // 2
    spills = (up_to[half] - up_to[0] > up_to[width] - up_to[half] + 1) | (at_zero < _LEAST_DROP * (up_to[1] - at_zero))
    return comparable & (totals == 0) if (too_many_zeros & rises & ~spills).any() else nobody


def _are_ratings(responses: Responses) -> bool:
    """On a questionnaire, many may truly choose the lowest answer throughout."""
    like_ratings = [scale[0] != 0 or len(scale) > 3 for scale in responses.scales]
    return sum(like_ratings) > responses.n_items / 2


def _chance_of_as_many(count: np.ndarray, other: np.ndarray, ratio: np.ndarray | float) -> np.ndarray:
    """The binomial test of two counts, against the first being expected at `ratio` times the other."""
    return special.betainc(np.maximum(count, 1e-9), other + 1, ratio / (1 + ratio))
