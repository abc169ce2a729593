"""Tables with a row for each answer, made wide."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mirtbayes.data.columns import select
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.levels import typed_cells
from mirtbayes.data.limits import check_size
from mirtbayes.data.notes import naming
from mirtbayes.data.persons import ID_NAME, as_labels, without_row_counters
from mirtbayes.data.responses import Finding
from mirtbayes.data.rows import labelled_as_summary
from mirtbayes.data.table import Table, distinct_cells, holds, repeated_rows
from mirtbayes.data.tokens import label, plain_spelling

_ITEM_NAME = re.compile(r"(item|question)[ _.]?(id|name|no|number)?")
_RESPONSE_NAME = re.compile(r"response|resp|answer|score|correct|value|rating")
_HINT = "If the table has a row for each answer, name its person, item and response columns with long= (--long)."


def long_columns(names: Sequence[str], long: Any) -> list[str]:
    """The person, item and response columns: as given, or where their names say so."""
    if long is not None:
        found = select(names, long, "long")
        if len(found) != 3:
            raise DataError("long takes three columns: the person, the item and the response.")
        return found
    names = without_row_counters(names) if len(names) > 3 else names
    matches = [
        [name for name in names if pattern.fullmatch(name.casefold())]
        for pattern in (ID_NAME, _ITEM_NAME, _RESPONSE_NAME)
    ]
    return [match[0] for match in matches] if all(len(match) == 1 for match in matches) else []


def hint(names: Sequence[str]) -> str:
    """For a table that was read as wide, yet has a column named as a long table's items are."""
    return _HINT if any(_ITEM_NAME.fullmatch(name.casefold()) for name in names) else ""


def widen(table: Table, person: str, item: str, response: str, weight: str | None, background: Sequence[str]) -> Table:
    """Persons and items keep the order of their first appearance. `background` names the group and the covariates."""
    table = _without_totals(table, person, item)
    (rows, persons), (columns, items) = _in_order(table, person), _in_order(table, item)
    check_size(len(persons), len(items))
    pairs = rows * len(items) + columns
    again = pd.Index(pairs).duplicated(keep=False)
    table = table.noting(*_repeats(table.cells[again], pairs[again], person, item, response))

    places, answers = distinct_cells(table.cells[response])
    grid = np.full((len(items), len(persons)), -1, places.dtype)
    grid[columns, rows] = places
    kind = pd.CategoricalDtype(pd.Index(answers, dtype=object), getattr(table.cells[response].dtype, "ordered", False))
    names = [label(name) for name in items]
    wide = {name: pd.Categorical.from_codes(row, dtype=kind) for name, row in zip(names, grid)}
    codebooks = dict.fromkeys(names, table.codebook(response))
    if weight is not None:
        if (pd.Series(distinct_cells(table.cells[weight])[0]).groupby(rows).nunique() > 1).any():
            raise DataError(f"Column {weight!r} gives some persons more than one weight. Give each person one.")
        wide[weight] = table.cells[weight].array[np.unique(rows, return_index=True)[1]]
    for name in background:
        wide[name] = _one_for_each_person(table, name, rows, persons)
    return replace(
        table,
        cells=pd.DataFrame(wide, persons),
        rows=pd.RangeIndex(1, len(persons) + 1),
        codebooks={**table.codebooks, **codebooks},
    )


def _one_for_each_person(table: Table, name: str, rows: np.ndarray, persons: pd.Index) -> Any:
    """`rows` has each row's person. A value may stand on some of their rows only."""
    places, texts = typed_cells(table.cells[name], table.codebook(name))
    value = pd.factorize(np.array([plain_spelling(text) or None for text in texts], object))[0][places]
    filled = np.flatnonzero(value >= 0)
    chosen = np.unique(rows, return_index=True)[1]
    chosen[rows[filled]] = filled
    torn = np.unique(rows[filled][value[filled] != value[chosen][rows[filled]]])
    if len(torn):
        raise DataError(
            f"Column {name!r} has more than one value for {len(torn):,} person(s): {listed(persons[torn], 5)}. Give "
            "each person one. If persons in different groups share an ID, give each an ID of their own."
        )
    return table.cells[name].array[chosen]


def _without_totals(table: Table, person: str, item: str) -> Table:
    """Rows that name no item, and either no person or a total."""
    found = holds(table.cells[item], "")
    labels = as_labels(table.cells[person][found])
    found[found] = labels.isin([""]) | labelled_as_summary([labels])
    return table.keep(~found).noting(*naming("rows", table.rows[found], "Set aside, as no person's answer, row(s)"))


def _in_order(table: Table, name: str) -> tuple[np.ndarray, pd.Index]:
    """Each row's index into the column's labels."""
    places, distinct = pd.factorize(table.cells[name], use_na_sentinel=False)
    merged, labels = pd.factorize(as_labels(pd.Series(distinct, name=name)))
    if "" in labels:
        row = table.rows[(merged[places] == labels.get_loc("")).argmax()]
        raise DataError(f"Column {name!r} is empty on row {row}. Fill it in, or remove the row.")
    return merged[places], labels.rename(name)


def _repeats(cells: pd.DataFrame, pairs: np.ndarray, person: str, item: str, response: str) -> list[Finding]:
    """Of the rows whose person and item stand more than once. Only a repeat of the whole row can be set aside."""
    others = cells[without_row_counters(list(cells.columns.drop([person, item])))]
    repeated = pd.Index(pairs).duplicated()
    differs = repeated & ~repeated_rows(others, pairs)
    if differs.any():
        names = [f"{label(who)} with {label(what)}" for who, what in cells.loc[differs, [person, item]].values[:4]]
        mend = _how_to_part(others.drop(columns=response, errors="ignore"), pairs)
        raise DataError(
            f"{differs.sum():,} person-item pair(s) stand more than once in columns {person!r} and {item!r}, "
            f"such as {listed(names)}. {mend}"
        )
    message = f"Set aside {repeated.sum():,} row(s) that repeat an earlier row, item and all, for"
    return naming("repeated", map(label, cells[person].unique()), message, 5)


def _how_to_part(others: pd.DataFrame, pairs: np.ndarray) -> str:
    for name, cells in others.items():
        values = list(dict.fromkeys(map(label, cells.tolist())))
        if len(values) <= 20 and not repeated_rows(others[[name]], pairs).any():
            return (
                f"Column {name!r} tells them apart. Choose among its values ({listed(values)}) with "
                f"where={{{name!r}: {values[0]!r}}} (--where {name}={values[0]})."
            )
    return "Keep one row for each pair, or choose rows with where= (--where)."
