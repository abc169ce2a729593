"""Linear items on points placed around each person's own posterior. The points depend on the parameters alone."""

from typing import NamedTuple

import numpy as np

from mirtbayes.likelihood import lanes
from mirtbayes.likelihood.lanes import WIDTH, Lanes, add_to, allocate, load, spread, store
from mirtbayes.likelihood.linear_kernels import (
    Items,
    Sums,
    add_cell_derivatives,
    add_slope_derivatives,
    blank_sums,
    fold,
    odds_in_row,
    odds_of,
    probability,
)
from mirtbayes.likelihood.moments import record_abilities
from mirtbayes.likelihood.patterns import Block
from mirtbayes.likelihood.personal_modes import Guide, Normal, find_mode
from mirtbayes.likelihood.small_matrices import cholesky
from mirtbayes.likelihood.testlet_rule import Rows
from mirtbayes.likelihood.tuning import (
    EVEN,
    EVEN_PER_DIM,
    HEAVIEST,
    LAPLACE_WORTH,
    MIRRORS,
    MOST_PILOTS,
    PILOT_TILES,
    UNEVENNESS_PER_DIM,
    USUAL_UNEVENNESS,
)
from mirtbayes.runtime.compilation import helper, kernel


class Answers(NamedTuple):
    """One person's cells. Those in no testlet end at ends[0], and each testlet's at the next of `ends`."""

    cells: np.ndarray
    ends: np.ndarray


class Populations(NamedTuple):
    """Of a block's persons."""

    means: np.ndarray  # [person, dim]
    group: np.ndarray
    covariances: np.ndarray  # [group, dim, dim], as are the next two
    precisions: np.ndarray
    whitenings: np.ndarray


class Room(NamedTuple):
    """Working memory for one person."""

    nodes: np.ndarray  # [tile * n_dims + dim]
    posterior: np.ndarray  # [tile]
    odds: np.ndarray  # of each answer to one testlet
    by_node: np.ndarray  # at each node of that testlet's ability


@kernel
def _answers_of(block: Block, person: int, rows: Rows, cells: np.ndarray, ends: np.ndarray) -> Answers:
    """A person's testlets are their last fragments."""
    n_cells = n_testlets = 0
    ends[0] = 0
    for index in range(block.starts[person], block.starts[person + 1]):
        fragment = block.fragments[index]
        for position in range(block.cells.shape[1]):
            if block.cells[fragment, position] >= 0:
                cells[n_cells] = block.cells[fragment, position]
                n_cells += 1
        n_testlets += rows.first[cells[n_cells - 1] + 1] - rows.first[cells[n_cells - 1]] > 1
        ends[n_testlets] = n_cells
    return Answers(cells[:n_cells], ends[: n_testlets + 1])


@helper
def _testlet_loglik(items: Items, rows: Rows, cells: np.ndarray, tile: int, room: Room) -> Lanes:
    """Of the answers to one testlet, with its ability integrated out. Leaves each node's log joint in `by_node`."""
    first_row, n_nodes = rows.first[cells[0]], rows.first[cells[0] + 1] - rows.first[cells[0]]
    for index in range(len(cells)):
        store(room.odds, index, odds_of(items, cells[index], room.nodes, tile))
    for node in range(n_nodes):
        product, power = spread(1.0), spread(0.0)
        for index in range(len(cells)):
            odds = odds_in_row(items, load(room.odds, index), rows.first[cells[index]] + node)
            product *= probability(items, cells[index], odds)
            power += lanes.exponent(product)
            product = lanes.mantissa(product)
        store(room.by_node, node, lanes.log(product) + power * lanes.LN2 + rows.log_weights[first_row + node])
    return lanes.log_sum_exp(room.by_node, 0, n_nodes)


