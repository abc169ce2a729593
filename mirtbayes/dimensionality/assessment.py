"""A whole assessment: choosing the guessing model, climbing, and checking."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache
from importlib.metadata import version

import numpy as np
import pandas as pd

from mirtbayes.data.errors import DataError
from mirtbayes.data.responses import Responses
from mirtbayes.data.screening import require_linked, screen
from mirtbayes.dimensionality import statistics
from mirtbayes.dimensionality.checks import PredictiveCheck, check
from mirtbayes.dimensionality.climb import Climb, Test
from mirtbayes.dimensionality.guessing import guessing_gain, needed_gain, shows_guessing
from mirtbayes.dimensionality.settings import Settings
from mirtbayes.inference.fit import Fit
from mirtbayes.inference.fitting import with_posterior
from mirtbayes.inference.mode.ladder import Ladder
from mirtbayes.inference.model.specification import Specification
from mirtbayes.inference.posterior.samplers import SamplerSettings

_GUESSING_SAMPLE = 20_000
_FEWEST_PERSONS = 10
_QUICK_CHECK = 15_000  # answers; up to here the predictive checks take about a second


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

    @property
    def n_major(self) -> int:
        """The first dimension and each further one large enough to matter."""
        return min(self.n_dims, 1) + sum(test.next_dim == "major" for test in self.tests.values())

    @property
    def capped(self) -> bool:
        """Whether the climb ended early, so that `n_dims` is a lower limit."""
        return self.ending in ("two minor", "limit")

    @property
    def fit(self) -> Fit:
        """The model with `n_dims` dimensions."""
        return self.fits[max(self.n_dims, 1)]

    @property
    def major_fit(self) -> Fit:
        """The model with `n_major` dimensions, which scores should come from."""
        return self.fits[max(self.n_major, 1)]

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
        saturated, cells = statistics.saturated(self.responses)
        table["r2"] = statistics.estrella_r2(
            table["loglik"], statistics.independence_loglik(self.responses), self.responses.size
        )
        table["g2"], table["g2_df"] = 2 * (saturated - table["loglik"]), cells - table["n_params"]
        table["g2_p"] = statistics.p_value_unless_sparse(table["g2"], table["g2_df"], self.responses.size / (cells + 1))
        blank = dict.fromkeys(Test.__annotations__, np.nan) | {"bound": "", "replicates": 0, "next_dim": ""}
        tests = {k: asdict(test) | {"next_dim": test.next_dim} for k, test in self.tests.items()}
        table = table.join(pd.DataFrame([tests.get(k, blank) for k in table.index], table.index))
        first = ["loglik", "n_params", "r2", "rlr", "rlr_bound", "next_dim", "g2", "g2_df", "g2_p", "g2_diff", "g2_cut"]
        return table[list(dict.fromkeys([*first, *table]))].rename_axis("n_dims")


def assess(
    spec: Specification, automatic: bool, settings: Settings, status: Callable[[str], object] = str
) -> Assessment:
    """With `automatic`, `spec` estimates guessing, and the data decide whether to keep that."""
    plain = Ladder(spec.without_guessing())
    _require_assessable(plain.spec if automatic else spec)

    def climb(ladder: Ladder) -> Climb:
        return Climb(ladder, settings, status).run()

    gain = None
    if automatic and spec.estimates_guessing:
        status("looking for guessing")
        chosen, gain = _choose_on_a_sample(plain, spec, climb) or _choose_guessing(plain, Ladder(spec), climb)
    else:
        chosen = climb(Ladder(spec))
    fits, k = dict(chosen.fits), chosen.n_dims
    if k and settings.method in ("laplace", "nuts"):
        status(f"{settings.method} for {k} dimension(s)")
        fits[k] = with_posterior(fits[k], settings.method, settings.seed, SamplerSettings(progress=False))
    checks = {}
    if settings.check or (settings.check is None and spec.responses.n_persons * spec.responses.n_items <= _QUICK_CHECK):
        for n_dims in range(max(k - 1, 1), k + 1):
            status(f"checking {n_dims} dimension(s)")
            checks[n_dims] = check(fits[n_dims], seed=settings.seed)
    return Assessment(settings, k, chosen.ending, fits, chosen.tests, checks, gain, dict(_versions()))


@cache
def _versions() -> dict[str, str]:
    return {package: version(package) for package in ("mirtbayes", "pymc", "pytensor", "numba", "numpy")}


def _choose_on_a_sample(
    plain: Ladder, spec: Specification, climb: Callable[[Ladder], Climb]
) -> tuple[Climb, float] | None:
    """In a very large sample, the choice that some of the persons make, where it is sure to hold for all."""
    if len(spec.responses.values) <= 2 * _GUESSING_SAMPLE:
        return None
    part = screen(spec.responses.sample(_GUESSING_SAMPLE, np.random.default_rng(0)))
    if part.n_items < spec.responses.n_items:
        return None
    trial, gain = _choose_guessing(Ladder(plain.spec.on(part)), Ladder(spec.on(part)), climb)
    if trial.ladder.spec.estimates_guessing:
        return climb(Ladder(spec)), gain
    # Guessing too slight for the sample to show could only matter by adding a dimension.
    whole = climb(plain)
    return (whole, gain) if whole.n_dims <= trial.n_dims else None


def _choose_guessing(plain: Ladder, guessing: Ladder, climb: Callable[[Ladder], Climb]) -> tuple[Climb, float]:
    """Each model can mimic what the other lacks, so they are compared where the climb ends.

    One dimension only suggests which to climb first.
    """
    if shows_guessing(plain, guessing, 1):
        first = climb(guessing)
        k = max(first.n_dims, 1)
        if shows_guessing(plain, guessing, k):
            return first, guessing_gain(plain, guessing, k, needed=needed_gain(plain.spec.responses.n_items))
    second = climb(plain)
    k = min(max(second.n_dims, 1), guessing.spec.most_dims())
    # Guessing also wins if it does the work of the last dimension.
    if shows_guessing(plain, guessing, k) or (k > 1 and guessing_gain(plain, guessing, k - 1, against=k) > 0):
        second = climb(guessing)
        k = max(second.n_dims, 1)
    return second, guessing_gain(plain, guessing, k, needed=needed_gain(plain.spec.responses.n_items))


def _require_assessable(spec: Specification) -> None:
    responses = spec.responses
    responses.require_known_weights()
    if not spec.family.ladder:
        raise DataError(
            f"The {spec.family.name} family doesn't form a ladder of nested dimensions, so RLR doesn't apply. "
            "Fit the models with mb.fit and rank them with mb.compare."
        )
    if spec.most_dims() < 2:
        raise DataError(
            f"{responses.n_items} items with variance are too few: telling one dimension from two takes at least 5. "
            "Add items. mb.fit can fit one dimension to 3 or 4."
        )
    if responses.size < _FEWEST_PERSONS:
        raise DataError(f"{responses.size:.0f} persons are too few: an assessment takes at least {_FEWEST_PERSONS}.")
    require_linked(responses)
