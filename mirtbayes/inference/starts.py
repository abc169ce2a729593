"""Starting values: the first axis from the answers, each further one from the residuals."""

import math
from collections.abc import Callable

import numpy as np
from scipy import special
from scipy.linalg import lapack

from mirtbayes.families.curves import NORMAL_METRIC
from mirtbayes.inference.objective import Objective, Values
from mirtbayes.inference.specification import Specification
from mirtbayes.likelihood.integration import abilities
from mirtbayes.likelihood.patterns import BLOCK
from mirtbayes.likelihood.rules import choose_rule
from mirtbayes.runtime.compilation import kernel


def first_axis(spec: Specification) -> Values:
    correct = spec.responses.proportion_correct.clip(1e-4, 1 - 1e-4)
    guessing = np.minimum(spec.guessing, 0.6 * correct)
    thresholds = special.ndtri((correct - guessing) / (1 - guessing))
    direction = _leading_residual(spec, lambda span: correct[None])
    slopes, intercepts = _underlying(direction, correct, guessing, thresholds)
    return {"slopes": slopes, "intercepts": intercepts} | ({"guessing": guessing} if spec.estimates_guessing else {})


@kernel
def _underlying(
    direction: np.ndarray, correct: np.ndarray, guessing: np.ndarray, thresholds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From loadings of the answers to the slopes and intercepts of what underlies them."""
    slopes, intercepts = np.empty((len(correct), 1)), np.empty(len(correct))
    for item in range(len(correct)):
        density = (1 - guessing[item]) * np.exp(-(thresholds[item] ** 2) / 2) / np.sqrt(2 * np.pi)
        loading = min(max(direction[item] * np.sqrt(correct[item] * (1 - correct[item])) / density, -0.85), 0.85)
        scale = NORMAL_METRIC / np.sqrt(1 - loading**2)
        slopes[item, 0], intercepts[item] = loading * scale, thresholds[item] * scale
    return slopes, intercepts


def with_new_axis(objective: Objective, values: Values) -> Values:
    """`values` with one more column of slopes, along what they leave most unexplained."""
    spec, curves = objective.spec, objective.curves(values)
    theta = abilities(curves, spec.patterns, choose_rule(curves, spec.patterns, 0)).mean
    direction = _leading_residual(spec, lambda span: curves(theta[span]))
    sample = np.clip(curves(theta[:: -(-len(theta) // 500)]), 1e-6, 1 - 1e-6)
    known = np.clip((sample - curves.guessing) / (1 - curves.guessing), 0, 1)
    sensitivity = (np.sqrt((1 - sample) / sample) * known).mean(axis=0)
    axis = np.clip(direction / np.maximum(sensitivity, 0.15), -2, 2) / spec.family.slope_metric
    return values | {"slopes": np.column_stack([values["slopes"], axis])}


def _leading_residual(spec: Specification, expected: Callable[[slice], np.ndarray]) -> np.ndarray:
    """Loadings on the first principal axis of the residual correlations."""
    values, weights, _ = spec.responses.collapsed
    n_items = values.shape[1]
    products = np.zeros((n_items, n_items))
    for first in range(0, len(values), BLOCK):
        span = slice(first, first + BLOCK)
        residuals = _residuals(values[span], weights[span], np.ascontiguousarray(expected(span)))
        products += residuals.T.dot(residuals)
    sizes, axes, *_ = lapack.dsyevr(_correlations(products), range="I", il=n_items, iu=n_items)
    length = math.sqrt(max(sizes[0] - 1, 0.01) * n_items / spec.patterns.exposure.sum())
    return axes[:, 0] * math.copysign(length, axes.sum())


@kernel
def _residuals(values: np.ndarray, weights: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """`expected` has a row for each pattern, or one for all."""
    residuals = np.empty(values.shape)
    for row in range(len(values)):
        chances, weight = expected[min(row, len(expected) - 1)], np.sqrt(weights[row])
        for item in range(values.shape[1]):
            residuals[row, item] = (values[row, item] - chances[item]) * (values[row, item] >= 0) * weight
    return residuals


@kernel
def _correlations(products: np.ndarray) -> np.ndarray:
    correlations = np.empty(products.shape)
    for i in range(len(products)):
        for j in range(len(products)):
            correlations[i, j] = products[i, j] / ((np.sqrt(products[i, i]) + 1e-9) * (np.sqrt(products[j, j]) + 1e-9))
    return correlations
