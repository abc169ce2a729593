"""What each classical index decides, with and without the correction for guessing."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from mirtbayes.classical import parallel, polychoric
from mirtbayes.classical.factoring import Factoring, rmsea
from mirtbayes.data.errors import DataError, listed
from mirtbayes.dimensionality import regression, statistics
from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.dimensionality.conditions import kao_predictors
from mirtbayes.dimensionality.guessing import diagnostic_table
from mirtbayes.dimensionality.verdict import count
from mirtbayes.inference.fit import Fit
from mirtbayes.inference.fitting import map_fit
from mirtbayes.inference.mode.ladder import Ladder
from mirtbayes.inference.model.specification import specify
from mirtbayes.runtime.threads import quiet_blas

_LEVEL, _CLOSE_FIT, _N_SAMPLES = 0.05, 0.05, 40
# Past these sizes an index would take more than a few seconds.
_MOST_CELLS_REFITTED, _MOST_CELLS_SIMULATED, _MOST_WLS_WORK, _MOST_ITEMS_FACTORED = 2e6, 1e6, 2e10, 250
VERDICT = "RLR (the verdict)"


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
        other = specify(self.responses, "estimate") if corrected else specify(self.responses)
        self._ladder = Ladder(spec if self._is_chosen else replace(other, family=spec.family))
        self._top = min(max(result.fits), self._ladder.spec.most_dims())

    def fit(self, n_dims: int) -> Fit:
        if n_dims not in self._fits:
            _afford(self.responses.answered.sum() / self.responses.weights.mean(), _MOST_CELLS_REFITTED)
            self._fits[n_dims] = map_fit(self._ladder, n_dims)
        return self._fits[n_dims]

    @cached_property
    def factoring(self) -> Factoring:
        guessing = (
            self.fit(max(self.result.n_dims, 1)).curves.guessing if self.corrected else np.zeros(self.responses.n_items)
        )
        return Factoring(polychoric.estimate(self.responses, guessing))

    @cached_property
    def plain_parallel(self) -> parallel.ParallelAnalysis:
        _afford(self.responses.n_persons * self.responses.n_items, _MOST_CELLS_SIMULATED)
        return parallel.plain(self.factoring, _N_SAMPLES, self.result.settings.seed)

    def sequential_parallel(self) -> Decision:
        _afford(self.responses.n_persons * self.responses.n_items, _MOST_CELLS_SIMULATED)
        most = self.result.settings.max_dims + 1
        found = parallel.sequential(self.factoring, _N_SAMPLES, self.result.settings.seed, most)
        return Decision(found.n_dims, found.n_dims > 0 and found.table["threshold"].count() == found.n_dims)

    def above(self, eigenvalue: float) -> Decision:
        return Decision(int((self.factoring.polychorics.eigenvalues > eigenvalue).sum()))

    def statistic(self, method: str, n_dims: int, name: str) -> float:
        _afford(self.responses.n_items, _MOST_ITEMS_FACTORED)
        if method.startswith("wls"):
            n_pairs = len(self.factoring.pairs[0])
            _afford(n_pairs**2 * max(len(self.responses.values), 2 * n_pairs), _MOST_WLS_WORK)
        return self.factoring.fit(method, n_dims).statistics[name]

    def first_factored(self, suffices: Callable[[int], bool], needs_next: bool = False) -> Decision:
        last = max(self.result.settings.max_dims, self.result.n_dims)
        return _first((k for k in range(1, last + 1) if self.factoring.df(k + needs_next) >= 1 - needs_next), suffices)

    def reduction(self, method: str, name: str, least: float) -> Decision:
        return self.first_factored(
            lambda k: self.statistic(method, k + 1, name) >= (1 - least) * self.statistic(method, k, name), True
        )

    def passes(self, method: str) -> Decision:
        return self.first_factored(lambda k: self.statistic(method, k, "p_value") > _LEVEL)

    def is_close(self, method: str) -> Decision:
        return self.first_factored(lambda k: self.statistic(method, k, "rmsea") <= _CLOSE_FIT)

    def wls_difference(self, method: str) -> Decision:
        def p_value(k: int) -> float:
            gain = self.statistic(method, k, "chisq") - self.statistic(method, k + 1, "chisq")
            return self.factoring.wlsmv_difference(k) if method == "wlsmv" else self._nominal_p(gain, k)

        return self.first_factored(lambda k: p_value(k) > _LEVEL, True)

    def g2_difference(self) -> Decision:
        return _first(
            range(1, self._top),
            lambda k: self._nominal_p(2 * (self.fit(k + 1).loglik - self.fit(k).loglik), k) > _LEVEL,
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
        independence = statistics.independence_loglik(self.responses)

        def suffices(k: int) -> bool:
            fit, sizes = self.fit(k), {"S": self.responses.size, "T": self.responses.n_items}
            observed = statistics.rlr(fit.loglik, 2 * (self.fit(k + 1).loglik - fit.loglik), independence)
            predictors = kao_predictors(fit.slopes.to_numpy(), fit.intercepts.to_numpy()) | sizes
            return bool(observed >= regression.kao_bound(predictors, k))

        return _first(range(1, min(self._top, len(regression.KAO_FORMS) + 1)), suffices)

    def verdict(self) -> Decision | None:
        return Decision(self.result.n_dims, self.result.capped) if self._is_chosen else None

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


INDICES: dict[str, tuple[str, Callable[[Evidence], Decision | None]]] = {
    VERDICT: ("RLR not below its calibrated bound", Evidence.verdict),
    "Kao's RLR rule": ("RLR regressed directly; refitted for 25-50 items, N 2000-6000", Evidence.kao_rule),
    "AIC": ("smallest", lambda e: e.smallest("aic")),
    "BIC": ("smallest", lambda e: e.smallest("bic")),
    "G² difference": ("nominal χ², p > .05", Evidence.g2_difference),
    "G²": ("p > .05", lambda e: e.g2(lambda g2, df: special.chdtrc(df, max(g2, 0)) > _LEVEL)),
    "G² RMSEA": ("at most .05", lambda e: e.g2(lambda g2, df: rmsea(g2, df, e.responses.size) <= _CLOSE_FIT)),
    "Eigenvalues": ("above 1", lambda e: e.above(1)),
    "Proportion of variance": ("above 5%", lambda e: e.above(0.05 * e.responses.n_items)),
    "Parallel analysis": ("above 95% of independent items'", lambda e: Decision(e.plain_parallel.n_dims)),
    "Sequential parallel analysis": ("above 95% of the k-factor fit's", Evidence.sequential_parallel),
    "RMSR reduction": ("MINRES RMSR falls by 10%", lambda e: e.reduction("minres", "rmsr", 0.1)),
    "WLS χ²": ("p > .05", lambda e: e.passes("wls")),
    "WLS χ² difference": ("p > .05", lambda e: e.wls_difference("wls")),
    "WLS RMSEA": ("at most .05", lambda e: e.is_close("wls")),
    "WLSMV χ²": ("p > .05", lambda e: e.passes("wlsmv")),
    "WLSMV χ² difference": ("p > .05", lambda e: e.wls_difference("wlsmv")),
    "WLSMV RMSEA": ("at most .05", lambda e: e.is_close("wlsmv")),
    "NOHARM χ²": ("approximate χ², p > .05", lambda e: e.passes("noharm")),
    "NOHARM IFI": ("sum of squares falls by 20%", lambda e: e.reduction("noharm", "sum_of_squares", 0.2)),
    "NOHARM mean absolute residual": ("falls by 10%", lambda e: e.reduction("noharm", "mean_absolute_residual", 0.1)),
    "NOHARM mean squared residual": (
        "its root is at most 4/√N",
        lambda e: e.first_factored(
            lambda k: e.statistic("noharm", k, "mean_squared_residual") <= 16 / e.responses.size
        ),
    ),
    "NOHARM Tanaka": ("at least .95", lambda e: e.first_factored(lambda k: e.statistic("noharm", k, "tanaka") >= 0.95)),
}
_SIDES = ("uncorrected", "corrected")


def decide(sides: tuple[Evidence, Evidence], names: Iterable[str] = INDICES) -> pd.DataFrame:
    """A row for each index. ``*_at_least`` marks an index that rejected every model that was tried."""
    rows = {}
    for name in names:
        rule, index = INDICES[name]
        row: dict[str, object] = {"rule": rule, "note": ""}
        for side, evidence in zip(_SIDES, sides):
            try:
                with quiet_blas():
                    decision = index(evidence)
            except DataError as reason:
                decision, row["note"] = None, f"left out: {reason}"
            row |= {side: decision and decision.n_dims, f"{side}_at_least": bool(decision and decision.at_least)}
        rows[name] = row
    columns = [*_SIDES, "rule", "note", *(f"{side}_at_least" for side in _SIDES)]
    return pd.DataFrame.from_dict(rows, "index")[columns].astype(dict.fromkeys(_SIDES, "Int64")).rename_axis("index")


def _agreement(indices: pd.DataFrame, result: Assessment) -> str:
    """One sentence on whether the indices side with the verdict and, if not, the likely reason."""
    side = _SIDES[result.guessing != "none"]
    others = indices.drop(VERDICT).dropna(subset=side)
    decided, open_ended = others[side], others[f"{side}_at_least"]
    fewer = decided[(decided < result.n_major) & ~open_ended]
    more = decided[(decided > result.n_dims) & (not result.capped)]
    reasons = []
    if result.guessing != "none" and (others["uncorrected"] > decided).sum() > (others["uncorrected"] < decided).sum():
        reasons.append("uncorrected indices take guessing for a dimension")
    if result.n_dims > result.n_major and decided.nunique() > 1:
        reasons.append("tests count the minor dimensions while rules of size don't")
    if len(more):
        reasons.append(f"those that say more ({listed(more.index, 3)}) take noise for a dimension")
    if len(fewer):
        reasons.append(
            f"those that say fewer ({listed(fewer.index, 3)}) overlook dimensions that are small or correlated"
        )
    if not reasons:
        return f"The other indices agree with the verdict of {count(result.n_dims, 'dimension')}."
    tally = f"{len(decided) - len(more) - len(fewer)} of {len(decided)} {side} ones fit the verdict"
    return f"The indices disagree ({tally}), probably because {'; and '.join(reasons)}."


def formatted(indices: pd.DataFrame) -> pd.DataFrame:
    columns = {
        side: [
            "" if pd.isna(n) else f"{n}{'+' * at_least}"
            for n, at_least in zip(indices[side], indices[f"{side}_at_least"])
        ]
        for side in _SIDES
    }
    return pd.DataFrame(
        {"index": indices.index}
        | columns
        | {"rule": indices["note"].where(indices["note"] != "", indices["rule"]).to_numpy()}
    )


def as_text(indices: pd.DataFrame) -> str:
    table = formatted(indices)
    return "\n".join(
        f"{name:<30}{plain:>12}{corrected:>10}  {rule}"
        for name, plain, corrected, rule in [table.columns, *table.to_numpy()]
    )


class IndexedAssessment(Assessment):
    """An assessment with the further evidence that is computed when first asked for."""

    @cached_property
    def evidence(self) -> tuple[Evidence, Evidence]:
        return Evidence(self, corrected=False), Evidence(self, corrected=True)

    @cached_property
    def indices(self) -> pd.DataFrame:
        """What each other index decides. Computed on first use, so the verdict never waits for it."""
        return decide(self.evidence)

    @property
    def agreement(self) -> str:
        """One sentence on whether `indices` side with the verdict."""
        return _agreement(self.indices, self)

    @cached_property
    def guessing_table(self) -> pd.DataFrame:
        """Yeh's diagnostic: each item's proportion correct among low scorers and by total score."""
        return diagnostic_table(self.responses)
