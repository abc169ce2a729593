"""Which items work differently in which groups. Arrays are [group, item].

Each group has its own place for every item, and its own slopes only where a score test calls for them.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from mirtbayes.dimensionality.invariance import criteria
from mirtbayes.dimensionality.invariance.groups import Group, items_seen
from mirtbayes.dimensionality.invariance.information import place_information, slope_information
from mirtbayes.dimensionality.invariance.linking import Link, Places
from mirtbayes.dimensionality.invariance.shared_slopes import GroupItems, SharedSlopes
from mirtbayes.dimensionality.invariance.ties import Ties
from mirtbayes.families.builtin import SLOPE_SD, Rasch
from mirtbayes.inference.model.specification import Specification

_MOST_REFITS = 4
_LEVEL = 1  # of the rules: no log-likelihood is reported, and the estimates need no finer
_PATH = (1 / 6, 1 / 2, 5 / 6)  # from where an item lies to where it was expected


@dataclass(frozen=True, eq=False)
class ItemDifferences:
    estimates: list[GroupItems]
    shared_slopes: np.ndarray  # [item, dim]
    own_slopes: np.ndarray
    link: Link
    converged: bool

    @property
    def named(self) -> np.ndarray:
        return self.link.differs | self.own_slopes


class _Model:
    """One fit, with what its groups tell of each item laid out over the whole test."""

    def __init__(self, whole: Specification, groups: list[Group], fit: SharedSlopes) -> None:
        self.groups, self.estimates, self.converged = groups, fit.estimates, fit.converged
        self.curves = [items.curves(group) for group, items in zip(groups, self.estimates)]
        self.seen = items_seen(groups, whole.responses.n_items)
        self.roots = np.array([items.root for items in self.estimates])
        self.answered = self._laid_out([group.responses.answered for group in groups])
        self.slopes = self._laid_out([items.values["slopes"] for items in self.estimates])
        self.gradients = self._laid_out(fit.slope_gradients())
        self.information = self._laid_out([place_information(curves) for curves in self.curves])
        found = [
            slope_information(curves, group.spec.patterns.response_rate) for group, curves in zip(groups, self.curves)
        ]
        roots = self.roots[:, None]
        of_one_answer = roots @ self._laid_out([each.matrix for each in found]) @ roots.mT
        self.slope_information = self.answered[:, :, None, None] * of_one_answer
        self.pivots = np.matvec(roots, self._laid_out([each.pivot for each in found]))

    def slopes_to_free(self, sharing: np.ndarray) -> np.ndarray:
        """Among the groups still `sharing` an item's slopes, by the score test of each against the others."""
        testable, n_dims = criteria.comparable(sharing), self.roots.shape[1]
        information = self.slope_information * sharing[:, :, None, None]
        share = information @ self.slope_covariances(sharing)
        scores = self.gradients - np.matvec(share, (self.gradients * sharing[:, :, None]).sum(axis=0))
        steps = np.matvec(np.linalg.pinv(information - share @ information, hermitian=True), scores)
        chi2 = np.where(testable, np.vecdot(scores, steps), 0).clip(min=0)
        logits = np.linalg.norm(steps @ self.roots, axis=2)  # for one SD of the group's ability
        significant = criteria.adjusted(special.chdtrc(n_dims, chi2), self.seen) < criteria.SLOPE_ALPHA
        chi2 = np.where(significant & criteria.is_sizeable(logits, self.information), chi2, 0)
        # The worst items stretch their group's scale, so much milder ones wait for the next fit.
        worst = (chi2 > chi2.max(axis=1, keepdims=True) / 4) & (chi2 == chi2.max(axis=0))
        rank = np.where(worst, -chi2, 0).argsort(axis=1).argsort(axis=1)
        return worst & (rank < criteria.can_spare(sharing, self.seen)[:, None])

    def slope_covariances(self, sharing: np.ndarray) -> np.ndarray:
        total = (self.slope_information * sharing[:, :, None, None]).sum(axis=0)
        return np.linalg.inv(total + np.eye(total.shape[1]) / SLOPE_SD**2)

    def places(self, sharing: np.ndarray) -> Places:
        logits = self._laid_out([curves.intercepts[curves.cells.step_offsets[:-1]] for curves in self.curves])
        slopes = self.slopes[sharing.argmax(axis=0), np.arange(sharing.shape[1])]
        variances, covariances = self._variances(self.information), self.slope_covariances(sharing)
        places = Places(self.seen, logits, variances, self.information, slopes, covariances, self.pivots)
        # An item that everyone in a group fails lies where answers tell nothing, and would never differ. So the
        # information is averaged over the way to where it was expected, as a variance-stabilising transform does.
        gaps, roots = np.nan_to_num(places.linked(sharing).differences), []
        for group, curves, gap in zip(self.groups, self.curves, gaps):
            roots.append(
                np.mean([place_information(curves, -part * gap[group.items]) ** 0.5 for part in _PATH], axis=0)
            )
        return replace(places, variances=self._variances(self._laid_out(roots) ** 2))

    def _variances(self, information: np.ndarray) -> np.ndarray:
        return 1 / np.where(self.seen, self.answered * information, np.nan)

    def _laid_out(self, by_group: list[np.ndarray]) -> np.ndarray:
        """With 0 for the items that a group didn't see."""
        table = np.zeros(self.seen.shape + by_group[0].shape[1:])
        table[self.seen] = np.concatenate(by_group)
        return table


def item_differences(whole: Specification, groups: list[Group], start: list[GroupItems]) -> ItemDifferences:
    def fitted(own_slopes: np.ndarray, start: list[GroupItems]) -> _Model:
        exceptions = frozenset((group, whole.responses.items[item]) for group, item in np.argwhere(own_slopes).tolist())
        ties = Ties(whole, shares_spacing=True, own_slopes=exceptions)
        return _Model(whole, groups, SharedSlopes(groups, ties, start, _LEVEL))

    own_slopes = np.zeros((len(groups), whole.responses.n_items), bool)
    model = fitted(own_slopes, start)
    for _ in range(0 if isinstance(whole.family, Rasch) else _MOST_REFITS):
        freed = model.slopes_to_free(model.seen & ~own_slopes)
        if not freed.any():
            break
        own_slopes = own_slopes | freed
        model = fitted(own_slopes, model.estimates)
    sharing = model.seen & ~own_slopes
    places = model.places(sharing)
    return ItemDifferences(model.estimates, places.slopes, own_slopes, places.purified(sharing), model.converged)
