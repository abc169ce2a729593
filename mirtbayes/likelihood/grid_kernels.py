"""The general kernel: any item model, given as a table of log-probabilities on shared nodes.

Nodes come in tiles of WIDTH neighbours, and `table` has the same `Rows` for each tile. Most tiles lie far from
a given person's posterior; the first pass finds them and the others skip them.
"""

from typing import NamedTuple

import numpy as np

from mirtbayes.likelihood import lanes
from mirtbayes.likelihood.lanes import Lanes, add_to, allocate, load, spread, store
from mirtbayes.likelihood.moments import record_abilities
from mirtbayes.likelihood.patterns import Block
from mirtbayes.likelihood.testlet_rule import Rows
from mirtbayes.runtime.compilation import helper, kernel

_NEGLIGIBLE = -18.0  # log of a node's weight relative to the person's total


class Priors(NamedTuple):
    """The log weight that each of a block's persons gives each node, but for a constant."""

    nodes: np.ndarray  # [tile * n_dims + dim, lane]
    n_tiles: int
    log_weights: np.ndarray  # [group * n_tiles + tile, lane]
    group: np.ndarray  # [person]; empty with one population
    tilts: np.ndarray  # [person, dim]: covariates add this times the node. It has no columns without them


@helper
def _prior(priors: Priors, tile: int, person: int, common: Lanes) -> Lanes:
    if len(priors.group) == 0:
        return common
    value, n_dims = load(priors.log_weights, priors.group[person] * priors.n_tiles + tile), priors.tilts.shape[1]
    for m in range(n_dims):
        value += load(priors.nodes, tile * n_dims + m) * priors.tilts[person, m]
    return value


@helper
def _add_answers(value: Lanes, table: np.ndarray, offset: int, rows: Rows, cells: np.ndarray, fragment: int) -> Lanes:
    for position in range(cells.shape[1]):
        if cells[fragment, position] < 0:
            break
        value += load(table, offset + rows.first[cells[fragment, position]])
    return value


@kernel
def _sum_fragments(table: np.ndarray, tile: int, rows: Rows, cells: np.ndarray, sums: np.ndarray) -> None:
    """Each fragment's log-probability, with a testlet's ability integrated out. `sums` ends in room for its nodes."""
    offset, room = tile * rows.first[-1], len(cells)
    for fragment in range(len(cells)):
        first_row = rows.first[cells[fragment, 0]]
        n_nodes = rows.first[cells[fragment, 0] + 1] - first_row
        if n_nodes == 1:
            store(sums, fragment, _add_answers(spread(0.0), table, offset, rows, cells, fragment))
            continue
        for node in range(n_nodes):
            prior = spread(rows.log_weights[first_row + node])
            store(sums, room + node, _add_answers(prior, table, offset + node, rows, cells, fragment))
        store(sums, fragment, lanes.log_sum_exp(sums, room, room + n_nodes))


@kernel
def _room_for_sums(rows: Rows, cells: np.ndarray) -> np.ndarray:
    most_nodes = 1
    for cell in range(len(rows.first) - 1):
        most_nodes = max(most_nodes, rows.first[cell + 1] - rows.first[cell])
    return allocate(len(cells) + most_nodes)


@helper
def _log_joint(prior: Lanes, sums: np.ndarray, fragments: np.ndarray, first: int, last: int) -> Lanes:
    for index in range(np.uint64(first), np.uint64(last)):
        prior += load(sums, fragments[index])
    return prior


@kernel
def marginals(table: np.ndarray, rows: Rows, priors: Priors, block: Block) -> tuple[np.ndarray, np.ndarray]:
    """Each person's log-likelihood, and the highest log joint density in each tile."""
    starts, fragments, cells, weights = block
    n_persons, n_tiles = len(weights), priors.n_tiles
    sums = _room_for_sums(rows, cells)
    peaks = np.empty((n_tiles, n_persons), np.float32)
    top, mass = np.full(n_persons, -1e30, np.float32), np.zeros(n_persons)
    for tile in range(n_tiles):
        _sum_fragments(table, tile, rows, cells, sums)
        common = load(priors.log_weights, tile)
        for person in range(n_persons):
            prior = _prior(priors, tile, person, common)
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
def expected_counts(
    table: np.ndarray,
    rows: Rows,
    priors: Priors,
    block: Block,
    loglik: np.ndarray,
    peaks: np.ndarray,
    by_group: np.ndarray,
    means: np.ndarray,
) -> np.ndarray:
    """The persons expected in each place of `table`, which is the gradient by it. Takes what `marginals` returns.

    With a population it adds them to `by_group`, laid out as the log weights are, and with covariates it adds each
    person's posterior mean to `means`.
    """
    starts, fragments, cells, weights = block
    sums, shares, counts = _room_for_sums(rows, cells), allocate(len(cells)), allocate(len(table))
    for tile in range(len(peaks)):
        _sum_fragments(table, tile, rows, cells, sums)
        for fragment in range(len(cells)):
            store(shares, fragment, spread(0.0))
        common, n_dims = load(priors.log_weights, tile), means.shape[1]
        for person in range(len(weights)):
            if peaks[tile, person] > loglik[person] + _NEGLIGIBLE:
                first, last = starts[person], starts[person + 1]
                joint = _log_joint(_prior(priors, tile, person, common), sums, fragments, first, last)
                posterior = lanes.exp(joint - loglik[person])
                persons = posterior * weights[person]
                for index in range(np.uint64(first), np.uint64(last)):
                    add_to(shares, fragments[index], persons)
                if len(priors.group):
                    add_to(by_group, priors.group[person] * priors.n_tiles + tile, persons)
                    for m in range(n_dims):
                        means[person, m] += lanes.total(posterior * load(priors.nodes, tile * n_dims + m))
        offset = tile * rows.first[-1]
        for row in range(rows.first[-1]):
            store(counts, offset + row, spread(0.0))
        for fragment in range(len(cells)):
            first_row = rows.first[cells[fragment, 0]]
            n_nodes = rows.first[cells[fragment, 0] + 1] - first_row
            for node in range(n_nodes):
                share = load(shares, fragment)
                if n_nodes > 1:
                    prior = rows.log_weights[first_row + node] - load(sums, fragment)
                    log_share = _add_answers(prior, table, offset + node, rows, cells, fragment)
                    share *= lanes.exp(lanes.maximum(log_share, -25.0))  # keeps the product a normal float
                for position in range(cells.shape[1]):
                    if cells[fragment, position] < 0:
                        break
                    add_to(counts, offset + node + rows.first[cells[fragment, position]], share)
    return counts


@kernel
def describe_abilities(
    table: np.ndarray,
    rows: Rows,
    priors: Priors,
    block: Block,
    loglik: np.ndarray,
    peaks: np.ndarray,
    summary: np.ndarray,
) -> None:
    """Fill `summary` as `record_abilities` lays it out."""
    starts, fragments, cells, weights = block
    sums, scratch = _room_for_sums(rows, cells), allocate(1)
    for tile in range(len(peaks)):
        _sum_fragments(table, tile, rows, cells, sums)
        common = load(priors.log_weights, tile)
        for person in range(len(weights)):
            if peaks[tile, person] > loglik[person] + _NEGLIGIBLE:
                prior = _prior(priors, tile, person, common)
                joint = _log_joint(prior, sums, fragments, starts[person], starts[person + 1])
                record_abilities(priors.nodes, tile, lanes.exp(joint - loglik[person]), summary, person, scratch)
