"""Finding one model's posterior mode, on rules that grow finer until they agree."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import linalg

from mirtbayes.families.curves import Curves
from mirtbayes.inference.objective import Objective, Values
from mirtbayes.inference.preconditioner import preconditioner
from mirtbayes.inference.quasi_newton import Ascent
from mirtbayes.likelihood.integration import pointwise_loglik
from mirtbayes.likelihood.patterns import Patterns
from mirtbayes.likelihood.precision import posterior_precision, to_resolve
from mirtbayes.likelihood.rules import TOP_LEVEL, choose_rule
from mirtbayes.likelihood.small_matrices import dot, eigen

_STEPS_PER_ROUND, _MOST_ROUNDS = 12, 60
_FREE_DESIGNS = 4  # of a climb's rules; later ones keep all the resolution of the one before
_ROUGH_GAIN, _FINAL_GAIN = 2e-3, 1e-3  # log density still expected when a climb stops


@dataclass(frozen=True)
class Mode:
    values: Values
    loglik: float
    converged: bool
    integration_error: float  # how far the rule that found the mode is from the finer one that gave `loglik`
    level: int


class _Spot:
    """The items at one point of a climb, and what a rule must resolve there."""

    def __init__(self, objective: Objective, x: np.ndarray) -> None:
        self.values = objective.constrain(x)
        self.curves = objective.curves(self.values)
        self.precision = posterior_precision(self.curves, objective.spec.patterns.exposure)
        self.to_resolve = to_resolve(self.curves, self.precision)


class Search:
    """A climb on a coarse rule, which `finish` carries on to full accuracy when that is wanted."""

    def __init__(self, objective: Objective, start: Values) -> None:
        self.objective = objective
        self._allowed_error = allowed_error(objective.n_dims, objective.spec.responses.size)
        self._ascent = Ascent(
            objective.unconstrain(start), objective.without_rotation if objective.turns_freely else None
        )
        self._spot = _Spot(objective, self._ascent.x)
        # In one dimension the coarsest rule is hardly cheaper than the next.
        self._first_level = int(objective.n_dims == 1)
        self._first_rested = self._climb(self._first_level)
        self.rough = self._spot.values
        self.rough_loglik = dot(self._ascent.current.pointwise, objective.spec.patterns.weights)

    def finish(self) -> Mode:
        patterns = self.objective.spec.patterns
        for level in range(1, TOP_LEVEL):
            at_rest = self._first_rested if level == self._first_level else self._climb(level)
            spot = self._spot
            loglik, error = confirm(spot.curves, patterns, self._ascent.current.pointwise, level, spot.to_resolve)
            if confirmed := error < self._allowed_error:
                break
        return Mode(spot.values, loglik, bool(at_rest and confirmed), error, level)

    def _climb(self, level: int) -> bool:
        objective, ascent, patterns = self.objective, self._ascent, self.objective.spec.patterns
        designed_for, n_designs, at_rest = None, 0, False
        tolerance = _ROUGH_GAIN if level == 0 else _FINAL_GAIN if objective.n_dims > 1 else _FINAL_GAIN / 30
        # In a very large sample the last hundredths cost most of the time, and are below the rule's own error.
        tolerance *= min(max(objective.spec.responses.size / 20_000, 1), 30)
        for _ in range(_MOST_ROUNDS):
            spot, precision = self._spot, self._spot.to_resolve
            if designed_for is None or eigen(precision - 1.2 * designed_for)[0][-1] > 0:
                # A steep item can turn to wherever the rule is coarse, and back under the next rule, for ever.
                n_designs += 1
                if designed_for is not None and n_designs > _FREE_DESIGNS:
                    precision = _covering(precision, designed_for)
                designed_for, rule = precision, choose_rule(spot.curves, patterns, level, precision)
                scale = math.sqrt(objective.spec.responses.size / 2000)
                n_points = int(rule.n_points)
                ascent.aim_at(partial(objective, rule=rule), scale * (200 / n_points if n_points else 0.005))
            elif at_rest:
                return True
            slack = 1 + 2000 / n_points if n_points else 1  # a noisy gradient can't be driven lower
            before = ascent.current.value
            scaling = preconditioner(objective, spot.values, spot.curves, spot.precision)
            at_rest = ascent.run(scaling, tolerance * slack, _STEPS_PER_ROUND)
            self._spot = _Spot(objective, ascent.x)
            # Thousands of parameters can creep along flat ridges at great cost, long after the value has settled.
            at_rest |= level > 1 and abs(ascent.current.value - before) < self._allowed_error / 5
        return False


def _covering(precision: np.ndarray, other: np.ndarray) -> np.ndarray:
    """A precision that is at least as high as either, in every direction."""
    ratios, axes = linalg.eigh(precision, other)
    return (other @ axes * np.maximum(ratios, 1)) @ axes.T @ other


def confirm(
    curves: Curves, patterns: Patterns, pointwise: np.ndarray, level: int, precision: np.ndarray | None = None
) -> tuple[float, float]:
    """The log-likelihood by the rule above `level`, and how far `pointwise` is from it."""
    finer = pointwise_loglik(curves, patterns, choose_rule(curves, patterns, level + 1, precision))
    gaps = finer - pointwise
    # The sum can be small by luck; the root of the squares can't.
    error = max(abs(dot(gaps, patterns.weights)), math.sqrt(dot(gaps * gaps, patterns.weights)))
    return dot(finer, patterns.weights), error


def allowed_error(n_dims: int, size: float) -> float:
    """Between successive rules. The finer one, which is reported, is several times closer to the truth."""
    return (0.05, 0.15, 0.3, 0.3, 0.3, 1.0)[min(n_dims, 6) - 1] * max(1.0, math.sqrt(size / 5000))
