"""Starting values: the first axis from the answers, each further one from the residuals."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import linalg, special

from mirtbayes.families.curves import NORMAL_METRIC, Curves, LinearCurves
from mirtbayes.inference.model.likelihood import Values
from mirtbayes.inference.model.objective import Objective
from mirtbayes.inference.model.specification import Specification
from mirtbayes.likelihood.patterns import BLOCK
from mirtbayes.likelihood.rules import abilities, choose_rule

_MOST_LOADING = 0.85
_LEAST_TESTLET_LOADING = 0.25  # 0 is a saddle


def first_axis(spec: Specification) -> Values:
    """For graded items: loadings of the answers, turned into those of the normal variables that underlie them."""
    responses, cells, item = spec.responses, spec.responses.cells, spec.responses.cells.item_of_step
    passing = responses.passing_shares.clip(1e-4, 1 - 1e-4)
    guessing = np.minimum(spec.guessing.values, 0.6 * passing[cells.step_offsets[:-1]])
    thresholds = special.ndtri((passing - guessing[item]) / (1 - guessing[item]))
    means = cells.sum_steps(passing)
    spreads = np.sqrt(cells.sum_steps(passing * (2 * cells.number_of_step - 1)) - means**2)
    densities = (1 - guessing) * cells.sum_steps(np.exp(-(thresholds**2) / 2)) / np.sqrt(2 * np.pi)

    correlations = _residual_correlations(spec, lambda span: means)
    direction = _leading_axis(spec, correlations)
    loadings = np.clip(direction * spreads / densities, -_MOST_LOADING, _MOST_LOADING)
    # A testlet's loadings, as shares of what the first axis leaves.
    left = correlations - np.outer(direction, direction)
    shares = _testlet_shares(spec, left, spreads / densities / np.sqrt(1 - loadings**2))
    scale = NORMAL_METRIC / np.sqrt((1 - loadings**2) * (1 - shares**2))
    values = {"slopes": (loadings * scale)[:, None], "intercepts": thresholds * scale[item]}
    if spec.estimates_guessing:
        values["guessing"] = guessing[spec.guessing.estimated]
    if spec.testlets:
        slopes = NORMAL_METRIC * shares / np.sqrt(1 - shares**2)
        values["testlet_slopes"] = spec.testlets.free_slopes(slopes)
    return values


def _testlet_shares(spec: Specification, left: np.ndarray, to_underlying: np.ndarray) -> np.ndarray:
    """One size for all of a testlet's items, with the signs of its first principal axis."""
    shares = np.zeros(len(left))
    for items in spec.testlets.positions:
        within = left[np.ix_(items, items)] * (1 - np.eye(len(items)))
        sizes, axes = np.linalg.eigh(within)
        size = np.sqrt(max(sizes[-1], 0) / (len(items) - 1)) * to_underlying[items].mean()
        signs = np.copysign(1, axes[:, -1]) * np.copysign(1, axes[0, -1])
        shares[items] = signs * np.clip(size, _LEAST_TESTLET_LOADING, _MOST_LOADING)
    return shares


def as_partial_credit(graded: LinearCurves) -> tuple[np.ndarray, np.ndarray]:
    """What multiplies each item's slopes, and the intercepts, to match the graded curves near the mean ability."""
    cells, centre = graded.cells, np.zeros((1, graded.n_dims))
    p_star = graded.p_star(centre)[0]
    logs = np.log(np.maximum(cells.between(p_star), 1e-12))
    intercepts = logs[cells.cell_above_step] - logs[cells.offsets[cells.item_of_step]]
    flattening = cells.sum_steps(p_star * (1 - p_star)) / graded.moments(centre).variance[0]
    return np.where(cells.n_categories > 2, flattening, 1), intercepts


def with_other_testlets(spec: Specification, curves: LinearCurves, testlet_slopes: np.ndarray) -> Values:
    """For `spec`'s testlets with these slopes [item], nearly keeping what `curves` are by the broad abilities."""
    marginal = curves.without_testlets()
    testlet_slopes = np.where(spec.testlets.of_item >= 0, testlet_slopes, 0)
    damping = replace(marginal, testlet_slopes=testlet_slopes).testlet_damping
    return {
        "slopes": marginal.slopes * damping[:, None],
        "intercepts": marginal.intercepts * damping[curves.cells.item_of_step],
        "guessing": curves.guessing[spec.guessing.estimated],
        "testlet_slopes": spec.testlets.free_slopes(testlet_slopes),
    }


def with_new_axis(objective: Objective, values: Values) -> Values:
    """`values` with one more column of slopes, along what they leave most unexplained."""
    spec, curves = objective.spec, objective.curves(values)
    theta = abilities(curves, spec.patterns, choose_rule(curves, spec.patterns, 0)).mean
    marginal = curves.without_testlets() if isinstance(curves, LinearCurves) else curves
    direction = _leading_axis(spec, _residual_correlations(spec, lambda span: marginal(theta[span])))
    sensitivity = _sensitivity(marginal, theta[:: -(-len(theta) // 500)])
    axis = np.clip(direction / np.maximum(sensitivity, 0.15), -2, 2) / spec.family.slope_metric
    return values | {"slopes": np.column_stack([values["slopes"], axis])}


def _sensitivity(curves: Curves, theta: np.ndarray) -> np.ndarray:
    """How far each item's standardised residual moves with its logit."""
    _, variance, rise = curves.moments(theta)
    return (rise / np.sqrt(np.maximum(variance, 1e-6))).mean(axis=0)


def _residual_correlations(spec: Specification, expected: Callable[[slice], np.ndarray]) -> np.ndarray:
    """A missing answer counts as a residual of 0."""
    values, weights, _ = spec.responses.collapsed
    products = np.zeros((values.shape[1],) * 2)
    for first in range(0, len(values), BLOCK):
        span = slice(first, first + BLOCK)
        residuals = (values[span] - expected(span)) * (values[span] >= 0) * np.sqrt(weights[span, None])
        products += residuals.T @ residuals
    spreads = np.sqrt(np.diag(products)) + 1e-9
    return products / np.outer(spreads, spreads)


def _leading_axis(spec: Specification, correlations: np.ndarray) -> np.ndarray:
    """Loadings on the first principal axis of what the testlets don't explain."""
    n_items, testlet = len(correlations), spec.testlets.of_item
    together = (testlet[:, None] == testlet) & (testlet >= 0) & ~np.eye(n_items, dtype=bool)
    sizes, axes = linalg.eigh(np.where(together, 0, correlations), subset_by_index=[n_items - 1] * 2)
    length = math.sqrt(max(sizes[0] - 1, 0.01) * n_items / spec.patterns.response_rate.sum())
    return axes[:, 0] * math.copysign(length, axes.sum())
