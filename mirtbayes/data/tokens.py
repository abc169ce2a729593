"""How names and cells are spelled. Nothing here decides what a cell means."""

import re
import unicodedata
from collections.abc import Iterable
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd

EMPTY = ""
# What programs write for a missing value. Each is one only where the user hasn't given it another meaning.
USUALLY_MISSING = frozenset(
    {EMPTY, ".", "-", "NA", "Na", "N/A", "#N/A", "NAN", "NULL", "NONE", "<NA>", "#NULL!", "._"}
    | {f".{letter}" for letter in ascii_uppercase}
)
TRUTHS = dict.fromkeys(("TRUE", "WAHR", "VRAI", "VERDADERO", "CORRECT", "RIGHT"), "1") | dict.fromkeys(
    ("FALSE", "FALSCH", "FAUX", "FALSO", "INCORRECT", "WRONG"), "0"
)
USUAL_CODE = re.compile(r"[789]|9+[6-9]|-1|-9+")
# Full-width characters, as East Asian keyboards type them. Unicode's NFKC would also make 10² into 102.
_AS_ASCII = {code + 0xFEE0: chr(code) for code in range(ord("!"), ord("~") + 1)}
_AS_ASCII |= {ord("\N{MINUS SIGN}"): "-", ord("\N{NO-BREAK SPACE}"): " "}
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(E[+-][0-9]{1,2})?")


def label(value: Any) -> str:
    """A name as it was typed. Spreadsheets turn a typed 7 into 7.0."""
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return EMPTY
        return str(int(value)) if value.is_integer() else str(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return EMPTY
    return unicodedata.normalize("NFC", str(value)).strip().strip("\ufeff\u200b")


def token(value: Any) -> str:
    """One spelling for an answer or a code: b is B, and 1.0 and 01 are 1."""
    typed = label(value)
    text = typed.upper().translate(_AS_ASCII)
    if typed == "Na":
        return typed  # sodium, as opposed to R's missing value
    if _NUMBER.fullmatch(text):
        return label(float(text.replace(",", ".")))
    return text


def plain_spelling(text: str) -> str:
    """One spelling for a label. 1.0 is 1, but 1.1 and 1.10 may be two classes."""
    whole_number = re.fullmatch(r"0*(\d+?)([.,]0+)?", text)
    return whole_number[1] if whole_number else " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def usual_reading(value: Any) -> str:
    """The token as it would be read with no option given, for judging a file's layout."""
    text = token(value)
    return EMPTY if text in USUALLY_MISSING else TRUTHS.get(text, text)


def is_number(text: str) -> bool:
    """Of a token."""
    return bool(_NUMBER.fullmatch(text.upper()))


def is_word(text: str) -> bool:
    """Of a token, as opposed to a number or an option's letter."""
    return len(text) > 1 and not is_number(text)


def is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def as_list(values: Any) -> list[Any]:
    if values is None:
        return []
    return list(values) if is_collection(values) else [values]
