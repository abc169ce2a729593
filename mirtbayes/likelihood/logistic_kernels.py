"""The compensatory logistic item on a tile of nodes, and its table and gradient on a shared grid.

`items` has a row for each item: its slopes, then its intercept, then its guessing.
"""

import numpy as np

from mirtbayes.likelihood import grid_kernels, lanes
from mirtbayes.likelihood.lanes import Lanes, add_to, allocate, load, spread, store
from mirtbayes.likelihood.patterns import Patterns
from mirtbayes.runtime.compilation import helper, kernel


@kernel
def single(items: np.ndarray) -> np.ndarray:
    """In the precision that these kernels take."""
    narrow = np.empty(items.shape, np.float32)
    for item in range(len(items)):
        for column in range(items.shape[1]):
            narrow[item, column] = items[item, column]
        narrow[item, -1] = min(items[item, -1], 0.9999)  # 1 would round a wrong answer's chance to 0
    return narrow


@helper
def logistic(logit: Lanes) -> tuple[Lanes, Lanes]:
    """The logistic curve and its complement, each without cancellation."""
    odds = lanes.exp(lanes.maximum(lanes.minimum(logit, 40.0), -40.0))
    complement = 1.0 / (1.0 + odds)
    return odds * complement, complement


@helper
def knowing(items: np.ndarray, item: int, nodes: np.ndarray, tile: int) -> tuple[Lanes, Lanes]:
    n_dims = items.shape[1] - 2
    logit = spread(items[item, n_dims])
    for m in range(n_dims):
        logit += load(nodes, tile * n_dims + m) * items[item, m]
    return logistic(logit)


@helper
def chance(known: Lanes, unknown: Lanes, guessing: float, correct: int) -> Lanes:
    return known + unknown * guessing if correct else unknown * (np.float32(1) - guessing)


@helper
def score(known: Lanes, unknown: Lanes, guessing: float, correct: int) -> tuple[Lanes, Lanes]:
    """Derivatives of a response's log-probability by the logit and by the guessing."""
    if correct:
        by_guessing = unknown / chance(known, unknown, guessing, 1)
        return by_guessing * known * (np.float32(1) - guessing), by_guessing
    return 0.0 - known, spread(-1 / (1 - guessing))


@helper
def add_gradient(
    sums: np.ndarray, item: int, by_logit: Lanes, by_guessing: Lanes, nodes: np.ndarray, tile: int, n_dims: int
) -> None:
    first = item * (n_dims + 2)
    for m in range(n_dims):
        add_to(sums, first + m, by_logit * load(nodes, tile * n_dims + m))
    add_to(sums, first + n_dims, by_logit)
    add_to(sums, first + n_dims + 1, by_guessing)


@kernel
def folded(sums: np.ndarray, items: np.ndarray) -> np.ndarray:
    """What `add_gradient` has gathered, summed over the lanes."""
    gradient = np.zeros(items.size)
    for row in range(len(sums)):
        for lane in range(lanes.WIDTH):
            gradient[row] += sums[row, lane]
    return gradient.reshape(items.shape)


@kernel
def tabulate(items: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    n_items, n_tiles = len(items), len(nodes) // (items.shape[1] - 2)
    table = allocate(n_tiles * 2 * n_items)
    for tile in range(n_tiles):
        for item in range(n_items):
            known, unknown = knowing(items, item, nodes, tile)
            for correct in range(2):
                row = 2 * (tile * n_items + item) + correct
                store(table, row, lanes.log(chance(known, unknown, items[item, -1], correct)))
    return table


@kernel
def differentiate(
    items: np.ndarray, nodes: np.ndarray, table: np.ndarray, log_weights: np.ndarray, block: Patterns
) -> tuple[np.ndarray, np.ndarray]:
    """Each person's log-likelihood, and the gradient by `items`, whose `table` this is."""
    loglik, counts = grid_kernels.differentiate(table, log_weights, block)
    n_items, n_dims = len(items), items.shape[1] - 2
    sums = allocate(items.size)
    sums[:] = 0
    for tile in range(len(nodes) // n_dims):
        for item in range(n_items):
            known, unknown = knowing(items, item, nodes, tile)
            by_logit, by_guessing = spread(0.0), spread(0.0)
            for correct in range(2):
                count = load(counts, 2 * (tile * n_items + item) + correct)
                logit_score, guessing_score = score(known, unknown, items[item, -1], correct)
                by_logit += count * logit_score
                by_guessing += count * guessing_score
            add_gradient(sums, item, by_logit, by_guessing, nodes, tile, n_dims)
    return loglik, folded(sums, items)
