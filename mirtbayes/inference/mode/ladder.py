"""Modes of one specification at rising dimension, each started from the one below."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from mirtbayes.classical.rotation import rotate_slopes
from mirtbayes.families.builtin import Logistic
from mirtbayes.families.curves import LinearCurves
from mirtbayes.inference.mode import starts
from mirtbayes.inference.mode.placing import nearest_point, turned_to_prior
from mirtbayes.inference.mode.search import Mode, Search
from mirtbayes.inference.model.likelihood import Values
from mirtbayes.inference.model.objective import Objective
from mirtbayes.inference.model.specification import Specification
from mirtbayes.likelihood import tuning
from mirtbayes.runtime.threads import quiet_blas


class Ladder:
    """`given_starts` replace the usual ones, by number of dimensions."""

    def __init__(self, spec: Specification, given_starts: dict[int, Values] | None = None) -> None:
        self.spec, self._given_starts = spec, given_starts or {}
        self._searches: dict[int, Search] = {}
        self._modes: dict[int, Mode] = {}

    def mode(self, n_dims: int, margin: float = 0.0) -> Mode:
        """`margin` is as for `Search.finish`, and counts the first time only."""
        if n_dims not in self._modes:
            with quiet_blas():
                self._modes[n_dims] = self._no_worse_than_below(self.search(n_dims).finish(margin), n_dims)
        return self._modes[n_dims]

    def search(self, n_dims: int) -> Search:
        if n_dims not in self._searches:
            with quiet_blas():
                objective = Objective(self.spec, n_dims)
                self._searches[n_dims] = Search(objective, self._start(objective))
        return self._searches[n_dims]

    def has_searched(self, n_dims: int) -> bool:
        return n_dims in self._searches

    @property
    def highest_searched(self) -> int:
        return max(self._searches, default=0)

    @property
    def roughness(self) -> float:
        """A gap between rough log-likelihoods so wide that finishing them wouldn't close it."""
        return tuning.ROUGH_ERROR * np.sqrt(max(1, self.spec.responses.size / tuning.USUAL_SIZE))

    @cached_property
    def _logistic(self) -> "Ladder":
        return Ladder(replace(self.spec, family=Logistic(), priors={}))

    def _start(self, objective: Objective) -> Values:
        n_dims = objective.n_dims
        if n_dims in self._given_starts:
            return self._given_starts[n_dims]
        if self._holds_rung_below(objective):
            # From the rough solution, so that a fit is the same whichever rungs below it were finished.
            below = self.search(n_dims - 1)
            return starts.with_new_axis(below.objective, below.rough)
        start = self._fresh_start(n_dims)
        if self.spec.family.rotatable and not objective.symmetry.turns_freely:
            return turned_to_prior(objective, start)
        return start

    def _holds_rung_below(self, objective: Objective) -> bool:
        """A prior that prefers some axes may forbid a zero column, or pull every column away from the rung below."""
        family = self.spec.family
        if objective.n_dims == 1 or not family.ladder:
            return False
        return objective.symmetry.turns_freely if family.rotatable else not self.spec.priors

    def _fresh_start(self, n_dims: int) -> Values:
        family = self.spec.family
        if type(family) is Logistic and n_dims == 1:
            return starts.first_axis(self.spec)
        logistic = self._logistic.search(1 if family.n_dims else n_dims)
        slopes, intercepts = logistic.rough["slopes"], logistic.rough["intercepts"]
        added = {name: value for name, value in logistic.rough.items() if name in ("guessing", "testlet_slopes")}
        if family.rotatable or n_dims == 1:
            added |= starts.population_of(logistic.rough, n_dims)
        elif family.n_dims:  # each factor starts as the one dimension
            effects = {"group_means", "coefficients"} & set(logistic.rough)
            added |= {name: logistic.rough[name].repeat(n_dims, axis=1) for name in effects}
        if not family.rotatable:
            slopes = rotate_slopes(slopes, "promax")
        if family.form == "partial_credit" and isinstance(graded := logistic.rough_curves, LinearCurves):
            flattening, intercepts = starts.as_partial_credit(graded)
            slopes = slopes * flattening[:, None]
            if self.spec.testlets:
                added["testlet_slopes"] = added["testlet_slopes"] * flattening.mean()
        return added | dict(family.start(slopes, intercepts))

    def _no_worse_than_below(self, mode: Mode, n_dims: int) -> Mode:
        objective = self.search(n_dims).objective
        if not self._holds_rung_below(objective):
            return mode
        below = self.search(n_dims - 1)
        if n_dims - 1 not in self._modes and mode.loglik > below.rough_loglik + self.roughness:
            return mode
        lower = self.mode(n_dims - 1)
        if mode.loglik >= lower.loglik:
            return mode
        wider = starts.with_new_axis(below.objective, lower.values)

        def padded(scale: float) -> Values:
            return wider | {"slopes": wider["slopes"] * np.append(np.ones(n_dims - 1), scale)}

        restarted = Search(objective, padded(tuning.RESTART_SCALE)).finish()
        if restarted.loglik >= lower.loglik:
            return restarted
        return replace(lower, values=objective.constrain(nearest_point(objective, padded(0))))
