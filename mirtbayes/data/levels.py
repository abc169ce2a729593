"""A column of labels, such as countries, as each person's place among its levels."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from mirtbayes.data.notes import naming
from mirtbayes.data.responses import Finding
from mirtbayes.data.table import Codebook, distinct_cells
from mirtbayes.data.tokens import USUALLY_MISSING, is_number, label, plain_spelling, token

UNKNOWN = "missing"  # the level of those who have no value


class Levels(NamedTuple):
    places: np.ndarray
    names: tuple[str, ...]
    findings: list[Finding]


def typed_cells(cells: pd.Series, codebook: Codebook) -> tuple[np.ndarray, list[str]]:
    """Each row's index into the distinct cells as they were typed. A missing one is empty."""
    places, distinct = distinct_cells(cells)
    texts = [*map(label, distinct), ""]
    tokens = [token(text) for text in texts]
    gaps = {*USUALLY_MISSING, *codebook.missing, token(UNKNOWN)}
    words = [text for text in set(tokens) - gaps if not is_number(text)]
    if words:
        gaps.discard("NONE")  # an answer, as to "Which degree?"
        if all(re.fullmatch("[A-Z]{2}", text) for text in words):
            gaps.discard("NA")  # Namibia, or North America
    return places.astype(int) % len(texts), ["" if code in gaps else text for text, code in zip(texts, tokens)]


def levels_of(name: str, places: np.ndarray, texts: list[str], codebook: Codebook, is_in_order: bool) -> Levels:
    """Sorted as a person would, unless the texts are in order already. Those with no value come last."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for text, count in zip(texts, np.bincount(places, minlength=len(texts)).tolist()):
        if count:
            spellings[plain_spelling(text)][text] += count
    keys = list(spellings) if is_in_order else sorted(spellings, key=_natural_order)
    keys.sort(key=lambda key: key == "")
    names = [spellings[key].most_common(1)[0][0] or UNKNOWN for key in keys]
    labelled = [codebook.typed_labels.get(token(code), code) for code in names]
    if len(set(labelled)) == len(labelled):
        names = labelled
    merged = [" and ".join(map(repr, spellings[key])) for key in keys if len(spellings[key]) > 1]
    number = {key: place for place, key in enumerate(keys)}
    return Levels(
        np.array([number.get(plain_spelling(text), -1) for text in texts])[places],
        tuple(names),
        naming("spelling", merged, f"In {name}, these are taken as the same"),
    )


def _natural_order(text: str) -> tuple[bool, float, list[str | int]]:
    """Numbers by value, then words, with "grade 2" before "grade 10"."""
    parts: list[str | int] = [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", text)]
    if is_number(token(text)):
        return False, float(token(text)), parts
    return True, 0.0, parts
