"""Pearson's statistic for each item's table of totals by categories, with thin cells pooled."""

from typing import NamedTuple

import numpy as np

from mirtbayes.data.cells import Cells

_FEWEST_EXPECTED = 1.0


class Tables(NamedTuple):
    """Weighted counts. A row is a level of the total or, after `pool_levels`, several neighbouring ones."""

    observed: np.ndarray  # [step, row, item]: the answers below that step, and last of all, every answer
    expected: np.ndarray
    variance_weights: np.ndarray  # [row, item]: the sum of `Stratum.variance_weights`


def below_each_step(by_cell: np.ndarray, cells: Cells) -> np.ndarray:
    """From [row, cell] to the layout of `Tables`. Every answer is below the steps that its item lacks."""
    table = np.zeros((cells.n_categories.max(), len(by_cell), cells.n_items))
    table[cells.category_of_cell, :, cells.item_of_cell] = by_cell.T
    return table.cumsum(axis=0)


def pool_levels(tables: Tables, cells: Cells) -> Tables:
    """From the lowest level up, a row takes in levels until it expects enough answers on both sides of some step.

    The first and last rows also reach far enough from the ends for every category to be possible. An item with fewer
    rows than levels has empty ones at the end.
    """
    n_levels, n_items = tables.variance_weights.shape
    levels = np.arange(n_levels)[:, None]
    ends_row = (levels >= cells.n_categories - 1) & (levels < n_levels - cells.n_categories) | (levels == n_levels - 1)
    open_row = np.zeros(tables.expected[:, 0].shape)
    for level in range(n_levels):
        open_row += tables.expected[:, level]
        ends_row[level] &= _expects_enough(open_row[:-1], open_row[-1]).any(axis=0)
        open_row *= ~ends_row[level]
    # What is left over at the top joins the last row.
    rows = np.minimum(ends_row.cumsum(axis=0) - ends_row, np.maximum(ends_row.sum(axis=0) - 1, 0))
    places = (rows * n_items + np.arange(n_items)).ravel()

    def pooled(by_level: np.ndarray) -> np.ndarray:
        layers = by_level.reshape(-1, len(places))
        return np.reshape([np.bincount(places, layer, len(places)) for layer in layers], by_level.shape)

    return Tables(*map(pooled, tables))


def pearson(tables: Tables) -> tuple[np.ndarray, np.ndarray]:
    """[item]: the statistic and its free cells, with neighbouring categories joined until each expects enough."""
    sizes, all_expected = tables.observed[-1], tables.expected[-1]
    statistics, n_free, counted, counted_expected = np.zeros((4, *sizes.shape))
    for observed, expected in zip(tables.observed[:-1], tables.expected[:-1]):
        ends_cell = _expects_enough(expected - counted_expected, all_expected - counted_expected)
        statistics += ends_cell * _pearson_term(observed - counted, expected - counted_expected)
        n_free += ends_cell
        counted = np.where(ends_cell, observed, counted)
        counted_expected = np.where(ends_cell, expected, counted_expected)
    statistics += _pearson_term(sizes - counted, all_expected - counted_expected)
    return (statistics * sizes / np.maximum(tables.variance_weights, 1e-300)).sum(axis=0), n_free.sum(axis=0)


def rmsd(tables: Tables, cells: Cells) -> np.ndarray:
    """[item]: the root mean square gap between the observed and expected shares at a step, less what chance adds."""
    sizes = np.maximum(tables.observed[-1], 1e-100)
    found, due = tables.observed[:-1] / sizes, tables.expected[:-1] / sizes
    by_chance = due * (1 - due) * tables.variance_weights / sizes**2
    squares = (sizes * ((found - due) ** 2 - by_chance)).sum(axis=(0, 1))
    return np.sqrt(np.maximum(squares, 0) / sizes.sum(axis=0) / (cells.n_categories - 1))


def _expects_enough(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.minimum(part, whole - part) >= _FEWEST_EXPECTED


def _pearson_term(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return (observed - expected) ** 2 / np.maximum(expected, 1e-100)
