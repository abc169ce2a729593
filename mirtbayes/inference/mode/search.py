"""Finding one model's posterior mode, on rules that grow finer until they agree."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import linalg

from mirtbayes.families.curves import Curves, LinearCurves
from mirtbayes.inference.mode.placing import starting_point
from mirtbayes.inference.mode.preconditioner import preconditioner
from mirtbayes.inference.mode.quasi_newton import LBFGS
from mirtbayes.inference.model.likelihood import Values
from mirtbayes.inference.model.objective import Objective
from mirtbayes.likelihood import tuning
from mirtbayes.likelihood.patterns import Patterns
from mirtbayes.likelihood.precision import posterior_precision, to_resolve
from mirtbayes.likelihood.rules import Rule, abilities, choose_rule
from mirtbayes.likelihood.testlet_rule import TestletRule

_BOUND_STRICTNESS = 30  # near a prior's bound the gradient fades, and understates what is left to gain


@dataclass(frozen=True)
class Mode:
    values: Values
    loglik: float
    converged: bool
    integration_error: float  # how far the rule that found the mode is from the finer one that gave `loglik`
    level: int


class _Estimate:
    """The items at one point of a search, and the precision that a rule must resolve there."""

    def __init__(self, objective: Objective, x: np.ndarray) -> None:
        self.values = objective.constrain(x)
        self.curves = objective.curves(self.values)
        self.precision = posterior_precision(self.curves, objective.spec.patterns.response_rate)
        self.to_resolve = to_resolve(self.curves, self.precision)


class _Design:
    """The rule of one level, made anew whenever the items outgrow it."""

    rule: Rule

    def __init__(self, estimate: _Estimate, patterns: Patterns, level: int) -> None:
        self._patterns, self._level, self._n_designs = patterns, level, 1
        self._precision = estimate.to_resolve
        self.rule = choose_rule(estimate.curves, patterns, level, self._precision)

    def serves(self, estimate: _Estimate) -> bool:
        excess = np.linalg.eigvalsh(estimate.to_resolve - tuning.REDESIGN_AT * self._precision)[-1]
        return (
            excess <= 0
            and self.rule.testlets.serves(estimate.curves, self._level)
            and self.rule.reaches(estimate.curves)
        )

    def renew(self, estimate: _Estimate) -> None:
        self._n_designs += 1
        precision, spacings = estimate.to_resolve, np.array(np.inf)
        if self._n_designs > tuning.FREE_DESIGNS:
            # A steep item can turn to wherever the rule is coarse, and back under the next rule, for ever.
            precision, spacings = _covering(precision, self._precision), self.rule.testlets.spacings
        testlets = TestletRule.for_items(estimate.curves, self._level, spacings)
        self._precision = precision
        self.rule = choose_rule(estimate.curves, self._patterns, self._level, precision, testlets)


class Search:
    """A rough mode on a coarse rule, which `finish` carries on to full accuracy when that is wanted."""

    def __init__(self, objective: Objective, start: Values) -> None:
        self.objective = objective
        self._size = objective.spec.responses.size
        self._allowed_error = tuning.allowed_error(objective.n_dims, self._size)
        self._optimiser = LBFGS(starting_point(objective, start), objective.projection)
        self._estimate = _Estimate(objective, self._optimiser.x)
        # In one dimension the coarsest rule is hardly cheaper than the next.
        self._first_level = 1 if objective.n_dims == 1 else 0
        self._first_rested = self._optimise(self._first_level)
        self.rough, self.rough_curves = self._estimate.values, self._estimate.curves
        self.rough_loglik = float(self._optimiser.current.pointwise @ objective.spec.patterns.weights)

    def finish(self, margin: float = 0.0) -> Mode:
        """`margin` is how far the log-likelihood is from changing any decision. A wide one needs no finest rule.

        It is negative for a model that is rejected, whose rough estimates may then serve.
        """
        patterns, first_level = self.objective.spec.patterns, 1
        slack = min(tuning.SHARE_OF_MARGIN * abs(margin), tuning.MOST_SLACK * self._allowed_error)
        if self.objective.n_dims > 1 and slack > self._allowed_error:
            is_costly = self.objective.n_dims > 2 or patterns.has_very_few_persons
            self._allowed_error, first_level = slack, 0 if margin < 0 and is_costly else 1
        for level in range(first_level, tuning.TOP_LEVEL):
            at_rest = self._first_rested if level == self._first_level else self._optimise(level)
            estimate, pointwise = self._estimate, self._optimiser.current.pointwise
            loglik, error = confirm(estimate.curves, patterns, pointwise, level, estimate.to_resolve)
            if confirmed := error < self._allowed_error:
                break
        values, spec = estimate.values, self.objective.spec
        if patterns.has_few_persons and spec.is_built_in_ladder and spec.composition is None:
            values, loglik = self._standardised(level + 1)
        return Mode(values, loglik, bool(at_rest and confirmed), error, level)

    def _standardised(self, level: int) -> tuple[Values, float]:
        """On the scale where the persons' abilities have mean 0 and unit covariance, as they would without priors.

        The priors pull on every item and only the persons pull back, so with 30 of them 500 slopes would be halved.
        """
        curves, patterns = self._estimate.curves, self.objective.spec.patterns
        assert isinstance(curves, LinearCurves)
        means, covariances, _ = abilities(curves, patterns, choose_rule(curves, patterns, level - 1))
        shares = patterns.weights / self._size
        centre = shares @ means
        root = np.linalg.cholesky((means - centre).T * shares @ (means - centre) + np.tensordot(shares, covariances, 1))
        curves = replace(curves.shifted(curves.slopes @ centre), slopes=curves.slopes @ root)
        loglik = choose_rule(curves, patterns, level).integrate(curves, patterns) @ patterns.weights
        return self._estimate.values | {"slopes": curves.slopes, "intercepts": curves.intercepts}, float(loglik)

    def _optimise(self, level: int) -> bool:
        """True if it came to rest, under a rule that suits where it rests."""
        objective, optimiser = self.objective, self._optimiser
        design = _Design(self._estimate, objective.spec.patterns, level)
        self._aim_at(design.rule)
        for _ in range(tuning.MOST_ROUNDS):
            estimate, before = self._estimate, optimiser.current.value
            scaling = preconditioner(objective, estimate.values, estimate.curves, estimate.precision)
            at_rest = optimiser.run(scaling, self._tolerance(level, design.rule), tuning.STEPS_PER_ROUND)
            self._estimate = _Estimate(objective, optimiser.x)
            has_settled = abs(optimiser.current.value - before) < self._creep(level)
            if not design.serves(self._estimate):
                design.renew(self._estimate)
                self._aim_at(design.rule)
            elif at_rest or has_settled:
                return True
        return False

    def _creep(self, level: int) -> float:
        """A round that gains less is creeping along a flat ridge, which many parameters can do for minutes."""
        if self.objective.n_dims == 1 or self.objective.users_bounds:
            return self._allowed_error / 5 if level > 1 else 0.0
        if level == 0:
            spec = self.objective.spec
            by_item = tuning.ONE_PERSON_CREEP if spec.patterns.has_very_few_persons else tuning.ROUGH_CREEP
            return by_item * spec.responses.n_items
        return self._allowed_error / 5

    def _aim_at(self, rule: Rule) -> None:
        noise = rule.noise * math.sqrt(self._size / tuning.USUAL_SIZE)
        self._optimiser.aim_at(partial(self.objective, rule=rule), noise)

    def _tolerance(self, level: int, rule: Rule) -> float:
        """The gain that may still be expected when the optimiser stops."""
        tolerance = tuning.FINAL_GAIN if level else tuning.ROUGH_GAIN
        tolerance *= max(self.objective.size / tuning.USUAL_PARAMETERS, 1)
        if self.objective.n_dims == 1:
            tolerance /= tuning.ONE_DIMENSION_STRICTNESS
        if level and self.objective.users_bounds:
            tolerance /= _BOUND_STRICTNESS
        if rule.n_points:
            tolerance *= 1 + 10 * rule.noise  # a noisy gradient can't be driven lower
        # In a very large sample the last hundredths cost most of the time, and are below the rule's own error.
        return tolerance * min(max(self._size / 20_000, 1), 30)


def _covering(precision: np.ndarray, other: np.ndarray) -> np.ndarray:
    """A precision that is at least as high as either, in every direction."""
    ratios, axes = linalg.eigh(precision, other)
    return (other @ axes * np.maximum(ratios, 1)) @ axes.T @ other


def confirm(
    curves: Curves, patterns: Patterns, pointwise: np.ndarray, level: int, precision: np.ndarray | None = None
) -> tuple[float, float]:
    """The log-likelihood by the rule above `level`, and how far `pointwise` is from it."""
    finer = choose_rule(curves, patterns, level + 1, precision).integrate(curves, patterns)
    gaps = finer - pointwise
    # The sum can be small by luck; the root of the squares can't.
    error = max(abs(gaps @ patterns.weights), math.sqrt(gaps**2 @ patterns.weights))
    return float(finer @ patterns.weights), float(error)
