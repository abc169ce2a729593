"""Which of a column's cells are answers, which are omits, and which are missing."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.responses import Finding
from mirtbayes.data.table import Column, tally_of
from mirtbayes.data.tokens import EMPTY, TRUTHS, USUALLY_MISSING, as_list, is_number, is_word, token

type Key = Mapping[str, frozenset[str]]  # each keyed item's right options

TWO_DIGIT_POINTS = {f"{first}{second}": str(first % 7) for first in (1, 2, 3, 7) for second in range(10)}


@dataclass(frozen=True)
class Codes:
    """The user's codes, as tokens."""

    missing: frozenset[str]
    omit: frozenset[str]

    @classmethod
    def of(cls, missing: Any, omit: Any) -> Self:
        codes = cls(frozenset(map(token, as_list(missing))), frozenset(map(token, as_list(omit))))
        if both := codes.missing & codes.omit:
            raise DataError(f"{listed(map(repr, both))} is given as missing and as an omit. Choose one.")
        return codes

    def unmatched(self, columns: Mapping[str, Column]) -> list[Finding]:
        findings = []
        for option, codes in ("missing", self.missing), ("omit", self.omit):
            for code in sorted(codes):
                if not any(
                    column.codebook.codes_named(frozenset([code])) & set(column.tally) for column in columns.values()
                ):
                    message = f"{option} names {code!r}, which no item's cell holds."
                    gaps = {text for column in columns.values() for text in column.tally} & USUALLY_MISSING
                    if code in USUALLY_MISSING and (unnamed := gaps - self.missing - self.omit):
                        message += f" The gaps are written {listed(map(repr, sorted(unnamed)))}, and are left missing."
                    findings.append(Finding("code", code, message))
        return findings


@dataclass(frozen=True)
class Answers:
    """A column whose distinct cells have been sorted out."""

    column: Column
    texts: list[str | None]  # None where the cell is not an answer
    omits: frozenset[str]
    not_answers: frozenset[str]  # the omits, and whatever stands for a missing answer
    has_word_options: bool
    has_two_digit_codes: bool = False

    @cached_property
    def tally(self) -> Counter[str]:
        return tally_of(self.texts, self.column.counts)

    @cached_property
    def scores(self) -> dict[float, int]:
        """The tally of the answers that are numbers."""
        return {float(text): count for text, count in self.tally.items() if is_number(text)}

    def first_row_with(self, texts: set[str]) -> int:
        return int(np.array([text in texts for text in self.texts])[self.column.places].argmax())


def sort_out(columns: Mapping[str, Column], key: Key, codes: Codes) -> dict[str, Answers]:
    """The user's word goes first, then the file's, then custom."""
    keyed_options = frozenset().union(*key.values())
    sole_wrong = _sole_wrong_option(columns, key, codes)
    sorted_out = {}
    for name, column in columns.items():
        omit, missing = column.codebook.codes_named(codes.omit), column.codebook.codes_named(codes.missing)
        gaps = set(USUALLY_MISSING)
        worded = name in key and _has_word_options(column, key[name], omit | missing)
        if name in key:
            gaps -= _options_that_look_missing(keyed_options, is_lettered=not worded and min(key[name]).isalpha())
            gaps -= sole_wrong
        gaps |= column.codebook.missing
        not_answers = omit | missing | (gaps - key.get(name, frozenset()))
        truths = {} if name in key else TRUTHS
        texts = [None if text in not_answers else truths.get(text, text) for text in column.tokens]
        # A code that is named itself goes before one that is named by its label.
        sorted_out[name] = Answers(column, texts, omit - codes.missing, not_answers, worded)
    return sorted_out


def _sole_wrong_option(columns: Mapping[str, Column], key: Key, codes: Codes) -> set[str]:
    """If every answer is either right or one word or sign, that one is no missing value, whatever it looks like."""
    others = {text for item, right in key.items() for text in columns[item].tally.keys() - right}
    others -= codes.missing | codes.omit | {EMPTY, "NA"}
    return others if len(others) == 1 else set()


def _has_word_options(column: Column, right: frozenset[str], codes: frozenset[str]) -> bool:
    """By the key, or by most wrong answers, as where the key is K among Na, Ca and Fe."""
    ignored = right | codes | (USUALLY_MISSING - {"NONE", "Na"})
    wrong = {text: count for text, count in column.tally.items() if text not in ignored}
    words = {text: count for text, count in wrong.items() if is_word(text)}
    mostly_words = len(words) > 1 and 2 * sum(words.values()) > sum(wrong.values())
    return mostly_words or any(is_word(text) and text not in ("TRUE", "FALSE") for text in right)


def _options_that_look_missing(keyed_options: frozenset[str], is_lettered: bool) -> set[str]:
    options = {"Na", *keyed_options} - {EMPTY, "NA"}
    if not is_lettered:  # beside A, B and C, None is Python's missing value
        options.add("NONE")
    if any(len(text) == 1 and not text.isalnum() for text in keyed_options):  # the opposite of a plus or a tick
        options.add("-")
    return options


def with_two_digit_codes_scored(answers: Mapping[str, Answers]) -> dict[str, Answers]:
    """Of the unkeyed columns, those coded as TIMSS codes constructed responses: 1x to 3x are points, 7x is none."""
    coded = {}
    for name, found in answers.items():
        codes = found.tally.keys() & TWO_DIGIT_POINTS.keys()
        # Unnamed codes such as 99 are kept, to be refused by name. Ages and totals have neither 10 nor 70 so neatly.
        others_are_codes = all(re.fullmatch(r"9\d", text) for text in set(found.tally) - codes)
        if others_are_codes and codes & {"10", "20", "70", "79"} and len(codes) <= 12:
            coded[name] = codes
    first_digits = {code[0] for codes in coded.values() for code in codes}
    if "7" not in first_digits or first_digits == {"7"}:
        return {}
    scored = {}
    for name, codes in coded.items():
        if any(code[0] == "7" for code in codes) or all(int(code[1]) <= 2 for code in codes):
            texts = [text and TWO_DIGIT_POINTS.get(text, text) for text in answers[name].texts]
            scored[name] = replace(answers[name], texts=texts, has_two_digit_codes=True)
    return scored
