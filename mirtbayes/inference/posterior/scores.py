"""Persons' abilities under a fitted model."""

import numpy as np
import xarray as xr

from mirtbayes.data.labelled import dataset
from mirtbayes.families.curves import Curves
from mirtbayes.inference.model.specification import Specification
from mirtbayes.likelihood.rules import abilities, choose_rule


def eap_scores(spec: Specification, curves: Curves, axes: np.ndarray, level: int) -> xr.Dataset:
    responses = spec.responses
    found = abilities(curves, spec.patterns, choose_rule(curves, spec.patterns, level + 1))
    rows, shares = responses.collapsed.pattern_of, spec.patterns.weights / responses.size
    mean = found.mean.dot(axes.T)
    variance = found.covariance.reshape(len(mean), -1).dot((axes[:, None] * axes[:, :, None]).reshape(len(axes), -1).T)
    spread = shares.dot((mean - shares.dot(mean)) ** 2)
    return dataset(
        {
            "score": (("person", "dim"), mean.take(rows, axis=0)),
            "sd": (("person", "dim"), np.sqrt(np.maximum(variance, 0)).take(rows, axis=0)),
            "reliability": (("dim",), spread / (spread + shares.dot(variance))),
        },
        {"person": responses.person_labels, "dim": spec.coords(curves.n_dims)["dim"]},
    )
