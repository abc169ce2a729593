"""The parts of a test that a rotated solution shows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mirtbayes.classical.rotation import find_rotation
from mirtbayes.classical.solution import Unrotated
from mirtbayes.dimensionality.scores.added_value import FEWEST_ITEMS, Judge, Part
from mirtbayes.families.curves import Curves, LinearCurves
from mirtbayes.families.true_scores import ScoreMoments
from mirtbayes.inference.model.likelihood import Values
from mirtbayes.inference.model.specification import Specification

NARROW = 4  # items
_SIMPLE = 0.75  # of the squared loadings
_CLOSE = 0.6  # a narrow part whose true score correlates so with another part's is a cluster within that one


@dataclass(frozen=True, eq=False)
class Factors:
    """A model's promax solution."""

    curves: Curves
    pattern: np.ndarray  # loadings [item, factor]
    broad: np.ndarray  # each item's communality
    narrow: np.ndarray  # and the share of its variance that its testlet has

    @classmethod
    def of(cls, spec: Specification, values: Values, curves: Curves) -> Self:
        testlet_slopes = curves.testlet_slopes if isinstance(curves, LinearCurves) else np.zeros(len(curves.guessing))
        items = Unrotated(values["slopes"] * spec.family.slope_metric, values["intercepts"], testlet_slopes)
        pattern = items.loadings @ np.linalg.inv(find_rotation(items.loadings, "promax"))
        return cls(curves, pattern, (items.loadings**2).sum(axis=1), (testlet_slopes / items.scale[:, 0]) ** 2)

    @property
    def home(self) -> np.ndarray:
        """The factor on which each item loads most."""
        return np.abs(self.pattern).argmax(axis=1)

    @property
    def blur(self) -> float:
        """0 if each item loads on one factor alone, and 1 where parts picked from the loadings are largely chance."""
        squares = self.pattern**2
        return float((1 - squares.max(axis=1).sum() / max(squares.sum(), 1e-300)) / (1 - _SIMPLE))

    @property
    def is_simple(self) -> bool:
        return self.curves.n_dims == 1 or self.blur <= 1

    def parts(self, judge: Judge) -> list[Part]:
        """A factor makes a part if enough items load most on it. The other items join the part that suits them best."""
        size = np.abs(self.pattern)
        usable = [factor for factor in range(size.shape[1]) if _is_broad(np.flatnonzero(self.home == factor), judge)]
        while len(usable) > 1:
            home = size[:, usable].argmax(axis=1)
            parts = [np.flatnonzero(home == number) for number in range(len(usable))]
            if not (clusters := _clusters_among(parts, judge.moments)):
                return parts
            del usable[min(clusters, key=lambda number: len(parts[number]))]
        return [np.arange(len(size))]


def _is_broad(part: Part, judge: Judge) -> bool:
    """Two tasks that happen to go together are no ability, so here a testlet counts as one item."""
    testlet = judge.spec.testlets.of_item[part]
    return judge.can_be_a_part(part) and (testlet < 0).sum() + len(np.unique(testlet[testlet >= 0])) >= FEWEST_ITEMS


def _clusters_among(parts: list[Part], moments: ScoreMoments) -> list[int]:
    narrow = [number for number, part in enumerate(parts) if len(part) <= NARROW]
    if not narrow:
        return []
    correlations = moments.turned(directions(moments, parts)).correlations(parts) - np.eye(len(parts))
    return [number for number in narrow if np.abs(correlations[number]).max() >= _CLOSE]


def directions(moments: ScoreMoments, parts: list[Part]) -> np.ndarray:
    """Signs that make each part's items run one way, and then the parts."""
    signs = np.ones(len(moments.error), int)
    for part in parts:
        signs[part] = moments.directions(part)
    for part, loading in zip(parts, np.linalg.eigh(moments.turned(signs).correlations(parts))[1][:, -1]):
        signs[part] *= -1 if loading < 0 else 1
    return signs
