"""DETECT (Zhang and Stout, 1999): how far the items fall into clusters that covary beyond the total score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mirtbayes.classical.conditional_covariances import conditional_covariances
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.item_correlations import ItemCorrelations
from mirtbayes.data.responses import Responses

_MOST_CLUSTERS = 12
_FEWEST_ITEMS, _FEWEST_PERSONS = 4, 20
_FEWEST_IN_A_DIMENSION = 3
_CLEARLY_REVERSED = -0.2  # a loading on the first principal component
# Under the first a test counts as essentially unidimensional, and under the second it lacks simple structure.
WEAK_DETECT, WEAK_RATIO = 0.2, 0.36


@dataclass(frozen=True, eq=False, repr=False)
class Detect:
    """DETECT and its companions. A pair's conditional covariance is signed: + within a cluster, and - between two.

    Attributes
    ----------
    detect
        100 times their mean.
    assi
        The mean of their signs.
    ratio
        Their sum, over the sum of their sizes.
    clusters
        ``{name: items}``.
    cross_validated
        Whether the clusters were chosen on half the persons, and all else was measured on the rest.
    covariances
        Items x items: the conditional covariances, unsigned, in categories counted from 0.
    reversed_items
        Those that ran against the rest, and were turned round first.
    """

    detect: float
    assi: float
    ratio: float
    clusters: dict[str, tuple[str, ...]]
    cross_validated: bool
    covariances: pd.DataFrame
    reversed_items: tuple[str, ...]

    @property
    def n_dims(self) -> int:
        """The clusters of three items or more, or 1 if DETECT is under .2 or RATIO under .36."""
        if self.detect < WEAK_DETECT or self.ratio < WEAK_RATIO:
            return 1
        return max(sum(len(items) >= _FEWEST_IN_A_DIMENSION for items in self.clusters.values()), 1)

    def __repr__(self) -> str:
        lines = [f"DETECT {self.detect:.2f}, ASSI {self.assi:.2f}, RATIO {self.ratio:.2f}"]
        if self.cross_validated:
            lines.append("The clusters were chosen on half the persons, and measured on the rest.")
        if self.cross_validated and self.n_dims == 1:
            lines.append("They are too weak or too small to count as dimensions.")
        lines += [f"Cluster {name}: {listed(items, 8)}" for name, items in self.clusters.items()]
        if self.reversed_items:
            lines.append(f"Reversed first: {listed(self.reversed_items, 8)}")
        return "\n".join(lines)


def explore(responses: Responses, seed: int) -> Detect:
    """With clusters chosen on a random half of the persons, and measured on the others."""
    everyone = responses.one_row_each()
    values, turned = _oriented(everyone)
    choosing, measuring = (
        conditional_covariances(values[half], everyone.weights[half])
        for half in np.array_split(np.random.default_rng(seed).permutation(len(values)), 2)
    )
    labels, items = pd.factorize(best_clusters(choosing))[0], np.array(responses.items)
    clusters = {str(label + 1): tuple(items[labels == label].tolist()) for label in range(labels.max() + 1)}
    return _measure(responses, measuring, clusters, turned, cross_validated=True)


def confirm(responses: Responses, clusters: Mapping[str, Sequence[str]]) -> Detect:
    """An item in no cluster counts in the total score, and in no pair."""
    members = pd.Index([item for items in clusters.values() for item in items])
    if members.has_duplicates:
        shared = members[members.duplicated()].unique()
        raise DataError(f"An item can be in one cluster only, and these are in several: {listed(shared)}.")
    if len(clusters) < 2:
        raise DataError("DETECT needs at least two clusters. Leave clusters out to have them found.")
    values, turned = _oriented(responses)
    return _measure(responses, conditional_covariances(values, responses.weights), clusters, turned, False)


def has_too_little(responses: Responses) -> bool:
    return responses.n_items < _FEWEST_ITEMS or responses.n_persons < _FEWEST_PERSONS


def best_clusters(covariances: np.ndarray) -> np.ndarray:
    """Each item's label, for the highest DETECT that moving single items reaches from each cut of a tree."""
    from scipy.cluster import hierarchy

    covariances = np.nan_to_num(covariances)
    tree = hierarchy.linkage(covariances.max() - covariances[np.triu_indices(len(covariances), 1)], "average")
    counts = range(2, min(_MOST_CLUSTERS, len(covariances) // 2) + 1)
    found = [_improved(hierarchy.fcluster(tree, count, "maxclust") - 1, covariances) for count in counts]
    return max(found, key=lambda labels: covariances[labels[:, None] == labels].sum())


def _improved(labels: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    items = np.arange(len(labels))
    with_cluster = covariances @ np.eye(labels.max() + 1)[labels]
    while True:
        gains = with_cluster - with_cluster[items, labels][:, None]
        item, cluster = np.unravel_index(gains.argmax(), gains.shape)
        if gains[item, cluster] < 1e-9:
            return labels
        with_cluster[:, labels[item]] -= covariances[item]
        with_cluster[:, cluster] += covariances[item]
        labels[item] = cluster


def _oriented(responses: Responses) -> tuple[np.ndarray, np.ndarray]:
    """The answers, and which items were turned round in them: a total of opposed items measures nothing."""
    if has_too_little(responses):
        raise DataError(f"DETECT needs at least {_FEWEST_ITEMS} items and {_FEWEST_PERSONS} persons.")
    sizes, axes = np.linalg.eigh(ItemCorrelations.of(responses).matrix)
    loadings = axes[:, -1] * np.sqrt(sizes[-1])
    turned = loadings * np.copysign(1, loadings.sum()) < _CLEARLY_REVERSED
    highest = (responses.cells.n_categories - 1).astype(np.int8)
    return np.where(turned & responses.observed, highest - responses.values, responses.values), turned


def _measure(
    responses: Responses,
    covariances: np.ndarray,
    clusters: Mapping[str, Sequence[str]],
    turned: np.ndarray,
    cross_validated: bool,
) -> Detect:
    items = pd.Index(responses.items)
    labels = np.full(len(items), -1)
    for label, members in enumerate(clusters.values()):
        labels[items.get_indexer(members)] = label
    counted = np.outer(labels >= 0, labels >= 0) & ~np.isnan(covariances)
    if not counted.any():
        raise DataError("Nobody answered two of the clusters' items, so DETECT has no pair to measure.")
    signed = np.where(labels[:, None] == labels, covariances, -covariances)[counted]
    return Detect(
        detect=float(100 * signed.mean()),
        assi=float(np.sign(signed).mean()),
        ratio=float(signed.sum() / max(np.abs(signed).sum(), 1e-300)),
        clusters={name: tuple(members) for name, members in clusters.items()},
        cross_validated=cross_validated,
        covariances=pd.DataFrame(covariances, items, items),
        reversed_items=tuple(items[turned]),
    )
