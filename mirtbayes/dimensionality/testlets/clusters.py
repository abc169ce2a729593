"""Picking narrow clusters out of the dependence between pairs of items."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from mirtbayes.dimensionality.testlets.dependence import Dependence

type Cluster = tuple[int, ...]  # positions of items, ascending

FALSE_CLUSTERS = 0.015  # the chance of one in a test that has none, about; half is spent on neighbours
_SEED = 2.5  # the z of a pair from which a cluster is tried
_FALSE_JOINERS = 0.02
_HINT = 1.64
_STAYS = 2.0  # the z with which a member must go with the others
_LEAST_VARIANCE = 0.2  # of a cluster's ability, where a broad one's is 1; less is as likely a faint dimension's edge
# Shares of how strongly the members go with each other. An item that is alike belongs with them, even if that makes
# them a dimension. Real tasks always have outsiders that are faintly alike.
_ALIKE, _FAINTLY_ALIKE = 0.5, 0.25
_LEAST_DISCRIMINATION = 0.2


@dataclass(frozen=True, eq=False)
class Clusters:
    dependence: Dependence
    association: np.ndarray  # [item, item]: the answers' correlations. A cluster strengthens these
    discriminations: np.ndarray  # [item]: the length of its broad slopes
    largest: int  # a set of more items is a dimension

    def new(self, free: np.ndarray) -> list[Cluster]:
        """Among the `free` items. A pair inside a dimension that isn't modelled yet grows too large, and is left."""
        free, found = free.copy(), []
        strength = np.triu(self._z * np.sign(self.association) * np.outer(free, free), 1)
        seeds = np.argwhere(strength > _SEED)
        untried = free.copy()
        for first, second in seeds[np.argsort(-strength[tuple(seeds.T)])].tolist():
            if untried[first] and untried[second]:
                members = self._trimmed(self._grown([first, second], free))
                if len(members) > self.largest:
                    covariance, z = self._links(members)
                    untried[members] = untried[self._are_alike(members, covariance) & (z > self._needed)] = False
                elif self.beats_chance(members):
                    found.append(tuple(sorted(members)))
                    free[members] = untried[members] = False
        return found

    def reviewed(self, cluster: Cluster, free: np.ndarray) -> Cluster | None:
        """A cluster of a model that has all its broad dimensions, with any items that it lacked or had by chance.

        Returns () if it is no more than chance, and None if it is part of a dimension.
        """
        members = self._trimmed(list(cluster))
        if not self.beats_chance(members):
            return ()
        members = self._grown(members, free)
        next_door = self._next_door(members, free)
        covariance, z = self._links(members)
        # The rest of a subtest may fall short of joining. A hint is enough for an item that stands between members, and
        # for a like one beside them.
        is_between = (min(members) < next_door) & (next_door < max(members))
        is_like = covariance[next_door] >= _ALIKE * covariance[members].mean()
        n_hinted = ((is_between | is_like) & (z[next_door] > _HINT)).sum()
        if len(members) + n_hinted > self.largest:
            return None
        # A task's weakest part may be no more than faintly alike.
        is_part = (z > self._needed) & (covariance > _FAINTLY_ALIKE * covariance[members].mean())
        members += sorted(next_door[is_part[next_door]].tolist(), key=lambda item: -z[item])
        return tuple(sorted(members[: self.largest]))

    def beats_chance(self, members: list[int]) -> bool:
        """And stands out from the other pairs, allowing for all the sets of its size that could have been picked.

        There are far fewer runs of neighbours than other sets.
        """
        size, n_items = len(members), len(self.association)
        if size < 2:
            return False
        signs = self._signs(members)
        pairs, within = np.triu_indices(size, 1), np.ix_(members, members)
        z = (self._z[within] * np.outer(signs, signs))[pairs].sum() / np.sqrt(len(pairs[0]))
        n_sets = n_items
        if max(members) - min(members) >= size:
            n_sets *= special.comb(max(self._n_partners, size), size - 1) / size
        is_sizeable = self._strength(members) >= _LEAST_VARIANCE * self.discriminations[members].mean() ** 2
        return bool(is_sizeable and z / self.dependence.scatter > -special.ndtri(FALSE_CLUSTERS / 2**size / n_sets))

    def slopes(self, clusters: Iterable[Cluster]) -> np.ndarray:
        """[item]: a start for the slopes on the clusters' abilities."""
        slopes = np.zeros(len(self.association))
        for members in map(list, clusters):
            slopes[members] = self._signs(members) * np.sqrt(np.clip(self._strength(members), 0.2, 4))
        return slopes

    @cached_property
    def _z(self) -> np.ndarray:
        return self.dependence.z

    @cached_property
    def _n_partners(self) -> float:
        return float((self.dependence.information > 0).sum(axis=1).mean())

    def _signs(self, members: list[int]) -> np.ndarray:
        return np.where(self.association[members[0], members] < 0, -1, 1)

    def _links(self, members: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """Each item's mean covariance with the members (but itself), and its z. Negative if it weakens their tie."""
        signs, information = self._signs(members), self.dependence.information[:, members]
        own_signs = np.where(self.association[:, members] @ signs < 0, -1, 1)
        total = own_signs * ((self.dependence.covariance[:, members] * information) @ signs)
        # The members' residuals go together, so their covariances with an item err alike.
        roots = np.sqrt(information) * signs
        variance = np.vecdot(roots @ self.dependence.correlation[np.ix_(members, members)], roots)
        return total / np.maximum(information.sum(axis=1), 1e-12), total / np.sqrt(np.maximum(variance, 1e-12))

    def _strength(self, members: list[int]) -> float:
        return float(self._links(members)[0][members].mean())

    @cached_property
    def _needed(self) -> float:
        """The z with which an item joins."""
        return float(-special.ndtri(_FALSE_JOINERS / self._n_partners))

    def _are_alike(self, members: list[int], covariance: np.ndarray) -> np.ndarray:
        """A weak item of a dimension has a small covariance with the others, but not for its slope."""
        for_slope = covariance / np.maximum(self.discriminations, _LEAST_DISCRIMINATION)
        share, share_for_slope = (each / max(each[members].mean(), 1e-9) for each in (covariance, for_slope))
        return (share >= _ALIKE) | ((share >= _FAINTLY_ALIKE) & (share_for_slope >= _ALIKE))

    def _next_door(self, members: list[int], free: np.ndarray) -> np.ndarray:
        """The free items between and beside the members, if those stand close together."""
        if max(members) - min(members) >= 2 * len(members):
            return np.empty(0, int)
        around = np.arange(max(min(members) - 1, 0), min(max(members) + 2, len(free)))
        return around[free[around] & ~np.isin(around, members)]

    def _grown(self, members: list[int], free: np.ndarray) -> list[int]:
        """It stops one item past `largest`."""
        while len(members) <= self.largest:
            covariance, z = self._links(members)
            z[~(free & self._are_alike(members, covariance))] = 0
            z[members] = 0
            # An item next door needs less evidence, since there are few.
            z[self._next_door(members, free)] *= self._needed / -special.ndtri(_FALSE_JOINERS / 4)
            if z.max() < self._needed:
                break
            members = [*members, int(z.argmax())]
        return members

    def _trimmed(self, members: list[int]) -> list[int]:
        while len(members) > 2 and (z := self._links(members)[1][members]).min() < _STAYS:
            members = [item for item in members if item != members[z.argmin()]]
        return members
