"""Finding one model's posterior mode, on rules that grow finer until they agree."""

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
from mirtbayes.likelihood.rules import TOP_LEVEL, choose_rule, precision_to_resolve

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


class Search:
    """A climb on the coarsest rule, which `finish` carries on to full accuracy when that is wanted."""

    def __init__(self, objective: Objective, start: Values) -> None:
        self.objective = objective
        self._allowed_error = allowed_error(objective.n_dims, objective.spec.responses.size)
        self._ascent = Ascent(objective.unconstrain(start), objective.without_rotation)
        self._climb(0, _ROUGH_GAIN)
        self.rough = self._values
        self.rough_loglik = float(self._ascent.current.pointwise @ objective.spec.patterns.weights)

    def finish(self) -> Mode:
        objective, patterns = self.objective, self.objective.spec.patterns
        for level in range(1, TOP_LEVEL):
            at_rest = self._climb(level, _FINAL_GAIN if objective.n_dims > 1 else _FINAL_GAIN / 30)
            loglik, error = confirm(objective.curves(self._values), patterns, self._ascent.current.pointwise, level)
            if confirmed := error < self._allowed_error:
                break
        return Mode(self._values, loglik, bool(at_rest and confirmed), error, level)

    def _climb(self, level: int, tolerance: float) -> bool:
        objective, ascent, patterns = self.objective, self._ascent, self.objective.spec.patterns
        designed_for, n_designs, at_rest = None, 0, False
        # In a very large sample the last hundredths cost most of the time, and are below the rule's own error.
        tolerance *= np.clip(objective.spec.responses.size / 20_000, 1, 30)
        for _ in range(_MOST_ROUNDS):
            self._values = objective.constrain(ascent.x)
            curves = objective.curves(self._values)
            precision = precision_to_resolve(curves, patterns.exposure)
            if designed_for is None or linalg.eigvalsh(precision, designed_for)[-1] > 1.2:
                # A steep item can turn to wherever the rule is coarse, and back under the next rule, for ever.
                n_designs += 1
                if designed_for is not None and n_designs > _FREE_DESIGNS:
                    precision = _covering(precision, designed_for)
                designed_for, rule = precision, choose_rule(curves, patterns, level, precision)
                scale = np.sqrt(objective.spec.responses.size / 2000)
                ascent.aim_at(partial(objective, rule=rule), scale * (200 / rule.n_points if rule.n_points else 0.005))
            elif at_rest:
                return True
            slack = 1 + 2000 / rule.n_points if rule.n_points else 1  # a noisy gradient can't be driven lower
            before = ascent.current.value
            at_rest = ascent.run(preconditioner(objective, self._values, curves), tolerance * slack, _STEPS_PER_ROUND)
            # Thousands of parameters can creep along flat ridges at great cost, long after the value has settled.
            at_rest |= level > 1 and abs(ascent.current.value - before) < self._allowed_error / 5
        self._values = objective.constrain(ascent.x)
        return False


def _covering(precision: np.ndarray, other: np.ndarray) -> np.ndarray:
    """A precision that is at least as high as either, in every direction."""
    ratios, axes = linalg.eigh(precision, other)
    return (other @ axes * np.maximum(ratios, 1)) @ axes.T @ other


def confirm(curves: Curves, patterns: Patterns, pointwise: np.ndarray, level: int) -> tuple[float, float]:
    """The log-likelihood by the rule above `level`, and how far `pointwise` is from it."""
    finer = pointwise_loglik(curves, patterns, choose_rule(curves, patterns, level + 1))
    gaps = finer - pointwise
    # The sum can be small by luck; the root of the squares can't.
    return float(finer @ patterns.weights), float(
        max(abs(gaps @ patterns.weights), np.sqrt(gaps**2 @ patterns.weights))
    )


def allowed_error(n_dims: int, size: float) -> float:
    """Between successive rules. The finer one, which is reported, is several times closer to the truth."""
    return (0.05, 0.15, 0.3, 0.3, 0.3, 1.0)[min(n_dims, 6) - 1] * max(1.0, np.sqrt(size / 5000))
