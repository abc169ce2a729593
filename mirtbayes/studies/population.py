"""How many scores a population's subtests deserve, by Haberman's added value.

This is the truth against which the advice is judged. It starts from the true items, and shares no code with the advice.
"""

from dataclasses import dataclass

import numpy as np

from mirtbayes.families.curves import LinearCurves
from mirtbayes.studies.cell import ABILITIES, Cell
from mirtbayes.studies.items import TrueItems

_WORTH_REPORTING = 1.1
_DOMINANT = 1.2  # a part with this many times the items of every other may be most of the total, and is exempt
_LEAST_GENERAL_SHARE = 0.5
_N_ABILITIES = 10_000
_N_TESTLET_NODES = 9


@dataclass(frozen=True)
class Truth:
    n_scores: int
    margin: float  # the least distance from 1.1 of an added value on which `n_scores` turned; NaN if on none


@dataclass(frozen=True, eq=False)
class Population:
    """A part of the test is a mask over its items. A person's score on it is the mean of those in their booklet."""

    true_covariance: np.ndarray  # [item, item]: of the expected scores given the broad abilities
    observed_covariance: np.ndarray
    booklets: np.ndarray

    def prmse(self, part: np.ndarray) -> tuple[float, float]:
        """The squared correlations of the part's true score with its observed score, and with the observed total."""
        whole = np.ones_like(part)
        booklets = self.booklets[(self.booklets & part).any(axis=1)]
        true_variance = _covariance(self.true_covariance, part, part, booklets)
        part_variance = _covariance(self.observed_covariance, part, part, booklets)
        total_variance = _covariance(self.observed_covariance, whole, whole, booklets)
        with_total = _covariance(self.true_covariance, part, whole, booklets)
        return true_variance / part_variance, with_total**2 / (true_variance * total_variance)

    def added_value(self, part: np.ndarray) -> float:
        from_part, from_total = self.prmse(part)
        return from_part / from_total

    def true_correlations(self, parts: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Of the parts' true sums over all their items, and those sums' SDs."""
        members = np.array(parts, float)
        covariance = members @ self.true_covariance @ members.T
        spreads = np.sqrt(np.diag(covariance))
        return covariance / np.outer(spreads, spreads), spreads

    def general_share(self, parts: list[np.ndarray]) -> float:
        """Of the total's true variance, what the parts' one common factor gives. Two parts load on it equally."""
        correlations, spreads = self.true_correlations(parts)
        reduced = correlations.copy()
        for _ in range(100):  # principal axes
            sizes, axes = np.linalg.eigh(reduced)
            loadings = axes[:, -1] * np.sqrt(sizes[-1])
            np.fill_diagonal(reduced, np.minimum(loadings**2, 1))
        return float((loadings @ spreads) ** 2 / (spreads @ correlations @ spreads))


def _covariance(by_item: np.ndarray, part: np.ndarray, other: np.ndarray, booklets: np.ndarray) -> float:
    """Of two parts' mean scores, averaged over the booklets."""
    first, second = (seen / seen.sum(axis=1, keepdims=True) for seen in (booklets & part, booklets & other))
    return float((first @ by_item * second).sum(axis=1).mean())


def population_of(cell: Cell, items: TrueItems) -> Population:
    """Without speededness, blank sheets or answers missing at random."""
    independent = ABILITIES[cell.ability](np.random.default_rng(0), (_N_ABILITIES, cell.n_dims))
    abilities = _with_exact_moments(independent) @ cell.root()
    return Population(*_item_covariances(items.curves, abilities), items.booklets)


def _with_exact_moments(draws: np.ndarray) -> np.ndarray:
    """Mean 0 and unit covariance, which removes most of the simulation's error."""
    centred = draws - draws.mean(axis=0)
    sizes, axes = np.linalg.eigh(centred.T @ centred / len(draws))
    return centred @ (axes / np.sqrt(sizes)) @ axes.T


def _item_covariances(curves: LinearCurves, abilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the true and of the observed item scores. What a testlet's ability adds is error."""
    testlets, cells = curves.structure.testlets, curves.cells
    nodes, weights = np.polynomial.hermite_e.hermegauss(_N_TESTLET_NODES if testlets else 1)
    broad_sums = curves.weighted_sums(abilities)
    guessing = curves.guessing[cells.item_of_step]
    true_scores, squares = np.zeros_like(broad_sums), np.zeros(cells.n_items)
    products = np.zeros((cells.n_items, cells.n_items))
    for node, weight in zip(nodes, weights / weights.sum()):
        passing = guessing + (1 - guessing) * curves.p_star_at(broad_sums + node * curves.testlet_slopes)
        expected = cells.sum_steps(passing)
        true_scores += weight * expected
        products += weight * expected.T @ expected / len(abilities)
        squares += weight * cells.sum_steps(passing.mean(axis=0) * (2 * cells.number_of_step - 1))

    means = true_scores.mean(axis=0)
    true = np.cov(true_scores, rowvar=False, bias=True)
    observed = true.copy()
    for members in testlets.positions:
        within = np.ix_(members, members)
        observed[within] = (products - np.outer(means, means))[within]
    np.fill_diagonal(observed, squares - means**2)
    return true, observed


def true_scores(population: Population, subtest: np.ndarray) -> Truth:
    """A part without added value is merged into its nearest neighbour, and all are judged again."""
    parts = [subtest == number for number in np.unique(subtest)]
    if len(parts) == 1 or population.general_share(parts) < _LEAST_GENERAL_SHARE:
        return Truth(len(parts), np.nan)
    best = max(population.added_value(part) for part in parts)
    if best < _WORTH_REPORTING:
        return Truth(1, _WORTH_REPORTING - best)
    margin = best - _WORTH_REPORTING
    while len(parts) > 1:
        values = {place: population.added_value(parts[place]) for place in _not_exempt(parts)}
        weakest = min(values, key=values.__getitem__)
        margin = min(margin, abs(values[weakest] - _WORTH_REPORTING))
        if values[weakest] >= _WORTH_REPORTING:
            break
        with_others = np.delete(population.true_correlations(parts)[0][weakest], weakest)
        merged = parts.pop(weakest)
        parts[with_others.argmax()] |= merged
    return Truth(len(parts), margin)


def _not_exempt(parts: list[np.ndarray]) -> list[int]:
    sizes = [int(part.sum()) for part in parts]
    second_largest = sorted(sizes)[-2]
    return [place for place, size in enumerate(sizes) if size < _DOMINANT * second_largest]
