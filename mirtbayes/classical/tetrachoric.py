"""Maximum-likelihood tetrachoric correlations, with guessing inside the model.

Thresholds come from each item's own margin. Given them, a pair's four cells are linear in one number, the
chance that both are wrong. Its likelihood is concave, and the correlation follows from its maximum.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from mirtbayes.data.errors import listed
from mirtbayes.data.responses import Responses
from mirtbayes.runtime.compilation import kernel

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)
_LIMIT = float(np.arcsin(0.999))
_LEAST_KNOWING = 0.01  # for an item answered no better than by chance
_LEAST_EIGENVALUE = 1e-4


def normal_density(x: np.ndarray) -> np.ndarray:
    return np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)


@dataclass(frozen=True, eq=False)
class Tetrachorics:
    responses: Responses
    guessing: np.ndarray
    counts: np.ndarray
    wrong: np.ndarray  # each item's proportion of wrong answers
    thresholds: np.ndarray
    both_wrong: np.ndarray  # each pair's, given those margins
    matrix: np.ndarray  # NaN for pairs never seen together, and for items without variance
    at_bound: np.ndarray

    @cached_property
    def filled(self) -> np.ndarray:
        """`matrix` with each gap set to what a few common factors imply."""
        gaps = np.isnan(self.matrix)
        if not gaps.any():
            return self.matrix
        unknown = gaps | np.eye(len(gaps), dtype=bool)
        work = np.where(unknown, self.matrix[~unknown].mean() if (~unknown).any() else 0, self.matrix)
        for _ in range(15):
            sizes, axes = np.linalg.eigh(work)
            rank = max(1, min(3, len(gaps) // 6))
            work = np.where(unknown, np.clip((axes[:, -rank:] * sizes[-rank:]) @ axes[:, -rank:].T, -1, 1), work)
        return np.where(gaps, work, self.matrix)

    @cached_property
    def eigenvalues(self) -> np.ndarray:
        return np.linalg.eigvalsh(self.filled)[::-1]

    def smoothed(self) -> np.ndarray:
        """A positive definite matrix near `filled`."""
        if self.eigenvalues[-1] > _LEAST_EIGENVALUE:
            return self.filled
        sizes, axes = np.linalg.eigh(self.filled)
        matrix = (axes * np.maximum(sizes, _LEAST_EIGENVALUE)) @ axes.T
        return matrix / np.sqrt(np.outer(np.diag(matrix), np.diag(matrix)))

    def notes(self) -> list[str]:
        items = np.array(self.responses.items)
        varies = self.responses.tallies.min(axis=0) > 0

        def pairs(flags: np.ndarray) -> list[str]:
            return [f"{first} with {second}" for first, second in items[np.argwhere(np.triu(flags, 1))]]

        found = {
            "item(s) have no variance, so no correlation": items[~varies],
            "item(s) are answered no better than by guessing, so their correlations are unreliable": items[
                varies & (self.guessing > 0) & (self.wrong > (1 - self.guessing) * (1 - _LEAST_KNOWING))
            ],
            "pair(s) have an empty cell, before or after the correction, which was given half a person": pairs(
                self.at_bound
            ),
            "pair(s) were never seen together": pairs(np.isnan(self.matrix) & np.outer(varies, varies)),
        }
        notes = [f"{len(names)} {what}: {listed(names, 4)}." for what, names in found.items() if len(names)]
        if self.eigenvalues[-1] <= 0:
            notes.append(f"The matrix is not positive definite: its least eigenvalue is {self.eigenvalues[-1]:.3f}.")
        return notes


def estimate(responses: Responses, guessing: np.ndarray) -> Tetrachorics:
    counts = responses.pair_counts
    n_wrong, n_right = np.diag(counts[0, 0]), np.diag(counts[1, 1])
    varies = (n_wrong > 0) & (n_right > 0)
    wrong = np.divide(n_wrong, n_wrong + n_right, out=np.full(len(varies), 0.5), where=varies)
    unknowing = np.minimum(wrong / (1 - guessing), np.where(guessing > 0, 1 - _LEAST_KNOWING, 1))
    thresholds = special.ndtri(unknowing)
    person = 1.0 if responses.weight_kind == "frequency" else responses.weights.mean()
    solved = _solve(np.ascontiguousarray(counts * np.outer(varies, varies) / person), wrong, unknowing, thresholds)
    return Tetrachorics(responses, guessing, counts, wrong, thresholds, solved[0], solved[1], solved[2] > 0)


@kernel
def _solve(counts: np.ndarray, wrong: np.ndarray, unknowing: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    solved = np.zeros((3, len(wrong), len(wrong)))
    for i in range(len(wrong)):
        solved[0, i, i], solved[1, i, i] = wrong[i], 1.0
        for j in range(i):
            cells = counts[0, 0, i, j], counts[0, 1, i, j], counts[1, 0, i, j], counts[1, 1, i, j]
            n = cells[0] + cells[1] + cells[2] + cells[3]
            both = correlation = np.nan
            at_bound = False
            if n > 1e-9:
                both = _both_wrong(cells, wrong[i], wrong[j])
                independent = unknowing[i] * unknowing[j]
                neither_knows = both * independent / (wrong[i] * wrong[j])
                low, high = max(0.0, unknowing[i] + unknowing[j] - 1), min(unknowing[i], unknowing[j])
                # Half a person in an empty cell, but never so much as to change the sign.
                low, high = min(low + 0.5 / n, independent), max(high - 0.5 / n, independent)
                at_bound = not low <= neither_knows <= high
                correlation = _invert(min(max(neither_knows, low), high) - independent, thresholds[i], thresholds[j])
            for layer, value in enumerate((both, correlation, 1.0 * at_bound)):
                solved[layer, i, j] = solved[layer, j, i] = value
    return solved


@kernel
def _both_wrong(cells: tuple[float, float, float, float], first: float, second: float) -> float:
    low, high = max(0.0, first + second - 1), min(first, second)
    both = cells[0] / (cells[0] + cells[1] + cells[2] + cells[3])
    for _ in range(50):
        if not low < both < high:
            both = (low + high) / 2
        slope = curvature = 0.0
        for cell, signed in enumerate((both, both - first, both - second, 1 - first - second + both)):
            slope += cells[cell] / signed
            curvature += cells[cell] / signed**2
        low, high = (both, high) if slope > 0 else (low, both)
        if abs(slope) < 1e-12 * curvature or high - low < 1e-12:
            break
        both += slope / curvature
    return min(max(both, low), high)


@kernel
def _invert(covariance: float, h: float, k: float) -> float:
    """The correlation at which two normal variables cut at h and k have this covariance.

    With the correlation written sin(t), that covariance is the integral of a smooth function of t.
    """

    def integrand(angle: float) -> float:
        sine = np.sin(angle)
        return np.exp((sine * h * k - (h * h + k * k) / 2) / (1 - sine * sine)) / (2 * np.pi)

    low, high = -_LIMIT, _LIMIT
    angle = covariance / integrand(0.0)
    for _ in range(40):
        if not low < angle < high:
            angle = (low + high) / 2
        gap = -covariance
        for node in range(len(_NODES)):
            gap += _WEIGHTS[node] * angle / 2 * integrand(angle * (1 + _NODES[node]) / 2)
        low, high = (low, angle) if gap > 0 else (angle, high)
        step = gap / (integrand(angle) + 1e-300)
        angle -= step
        if abs(step) < 1e-5 or high - low < 1e-8:
            break
    return np.sin(min(max(angle, low), high))
