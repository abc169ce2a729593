"""The general kernel: any item model, given as a table of log-probabilities on shared nodes.

Nodes come in tiles of WIDTH neighbours. `table` has a row for each tile and cell (2 * item + response).
Most tiles lie far from a given person's posterior; the first pass finds them and the others skip them.
"""

import numpy as np

from mirtbayes.likelihood import lanes
from mirtbayes.likelihood.lanes import WIDTH, Lanes, add_to, allocate, load, spread, store
from mirtbayes.likelihood.moments import record_abilities
from mirtbayes.likelihood.patterns import Patterns
from mirtbayes.runtime.compilation import helper, kernel

_NEGLIGIBLE = -18.0  # log of a node's weight relative to the person's total


@helper
def _sum_fragments(table: np.ndarray, first_row: int, cells: np.ndarray, sums: np.ndarray) -> None:
    for fragment in range(len(cells)):
        value = spread(0.0)
        for position in range(cells.shape[1]):
            cell = cells[fragment, position]
            if cell >= 0:
                value += load(table, first_row + cell)
        store(sums, fragment, value)


@helper
def _log_joint(prior: Lanes, sums: np.ndarray, fragments: np.ndarray, first: int, last: int) -> Lanes:
    for index in range(np.uint64(first), np.uint64(last)):
        prior += load(sums, fragments[index])
    return prior


@kernel
def marginals(table: np.ndarray, log_weights: np.ndarray, block: Patterns) -> tuple[np.ndarray, np.ndarray]:
    """Each person's log-likelihood, and the highest log joint density in each tile."""
    starts, fragments, cells, weights, exposure = block
    n_persons, n_tiles = len(weights), len(log_weights) // WIDTH
    sums = allocate(len(cells))
    peaks = np.empty((n_tiles, n_persons), np.float32)
    top, mass = np.full(n_persons, -1e30, np.float32), np.zeros(n_persons)
    for tile in range(n_tiles):
        _sum_fragments(table, tile * 2 * len(exposure), cells, sums)
        prior = load(log_weights, tile)
        for person in range(n_persons):
            joint = _log_joint(prior, sums, fragments, starts[person], starts[person + 1])
            peak = peaks[tile, person] = lanes.largest(joint)
            if peak > top[person] + _NEGLIGIBLE:
                if peak > top[person]:
                    mass[person] *= np.exp(np.float64(top[person]) - peak) if tile else 0
                    top[person] = peak
                mass[person] += lanes.total(lanes.exp(joint - top[person]))
    for person in range(n_persons):
        mass[person] = np.log(mass[person]) + top[person]
    return mass, peaks


@kernel
def differentiate(table: np.ndarray, log_weights: np.ndarray, block: Patterns) -> tuple[np.ndarray, np.ndarray]:
    """Each person's log-likelihood, and the persons expected in each row of `table`: the gradient by that row."""
    loglik, peaks = marginals(table, log_weights, block)
    starts, fragments, cells, weights, exposure = block
    n_cells = 2 * len(exposure)
    sums, shares, counts = allocate(len(cells)), allocate(len(cells)), allocate(len(table))
    for tile in range(len(peaks)):
        _sum_fragments(table, tile * n_cells, cells, sums)
        for fragment in range(len(cells)):
            store(shares, fragment, spread(0.0))
        prior = load(log_weights, tile)
        for person in range(len(weights)):
            if peaks[tile, person] > loglik[person] + _NEGLIGIBLE:
                first, last = starts[person], starts[person + 1]
                joint = _log_joint(prior, sums, fragments, first, last)
                posterior = lanes.exp(joint - loglik[person]) * weights[person]
                for index in range(np.uint64(first), np.uint64(last)):
                    add_to(shares, fragments[index], posterior)
        for cell in range(n_cells):
            store(counts, tile * n_cells + cell, spread(0.0))
        for fragment in range(len(cells)):
            share = load(shares, fragment)
            for position in range(cells.shape[1]):
                if cells[fragment, position] >= 0:
                    add_to(counts, tile * n_cells + cells[fragment, position], share)
    return loglik, counts


@kernel
def describe_abilities(
    table: np.ndarray,
    log_weights: np.ndarray,
    block: Patterns,
    loglik: np.ndarray,
    peaks: np.ndarray,
    nodes: np.ndarray,
    summary: np.ndarray,
) -> None:
    """Fill `summary` as `record_abilities` lays it out."""
    starts, fragments, cells, weights, exposure = block
    sums, scratch = allocate(len(cells)), allocate(1)
    for tile in range(len(peaks)):
        _sum_fragments(table, tile * 2 * len(exposure), cells, sums)
        prior = load(log_weights, tile)
        for person in range(len(weights)):
            if peaks[tile, person] > loglik[person] + _NEGLIGIBLE:
                joint = _log_joint(prior, sums, fragments, starts[person], starts[person + 1])
                record_abilities(nodes, tile, lanes.exp(joint - loglik[person]), summary, person, scratch)
