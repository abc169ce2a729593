"""Simulated answers from compensatory items."""

from typing import Any

import numpy as np
import pandas as pd

from mirtbayes.data.cells import Cells
from mirtbayes.data.columns import numbered_items
from mirtbayes.data.errors import DataError, require_choice
from mirtbayes.families.curves import LINKS, Form, linear_curves

_FORMS: dict[str, Form] = {"logistic": "graded", "partial_credit": "partial_credit"}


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


def simulate_answers(
    slopes: Any, intercepts: Any, n_persons: int, guessing: Any, correlation: Any, link: str, seed: Any, family: str
) -> pd.DataFrame:
    require_choice("link", link, LINKS)
    require_choice("family", family, _FORMS)
    if (family, link) == ("partial_credit", "probit"):
        raise DataError("The partial credit model has no probit form. Use link='logit'.")
    slopes, guessing = np.asarray(slopes, float), np.asarray(guessing, float)
    slopes = slopes[:, None] if slopes.ndim == 1 else slopes
    if slopes.ndim != 2 or not slopes.size:
        raise DataError("slopes must be items x dimensions, or one number an item.")
    n_items, n_dims = slopes.shape
    cells, by_step = _steps(np.asarray(intercepts, float), n_items, _FORMS[family])
    if guessing.shape not in ((), (n_items,)):
        raise DataError(f"guessing has {guessing.size} values for {n_items} items. Give one, or one each.")
    if not (np.isfinite(slopes).all() and np.isfinite(by_step).all()):
        raise DataError("slopes and intercepts must be finite numbers.")
    if not ((guessing >= 0) & (guessing < 1)).all():
        raise DataError("guessing must be at least 0 and below 1.")
    if guessing.ndim and guessing[cells.n_categories > 2].any():
        raise DataError("Only an item with two categories can be guessed. Give the others a guessing of 0.")
    rng = np.random.default_rng(seed)
    abilities = rng.standard_normal((n_persons, n_dims)) @ correlation_root(correlation, n_dims)
    guessing = np.where(cells.n_categories == 2, guessing, 0)
    curves = linear_curves(slopes, by_step, guessing, link, cells=cells, form=_FORMS[family])
    return pd.DataFrame(curves.answer(abilities, rng).astype(int), columns=numbered_items(n_items), copy=False)


def _steps(intercepts: np.ndarray, n_items: int, form: Form) -> tuple[Cells, np.ndarray]:
    """The items' cells and an intercept for each step, from a number, [item] or [item, step] padded with NaN."""
    if intercepts.ndim > 2 or intercepts.shape[:1] not in ((), (n_items,)):
        raise DataError(f"intercepts has {len(intercepts)} values for {n_items} items. Give one, or a row each.")
    if intercepts.ndim < 2:
        return Cells.binary(n_items), np.full(n_items, intercepts)
    present = ~np.isnan(intercepts)
    if not present[:, 0].all() or (present[:, 1:] > present[:, :-1]).any():
        raise DataError("Each row of intercepts needs a first step, and may have NaN only after its last.")
    if form == "graded" and (np.diff(intercepts) >= 0).any():
        raise DataError("A graded item's intercepts must fall from each step to the next.")
    return Cells(1 + present.sum(axis=1)), intercepts[present]
