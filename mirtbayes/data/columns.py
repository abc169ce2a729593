"""Naming columns, and finding those that the user means."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.tokens import as_list, is_number, label, token


def matching(names: Sequence[str], text: str) -> list[str]:
    """The columns meant by a name in any letter case, a pattern such as M*, or a range such as Q1:Q20."""
    if text in names:
        return [text]
    folded, wanted = [name.casefold() for name in names], text.casefold()
    if wanted in folded:
        return [name for name in names if name.casefold() == wanted]
    first, _, last = (part.strip() for part in wanted.partition(":"))
    if first in folded and last in folded:
        return list(names[folded.index(first) : folded.index(last) + 1])
    if "." in text and is_number(text):  # a spreadsheet stores the heading 1.0 as 1
        return [name for name in names if token(name) == token(text)]
    return [name for name in names if fnmatchcase(name.casefold(), wanted)]


def select(names: Sequence[str], wanted: Any, option: str) -> list[str]:
    """The columns meant by any number of names, patterns and ranges, each of which must match."""
    chosen: list[str] = []
    for text in map(label, as_list(wanted)):
        found = matching(names, text)
        if not found and "," in text:
            found = select(names, text.split(","), option)
        if not found:
            raise DataError(f"{option} names {text!r}, which matches no column. The columns are {listed(names, 12)}.")
        chosen += found
    return list(dict.fromkeys(chosen))


def by_any_case(names: Sequence[str]) -> dict[str, str]:
    """For looking a name up as it is, and failing that in lower case."""
    return {name.casefold(): name for name in names} | {name: name for name in names}


def numbered_items(n_items: int) -> list[str]:
    return [f"item{number + 1}" for number in range(n_items)]


def named(cells: pd.DataFrame) -> pd.DataFrame:
    """With a name for every column, and without the empty, nameless ones that stray separators leave."""
    if isinstance(cells.columns, pd.RangeIndex) and cells.columns.start == 0:
        return cells.set_axis(numbered_items(cells.shape[1]), axis=1)
    if isinstance(cells.columns, pd.MultiIndex):
        names = ["_".join(filter(None, map(label, levels))) for levels in cells.columns]
    else:
        names = [label(name) for name in cells.columns.tolist()]
    kept = [bool(name) or any(map(label, cells.iloc[:, place])) for place, name in enumerate(names)]
    cells = cells.set_axis([name or f"column{number}" for number, name in enumerate(names, 1)], axis=1)
    return cells if all(kept) else cells.loc[:, kept]


def named_after_their_questions(cells: pd.DataFrame, headings: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """Quiz exports head each question's points by their maximum, such as 1.0, after a column with its answers.

    The names of those questions come back too; none if the table is not laid out so.
    """
    names = list(cells.columns)
    places = np.flatnonzero(cells.columns.isin(headings)).tolist()
    if len(places) == len(headings) or np.diff([-1, *places]).min() == 1:
        return cells, []
    questions = [names[place - 1] for place in places]
    for place in places:
        names[place] = names[place - 1]
    kept = [place + 1 not in places for place in range(len(names))]
    return cells.set_axis(names, axis=1).loc[:, kept], questions
