"""Parallel analysis of polychoric eigenvalues, in Horn's plain form and a sequential one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mirtbayes.classical.factoring import Factoring
from mirtbayes.classical.polychoric import Polychorics, estimate
from mirtbayes.runtime.threads import map_over_data

_PERCENTILE = 95


@dataclass(frozen=True)
class ParallelAnalysis:
    """The eigenvalues of the tetrachoric or polychoric correlations, against those of simulated answers.

    Attributes
    ----------
    n_dims : int
        How many of the leading eigenvalues passed their thresholds.
    table : pandas.DataFrame
        A row for each factor: its ``eigenvalue``, and as ``threshold`` the 95th percentile of the simulated ones.
        The sequential form leaves NaN after the first that fails.
    """

    n_dims: int
    table: pd.DataFrame


def plain(factoring: Factoring, n_samples: int, seed: int) -> ParallelAnalysis:
    """Against independent items. Every eigenvalue meets the same null."""
    return _compare(factoring, _thresholds(factoring, 0, n_samples, seed))


def sequential(factoring: Factoring, n_samples: int, seed: int, max_dims: int = 10) -> ParallelAnalysis:
    """Eigenvalue k + 1 against data from the k-factor fit, whose noise is that of the real correlations."""
    eigenvalues = factoring.polychorics.eigenvalues
    thresholds = np.full(len(eigenvalues), np.nan)
    for n_dims in range(min(max_dims, len(eigenvalues) - 1)):
        if n_dims and factoring.df(n_dims) <= 0:
            break
        thresholds[n_dims] = _thresholds(factoring, n_dims, n_samples, seed)[n_dims]
        if eigenvalues[n_dims] <= thresholds[n_dims]:
            break
    return _compare(factoring, thresholds)


def _compare(factoring: Factoring, thresholds: np.ndarray) -> ParallelAnalysis:
    eigenvalues = factoring.polychorics.eigenvalues
    table = pd.DataFrame(
        {"eigenvalue": eigenvalues, "threshold": thresholds}, pd.RangeIndex(1, len(eigenvalues) + 1, name="factor")
    )
    return ParallelAnalysis(int(np.cumprod(eigenvalues > thresholds).sum()), table)


def _thresholds(factoring: Factoring, n_dims: int, n_samples: int, seed: int) -> np.ndarray:
    """From samples with the data's margins, guessing, weights and missingness."""
    found = factoring.polychorics
    responses = found.responses.one_row_each()
    loadings = factoring.fit("minres", n_dims).loadings.to_numpy() if n_dims else np.zeros((responses.n_items, 0))

    def eigenvalues(rng: np.random.Generator) -> np.ndarray:
        answers = _simulate(found, loadings, len(responses.values), rng)
        return estimate(responses.with_values(answers), found.guessing).eigenvalues

    samples = map_over_data(
        eigenvalues, np.random.default_rng([seed, n_dims]).spawn(n_samples), responses.values.size, 1
    )
    return np.percentile(samples, _PERCENTILE, axis=0, method="weibull")


def _simulate(found: Polychorics, loadings: np.ndarray, n_persons: int, rng: np.random.Generator) -> np.ndarray:
    """Answers from normal variables with these loadings, cut at the data's thresholds."""
    cells, (n_items, n_dims) = found.responses.cells, loadings.shape
    if n_dims == 0:
        # Independent items need only their margins, and uniform numbers are quicker to draw.
        passed = rng.random((n_persons, n_items), np.float32).take(cells.item_of_step, axis=1) >= found.failing_shares
    else:
        latent = rng.standard_normal((n_persons, n_dims)) @ loadings.T
        latent += rng.standard_normal(latent.shape, np.float32) * np.sqrt(1 - (loadings**2).sum(axis=1))
        if found.guessing.any():
            latent[rng.random(latent.shape, np.float32) < found.guessing] = np.inf
        passed = latent.take(cells.item_of_step, axis=1) > found.thresholds
    return cells.sum_steps(passed).astype(np.int8)
