"""The estimated population, with its labels."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from mirtbayes.families.curves import Curves
from mirtbayes.inference.model.specification import Specification


def describe_population(spec: Specification, curves: Curves, draws: Sequence[Curves], axes: np.ndarray) -> xr.Dataset:
    """`axes` takes the fitted abilities to the factors."""
    n_dims, background = curves.n_dims, spec.responses.background
    means, covariances, coefficients = np.zeros((1, n_dims)), np.eye(n_dims)[None], np.empty((0, n_dims))
    if population := curves.population:
        means, covariances, coefficients = population.means, population.covariances, population.coefficients
    arrays = {
        "means": (("group", "dim"), means @ axes.T),
        "covariances": (("group", "dim", "other_dim"), axes @ covariances @ axes.T),
        "coefficients": (("term", "dim"), coefficients @ axes.T),
    }
    if draws:
        for name in "means", "coefficients":
            by_draw = np.array([getattr(each.population, name) for each in draws]) @ axes.T
            arrays[f"{name}_sd"] = arrays[name][0], by_draw.std(axis=0)
    factors = spec.coords(n_dims)["dim"]
    groups = list(background.group_names) if background and background.n_groups > 1 else ["all"]
    terms = np.array([term.name for term in background.terms] if background else [], str)
    return xr.Dataset(arrays, {"group": groups, "term": terms, "dim": factors, "other_dim": factors})
