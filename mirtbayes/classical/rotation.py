"""Factor rotation of an estimate, and of its posterior draws.

A rotation is the matrix T that takes uncorrelated abilities to factors: the pattern is loadings @ inv(T)
and the factor correlations are T @ T.T.
"""

from functools import cache
from operator import itemgetter

import numpy as np

from mirtbayes.classical.rotation_kernels import OBLIQUE, oblique, varimax
from mirtbayes.data.errors import DataError, require_choice
from mirtbayes.families.curves import NORMAL_METRIC

METHODS = ("none", "varimax", "promax", *OBLIQUE)
_PROMAX_POWER = 4
_N_STARTS = 12


def n_slopes(n_items: int, n_dims: int) -> int:
    """Free slopes, once the rotation is removed."""
    return n_items * n_dims - n_dims * (n_dims - 1) // 2


def to_loadings(slopes: np.ndarray) -> np.ndarray:
    return slopes / np.sqrt(NORMAL_METRIC**2 + (slopes**2).sum(axis=-1, keepdims=True))


def rotate_slopes(slopes: np.ndarray, method: str) -> np.ndarray:
    return slopes @ np.linalg.inv(find_rotation(to_loadings(slopes), method))


def principal_axes(loadings: np.ndarray) -> np.ndarray:
    axes = np.linalg.eigh(loadings.T.dot(loadings))[1].T[::-1]
    return axes * _signs(loadings.dot(axes.T))[:, None]


def procrustes(loadings: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The orthogonal matrix that brings `loadings @ it` nearest to `target`."""
    overlap = loadings.mT @ target
    if overlap.shape[-1] == 1:
        return np.copysign(1.0, overlap)
    left, _, right = np.linalg.svd(overlap)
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
        return axes if target is None else _facing(axes, loadings, target)
    # Starts are relative to the principal axes, so the input's own rotation doesn't matter.
    starts = _random_turns(n_dims) @ axes
    if target is not None:
        # No descent passes from a rotation to its mirror image, and a target has signs, so the starts need them too.
        starts = _facing(np.array([procrustes(loadings, np.nan_to_num(target)).T, *starts]), loadings, target)
    rotation = _best(loadings, starts, method, target)
    pattern = loadings.dot(np.linalg.inv(rotation))
    if target is not None:
        unsigned = ~np.nan_to_num(target).any(axis=0)
        return rotation * np.where(unsigned, _signs(pattern), 1)[:, None]
    return (rotation * _signs(pattern)[:, None])[(-(pattern**2).sum(axis=0)).argsort(kind="stable")]


def follow_rotation(draws: np.ndarray, rotation: np.ndarray, method: str, target: np.ndarray | None) -> np.ndarray:
    """Each aligned draw's own rotation. Starting from the estimate's keeps the factors' order and signs."""
    if method == "none" or len(rotation) == 1:
        return np.broadcast_to(rotation, (len(draws), *rotation.shape))
    start = procrustes(rotation.T, np.eye(len(rotation))) if method == "promax" else rotation
    return np.array([_best(draw, np.ascontiguousarray(start[None]), method, target) for draw in draws])


def _signs(pattern: np.ndarray) -> np.ndarray:
    return np.copysign(1.0, pattern.sum(axis=0))


def _facing(turns: np.ndarray, loadings: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Orthogonal rotations, with each factor reflected if its loadings oppose the target's."""
    overlap = (loadings @ turns.mT * np.nan_to_num(target)).sum(axis=-2)
    return np.ascontiguousarray(turns * np.where(overlap < 0, -1, 1)[..., None])


@cache
def _random_turns(n_dims: int) -> np.ndarray:
    return np.linalg.qr(np.random.default_rng(0).standard_normal((_N_STARTS, n_dims, n_dims))).Q


def _best(loadings: np.ndarray, starts: np.ndarray, method: str, target: np.ndarray | None) -> np.ndarray:
    columns = np.array(loadings.T, float, order="C")
    if method in OBLIQUE:
        aim = columns if target is None else np.array(target.T, float, order="C")
        found = [oblique(columns, start, OBLIQUE.index(method), aim) for start in starts]
    else:
        unit = columns / (np.sqrt((columns * columns).sum(axis=0)) + 1e-12)  # Kaiser's normalisation
        found = [varimax(unit, start) for start in starts]
    rotation = min(found, key=itemgetter(1))[0]
    return _promax(columns, rotation) if method == "promax" else rotation


def _promax(columns: np.ndarray, orthogonal: np.ndarray) -> np.ndarray:
    pattern = orthogonal.dot(columns)
    ridge = 1e-12 * np.eye(len(pattern))  # an empty axis stays as it is
    sharpened = pattern.dot((pattern * np.abs(pattern) ** (_PROMAX_POWER - 1)).T)
    rotation = np.linalg.solve(sharpened + ridge, pattern.dot(pattern.T) + ridge).dot(orthogonal)
    return rotation / np.sqrt((rotation * rotation).sum(axis=1, keepdims=True))
