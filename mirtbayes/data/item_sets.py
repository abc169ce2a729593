"""Testlets and subscales, from any of the ways in which users write down which items belong together."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mirtbayes.data.columns import by_any_case, matching, select
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.item_table import column_of, rows_by_item, says_nothing
from mirtbayes.data.responses import Responses
from mirtbayes.data.sources import existing_file
from mirtbayes.data.tokens import as_list, is_collection, label, usual_reading

type Sets = dict[str, list[str]]

_FILE_NAME = re.compile(r".*\.(csv|tsv|txt|xlsx?|ods)", re.I)


def resolve_item_sets(given: Any, responses: Responses, what: str) -> dict[str, tuple[str, ...]]:
    """Each set's items, without those that screening set aside. A set with none left is left out.

    Parameters
    ----------
    given
        A mapping of names to items, or of items to names; a list with a pattern, range or list of items for each
        set; a label for each item; a 0/1 matrix of items x sets; or a file or DataFrame with a row for each item.
    what
        ``"testlets"`` or ``"subscales"``: the word for messages, and the column to take from an item table.
    """
    sets = _as_sets(given, responses, what)
    if not any(sets.values()):
        raise DataError(f"{what} puts no item in any set.")
    kept = set(responses.items)
    remaining = {name: tuple(item for item in dict.fromkeys(items) if item in kept) for name, items in sets.items()}
    return {name: items for name, items in remaining.items() if items}


def sets_in_item_table(responses: Responses, column: str) -> dict[str, tuple[str, ...]]:
    """The testlets or subscales that the item table gave on reading, if any."""
    if responses.item_info is None or column not in responses.item_info:
        return {}
    labels = responses.item_info[column].reindex(responses.items).dropna()
    return {str(name): tuple(items.index) for name, items in labels.groupby(labels, sort=False)}


def _as_sets(given: Any, responses: Responses, what: str) -> Sets:
    columns = responses.columns
    if isinstance(given, pd.Series) and not isinstance(given.index, pd.RangeIndex):
        return _from_labels(given.items(), columns, what)
    if isinstance(given, Mapping):
        if _maps_items_to_labels(given, columns):
            return _from_labels(given.items(), columns, what)
        return {label(name): select(columns, items, what) for name, items in given.items()}
    if isinstance(given, pd.DataFrame):
        return _from_table(given, columns, what)
    entries = as_list(given)
    if len(entries) == 1 and _is_file(entries[0], columns):
        return _from_table(entries[0], columns, what)
    if entries and all(is_collection(row) and all(map(_is_flag, row)) for row in entries):
        return _from_array(entries, responses, what)
    # Labels come again. Patterns, each of which is a set, do not.
    if not any(map(is_collection, entries)) and len(set(map(label, entries))) < len(entries):
        return _from_labels(zip(_lined_up(len(entries), responses, what), entries), columns, what)
    return _from_patterns(entries, columns, what)


def _is_file(entry: Any, columns: Sequence[str]) -> bool:
    if isinstance(entry, str):
        return not matching(columns, entry) and bool(existing_file(entry) or _FILE_NAME.fullmatch(entry))
    return isinstance(entry, os.PathLike)


def _is_flag(cell: Any) -> bool:
    return isinstance(cell, int | float | np.number | np.bool_) and cell in (0, 1)


def _maps_items_to_labels(given: Mapping[Any, Any], columns: Sequence[str]) -> bool:
    """A set may be named after one of its items, so the values are looked at too."""
    known = by_any_case(columns)
    if any(map(is_collection, given.values())) or not any(label(name).casefold() in known for name in given):
        return False
    return not any("," in label(value) or len(matching(columns, label(value))) > 1 for value in given.values()) or (
        len(set(map(label, given.values()))) < len(given)
    )


def _lined_up(count: int, responses: Responses, what: str) -> Sequence[str]:
    """The items that unnamed labels or rows stand for: as read, or as kept."""
    for items in responses.columns, responses.items:
        if count == len(items):
            return items
    raise DataError(f"{what} has {count} labels or rows for {len(responses.columns)} items. Give one for each item.")


def _require_known(names: Iterable[str], columns: Sequence[str], what: str) -> None:
    known = by_any_case(columns)
    if unknown := [name for name in names if name.casefold() not in known]:
        raise DataError(f"{what} names {listed(unknown)}, which the data don't have. They have {listed(columns, 12)}.")


def _from_labels(pairs: Iterable[tuple[Any, Any]], columns: Sequence[str], what: str) -> Sets:
    labelled = [(label(item), label(name)) for item, name in pairs]
    _require_known((item for item, _ in labelled), columns, what)
    known = by_any_case(columns)
    sets: Sets = {}
    for item, name in labelled:
        if not says_nothing(name):
            sets.setdefault(name, []).append(known.get(item) or known[item.casefold()])
    return sets


def _from_array(rows: list[Any], responses: Responses, what: str) -> Sets:
    if len({len(row) for row in rows}) > 1:
        raise DataError(f"The rows of the matrix for {what} differ in length.")
    matrix = np.array([list(row) for row in rows], bool)
    if len(matrix) not in (len(responses.columns), responses.n_items) and matrix.shape[1] == len(responses.columns):
        matrix = matrix.T
    items = np.array(_lined_up(len(matrix), responses, what))
    return {_numbered(what, place): items[flags].tolist() for place, flags in enumerate(matrix.T)}


def _numbered(what: str, place: int) -> str:
    return f"{what.removesuffix('s')}{place + 1}"


def _from_table(source: Any, columns: Sequence[str], what: str) -> Sets:
    cells = rows_by_item(source, columns, what)
    if set(columns) <= set(cells.index):  # a table for a whole pool, of which the data are a part
        cells = cells[cells.index.isin(columns)]
    _require_known(cells.index, columns, what)
    flags = cells.map(usual_reading).replace("X", "1")
    is_matrix = flags.isin(["0", "1", ""]).all(axis=None)
    labels = column_of(cells, what.removesuffix("s"))
    if is_matrix and (cells.shape[1] > 1 or labels is None):
        headings = [heading if isinstance(heading, str) else "" for heading in cells.columns]
        if headings == [str(place) for place in range(len(headings))] or not all(headings):
            headings = [_numbered(what, place) for place in range(len(headings))]
        return {heading: list(cells.index[column == "1"]) for heading, (_, column) in zip(headings, flags.items())}
    if labels is None and cells.shape[1] != 1:
        raise DataError(
            f"The table for {what} has the headings {listed(cells.columns)}. It needs a column named "
            f"{what.removesuffix('s')}, or a column of 0 and 1 for each set."
        )
    return _from_labels((cells.iloc[:, 0] if labels is None else labels).items(), columns, what)


def _from_patterns(entries: list[Any], columns: Sequence[str], what: str) -> Sets:
    sets: Sets = {}
    for entry in entries:
        name, wanted = "", entry
        if isinstance(entry, str) and "=" in entry and not matching(columns, entry):
            name, wanted = (part.strip() for part in entry.split("=", 1))
        items = select(columns, wanted, what)
        name = name or name_for(items, columns)
        if sets.setdefault(name, items) != items:
            raise DataError(f"{what} has two sets called {name!r}. Give each its own name, as in name=Q1:Q4.")
    return sets


def name_for(items: list[str], columns: Sequence[str]) -> str:
    """What the items' names start with, if no other item's does; otherwise their range, or the names themselves."""
    stem = os.path.commonprefix(items)
    for start in stem.rstrip("0123456789"), stem:
        if start.rstrip("_.- ") and {name for name in columns if name.startswith(start)} == set(items):
            return start.rstrip("_.- ")
    if len(items) > 2 and matching(columns, f"{items[0]}:{items[-1]}") == items:
        return f"{items[0]}:{items[-1]}"
    return "+".join(items) if len(items) <= 4 else f"{'+'.join(items[:3])}+{len(items) - 3} more"
