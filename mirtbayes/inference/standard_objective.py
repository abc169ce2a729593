"""The objective of the logistic family under its own priors, in closed form.

Importing PyMC and building a graph take as long as thousands of small fits. This is the same function as
`PymcObjective` gives, and is tested against it.
"""

from collections.abc import Mapping
from math import lgamma
from typing import Any

import numpy as np
from scipy import special

from mirtbayes.families.builtin import INTERCEPT_SD, SLOPE_SD
from mirtbayes.inference.objective import Evaluation, Objective, Values
from mirtbayes.inference.specification import Specification
from mirtbayes.likelihood.integration import evaluate
from mirtbayes.likelihood.rules import Rule
from mirtbayes.runtime.compilation import kernel


class StandardObjective(Objective):
    """The vector holds the slopes, the intercepts and, if it is estimated, the logit of guessing."""

    unchanged = {"slopes", "intercepts"}

    def __init__(self, spec: Specification, n_dims: int) -> None:
        self.spec, self.n_dims = spec, n_dims
        n_items = spec.responses.n_items
        n_slopes, self.size = n_items * n_dims, n_items * (n_dims + 1 + spec.estimates_guessing)
        self.spans = {"slopes": slice(0, n_slopes), "intercepts": slice(n_slopes, n_slopes + n_items)}
        self.dims = {"slopes": ("item", "dim"), "intercepts": ("item",)}
        self._shapes = np.empty((2, 0))
        if spec.estimates_guessing:
            self.spans["guessing"], self.dims["guessing"] = slice(n_slopes + n_items, self.size), ("item",)
            self._shapes = np.array(spec.guessing_prior)

    def __call__(self, x: np.ndarray, rule: Rule, jacobian: bool = False) -> Evaluation:
        items = _items(x, self.n_dims, self.spec.guessing)
        loglik, by_item, pointwise = evaluate(True, items, self.spec.patterns, rule)
        log_prior, gradient = _with_priors(x, items, by_item, self._shapes, SLOPE_SD, INTERCEPT_SD, jacobian)
        return Evaluation(loglik + log_prior, gradient, pointwise)

    def constrain(self, x: np.ndarray) -> Values:
        values = {name: x[..., span].copy() for name, span in self.spans.items()}
        values["slopes"] = values["slopes"].reshape(*x.shape[:-1], -1, self.n_dims)
        return values | {"guessing": special.expit(values["guessing"])} if "guessing" in values else values

    def constrain_each(self, rows: np.ndarray) -> Values:
        return self.constrain(rows)

    def unconstrain(self, values: Mapping[str, Any]) -> np.ndarray:
        guessing = [special.logit(values["guessing"])] if "guessing" in self.spans else []
        return np.concatenate([values["slopes"].ravel(), values["intercepts"], *guessing])


@kernel
def _items(x: np.ndarray, n_dims: int, fixed_guessing: np.ndarray) -> np.ndarray:
    """[item, slopes + intercept + guessing]."""
    n_items = len(fixed_guessing)
    items = np.empty((n_items, n_dims + 2))
    for item in range(n_items):
        for m in range(n_dims):
            items[item, m] = x[item * n_dims + m]
        items[item, n_dims] = x[n_items * n_dims + item]
        place = n_items * (n_dims + 1) + item
        items[item, -1] = 1 / (1 + np.exp(-x[place])) if place < len(x) else fixed_guessing[item]
    return items


@kernel
def _with_priors(
    x: np.ndarray,
    items: np.ndarray,
    by_item: np.ndarray,
    shapes: np.ndarray,
    slope_sd: float,
    intercept_sd: float,
    jacobian: bool,
) -> tuple[float, np.ndarray]:
    """The log prior, and the whole gradient by `x` given the likelihood's by `items`."""
    n_items, n_dims = len(items), items.shape[1] - 2
    log_prior, gradient = 0.0, np.empty(len(x))
    for item in range(n_items):
        for m in range(n_dims + 1):
            place, sd = (item * n_dims + m, slope_sd) if m < n_dims else (n_items * n_dims + item, intercept_sd)
            log_prior -= (x[place] / sd) ** 2 / 2 + np.log(2 * np.pi * sd**2) / 2
            gradient[place] = by_item[item, m] - x[place] / sd**2
    for item in range(shapes.shape[1]):
        place, guessing = n_items * (n_dims + 1) + item, items[item, -1]
        alpha, beta = shapes[0, item], shapes[1, item]
        log_prior += lgamma(alpha + beta) - lgamma(alpha) - lgamma(beta)
        alpha, beta = alpha - 1 + jacobian, beta - 1 + jacobian
        log_prior -= alpha * np.logaddexp(0.0, -x[place]) + beta * np.logaddexp(0.0, x[place])
        gradient[place] = (by_item[item, -1] * guessing + alpha) * (1 - guessing) - beta * guessing
    return log_prior, gradient
