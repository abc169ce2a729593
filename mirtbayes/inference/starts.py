"""Starting values: the first axis from the answers, each further one from the residuals."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, special

from mirtbayes.families.curves import NORMAL_METRIC
from mirtbayes.inference.objective import Objective, Values
from mirtbayes.inference.specification import Specification
from mirtbayes.likelihood.integration import abilities
from mirtbayes.likelihood.patterns import BLOCK
from mirtbayes.likelihood.rules import choose_rule


def first_axis(spec: Specification) -> Values:
    correct = np.clip(spec.responses.proportion_correct, 1e-4, 1 - 1e-4)
    guessing = np.minimum(spec.guessing, 0.6 * correct)
    thresholds = special.ndtri((correct - guessing) / (1 - guessing))
    direction = _leading_residual(spec, lambda span: correct)
    # From correlations between answers to correlations between what underlies them.
    density = (1 - guessing) * np.exp(-(thresholds**2) / 2) / np.sqrt(2 * np.pi)
    loadings = np.clip(direction * np.sqrt(correct * (1 - correct)) / density, -0.85, 0.85)
    scale = NORMAL_METRIC / np.sqrt(1 - loadings**2)
    start = {"slopes": (loadings * scale)[:, None], "intercepts": thresholds * scale}
    return start | ({"guessing": guessing} if spec.estimates_guessing else {})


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
        residuals = (values[span] - expected(span)) * (values[span] >= 0) * np.sqrt(weights[span, None])
        products += residuals.T @ residuals
    spread = np.sqrt(np.diag(products)) + 1e-9
    excess = products / np.outer(spread, spread) - np.eye(n_items)
    (size,), axis = linalg.eigh(excess, subset_by_index=(n_items - 1, n_items - 1))
    sign = 1 if axis.sum() > 0 else -1
    return sign * axis[:, 0] * np.sqrt(max(size, 0.01) / spec.patterns.exposure.mean())
