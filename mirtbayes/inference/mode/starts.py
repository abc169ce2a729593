"""Starting values: the first axis from the answers, each further one from the residuals."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from mirtbayes.families.curves import NORMAL_METRIC, Curves, LinearCurves
from mirtbayes.families.population import as_entries, as_symmetric, regressors_of
from mirtbayes.inference.mode.residuals import ResidualCorrelations
from mirtbayes.inference.model.likelihood import Values
from mirtbayes.inference.model.objective import Objective
from mirtbayes.inference.model.specification import EFFECT_SD, Specification
from mirtbayes.likelihood.patterns import BLOCK
from mirtbayes.likelihood.precision import probes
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

    correlations = ResidualCorrelations(spec, lambda rows: means, within_groups=False)
    direction = correlations.evened(correlations.leading_axis())
    loadings = np.clip(direction * spreads / densities, -_MOST_LOADING, _MOST_LOADING)
    # A testlet's loadings, as shares of what the first axis leaves.
    shares = _testlet_shares(spec, correlations, direction, spreads / densities / np.sqrt(1 - loadings**2))
    scale = NORMAL_METRIC / np.sqrt((1 - loadings**2) * (1 - shares**2))
    values = {"slopes": (loadings * scale)[:, None], "intercepts": thresholds * scale[item]}
    if spec.estimates_guessing:
        values["guessing"] = guessing[spec.guessing.estimated]
    if spec.testlets:
        slopes = NORMAL_METRIC * shares / np.sqrt(1 - shares**2)
        values["testlet_slopes"] = spec.testlets.free_slopes(slopes)
    return _with_population(spec, values, means, direction * spreads) if spec.composition else values


def _with_population(spec: Specification, values: Values, means: np.ndarray, rises: np.ndarray) -> Values:
    """By regressing rough scores on groups and covariates, with the common items as links.

    `values`, the items' `means` and their `rises` for a standard deviation are among each item's own answerers.
    """
    sample, responses = spec.composition, spec.responses
    assert sample is not None and responses.collapsed_background is not None
    answers, weights, _ = responses.collapsed
    spans = (answers[first : first + BLOCK] for first in range(0, len(answers), BLOCK))
    # Each answer counts as much as any other, as in the contrasts.
    per_rise = np.sign(rises) / np.abs(rises).mean() * responses.size / responses.answered.sum()
    scores = np.concatenate([((block - means) * (block >= 0)) @ per_rise for block in spans])
    units = np.append(np.ones(len(sample.shares) - 1), sample.term_spreads)
    contrasts = sample.contrasts[1:, 1:]
    products = (regressors_of(responses.collapsed_background).T @ (scores * weights))[1:]
    effects = np.linalg.solve(contrasts + np.diag(units / EFFECT_SD) ** 2, products)
    within = math.sqrt(max(1 - effects @ contrasts @ effects / responses.size, 0.25))
    shifts = values["slopes"][:, 0] * (sample.answerers[:, 1:] @ effects)
    group_means, coefficients = np.split(effects[:, None] / within, [len(sample.shares) - 1])
    return values | {
        "slopes": values["slopes"] * within,
        "intercepts": values["intercepts"] - shifts[responses.cells.item_of_step],
        "group_means": group_means,
        "coefficients": coefficients,
    }


def population_of(values: Values, n_dims: int) -> Values:
    """Its parameters for as many dimensions or more. On a new axis all persons are alike."""
    found = {}
    for name in {"group_means", "coefficients"} & set(values):
        found[name] = np.pad(values[name], ((0, 0), (0, n_dims - values[name].shape[1])))
    if "group_log_spreads" in values:
        n_given = values["group_means"].shape[1]
        widths = (0, 0), (0, n_dims - n_given), (0, n_dims - n_given)
        found["group_log_spreads"] = as_entries(np.pad(as_symmetric(values["group_log_spreads"], n_given), widths))
    return found


def _testlet_shares(
    spec: Specification, correlations: ResidualCorrelations, direction: np.ndarray, to_underlying: np.ndarray
) -> np.ndarray:
    """One size for all of a testlet's items, with the signs of its first principal axis."""
    shares = np.zeros(len(direction))
    for items in spec.testlets.positions:
        within = (correlations.among(items) - np.outer(direction[items], direction[items])) * (1 - np.eye(len(items)))
        sizes, axes = np.linalg.eigh(within)
        size = np.sqrt(max(sizes[-1], 0) / (len(items) - 1)) * to_underlying[items].mean()
        signs = np.copysign(1, axes[:, -1]) * np.copysign(1, axes[0, -1])
        shares[items] = signs * np.clip(size, _LEAST_TESTLET_LOADING, _MOST_LOADING)
    return shares


def as_partial_credit(graded: LinearCurves) -> tuple[np.ndarray, np.ndarray]:
    """What multiplies each item's slopes, and the intercepts, to match the graded curves near the mean ability."""
    cells, centre = graded.cells, np.zeros((1, graded.n_dims))
    shifts = np.vecdot(graded.slopes, graded.population.item_centres) if graded.population else np.zeros(cells.n_items)
    graded = graded.shifted(shifts)
    p_star = graded.p_star(centre)[0]
    logs = np.log(np.maximum(cells.between(p_star), 1e-12))
    intercepts = logs[cells.cell_above_step] - logs[cells.offsets[cells.item_of_step]]
    flattening = cells.sum_steps(p_star * (1 - p_star)) / graded.moments(centre).variance[0]
    flattening = np.where(cells.n_categories > 2, flattening, 1)
    return flattening, intercepts - cells.number_of_step * (flattening * shifts)[cells.item_of_step]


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
    direction = ResidualCorrelations(spec, lambda rows: marginal(theta[rows])).leading_axis()
    sensitivity = _sensitivity(marginal, theta[:: -(-len(theta) // 500)])
    if curves.population:  # most persons may be far from where an item was given
        sensitivity = _sensitivity(marginal.within_groups, probes(curves.n_dims))
    axis = np.clip(direction / np.maximum(sensitivity, 0.15), -2, 2) / spec.family.slope_metric
    return values | {"slopes": np.column_stack([values["slopes"], axis])} | population_of(values, curves.n_dims + 1)


def _sensitivity(curves: Curves, theta: np.ndarray) -> np.ndarray:
    """How far each item's standardised residual moves with its logit."""
    _, variance, rise = curves.moments(theta)
    return (rise / np.sqrt(np.maximum(variance, 1e-6))).mean(axis=0)
