"""Logistic or graded items whose ability distribution and link may bend.

In a large sample a skewed population, or a normal ogive, passes for a faint extra dimension. This family
has three more parameters that take up both, so a dimension that survives it is real.
"""

from typing import Any

from mirtbayes.families.base import Family, Parameter
from mirtbayes.families.builtin import Logistic
from mirtbayes.families.steps import Steps


class Flexible(Family):
    ladder = rotatable = True

    def parameters(self) -> dict[str, Parameter]:
        import pymc as pm

        shapes = {name: Parameter(pm.Normal.dist(0, 0.5)) for name in ("skew", "tails", "link")}
        return Logistic().parameters() | shapes

    def category_probabilities(
        self, theta: Any, steps: Steps, slopes: Any, intercepts: Any, skew: Any, tails: Any, link: Any
    ) -> Any:
        import pytensor.tensor as pt

        length = pt.sqrt((slopes**2).sum(axis=1) + 1e-6)
        ability = theta @ (slopes.T / length)  # standard normal, along each item's own direction
        # Hermite terms, damped so that the far tails stay in order.
        bend = (skew * (ability**2 - 1) + tails * ability * (ability**2 - 3) / 3) / (6 + ability**2)
        logit = (length * (ability + bend))[:, steps.item_of_step] + intercepts
        return steps.between(pt.sigmoid(logit + link * logit**3 / (50 + logit**2)))
