"""Finding the header and the body among rows of cells as people lay them out."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from mirtbayes.data.errors import DataError
from mirtbayes.data.tokens import is_number, label, usual_reading


def is_remark(row: Sequence[Any], width: int) -> bool:
    """A blank row, or a title or footnote: a few cells, with words in them."""
    filled = [text for text in map(usual_reading, row) if text]
    wordy = any(len(text) > 2 and not is_number(text) for text in filled)
    only_an_id = len(filled) > 1 and all(len(text) <= 2 for text in filled[1:])
    return not any(map(label, row)) or (wordy and not only_an_id and 2 * len(filled) <= width and len(filled) < 4)


def find_header(rows: Sequence[Sequence[Any]]) -> tuple[list[str] | None, int]:
    """The column names, if there are any, and the index of the first row of data."""
    spelling = cache(usual_reading)
    width = max((sum(bool(label(cell)) for cell in row) for row in rows), default=0)
    first = next((index for index, row in enumerate(rows) if not is_remark(row, width)), None)
    if first is None:
        raise DataError("The table is empty. It needs a row for each person and a column for each item.")
    if _heads_groups(rows[first : first + 3], width):
        first += 1
    body = [list(map(spelling, row)) for row in rows[first + 1 :]]
    top = list(map(spelling, rows[first]))
    if len(set(top)) == len(top):  # joined files repeat their header
        body = [row for row in body if row != top]
    vocabulary = {text for row in body for text in row}
    # IDs and the like differ on every row, so they say nothing about whether the first row is a header.
    telling = [
        text
        for column, text in enumerate(map(usual_reading, rows[first]))
        if text and (len(body) < 4 or 2 * len({row[column] for row in body if column < len(row)}) <= len(body) + 2)
    ]
    strangers = sum(text not in vocabulary and text not in ("0", "1") for text in telling)
    named = not telling or 2 * strangers > len(telling) or (strangers > 0 and len(set(telling)) == len(telling))
    if (named or _counts_upward(rows[first])) and any(
        usual_reading(cell) not in ("", "0", "1") for cell in rows[first]
    ):
        return [label(cell) for cell in rows[first]], first + 1
    return None, first


def _heads_groups(rows: Sequence[Sequence[Any]], width: int) -> bool:
    """Whether the first of three rows names groups of columns, with gaps, above a full row of names."""
    if len(rows) < 3:
        return False
    groups, names, cells = ([text for text in map(usual_reading, row) if text] for row in rows)
    are_words = all(len(text) > 1 and not is_number(text) for text in groups + names)
    return are_words and len(groups) < len(set(names)) == width and not set(names) & set(cells)


def _counts_upward(row: Sequence[Any]) -> bool:
    """Columns headed 1, 2, 3 and so on, which ratings could be mistaken for."""
    texts = [usual_reading(cell) for cell in row]
    return len(texts) > 4 and any(texts == [str(start + place) for place in range(len(texts))] for start in (0, 1))
