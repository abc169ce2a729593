"""The gradient by the groups' means and covariances and by the coefficients, from the posteriors' moments."""

import numpy as np

from mirtbayes.families.population import Population
from mirtbayes.likelihood.patterns import Patterns


def population_gradient(
    population: Population,
    patterns: Patterns,
    firsts: np.ndarray,
    seconds: np.ndarray,
    errors: tuple[np.ndarray, np.ndarray] | None = None,
) -> dict[str, np.ndarray]:
    """Both are weighted sums over each group's persons.

    `firsts` [group, 1 + term, dim] sums E(θ) times 1 and times each covariate. `seconds` [group, dim, dim] sums E(θθᵀ).
    `errors` are those of the rule's own means and covariances.
    """
    products, precisions = patterns.covariate_products, population.precisions
    shared = np.broadcast_to(population.coefficients, (len(firsts), *population.coefficients.shape))
    regressions = np.concatenate([population.means[:, None], shared], axis=1)
    residuals = firsts - products @ regressions
    scatter = seconds - firsts.mT @ regressions - regressions.mT @ residuals
    if errors is not None:
        sizes = products[:, :1, :1]
        usual = np.column_stack([np.ones(len(firsts)), population.composition.group_covariates])
        residuals = residuals - sizes * usual[:, :, None] * errors[0][:, None]
        scatter = scatter - sizes * errors[1]
    by_regression = residuals @ precisions
    return {
        "group_means": by_regression[1:, 0],
        "group_covariances": (precisions @ scatter @ precisions - products[:, :1, :1] * precisions)[1:] / 2,
        "coefficients": by_regression[:, 1:].sum(axis=0),
    }
