"""Whether persons guess: the likelihood's answer, and Yeh's table."""

import numpy as np
import pandas as pd

from mirtbayes.data.errors import DataError
from mirtbayes.data.responses import Responses
from mirtbayes.inference.mode.ladder import Ladder
from mirtbayes.inference.model.guessing import can_be_guessed
from mirtbayes.inference.model.specification import Specification

HARD = 0.5  # an item's proportion correct
_N_GROUPS = 10


def needed_gain(spec: Specification) -> float:
    """What estimated guessing must add to the log-likelihood.

    Without guessing each item adds half of a χ²(1), half of the time; this is that sum's 99th percentile.
    """
    n_items = (spec.guessing.estimated if spec.estimates_guessing else can_be_guessed(spec.responses)).sum()
    return float(n_items / 2 + 2.33 * np.sqrt(1.25 * n_items)) / 2 + 1


def guessing_gain(plain: Ladder, guessing: Ladder, n_dims: int, against: int | None = None, needed: float = 0) -> float:
    """Of guessing in `n_dims` over none in `against`. Rough fits serve unless it is close to `needed`."""
    against = against or n_dims
    rough = guessing.search(n_dims).rough_loglik - plain.search(against).rough_loglik
    if abs(rough - needed) > plain.roughness:
        return rough
    return guessing.mode(n_dims).loglik - plain.mode(against).loglik


def shows_guessing(plain: Ladder, guessing: Ladder, n_dims: int) -> bool:
    needed = needed_gain(guessing.spec)
    return n_dims <= guessing.spec.most_dims() and guessing_gain(plain, guessing, n_dims, needed=needed) > needed


def diagnostic_table(responses: Responses) -> pd.DataFrame:
    """Each right-or-wrong item's proportion correct: overall, among the lowest tenth on the rest, and by total score.

    The score columns are groups of about a tenth of the persons, named by their mean share of the points. Ordered
    items count towards those scores, with a point for each step.
    """
    chosen = responses.right_or_wrong
    if not chosen.any():
        raise DataError("Only right-or-wrong items can be guessed, and this test has none.")
    sample = responses.sample(100_000, np.random.default_rng(0))
    points = np.maximum(sample.values, 0).sum(axis=1)
    possible = sample.observed @ (sample.cells.n_categories - 1)
    right, seen, weights = sample.values[:, chosen] == 1, sample.observed[:, chosen], sample.weights

    def proportions(members: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return weights @ (right & members) / (weights @ (seen & members))

    rest = (points[:, None] - right) / np.maximum(possible[:, None] - 1, 1)
    limits = [
        np.quantile(scores[answered], 1 / _N_GROUPS) if answered.any() else 0
        for scores, answered in zip(rest.T, seen.T)
    ]
    table = {
        "proportion_correct": responses.proportion_correct[chosen],
        "hard": responses.proportion_correct[chosen] < HARD,
        "low_scorers": proportions(rest <= limits),
    }
    share = points / possible
    group = np.searchsorted(np.unique(np.quantile(share, np.arange(1, _N_GROUPS) / _N_GROUPS)), share)
    for number in np.unique(group):
        members = group == number
        table[f"score {np.average(share[members], weights=weights[members]):.1%}"] = proportions(members[:, None])
    return pd.DataFrame(table, pd.Index(responses.items, name="item")[chosen])
