"""Answer keys from a file, a row, a string or a mapping."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.sources import WORKBOOKS, is_path, read_sheets
from mirtbayes.data.text_files import read_text, split_lines
from mirtbayes.data.tokens import as_list, label, token

_HEADINGS = {"KEY", "KEYS", "ANSWER", "CORRECT", "CORRECT ANSWER", "SOLUTION", "X"}


def resolve_key(key: Any, items: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    """The right option of each of `items` that the key covers. `columns` includes those left out."""
    if isinstance(key, pd.DataFrame):
        key = _from_rows([list(key.columns), *key.to_numpy().tolist()], columns)
    elif is_path(key) and os.path.isfile(key):
        key = _from_rows(_rows_of(Path(key)), columns)
    elif is_path(key):
        if not isinstance(key, str) or re.search(r"[/\\]|\.[A-Za-z]{2,}$", key):
            raise DataError(f"There is no key file {str(key)!r}.")
        key = _from_string(key)
    if isinstance(key, pd.Series):
        key = key.tolist() if isinstance(key.index, pd.RangeIndex) else key.to_dict()

    if isinstance(key, Mapping):
        known = {name.casefold(): name for name in columns} | {name: name for name in columns}
        named = {known.get(label(name), known.get(label(name).casefold())): option for name, option in key.items()}
        if None in named:
            strangers = [name for name in key if label(name).casefold() not in known]
            raise DataError(f"The key names {listed(strangers)}, which the data don't have. Mend the names.")
        found = {item: token(named[item]) for item in items if item in named}
    else:
        options = [token(option) for option in as_list(key)]
        if len(options) not in (1, len(items)):
            raise DataError(
                f"The key has {len(options)} entries for {len(items)} columns ({listed(items, 4)}). Leave out "
                "columns that aren't items with drop= (--drop), or mend the key."
            )
        found = dict(zip(items, options * len(items)))
    if blank := [item for item, option in found.items() if not option]:
        raise DataError(f"The key is empty for {listed(blank)}. Fill it in, or leave them out with drop= (--drop).")
    return found


def _from_string(text: str) -> list[str]:
    parts = re.split(r"[,;\s]+", text.strip())
    return parts if len(parts) > 1 and ("," in text or max(map(len, parts)) <= 2) else list("".join(parts))


def _rows_of(path: Path) -> list[list[Any]]:
    if path.suffix.lower() in WORKBOOKS:
        sheets = read_sheets(path)
        return (
            next((cells for name, cells in sheets.items() if "key" in name.lower()), next(iter(sheets.values())))
            .to_numpy()
            .tolist()
        )
    return split_lines(read_text(path).split("\n"))[1]


def _from_rows(cells: list[list[Any]], columns: Sequence[str]) -> dict[str, str] | list[str]:
    """Names down the side or along the top, or options alone in the items' order."""
    rows = [row for row in ([label(cell) for cell in row] for row in cells) if any(row)]
    names = {name.casefold() for name in columns}
    for across, options in zip(rows, rows[1:]):
        if sum(cell.casefold() in names for cell in across) > max(1, len(across) / 2):
            return {
                name: option
                for name, option in zip(across, options)
                if name and name.upper() not in {"ITEM", *_HEADINGS}
            }
    rows = [[cell for cell in row if cell] for row in rows]
    named = [index for index, row in enumerate(rows) if row[0].casefold() in names and row[0].upper() != "ITEM"]
    if 2 * len(named) >= len(rows) - 1 > 0 and max(map(len, rows)) > 1:
        heading = rows[named[0] - 1] if named[0] else []
        place = next((index for index, cell in enumerate(heading) if index and cell.upper() in _HEADINGS), 1)
        pairs = [(row[0], row[place] if place < len(row) else "") for row in rows[named[0] :]]
        if len(dict(pairs)) < len(set(pairs)):
            raise DataError("The key gives an item two different answers. Keep one line for each item.")
        return dict(pairs)
    rows = [row for row in rows if row[-1].upper() not in _HEADINGS - {"X"}]
    if len(rows) == 1:
        return _from_string(" ".join(cell for cell in rows[0] if cell.upper() != "KEY"))
    if rows and all(len(row) == 1 or (len(row) == 2 and row[0] == str(number)) for number, row in enumerate(rows, 1)):
        return [row[-1] for row in rows]
    raise DataError(
        f"The key's names match none of the columns ({listed(columns, 4)}). Write a line of 'item,key' for each item."
    )
