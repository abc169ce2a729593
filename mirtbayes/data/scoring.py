"""From answers to categories: by a key, at a cut, on a scale, or as they are."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mirtbayes.data.answers import Answers, Key
from mirtbayes.data.errors import DataError
from mirtbayes.data.notes import naming
from mirtbayes.data.responses import MISSING, RIGHT_OR_WRONG, Finding, Scale
from mirtbayes.data.scales import Span, find_scales, turned_round
from mirtbayes.data.tokens import TRUTHS

OMITTED = -2


@dataclass(frozen=True)
class Scheme:
    """How each item is scored. One that is neither keyed nor ordered is cut, or else is already 0 or 1.

    Attributes
    ----------
    stated
        The scales that the user or the item table gives.
    vouched_for
        The columns that the user has said are items.
    """

    key: Key
    ordered: frozenset[str]
    stated: Mapping[str, Span]
    cut: float | None
    reverse: frozenset[str]
    vouched_for: frozenset[str]

    def has_scale(self, item: str) -> bool:
        return item not in self.key and (item in self.ordered or self.cut is not None)


def score(answers: Mapping[str, Answers], scheme: Scheme) -> tuple[np.ndarray, tuple[Scale, ...], list[Finding]]:
    """Categories as [item, person], with omits still marked, and each item's scale."""
    tallies = {item: found.scores for item, found in answers.items() if scheme.has_scale(item)}
    scales = find_scales(tallies, scheme.stated, scheme.reverse)
    cuts, findings = _cuts({item: scale for item, scale in scales.items() if item not in scheme.ordered}, scheme.cut)
    n_persons = len(next(iter(answers.values())).column.places)
    values, final_scales = np.empty((len(answers), n_persons), np.int8), []
    for row, (item, found) in zip(values, answers.items()):
        scale = scales.get(item, RIGHT_OR_WRONG)
        if item in scheme.key:
            category_of = {text: int(is_right(text, scheme.key[item])) for text in found.tally}
        else:
            places = {score: place for place, score in enumerate(scale)}
            category_of = {text: places[float(text)] for text in found.tally}
        if item in scheme.reverse:
            category_of = {text: len(scale) - 1 - category for text, category in category_of.items()}
            scale = turned_round(scale)
        if item in cuts:
            category_of = {text: int(scale[category] >= cuts[item]) for text, category in category_of.items()}
            scale = RIGHT_OR_WRONG
        by_cell = np.array([category_of.get(text or "", MISSING) for text in found.texts], np.int8)
        by_cell[found.omitted] = OMITTED
        by_cell.take(found.column.places, out=row, mode="wrap")
        final_scales.append(scale)
    return values, tuple(final_scales), findings


def is_right(answer: str, right: frozenset[str]) -> bool:
    """A key of 1 takes TRUE, and a key of TRUE takes 1."""
    return TRUTHS.get(answer, answer) in {TRUTHS.get(option, option) for option in right}


def _cuts(scales: Mapping[str, Scale], cut: float | None) -> tuple[dict[str, float], list[Finding]]:
    """An item with fewer points than the cut is right at its own full credit."""
    if cut is None:
        return {}, []
    ratings = [scale for scale in scales.values() if scale[0] != 0]
    if ratings and len(ratings) == len(scales) and cut > (highest := max(scale[-1] for scale in ratings)):
        raise DataError(f"cut is {cut:g}, but the highest rating is {highest:g}, so nobody would reach it.")
    cuts = {item: min(cut, max(1, scale[-1])) if scale[0] == 0 else cut for item, scale in scales.items()}
    lowered = [item for item, own in cuts.items() if 1 < own < cut]
    return cuts, naming("cut", lowered, f"Nobody has {cut:g} points on these, so each is right at its highest score")
