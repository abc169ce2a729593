"""Persons' abilities under a fitted model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from mirtbayes.data.labelled import dataset
from mirtbayes.families.curves import Curves, LinearCurves
from mirtbayes.inference.model.specification import Specification
from mirtbayes.likelihood import tuning
from mirtbayes.likelihood.patterns import person_patterns
from mirtbayes.likelihood.personal_rule import PersonalRule
from mirtbayes.likelihood.rules import Rule, abilities, choose_rule
from mirtbayes.likelihood.testlet_rule import TestletRule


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


def plausible_values(
    spec: Specification, draws: Sequence[Curves], axes: np.ndarray, rng: np.random.Generator
) -> xr.DataArray:
    """One ability for each person at each of `draws`."""
    responses = spec.responses
    patterns = person_patterns(replace(responses, weights=np.ones(len(responses.values))), spec.testlets.positions)

    def rule_for(curves: Curves) -> Rule:
        """A draw is one of the rule's points, and on a shared lattice many persons would tie."""
        if isinstance(curves, LinearCurves):
            return PersonalRule(tuning.POINTS_BY_LEVEL[1], TestletRule.for_items(curves, 1))
        return choose_rule(curves, patterns, 2)

    values = np.array([abilities(curves, patterns, rule_for(curves), rng).draw for curves in draws]) @ axes.T
    labels = {"draw": range(len(draws)), "person": responses.person_labels, "dim": spec.coords(len(axes))["dim"]}
    return dataset({"plausible_values": (tuple(labels), values)}, labels)["plausible_values"]
