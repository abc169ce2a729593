"""The model from which the items' differences are read. Arrays are [group, item].

Each group has its own *place* for every item. An item's *shape*, its slopes and the spacing of its steps, is shared,
except where a test finds that it differs.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import special

from mirtbayes.dimensionality.invariance import criteria
from mirtbayes.dimensionality.invariance.groups import Group, items_seen
from mirtbayes.dimensionality.invariance.information import category_shares, place_information, slope_information
from mirtbayes.dimensionality.invariance.linking import Places
from mirtbayes.dimensionality.invariance.shared_slopes import GroupItems, SharedSlopes
from mirtbayes.dimensionality.invariance.ties import Ties
from mirtbayes.families.builtin import SLOPE_SD, Rasch
from mirtbayes.families.curves import LinearCurves
from mirtbayes.inference.model.specification import Specification

_PATH = (1 / 6, 1 / 2, 5 / 6)  # from where an item lies to where it was expected


class ItemModel:
    def __init__(
        self, whole: Specification, groups: list[Group], own_shapes: np.ndarray, start: list[GroupItems]
    ) -> None:
        self._whole, self._groups, self.own_shapes = whole, groups, own_shapes
        exceptions = frozenset((group, whole.responses.items[item]) for group, item in np.argwhere(own_shapes).tolist())
        # No log-likelihood is reported, so rough rules serve where fine ones are dear.
        level = 1 if len(start[0].root) <= 2 else 0
        fit = SharedSlopes(groups, Ties(whole, shares_spacing=True, own_shapes=exceptions), start, level)
        self.estimates, self.converged = fit.estimates, fit.converged
        self._curves = [items.curves(group) for group, items in zip(groups, self.estimates)]
        self._seen = items_seen(groups, whole.responses.n_items)
        self.sharing = self._seen & ~own_shapes
        self._roots = np.array([items.root for items in self.estimates])
        self._answered = self._laid_out([group.responses.answered for group in groups])
        self._information = self._laid_out([place_information(curves) for curves in self._curves])
        self._slope_gradients = self._laid_out(fit.slope_gradients())

        rates, roots = [group.spec.patterns.response_rate for group in groups], self._roots[:, None]
        found = list(map(slope_information, self._curves, rates))
        of_one_answer = roots @ self._laid_out([each.matrix for each in found]) @ roots.mT
        self._slope_information = (self._answered * self.sharing)[:, :, None, None] * of_one_answer
        prior = np.eye(roots.shape[-1]) / SLOPE_SD**2
        self._slope_covariances = np.linalg.inv(self._slope_information.sum(axis=0) + prior)
        self._pivots = np.matvec(roots, self._laid_out([each.pivot for each in found]))

    def shapes_to_free(self, same_score: np.ndarray) -> np.ndarray:
        """The worst items stretch their group's scale, so much milder ones wait for the next fit."""
        chi2 = self._spacing_test()
        if not isinstance(self._whole.family, Rasch):
            chi2 += self._slope_test()
        chi2 *= criteria.comparable(self.sharing)
        worst = (chi2 > chi2.max(axis=1, keepdims=True) / 4) & (chi2 == chi2.max(axis=0))
        n_worse = (worst[:, None] & (chi2[:, None] > chi2[:, :, None]) & same_score).sum(axis=2)
        return worst & (n_worse < criteria.can_spare(self.sharing, self._seen, same_score))

    def _slope_test(self) -> np.ndarray:
        """The score test of each group against the others: its χ² where that counts, and otherwise 0."""
        information, gradients = self._slope_information, self._slope_gradients * self.sharing[:, :, None]
        share = information @ self._slope_covariances
        scores = gradients - np.matvec(share, gradients.sum(axis=0))
        steps = np.matvec(np.linalg.pinv(information - share @ information, hermitian=True), scores)
        chi2 = np.maximum(np.vecdot(scores, steps), 0)
        logits = np.linalg.norm(steps @ self._roots, axis=2)  # over one SD of the group's ability
        return chi2 * (self._is_significant(chi2, steps.shape[2]) & criteria.is_sizeable(logits, self._information))

    def _spacing_test(self) -> np.ndarray:
        """As `_slope_test`, of what the model leaves of the categories' shares in a group and in the others."""
        cells = self._whole.responses.cells
        seen, answered = self._seen[:, cells.item_of_cell], self._answered[:, cells.item_of_cell]
        expected, observed = np.zeros((2, *seen.shape))
        expected[seen] = np.concatenate([category_shares(curves) for curves in self._curves])
        observed[seen] = np.concatenate([group.responses.cell_counts for group in self._groups]) / answered[seen]
        counted = answered * self.sharing[:, cells.item_of_cell]
        n_own, n_others = np.maximum(answered, 1), np.maximum(counted.sum(axis=0) - counted, 1)

        def in_others(shares: np.ndarray) -> np.ndarray:
            return ((counted * shares).sum(axis=0) - counted * shares) / n_others

        squares = (observed - expected - in_others(observed - expected)) ** 2
        # One more person in every category keeps a rare one from deciding the test.
        own, others = expected + 1 / n_own, in_others(expected) + 1 / n_others
        chi2 = cells.sum_by_item(squares / (own / n_own + others / n_others)) * (cells.n_categories > 2)
        is_sizeable = criteria.is_sizeable_in_shares(np.sqrt(cells.sum_by_item(2 * squares / (own + others))))
        return chi2 * (self._is_significant(chi2, np.maximum(cells.n_categories - 2, 1)) & is_sizeable)

    def _is_significant(self, chi2: np.ndarray, df: np.ndarray | int) -> np.ndarray:
        return criteria.adjusted(special.chdtrc(df, chi2), self._seen) < criteria.SHAPE_ALPHA

    @cached_property
    def shared_slopes(self) -> np.ndarray:
        """[item, dim], on the common scale."""
        slopes = self._laid_out([items.values["slopes"] for items in self.estimates])
        return slopes[self.sharing.argmax(axis=0), np.arange(slopes.shape[1])]

    @cached_property
    def standards(self) -> list[LinearCurves]:
        """For each group, its items with the shared shapes, all at a place of 0."""
        item_of_step = self._whole.responses.cells.item_of_step
        seen = self._seen[:, item_of_step]
        intercepts = np.zeros(seen.shape)
        intercepts[seen] = np.concatenate([curves.intercepts for curves in self._curves])
        shared = intercepts[self.sharing.argmax(axis=0)[item_of_step], np.arange(len(item_of_step))]
        return [
            replace(curves, slopes=self.shared_slopes[group.items] @ root, intercepts=shared[steps])
            for group, curves, root, steps in zip(self._groups, self._curves, self._roots, seen)
        ]

    @cached_property
    def places(self) -> Places:
        logits = self._laid_out(list(map(_distance, self._curves, self.standards)))
        places = Places(
            seen=self._seen,
            logits=logits,
            variances=self._variances(self._information),
            information=self._information,
            slopes=self.shared_slopes,
            slope_covariances=self._slope_covariances,
            pivots=self._pivots,
        )
        # An item that everyone in a group fails lies where answers tell nothing, and would never differ. So the
        # information is averaged over the way to where it was expected, as a variance-stabilising transform does.
        gaps, roots = np.nan_to_num(places.linked(self.sharing).differences), []
        for group, curves, gap in zip(self._groups, self._curves, gaps):
            on_the_way = [place_information(curves, -part * gap[group.items]) for part in _PATH]
            roots.append(np.sqrt(on_the_way).mean(axis=0))
        return replace(places, variances=self._variances(self._laid_out(roots) ** 2))

    def _variances(self, information: np.ndarray) -> np.ndarray:
        return 1 / np.where(self._seen, self._answered * information, np.nan)

    def _laid_out(self, by_group: list[np.ndarray]) -> np.ndarray:
        """Over the whole test, with 0 for the items that a group didn't see."""
        table = np.zeros(self._seen.shape + by_group[0].shape[1:])
        table[self._seen] = np.concatenate(by_group)
        return table


def _distance(curves: LinearCurves, standard: LinearCurves) -> np.ndarray:
    """[item]: in logits, averaged over the steps by how many persons each one tells apart."""
    cells, shares = curves.cells, category_shares(curves)
    below, above = shares[cells.cell_above_step - 1], shares[cells.cell_above_step]
    weights = below * above / (below + above + 1e-12) + 1e-12
    return cells.sum_steps(weights * (curves.step_logits - standard.step_logits)) / cells.sum_steps(weights)
