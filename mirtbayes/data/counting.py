"""Weighted counts over a table of categories, in which -1 is a missing answer."""

from typing import NamedTuple

import numpy as np

from mirtbayes.data.background import Background
from mirtbayes.data.cells import Cells
from mirtbayes.runtime.compilation import helper, kernel
from mirtbayes.runtime.threads import quiet_blas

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
        with quiet_blas():
            counts += flags.T @ flags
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


def collapse(
    values: np.ndarray, weights: np.ndarray, proportion_correct: np.ndarray, background: Background | None = None
) -> Collapsed:
    """Distinct patterns from low scores to high, in an order that ignores the rows'.

    Persons of another group, or with other covariates, never share a pattern.
    """
    if background is None:
        firsts, groups = distinct_rows(values)
    else:
        firsts, groups = distinct_rows(np.hstack([values, background.keys.view(np.int8)]))
    distinct = values.take(firsts, axis=0)
    # An easy item counts a little more, so that like patterns come together and none tie.
    points = np.exp(proportion_correct / 10) + 1e-9 * np.sin(np.arange(values.shape[1]) ** 2 + 1.0)
    order = np.einsum("pi,i->p", distinct, points).argsort()
    if background is not None:
        order = order[np.lexsort(background.take(firsts[order]).keys.T)]
    return Collapsed(distinct.take(order, axis=0), np.bincount(groups, weights)[order], order.argsort()[groups])
