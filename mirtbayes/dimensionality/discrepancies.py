"""Measures of what a model leaves unexplained between items."""

import numpy as np

from mirtbayes.data.cells import Cells
from mirtbayes.data.responses import MISSING, Responses


def residual_measures(values: np.ndarray, expected: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    """Item x item: the model-based covariance, its standardised form, and Q3.

    `expected` is each person's expected category on each item: for a right-or-wrong item, the chance of success.
    """
    seen = values >= 0
    residuals = np.where(seen, values - expected, 0)
    weighted = residuals * weights[:, None]
    # With nothing missing, one column of ones serves every pair.
    present = np.ones((len(values), 1)) if seen.all() else seen.astype(float)
    together = (present * weights[:, None]).T @ present + 1e-12
    covariance, mean, square = (
        weighted.T @ residuals / together,
        weighted.T @ present / together,
        (weighted * residuals).T @ present / together,
    )
    variance = np.maximum(square - mean**2, 0)
    return {
        "covariance": covariance,
        "sgddm": covariance / np.sqrt(square * square.T + 1e-24),
        "q3": (covariance - mean * mean.T) / np.sqrt(variance * variance.T + 1e-24),
    }


def median_cuts(responses: Responses) -> np.ndarray:
    """For each item, the lowest category above the step that halves its answers most evenly."""
    return np.nanargmin(responses.cells.padded(np.abs(responses.passing_shares - 0.5)), axis=1).astype(np.int8) + 1


def table_measures(values: np.ndarray, weights: np.ndarray, cells: Cells, cuts: np.ndarray) -> dict[str, np.ndarray]:
    """Log odds ratios, plain and Mantel-Haenszel given the rest score, and the distribution of total categories.

    The odds ratios and their rest scores are of items cut in two at `cuts`: the real data's `median_cuts`, for
    replicated data too.
    """
    passed = values >= cuts
    odds_ratio, mantel_haenszel = _log_odds_ratios(~passed & (values != MISSING), passed, weights)
    totals = np.maximum(values, 0).sum(axis=1)
    return {
        "odds_ratio": odds_ratio,
        "mantel_haenszel": mantel_haenszel,
        "score_distribution": np.bincount(totals, weights, cells.n_steps + 1),
    }


def _log_odds_ratios(failed: np.ndarray, passed: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[item, item], over all persons and by Mantel and Haenszel's pooling over rest scores."""
    n_items, totals = passed.shape[1], passed.sum(axis=1)
    flags = np.hstack([failed, passed])
    unweighted = (weights == 1).all()
    nobody = np.zeros((2, 2, n_items, n_items))
    overall, agreeing, differing = nobody.copy(), nobody[0, 0].copy(), nobody[0, 0].copy()
    two_below = one_below = nobody
    for total in range(totals.min(), totals.max() + 3):
        rows = totals == total
        # Single precision counts persons exactly, and twice as fast.
        stratum = flags[rows].astype(np.float32) if unweighted else flags[rows] * np.sqrt(weights[rows, None])
        table = (stratum.T @ stratum).reshape(2, n_items, 2, n_items).transpose(0, 2, 1, 3).astype(float, order="C")
        # With both items left out of the score, a stratum takes its cells from three totals.
        size = two_below[0, 0] + one_below[0, 1] + one_below[1, 0] + table[1, 1] + 1e-12
        agreeing += two_below[0, 0] * table[1, 1] / size
        differing += one_below[0, 1] * one_below[1, 0] / size
        overall += table
        two_below, one_below = one_below, table
    overall += 0.5
    plain = overall[0, 0] * overall[1, 1] / (overall[0, 1] * overall[1, 0])
    return np.log(plain), np.log((agreeing + 0.25) / (differing + 0.25))
