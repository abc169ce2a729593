"""The groups' means and covariances and the covariates' coefficients, in the PyMC model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pymc as pm
import pytensor.tensor as pt

from mirtbayes.families.base import Parameter
from mirtbayes.families.builtin import normal
from mirtbayes.inference.model.specification import EFFECT_SD, LOG_SPREAD_SD


def population_parameters(term_spreads: Any) -> dict[str, Parameter]:
    """Like the slopes' priors, these are the same in every rotation."""

    def coefficients(name: str, dims: tuple[str, ...]) -> Any:
        return pm.Normal(name, 0, EFFECT_SD / term_spreads[:, None], dims=dims)

    return {
        "group_means": normal(EFFECT_SD, "focal_group", "dim"),
        "group_log_spreads": normal(LOG_SPREAD_SD, "focal_group", "dim_pair"),
        "coefficients": Parameter(coefficients, ("term", "dim")),
    }


def covariances_from(log_spreads: Any, n_dims: Any) -> Any:
    """[group, dim, dim]: nearly exp(2 S), where S is the symmetric matrix with those entries.

    A series for exp(S / 4) is squared three times. It is positive definite for any S, and turns with the axes.
    """
    row, column = pt.arange(n_dims)[:, None], pt.arange(n_dims)[None, :]
    later, identity = pt.maximum(row, column), pt.eq(row, column)
    entries = log_spreads[:, (later * (later + 1) // 2 + pt.minimum(row, column)).ravel()]
    quarter = entries.reshape((log_spreads.shape[0], n_dims, n_dims)) * pt.switch(identity, 1, 0.5**0.5) / 4
    power = identity + quarter + _squared(quarter) / 2
    return _squared(_squared(_squared(power)))


def _squared(matrices: Any) -> Any:
    return (matrices[:, :, :, None] * matrices[:, None]).sum(axis=2)


@dataclass(frozen=True)
class Answerers:
    """Those who answered each item. The built-in priors describe an item as they see it.

    Measured from the first group instead, a late grade's items would be extreme, and the priors' pull on all of them
    would add up along the scale.
    """

    regressors: Any  # [item, regressor], as in `Composition`
    population: Mapping[str, Any]  # the likelihood's inputs that these data have

    def spreads(self, n_dims: Any) -> Any:
        """[item, 1]: the standard deviation of their abilities, about their own groups' means."""
        if "group_covariances" not in self.population:
            return 1.0
        variances = (self.population["group_covariances"] * pt.eye(n_dims)).sum(axis=(1, 2)) / n_dims
        return pt.sqrt(1 + (self.regressors[:, 1 : 1 + variances.shape[0]] * (variances - 1)).sum(axis=1))[:, None]

    def mean_sums(self, slopes: Any) -> Any:
        """[item]: their mean of the item's weighted sum."""
        effects = pt.concatenate(
            [self.population[name] for name in ("group_means", "coefficients") if name in self.population]
        )
        return ((self.regressors[:, 1:, None] * effects).sum(axis=1) * slopes).sum(axis=1)