@helper
def _square_root(covariance: np.ndarray, points: np.ndarray, person: int, factor: np.ndarray) -> float:
    """Fill `factor` and return its log-determinant.

    It is mirrored in planes of the person's own, so that those who share a point set err differently.
    """
    n_dims = len(factor)
    for m in range(n_dims):
        for n in range(n_dims):
            factor[m, n] = covariance[m, n] if n <= m else 0
    cholesky(factor)
    log_volume = 0.0
    for m in range(n_dims):
        log_volume += np.log(factor[m, m])
    for mirror in range(MIRRORS):
        normal = points[(person // WIDTH + 17 * mirror) % len(points), :n_dims, (person // 3 + 22 * mirror) % WIDTH]
        length = 0.0
        for m in range(n_dims):
            length += normal[m] ** 2
        for m in range(n_dims):
            along = 0.0
            for n in range(n_dims):
                along += factor[m, n] * normal[n]
            for n in range(n_dims):
                factor[m, n] -= 2 * along * normal[n] / length
    return log_volume


@kernel
def _weigh(
    items: Items,
    rows: Rows,
    answers: Answers,
    prior: Normal,
    centre: np.ndarray,
    factor: np.ndarray,
    points: np.ndarray,
    first_set: int,
    n_tiles: int,
    room: Room,
) -> float:
    """Place the points in `room.nodes`, fill their normalised `room.posterior`, and return their log mean weight."""
    n_dims, nodes, posterior = len(centre), room.nodes, room.posterior
    top = np.float32(-1e30)
    for tile in range(n_tiles):
        row = (first_set * points.shape[1] + tile * (n_dims + 1)) % (len(points) * points.shape[1])
        joint = load(points, row + n_dims)
        for m in range(n_dims):
            ability = spread(centre[m])
            for n in range(n_dims):
                ability += load(points, row + n) * factor[m, n]
            store(nodes, tile * n_dims + m, ability)
            standard = spread(0.0)
            for n in range(m + 1):
                standard += (load(nodes, tile * n_dims + n) - prior.mean[n]) * prior.whitening[m, n]
            joint -= standard * standard * 0.5
        # One logarithm serves all answers, if the product's exponent is kept apart.
        product, power = spread(1.0), spread(0.0)
        for index in range(answers.ends[0]):
            cell = answers.cells[index]
            product *= probability(items, cell, odds_of(items, cell, nodes, tile))
            power += lanes.exponent(product)
            product = lanes.mantissa(product)
        joint += lanes.log(product) + power * lanes.LN2
        for testlet in range(len(answers.ends) - 1):
            cells = answers.cells[answers.ends[testlet] : answers.ends[testlet + 1]]
            joint += _testlet_loglik(items, rows, cells, tile, room)
        store(posterior, tile, joint)
        top = max(top, lanes.largest(joint))
    mass = 0.0
    for tile in range(n_tiles):
        weight = lanes.exp(load(posterior, tile) - top)
        store(posterior, tile, weight)
        mass += lanes.total(weight)
    # A stray point where the person may have guessed everything can outweigh all the rest. The cap loosens
    # as the points grow in number, so the rule still converges to the integral.
    heaviest = max(HEAVIEST * (mass - 1) / np.sqrt(n_tiles * WIDTH), 1e-3)
    if heaviest < 1:
        mass = 0.0
        for tile in range(n_tiles):
            store(posterior, tile, lanes.minimum(load(posterior, tile), heaviest))
            mass += lanes.total(load(posterior, tile))
    for tile in range(n_tiles):
        store(posterior, tile, load(posterior, tile) * (1 / mass))
    return top + np.log(mass / (n_tiles * WIDTH))


@kernel
def _add_gradient(
    items: Items, rows: Rows, answers: Answers, weight: float, n_tiles: int, room: Room, sums: Sums
) -> None:
    """Of one person, whose points `_weigh` has just placed."""
    for tile in range(n_tiles):
        share = load(room.posterior, tile) * weight
        for index in range(answers.ends[0]):
            cell = answers.cells[index]
            by_sum = add_cell_derivatives(items, cell, odds_of(items, cell, room.nodes, tile), share, sums.by_cell)
            add_slope_derivatives(items, items.item_of_cell[cell], by_sum, room.nodes, tile, sums.by_slope)
        for testlet in range(len(answers.ends) - 1):
            cells = answers.cells[answers.ends[testlet] : answers.ends[testlet + 1]]
            loglik = _testlet_loglik(items, rows, cells, tile, room)
            n_nodes = rows.first[cells[0] + 1] - rows.first[cells[0]]
            for node in range(n_nodes):
                store(room.by_node, node, share * lanes.exp(lanes.maximum(load(room.by_node, node) - loglik, -20.0)))
            for index in range(len(cells)):
                cell, by_sum, by_testlet_slope = cells[index], spread(0.0), spread(0.0)
                for node in range(n_nodes):
                    odds = odds_in_row(items, load(room.odds, index), rows.first[cell] + node)
                    found = add_cell_derivatives(items, cell, odds, load(room.by_node, node), sums.by_cell)
                    by_sum += found
                    by_testlet_slope += found * rows.abilities[rows.first[cell] + node]
                add_slope_derivatives(items, items.item_of_cell[cell], by_sum, room.nodes, tile, sums.by_slope)
                add_to(sums.by_testlet_slope, items.item_of_cell[cell], by_testlet_slope)


@kernel
def integrate(
    items: Items,
    rows: Rows,
    guide: Guide,
    points: np.ndarray,
    block: Block,
    populations: Populations,
    first: int,
    mean_weight: float,
    differentiate: bool,
    summary: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each person's log-likelihood and the folded gradient. Fills `summary` unless it is empty.

    `points` is [set, tile * (n_dims + 1), lane]: coordinates, then minus their log-density.
    """
    n_items, n_dims = items.slopes.shape
    n_tiles, weights = points.shape[1] // (n_dims + 1), block.weights
    loglik, (whole, sums) = np.empty(len(weights)), blank_sums(items)
    most_tiles = MOST_PILOTS**2 * max(n_tiles, PILOT_TILES)
    room = Room(allocate(most_tiles * n_dims), allocate(most_tiles), allocate(n_items), allocate(rows.first[-1]))
    nodes, posterior, scratch = room.nodes, room.posterior, allocate(1)
    # Right answers may be luck, which the curvature at the mode doesn't show: start nearer the prior.
    # With points enough for its dimensions, a much wider pilot also finds a lucky guesser's second peak.
    doubt = min(0.5, 8 * guide.mean_guessing) if n_tiles >= 2**n_dims else 0.25 * guide.mean_guessing
    usual = USUAL_UNEVENNESS + UNEVENNESS_PER_DIM * n_dims
    cells, ends, centre = np.empty(n_items, np.int64), np.empty(n_items + 1, np.int64), np.empty(n_dims)
    covariance, factor = np.empty((n_dims, n_dims)), np.empty((n_dims, n_dims))
    work, pilot = np.empty((n_dims + 1, n_dims)), np.empty((1, n_dims + 3, n_dims))
    across = allocate((len(guide.stand_ins) // WIDTH + 1) * (guide.stand_ins.shape[1] + 1))
    for person in range(len(weights)):
        answers = _answers_of(block, person, rows, cells, ends)
        group = populations.group[person]
        prior = Normal(populations.means[person], populations.precisions[group], populations.whitenings[group])
        find_mode(guide, prior, answers.cells, across, centre, covariance, work)
        for m in range(n_dims):
            for n in range(n_dims):
                covariance[m, n] += doubt * (populations.covariances[group, m, n] - covariance[m, n])
        # Pilots move the points to the posterior's mean and covariance. Nearly all of the error comes from
        # the few persons whose weights stay uneven, so they get more points. That is decided before the
        # last pass: judging it by its own weights would bias it.
        used, last = min(max(PILOT_TILES, n_tiles >> 3), n_tiles), False
        # A pattern's error counts once for each person who gave it.
        repeats = min(max(int(weights[person] / mean_weight + 0.5), 1), MOST_PILOTS**2)
        for stage in range(MOST_PILOTS + 1):
            loglik[person] = _square_root(covariance, points, first + person, factor)
            first_set = first + person + 41 * stage
            loglik[person] += _weigh(items, rows, answers, prior, centre, factor, points, first_set, used, room)
            if last:
                break
            squares = 0.0
            for tile in range(used):
                squares += lanes.total(load(posterior, tile) * load(posterior, tile))
            if stage == 0 and squares * used * WIDTH < EVEN + EVEN_PER_DIM * n_dims:
                if used == n_tiles * repeats:
                    break
                used, last = n_tiles * repeats, True
                continue
            pilot[:] = 0
            for tile in range(used):
                record_abilities(nodes, tile, load(posterior, tile), pilot, 0, scratch)
            trust = 1 / (1 + LAPLACE_WORTH * squares)
            for m in range(n_dims):
                centre[m] += trust * (pilot[0, n_dims, m] - centre[m])
                for n in range(m + 1):
                    found = pilot[0, m, n] - pilot[0, n_dims, m] * pilot[0, n_dims, n]
                    covariance[m, n] += trust * (found - covariance[m, n])
            unevenness = squares * used * WIDTH / usual
            if stage > 0 and (unevenness < 1 or stage == MOST_PILOTS - 1):
                used, last = max(n_tiles, PILOT_TILES) * max(stage**2, repeats), True
            else:
                used = min(2 * used, MOST_PILOTS * max(n_tiles, PILOT_TILES)) if stage else max(used, PILOT_TILES)
        if len(summary):
            for tile in range(used):
                record_abilities(nodes, tile, load(posterior, tile), summary, person, scratch)
        if differentiate:
            _add_gradient(items, rows, answers, weights[person], used, room, sums)
    return loglik, fold(whole)
