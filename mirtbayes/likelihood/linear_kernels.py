"""Items that depend on a weighted sum of abilities, on a tile of nodes: probabilities, derivatives and tables.

With the odds o = exp(a·θ + s u + d) of the step below it, every category of a graded item has the probability

    (floor + rise · o) / ((1 + o) (1 + ratio · o)),

where `ratio` takes those odds to the next step's. A difference of two curves would lose the tails to rounding.
The lowest category uses the odds of the step above it. A right-or-wrong item is a graded item with guessing as
the floor of its right answer.
"""

from typing import NamedTuple

import numpy as np

from mirtbayes.families.curves import LinearCurves
from mirtbayes.likelihood import lanes
from mirtbayes.likelihood.lanes import Lanes, add_to, allocate, load, spread, store
from mirtbayes.likelihood.testlet_rule import Rows, TestletRule
from mirtbayes.runtime.compilation import helper, kernel

_MOST_ODDS = 2e17  # about e^40; its square is still a single-precision number
_MOST_GUESSING = 0.9999  # 1 would round a wrong answer's chance to 0


class Items(NamedTuple):
    """`LinearCurves` in single precision, as the kernels take them."""

    slopes: np.ndarray  # [item, dim]
    offsets: np.ndarray
    is_partial_credit: np.ndarray  # [item]
    item_of_cell: np.ndarray
    intercepts: np.ndarray  # [cell], as are the next three
    floors: np.ndarray
    rises: np.ndarray
    ratios: np.ndarray  # for partial credit: the odds of the category against the one below, at a sum of 0
    testlet_factors: np.ndarray  # [row]: exp(s u)


class Sums(NamedTuple):
    """Derivatives, still spread over the lanes."""

    by_slope: np.ndarray  # [item * n_dims + dim]
    by_cell: np.ndarray  # by the intercept of the step below a cell; for an item's lowest cell, by its guessing
    by_testlet_slope: np.ndarray  # [item]


def kernel_items(curves: LinearCurves, testlets: TestletRule) -> Items:
    cells = curves.cells
    lowest, highest, above = cells.offsets[:-1], cells.offsets[1:] - 1, cells.cell_above_step
    intercepts, floors, rises, ratios = np.zeros((4, cells.n_cells))
    intercepts[above] = curves.intercepts
    intercepts[lowest] = intercepts[lowest + 1]
    guessing = np.minimum(curves.guessing, _MOST_GUESSING)
    floors[lowest], floors[highest], rises[highest] = 1 - guessing, guessing, 1
    is_partial_credit = (cells.n_categories > 2) & (curves.form == "partial_credit")
    if curves.form == "graded":
        middle = above[cells.number_of_step > 1] - 1
        falls = np.minimum(intercepts[middle + 1] - intercepts[middle], -1e-12)
        rises[middle], ratios[middle] = -np.expm1(falls), np.exp(falls)
    else:
        partial = is_partial_credit[cells.item_of_cell]
        ratios[above] = np.exp(np.clip(curves.step_logits, -30, 30)) * partial[above]
        intercepts[partial] = 0
    testlet_terms = curves.testlet_slopes[cells.item_of_cell[testlets.cell_of_row]] * testlets.rows.abilities
    by_cell = np.array([intercepts, floors, rises, ratios], np.float32)
    return Items(
        np.ascontiguousarray(curves.slopes, np.float32),
        cells.offsets,
        is_partial_credit,
        cells.item_of_cell,
        by_cell[0],
        by_cell[1],
        by_cell[2],
        by_cell[3],
        np.exp(np.clip(testlet_terms, -40, 40), dtype=np.float32),
    )


def read_gradient(curves: LinearCurves, folded: np.ndarray) -> dict[str, np.ndarray]:
    """By name, from what `fold` returns."""
    cells, n_slopes = curves.cells, curves.slopes.size
    by_cell = folded[n_slopes : n_slopes + cells.n_cells]
    return {
        "slopes": folded[:n_slopes].reshape(curves.slopes.shape),
        "intercepts": by_cell[cells.cell_above_step],
        "guessing": by_cell[cells.offsets[:-1]],
        "testlet_slopes": folded[n_slopes + cells.n_cells :],
    }


@kernel
def blank_sums(items: Items) -> tuple[np.ndarray, Sums]:
    """The sums as one array, and by name."""
    n_slopes, n_cells = items.slopes.size, len(items.item_of_cell)
    whole = allocate(n_slopes + n_cells + len(items.slopes))
    for row in range(len(whole)):
        store(whole, row, spread(0.0))
    return whole, Sums(whole[:n_slopes], whole[n_slopes : n_slopes + n_cells], whole[n_slopes + n_cells :])


@kernel
def fold(sums: np.ndarray) -> np.ndarray:
    """Summed over the lanes, in double precision."""
    totals = np.zeros(len(sums))
    for row in range(len(sums)):
        for lane in range(lanes.WIDTH):
            totals[row] += sums[row, lane]
    return totals


@helper
def _bounded(odds: Lanes) -> Lanes:
    return lanes.maximum(lanes.minimum(odds, _MOST_ODDS), 1 / _MOST_ODDS)


@helper
def odds_of(items: Items, cell: int, nodes: np.ndarray, tile: int) -> Lanes:
    """With the testlet's ability at 0."""
    item, n_dims = items.item_of_cell[cell], items.slopes.shape[1]
    logit = spread(items.intercepts[cell])
    for m in range(n_dims):
        logit += load(nodes, tile * n_dims + m) * items.slopes[item, m]
    return lanes.exp(lanes.maximum(lanes.minimum(logit, 40.0), -40.0))


