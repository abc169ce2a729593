"""The fits and factor analyses that the indices share, and the ways of reading a number of dimensions from them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from mirtbayes.classical import detect, parallel, polychoric, velicer
from mirtbayes.classical.factoring import Factoring
from mirtbayes.data.errors import DataError
from mirtbayes.dimensionality import regression, statistics
from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.dimensionality.conditions import kao_predictors
from mirtbayes.inference.fit import Fit
from mirtbayes.inference.fitting import map_fit
from mirtbayes.inference.mode.ladder import Ladder
from mirtbayes.inference.model.guessing import guessing_for

LEVEL = 0.05  # of every test
CLOSE_FIT = 0.05  # RMSEA
_USUAL_MOST_DIMS = 5  # an index is followed further only if the verdict went further
_MOST_PARTIALLED = 20  # components, for MAP
_N_SAMPLES = 40  # for parallel analysis
# Past these sizes an index would take more than a few seconds.
_MOST_CELLS_REFITTED, _MOST_ITEMS_REFITTED = 2e6, 500
_MOST_MATRIX_WORK, _MOST_PARALLEL_WORK = 1e9, 2e9  # nanoseconds
_MOST_WLS_WORK = 2e10
_MOST_ITEMS_FACTORED = 250
_MOST_DETECT_WORK = 3e8
_MOST_PERSONS_DETECTED = 50_000  # more would change little


class Decision(NamedTuple):
    n_dims: int
    at_least: bool = False


class Evidence:
    """What the indices share, under one guessing model."""

    def __init__(self, result: Assessment, corrected: bool) -> None:
        self.result, self.corrected, self.responses = result, corrected, result.responses
        self._is_chosen = corrected == (result.guessing != "none")
        self._fits = dict(result.fits) if self._is_chosen else {}
        spec = result.fit.spec
        if not self._is_chosen and corrected:
            spec = replace(spec, guessing=guessing_for(self.responses, "estimate"))
        elif not self._is_chosen:
            spec = spec.without_guessing()
        self._ladder = Ladder(spec)
        self._most_tested = max(min(result.settings.max_dims, _USUAL_MOST_DIMS), result.n_dims)
        self._top = min(max(result.fits), spec.most_dims())

    @property
    def side(self) -> str:
        return "corrected" if self.corrected else "uncorrected"

    def fit(self, n_dims: int) -> Fit:
        if n_dims not in self._fits:
            _afford(self.responses.answered.sum() / self.responses.weights.mean(), _MOST_CELLS_REFITTED)
            _afford(self.responses.n_items, _MOST_ITEMS_REFITTED)
            self._fits[n_dims] = map_fit(self._ladder, n_dims)
        return self._fits[n_dims]

    @cached_property
    def _pair_work(self) -> float:
        """Nanoseconds to get the polychorics and their eigenvalues from the cross-tables. Gaps take many passes."""
        responses = self.responses
        work = 350 * responses.cells.n_steps**2 + 0.15 * responses.n_items**3
        if work < _MOST_MATRIX_WORK and not responses.seen_together.all():
            work += 15 * responses.n_items**3
        return work

    def _afford_samples(self, n_rounds: int) -> None:
        drawing = 20 * self.responses.n_persons * self.responses.n_items
        _afford(n_rounds * _N_SAMPLES * (drawing + self._pair_work), _MOST_PARALLEL_WORK)

    @cached_property
    def factoring(self) -> Factoring:
        _afford(self._pair_work, _MOST_MATRIX_WORK)
        guessing = np.zeros(self.responses.n_items)
        if self.corrected:
            guessing = self.fit(max(self.result.n_dims, 1)).curves.guessing
        return Factoring(polychoric.estimate(self.responses, guessing))

    @cached_property
    def plain_parallel(self) -> parallel.ParallelAnalysis:
        self._afford_samples(1)
        return parallel.plain(self.factoring, _N_SAMPLES, self.result.settings.seed)

    @cached_property
    def sequential_parallel(self) -> Decision:
        self._afford_samples(self.result.n_dims + 1)
        most = self._most_tested + 1
        found = parallel.sequential(self.factoring, _N_SAMPLES, self.result.settings.seed, most)
        return Decision(found.n_dims, found.n_dims > 0 and found.table["threshold"].count() == found.n_dims)

    def above(self, eigenvalue: float) -> Decision:
        return Decision(int((self.factoring.polychorics.eigenvalues > eigenvalue).sum()))

    def minimum_average_partial(self) -> Decision:
        most = min(_MOST_PARTIALLED, self.responses.n_items - 2)
        best = int(velicer.average_partials(self.factoring.polychorics, most).argmin())
        return Decision(best, best == most)

    def detected(self) -> Decision | None:
        """DETECT assumes no curve, so it has no correction for guessing. It stands on the verdict's side."""
        if not self._is_chosen:
            return None
        seed, cells = self.result.settings.seed, self.responses.cells
        sample = self.responses.sample(_MOST_PERSONS_DETECTED, np.random.default_rng(seed))
        most_points = np.einsum("pi,i->p", sample.observed, cells.n_categories - 1).max()
        _afford(most_points * cells.n_cells**2, _MOST_DETECT_WORK)
        if detect.has_too_little(sample):
            raise DataError("too few items or persons")
        return Decision(detect.explore(sample, seed).n_dims)

    def statistic(self, method: str, n_dims: int, name: str) -> float:
        if method == "noharm":
            self._require_two_categories()
        _afford(self.responses.n_items, _MOST_ITEMS_FACTORED)
        if method.startswith("wls"):
            n_pairs = len(self.factoring.pairs[0])
            _afford(n_pairs**2 * max(len(self.responses.values), 2 * n_pairs), _MOST_WLS_WORK)
        return self.factoring.fit(method, n_dims).statistics[name]

    def first_factored(self, suffices: Callable[[int], bool], needs_next: bool = False) -> Decision:
        """Among the numbers of factors that can be tested: by their own degrees of freedom, or against one more."""

        def can_be_tested(k: int) -> bool:
            return self.factoring.df(k + 1) >= 0 if needs_next else self.factoring.df(k) >= 1

        last = self._most_tested
        return _first(filter(can_be_tested, range(1, last + 1)), suffices)

    def reduction(self, method: str, name: str, least: float) -> Decision:
        return self.first_factored(
            lambda k: self.statistic(method, k + 1, name) >= (1 - least) * self.statistic(method, k, name), True
        )

    def passes(self, method: str) -> Decision:
        return self.first_factored(lambda k: self.statistic(method, k, "p_value") > LEVEL)

    def is_close(self, method: str) -> Decision:
        return self.first_factored(lambda k: self.statistic(method, k, "rmsea") <= CLOSE_FIT)

    def wls_difference(self, method: str) -> Decision:
        def p_value(k: int) -> float:
            gain = self.statistic(method, k, "chisq") - self.statistic(method, k + 1, "chisq")
            return self.factoring.wlsmv_difference(k) if method == "wlsmv" else self._nominal_p(gain, k)

        return self.first_factored(lambda k: p_value(k) > LEVEL, True)

    def g2_difference(self) -> Decision:
        return _first(
            range(1, self._top),
            lambda k: self._nominal_p(2 * (self.fit(k + 1).loglik - self.fit(k).loglik), k) > LEVEL,
        )

    def g2(self, suffices: Callable[[float, float], bool]) -> Decision:
        if self.result.table["g2_p"].isna().all():
            raise DataError("the table of answer patterns is too sparse")
        saturated, cells = statistics.saturated(self.responses)
        return _first(
            range(1, self._top + 1),
            lambda k: suffices(2 * (saturated - self.fit(k).loglik), cells - self.fit(k).n_params),
        )

    def smallest(self, criterion: str) -> Decision:
        best = min(range(1, self._top + 1), key=lambda k: getattr(self.fit(k), criterion))
        return Decision(best, best == self._top)

    def kao_rule(self) -> Decision:
        self._require_two_categories()
        if self._ladder.spec.testlets:
            raise DataError("not calibrated for testlets")
        independence = statistics.independence_loglik(self.responses)

        def suffices(k: int) -> bool:
            fit, sizes = self.fit(k), {"S": self.responses.size, "T": self.responses.n_items}
            observed = statistics.rlr(fit.loglik, 2 * (self.fit(k + 1).loglik - fit.loglik), independence)
            predictors = kao_predictors(fit.slopes.to_numpy(), fit.intercepts.to_numpy()) | sizes
            return bool(observed >= regression.kao_bound(predictors, k))

        return _first(range(1, min(self._top, len(regression.KAO_FORMS) + 1)), suffices)

    def verdict(self) -> Decision | None:
        return Decision(self.result.n_dims, self.result.capped) if self._is_chosen else None

    def _require_two_categories(self) -> None:
        if not self.responses.cells.all_binary:
            raise DataError("defined only for items with two categories")

    def _nominal_p(self, gain: float, n_dims: int) -> float:
        return float(special.chdtrc(self.responses.n_items - n_dims, max(gain, 0)))


def _afford(size: float, most: float) -> None:
    if size > most:
        raise DataError("too costly at this size")


def _first(candidates: Iterable[int], suffices: Callable[[int], bool]) -> Decision:
    k = 0
    for k in candidates:
        if suffices(k):
            return Decision(k)
    return Decision(k + 1, True)
