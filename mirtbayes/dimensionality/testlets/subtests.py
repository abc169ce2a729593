"""Telling a task within a broad dimension from a short subtest beside it, when their sizes don't."""

import numpy as np

from mirtbayes.classical.solution import Unrotated
from mirtbayes.data.cells import RATING_CATEGORIES
from mirtbayes.dimensionality.scores.added_value import FEWEST_ITEMS
from mirtbayes.dimensionality.scores.parts import NARROW
from mirtbayes.dimensionality.testlets.clusters import Cluster
from mirtbayes.families.curves import LinearCurves

_LEAST_BROAD_LOADING = 0.2
_SCALE_VARIANCE = 2.0  # times a broad ability's
_WEAKER, _FAR_WEAKER = 0.9, 0.7  # than the usual slope; a narrow cluster is more likely a task, and needs the second


def may_be_a_scale(cluster: Cluster, curves: LinearCurves) -> bool:
    """A questionnaire has no tasks, and its scales may be short."""
    return len(cluster) >= FEWEST_ITEMS and curves.cells.n_categories[list(cluster)].min() >= RATING_CATEGORIES


def stands_apart(cluster: Cluster, curves: LinearCurves) -> bool:
    """Whether a testlet of `curves` has too little to do with the broad dimensions to be a task within one."""
    members, testlet = list(cluster), curves.structure.testlets.of_item
    loadings = Unrotated(curves.slopes, curves.intercepts, curves.testlet_slopes).loadings
    if np.linalg.norm(loadings[members], axis=1).mean() < _LEAST_BROAD_LOADING:
        return True

    if may_be_a_scale(cluster, curves) and curves.testlet_variances[testlet[members[0]]] > _SCALE_VARIANCE:
        return True

    # A passage adds its ability to the usual slope on the broad one. A subtest's takes the place of part of that.
    if len(members) < FEWEST_ITEMS or (testlet < 0).sum() <= NARROW:
        return False
    broad = np.linalg.norm(curves.slopes, axis=1)
    halfway = np.sqrt(broad * np.hypot(broad, curves.testlet_slopes))
    limit = _FAR_WEAKER if len(members) <= NARROW else _WEAKER
    return bool(halfway[members].mean() < limit * broad[testlet < 0].mean())
