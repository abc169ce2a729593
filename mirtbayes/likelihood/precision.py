"""How sharply a test locates a person, which decides how close a rule's nodes must be."""

from functools import cache

import numpy as np

from mirtbayes.families.curves import Curves, LogisticCurves
from mirtbayes.likelihood import lanes
from mirtbayes.likelihood.lanes import WIDTH, allocate, load, store
from mirtbayes.likelihood.small_matrices import cholesky, dot, solve
from mirtbayes.likelihood.tables import as_tiles, log_table
from mirtbayes.runtime.compilation import kernel

_MOST_LOGITS = 2.3  # that any item may move over one posterior SD
_STEP = 0.1


@cache
def probes(n_dims: int) -> np.ndarray:
    """One tile of fixed abilities with mean 0 and unit covariance, for averages that need not be exact."""
    half = np.random.default_rng(0).standard_normal((WIDTH // 2, n_dims))
    half = np.linalg.qr(half).Q * np.sqrt(len(half))
    return as_tiles(np.concatenate([half, -half]))


@cache
def _stepped_probes(n_dims: int) -> np.ndarray:
    """Central abilities, then the same a step further along each axis."""
    return as_tiles(
        0.7 * np.tile(probes(n_dims).T, (n_dims + 1, 1)) + _STEP * np.eye(n_dims + 1, n_dims, -1).repeat(WIDTH, 0)
    )


def posterior_precision(curves: Curves, exposure: np.ndarray) -> np.ndarray:
    """The precision of a central person's ability: the prior's plus the test information."""
    return _from_steps(log_table(curves, _stepped_probes(curves.n_dims)), exposure, curves.n_dims)


@kernel
def _from_steps(table: np.ndarray, exposure: np.ndarray, n_dims: int) -> np.ndarray:
    """Fisher information is four times the squared slopes of the probabilities' roots."""
    n_cells, rises = 2 * len(exposure), allocate(n_dims)
    precision = np.eye(n_dims)
    for cell in range(n_cells):
        root = lanes.exp(load(table, cell) * 0.5)
        for m in range(n_dims):
            store(rises, m, lanes.exp(load(table, (m + 1) * n_cells + cell) * 0.5) - root)
            for n in range(m + 1):
                precision[m, n] += (
                    lanes.total(load(rises, m) * load(rises, n)) * exposure[cell // 2] * 4 / _STEP**2 / WIDTH
                )
                precision[n, m] = precision[m, n]
    return precision


def to_resolve(curves: Curves, precision: np.ndarray) -> np.ndarray:
    """The posterior `precision`, raised along any item so steep that its curve would fall between the nodes."""
    return _raised(precision, curves.items) if isinstance(curves, LogisticCurves) else precision


@kernel
def _raised(precision: np.ndarray, items: np.ndarray) -> np.ndarray:
    n_dims, raised = len(precision), precision.copy()
    spread = np.empty(n_dims)
    for _ in range(3 * n_dims):
        factor, reach, steepest = raised.copy(), 0.0, 0
        cholesky(factor)
        for item in range(len(items)):
            for m in range(n_dims):
                spread[m] = items[item, m]
            solve(factor, spread)
            logits = dot(items[item, :n_dims], spread)
            if logits > reach:
                reach, steepest = logits, item
        if reach < 1.1 * _MOST_LOGITS**2:
            break
        for m in range(n_dims):
            for n in range(n_dims):
                raised[m, n] += items[steepest, m] * items[steepest, n] * (_MOST_LOGITS**-2 - 1 / reach)
    return raised


def precision_to_resolve(curves: Curves, exposure: np.ndarray) -> np.ndarray:
    return to_resolve(curves, posterior_precision(curves, exposure))
