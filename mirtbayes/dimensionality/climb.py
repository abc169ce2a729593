"""The decision: from one dimension up, keep adding while RLR is below its bound."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from mirtbayes.data.errors import DataError
from mirtbayes.dimensionality import bootstrap, regression
from mirtbayes.dimensionality.conditions import conditions
from mirtbayes.dimensionality.settings import Settings
from mirtbayes.dimensionality.statistics import independence_loglik, rlr
from mirtbayes.families.curves import Curves, linear_curves
from mirtbayes.families.flexible import Flexible
from mirtbayes.inference.fit import Fit
from mirtbayes.inference.fitting import map_fit, with_posterior
from mirtbayes.inference.mode.ladder import Ladder
from mirtbayes.inference.model.objective import linear_curves_at
from mirtbayes.inference.posterior.samplers import SamplerSettings

MINOR = 0.95  # a dimension is minor when the RLR that admits it is at least this
_FAINT = 0.995  # and from here it could be the curves' shape
_MOST_RESHAPED_DIMS = 3


@dataclass(frozen=True)
class Test:
    """Of k dimensions against k + 1."""

    g2_diff: float
    g2_cut: float
    rlr: float
    rlr_bound: float
    bound: str
    replicates: int = 0
    g2_diff_reshaped: float = np.nan

    @property
    def next_dim(self) -> str:
        if self.g2_diff <= self.g2_cut:
            return "not needed"
        if self.g2_diff_reshaped <= self.g2_cut:
            return "curve shape"
        return "minor" if self.rlr >= MINOR else "major"

    @property
    def retains(self) -> bool:
        return self.next_dim in ("major", "minor")


@dataclass
class Climb:
    ladder: Ladder
    settings: Settings
    status: Callable[[str], object]
    fits: dict[int, Fit] = field(default_factory=dict)
    tests: dict[int, Test] = field(default_factory=dict)
    n_dims: int = 0
    ending: str = "independent"  # or "kept", "two minor", "limit"

    def run(self) -> "Climb":
        self._independence = independence_loglik(self.ladder.spec.responses)
        if not self._items_are_related():
            return self
        self.n_dims, self.ending = 1, "limit"
        for k in range(1, min(self.settings.max_dims, self.ladder.spec.most_dims() - 1) + 1):
            self.tests[k] = self._test(k)
            if not self.tests[k].retains:
                self.ending = "kept"
                break
            self.n_dims = k + 1
            if k > 1 and self.tests[k - 1].next_dim == self.tests[k].next_dim == "minor":
                self.ending = "two minor"
                break
        return self

    def fit(self, n_dims: int) -> Fit:
        if n_dims not in self.fits:
            self.status(f"fitting {n_dims} dimension(s), guessing {self.ladder.spec.guessing.kind}")
            fit = map_fit(self.ladder, n_dims)
            if self.settings.method == "advi":
                fit = self._no_worse_than_below(with_posterior(fit, "advi", self.settings.seed, SamplerSettings()))
            self.fits[n_dims] = fit
        return self.fits[n_dims]

    def _no_worse_than_below(self, fit: Fit) -> Fit:
        """A spare dimension's posterior mean can fit worse than leaving that dimension empty."""
        below = self.fits.get(fit.n_dims - 1)
        if below is None or fit.loglik >= below.loglik:
            return fit
        return replace(
            fit, values=below.values | {"slopes": np.pad(below.values["slopes"], ((0, 0), (0, 1)))}, loglik=below.loglik
        )

    def _items_are_related(self) -> bool:
        responses = self.ladder.spec.responses
        gain = 2 * (self.fit(1).loglik - self._independence)
        if gain > 6 * responses.n_items + 60:  # independent items gain under 2 each
            return True
        intercepts = special.logit(responses.passing_shares)
        null = linear_curves(np.zeros((responses.n_items, 0)), intercepts, cells=responses.cells)
        cut, _ = self._bootstrap(null, gain, "testing independence")
        return gain > cut

    def _bootstrap(self, null: Curves, gain: float, doing: str) -> tuple[float, int]:
        alpha, seed = self.settings.alpha, self.settings.seed
        return bootstrap.null_cut(self.ladder, null, gain, alpha, seed, lambda: self.status(doing))

    def _test(self, k: int) -> Test:
        spec, settings, null = self.ladder.spec, self.settings, self.fit(k)
        gain = 2 * (self.fit(k + 1).loglik - null.loglik)
        is_standard = spec.is_built_in_ladder
        if settings.bound == "regression" and not is_standard:
            raise DataError(
                "The regression bound is calibrated for the logistic family and its own priors. Use bound='auto'."
            )
        features = conditions(spec, linear_curves_at(spec, k, null.values)) if is_standard else {}
        outside = (
            regression.out_of_range(spec.responses, features, settings.alpha) if is_standard else "a model of your own"
        )
        if settings.bound == "regression" or (settings.bound == "auto" and not outside):
            cut, replicates = regression.null_cut(features, settings.alpha), 0
            bound = "regression" + f" (extrapolated: {outside})" * bool(outside)
        else:
            cut, replicates = self._bootstrap(null.curves, gain, f"bootstrapping {k} dimension(s)")
            bound = "bootstrap" + f" (the regression doesn't cover {outside})" * (settings.bound == "auto")
        observed, lowest = rlr(null.loglik, np.array([gain, cut]), self._independence).tolist()
        test = Test(gain, float(cut), observed, lowest, bound, replicates)
        if test.retains and test.rlr >= _FAINT and is_standard and k <= _MOST_RESHAPED_DIMS:
            return replace(test, g2_diff_reshaped=self._reshaped_gain(k))
        return test

    def _reshaped_gain(self, k: int) -> float:
        self.status(f"testing whether dimension {k + 1} is only the curves' shape")
        flexible = Ladder(replace(self.ladder.spec, family=Flexible()))
        try:
            return -2 * (flexible.mode(k).loglik - flexible.mode(k + 1).loglik)
        except DataError:  # too many nodes for a family without kernels: the plain test stands
            return np.nan
