"""Classical test theory from a fitted model: how item scores and their true scores covary.

An item's true score is its expected score given the broad abilities. So what a testlet adds counts as error.
With groups, all is taken within them, or their differences would pass for reliability.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from mirtbayes.data.counting import distinct_rows
from mirtbayes.data.responses import Responses
from mirtbayes.families.curves import Curves, LinearCurves

_N_ABILITIES = 1024
_TESTLET_NODES = np.linspace(-4, 4, 17)
_MOST_PERSONS, _MOST_BOOKLETS = 20_000, 200


class Prmse(NamedTuple):
    """Haberman's shares of a part's true variance that its own score, and that the total, can tell."""

    own: float
    total: float

    @property
    def added_value(self) -> float:
        return self.own / max(self.total, 1e-3)


@dataclass(frozen=True, eq=False)
class ScoreMoments:
    """Covariances [item, item] in score points, and who answered what."""

    true: np.ndarray
    testlet: np.ndarray  # what the testlets' abilities add
    error: np.ndarray  # [item]: the variance that is left
    booklets: np.ndarray  # [booklet, item]: 1 where the item was answered
    booklet_shares: np.ndarray

    @classmethod
    def of(cls, curves: Curves, responses: Responses) -> Self:
        curves, theta, scores = curves.within_groups, even_abilities(curves.n_dims), responses.score_of_cell
        means, squares = _conditional_moments(curves, theta, scores)
        testlet = np.zeros((responses.n_items,) * 2)
        if isinstance(curves, LinearCurves) and curves.structure.testlets:
            members = np.concatenate(curves.structure.testlets.positions)
            own_scores = np.concatenate([responses.scales[item] for item in members])
            means[:, members], squares[:, members], testlet[np.ix_(members, members)] = _over_testlets(
                curves.take(members), theta, own_scores
            )
        true = np.cov(means.T, bias=True)
        error = (squares - means**2).mean(axis=0) - np.diag(testlet)
        return cls(true, testlet, error, *_booklets(responses))

    @property
    def observed(self) -> np.ndarray:
        return self.true + self.testlet + np.diag(self.error)

    def turned(self, signs: np.ndarray) -> Self:
        """With the items whose sign is -1 reversed."""
        turn = np.outer(signs, signs)
        return replace(self, true=self.true * turn, testlet=self.testlet * turn)

    def prmse(self, part: np.ndarray) -> Prmse:
        """Of the items at the positions `part`, averaged over the persons who answered any of them."""
        observed, own = self.observed, self.booklets[:, part]
        true_variance = np.vecdot(own @ self.true[np.ix_(part, part)], own)
        own_variance = np.vecdot(own @ observed[np.ix_(part, part)], own)
        with_total = np.vecdot(self.booklets @ self.true[:, part], own)
        total_variance = np.vecdot(self.booklets @ observed, self.booklets)
        # A booklet counts by how much of the part it holds, so that one stray item doesn't.
        weights = self.booklet_shares * own.sum(axis=1)
        if not weights.any():
            return Prmse(0.0, 0.0)
        return Prmse(
            float(np.average(true_variance / np.maximum(own_variance, 1e-12), weights=weights)),
            float(np.average(with_total**2 / np.maximum(true_variance * total_variance, 1e-12), weights=weights)),
        )

    def reliability(self, counting_testlets: bool = False) -> float:
        """Of the total. With `counting_testlets` as true variance, it is what a model without them would claim."""
        moments = self
        if counting_testlets:
            moments = replace(self, true=self.true + self.testlet, testlet=np.zeros(self.true.shape))
        return moments.prmse(np.arange(len(self.error))).own

    def correlations(self, parts: list[np.ndarray]) -> np.ndarray:
        """Between the parts' true scores."""
        covariance = self.between(parts)
        spreads = np.sqrt(np.maximum(np.diag(covariance), 1e-12))
        return np.clip(covariance / np.outer(spreads, spreads), -1, 1)

    def between(self, parts: list[np.ndarray]) -> np.ndarray:
        """The covariances of the parts' true scores."""
        members = np.array([np.isin(np.arange(len(self.error)), part) for part in parts], float)
        return members @ self.true @ members.T

    def directions(self, part: np.ndarray) -> np.ndarray:
        """1 for each item of `part` that runs with most of them, and -1 for the others. On a tie the first leads."""
        within = self.true[np.ix_(part, part)]
        axis = within[np.diag(within).argmax()]
        for _ in range(20):  # the power method
            axis = within @ axis
            axis /= np.abs(axis).max() + 1e-300
        signs = np.where(axis < 0, -1, 1)
        return signs * (np.sign(signs.sum()) or signs[0])


@cache
def even_abilities(n_dims: int) -> np.ndarray:
    """Evenly spread, with exactly the standard normal's mean and covariance."""
    from scipy.stats import qmc

    half = special.ndtri(qmc.Sobol(n_dims, rng=np.random.default_rng(0)).random(_N_ABILITIES // 2))
    half = np.linalg.qr(half).Q * np.sqrt(len(half))
    return np.concatenate([half, -half])


def _conditional_moments(curves: Curves, abilities: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[node, item]: the expected score, and its expected square."""
    cells, passing = curves.cells, curves.passing(abilities)
    lowest, above = scores[cells.offsets[:-1]], cells.cell_above_step
    mean, square = (
        lowest**power + cells.sum_steps(passing * (scores[above] ** power - scores[above - 1] ** power))
        for power in (1, 2)
    )
    return mean, square


def _over_testlets(curves: LinearCurves, theta: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, ...]:
    """`_conditional_moments` averaged over the testlets' abilities, and the covariance that those add."""
    testlets = curves.structure.testlets
    means, squares, products = np.zeros(()), np.zeros(()), np.zeros(())
    for node, weight in zip(_TESTLET_NODES, special.softmax(-(_TESTLET_NODES**2) / 2)):
        abilities = np.hstack([theta, np.full((len(theta), len(testlets)), node)])
        mean, square = _conditional_moments(curves, abilities, scores)
        means, squares, products = means + weight * mean, squares + weight * square, products + weight * mean.T @ mean
    together = testlets.of_item[:, None] == testlets.of_item
    return means, squares, together * (products - means.T @ means) / len(theta)


def _booklets(responses: Responses) -> tuple[np.ndarray, np.ndarray]:
    """The sets of items that persons answered, and their shares. Where there are very many, some stand for all."""
    step = -(-len(responses.values) // _MOST_PERSONS)
    seen, weights = responses.values[::step] >= 0, responses.weights[::step]
    firsts, groups = distinct_rows(seen.view(np.int8))
    shares = np.bincount(groups, weights) / weights.sum()
    if len(firsts) > _MOST_BOOKLETS:
        drawn = np.searchsorted(shares.cumsum(), (np.arange(_MOST_BOOKLETS) + 0.5) / _MOST_BOOKLETS)
        kept, counts = np.unique(drawn, return_counts=True)
        firsts, shares = firsts[kept], counts / _MOST_BOOKLETS
    return seen[firsts].astype(float), shares
