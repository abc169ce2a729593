"""One spelling for each cell value, however it was typed or stored."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

BLANK = ""
_BLANKS = {"", ".", "-", "NA", "N/A", "#N/A", "NAN", "NULL", "NONE", "<NA>", "#NULL!"}
_TRUTHS = dict.fromkeys(("TRUE", "WAHR", "VRAI", "VERDADERO", "CORRECT", "RIGHT"), "1") | dict.fromkeys(
    ("FALSE", "FALSCH", "FAUX", "FALSO", "INCORRECT", "WRONG"), "0"
)


def label(value: Any) -> str:
    """A name as text. Spreadsheets turn a typed 7 into 7.0."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(int(value)) if value.is_integer() else str(value)
    return (
        ""
        if value is None or value is pd.NA
        else unicodedata.normalize("NFC", str(value)).strip().strip("\ufeff\u200b")
    )


def token(value: Any) -> str:
    text = label(value).upper()
    if text in _BLANKS:
        return BLANK
    try:
        return label(float(text.replace(",", ".")))
    except ValueError:
        return _TRUTHS.get(text, text)


def is_number(text: str) -> bool:
    return text.lstrip("-").replace(".", "", 1).isdigit()


def as_list(values: Any) -> list[Any]:
    if values is None:
        return []
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def as_scores(cells: np.ndarray) -> np.ndarray | None:
    """1, 0 and -1 for missing, if the cells are numbers that are all 1, 0 or NaN."""
    if cells.dtype.kind not in "iuf":
        return None
    right = cells == 1
    known = right | (cells == 0)
    if known.all():
        return right.view(np.int8)
    return right.view(np.int8) - ~known if np.isnan(cells[~known]).all() else None


def tokenise(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each cell's index into the column's tokens, which may repeat. The last token is BLANK."""
    # Right, wrong and missing is the usual column, and needs no hashing.
    scores = as_scores(column.to_numpy()) if isinstance(column.dtype, np.dtype) else None
    if scores is not None and scores.max() == 1 and not scores.all():
        return scores, ["0", "1", BLANK]
    codes, distinct = pd.factorize(column)
    return codes, [*map(token, distinct), BLANK]
