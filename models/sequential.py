"""Tutz's sequential model: an item is a run of steps, and each is tried only once those before it are passed."""

import pymc as pm

import mirtbayes as mb


class Sequential(mb.Family):
    ladder = rotatable = True

    def parameters(self) -> dict[str, mb.Parameter]:
        return {
            "slopes": mb.Parameter(pm.Normal.dist(0, 3), ("item", "dim")),
            "intercepts": mb.Parameter(pm.Normal.dist(0, 5), ("item_step",)),
        }

    def category_probabilities(self, theta, steps, slopes, intercepts):
        logits = theta @ slopes[steps.item_of_step].T + intercepts
        log_chance_if_tried = -pm.math.log1pexp(-logits)
        # To get above a step, a person must pass it and every step before it.
        return steps.between(pm.math.exp(steps.accumulate(log_chance_if_tried)))
