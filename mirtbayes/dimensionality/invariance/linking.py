"""Putting the groups on one scale by the items that work alike, so that those that don't stand out.

In group g an item lies at its own place plus its slopes times the group's mean ability. That is fitted by weighted
least squares to the *anchors*, from which the worst are removed until none differs. Arrays are [group, item].
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from mirtbayes.dimensionality.invariance import criteria


class Link(NamedTuple):
    means: np.ndarray  # [group, dim], from the first group's
    differences: np.ndarray  # from the item's anchors in other groups; NaN where there are none
    errors: np.ndarray  # their standard errors
    p: np.ndarray
    differs: np.ndarray
    strays: np.ndarray  # would differ, were it no anchor


@dataclass(frozen=True, eq=False)
class Places:
    """Where the items lie at each group's own mean ability, in logits."""

    seen: np.ndarray
    logits: np.ndarray
    variances: np.ndarray
    information: np.ndarray  # of one answer
    slopes: np.ndarray  # [item, dim]
    slope_covariances: np.ndarray  # [item, dim, dim]
    pivots: np.ndarray  # [group, item, dim], as in `SlopeInformation`

    def purified(self, anchors: np.ndarray, same_score: np.ndarray) -> Link:
        while True:
            link = self.linked(anchors)
            removable = (
                link.strays & criteria.comparable(anchors) & (criteria.can_spare(anchors, self.seen, same_score) > 0)
            )
            if not removable.any():
                return link
            # One odd item shifts its group's mean, and the item's standard for the other groups.
            z = np.where(removable, np.abs(link.differences) / link.errors, 0)
            anchors = anchors & ~(removable & (z == z.max(axis=0)) & (z == z.max(axis=1, keepdims=True)))

    def linked(self, anchors: np.ndarray) -> Link:
        (n_groups, n_items), (group, item) = self.seen.shape, np.nonzero(self.seen)
        by_mean = np.eye(n_groups)[group, 1:, None] * self.slopes[item, None]
        design = np.hstack([np.eye(n_items)[item], by_mean.reshape(len(item), -1)])
        weights = np.where(anchors, 1 / self.variances, 0)
        weighted = design * weights[self.seen][:, None]
        covariance = np.linalg.pinv(design.T @ weighted, hermitian=True, rtol=1e-12)
        estimates = covariance @ (self.logits[self.seen] @ weighted)
        means = np.vstack([np.zeros(self.slopes.shape[1]), estimates[n_items:].reshape(n_groups - 1, -1)])

        fitted, fitted_variance = np.full((2, n_groups, n_items), np.nan)
        fitted[self.seen], fitted_variance[self.seen] = design @ estimates, np.vecdot(design @ covariance, design)
        # An anchor is judged as if it had been left out.
        left = 1 - weights * fitted_variance
        left = np.where((left > 1e-6) & (criteria.comparable(anchors) | ~anchors), left, np.nan)
        errors = np.sqrt(self.variances + fitted_variance / left + self._variance_from_slopes(means, weights))
        # Its size is given under these means, so that the items' differences add up to a score's.
        others_share = np.maximum(1 - weights / weights.sum(axis=0), left)
        differences, errors = (self.logits - fitted) / others_share, errors * left / others_share
        p = criteria.adjusted(2 * special.ndtr(-np.abs(differences) / errors), self.seen)
        differs, strays = (
            (p < criteria.PLACE_ALPHA) & criteria.is_sizeable(size, self.information)
            for size in (differences, (self.logits - fitted) / left)
        )
        return Link(means, differences, errors, p, differs, strays)

    def _variance_from_slopes(self, means: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Groups of unlike ability are compared along a slope that is itself estimated."""
        pivots, weights = self.pivots + means[:, None], weights[:, :, None]
        others = ((weights * pivots).sum(axis=0) - weights * pivots) / np.maximum(weights.sum(axis=0) - weights, 1e-9)
        return np.vecdot(pivots - others, np.matvec(self.slope_covariances, pivots - others))
