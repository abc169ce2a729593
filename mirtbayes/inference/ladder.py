"""Modes of one specification at rising dimension, each started from the one below."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from mirtbayes.classical.rotation import rotate_slopes
from mirtbayes.families.builtin import Logistic
from mirtbayes.inference import starts
from mirtbayes.inference.mode import Mode, Search
from mirtbayes.inference.objective import Objective, Values
from mirtbayes.inference.pymc_objective import PymcObjective
from mirtbayes.inference.specification import Specification
from mirtbayes.inference.standard_objective import StandardObjective
from mirtbayes.runtime.threads import quiet_blas


def objective_for(spec: Specification, n_dims: int) -> Objective:
    return (StandardObjective if spec.is_standard else PymcObjective)(spec, n_dims)


class Ladder:
    def __init__(self, spec: Specification) -> None:
        self.spec = spec
        self._searches: dict[int, Search] = {}
        self._modes: dict[int, Mode] = {}

    def mode(self, n_dims: int) -> Mode:
        if n_dims not in self._modes:
            with quiet_blas():
                self._modes[n_dims] = self._no_worse_than_below(self.search(n_dims).finish(), n_dims)
        return self._modes[n_dims]

    def search(self, n_dims: int) -> Search:
        if n_dims not in self._searches:
            with quiet_blas():
                self._searches[n_dims] = Search(objective_for(self.spec, n_dims), self._start(n_dims))
        return self._searches[n_dims]

    @property
    def roughness(self) -> float:
        """A gap between rough log-likelihoods so wide that finishing them wouldn't close it."""
        return 8 * np.sqrt(max(1, self.spec.responses.size / 2000))

    @cached_property
    def _logistic(self) -> "Ladder":
        return Ladder(replace(self.spec, family=Logistic(), priors={}))

    def _start(self, n_dims: int) -> Values:
        family = self.spec.family
        if family.ladder and n_dims > 1:
            # From the rough solution, so that a fit is the same whichever rungs below it were finished.
            below = self.search(n_dims - 1)
            return starts.with_new_axis(below.objective, below.rough)
        if type(family) is Logistic:
            return starts.first_axis(self.spec)
        logistic = self._logistic.search(1 if family.n_dims else n_dims).rough
        slopes = logistic["slopes"] if family.rotatable else rotate_slopes(logistic["slopes"], "promax")
        guessing = {"guessing": logistic["guessing"]} if self.spec.estimates_guessing else {}
        return guessing | dict(family.start(slopes, logistic["intercepts"]))

    def _no_worse_than_below(self, mode: Mode, n_dims: int) -> Mode:
        if n_dims == 1 or not self.spec.family.ladder:
            return mode
        below = self.search(n_dims - 1)
        if n_dims - 1 not in self._modes and mode.loglik > below.rough_loglik + self.roughness:
            return mode
        lower = self.mode(n_dims - 1)
        if mode.loglik >= lower.loglik:
            return mode
        slopes = starts.with_new_axis(below.objective, lower.values)["slopes"]

        def padded(scale: float) -> Values:
            return lower.values | {"slopes": slopes * np.append(np.ones(n_dims - 1), scale)}

        restarted = Search(self.search(n_dims).objective, padded(0.3)).finish()
        return restarted if restarted.loglik >= lower.loglik else replace(lower, values=padded(0))
