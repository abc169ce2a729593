"""Whether a further dimension could still earn a score, and whether the sample would show one that could."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import optimize

from mirtbayes.dimensionality.scores.added_value import FEWEST_SCORE_POINTS, WORTH_REPORTING
from mirtbayes.inference.fit import Fit
from mirtbayes.likelihood.precision import posterior_precision

FEWEST_FOR_A_SECOND = 30  # persons; with fewer, the fit is mostly the prior's, and no bound holds

_NULL_GAIN = 1.8  # what a spare dimension adds to G², for each degree of freedom
# What a dimension adds to G², for each person. One that tells x times the prior's precision adds about x − ln(1 + x).
_LEAST_WORTH_A_SCORE = 0.03  # three weak items that correlate .5 with the rest
_SHORT_SUBTEST = 0.1  # five usual ones that correlate .6


@dataclass
class Prospects:
    """Dimensions come roughly from large to small. After two small ones without a score, the rest can't earn one."""

    n_persons: float
    n_items: int
    _excess: dict[int, float] = field(default_factory=dict)  # each dimension's gain beyond chance
    _is_small: dict[int, bool] = field(default_factory=dict)

    def admit(self, n_dims: int, gain: float, n_scores: Callable[[int], int]) -> None:
        """`gain` is the G² difference that dimension number `n_dims` brought."""
        df = self.n_items - n_dims
        self._excess[n_dims] = gain - _NULL_GAIN * df
        large = [self._excess[k] for k in range(2, n_dims) if not self.is_small(k)]
        # Too small for any score, or mostly noise, or well short of the dimensions before it.
        limit = max(_LEAST_WORTH_A_SCORE * self.n_persons, df, large[-1] / 2 if large else 0)
        self._is_small[n_dims] = self._excess[n_dims] < limit and n_scores(n_dims) <= n_scores(n_dims - 1)

    def is_small(self, n_dims: int) -> bool:
        return self._is_small.get(n_dims, False)

    def are_spent(self, n_dims: int) -> bool:
        return self.is_small(n_dims) and self.is_small(n_dims - 1)


def blind_spot(fit: Fit, g2_cut: float) -> str:
    """What the sample is too small to show beside `fit`'s dimensions: "any", a "short" subtest, or nothing."""
    responses = fit.responses
    if responses.cells.n_steps < FEWEST_SCORE_POINTS * (fit.n_dims + 1):
        return ""  # too short for another score in any case
    visible = (g2_cut - (responses.n_items - fit.n_dims)) / responses.size
    information = (
        np.trace(posterior_precision(fit.curves.within_groups, fit.spec.patterns.response_rate)) / fit.n_dims - 1
    )
    if fit.n_dims == 1 and visible > _gain_of_two_halves(max(information, 0.1)):
        return "any"
    return "short" if visible > _SHORT_SUBTEST else ""


def _gain_of_two_halves(information: float) -> float:
    """For each person, if the test's halves were just distinct enough to deserve a score each."""
    half = information / 2

    def surplus(correlation: float) -> float:
        total_reliability = (1 + correlation) * half / (1 + (1 + correlation) * half)
        return half / (1 + half) / ((1 + correlation) / 2 * total_reliability) - WORTH_REPORTING

    contrast = (1 - optimize.brentq(surplus, 0, 1)) * half
    return float(contrast - np.log1p(contrast))
