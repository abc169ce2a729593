"""Which columns are items, which label the persons, and long tables made wide."""

import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.limits import check_size
from mirtbayes.data.tokens import as_list, is_number, label, token

_PERSON = r"(person|student|subject|respondent|examinee|candidate|pupil|participant|case|user)"
_ID_NAME = re.compile(rf"id|id[ _]?(stud|person).*|{_PERSON}[ _.]?(id|no|nr|number|name)?|name|unnamed: 0|index")
_LONG_NAMES = (
    _ID_NAME,
    re.compile(r"(item|question)[ _.]?(id|name)?"),
    re.compile(r"response|resp|answer|score|correct|value"),
)


def select(names: Sequence[str], wanted: Any, option: str) -> list[str]:
    """The columns meant by names in any letter case, patterns such as M*, and ranges such as Q1:Q20."""
    folded = [name.casefold() for name in names]
    chosen: list[str] = []
    for text in map(label, as_list(wanted)):
        low, _, high = text.casefold().partition(":")
        if text in names:
            found = [text]
        elif text.casefold() in folded:
            found = [name for name in names if name.casefold() == text.casefold()]
        elif low in folded and high in folded:
            found = list(names[folded.index(low) : folded.index(high) + 1])
        elif "," in text:
            found = select(names, text.split(","), option)
        else:
            found = [name for name in names if fnmatchcase(name.casefold(), text.casefold())]
        if not found:
            raise DataError(f"{option} names {text!r}, which matches no column. The columns are {listed(names, 12)}.")
        chosen += found
    return list(dict.fromkeys(chosen))


def repeated_names(names: Sequence[str], chosen: Sequence[str]) -> list[str]:
    return [
        f"The name {name!r} stands above {count} columns. Rename them, or leave them out with drop= (--drop)."
        for name, count in Counter(names).items()
        if count > 1 and name in chosen
    ]


def sounds_like_id(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name.casefold()))


def is_id(name: str, column: pd.Series, is_first: bool) -> bool:
    """Named like an ID and not like answers, or different on every row and either first or text."""
    cells = np.asarray(column.array[:100]).tolist()
    if sounds_like_id(name):
        return len(cells) <= 2 or not set(map(token, cells)) <= {"0", "1", ""}
    if len({cell for cell in cells if cell is pd.NA or cell == cell}) < 6:
        return False
    head = [text for text in map(token, cells) if text]
    textual = not any(map(is_number, head))
    numbered = is_first and not any("." in text for text in head)
    return len(set(head)) == len(head) and (textual or numbered) and column.dropna().is_unique


def numbered_items(n_items: int) -> list[str]:
    return [f"item{number + 1}" for number in range(n_items)]


def names_of(table: pd.DataFrame) -> list[str]:
    if isinstance(table.columns, pd.RangeIndex):
        return numbered_items(table.shape[1])
    return [label(name) for name in table.columns.tolist()]


def named(table: pd.DataFrame) -> pd.DataFrame:
    """With a name for every column, and without the empty, nameless ones that stray separators leave."""
    names = names_of(table)
    table = table.set_axis([name or f"column{number}" for number, name in enumerate(names, 1)], axis=1)
    kept = [bool(name) or table.iloc[:, place].notna().any() for place, name in enumerate(names)]
    return table if all(kept) else table.loc[:, kept]


def long_columns(names: Sequence[str], long: Any) -> list[str] | None:
    """The person, item and response columns: as given, or where their names say so."""
    if long is not None:
        found = select(names, long, "long")
        if len(found) != 3:
            raise DataError("long takes three columns: the person, the item and the response.")
        return found
    matches = [[name for name in names if pattern.fullmatch(name.casefold())] for pattern in _LONG_NAMES]
    return [match[0] for match in matches] if all(len(match) == 1 for match in matches) else None


def widen(table: pd.DataFrame, roles: Sequence[str], weight: str | None) -> pd.DataFrame:
    """Persons and items keep the order of their first appearance."""
    (rows, persons), (columns, items) = (_factorise(table[name], name) for name in roles[:2])
    check_size(len(persons), len(items))
    repeated = pd.Series(rows * len(items) + columns).duplicated().to_numpy()
    if repeated.any():
        pairs = [f"{persons[row]} with {items[column]}" for row, column in zip(rows[repeated], columns[repeated])]
        raise DataError(
            f"{len(pairs)} person-item pair(s) stand more than once in columns {roles[0]!r} and {roles[1]!r}: "
            f"{listed(pairs, 4)}. Keep one row for each pair."
        )
    codes, answers = pd.factorize(table[roles[2]])
    grid = np.full((len(items), len(persons)), -1, np.min_scalar_type(-len(answers) - 1))
    grid[columns, rows] = codes
    wide = pd.DataFrame({item: pd.Categorical.from_codes(row, answers) for item, row in zip(items, grid)}, persons)
    if weight is not None:
        by_person = table[weight].groupby(rows)
        if (by_person.nunique() > 1).any():
            raise DataError(f"Column {weight!r} gives some persons more than one weight. Give each person one.")
        wide[weight] = by_person.first().to_numpy()
    return wide


def _factorise(column: pd.Series, name: str) -> tuple[np.ndarray, pd.Index]:
    codes, distinct = pd.factorize(column)
    if (codes < 0).any():
        raise DataError(f"Column {name!r} is empty on row {codes.argmin() + 1}. Fill it in, or remove the row.")
    merged, labels = pd.factorize(pd.Index([label(value) for value in distinct]))
    return merged[codes], labels