@helper
def odds_in_row(items: Items, odds: Lanes, row: int) -> Lanes:
    """With the testlet's ability at that row's node."""
    return _bounded(odds * items.testlet_factors[row])


@helper
def probability(items: Items, cell: int, odds: Lanes) -> Lanes:
    item = items.item_of_cell[cell]
    if not items.is_partial_credit[item]:
        return (items.floors[cell] + odds * items.rises[cell]) / ((1.0 + odds) * (1.0 + odds * items.ratios[cell]))
    # The other categories' chances over this one's, which can't overflow where this one matters.
    total = relative = spread(1.0)
    for higher in range(cell + 1, items.offsets[item + 1]):
        relative = _bounded(relative * odds * items.ratios[higher])
        total += relative
    relative = spread(1.0)
    for lower in range(cell - 1, items.offsets[item] - 1, -1):
        relative = _bounded(relative / (odds * items.ratios[lower + 1]))
        total += relative
    return 1.0 / total


@helper
def add_cell_derivatives(items: Items, cell: int, odds: Lanes, persons: Lanes, by_cell: np.ndarray) -> Lanes:
    """Add those of the log-probability by intercepts and guessing, and return that by the weighted sum.

    `persons` is the number expected in the cell at each node.
    """
    item = items.item_of_cell[cell]
    lowest, highest = items.offsets[item], items.offsets[item + 1] - 1
    if items.is_partial_credit[item]:
        return _add_partial_credit_derivatives(items, cell, odds, persons, by_cell)
    failing = persons / (1.0 + odds)
    if cell == lowest:
        by_sum = 0.0 - failing * odds
        add_to(by_cell, cell + 1, by_sum)
        add_to(by_cell, lowest, persons * (-1 / items.floors[cell]))
    elif cell == highest:
        by_guessing = persons / (items.floors[cell] + odds)
        by_sum = (by_guessing - failing) * odds if items.floors[cell] > 0 else failing
        add_to(by_cell, cell, by_sum)
        add_to(by_cell, lowest, by_guessing)
    else:
        next_odds = odds * items.ratios[cell]
        passing_next = persons * (next_odds / (1.0 + next_odds))
        by_gap = persons * (items.ratios[cell] / items.rises[cell])
        by_sum = failing - passing_next
        add_to(by_cell, cell, failing + by_gap)
        add_to(by_cell, cell + 1, 0.0 - passing_next - by_gap)
    return by_sum


@helper
def _add_partial_credit_derivatives(items: Items, cell: int, odds: Lanes, persons: Lanes, by_cell: np.ndarray) -> Lanes:
    item, chance = items.item_of_cell[cell], probability(items, cell, odds)
    add_to(by_cell, cell, persons * (1.0 - chance))
    by_sum, relative = spread(0.0), spread(1.0)
    for higher in range(cell + 1, items.offsets[item + 1]):
        relative = _bounded(relative * odds * items.ratios[higher])
        expected = relative * chance * persons
        add_to(by_cell, higher, 0.0 - expected)
        by_sum -= expected * (higher - cell)
    relative = spread(1.0)
    for lower in range(cell - 1, items.offsets[item] - 1, -1):
        relative = _bounded(relative / (odds * items.ratios[lower + 1]))
        expected = relative * chance * persons
        add_to(by_cell, lower, 0.0 - expected)
        by_sum += expected * (cell - lower)
    return by_sum


@helper
def add_slope_derivatives(
    items: Items, item: int, by_sum: Lanes, nodes: np.ndarray, tile: int, by_slope: np.ndarray
) -> None:
    n_dims = items.slopes.shape[1]
    for m in range(n_dims):
        add_to(by_slope, item * n_dims + m, by_sum * load(nodes, tile * n_dims + m))


@kernel
def tabulate(items: Items, rows: Rows, nodes: np.ndarray) -> np.ndarray:
    """Log-probabilities, [tile * n_rows + row, lane]."""
    n_tiles, n_rows = len(nodes) // items.slopes.shape[1], rows.first[-1]
    table = allocate(n_tiles * n_rows)
    for tile in range(n_tiles):
        for cell in range(len(items.item_of_cell)):
            odds = odds_of(items, cell, nodes, tile)
            for row in range(rows.first[cell], rows.first[cell + 1]):
                store(table, tile * n_rows + row, lanes.log(probability(items, cell, odds_in_row(items, odds, row))))
    return table


@kernel
def differentiate(items: Items, rows: Rows, nodes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The folded gradient, given the persons expected in each place of the table."""
    whole, sums = blank_sums(items)
    n_rows = rows.first[-1]
    for tile in range(len(nodes) // items.slopes.shape[1]):
        for item in range(len(items.slopes)):
            by_sum, by_testlet_slope = spread(0.0), spread(0.0)
            for cell in range(items.offsets[item], items.offsets[item + 1]):
                odds = odds_of(items, cell, nodes, tile)
                for row in range(rows.first[cell], rows.first[cell + 1]):
                    persons = load(counts, tile * n_rows + row)
                    found = add_cell_derivatives(items, cell, odds_in_row(items, odds, row), persons, sums.by_cell)
                    by_sum += found
                    by_testlet_slope += found * rows.abilities[row]
            add_slope_derivatives(items, item, by_sum, nodes, tile, sums.by_slope)
            add_to(sums.by_testlet_slope, item, by_testlet_slope)
    return fold(whole)
