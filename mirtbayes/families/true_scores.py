"""Classical test theory from a fitted model: how item scores and their true scores covary.

An item's true score is its expected score given the broad abilities. So what a testlet adds counts as error.
With groups, all is taken within them, or their differences would pass for reliability.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse, special

from mirtbayes.data.counting import distinct_rows
from mirtbayes.data.responses import Responses
from mirtbayes.families.curves import Curves, LinearCurves

_N_ABILITIES = 1024
_MOST_COMPONENTS = 100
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
    """Covariances of items in score points, and who answered what. A long test has too many pairs to list them."""

    loadings: np.ndarray  # [item, component]: their products are the true scores' covariances
    corrections: sparse.csr_array  # [item, item]: added to those
    testlet: sparse.csr_array  # [item, item]: what the testlets' abilities add
    error: np.ndarray  # [item]: the variance that is left
    booklets: np.ndarray  # [booklet, item]: 1 where the item was answered
    booklet_shares: np.ndarray

    @classmethod
    def of(cls, curves: Curves, responses: Responses) -> Self:
        curves, theta, scores = curves.within_groups, even_abilities(curves.n_dims), responses.score_of_cell
        means, squares = _conditional_moments(curves, theta, scores)
        testlet = nothing = sparse.csr_array((responses.n_items,) * 2)
        if isinstance(curves, LinearCurves) and curves.structure.testlets:
            members = np.concatenate(curves.structure.testlets.positions)
            own_scores = np.concatenate([responses.scales[item] for item in members])
            means[:, members], squares[:, members], among = _over_testlets(curves.take(members), theta, own_scores)
            rows, columns = among.nonzero()
            testlet = sparse.csr_array((among[rows, columns], (members[rows], members[columns])), nothing.shape)
        error = (squares - means**2).mean(axis=0) - testlet.diagonal()
        return cls(_components(means), nothing, testlet, error, *_booklets(responses))

    def with_true(self, sums: np.ndarray) -> np.ndarray:
        """[sum, item]: the covariances of weighted sums [sum, item] of true scores with each item's."""
        return sums @ self.loadings @ self.loadings.T + (self.corrections @ sums.T).T

    def with_observed(self, sums: np.ndarray) -> np.ndarray:
        """The same of observed scores."""
        return self.with_true(sums) + (self.testlet @ sums.T).T + sums * self.error

    @property
    def variances(self) -> np.ndarray:
        """Of the items' observed scores."""
        return (self.loadings**2).sum(axis=1) + self.corrections.diagonal() + self.testlet.diagonal() + self.error

    def turned(self, signs: np.ndarray) -> Self:
        """With the items whose sign is -1 reversed."""
        if (signs == 1).all():
            return self
        turn = sparse.diags_array(signs.astype(float))
        corrections, testlet = turn @ self.corrections @ turn, turn @ self.testlet @ turn
        return replace(self, loadings=self.loadings * signs[:, None], corrections=corrections, testlet=testlet)

    def prmse(self, part: np.ndarray) -> Prmse:
        """Of the items at the positions `part`, averaged over the persons who answered any of them."""
        own = self.booklets * self._members([part])
        with_true = self.with_true(own)
        true_variance, with_total = np.vecdot(with_true, own), np.vecdot(with_true, self.booklets)
        own_variance, total_variance = (np.vecdot(self.with_observed(each), each) for each in (own, self.booklets))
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
            moments = replace(self, corrections=self.corrections + self.testlet, testlet=0 * self.testlet)
        return moments.prmse(np.arange(len(self.error))).own

    def correlations(self, parts: list[np.ndarray]) -> np.ndarray:
        """Between the parts' true scores."""
        covariance = self.between(parts)
        spreads = np.sqrt(np.maximum(np.diag(covariance), 1e-12))
        return np.clip(covariance / np.outer(spreads, spreads), -1, 1)

    def between(self, parts: list[np.ndarray]) -> np.ndarray:
        """The covariances of the parts' true scores."""
        members = self._members(parts)
        return self.with_true(members) @ members.T

    def directions(self, part: np.ndarray) -> np.ndarray:
        """1 for each item of `part` that runs with most of them, and -1 for the others. On a tie the first leads."""
        own = self.loadings[part]
        signs = np.where(own @ np.linalg.eigh(own.T @ own).eigenvectors[:, -1] < 0, -1, 1)
        return signs * (np.sign(signs.sum()) or signs[0])

    def _members(self, parts: list[np.ndarray]) -> np.ndarray:
        members = np.zeros((len(parts), len(self.error)))
        for row, part in zip(members, parts):
            row[part] = 1
        return members


def _components(true_scores: np.ndarray) -> np.ndarray:
    """[item, component], from true scores [ability, item]: their principal components, or as good as those.

    In a long test all but a few are negligible, and some random sums of the items span those few.
    """
    centred = (true_scores - true_scores.mean(axis=0)) / np.sqrt(len(true_scores))
    if centred.shape[1] <= _MOST_COMPONENTS:
        sizes, axes = np.linalg.eigh(centred.T @ centred)
        return axes * np.sqrt(np.maximum(sizes, 0))
    sums = centred @ np.random.default_rng(0).standard_normal((centred.shape[1], _MOST_COMPONENTS))
    return centred.T @ np.linalg.qr(centred @ (centred.T @ sums)).Q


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
