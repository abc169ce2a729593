"""Velicer's (1976) minimum average partial: components are taken out while the correlations that remain shrink."""

import numpy as np

from mirtbayes.classical.polychoric import Polychorics
from mirtbayes.data.errors import DataError


def average_partials(polychorics: Polychorics, most: int) -> np.ndarray:
    """The mean squared partial correlation after 0, 1, ... `most` components."""
    if np.isnan(polychorics.matrix).any():
        raise DataError("some pairs of items were never seen together")
    residual, pairs = polychorics.smoothed().copy(), np.triu_indices(len(polychorics.matrix), 1)
    sizes, axes = np.linalg.eigh(residual)
    averages = []
    for size, axis in zip(sizes[::-1][: most + 1], axes.T[::-1]):
        variances = np.maximum(np.diag(residual), 1e-12)
        averages.append((residual**2 / np.outer(variances, variances))[pairs].mean())
        residual -= size * np.outer(axis, axis)
    return np.array(averages)
