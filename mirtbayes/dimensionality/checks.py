"""Posterior predictive checks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.responses import Responses
from mirtbayes.dimensionality.discrepancies import median_cuts, residual_measures, table_measures
from mirtbayes.inference.fit import Fit
from mirtbayes.inference.fitting import with_posterior
from mirtbayes.inference.posterior.predictive import as_scores, expected_scores, replicate
from mirtbayes.inference.posterior.samplers import SamplerSettings
from mirtbayes.runtime.progress import step

MOST_PERSONS = 20_000
MOST_ITEMS = 500  # every pair has five measures at every draw
MISFIT = 0.05
_RESIDUAL_DRAWS = 4_000  # of abilities, over all persons, for a steady map of Q3
_BY_RESIDUALS = ("sgddm", "q3", "covariance")
_BY_TABLES = ("odds_ratio", "mantel_haenszel", "score_distribution")

type Discrepancy = Callable[[np.ndarray, np.ndarray], Any]


@dataclass(frozen=True, eq=False)
class PredictiveCheck:
    """How often replicated data are as discrepant as the real data. A small p-value means misfit.

    `data` holds each measure at each draw (``realized`` and ``replicated``), and the pairs' and scores' detail.
    """

    data: xr.Dataset

    @property
    def p_values(self) -> dict[str, float]:
        shares = (self.data["replicated"] >= self.data["realized"]).mean("draw")
        return dict(zip(shares["measure"].values.tolist(), shares.values.tolist()))

    @property
    def pairs(self) -> pd.DataFrame:
        """A row for each item pair, worst first: Q3, its z against replications, and each measure's p-value."""
        table = self.data["pair_p_value"].to_pandas().add_prefix("p_").rename_axis(columns=None)
        table.insert(0, "z", self.data["pair_z"].values)
        table.insert(0, "q3", self.data["pair_q3"].values)
        table.index = pd.MultiIndex.from_arrays(
            [self.data["first"].values, self.data["second"].values], names=["first", "second"]
        )
        return table.sort_values("z", key=np.abs, ascending=False)

    @property
    def misfitting_pairs(self) -> list[tuple[str, str]]:
        """Pairs whose Q3 stands out even allowing for the number of pairs."""
        z = self.pairs["z"]
        return list(z.index[z.abs() > -special.ndtri(MISFIT / 2 / len(z))])

    def __repr__(self) -> str:
        lines = [f"Posterior predictive p-values, {self.data.sizes['draw']} draws (small means misfit)"]
        lines += [f"  {name:<20}{p:.3f}" for name, p in self.p_values.items()]
        pairs = listed(f"{first} with {second}" for first, second in self.misfitting_pairs)
        return "\n".join([*lines, f"Item pairs that don't fit: {pairs or 'none'}."])


def require_checkable(responses: Responses) -> None:
    if responses.n_items > MOST_ITEMS:
        raise DataError(
            f"Predictive checks look at every pair of items, and take at most {MOST_ITEMS} items, not "
            f"{responses.n_items:,}. Check a part of the test, with items= (--items)."
        )


