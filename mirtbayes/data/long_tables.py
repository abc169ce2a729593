"""Tables with a row for each answer, made wide."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mirtbayes.data.columns import select
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.limits import check_size
from mirtbayes.data.persons import ID_NAME, ROW_COUNTERS, as_labels
from mirtbayes.data.responses import Finding
from mirtbayes.data.rows import labelled_as_summary
from mirtbayes.data.table import Table, distinct_cells, holds
from mirtbayes.data.tokens import label

_ITEM_NAME = re.compile(r"(item|question)[ _.]?(id|name|no|number)?")
_RESPONSE_NAME = re.compile(r"response|resp|answer|score|correct|value|rating")
HINT = "If the table has a row for each answer, name its person, item and response columns with long= (--long)."


def long_columns(names: Sequence[str], long: Any) -> list[str] | None:
    """The person, item and response columns: as given, or where their names say so."""
    if long is not None:
        found = select(names, long, "long")
        if len(found) != 3:
            raise DataError("long takes three columns: the person, the item and the response.")
        return found
    names = [name for name in names if name.casefold() not in ROW_COUNTERS or len(names) == 3]
    matches = [
        [name for name in names if pattern.fullmatch(name.casefold())]
        for pattern in (ID_NAME, _ITEM_NAME, _RESPONSE_NAME)
    ]
    return [match[0] for match in matches] if all(len(match) == 1 for match in matches) else None


def may_be_long(names: Sequence[str]) -> bool:
    return any(_ITEM_NAME.fullmatch(name.casefold()) for name in names)


def widen(table: Table, person: str, item: str, response: str, weight: str | None) -> Table:
    """Persons and items keep the order of their first appearance."""
    table = _without_totals(table, person, item)
    (rows, persons), (columns, items) = _in_order(table, person), _in_order(table, item)
    check_size(len(persons), len(items))
    pairs = pd.Series(rows * len(items) + columns)
    if (repeated := pairs.duplicated().to_numpy()).any():
        differs = repeated & ~_repeats(table, pairs, _other_columns(table, [person, item]))
        if differs.any():
            names = [f"{persons[row]} with {items[column]}" for row, column in zip(rows[differs][:4], columns[differs])]
            raise DataError(
                f"{differs.sum():,} person-item pair(s) stand more than once in columns {person!r} and {item!r}, "
                f"such as {listed(names)}. {_how_to_part(table, pairs, [person, item, response])}"
            )
        message = f"Set aside {repeated.sum():,} row(s) that repeat an earlier row, person, item and all."
        table = table.noting(Finding("repeated", person, message))

    places, answers = distinct_cells(table.cells[response])
    grid = np.full((len(items), len(persons)), -1, places.dtype)
    grid[columns, rows] = places
    kind = pd.CategoricalDtype(pd.Index(answers, dtype=object), getattr(table.cells[response].dtype, "ordered", False))
    names = [label(name) for name in items]
    wide = {name: pd.Categorical.from_codes(row, dtype=kind) for name, row in zip(names, grid)}
    codebooks = dict.fromkeys(names, table.codebooks[response]) if response in table.codebooks else {}
    if weight is not None:
        if (pd.Series(distinct_cells(table.cells[weight])[0]).groupby(rows).nunique() > 1).any():
            raise DataError(f"Column {weight!r} gives some persons more than one weight. Give each person one.")
        wide[weight] = table.cells[weight].array[np.unique(rows, return_index=True)[1]]
    return replace(
        table,
        cells=pd.DataFrame(wide, persons),
        rows=pd.RangeIndex(1, len(persons) + 1),
        codebooks={**table.codebooks, **codebooks},
    )


def _without_totals(table: Table, person: str, item: str) -> Table:
    """Rows that name no item, and either no person or a total."""
    found = holds(table.cells[item], "")
    if found.any():
        labels = as_labels(table.cells[person][found])
        found[found] = (labels == "") | labelled_as_summary([labels])
    if not found.any():
        return table
    numbers = listed(table.rows[found])
    return table.keep(~found).noting(Finding("rows", numbers, f"Set aside, as no person's answer: row(s) {numbers}."))


def _in_order(table: Table, name: str) -> tuple[np.ndarray, pd.Index]:
    """Each row's index into the column's labels."""
    places, distinct = pd.factorize(table.cells[name], use_na_sentinel=False)
    merged, labels = pd.factorize(as_labels(pd.Series(distinct, name=name)))
    if "" in labels:
        row = table.rows[(merged[places] == labels.get_loc("")).argmax()]
        raise DataError(f"Column {name!r} is empty on row {row}. Fill it in, or remove the row.")
    return merged[places], labels.rename(name)


def _other_columns(table: Table, used: list[str]) -> list[str]:
    return [name for name in table.names if name not in used and name.casefold() not in ROW_COUNTERS]


def _repeats(table: Table, pairs: pd.Series, names: list[str]) -> np.ndarray:
    """The rows that have an earlier row's pair, and its cells in these columns."""
    columns = [pairs.to_numpy(), *(distinct_cells(table.cells[name])[0] for name in names)]
    return pd.DataFrame(dict(enumerate(columns))).duplicated().to_numpy()


def _how_to_part(table: Table, pairs: pd.Series, used: list[str]) -> str:
    for name in _other_columns(table, used):
        values = distinct_cells(table.cells[name])[1]
        if len(values) <= 20 and not _repeats(table, pairs, [name]).any():
            first = label(table.cells[name].iloc[0])
            return (
                f"Column {name!r} tells them apart. Choose among its values ({listed(map(label, values))}) with "
                f"where={{{name!r}: {first!r}}} (--where {name}={first})."
            )
    return "Keep one row for each pair, or choose rows with where= (--where)."
