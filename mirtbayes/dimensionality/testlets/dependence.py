"""How much each pair of items agrees beyond the broad abilities.

The measure is the score test of a covariance between the two items' logits, at abilities drawn from each person's
posterior. Unlike residuals from estimated abilities, it has a mean of 0 in a test of any length.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from mirtbayes.families.curves import LinearCurves
from mirtbayes.inference.model.specification import Specification
from mirtbayes.likelihood.patterns import person_patterns
from mirtbayes.likelihood.rules import abilities, choose_rule

_MOST_PERSONS = 20_000
_N_DRAWS = 2


@dataclass(frozen=True, eq=False)
class Dependence:
    """Arrays of [item, item]. Pairs in a testlet of the model show what that testlet explains."""

    covariance: np.ndarray  # of the logits; between two items of a testlet, about the product of their slopes on it
    information: np.ndarray  # one over its sampling variance; 0 for pairs never seen together
    correlation: np.ndarray  # of the residuals
    scatter: float  # the SD of most pairs' z: 1 by chance, and more under a missing dimension or other misfit

    @classmethod
    def under(cls, spec: Specification, curves: LinearCurves, rng: np.random.Generator) -> Self:
        responses = spec.responses.sample(_MOST_PERSONS, rng)
        if len(spec.patterns.weights) > 0.9 * len(spec.responses.values) and responses is spec.responses:
            patterns, rows = spec.patterns, responses.collapsed.pattern_of
        else:  # persons with the same answers must not share their draws
            patterns = person_patterns(responses, spec.testlets.positions)
            rows = np.arange(len(responses.values))
        rule, marginal = choose_rule(curves, patterns, 0), curves.without_testlets()
        counted = responses.observed * np.sqrt(responses.weights[:, None], dtype=np.float32)

        residuals, score = [], np.zeros(())
        for _ in range(_N_DRAWS):
            theta = abilities(curves, patterns, rule, rng).draw[rows]
            mean, variance, rise = (part.astype(np.float32) for part in marginal.moments(theta))
            weight = rise / np.maximum(variance, 1e-9) * counted
            misses = responses.values - mean
            if responses.background:  # two items that are both harder in one group don't depend on each other
                misses = responses.background.centred(misses, counted**2)
            residuals.append(misses * weight)
            score = score + residuals[-1].T @ residuals[-1] / _N_DRAWS
        item_information = rise * weight
        information = item_information.T @ item_information
        # With rare answers, one chance agreement would look like many standard errors by the expected variance alone.
        squares, weighted = residuals[0] ** 2, item_information * counted
        variance = np.maximum(squares.T @ squares, weighted.T @ weighted)

        # The abilities take up some of each residual, and more on a short test.
        left = np.clip((residuals[0] * residuals[1]).sum(axis=0) / np.maximum(squares.sum(axis=0), 1e-12), 0.05, 1)
        left = np.outer(left, left)
        testlet = spec.testlets.of_item
        is_modelled = (testlet[:, None] == testlet) & (testlet >= 0)
        covariance = score / np.maximum(information * np.where(is_modelled, 1, left), 1e-12)
        draws_noise = np.where(is_modelled, left**2, 1) * (1 - left) / _N_DRAWS
        precision = (information * left) ** 2 / np.maximum(variance * (left + draws_noise), 1e-12)
        np.fill_diagonal(precision, 0)
        sizes = np.abs(covariance * np.sqrt(precision))[(precision > 1e-9) & ~is_modelled]
        scatter = max(float(np.median(sizes) / special.ndtri(0.75)), 1) if len(sizes) else 1
        spreads = np.sqrt(np.maximum(squares.T @ responses.observed.astype(np.float32), 1e-12))
        return cls(covariance, precision, np.clip(score / (spreads * spreads.T), -1, 1), scatter)

    @property
    def z(self) -> np.ndarray:
        return self.covariance * np.sqrt(self.information)
