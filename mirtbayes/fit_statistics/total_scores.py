"""The chance of each answer given a person's total on the items that they answered.

Given ability, a total's characteristic function is the product of its items'. So one item is taken out of it by a
division, where Lord and Wingersky's recursion would have to run again for each item and each booklet.
"""

import numpy as np

from mirtbayes.data.cells import Cells

_FEW_BOOKLETS = 16
_BATCH = 2**15  # complex numbers worked on at once, which then stay in the cache
_LOG_NEGLIGIBLE = -30  # a floor, since arithmetic on the tiniest floats is slow


def chances_given_totals(
    cells: Cells, passing: np.ndarray, weights: np.ndarray, seen: np.ndarray, booklets: np.ndarray, totals: np.ndarray
) -> np.ndarray:
    """[row, cell], where a row is one of `booklets` with one of `totals`. Items outside the booklet get 0.

    `passing` is [node, step], `weights` are the nodes', and `seen` is [booklet, item].
    """
    probabilities = np.ascontiguousarray(np.maximum(cells.between(passing), 0).T)
    lowest, above_lowest = (probabilities[each].astype(complex) for each in (cells.offsets[:-1], cells.cell_above_step))
    # An odd period has no frequency of π, at which an even chance's characteristic function is 0.
    period = int((seen @ (cells.n_categories - 1)).max()) // 2 * 2 + 3
    joint, of_total = np.zeros((len(totals), cells.n_steps)), np.zeros(len(totals))
    frequencies = 2 * np.pi * np.arange(period // 2 + 1) / period
    turns = np.exp(1j * np.outer(frequencies, cells.number_of_step))
    batch = _BATCH // (len(weights) * (cells.n_steps + len(seen))) + 1
    for first in range(0, len(frequencies), batch):
        some = frequencies[first : first + batch, None]
        terms = above_lowest * turns[first : first + batch, :, None]  # [frequency, step, node]
        of_items = lowest + cells.sum_steps(terms.mT).mT
        of_booklets = _products(of_items, seen) * weights
        terms /= of_items if cells.all_binary else of_items[:, cells.item_of_step]
        # Each frequency but 0 stands for its negative too.
        inverting = np.exp(-1j * some * totals) * np.where(some > 0, 2, 1)
        joint += (inverting[..., None] * (of_booklets @ terms.mT)[:, booklets]).real.sum(axis=0)
        of_total += (inverting * of_booklets.sum(axis=2)[:, booklets]).real.sum(axis=0)
    # The clipping is for totals so unlikely that only rounding error is left of them.
    chances = np.zeros((len(totals), cells.n_cells))
    chances[:, cells.cell_above_step] = np.clip(joint / np.maximum(of_total, 1e-300)[:, None], 0, 1)
    chances[:, cells.offsets[:-1]] = np.maximum(1 - cells.sum_by_item(chances), 0)
    return chances * (seen[booklets] / cells.sum_by_item(chances))[:, cells.item_of_cell]


def work_of(cells: Cells, n_nodes: int, seen: np.ndarray) -> float:
    """Roughly the nanoseconds that `chances_given_totals` takes."""
    n_frequencies = (seen @ (cells.n_categories - 1)).max() / 2
    by_node = cells.n_steps * (15 + 0.2 * len(seen)) + 10 * len(seen)
    by_row = 15 * cells.n_steps * len(seen)
    return float(n_frequencies * (n_nodes * by_node + by_row))


def _products(of_items: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """[frequency, booklet, node], from [frequency, item, node]."""
    if seen.all():
        return of_items.prod(axis=1, keepdims=True)
    if len(seen) <= _FEW_BOOKLETS:
        return np.stack([of_items[:, items].prod(axis=1) for items in seen], axis=1)
    # Single precision makes these functions ten times as fast, and errs far less than the sample does.
    flags, of_items = seen.astype(np.float32), of_items.astype(np.complex64)
    sizes = np.exp(np.maximum(flags @ np.log(np.maximum(np.abs(of_items), 1e-30)), _LOG_NEGLIGIBLE))
    angles = flags @ np.angle(of_items)
    return sizes * np.cos(angles) + 1j * (sizes * np.sin(angles))
