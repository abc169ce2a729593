"""Numbers and sets of items, as the verdict's sentences give them."""

import re
import shutil
import textwrap
from collections.abc import Sequence
from itertools import groupby

LONG_TEST = 150  # items; past this, lists and tables give only some
_WIDEST_LINE = 110
_WORDS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SPELLED_OUT = 4  # a longer run of neighbours is given by its ends


def word(number: int) -> str:
    return _WORDS[number] if number < len(_WORDS) else str(number)


def count(number: int, noun: str) -> str:
    return f"{word(number)} {noun}" if number == 1 else f"{word(number)} {noun}s"


def fraction(value: float, places: int = 2) -> str:
    """Without the leading zero."""
    return re.sub(r"^(-?)0\.", r"\1.", f"{value:z.{places}f}")


def p_value(p: float) -> str:
    return "< .001" if p < 0.001 else fraction(p, 3)


def level(alpha: float) -> str:
    return f"{alpha:g}".removeprefix("0")


def series(phrases: Sequence[str], last: str = " and ") -> str:
    return phrases[0] if len(phrases) == 1 else f"{', '.join(phrases[:-1])}{last}{phrases[-1]}"


def runs_of(items: Sequence[str], everyone: Sequence[str]) -> list[list[str]]:
    """`items` in the order of `everyone`, with neighbours together."""
    chosen = set(items)
    return [list(run) for is_chosen, run in groupby(everyone, chosen.__contains__) if is_chosen]


def name_items(items: Sequence[str], everyone: Sequence[str], most: int = 12) -> str:
    """As "Q1, Q4 and Q7 to Q12", cut short after `most` entries."""
    entries: list[tuple[str, int]] = []
    for run in runs_of(items, everyone):
        entries += [(f"{run[0]} to {run[-1]}", len(run))] if len(run) > _SPELLED_OUT else [(item, 1) for item in run]
    phrases = [phrase for phrase, _ in entries[:most]]
    if n_more := sum(size for _, size in entries[most:]):
        phrases.append(f"{n_more:,} more")
    return series(phrases)


def wrap(sentence: str) -> str:
    width = min(shutil.get_terminal_size((_WIDEST_LINE, 0)).columns, _WIDEST_LINE)
    return textwrap.fill(sentence, width, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False)
