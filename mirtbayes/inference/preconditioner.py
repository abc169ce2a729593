"""A cheap stand-in for the inverse Hessian, from each item's information."""

from statistics import fmean
from typing import NamedTuple

import numpy as np

from mirtbayes.families.builtin import INTERCEPT_SD, SLOPE_SD
from mirtbayes.families.curves import Curves, logistic_items
from mirtbayes.inference.objective import Objective, Values
from mirtbayes.likelihood import lanes
from mirtbayes.likelihood.lanes import WIDTH, add_to, allocate, load, spread, store
from mirtbayes.likelihood.logistic_kernels import chance, knowing, single
from mirtbayes.likelihood.precision import probes
from mirtbayes.likelihood.small_matrices import cholesky, dot, eigen, solve
from mirtbayes.runtime.compilation import kernel

_PRIOR_PRECISIONS = np.array([SLOPE_SD**-2, INTERCEPT_SD**-2, 1.0])  # the last is for the logit of guessing


class Preconditioner(NamedTuple):
    scales: np.ndarray  # for the parameters that are in no item's block
    places: np.ndarray = np.empty((0, 0), int)  # in the vector, of [item, slopes + intercept + any guessing]
    factors: np.ndarray = np.empty((0, 0, 0))  # of each item's information
    slopes: np.ndarray = np.empty((0, 0))  # over the root of the sample size


def preconditioner(objective: Objective, values: Values, curves: Curves, precision: np.ndarray) -> Preconditioner:
    """`precision` is that of a central person's ability."""
    spec, places = objective.spec, objective.item_places
    answered = spec.responses.answered
    scales = np.full(objective.size, 1 / (1 + 0.15 * fmean(answered.tolist())))
    if places is None:
        return Preconditioner(scales)
    metric, slopes = float(spec.family.slope_metric), values["slopes"].reshape(-1, objective.n_dims)
    items = logistic_items(metric * slopes, metric * values["intercepts"], curves.guessing)
    sharpness, axes = eigen(precision)
    factors = _information(
        single(items), metric, answered, probes(objective.n_dims), sharpness, axes, _PRIOR_PRECISIONS, places.shape[1]
    )
    return Preconditioner(scales, places, factors, np.divide(slopes, spec.responses.size**0.5, order="C"))


@kernel
def _information(
    items: np.ndarray,
    metric: float,
    answered: np.ndarray,
    theta: np.ndarray,
    sharpness: np.ndarray,
    axes: np.ndarray,
    priors: np.ndarray,
    n_columns: int,
) -> np.ndarray:
    n_dims = len(axes)
    reliable, derivatives = allocate(n_dims + 1), allocate(n_dims + 2)
    store(reliable, n_dims, spread(1.0))
    for m in range(n_dims):
        store(reliable, m, spread(0.0))
        for axis in range(n_dims):
            # An axis informs about its slopes only as far as persons' places on it are known.
            known_share = np.sqrt(max(1 - 1 / sharpness[axis], 0.05))
            for n in range(n_dims):
                add_to(reliable, m, load(theta, n) * (axes[m, axis] * known_share * axes[n, axis]))
    factors = np.zeros((len(items), n_columns, n_columns))
    for item in range(len(items)):
        known, unknown = knowing(items, item, theta, 0)
        guessing = items[item, -1]
        odds_against = chance(known, unknown, guessing, 0) / chance(known, unknown, guessing, 1)
        for m in range(n_columns):
            store(derivatives, m, known * load(reliable, m) * metric if m <= n_dims else spread(guessing))
            for n in range(m + 1):
                products = load(derivatives, m) * odds_against * load(derivatives, n)
                factors[item, m, n] = lanes.total(products) * answered[item] / WIDTH
            factors[item, m, m] += priors[max(m - n_dims + 1, 0)]
        cholesky(factors[item])
    return factors


@kernel
def precondition(gradient: np.ndarray, by: Preconditioner) -> np.ndarray:
    scales, places, factors, slopes = by
    step, n_dims = np.empty(len(gradient)), slopes.shape[1]
    for place in range(len(step)):
        step[place] = scales[place] * gradient[place]
    # Shifting or stretching the ability scale moves all items at once, and costs only the prior.
    joint, moves = np.zeros((n_dims + 1, n_dims)), np.empty(places.shape[1])
    for item in range(len(places)):
        for m in range(n_dims):
            joint[n_dims, m] += slopes[item, m] * gradient[places[item, n_dims]]
            for n in range(n_dims):
                stretch = slopes[item, m] * gradient[places[item, n]] / 4
                joint[m, n] += stretch
                joint[n, m] += stretch
    for item in range(len(places)):
        for m in range(len(moves)):
            moves[m] = gradient[places[item, m]]
        solve(factors[item], moves)
        for m in range(len(moves)):
            step[places[item, m]] = moves[m] + (dot(slopes[item], joint[m]) if m <= n_dims else 0)
    return step
