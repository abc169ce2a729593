"""A whole assessment: choosing the model, climbing, judging the scores, and checking."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from importlib.metadata import version
from math import comb

import numpy as np
import pandas as pd

from mirtbayes.data.errors import DataError
from mirtbayes.data.responses import Finding, Responses
from mirtbayes.data.screening import require_linked
from mirtbayes.dimensionality import statistics
from mirtbayes.dimensionality.checks import PredictiveCheck, check, require_checkable
from mirtbayes.dimensionality.climb import Climb, Test
from mirtbayes.dimensionality.populations import BOOKLETS, count_between_groups
from mirtbayes.dimensionality.preparation import Preparation
from mirtbayes.dimensionality.prospects import FEWEST_FOR_A_SECOND, blind_spot
from mirtbayes.dimensionality.scores.advice import ScoreAdvice, advise
from mirtbayes.dimensionality.scores.scoring_model import in_order_of_factors, scoring_fit
from mirtbayes.dimensionality.settings import Settings
from mirtbayes.dimensionality.speededness import Speededness
from mirtbayes.inference.fit import Fit
from mirtbayes.inference.fitting import with_posterior
from mirtbayes.inference.model.specification import Specification
from mirtbayes.inference.posterior.samplers import SamplerSettings

FEWEST_PERSONS = 10
_QUICK_ANSWERS, _QUICK_PAIRS = 15_000, 800  # up to here the predictive checks take about a second


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    settings: Settings
    n_dims: int
    ending: str
    fits: dict[int, Fit]
    tests: dict[int, Test]
    checks: dict[int, PredictiveCheck]
    guessing_gain: float | None  # the evidence, where the guessing model was chosen from the data or a sample of it
    versions: dict[str, str]
    advice: ScoreAdvice
    declared_testlets: tuple[str, ...]  # their names
    speededness: Speededness | None

    @property
    def n_major(self) -> int:
        """The number of scores worth reporting."""
        return self.advice.n_scores

    @property
    def testlets(self) -> dict[str, tuple[str, ...]]:
        """The items of each testlet, declared and found."""
        return dict(self.fit.spec.testlets.members)

    @property
    def subscores(self) -> pd.DataFrame:
        """A row for each part of the test: ``n_items``, ``reliability``, ``added_value`` and ``report``."""
        return self.advice.subscores

    @property
    def omega_h(self) -> float:
        """The share of the total score's variance that is due to a general factor."""
        return self.advice.omega_h

    @property
    def ecv(self) -> float:
        """The general factor's share of the items' common variance."""
        return self.advice.ecv

    @property
    def booklets_as_groups(self) -> bool:
        """Whether booklets were found to differ in ability, and that explained a dimension."""
        return any(finding.kind == BOOKLETS for finding in self.responses.findings)

    @property
    def n_between_groups(self) -> int:
        """The fitted dimensions that are only differences between groups in the items' difficulty."""
        return len(self._steps_between_groups)

    @property
    def blind_spot(self) -> str:
        """What the sample is too small to show: "any" further dimension, a "short" subtest, or nothing."""
        if self.n_dims and self.responses.size < FEWEST_FOR_A_SECOND and not self.tests:
            return "any"
        return blind_spot(self.fit, self.tests[self.n_dims].g2_cut) if self.ending == "kept" else ""

    @property
    def undecided(self) -> bool:
        """Whether the data leave the number of scores open, so that `n_major` is only the best guess."""
        return self.ending == "limit" or self.advice.close_call or bool(self.blind_spot)

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Screening's, but for its doubts about reversed items, which the verdict settles from the model."""
        is_settled = self.n_dims > 0 and bool(self.advice.reversed_items)
        return tuple(each for each in self.responses.findings if not (is_settled and each.kind == "reversed"))

    @property
    def capped(self) -> bool:
        """Whether the climb ended early, so that `n_dims` is a lower limit."""
        return self.ending in ("two minor", "limit")

    @property
    def fit(self) -> Fit:
        """The model with `n_dims` dimensions."""
        return self.fits[max(self.n_dims, 1)]

    @cached_property
    def major_fit(self) -> Fit:
        """The model with a dimension for each score to report."""
        return scoring_fit(self.fits, self.advice, self.speededness)

    @property
    def responses(self) -> Responses:
        return self.fit.responses

    @property
    def n_persons(self) -> int:
        return self.responses.n_persons

    @property
    def n_items(self) -> int:
        return self.responses.n_items

    @property
    def guessing(self) -> str:
        """``"none"``, ``"fixed"`` or ``"estimated"``."""
        return self.fit.spec.guessing.kind

    @property
    def table(self) -> pd.DataFrame:
        """One row for each fitted k. RLR, its bound and the G² difference compare k with k + 1."""
        names = ["loglik", "n_params", "aic", "bic", "converged"]
        table = pd.DataFrame({name: {k: getattr(fit, name) for k, fit in sorted(self.fits.items())} for name in names})
        if self.settings.method != "advi":  # the rows are the modes'; a sampler's problems are in the warnings
            table["converged"] = [self.fits[k].found_mode for k in table.index]
        saturated, cells = statistics.saturated(self.responses)
        table["r2"] = statistics.estrella_r2(
            table["loglik"], statistics.independence_loglik(self.responses), self.responses.size
        )
        table["g2"], table["g2_df"] = 2 * (saturated - table["loglik"]), cells - table["n_params"]
        table["g2_p"] = statistics.p_value_unless_sparse(table["g2"], table["g2_df"], self.responses.size / (cells + 1))
        blank = dict.fromkeys(Test.__annotations__, np.nan) | {"bound": "", "replicates": 0, "next_dim": ""}
        tests = {k: asdict(test) | {"next_dim": self._next_dim(k)} for k, test in self.tests.items()}
        table = table.join(pd.DataFrame([tests.get(k, blank) for k in table.index], table.index))
        first = ["loglik", "n_params", "r2", "rlr", "rlr_bound", "next_dim", "g2", "g2_df", "g2_p", "g2_diff", "g2_cut"]
        return table[list(dict.fromkeys([*first, *table]))].rename_axis("n_dims")

    def _next_dim(self, k: int) -> str:
        if not self.tests[k].retains:
            return "curve shape" if self.tests[k].is_curve_shape else "not needed"
        if k in self._steps_between_groups:
            return "groups"
        n_within = k - sum(step < k for step in self._steps_between_groups)
        return "major" if n_within < self.n_major else "minor"

    @cached_property
    def _steps_between_groups(self) -> list[int]:
        """The k whose next rung adds a dimension that lies between groups."""
        steps = [k for k, test in self.tests.items() if test.retains]
        counts = [0, *(count_between_groups(self.fits[k + 1], self.tests[k].g2_cut) for k in steps)]
        return sorted(steps, key=lambda k: counts[k - 1] - counts[k])[: counts[-1]]


