"""Weighted counts over a table of categories, in which -1 is a missing answer."""

from typing import NamedTuple

import numpy as np

from mirtbayes.data.cells import Cells
from mirtbayes.runtime.compilation import helper, kernel

_BLOCK = 8192


class Collapsed(NamedTuple):
    values: np.ndarray
    weights: np.ndarray
    pattern_of: np.ndarray  # each person's row


@kernel
def cell_counts(values: np.ndarray, weights: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    counts = np.zeros(offsets[-1])
    for person in range(len(values)):
        for item in range(values.shape[1]):
            if values[person, item] >= 0:
                counts[offsets[item] + values[person, item]] += weights[person]
    return counts


def cell_pairs(values: np.ndarray, weights: np.ndarray, cells: Cells) -> np.ndarray:
    """[cell, cell]: the weight of the persons who are in both."""
    counts, unweighted = np.zeros((cells.n_cells, cells.n_cells)), (weights == 1).all()
    categories = cells.category_of_cell.astype(np.int8)
    for first in range(0, len(values), _BLOCK):
        span = slice(first, first + _BLOCK)
        inside = values[span].take(cells.item_of_cell, axis=1) == categories
        # Single precision counts a block's persons exactly, and twice as fast.
        flags = inside.astype(np.float32) if unweighted else inside * np.sqrt(weights[span, None])
        counts += flags.T @ flags
    return counts


@kernel
def tallies(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Wrong and right answers, [2, item]."""
    counts = np.zeros((2, values.shape[1]))
    for person in range(len(values)):
        for item in range(values.shape[1]):
            counts[0, item] += weights[person] * (values[person, item] == 0)
            counts[1, item] += weights[person] * (values[person, item] == 1)
    return counts


def pair_counts(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Every pair's 2x2 table: [answer to i, answer to j, i, j]."""
    n_items = values.shape[1]
    complete, unweighted = values.min() >= 0, (weights == 1).all()
    products = np.zeros((n_items * (2 - complete),) * 2)
    for first in range(0, len(values), _BLOCK):
        block = values[first : first + _BLOCK]
        flags = block == 0 if complete else np.hstack([block == 0, block == 1])
        flags = flags.astype(np.float32) if unweighted else flags * np.sqrt(weights[first : first + _BLOCK, None])
        products += flags.T.dot(flags)
    if complete:
        return _tables_from(products, weights.sum())
    return np.ascontiguousarray(products.reshape(2, n_items, 2, n_items).transpose(0, 2, 1, 3))


@kernel
def _tables_from(both_wrong: np.ndarray, total: float) -> np.ndarray:
    n_items = len(both_wrong)
    counts = np.empty((2, 2, n_items, n_items))
    for i in range(n_items):
        for j in range(n_items):
            both, only_i, only_j = (
                both_wrong[i, j],
                both_wrong[i, i] - both_wrong[i, j],
                both_wrong[j, j] - both_wrong[i, j],
            )
            counts[0, 0, i, j], counts[0, 1, i, j], counts[1, 0, i, j] = both, max(only_i, 0), max(only_j, 0)
            counts[1, 1, i, j] = max(total - both - only_i - only_j, 0)
    return counts


@helper
def _rows_match(values: np.ndarray, first: int, second: int) -> bool:
    differ = False
    for item in range(values.shape[1]):
        differ |= values[first, item] != values[second, item]
    return not differ


@kernel
def distinct_rows(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct row of an int8 matrix first stands, and each row's group.

    By hashing: `np.unique` sorts the rows, which takes two to ten times as long.
    """
    n_bits = int(np.log2(len(values) + 1)) + 2
    slots = np.full(2**n_bits, -1, np.int32)
    firsts, groups, n_groups = np.empty(len(values), np.int64), np.empty(len(values), np.int64), 0
    for row in range(len(values)):
        digest = 0
        for item in range(values.shape[1]):
            digest = (digest + values[row, item] + 2) * 0x5851F42D4C957F2D
        slot = (digest >> (64 - n_bits)) & (len(slots) - 1)
        while slots[slot] >= 0 and not _rows_match(values, row, firsts[slots[slot]]):
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot], firsts[n_groups] = n_groups, row
            n_groups += 1
        groups[row] = slots[slot]
    return firsts[:n_groups], groups


def collapse(values: np.ndarray, weights: np.ndarray, proportion_correct: np.ndarray) -> Collapsed:
    """Distinct patterns from low scores to high, in an order that ignores the rows'."""
    firsts, groups = distinct_rows(values)
    distinct = values.take(firsts, axis=0)
    order = _scores(distinct, proportion_correct).argsort()
    return Collapsed(distinct.take(order, axis=0), np.bincount(groups, weights)[order], order.argsort()[groups])


@kernel
def _scores(values: np.ndarray, proportion_correct: np.ndarray) -> np.ndarray:
    """Totals in which an easy item counts a little more, so that like patterns come together and none tie."""
    scores, points = np.zeros(len(values)), np.empty(values.shape[1])
    for item in range(len(points)):
        points[item] = np.exp(proportion_correct[item] / 10) + 1e-9 * np.sin(item**2 + 1.0)
    for row in range(len(values)):
        for item in range(len(points)):
            scores[row] += values[row, item] * points[item]
    return scores
