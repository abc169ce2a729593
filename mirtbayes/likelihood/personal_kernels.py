"""The compensatory logistic model on points placed around each person's own posterior.

The cost hardly grows with the number of dimensions. The points depend on the parameters alone.
"""

import numpy as np

from mirtbayes.likelihood import lanes
from mirtbayes.likelihood.lanes import WIDTH, allocate, load, spread, store
from mirtbayes.likelihood.logistic_kernels import add_gradient, chance, folded, knowing, logistic, score
from mirtbayes.likelihood.moments import record_abilities
from mirtbayes.likelihood.patterns import Patterns
from mirtbayes.likelihood.small_matrices import cholesky, solve
from mirtbayes.runtime.compilation import helper, kernel

_MOST_PILOTS, _PILOT_TILES, _MIRRORS = 4, 2, 3
_LAPLACE_WORTH = 8.0  # in effective points, against the pilot's moments
_HEAVIEST = 8.0  # a point's weight, in means of the others times the root of their number


@helper
def _gather(items: np.ndarray, answers: np.ndarray, across: np.ndarray) -> int:
    """Lay a person's items across the lanes: their parameters, then the responses. Returns the tiles used."""
    n_rows, n_tiles = items.shape[1] + 1, (len(answers) + WIDTH - 1) // WIDTH
    for row in range(n_tiles * n_rows):
        store(across, row, spread(0.0))
    for index in range(len(answers)):
        first, lane = index // WIDTH * n_rows, index % WIDTH
        for column in range(n_rows - 1):
            across[first + column, lane] = items[answers[index] >> 1, column]
        across[first + n_rows - 1, lane] = answers[index] & 1
    return n_tiles


@helper
def _laplace(across: np.ndarray, n_tiles: int, mode: np.ndarray, covariance: np.ndarray, work: np.ndarray) -> None:
    """Fisher scoring from the origin, with steps cut to what a logistic curve can be trusted for."""
    n_dims = len(mode)
    information, step = work[:n_dims], work[n_dims]
    mode[:] = 0
    for _ in range(8):
        for m in range(n_dims):
            step[m] = -mode[m]
            for n in range(n_dims):
                information[m, n] = m == n
        for tile in range(n_tiles):
            first = tile * (n_dims + 3)
            logit = load(across, first + n_dims)
            for m in range(n_dims):
                logit += load(across, first + m) * mode[m]
            known, unknown = logistic(logit)
            right = known + unknown * load(across, first + n_dims + 1)
            residual = (load(across, first + n_dims + 2) - right) * (known / right)
            weight = (1.0 - right) * known * (known / right)
            for m in range(n_dims):
                step[m] += lanes.total(residual * load(across, first + m))
                for n in range(m + 1):
                    information[m, n] += lanes.total(weight * load(across, first + m) * load(across, first + n))
        cholesky(information)
        solve(information, step)
        length = 0.0
        for m in range(n_dims):
            length += (step[m] * information[m, m]) ** 2
        for m in range(n_dims):
            mode[m] += step[m] / np.sqrt(1 + length / 16)
        if length < 1e-2:
            break
    for m in range(n_dims):
        covariance[m] = 0
        covariance[m, m] = 1
        solve(information, covariance[m])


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
    for mirror in range(_MIRRORS):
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


@helper
def _weigh(
    items: np.ndarray,
    answers: np.ndarray,
    centre: np.ndarray,
    factor: np.ndarray,
    points: np.ndarray,
    first_set: int,
    n_tiles: int,
    nodes: np.ndarray,
    posterior: np.ndarray,
) -> float:
    """Place the points in `nodes`, fill their normalised `posterior`, and return their log mean weight."""
    n_dims = len(centre)
    top = np.float32(-1e30)
    for tile in range(n_tiles):
        row = (first_set * points.shape[1] + tile * (n_dims + 1)) % (len(points) * points.shape[1])
        joint = load(points, row + n_dims)
        for m in range(n_dims):
            ability = spread(centre[m])
            for n in range(n_dims):
                ability += load(points, row + n) * factor[m, n]
            store(nodes, tile * n_dims + m, ability)
            joint -= ability * ability * 0.5
        product, power = spread(1.0), spread(0.0)
        for index in range(len(answers)):
            item = answers[index] >> 1
            known, unknown = knowing(items, item, nodes, tile)
            product *= chance(known, unknown, items[item, n_dims + 1], answers[index] & 1)
            power += lanes.exponent(product)
            product = lanes.mantissa(product)
        joint += lanes.log(product) + power * lanes.LN2
        store(posterior, tile, joint)
        top = max(top, lanes.largest(joint))
    mass = 0.0
    for tile in range(n_tiles):
        weight = lanes.exp(load(posterior, tile) - top)
        store(posterior, tile, weight)
        mass += lanes.total(weight)
    # A stray point where the person may have guessed everything can outweigh all the rest. The cap loosens
    # as the points grow in number, so the rule still converges to the integral.
    heaviest = max(_HEAVIEST * (mass - 1) / np.sqrt(n_tiles * WIDTH), 1e-3)
    if heaviest < 1:
        mass = 0.0
        for tile in range(n_tiles):
            store(posterior, tile, lanes.minimum(load(posterior, tile), heaviest))
            mass += lanes.total(load(posterior, tile))
    for tile in range(n_tiles):
        store(posterior, tile, load(posterior, tile) * (1 / mass))
    return top + np.log(mass / (n_tiles * WIDTH))


