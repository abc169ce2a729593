"""Finding the header and the body among rows of cells as people lay them out."""

from collections.abc import Sequence
from functools import cache
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from mirtbayes.data.columns import numbered_items
from mirtbayes.data.errors import DataError
from mirtbayes.data.notes import naming
from mirtbayes.data.table import Table, holds
from mirtbayes.data.tokens import is_number, is_word, label, usual_reading

_MOST_CELLS_OF_A_REMARK = 3


def is_remark(row: Sequence[Any], width: int) -> bool:
    """A blank row, or a title or footnote: a few cells, with words in them."""
    filled = [text for text in map(usual_reading, row) if text]
    wordy = any(len(text) > 2 and not is_number(text) for text in filled)
    only_an_id = len(filled) > 1 and all(len(text) <= 2 for text in filled[1:])
    return not any(map(label, row)) or (
        wordy and not only_an_id and len(filled) <= min(width / 2, _MOST_CELLS_OF_A_REMARK)
    )


def find_header(rows: Sequence[Sequence[Any]], known_names: frozenset[str] = frozenset()) -> tuple[list[str], int]:
    """The column names, if there are any, and the index of the first row of data."""
    spelling, is_filled = cache(usual_reading), cache(lambda cell: bool(label(cell)))
    width = max((sum(map(is_filled, row)) for row in rows), default=0)
    first = next((index for index, row in enumerate(rows) if not is_remark(row, width)), None)
    if first is None:
        raise DataError("The table is empty. It needs a row for each person and a column for each item.")
    # A few rows are too little to judge by, so what is known of the columns goes first.
    for index, row in enumerate(rows[first : first + 2], first):
        names = [label(cell) for cell in row]
        if len(set(names)) == len(names) and 2 * len(known_names.intersection(names)) > len(names):
            return names, index + 1
    if known_names == set(numbered_items(len(rows[first]))) and all(len(label(cell)) < 3 for cell in rows[first][1:]):
        return [], first
    if _heads_groups(rows[first : first + 3], width):
        first += 1
    top = list(map(spelling, rows[first]))
    body = [list(map(spelling, row)) for row in rows[first + 1 :]]
    if len(set(top)) == len(top):  # joined files repeat their header
        body = [row for row in body if row != top]
    vocabulary = {text for row in body for text in row}
    # IDs and the like differ on every row, so they say nothing about whether the first row is a header.
    telling = [
        text
        for column, text in enumerate(top)
        if text and (len(body) < 4 or 2 * len({row[column] for row in body if column < len(row)}) <= len(body) + 2)
    ]
    strangers = sum(text not in vocabulary and text not in ("0", "1") for text in telling)
    named = not telling or 2 * strangers > len(telling) or (strangers > 0 and len(set(telling)) == len(telling))
    if (named or _counts_upward(top)) and not set(top) <= {"", "0", "1"}:
        return [label(cell) for cell in rows[first]], first + 1
    return [], first


def _heads_groups(rows: Sequence[Sequence[Any]], width: int) -> bool:
    """Whether the first of three rows names groups of columns, with gaps, above a full row of names."""
    if len(rows) < 3:
        return False
    groups, names, cells = ([text for text in map(usual_reading, row) if text] for row in rows)
    are_words = all(is_word(text) for text in groups + names)
    return are_words and len(groups) < len(set(names)) == width and not set(names) & set(cells)


def _counts_upward(texts: list[str]) -> bool:
    """Columns headed 1, 2, 3 and so on, which ratings could be mistaken for."""
    return len(texts) > 4 and any(texts == [str(start + place) for place in range(len(texts))] for start in (0, 1))


def under_header(body: pd.DataFrame, names: list[str], hint: str = "") -> Table:
    """Of text or a sheet: without blank rows, footnotes, and the header where it comes again in joined files."""
    width = body.shape[1]
    names = [*names, *[""] * width][:width] if names else []
    table = Table.of(body.set_axis(names or pd.RangeIndex(width), axis=1), untyped=True, hint=hint)
    kept = np.ones(len(body), bool)
    kept[_rows_holding(body, [""] * width)] = False
    if any(name and not is_number(name) for name in names):
        headers = _rows_holding(body, names)
        kept[headers] = False
        table = table.noting(*naming("rows", table.rows[headers], "Skipped the header where it comes again, on row"))
    footnotes = list(takewhile(lambda row: _is_footnote(body, row), np.flatnonzero(kept)[:0:-1]))
    kept[footnotes] = False
    texts = [" ".join(map(label, body.iloc[row])).strip()[:40] for row in reversed(footnotes)]
    return table.keep(kept).noting(*naming("rows", map(repr, texts), "Skipped as notes", 3))


def _is_footnote(body: pd.DataFrame, place: int) -> bool:
    """In a row of full width, only a sentence can be told from a person who gave no answer."""
    if sum(bool(usual_reading(cell)) for cell in body.iloc[:, :50].iloc[place]) > _MOST_CELLS_OF_A_REMARK:
        return False  # a whole row of a wide table is slow to take
    row = body.iloc[place].tolist()
    return is_remark(row, len(row)) and any(len(text.split()) > 2 or ": " in text for text in map(label, row))


def _rows_holding(cells: pd.DataFrame, texts: Sequence[str]) -> np.ndarray:
    rows = np.arange(len(cells))
    # Columns of few values are quick to search, and soon leave no row.
    places = np.argsort([dtype != "category" for dtype in cells.dtypes], kind="stable").tolist()
    while places and len(rows):
        place = places.pop(0)
        rows = rows[holds(cells.iloc[:, place].take(rows), texts[place])]
    return rows