def check(
    fit: Fit, n_draws: int = 200, seed: int = 0, discrepancies: Mapping[str, Discrepancy] | None = None
) -> PredictiveCheck:
    own = dict(discrepancies or {})
    if n_draws < 10 or set(own) & {*_BY_RESIDUALS, *_BY_TABLES}:
        raise DataError("A check needs at least 10 draws, and a discrepancy of your own needs a name of its own.")
    require_checkable(fit.responses)
    if fit.method == "map":
        fit = with_posterior(fit, "laplace", seed, SamplerSettings(draws=n_draws))
    responses = fit.responses.sample(MOST_PERSONS, np.random.default_rng(seed))
    values, weights = responses.values, responses.weights
    pairs = np.nonzero(np.triu(responses.seen_together > 1e-9, 1))

    def by_pair(measures: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {
            name: (array[pairs] if array.ndim == 2 else array).astype(np.float32) for name, array in measures.items()
        }

    def by_residuals(answers: np.ndarray, passing: np.ndarray) -> dict[str, np.ndarray]:
        found = by_pair(residual_measures(answers, responses.cells.sum_steps(passing), weights))
        for name, function in own.items():
            scores = as_scores(responses, answers).astype(float)
            found[name] = np.asarray(function(scores, expected_scores(responses, passing)), float)
            if found[name].ndim or not np.isfinite(found[name]):
                raise DataError(f"The discrepancy {name!r} must return one finite number. Missing answers are NaN.")
        return found

    cuts = median_cuts(responses)

    def by_tables(answers: np.ndarray) -> dict[str, np.ndarray]:
        return by_pair(table_measures(answers, weights, responses.cells, cuts))

    observed_tables = by_tables(values)

    def both(answers: np.ndarray, passing: np.ndarray) -> tuple[dict[str, np.ndarray], ...]:
        real = by_residuals(values, passing) | observed_tables
        return real, by_residuals(answers, passing) | by_tables(answers)

    step(f"replicating the answers in {fit.n_dims} dimension(s)")
    draws = replicate(responses, fit.draws(n_draws), fit.rule(fit.level), seed, both)
    real, replicated = ({name: np.array([draw[name] for draw in side]) for name in side[0]} for side in zip(*draws))
    return PredictiveCheck(_summarise(real, replicated, np.array(responses.items), pairs))


def residual_correlations(fit: Fit) -> np.ndarray:
    """Q3 at the point estimate, averaged over draws of the abilities. NaN where there is no pair."""
    responses = fit.responses.sample(MOST_PERSONS, np.random.default_rng(0))

    def q3(_: np.ndarray, passing: np.ndarray) -> np.ndarray:
        return residual_measures(responses.values, responses.cells.sum_steps(passing), responses.weights)["q3"]

    n_draws = int(np.clip(_RESIDUAL_DRAWS // len(responses.values), 2, 8))
    matrix = np.mean(replicate(responses, [fit.curves] * n_draws, fit.rule(fit.level), 0, q3), axis=0)
    return np.where((responses.seen_together > 1e-9) & ~np.eye(len(matrix), dtype=bool), matrix, np.nan)


def _summarise(
    real: dict[str, np.ndarray], replicated: dict[str, np.ndarray], items: np.ndarray, pairs: tuple[np.ndarray, ...]
) -> xr.Dataset:
    def overall(name: str, array: np.ndarray) -> np.ndarray:
        if name in _BY_TABLES:
            # The real data count as one more replication, so both are measured from the same centre.
            pooled = np.vstack([replicated[name], real[name][:1]])
            return ((array - pooled.mean(axis=0)) ** 2 / (pooled.var(axis=0) + 1e-9)).mean(axis=1)
        return np.abs(array).mean(axis=1) if name in _BY_RESIDUALS else array

    names = list(dict.fromkeys([*_BY_RESIDUALS, *_BY_TABLES, *real]))
    pairwise = [*_BY_RESIDUALS, *_BY_TABLES[:2]]
    excess = real["q3"] - replicated["q3"]
    return xr.Dataset(
        {
            "realized": (("measure", "draw"), [overall(name, real[name]) for name in names]),
            "replicated": (("measure", "draw"), [overall(name, replicated[name]) for name in names]),
            "pair_p_value": (
                ("pair", "pair_measure"),
                np.transpose([(replicated[name] >= real[name]).mean(axis=0) for name in pairwise]),
            ),
            "pair_q3": ("pair", real["q3"].mean(axis=0)),
            "pair_z": ("pair", excess.mean(axis=0) / (excess.std(axis=0) + 1e-9)),
            "observed_scores": ("total", real["score_distribution"][0]),
            "replicated_scores": (("draw", "total"), replicated["score_distribution"]),
        },
        {
            "measure": names,
            "pair_measure": pairwise,
            "first": ("pair", items[pairs[0]]),
            "second": ("pair", items[pairs[1]]),
        },
    )
