"""What one group's answers tell of each item: its expected score, and how well its place and slopes are known."""

from typing import NamedTuple

import numpy as np

from mirtbayes.families.curves import LinearCurves
from mirtbayes.likelihood.precision import item_information, posterior_precision, probes

_STEP = 0.05


def _normal_nodes(n_nodes: int) -> tuple[np.ndarray, np.ndarray]:
    nodes, weights = np.polynomial.hermite_e.hermegauss(n_nodes)
    return nodes, weights / weights.sum()


_NODES, _WEIGHTS = _normal_nodes(21)
_NOISE_NODES, _NOISE_WEIGHTS = _normal_nodes(7)


def category_chances(curves: LinearCurves, sums: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """[node, cell], when normal noise with an SD of `noise` [item] is added to the weighted sums [node, item]."""
    if noise.any():
        p_star = sum(
            weight * curves.p_star_at(sums + node * noise) for node, weight in zip(_NOISE_NODES, _NOISE_WEIGHTS)
        )
    else:
        p_star = curves.p_star_at(sums)
    guessing = curves.guessing[curves.cells.item_of_step]
    return curves.cells.between(guessing + (1 - guessing) * p_star)


def _information(curves: LinearCurves, sums: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """[node, item]: Fisher's, of one answer about its weighted sum."""
    below, above = (np.maximum(category_chances(curves, sums + step, noise), 0) ** 0.5 for step in (-_STEP, _STEP))
    return np.maximum(curves.cells.sum_by_item((above - below) ** 2) / _STEP**2, 1e-9)


def place_information(curves: LinearCurves, shifts: np.ndarray | float = 0.0) -> np.ndarray:
    """[item]: of one answer about the item's place, in logits, had it been moved by `shifts`."""
    sums = np.outer(_NODES, np.linalg.norm(curves.slopes, axis=1)) + shifts
    return _WEIGHTS @ _information(curves, sums, curves.testlet_slopes)


def category_shares(curves: LinearCurves) -> np.ndarray:
    """[cell]: those that the model expects in the whole group."""
    sums = np.outer(_NODES, np.linalg.norm(curves.slopes, axis=1))
    return np.maximum(_WEIGHTS @ category_chances(curves, sums, curves.testlet_slopes), 0)


class SlopeInformation(NamedTuple):
    """Of one answer, for standard normal abilities, when the item's place is estimated too."""

    matrix: np.ndarray  # [item, dim, dim]
    pivot: np.ndarray  # [item, dim]: the ability at which an error in the slopes leaves the curve where it is


def slope_information(curves: LinearCurves, response_rate: np.ndarray) -> SlopeInformation:
    """An item is as if regressed on what the other items tell of the abilities. What they don't tell is noise."""
    marginal, slopes = curves.without_testlets(), curves.slopes
    own = response_rate * item_information(marginal, probes(curves.n_dims))
    by_others = posterior_precision(curves, response_rate) - own[:, None, None] * _outer(marginal.slopes)
    sharpness, axes = np.linalg.eigh(by_others)
    known = axes * np.maximum(1 - 1 / sharpness, 0.01)[:, None] @ axes.mT
    spread = np.sqrt(np.vecdot(slopes, np.matvec(known, slopes)) + 1e-12)
    noise = np.sqrt(np.maximum((slopes**2).sum(axis=1) - spread**2, 0) + curves.testlet_slopes**2)

    by_node = _WEIGHTS[:, None] * _information(curves, np.outer(_NODES, spread), noise)
    total = by_node.sum(axis=0)
    mean = _NODES @ by_node / total
    variance = _NODES**2 @ by_node / total - mean**2
    along = np.matvec(known, slopes) / spread[:, None]
    matrix = total[:, None, None] * (known - (1 - variance)[:, None, None] * _outer(along))
    return SlopeInformation(matrix, mean[:, None] * along)


def _outer(vectors: np.ndarray) -> np.ndarray:
    return vectors[:, :, None] * vectors[:, None, :]
