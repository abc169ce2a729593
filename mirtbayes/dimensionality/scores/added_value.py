"""Haberman's (2008) criterion: a part deserves a score if that tells more of the part than the total does."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from mirtbayes.families.true_scores import Prmse, ScoreMoments
from mirtbayes.inference.model.specification import Specification

WORTH_REPORTING = 1.1  # Feinberg and Jurich (2017)
FEWEST_ITEMS, FEWEST_SCORE_POINTS = 3, 5  # a right-or-wrong item has one point
LEAST_RELIABILITY = 0.25  # a few items that hardly measure anything have a large added value, as nothing predicts them
_OF_EQUAL_STANDING = 1.2  # parts whose lengths are within this ratio
_MOSTLY = 0.75

type Part = np.ndarray  # positions of items


@dataclass(frozen=True, eq=False)
class Judged:
    part: Part
    prmse: Prmse
    can_stand_alone: bool
    value: float  # the added value, pooled over the parts that can't be told from this one
    error: float  # the standard error of `value`
    is_exempt: bool

    @property
    def deserves_a_score(self) -> bool:
        return self.can_stand_alone and self.value >= WORTH_REPORTING

    @property
    def is_close_call(self) -> bool:
        return self.can_stand_alone and not self.is_exempt and abs(self.value - WORTH_REPORTING) < self.error


@dataclass(frozen=True, eq=False)
class Judge:
    moments: ScoreMoments  # with the items all running one way
    spec: Specification

    def can_be_a_part(self, part: Part) -> bool:
        """It must be long enough, and more than one testlet: what those items share is no ability."""
        n_points = (self.spec.responses.cells.n_categories[part] - 1).sum()
        in_one_testlet = np.bincount(self.spec.testlets.of_item[part] + 1)[1:].max(initial=0)
        return bool(
            len(part) >= FEWEST_ITEMS and n_points >= FEWEST_SCORE_POINTS and in_one_testlet <= _MOSTLY * len(part)
        )

    def judge(self, parts: list[Part]) -> list[Judged]:
        prmses = [self.moments.prmse(part) for part in parts]
        sizes = np.array([len(part) for part in parts])
        logs = np.log([max(prmse.added_value, 1e-3) for prmse in prmses])
        errors = np.array([self._relative_error(part, prmse) for part, prmse in zip(parts, prmses)])
        equal_standing = np.maximum(sizes[:, None], sizes) < _OF_EQUAL_STANDING * np.minimum(sizes[:, None], sizes)
        # Chance alone must not give one of four like subtests a score and deny it to another.
        alike = equal_standing & (np.abs(logs[:, None] - logs) <= 2 * np.minimum(errors[:, None], errors) * 2**0.5)
        values = np.exp(alike @ logs / alike.sum(axis=1))
        exempt = (sizes == sizes.max()) & (equal_standing.sum(axis=1) == 1)
        return [
            Judged(
                part,
                prmse,
                self.can_be_a_part(part) and prmse.own >= LEAST_RELIABILITY,
                float(values[number]),
                float(values[number] * errors[number] / np.sqrt(alike[number].sum())),
                bool(exempt[number]),
            )
            for number, (part, prmse) in enumerate(zip(parts, prmses))
        ]

    def merge(self, parts: list[Part], may_total: bool = True) -> tuple[list[Judged], bool]:
        """Merge each part that deserves no score into its nearest neighbour. Also says if a close call decided."""
        close_call = False
        while len(parts) > 1:
            judged = self.judge(parts)
            failing = [each for each in judged if not (each.deserves_a_score or each.is_exempt)]
            if len(parts) == 2 and not may_total and all(each.can_stand_alone for each in judged):
                failing = []
            if not failing:
                return judged, close_call or any(each.is_close_call for each in judged)
            worst = judged.index(min(failing, key=lambda each: (each.can_stand_alone, each.prmse.added_value)))
            close_call |= judged[worst].is_close_call
            closeness = self.moments.correlations(parts)[worst]
            closeness[worst] = -np.inf
            nearest = int(closeness.argmax())
            merged = np.union1d(parts[worst], parts[nearest])
            parts = [merged, *(part for number, part in enumerate(parts) if number not in (worst, nearest))]
        return self.judge(parts), close_call

    def _relative_error(self, part: Part, prmse: Prmse) -> float:
        """Of the added value, roughly: those of the part's reliability and of its correlation with the total."""
        responses = self.spec.responses
        n_persons = responses.size * (self.moments.booklet_shares @ self.moments.booklets[:, part].any(axis=1))
        own, total = np.clip(prmse, 0.05, 0.99)
        with_total = own * total  # the squared correlation of the two observed scores, but for their overlap
        return float(
            np.sqrt((2 * (1 - own) ** 2 / own**2 + 2 * (1 - with_total) ** 2 / with_total) / max(n_persons, 1))
        )


def general_loadings(moments: ScoreMoments, parts: list[Part]) -> np.ndarray:
    """Each part's true score's loading on one general factor.

    Two parts don't identify these. So they lean towards a split of each part's correlation with the others in which
    the part that is more of the total is nearer the general factor.
    """
    if len(parts) == 1:
        return np.ones(1)
    covariance, correlations = moments.between(parts), moments.correlations(parts)
    own, with_all = np.maximum(np.diag(covariance), 1e-12), covariance.sum(axis=1)
    rest = np.maximum(covariance.sum() - 2 * with_all + own, 1e-12)
    with_rest = np.clip((with_all - own) / np.sqrt(own * rest), 1e-3, 1)
    leaning = with_rest ** (1 - np.sqrt(own) / np.sqrt(own).sum())
    if len(parts) == 2:
        return leaning
    pairs = np.triu_indices(len(parts), 1)

    def misfit(loadings: np.ndarray) -> np.ndarray:
        return np.append((np.outer(loadings, loadings) - correlations)[pairs], 0.05 * (loadings - leaning))

    return optimize.least_squares(misfit, np.clip(leaning, 0.01, 0.99), bounds=(0, 1)).x
