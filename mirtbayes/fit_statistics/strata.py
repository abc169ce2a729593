"""The sample, cut into sets of persons whose abilities the model expects to follow one normal distribution."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mirtbayes.data.counting import distinct_rows
from mirtbayes.data.responses import Responses
from mirtbayes.families.curves import Curves
from mirtbayes.fit_statistics.nodes import Nodes, nodes_for

_MOST_STRATA = 6
_FAR_SHIFT, _SURE_SHIFT = 0.15, 4.5  # of an item's mean: in its standard deviations, and in standard errors


class Booklets(NamedTuple):
    """The distinct sets of items that persons answered, whether by design or not."""

    seen: np.ndarray  # [booklet, item]
    of_person: np.ndarray


@dataclass(frozen=True, eq=False)
class Stratum:
    responses: Responses  # with the weights that these persons have in the whole sample

    @cached_property
    def variance_weights(self) -> np.ndarray:
        """What each row adds to the variance of a weighted sum."""
        weights = self.responses.weights
        return weights**2 if self.responses.weight_kind == "sampling" else weights

    @cached_property
    def booklets(self) -> Booklets:
        seen = self.responses.observed
        firsts, of_person = distinct_rows(np.ascontiguousarray(seen).view(np.int8))
        return Booklets(seen[firsts], of_person)

    def passing(self, curves: Curves, nodes: Nodes) -> np.ndarray:
        """[node, step]: `Curves.passing`, with the nodes moved to these persons' mean and covariance."""
        population, persons = curves.population, self.responses.background
        if population is None or persons is None:
            return curves.passing(nodes.abilities)
        shares, predicted = self.responses.weights / self.responses.size, population.means_of(persons)
        mean = shares @ predicted
        residual = np.tensordot(np.bincount(persons.group, shares, persons.n_groups), population.covariances, 1)
        root = np.linalg.cholesky(residual + (predicted - mean).T * shares @ (predicted - mean))
        broad, of_testlets = np.hsplit(nodes.abilities, [curves.n_dims])
        return curves.passing(np.hstack([mean + broad @ root.T, of_testlets]))

    def expected_cell_pairs(self, curves: Curves, nodes: Nodes) -> np.ndarray:
        """`Responses.cell_pairs` under the model, for two different items."""
        items = curves.cells.item_of_cell
        weighted = curves.cells.between(self.passing(curves, nodes)) * np.sqrt(nodes.weights)[:, None]
        return weighted.T @ weighted * self.responses.seen_together[np.ix_(items, items)]


def strata_of(responses: Responses, curves: Curves, group: int | None = None) -> list[Stratum]:
    """Of one group, or of everyone. Where the model predicts many means, neighbouring ones share a stratum."""
    background, weights = responses.background, responses.weights
    if background is None or curves.population is None:
        return [Stratum(responses)]
    rows = np.flatnonzero((weights > 0) & (group is None or background.group == group))
    predicted = curves.population.means_of(background.take(rows))
    deviations = predicted - predicted.mean(axis=0)
    widest = np.linalg.eigh(deviations.T @ deviations)[1][:, -1]
    levels, labels = np.unique(np.round(predicted @ widest, 9), return_inverse=True)
    if len(levels) > _MOST_STRATA:
        sizes = np.bincount(labels, weights[rows])
        labels = ((sizes.cumsum() - sizes / 2) / sizes.sum() * _MOST_STRATA).astype(int)[labels]
    members = [rows[labels == label] for label in np.unique(labels)]
    return [Stratum(replace(responses.take(each), weights=weights[each])) for each in members]


def n_population_parameters(responses: Responses, n_dims: int) -> int:
    """The means and covariances of each group but the first, and the covariates' coefficients."""
    if (background := responses.background) is None:
        return 0
    return (background.n_groups - 1) * n_dims * (n_dims + 3) // 2 + len(background.terms) * n_dims


def gaps_follow_ability(responses: Responses, curves: Curves) -> bool:
    """Whether those who answered some item are plainly not like the population, as in an adaptive test.

    Free intercepts reproduce each item's mean among persons like its answerers. So a mean that the population would
    not have shows that they were selected.
    """
    if not responses.missing_share:
        return False
    cells, nodes = responses.cells, nodes_for(curves, 1024)
    expected = sum(
        stratum.responses.answered * cells.sum_steps(nodes.weights @ stratum.passing(curves, nodes))
        for stratum in strata_of(responses, curves)
    )
    mean, square = (
        cells.sum_by_item(responses.cell_counts * cells.category_of_cell**power) / responses.answered
        for power in (1, 2)
    )
    shift = np.abs(mean - expected / responses.answered) / np.sqrt(np.maximum(square - mean**2, 1e-12))
    has_gaps = responses.answered < 0.99 * responses.size
    return bool((has_gaps & (shift > _FAR_SHIFT) & (shift * np.sqrt(responses.answered) > _SURE_SHIFT)).any())