@kernel
def integrate(
    items: np.ndarray,
    points: np.ndarray,
    block: Patterns,
    first: int,
    mean_weight: float,
    differentiate: bool,
    summary: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each person's log-likelihood and the gradient by `items`. Fills `summary` unless it is empty.

    `points` is [set, tile * (n_dims + 1), lane]: coordinates, then minus their log-density.
    """
    starts, fragments, cells, weights, _ = block
    n_dims = items.shape[1] - 2
    n_tiles = points.shape[1] // (n_dims + 1)
    loglik, sums = np.empty(len(weights)), allocate(items.size)
    sums[:] = 0
    nodes, posterior, scratch = (
        allocate(_MOST_PILOTS**2 * n_tiles * n_dims),
        allocate(_MOST_PILOTS**2 * n_tiles),
        allocate(1),
    )
    # Right answers may be luck, which the curvature at the mode doesn't show: start nearer the prior.
    # With points enough for its dimensions, a much wider pilot also finds a lucky guesser's second peak.
    guessing, usual = items[:, -1].mean(), 1.4 + 0.2 * n_dims
    doubt = min(0.5, 8 * guessing) if n_tiles >= 2**n_dims else 0.25 * guessing
    buffer, centre = np.empty(len(items), np.int64), np.empty(n_dims)
    covariance, factor = np.empty((n_dims, n_dims)), np.empty((n_dims, n_dims))
    work, pilot = np.empty((n_dims + 1, n_dims)), np.empty((1, n_dims + 3, n_dims))
    across = allocate((len(items) // WIDTH + 1) * (n_dims + 3))
    for person in range(len(weights)):
        n_answers = 0
        for index in range(starts[person], starts[person + 1]):
            for position in range(cells.shape[1]):
                if cells[fragments[index], position] >= 0:
                    buffer[n_answers] = cells[fragments[index], position]
                    n_answers += 1
        answers = buffer[:n_answers]
        _laplace(across, _gather(items, answers, across), centre, covariance, work)
        for m in range(n_dims):
            for n in range(n_dims):
                covariance[m, n] += doubt * ((m == n) - covariance[m, n])
        # Pilots move the points to the posterior's mean and covariance. Nearly all of the error comes from
        # the few persons whose weights stay uneven, so they get more points. That is decided before the
        # last pass: judging it by its own weights would bias it.
        used, last = max(_PILOT_TILES, n_tiles >> 3), False
        for stage in range(_MOST_PILOTS + 1):
            loglik[person] = _square_root(covariance, points, first + person, factor)
            loglik[person] += _weigh(
                items, answers, centre, factor, points, first + person + 41 * stage, used, nodes, posterior
            )
            if last:
                break
            squares = 0.0
            for tile in range(used):
                squares += lanes.total(load(posterior, tile) * load(posterior, tile))
            pilot[:] = 0
            for tile in range(used):
                record_abilities(nodes, tile, load(posterior, tile), pilot, 0, scratch)
            trust = 1 / (1 + _LAPLACE_WORTH * squares)
            for m in range(n_dims):
                centre[m] += trust * (pilot[0, n_dims, m] - centre[m])
                for n in range(m + 1):
                    found = pilot[0, m, n] - pilot[0, n_dims, m] * pilot[0, n_dims, n]
                    covariance[m, n] += trust * (found - covariance[m, n])
            unevenness = squares * used * WIDTH / usual
            if stage > 0 and (unevenness < 1 or stage == _MOST_PILOTS - 1):
                # A pattern's error counts once for each person who gave it.
                repeats = min(int(weights[person] / mean_weight + 0.5), _MOST_PILOTS**2)
                used, last = n_tiles * max(stage**2, repeats), True
            elif stage > 0:
                used = min(2 * used, _MOST_PILOTS * n_tiles)
        for tile in range(used):
            if len(summary):
                record_abilities(nodes, tile, load(posterior, tile), summary, person, scratch)
            if differentiate:
                share = load(posterior, tile) * weights[person]
                for index in range(n_answers):
                    item = buffer[index] >> 1
                    known, unknown = knowing(items, item, nodes, tile)
                    by_logit, by_guessing = score(known, unknown, items[item, n_dims + 1], buffer[index] & 1)
                    add_gradient(sums, item, share * by_logit, share * by_guessing, nodes, tile, n_dims)
    return loglik, folded(sums, items)
