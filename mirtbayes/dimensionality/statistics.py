"""Estrella's R², Kao's RLR and G², from marginal log-likelihoods."""

import numpy as np
from scipy import special

from mirtbayes.data.cells import Cells
from mirtbayes.data.counting import cell_counts, distinct_rows
from mirtbayes.data.responses import Responses


def independence_loglik(responses: Responses) -> float:
    """Of independent items at their observed category shares: each group's, or its differences would count as fit."""
    if (background := responses.background) is None:
        return pooled_independence_loglik(responses)
    members = np.split(background.group.argsort(), np.bincount(background.group).cumsum()[:-1])
    counts = [cell_counts(responses.values[rows], responses.weights[rows], responses.cells.offsets) for rows in members]
    return _at_own_shares(np.array(counts), responses.cells)


def pooled_independence_loglik(responses: Responses) -> float:
    return _at_own_shares(responses.cell_counts, responses.cells)


def _at_own_shares(counts: np.ndarray, cells: Cells) -> float:
    answered = cells.sum_by_item(counts)
    return float(special.xlogy(counts, counts).sum() - special.xlogy(answered, answered).sum())


def estrella_r2(loglik: np.ndarray, independence: float, size: float) -> np.ndarray:
    return 1 - (loglik / independence) ** (-2 * independence / size)


def rlr(loglik: np.ndarray | float, g2_diff: np.ndarray | float, independence: float) -> np.ndarray:
    """RLR when one more dimension gains `g2_diff`. At the null's upper quantile, that is RLR's lower bound."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(loglik / independence) / np.log(np.maximum((loglik + g2_diff / 2) / independence, 0))


def saturated(responses: Responses) -> tuple[float, float]:
    """The log-likelihood and free cells of the model that fits exactly each table of like persons and missingness."""
    values, weights, _ = responses.collapsed
    seen, background = (values >= 0).view(np.int8), responses.collapsed_background
    first, group = distinct_rows(np.hstack([seen, background.keys.view(np.int8)]) if background else seen)
    loglik = special.xlogy(weights, weights / np.bincount(group, weights)[group]).sum()
    with np.errstate(over="ignore"):
        n_patterns = np.exp2((values[first] >= 0) @ np.log2(responses.cells.n_categories)).round()
        return float(loglik), float((n_patterns - 1).sum())


def p_value_unless_sparse(g2: np.ndarray, df: np.ndarray, persons_per_cell: float) -> np.ndarray:
    """χ² holds only with about five persons for each possible pattern."""
    return np.where((persons_per_cell >= 5) & (df > 0), special.chdtrc(df, np.maximum(g2, 0)), np.nan)
