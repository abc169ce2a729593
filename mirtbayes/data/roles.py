"""Giving a table's columns and rows their roles, before any answer is interpreted."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mirtbayes.data import columns, long_tables, persons, rows, shaping
from mirtbayes.data.background_columns import BackgroundColumns
from mirtbayes.data.diagnosis import refuse_a_matrix
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.limits import check_size
from mirtbayes.data.notes import naming
from mirtbayes.data.responses import Finding
from mirtbayes.data.rubric import Layout
from mirtbayes.data.table import Column, Table
from mirtbayes.data.tokens import label

_REPEATED_NAME = (
    "The name {name!r} stands above {count} columns. Rename them, or leave them out with drop= (--drop). "
    "If each holds the points for the question before it, choose them with items={name!r} (--items)."
)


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


def of_columns(table: Table, given: Mapping[str, Any]) -> Roles:
    """`given` has the arguments of `read_responses`."""
    table, items, points_headings = _with_quiz_points_named(shaping.with_names(table), given["items"], given["long"])
    table, repeated = table.with_each_name_once()
    long = long_tables.long_columns(table.names, given["long"])
    names = table.with_index_as_columns().names
    described = BackgroundColumns.among(names, given["group"], given["covariates"], given["categorical"])
    shaped = shaping.by_person(table, long, described, given)
    table = replace(shaped.table, hint=long_tables.hint(shaped.table.names) or table.hint)

    chosen = shaped.free(table.names if items is None else columns.select(table.names, items, "items"))
    check_size(len(table.cells), len(chosen) - 1)  # now, before any column is looked at; one may yet be an ID
    ids = [] if long else persons.id_columns(table, set(table.names) - shaped.taken)
    found_ids = shaped.free(ids)
    # A column that is dropped can still say that a row is the key or a total.
    unwanted = [persons.labels_from(table, [name]) for name in ids if name in shaped.dropped]
    labels = _labels(table, shaped.ids, found_ids) + unwanted
    for name in shaped.ids + found_ids:
        table = table.noting(Finding("column", name, f"Column {name} identifies persons and is not an item."))

    item_columns = {name: table.column(name) for name in chosen if name not in ids}
    check_size(len(table.cells), len(item_columns))
    refuse_a_matrix(list(item_columns.values()))
    used = {*item_columns, shaped.weight, *long, *described.names}
    problems = [_REPEATED_NAME.format(name=name, count=count) for name, count in repeated.items() if name in used]
    person = tuple(shaped.ids or (name for name in labels[0].names if name in table.names))
    layout = Layout(person=person, long=tuple(long), points_headings=points_headings)
    return Roles(table, item_columns, labels, shaped.weight, problems, shaped.n_rows_read, shaped.background, layout)


def _with_quiz_points_named(table: Table, items: Any, long: Any) -> tuple[Table, Any, tuple[str, ...]]:
    """The table, what now stands for `items`, and the headings that gave way to the questions before them."""
    if table.cells.columns.is_unique or long_tables.long_columns(table.names, long):
        return table, items, ()
    headings = columns.select(table.names, items, "items")
    cells, questions = columns.named_after_their_questions(table.cells, headings)
    return replace(table, cells=cells), questions or items, tuple(headings if questions else ())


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
