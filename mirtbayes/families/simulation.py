"""Simulated answers from compensatory items."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from mirtbayes.data.columns import numbered_items
from mirtbayes.data.errors import DataError, require_choice
from mirtbayes.families.curves import LINKS, compensatory


def correlation_root(correlation: Any, n_dims: int) -> np.ndarray:
    """A matrix whose product with itself is the correlation matrix, which may be singular."""
    if correlation is None:
        return np.eye(n_dims)
    matrix = np.array(correlation, float)
    if matrix.ndim == 0:
        matrix = np.where(np.eye(n_dims), 1.0, matrix)
    if matrix.shape != (n_dims, n_dims):
        raise DataError(f"correlation is {matrix.shape}, but the slopes have {n_dims} dimension(s).")
    if not (np.allclose(matrix, matrix.T) and np.allclose(np.diag(matrix), 1)):
        raise DataError("correlation must be symmetric, with ones on its diagonal.")
    sizes, axes = np.linalg.eigh(matrix)
    if sizes[0] < -1e-8:
        raise DataError(f"No abilities can have these correlations: the matrix has an eigenvalue of {sizes[0]:.3f}.")
    return (axes * np.sqrt(np.maximum(sizes, 0))) @ axes.T


@lru_cache
def _item_names(n_items: int) -> pd.Index:
    return pd.Index(numbered_items(n_items))


def simulate_answers(
    slopes: Any, intercepts: Any, n_persons: int, guessing: Any, correlation: Any, link: str, seed: Any
) -> pd.DataFrame:
    require_choice("link", link, LINKS)
    slopes, intercepts, guessing = (np.asarray(values, float) for values in (slopes, intercepts, guessing))
    slopes = slopes[:, None] if slopes.ndim == 1 else slopes
    if slopes.ndim != 2 or not slopes.size:
        raise DataError("slopes must be items x dimensions, or one number an item.")
    n_items, n_dims = slopes.shape
    for name, values in ("intercepts", intercepts), ("guessing", guessing):
        if values.shape not in ((), (n_items,)):
            raise DataError(f"{name} has {values.size} values for {n_items} items. Give one, or one each.")
    if not (np.isfinite(slopes).all() and np.isfinite(intercepts).all()):
        raise DataError("slopes and intercepts must be finite numbers.")
    if not ((guessing >= 0) & (guessing < 1)).all():
        raise DataError("guessing must be at least 0 and below 1.")
    if not isinstance(n_persons, int | np.integer) or n_persons < 1:
        raise DataError(f"n_persons is {n_persons!r}; it must be a whole number of at least 1.")
    rng = np.random.default_rng(seed)
    abilities = rng.standard_normal((n_persons, n_dims)).dot(correlation_root(correlation, n_dims))
    answers = compensatory(slopes, intercepts, np.full(n_items, guessing), link).sample(abilities, rng, int)
    return pd.DataFrame(answers, columns=_item_names(n_items).view(), copy=False)
