"""Persons' abilities under a fitted model."""

import numpy as np
import xarray as xr

from mirtbayes.families.curves import Curves
from mirtbayes.inference.specification import Specification
from mirtbayes.likelihood.integration import abilities
from mirtbayes.likelihood.rules import choose_rule


def eap_scores(spec: Specification, curves: Curves, axes: np.ndarray, level: int) -> xr.Dataset:
    responses = spec.responses
    found = abilities(curves, spec.patterns, choose_rule(curves, spec.patterns, level + 1))
    rows = responses.collapsed.pattern_of
    mean = (found.mean @ axes.T)[rows]
    variance = np.einsum("dm,pmn,dn->pd", axes, found.covariance, axes)[rows]
    spread = np.average((mean - np.average(mean, 0, responses.weights)) ** 2, 0, responses.weights)
    return xr.Dataset(
        {
            "score": (("person", "dim"), mean),
            "sd": (("person", "dim"), np.sqrt(np.maximum(variance, 0))),
            "reliability": ("dim", spread / (spread + np.average(variance, 0, responses.weights))),
        },
        {"person": responses.person_labels, "dim": spec.coords(curves.n_dims)["dim"]},
    )
