"""Giving a table's columns and rows their roles, before any answer is interpreted."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mirtbayes.data import columns, long_tables, persons, rows
from mirtbayes.data.background_columns import BackgroundColumns
from mirtbayes.data.diagnosis import refuse_a_matrix
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.limits import check_size
from mirtbayes.data.notes import naming
from mirtbayes.data.responses import Finding
from mirtbayes.data.rubric import Layout
from mirtbayes.data.table import Column, Table
from mirtbayes.data.tokens import label


@dataclass(frozen=True)
class Roles:
    """A table with a row for each person.

    Attributes
    ----------
    items
        The columns that may be items, in order.
    labels
        The persons' labels, then those of any other ID column.
    problems
        What is wrong with the columns' names, to be told together with what is wrong with their cells.
    """

    table: Table
    items: dict[str, Column]
    labels: list[pd.Index]
    weight: str | None
    problems: list[str]
    n_rows_read: int
    background: BackgroundColumns
    layout: Layout


def of_columns(
    table: Table, items: Any, drop: Any, person: Any, weights: Any, long: Any, where: Any, background: Mapping[str, Any]
) -> Roles:
    """`background` has the arguments `group`, `covariates` and `categorical`."""
    if table.cells.empty:
        raise DataError("The table is empty. It needs a row for each person and a column for each item.")
    cells, n_rows_read = columns.named(table.cells), len(table.cells)
    headings: list[str] = []
    if items is not None and not cells.columns.is_unique and not long_tables.long_columns(list(cells), long):
        headings = columns.select(list(cells), items, "items")
        cells, items = columns.named_after_their_questions(cells, headings)
    repeated = columns.repeated_names(list(cells))
    table = replace(table, cells=cells.loc[:, ~cells.columns.duplicated()])
    names_as_read = table.names
    long_roles = long_tables.long_columns(table.names, long)
    described = BackgroundColumns.among(table.with_index_as_columns().names, **background)
    if long_roles and described.variables:
        described, table = described.moved_into(table)

    table, conditions = rows.chosen_by(table, {} if where is None else where)
    weight = columns.select(table.names, weights, "weights")[0] if isinstance(weights, str) else None
    named_ids = columns.select(table.names, person, "person")
    if long_roles:
        carried = [name for name, given in described.variables if given is None]
        table = long_tables.widen(table, long_roles[0], long_roles[1], long_roles[2], weight, carried)
        named_ids, n_rows_read = [], len(table.cells)
    table = replace(table, hint=long_tables.hint(table.names) or table.hint)

    dropped = columns.select(list(dict.fromkeys(table.names + names_as_read)), drop, "drop")
    taken = {*conditions, *named_ids, weight, *described.names}
    chosen = table.names if items is None else columns.select(table.names, items, "items")
    chosen = [name for name in chosen if name not in taken and name not in dropped]
    check_size(len(table.cells), len(chosen) - 1)  # now, before any column is looked at; one may yet be an ID

    ids = [] if long_roles else [name for name in persons.id_columns(table) if name not in taken]
    found_ids = [name for name in ids if name not in dropped]
    # A column that is dropped can still say that a row is the key or a total.
    labels = _labels(table, named_ids, found_ids) + [
        persons.labels_from(table, [name]) for name in ids if name in dropped
    ]
    for name in named_ids + found_ids:
        table = table.noting(Finding("column", name, f"Column {name} identifies persons and is not an item."))
    chosen = [name for name in chosen if name not in ids]
    check_size(len(table.cells), len(chosen))
    item_columns = {name: table.column(name) for name in chosen}
    refuse_a_matrix(list(item_columns.values()))
    problems = [
        message for name, message in repeated.items() if name in [*chosen, weight, *long_roles, *described.names]
    ]
    layout = Layout(
        person=tuple(name for name in labels[0].names if name in table.names),
        long=tuple(long_roles),
        points_headings=tuple(heading for heading in headings if heading not in item_columns),
    )
    return Roles(table, item_columns, labels, weight, problems, n_rows_read, described, layout)


def _labels(table: Table, named: list[str], found: list[str]) -> list[pd.Index]:
    """The user's choice leads, then a column named as IDs are, then an index with labels, then any other."""
    labels = [persons.labels_from(table, [name]) for name in found]
    named_as_id = bool(found) and persons.ID_NAME.fullmatch(found[0].casefold())
    if not found or (persons.is_labelled(table.cells.index) and not named_as_id):
        labels.insert(0, table.cells.index)
    return [persons.labels_from(table, named), *labels] if named else labels


def of_rows(roles: Roles, key_row: int | str | None, codes: frozenset[str]) -> tuple[Roles, dict[str, Any]]:
    """With only the rows that are persons; and the key, if a row has it."""
    table, who, items = roles.table, roles.labels[0], list(roles.items.values())
    is_summary = rows.summaries(roles.labels, items, codes) | rows.without_id_or_answer(who, items)
    if key_row is None:
        is_key = rows.labelled_as_key(roles.labels) & ~is_summary
        table = table.noting(*naming("rows", _row_names(roles, is_key), "Set aside, as a key and not a person"))
    else:
        is_key = np.arange(len(who)) == rows.find_key_row(roles.labels, key_row)
    summaries = _row_names(roles, is_summary & ~is_key)
    table = table.noting(*naming("rows", summaries, "Set aside, as totals, averages or the like and not persons"))

    repeated, findings = rows.repeats(table, who, ~is_summary & ~is_key)
    kept = ~(is_summary | is_key | repeated)
    only_persons = replace(
        roles,
        table=table.keep(kept).noting(*findings),
        items={name: column.keep(kept) for name, column in roles.items.items()},
        labels=[persons.with_plain_numbers(who[kept]) if table.untyped else who[kept]],
    )
    return only_persons, _key_in(roles, is_key)


def _key_in(roles: Roles, is_key: np.ndarray) -> dict[str, Any]:
    keys = [{name: label(roles.table.cells[name].iloc[row]) for name in roles.items} for row in np.flatnonzero(is_key)]
    if any(key != keys[0] for key in keys):
        names = listed(_row_names(roles, is_key))
        raise DataError(f"Several rows hold different keys: {names}. Choose one form's rows with where= (--where).")
    return next(iter(keys), {})


def _row_names(roles: Roles, chosen: np.ndarray) -> list[str]:
    names = []
    for row in np.flatnonzero(chosen).tolist():
        texts = [label(labels[row]) for labels in roles.labels if persons.is_labelled(labels)]
        names.append(next((repr(text) for text in texts if text), f"data row {roles.table.rows[row]}"))
    return names
