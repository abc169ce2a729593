"""A cheap stand-in for the inverse Hessian, from each item's information."""

from collections.abc import Callable

import numpy as np
from scipy import special

from mirtbayes.families.builtin import INTERCEPT_SD, SLOPE_SD
from mirtbayes.families.curves import Curves
from mirtbayes.inference.objective import Objective, Values
from mirtbayes.likelihood.rules import posterior_precision, probes


def preconditioner(objective: Objective, values: Values, curves: Curves) -> Callable[[np.ndarray], np.ndarray]:
    spec, spans, n_dims = objective.spec, objective.spans, objective.n_dims
    size = spec.responses.size
    plain = 1 / (1 + 0.15 * size * spec.patterns.exposure.mean())
    if not {"slopes", "intercepts"} <= set(objective.program.unchanged):
        return lambda gradient: plain * gradient

    slopes, intercepts, metric = values["slopes"], values["intercepts"], spec.family.slope_metric
    guessing = curves.guessing
    theta = probes(n_dims)
    known = special.expit(metric * (slopes @ theta.T + intercepts[:, None]))
    right = np.clip(guessing[:, None] + (1 - guessing[:, None]) * known, 1e-9, 1 - 1e-9)
    # An axis informs about its slopes only as far as persons' places on it are known.
    sharpness, axes = np.linalg.eigh(posterior_precision(curves, spec.patterns.exposure))
    reliable = theta @ (axes * np.sqrt(np.maximum(1 - 1 / sharpness, 0.05))) @ axes.T
    derivatives = (metric * (1 - right) * known)[:, :, None] * np.column_stack([reliable, np.ones(len(theta))])
    everything = np.arange(objective.size)
    places = [everything[spans["slopes"]].reshape(slopes.shape), everything[spans["intercepts"]]]
    prior = [SLOPE_SD**-2] * n_dims + [INTERCEPT_SD**-2]
    if spec.estimates_guessing and "guessing" in spans:
        derivatives = np.dstack([derivatives, (1 - right) * guessing[:, None]])
        places, prior = [*places, everything[spans["guessing"]]], [*prior, 1.0]
    derivatives *= np.sqrt(size * spec.patterns.exposure[:, None] / (len(theta) * right * (1 - right)))[:, :, None]
    blocks = np.linalg.inv(derivatives.swapaxes(1, 2) @ derivatives + np.diag(prior))
    index = np.column_stack(places)

    def apply(gradient: np.ndarray) -> np.ndarray:
        step, by_item = plain * gradient, gradient[index]
        moves = (blocks @ by_item[:, :, None])[:, :, 0]
        # Shifting or stretching the ability scale moves all items at once, and costs only the prior.
        joint = slopes.T @ by_item[:, : n_dims + 1] / size
        joint[:, :n_dims] = (joint[:, :n_dims] + joint[:, :n_dims].T) / 4
        moves[:, : n_dims + 1] += slopes @ joint
        step[index] = moves
        return step

    return apply
