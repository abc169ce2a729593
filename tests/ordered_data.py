"""Ordered answers made by cutting normal variables, without the package's own item curves."""

from dataclasses import replace

import numpy as np

from mirtbayes.data.cells import Cells
from mirtbayes.data.responses import Responses


def as_responses(values, n_categories=None, **fields):
    values = np.ascontiguousarray(values, np.int8)
    n_categories = np.maximum(values.max(axis=0) + 1, 2) if n_categories is None else n_categories
    cells = Cells(np.broadcast_to(n_categories, values.shape[1]).astype(int))
    return replace(Responses.of(values, cells), **fields)


def cut_normal(loadings, thresholds, n_persons, seed=0, missing=0.0, guessing=0.0):
    """[person, item] categories, from uncorrelated factors and a list of thresholds for each item."""
    rng = np.random.default_rng(seed)
    loadings = np.reshape(loadings, (len(thresholds), -1))
    latent = rng.standard_normal((n_persons, loadings.shape[1])) @ loadings.T
    latent += rng.standard_normal(latent.shape) * np.sqrt(1 - (loadings**2).sum(axis=1))
    values = np.column_stack([np.searchsorted(cuts, column) for cuts, column in zip(thresholds, latent.T)])
    values[rng.random(values.shape) < guessing] = 1
    return np.where(rng.random(values.shape) < missing, -1, values).astype(np.int8)


def ratings(n_categories, n_persons=1000, n_dims=1, loading=0.7, seed=0, missing=0.0):
    """Simple structure, with item j on dimension j mod n_dims."""
    shifts = np.random.default_rng(seed + 1).uniform(-0.6, 0.6, len(n_categories))
    thresholds = [np.linspace(-1.6, 1.6, n + 1)[1:-1] + shift for n, shift in zip(n_categories, shifts)]
    loadings = loading * np.eye(n_dims)[np.arange(len(n_categories)) % n_dims]
    return cut_normal(loadings, thresholds, n_persons, seed, missing)
