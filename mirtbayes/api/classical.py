"""Polychoric correlations, the limited-information analyses of them, and DETECT."""

import warnings
from typing import Any, Literal

import pandas as pd

from mirtbayes.api.arguments import Data, Weights, as_responses
from mirtbayes.api.assessing import assess
from mirtbayes.classical import parallel
from mirtbayes.classical.detect import Detect, confirm, explore
from mirtbayes.classical.factoring import FactorAnalysis, Factoring
from mirtbayes.classical.parallel import ParallelAnalysis
from mirtbayes.classical.polychoric import Polychorics, estimate
from mirtbayes.data.door import public
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.item_sets import resolve_item_sets
from mirtbayes.data.responses import Responses
from mirtbayes.data.screening import screen
from mirtbayes.inference.model.guessing import GuessingChoice, guessing_for
from mirtbayes.runtime.progress import showing
from mirtbayes.runtime.threads import quiet_blas


@public
def polychoric(
    data: Data, guessing: GuessingChoice = 0, *, weights: Weights = None, smooth: bool = False
) -> pd.DataFrame:
    """Two-step maximum-likelihood polychoric correlations, from the persons who answered both items.

    Parameters
    ----------
    data
        `Responses`, with ordered items, right-or-wrong items or both; or a table or file of 0, 1 and missing.
    guessing
        For the right-or-wrong items, as for `fit`. What is to be estimated comes from the model that `assess` chooses.
    weights
        As for `read_responses`.
    smooth
        Fill the gaps and make the matrix positive definite.

    Returns
    -------
    pandas.DataFrame
        Items x items. Empty cells that bound a correlation, pairs never seen together (NaN) and a matrix that
        isn't positive definite are named in a warning and in ``attrs["notes"]``.
    """
    return _correlation_table(as_responses(data, weights), guessing, smooth)


@public
def tetrachoric(
    data: Data, guessing: GuessingChoice = 0, *, weights: Weights = None, smooth: bool = False
) -> pd.DataFrame:
    """Maximum-likelihood tetrachoric correlations: `polychoric`, for items of two categories only.

    Parameters
    ----------
    data, guessing, weights, smooth
        As for `polychoric`.

    Returns
    -------
    pandas.DataFrame
        Items x items.
    """
    responses = as_responses(data, weights)
    if ordered := [item for item, scale in zip(responses.items, responses.scales) if len(scale) > 2]:
        raise DataError(f"Tetrachorics need two categories, and these have more: {listed(ordered)}. Use polychoric.")
    return _correlation_table(responses, guessing, smooth)


@public
def factor_analysis(
    data: Data,
    n_dims: int = 1,
    method: Literal["minres", "wls", "wlsmv", "noharm"] = "minres",
    guessing: GuessingChoice = 0,
    *,
    weights: Weights = None,
) -> FactorAnalysis:
    """Limited-information factor analysis of the item pairs.

    Parameters
    ----------
    data, guessing, weights
        As for `polychoric`.
    n_dims
        The number of factors.
    method
        Least squares on the polychorics: unweighted (``"minres"``), fully weighted (``"wls"``), or diagonally
        weighted with a robust test (``"wlsmv"``). ``"noharm"`` fits the joint proportions of right-or-wrong items.

    Returns
    -------
    FactorAnalysis
        Loadings in principal axes, thresholds and the method's statistics of fit.
    """
    with quiet_blas():
        return _factoring(data, guessing, weights).fit(method, n_dims)


@public
def parallel_analysis(
    data: Data,
    guessing: GuessingChoice = 0,
    sequential: bool = False,
    n_samples: int = 100,
    seed: int = 0,
    *,
    weights: Weights = None,
    progress: bool | None = None,
) -> ParallelAnalysis:
    """The polychorics' eigenvalues, against those of simulated answers.

    Parameters
    ----------
    data, guessing, weights
        As for `polychoric`.
    sequential
        Hold eigenvalue k + 1 against answers from the k-factor fit. Otherwise all are held against independent items.
    n_samples
        How many samples to simulate for each comparison.
    seed
        For those samples.
    progress
        As for `assess`.

    Returns
    -------
    ParallelAnalysis
        The number of factors kept, and each eigenvalue with its threshold.
    """
    with showing("Parallel analysis", progress):
        analyse = parallel.sequential if sequential else parallel.plain
        with quiet_blas():
            return analyse(_factoring(data, guessing, weights), n_samples, seed)


@public
def detect(data: Data, clusters: Any = None, seed: int = 0, *, weights: Weights = None) -> Detect:
    """DETECT, ASSI and RATIO: whether clusters of items covary among persons with the same total score.

    Parameters
    ----------
    data, weights
        As for `polychoric`.
    clusters
        ``{name: items}``, or any form that `assess` takes for ``subscales``. By default they are chosen on half the
        persons, and measured on the rest.
    seed
        For those halves.

    Returns
    -------
    Detect
        The three indices, the clusters and the conditional covariances.
    """
    responses = screen(as_responses(data, weights))
    with quiet_blas():
        if clusters is None:
            return explore(responses, seed)
        return confirm(responses, resolve_item_sets(clusters, responses, "clusters"))


def _polychorics(responses: Responses, given: GuessingChoice) -> Polychorics:
    guessing = guessing_for(responses, given)
    if guessing.kind != "estimated":
        return estimate(responses, guessing.values)
    fitted = assess(responses, guessing=given, check=False).fit.guessing.to_series()
    return estimate(responses, fitted.reindex(responses.items, fill_value=0).to_numpy())


def _correlation_table(responses: Responses, guessing: GuessingChoice, smooth: bool) -> pd.DataFrame:
    found = _polychorics(responses, guessing)
    items = list(responses.items)
    table = pd.DataFrame(found.smoothed() if smooth else found.matrix, items, items)
    table.attrs["notes"] = found.notes()
    if table.attrs["notes"]:
        warnings.warn(" ".join(table.attrs["notes"]), stacklevel=4)
    return table


def _factoring(data: Data, guessing: GuessingChoice, weights: Weights) -> Factoring:
    return Factoring(_polychorics(screen(as_responses(data, weights)), guessing))
