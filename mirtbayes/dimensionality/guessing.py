"""Whether persons guess: the likelihood's answer, and Yeh's table."""

import numpy as np
import pandas as pd

from mirtbayes.data.responses import Responses
from mirtbayes.inference.mode.ladder import Ladder

HARD = 0.5  # an item's proportion correct
_N_GROUPS = 10


def needed_gain(n_items: int) -> float:
    """What estimated guessing must add to the log-likelihood.

    Without guessing each item adds half of a χ²(1), half of the time; this is that sum's 99th percentile.
    """
    return float(n_items / 2 + 2.33 * np.sqrt(1.25 * n_items)) / 2 + 1


def guessing_gain(plain: Ladder, guessing: Ladder, n_dims: int, against: int | None = None, needed: float = 0) -> float:
    """Of guessing in `n_dims` over none in `against`. Rough fits serve unless it is close to `needed`."""
    against = against or n_dims
    rough = guessing.search(n_dims).rough_loglik - plain.search(against).rough_loglik
    if abs(rough - needed) > plain.roughness:
        return rough
    return guessing.mode(n_dims).loglik - plain.mode(against).loglik


def shows_guessing(plain: Ladder, guessing: Ladder, n_dims: int) -> bool:
    needed = needed_gain(plain.spec.responses.n_items)
    return n_dims <= guessing.spec.most_dims() and guessing_gain(plain, guessing, n_dims, needed=needed) > needed


def diagnostic_table(responses: Responses) -> pd.DataFrame:
    """Each item's proportion correct overall, among the lowest tenth on the other items, and by total score.

    The score columns are groups of about a tenth of the persons, named by their mean share correct.
    """
    sample = responses.sample(100_000, np.random.default_rng(0))
    right, seen, weights = sample.values == 1, sample.observed, sample.weights
    n_right, n_seen = right.sum(axis=1), seen.sum(axis=1)
    share = n_right / n_seen

    def proportions(members: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return weights @ (right & members) / (weights @ (seen & members))

    rest = (n_right[:, None] - right) / np.maximum(n_seen[:, None] - 1, 1)
    limits = [
        np.quantile(rest[seen[:, item], item], 1 / _N_GROUPS) if seen[:, item].any() else 0
        for item in range(sample.n_items)
    ]
    table = {
        "proportion_correct": responses.proportion_correct,
        "hard": responses.proportion_correct < HARD,
        "low_scorers": proportions(rest <= limits),
    }
    group = np.searchsorted(np.unique(np.quantile(share, np.arange(1, _N_GROUPS) / _N_GROUPS)), share)
    for number in np.unique(group):
        table[f"score {np.average(share, weights=weights * (group == number)):.1%}"] = proportions(
            (group == number)[:, None]
        )
    return pd.DataFrame(table, pd.Index(responses.items, name="item"))
