"""The sampling covariance of tetrachorics, and the χ² corrections that follow from it."""

import numpy as np
from scipy import linalg, special

from mirtbayes.classical.tetrachoric import Tetrachorics, normal_density


def seen_pairs(tetrachorics: Tetrachorics) -> tuple[np.ndarray, np.ndarray]:
    first, second = np.nonzero(np.triu(~np.isnan(tetrachorics.matrix), 1))
    return first, second


def covariance(tetrachorics: Tetrachorics) -> np.ndarray:
    """N times the covariance of the seen pairs' correlations, from each person's influence on them."""
    t, responses = tetrachorics, tetrachorics.responses
    i, j = seen_pairs(t)
    rho, both = t.matrix[i, j], t.both_wrong[i, j]
    together = t.counts[:, :, i, j].sum(axis=(0, 1))
    cells = np.array([both, t.wrong[i] - both, t.wrong[j] - both, 1 - t.wrong[i] - t.wrong[j] + both])
    inverse = 1 / np.maximum(cells, 0.5 / together)
    information = inverse.sum(axis=0)
    residual = np.sqrt(1 - rho**2)
    sure = t.wrong / special.ndtr(t.thresholds)  # the chance that a guess fails
    given_i, given_j = ((t.thresholds[b] - rho * t.thresholds[a]) / residual for a, b in ((i, j), (j, i)))
    by_rho = np.maximum(sure[i] * sure[j] * normal_density(t.thresholds[i]) * normal_density(given_i) / residual, 1e-8)
    by_i = (inverse[1] + inverse[3]) / information - sure[j] * special.ndtr(given_i)
    by_j = (inverse[2] + inverse[3]) / information - sure[i] * special.ndtr(given_j)

    # A person's influence depends only on the two answers: a table of 3 x 3, with missing last.
    margin = np.array([1 - t.wrong, -t.wrong, 0 * t.wrong]) * responses.size / responses.answered
    table = margin[:, None, i] * by_i + margin[None, :, j] * by_j
    table[:2, :2] += (inverse * [[1], [-1], [-1], [1]] * responses.size / (together * information)).reshape(2, 2, -1)
    table = (table / by_rho).reshape(9, -1).T.ravel()

    values, weights, _ = responses.collapsed
    total, offsets = np.zeros((len(i), len(i))), 9 * np.arange(len(i))
    for first in range(0, len(values), 1024):
        answers = values[first : first + 1024] % 3
        influence = table[offsets + (3 * answers[:, i] + answers[:, j])] * np.sqrt(weights[first : first + 1024, None])
        total += influence.T @ influence
    return total / responses.size


def tangent_space(loadings: np.ndarray, pairs: tuple[np.ndarray, np.ndarray], scale: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the scaled correlations that the model can move."""
    rows = np.arange(len(scale))
    jacobian = np.zeros((len(rows), *loadings.shape))
    jacobian[rows, pairs[0]], jacobian[rows, pairs[1]] = loadings[pairs[1]], loadings[pairs[0]]
    return _basis(jacobian.reshape(len(rows), -1) * scale[:, None])


def _basis(columns: np.ndarray) -> np.ndarray:
    sizes, axes = linalg.eigh(columns.T @ columns)
    kept = sizes > 1e-11 * sizes[-1]
    return columns @ (axes[:, kept] / np.sqrt(sizes[kept]))


def residual_traces(scaled: np.ndarray, tangent: np.ndarray) -> tuple[float, float]:
    """tr(M) and tr(M²), for M the scaled covariance with the tangent space projected out."""
    applied = scaled @ tangent
    inside = tangent.T @ applied
    return np.trace(scaled) - np.trace(inside), np.vdot(scaled, scaled) - 2 * (applied**2).sum() + (inside**2).sum()


def added_traces(scaled: np.ndarray, smaller: np.ndarray, larger: np.ndarray) -> tuple[float, float]:
    """The same within the directions that the larger model adds."""
    beyond = larger - smaller @ (smaller.T @ larger)
    axes = linalg.eigh(beyond.T @ beyond)[1][:, min(smaller.shape[1], larger.shape[1] - 1) :]
    added = _basis(beyond @ axes)
    inside = added.T @ scaled @ added
    return np.trace(inside), (inside**2).sum()


def scale_and_shift(statistic: float, df: float, traces: tuple[float, float]) -> float:
    """Give the statistic the mean and variance of a χ² with `df`."""
    return float(np.sqrt(df / traces[1]) * (statistic - traces[0]) + df) if df > 0 and traces[1] > 0 else 0.0
