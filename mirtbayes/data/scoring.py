"""From answers to categories: by a key, at a cut, on a scale, or as they are."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mirtbayes.data.answers import TWO_DIGIT_POINTS, Answers, Key
from mirtbayes.data.errors import DataError
from mirtbayes.data.notes import naming
from mirtbayes.data.responses import RIGHT_OR_WRONG, Finding
from mirtbayes.data.rubric import MISSING, OMITTED, ItemRubric, Others, Scale
from mirtbayes.data.scales import ROUNDING, Span, find_scales, turned_round
from mirtbayes.data.tokens import TRUTHS, USUALLY_MISSING, is_number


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


def make_rubrics(answers: Mapping[str, Answers], scheme: Scheme) -> tuple[dict[str, ItemRubric], list[Finding]]:
    """Each item's covers the answers that it could have had, and not only those that were given."""
    tallies = {item: found.scores for item, found in answers.items() if scheme.has_scale(item)}
    scales = find_scales(tallies, scheme.stated, scheme.reverse)
    cuts, findings = _cuts({item: scale for item, scale in scales.items() if item not in scheme.ordered}, scheme.cut)
    offered, others = offered_options(answers, scheme.key), other_answers(answers, scheme.key)
    rubrics = {}
    for item, found in answers.items():
        scale = scales.get(item, RIGHT_OR_WRONG)
        if item in scheme.key:
            category_of = _keyed_categories(found, scheme.key[item], offered)
        else:
            category_of = _scored_categories(found, scale)
        if item in scheme.reverse:
            category_of = {text: len(scale) - 1 - category for text, category in category_of.items()}
            scale = turned_round(scale)
        if item in cuts:
            category_of = {text: int(_reaches(scale[category], cuts[item])) for text, category in category_of.items()}
            scale = RIGHT_OR_WRONG
        category_of = {text: category for text, category in category_of.items() if text not in found.not_answers}
        category_of |= dict.fromkeys(found.not_answers - USUALLY_MISSING, MISSING) | dict.fromkeys(found.omits, OMITTED)
        # An ordered factor's words, and a file's value labels.
        words = {word: code for code, word in found.column.codebook.labels.items() if word and not is_number(word)}
        category_of = {word: category_of[code] for word, code in words.items() if code in category_of} | category_of
        rubrics[item] = ItemRubric(scale, category_of, others.get(item, "refused"), item in scheme.reverse)
    return rubrics, findings


def score(answers: Mapping[str, Answers], rubrics: Mapping[str, ItemRubric]) -> np.ndarray:
    """Categories as [item, person], with omits still marked."""
    n_persons = len(next(iter(answers.values())).column.places)
    values = np.empty((len(answers), n_persons), np.int8)
    for row, (item, found) in zip(values, answers.items()):
        # Only a cell of a row that was set aside can be unknown here.
        by_cell = [rubrics[item].category(token) or 0 for token in found.column.tokens]
        row[:] = found.column.look_up(np.array(by_cell, np.int8))
    return values


def _keyed_categories(found: Answers, right: frozenset[str], offered: set[str]) -> dict[str, int]:
    """Typed wrong answers aren't listed: they are a person's own words."""
    options = {*right, *offered, *(USUALLY_MISSING - found.not_answers), *(found.tally.keys() & TRUTHS.keys())}
    if all(text in TRUTHS for text in right):
        options |= {"0", "1"}
    return {text: int(is_right(text, right)) for text in options}


def _scored_categories(found: Answers, scale: Scale) -> dict[str, int]:
    category_of = dict(ItemRubric.as_scored(scale).categories)
    if found.has_two_digit_codes:
        return {code: category_of[points] for code, points in TWO_DIGIT_POINTS.items() if points in category_of}
    return category_of


def offered_options(answers: Mapping[str, Answers], key: Key) -> set[str]:
    """Items keyed by one character offer a run of letters or digits."""
    keys, seen = frozenset().union(*key.values()), sum((answers[item].tally for item in key), Counter[str]())
    offered = set(keys)
    for kind, first in (str.isdigit, "1"), (str.isalpha, "A"):
        if alike := [ord(text) for text in keys if len(text) == 1 and kind(text)]:
            code = min(*alike, ord(first))
            while code <= max(alike) or chr(code) in seen:
                offered.add(chr(code))
                code += 1
    if len(keys) == 1 and not min(keys).isalnum():  # a tick or a plus has one opposite
        offered.update([text for text, _ in seen.most_common() if text not in keys][:1])
    if keys | set(seen) <= {"0", "1"}:
        offered |= {"0", "1"}
    return offered


def other_answers(answers: Mapping[str, Answers], key: Key) -> dict[str, Others]:
    """What an answer beyond those options is, for each keyed item. Some take any word, or any number."""
    has_typed_answers = any(len(text) > 1 for right in key.values() for text in right)
    others: dict[str, Others] = dict.fromkeys(key, "refused")
    for item, right in key.items():
        if any(len(text) > 1 and is_number(text) for text in right):
            others[item] = "wrong"
        elif answers[item].has_word_options or (has_typed_answers and any(map(is_number, right))):
            others[item] = "wrong unless a code"
    return others


def is_right(answer: str, right: frozenset[str]) -> bool:
    """A key of 1 takes TRUE, and a key of TRUE takes 1."""
    return TRUTHS.get(answer, answer) in {TRUTHS.get(option, option) for option in right}


def _reaches(score: float, cut: float) -> bool:
    """Single precision stores 0.7 as a little less, and a third is typed as 0.33."""
    is_repeating_decimal = cut != round(cut, 6)
    return score >= cut - (ROUNDING if is_repeating_decimal else 1e-6)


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
