"""Factor rotation, on one loading matrix or a stack of posterior draws at once.

A rotation is the matrix T that takes uncorrelated abilities to factors: the pattern is loadings @ inv(T)
and the factor correlations are T @ T.T.
"""

from collections.abc import Callable

import numpy as np

from mirtbayes.data.errors import DataError, require_choice
from mirtbayes.families.curves import NORMAL_METRIC
from mirtbayes.likelihood.small_matrices import eigen

METHODS = ("none", "varimax", "promax", "oblimin", "geomin", "target")
_PROMAX_POWER = 4
_GEOMIN_EPSILON = 0.01
_N_STARTS = 12

type Criterion = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def n_slopes(n_items: int, n_dims: int) -> int:
    """Free slopes, once the rotation is removed."""
    return n_items * n_dims - n_dims * (n_dims - 1) // 2


def to_loadings(slopes: np.ndarray) -> np.ndarray:
    return slopes / np.sqrt(NORMAL_METRIC**2 + (slopes**2).sum(axis=-1, keepdims=True))


def rotate_slopes(slopes: np.ndarray, method: str) -> np.ndarray:
    return slopes @ np.linalg.inv(find_rotation(to_loadings(slopes), method))


def principal_axes(loadings: np.ndarray) -> np.ndarray:
    axes = eigen(loadings.T.dot(loadings))[1].T[::-1]
    return axes * _signs(loadings.dot(axes.T))[:, None]


def procrustes(loadings: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The orthogonal matrix that brings `loadings @ it` nearest to `target`."""
    left, _, right = np.linalg.svd(loadings.mT @ target)
    return left @ right


def find_rotation(loadings: np.ndarray, method: str, target: np.ndarray | None = None) -> np.ndarray:
    """Factors come largest first and with a positive sum of loadings, or as the target has them."""
    require_choice("The rotation", method, METHODS)
    if (method == "target") != (target is not None):
        raise DataError("Give a target with the rotation 'target', and with no other.")
    if target is not None and target.shape != loadings.shape:
        raise DataError(f"The target is {target.shape}; it must be items x dimensions, {loadings.shape}.")
    n_dims, axes = loadings.shape[1], principal_axes(loadings)
    if method == "none" or n_dims == 1:
        return axes
    # Starts are relative to the principal axes, so the input's own rotation doesn't matter.
    starts = np.linalg.qr(np.random.default_rng(0).standard_normal((_N_STARTS, n_dims, n_dims))).Q @ axes
    rotations, values = _optimise(np.broadcast_to(loadings, (_N_STARTS, *loadings.shape)), starts, method, target)
    rotation = rotations[np.argmin(values)]
    pattern = loadings @ np.linalg.inv(rotation)
    if target is not None:
        unsigned = ~np.nan_to_num(target).any(axis=0)
        return rotation * np.where(unsigned, _signs(pattern), 1)[:, None]
    return (rotation * _signs(pattern)[:, None])[np.argsort(-(pattern**2).sum(axis=0), kind="stable")]


def follow_rotation(draws: np.ndarray, rotation: np.ndarray, method: str, target: np.ndarray | None) -> np.ndarray:
    """Each aligned draw's own rotation. Starting from the estimate's keeps the factors' order and signs."""
    starts = np.broadcast_to(rotation, (len(draws), *rotation.shape))
    if method == "none" or len(rotation) == 1:
        return starts
    if method == "promax":
        starts = procrustes(starts.mT, np.eye(len(rotation)))
    return _optimise(draws, starts, method, target)[0]


def _signs(pattern: np.ndarray) -> np.ndarray:
    return np.copysign(1.0, pattern.sum(axis=0))


def _optimise(
    loadings: np.ndarray, starts: np.ndarray, method: str, target: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    if method in ("varimax", "promax"):
        rotations, values = _varimax(loadings, starts)
        return _promax(loadings, rotations) if method == "promax" else rotations, values
    if target is not None:
        return _oblique(loadings, starts, lambda pattern: _distance(pattern, target))
    return _oblique(loadings, starts, _oblimin if method == "oblimin" else _geomin)


def _varimax(loadings: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With Kaiser's normalisation."""
    unit = loadings / (np.linalg.norm(loadings, axis=-1, keepdims=True) + 1e-12)
    turn = starts.mT
    for _ in range(500):
        pattern = unit @ turn
        squares = pattern * pattern
        # The added multiple of the pattern makes every step an ascent; without it two clusters can cycle.
        previous, turn = (turn, procrustes(unit, pattern * (squares - squares.mean(axis=1, keepdims=True) + 0.25)))
        if np.abs(turn - previous).max() < 1e-7:
            break
    return turn.mT, -squares.var(axis=1).sum(axis=1)


def _promax(loadings: np.ndarray, varimax: np.ndarray) -> np.ndarray:
    pattern = loadings @ varimax.mT
    ridge = 1e-12 * np.eye(pattern.shape[-1])  # an empty axis stays as it is
    sharpened = pattern.mT @ (pattern * np.abs(pattern) ** (_PROMAX_POWER - 1))
    rotation = np.linalg.solve(sharpened + ridge, pattern.mT @ pattern + ridge) @ varimax
    return rotation / np.linalg.norm(rotation, axis=-1, keepdims=True)


def _oblique(loadings: np.ndarray, starts: np.ndarray, criterion: Criterion) -> tuple[np.ndarray, np.ndarray]:
    """Jennrich's gradient projection, with a step size for each matrix."""

    def assess(loadings: np.ndarray, rotation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inverse = np.linalg.inv(rotation)
        pattern = loadings @ inverse
        value, by_pattern = criterion(pattern)
        gradient = -pattern.mT @ by_pattern @ inverse.mT
        return value, gradient - rotation * (gradient * rotation).sum(axis=-1, keepdims=True)

    rotations, steps = starts.copy(), np.full(len(starts), 0.1)
    values, gradients = assess(loadings, rotations)
    for _ in range(2000):
        steepness = (gradients**2).sum(axis=(1, 2))
        (active,) = np.nonzero((steepness > 1e-11) & (steps > 1e-9))
        if not len(active):
            break
        trials = rotations[active] - steps[active, None, None] * gradients[active]
        trials /= np.linalg.norm(trials, axis=-1, keepdims=True)
        value, gradient = assess(loadings[active], trials)
        better = value < values[active] - 0.3 * steps[active] * steepness[active]
        moved = active[better]
        rotations[moved], values[moved], gradients[moved] = trials[better], value[better], gradient[better]
        steps[active] *= np.where(better, 1.5, 0.4)
    return rotations, values


def _oblimin(pattern: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    squares = pattern**2
    others = squares.sum(axis=-1, keepdims=True) - squares
    return (squares * others).sum(axis=(1, 2)) / 4, pattern * others


def _geomin(pattern: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    squares = pattern**2 + _GEOMIN_EPSILON
    means = np.exp(np.log(squares).mean(axis=-1, keepdims=True))
    return means.sum(axis=(1, 2)), 2 / pattern.shape[-1] * pattern / squares * means


def _distance(pattern: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    gaps = np.nan_to_num(pattern - target)  # NaN in the target leaves a loading free
    return (gaps**2).sum(axis=(1, 2)), 2 * gaps