def assess(
    spec: Specification,
    automatic: bool,
    settings: Settings,
    status: Callable[[str], object] = str,
    subscales: Mapping[str, Sequence[str]] | None = None,
) -> Assessment:
    """With `automatic`, `spec` estimates guessing, and the data decide whether to keep that."""
    automatic = automatic and spec.estimates_guessing
    _require_assessable(spec.without_guessing() if automatic else spec)
    if settings.check:
        require_checkable(spec.responses)
    ladder, gain, speededness = Preparation(automatic, settings, subscales or {}, status).run(spec)
    climb = Climb(ladder, settings, status).run()
    fits, k = dict(climb.fits), climb.n_dims
    advice = ScoreAdvice(0)
    if k:
        advice = in_order_of_factors(advise(ladder.spec, climb.solutions(), subscales), fits)
    if k and settings.method in ("laplace", "nuts"):
        status(f"{settings.method} for {k} dimension(s)")
        fits[k] = with_posterior(fits[k], settings.method, settings.seed, SamplerSettings())
    checks = {}
    if settings.check or (settings.check is None and _is_quick_to_check(spec.responses)):
        for n_dims in range(max(k - 1, 1), k + 1):
            status(f"checking {n_dims} dimension(s)")
            checks[n_dims] = check(fits[n_dims], seed=settings.seed)
    return Assessment(
        settings=settings,
        n_dims=k,
        ending=climb.ending,
        fits=fits,
        tests=climb.tests,
        checks=checks,
        guessing_gain=gain,
        versions=dict(_versions()),
        advice=advice,
        declared_testlets=tuple(spec.testlets.members),
        speededness=speededness,
    )


def _is_quick_to_check(responses: Responses) -> bool:
    return responses.n_persons * responses.n_items <= _QUICK_ANSWERS and comb(responses.n_items, 2) <= _QUICK_PAIRS


@cache
def _versions() -> dict[str, str]:
    return {package: version(package) for package in ("mirtbayes", "pymc", "pytensor", "numba", "numpy")}


def _require_assessable(spec: Specification) -> None:
    responses = spec.responses
    responses.require_known_weights()
    if not spec.family.ladder:
        raise DataError(
            f"The {spec.family.name} family doesn't form a ladder of nested dimensions, so RLR doesn't apply. "
            "Fit the models with mb.fit and rank them with mb.compare."
        )
    if spec.most_dims() < 2 and spec.testlets:
        raise DataError(
            f"Beside these testlets, {responses.n_items} items are too few to tell one dimension from two. "
            "Declare fewer, or fit one dimension with mb.fit."
        )
    if spec.most_dims() < 2:
        raise DataError(
            f"{responses.n_items} items with variance are too few: telling one dimension from two takes at least 5. "
            "Add items. mb.fit can fit one dimension to 3 or 4."
        )
    if responses.size < FEWEST_PERSONS:
        raise DataError(f"{responses.size:.0f} persons are too few: an assessment takes at least {FEWEST_PERSONS}.")
    require_linked(responses)
