"""The decision: from one dimension up, keep adding while RLR is below its bound."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from mirtbayes.data.errors import DataError
from mirtbayes.dimensionality import bootstrap, regression
from mirtbayes.dimensionality.conditions import conditions
from mirtbayes.dimensionality.exploration import count_scores, highest_rung, rough_margin
from mirtbayes.dimensionality.populations import count_between_groups, factors_within_groups
from mirtbayes.dimensionality.prospects import Prospects
from mirtbayes.dimensionality.scores.parts import Factors
from mirtbayes.dimensionality.settings import Settings
from mirtbayes.dimensionality.statistics import independence_loglik, pooled_independence_loglik, rlr
from mirtbayes.families.curves import Curves, linear_curves
from mirtbayes.families.flexible import Flexible
from mirtbayes.inference.fit import Fit
from mirtbayes.inference.fitting import map_fit, with_posterior
from mirtbayes.inference.mode.ladder import Ladder
from mirtbayes.inference.model.objective import linear_curves_at
from mirtbayes.inference.posterior.samplers import SamplerSettings

_FAINT = 0.995  # a dimension admitted with this RLR or more could be the curves' shape
_FAR_ABOVE = 3  # times a rough cut
_MOST_RESHAPED_DIMS = 3
_LEAST_RESHAPED_SHARE = 0.75  # of the items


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
    def is_curve_shape(self) -> bool:
        return self.g2_diff_reshaped <= self.g2_cut

    @property
    def retains(self) -> bool:
        return self.g2_diff > self.g2_cut and not self.is_curve_shape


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
        spec = self.ladder.spec
        self._independence = independence_loglik(spec.responses)
        if not self._items_are_related():
            return self
        self.n_dims, self.ending = 1, "limit"
        prospects = Prospects(spec.responses.size, spec.responses.n_items)
        for k in range(1, highest_rung(spec, self.settings)):
            self.tests[k] = self._test(k)
            if not self.tests[k].retains:
                self.ending = "kept"
                break
            self.n_dims = k + 1
            prospects.admit(k + 1, self.tests[k].g2_diff, count_scores(self.ladder))
            if prospects.are_spent(k + 1):
                self.ending = "two minor"
                break
        self.n_dims -= count_between_groups(self.fits[self.n_dims], self._last_cut(self.n_dims))
        return self

    def solutions(self) -> list[Factors]:
        """Of rising dimension within groups, each from the highest rung that has so many."""
        admitted = [1, *(k + 1 for k, test in self.tests.items() if test.retains)]
        found = (factors_within_groups(self.fits[k], self._last_cut(k)) for k in admitted)
        by_dims = {factors.curves.n_dims: factors for factors in found}
        return [by_dims[k] for k in sorted(by_dims) if k <= self.n_dims]

    def _last_cut(self, n_dims: int) -> float:
        """What the last dimension had to exceed."""
        return self.tests[n_dims - 1].g2_cut if n_dims > 1 else 0.0

    def fit(self, n_dims: int) -> Fit:
        if n_dims not in self.fits:
            self.status(f"fitting {n_dims} dimension(s), guessing {self.ladder.spec.guessing.kind}")
            self.ladder.mode(n_dims, self._margin(n_dims))
            # The advice speaks of promax factors, so the scores must too, whatever axes a prior prefers.
            fit = replace(map_fit(self.ladder, n_dims), prior_fixes_axes=False)
            if self.settings.method == "advi":
                fit = self._no_worse_than_below(with_posterior(fit, "advi", self.settings.seed, SamplerSettings()))
            self.fits[n_dims] = fit
        return self.fits[n_dims]

    def _margin(self, n_dims: int) -> float:
        """From the nearer of the tests that this rung takes part in, where rough fits have been explored."""
        if n_dims == 1 or n_dims > self.ladder.highest_searched:
            return 0.0
        margin = rough_margin(self.ladder, n_dims - 1, self.settings)
        if n_dims < self.ladder.highest_searched:
            return min(abs(margin), abs(rough_margin(self.ladder, n_dims, self.settings)))
        return margin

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
        gain = 2 * (self.fit(1).loglik - pooled_independence_loglik(responses))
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
        null = self.fit(k)
        gain = 2 * (self.fit(k + 1).loglik - null.loglik)
        cut, bound, replicates = self._cut(null, gain)
        observed, lowest = rlr(null.loglik, np.array([gain, cut]), self._independence).tolist()
        test = Test(gain, cut, observed, lowest, bound, replicates)
        if test.retains and test.rlr >= _FAINT and null.spec.is_built_in_ladder and k <= _MOST_RESHAPED_DIMS:
            return replace(test, g2_diff_reshaped=self._reshaped_gain(k))
        return test

    def _cut(self, null: Fit, gain: float) -> tuple[float, str, int]:
        """What the G² difference must exceed, where that comes from, and the bootstrap's replicates."""
        spec, asked, alpha, lowest = null.spec, self.settings.bound, self.settings.alpha, 0.0
        if spec.is_built_in_ladder:
            features = conditions(spec, linear_curves_at(spec, null.n_dims, null.values))
            outside = regression.out_of_range(spec.responses, features, alpha)
            rough = regression.rough_cut(spec.added_parameters(null.n_dims))
            if asked == "auto" and outside and gain > _FAR_ABOVE * rough * (1 + features["weight_leverage"] ** 2):
                return rough, "rule of thumb (the gain is far above any bound)", 0
            if outside and spec.patterns.has_very_few_persons:
                # A spare dimension can then fit one person's answers perfectly, which replicates seldom find.
                lowest = rough
                if asked == "auto" and gain < lowest:
                    return lowest, "rule of thumb (far more items than persons)", 0
        elif asked == "regression":
            raise DataError(
                "The regression bound is calibrated for the built-in families and their own priors. Use bound='auto'."
            )
        else:
            outside = "a model of your own"
        if asked == "regression" or (asked == "auto" and not outside):
            source = f"regression (extrapolated: {outside})" if outside else "regression"
            return float(regression.null_cut(features, alpha)), source, 0
        cut, replicates = self._bootstrap(null.curves, gain, f"bootstrapping {null.n_dims} dimension(s)")
        return (
            max(cut, lowest),
            f"bootstrap (the regression doesn't cover {outside})" if asked == "auto" else "bootstrap",
            replicates,
        )

    def _reshaped_gain(self, k: int) -> float:
        """The G² difference when the curves may bend. That family has no testlets, so one item stands for each."""
        spec, n_items = self.ladder.spec, self.ladder.spec.responses.n_items
        others = [item for positions in spec.testlets.positions for item in positions[1:]]
        kept = np.delete(np.arange(n_items), others)
        if len(kept) < _LEAST_RESHAPED_SHARE * n_items or spec.family.form != "graded":
            return np.nan
        self.status(f"testing whether dimension {k + 1} is only the curves' shape")
        flexible = Ladder(replace(spec.on(spec.responses.take(items=kept)), family=Flexible()))
        try:
            return -2 * (flexible.mode(k).loglik - flexible.mode(k + 1).loglik) * (n_items - k) / (len(kept) - k)
        except DataError:  # too many nodes for a family without kernels: the plain test stands
            return np.nan
