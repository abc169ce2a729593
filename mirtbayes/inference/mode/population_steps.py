"""The preconditioner's part for the groups' means and spreads and for the coefficients."""

import numpy as np

from mirtbayes.families.population import Population, as_entries, as_symmetric
from mirtbayes.inference.model.objective import Objective
from mirtbayes.inference.model.specification import EFFECT_SD, LOG_SPREAD_SD

_LEAST_RELIABILITY = 0.05


class PopulationSteps:
    """Their information is nearly a product: the contrasts that the items give, times each axis's reliability."""

    def __init__(self, objective: Objective, population: Population, precision: np.ndarray) -> None:
        sample, self._n_dims = population.composition, objective.n_dims
        n_groups = len(sample.shares)
        units = np.append(np.ones(n_groups - 1), sample.term_spreads)
        self._effects = np.linalg.eigh(sample.contrasts[1:, 1:] / np.outer(units, units))
        self._groups = np.linalg.eigh(sample.contrasts[1:n_groups, 1:n_groups])
        prior = np.linalg.inv(population.residual)
        information, self._axes = np.linalg.eigh(prior - prior @ np.linalg.solve(precision, prior))
        variances = np.diag(self._axes.T @ population.residual @ self._axes)
        self._reliabilities = np.maximum(information * variances, _LEAST_RELIABILITY)
        self._information = self._reliabilities / variances
        places = {name: np.arange(span.start, span.stop) for name, span in objective.spans.items()}
        self._effect_places = np.append(places["group_means"], places["coefficients"]).reshape(-1, self._n_dims)
        self._spread_places = places["group_log_spreads"].reshape(objective.shapes["group_log_spreads"])
        self._size, self._standard_effects = sample.size, population.effects[1:] * units[:, None]
        self._slope_places, self._slopes = np.empty((0, self._n_dims), int), np.empty((0, self._n_dims))

    def stretch_with(self, places: np.ndarray, slopes: np.ndarray) -> None:
        """Slopes can grow as the effects shrink. On an axis that the items hardly measure, that costs very little."""
        self._slope_places, self._slopes = places, slopes

    @staticmethod
    def suit(objective: Objective) -> bool:
        """Not if a prior of the user's has transformed them, or made them of other variables."""
        names = "group_means", "group_log_spreads", "coefficients"
        return all(objective.transforms.get(name, "absent") is None for name in names)

    def fill(self, step: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        axes, (sizes, contrasts) = self._axes, self._effects
        turned = contrasts.T @ gradient[self._effect_places] @ axes
        turned /= np.outer(np.abs(sizes), self._information) + EFFECT_SD**-2
        step[self._effect_places] = contrasts @ turned @ axes.T

        sizes, contrasts = self._groups
        turned = axes.T @ as_symmetric(contrasts.T @ gradient[self._spread_places], self._n_dims) @ axes
        turned /= 2 * np.abs(sizes)[:, None, None] * np.outer(*[self._reliabilities] * 2) + LOG_SPREAD_SD**-2
        step[self._spread_places] = contrasts @ as_entries(axes @ turned @ axes.T)

        slopes, effects = self._slopes @ axes, self._standard_effects @ axes
        stretch = slopes.T @ gradient[self._slope_places] @ axes - (gradient[self._effect_places] @ axes).T @ effects
        by_prior = (effects**2).sum(axis=0) / EFFECT_SD**2
        stretch = (stretch + stretch.T) / (
            4 * self._size * np.outer(*[self._reliabilities] * 2) + 2 * (by_prior + by_prior[:, None])
        )
        step[self._slope_places] += slopes @ stretch @ axes.T
        step[self._effect_places] -= effects @ stretch @ axes.T
        return step
