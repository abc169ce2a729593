"""Small tables that say something of each item, such as a key: finding the items' names in them."""

import re
from collections.abc import Sequence
from itertools import dropwhile, zip_longest
from typing import Any

import pandas as pd

from mirtbayes.data.errors import DataError
from mirtbayes.data.sources import existing_file, is_path, rows_of

KEY_HEADING = re.compile(
    r"(answer|scoring|item)?[ _.]?keys?|answers?|solution|(correct|right)[ _.]?(answer|option|response)?s?", re.I
)


def read_item_rows(source: Any, items: Sequence[str], what: str, sheet_word: str) -> tuple[pd.DataFrame, int | None]:
    """A file's or a table's cells as text, and the column that names most items, if any does.

    Titles are left out, and a table whose items run along the top is turned, so that each item has a row.
    """
    if is_path(source) and not existing_file(source):
        raise DataError(f"There is no file {str(source)!r} for {what}.")
    rows = rows_of(existing_file(source) or pd.DataFrame(source), sheet_word)
    if not rows:
        raise DataError(f"The table for {what} is empty. It needs a row for each item.")
    names = {item.casefold() for item in items}

    def n_named(cells: Sequence[str]) -> int:
        return len(names & set(map(str.casefold, cells)))

    has_columns = any(sum(map(bool, row)) > 1 for row in rows)
    rows = list(dropwhile(lambda row: has_columns and sum(map(bool, row)) == 1 and not n_named(row), rows))
    cells = pd.DataFrame(zip_longest(*rows, fillvalue="")).T
    down, across = list(map(n_named, cells.T.to_numpy())), list(map(n_named, cells.to_numpy()))
    if max(across) > max(down):
        cells, down = cells.T, across
    return cells, down.index(max(down)) if max(down) else None
