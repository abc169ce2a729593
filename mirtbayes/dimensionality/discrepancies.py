"""Measures of what a model leaves unexplained between items."""

import numpy as np

from mirtbayes.data.counting import pair_counts


def residual_measures(values: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    """Item x item: the model-based covariance, its standardised form, and Q3."""
    seen = values >= 0
    residuals = np.where(seen, values - probabilities, 0)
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


def table_measures(values: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    """Log odds ratios, plain and Mantel-Haenszel given the rest score, and the total-score distribution."""
    n_items = values.shape[1]
    totals = (values == 1).sum(axis=1)
    nobody = np.zeros((2, 2, n_items, n_items))
    overall, agreeing, differing = nobody.copy(), nobody[0, 0].copy(), nobody[0, 0].copy()
    two_below = one_below = nobody
    for total in range(totals.min(), totals.max() + 3):
        rows = totals == total
        table = pair_counts(values[rows], weights[rows]) if rows.any() else nobody
        # With both items left out of the score, a stratum takes its cells from three totals.
        size = two_below[0, 0] + one_below[0, 1] + one_below[1, 0] + table[1, 1] + 1e-12
        agreeing += two_below[0, 0] * table[1, 1] / size
        differing += one_below[0, 1] * one_below[1, 0] / size
        overall += table
        two_below, one_below = one_below, table
    overall += 0.5
    return {
        "odds_ratio": np.log(overall[0, 0] * overall[1, 1] / (overall[0, 1] * overall[1, 0])),
        "mantel_haenszel": np.log((agreeing + 0.25) / (differing + 0.25)),
        "score_distribution": np.bincount(totals, weights, n_items + 1),
    }
