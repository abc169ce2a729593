"""Parallel analysis of tetrachoric eigenvalues, in Horn's plain form and a sequential one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mirtbayes.classical.factoring import Factoring
from mirtbayes.classical.tetrachoric import estimate
from mirtbayes.families.curves import compensatory
from mirtbayes.runtime.threads import map_over_data

_PERCENTILE = 95


@dataclass(frozen=True)
class ParallelAnalysis:
    n_dims: int
    table: pd.DataFrame  # each eigenvalue and the threshold that it had to pass


def plain(factoring: Factoring, n_samples: int, seed: int) -> ParallelAnalysis:
    """Against independent items. Every eigenvalue meets the same null."""
    return _compare(factoring, _thresholds(factoring, 0, n_samples, seed))


def sequential(factoring: Factoring, n_samples: int, seed: int, max_dims: int = 10) -> ParallelAnalysis:
    """Eigenvalue k + 1 against data from the k-factor fit, whose noise is that of the real correlations."""
    eigenvalues = factoring.tetrachorics.eigenvalues
    thresholds = np.full(len(eigenvalues), np.nan)
    for n_dims in range(min(max_dims, len(eigenvalues) - 1)):
        if n_dims and factoring.df(n_dims) <= 0:
            break
        thresholds[n_dims] = _thresholds(factoring, n_dims, n_samples, seed)[n_dims]
        if eigenvalues[n_dims] <= thresholds[n_dims]:
            break
    return _compare(factoring, thresholds)


def _compare(factoring: Factoring, thresholds: np.ndarray) -> ParallelAnalysis:
    eigenvalues = factoring.tetrachorics.eigenvalues
    table = pd.DataFrame(
        {"eigenvalue": eigenvalues, "threshold": thresholds}, pd.RangeIndex(1, len(eigenvalues) + 1, name="factor")
    )
    return ParallelAnalysis(int(np.cumprod(eigenvalues > thresholds).sum()), table)


def _thresholds(factoring: Factoring, n_dims: int, n_samples: int, seed: int) -> np.ndarray:
    """From samples with the data's margins, guessing, weights and missingness."""
    found = factoring.tetrachorics
    responses = found.responses.one_row_each()
    loadings = factoring.fit("minres", n_dims).loadings.to_numpy() if n_dims else np.zeros((responses.n_items, 0))
    scale = 1 / np.sqrt(1 - (loadings**2).sum(axis=1))
    curves = compensatory(loadings * scale[:, None], -found.thresholds * scale, found.guessing, "probit")

    def eigenvalues(rng: np.random.Generator) -> np.ndarray:
        if n_dims:
            answers = curves.sample(rng.standard_normal((len(responses.values), n_dims)), rng)
        else:
            answers = (rng.random(responses.values.shape, np.float32) >= found.wrong).view(np.int8)
        return estimate(responses.with_values(answers), found.guessing).eigenvalues

    samples = map_over_data(
        eigenvalues, np.random.default_rng([seed, n_dims]).spawn(n_samples), responses.values.size, 1
    )
    return np.percentile(samples, _PERCENTILE, axis=0, method="weibull")
