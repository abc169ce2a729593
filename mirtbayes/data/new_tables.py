"""Finding a model's items, persons and background in a new table, by their names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from mirtbayes.data import columns, long_tables, persons, shaping
from mirtbayes.data.background import Background
from mirtbayes.data.background_columns import BackgroundColumns, Variable, cells_of
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.file_options import FileOptions
from mirtbayes.data.limits import check_size
from mirtbayes.data.rubric import Rubric
from mirtbayes.data.sources import from_file, from_memory, is_path
from mirtbayes.data.table import Codebook, Column, Table
from mirtbayes.data.tokens import EMPTY, as_list, label

type BackgroundCells = Mapping[str, tuple[pd.Series, Codebook]]


def open_table(source: Any, rubric: Rubric, fitted_items: Sequence[str], options: FileOptions) -> Table:
    """A file of the calibration's type is laid out as that was, unless `options` say otherwise."""
    layout = rubric.layout
    if not is_path(source):
        return _named_by_position(from_memory(source), [list(rubric.items), fitted_items])
    if Path(source).suffix.lower() == layout.suffix:
        options = replace(options, encoding=options.encoding or layout.encoding)
        if options.layout is None and options.id_width is None:
            options = replace(options, layout=layout.text_layout, id_width=layout.id_width)
    return from_file(Path(source), replace(options, known_names=frozenset([*rubric.items, *layout.other_columns])))


def _named_by_position(table: Table, lineups: Sequence[Sequence[str]]) -> Table:
    """An array has no names, so it must have a column for each item: as they were read, or as they were fitted."""
    names = table.cells.columns
    if not (isinstance(names, pd.RangeIndex) and names.start == 0):
        return table
    for items in lineups:
        if len(items) == len(names):
            return replace(table, cells=table.cells.set_axis(list(items), axis=1))
    raise DataError(
        f"The array has {len(names)} columns for the model's {len(lineups[0])} items. Give one for each, with NaN "
        "where it is missing, or give a DataFrame with the items' names."
    )


@dataclass(frozen=True)
class NewTable:
    """A table with a row for each new person. `items` has the column of each of the calibration's that it holds."""

    table: Table
    items: Mapping[str, str]
    persons: pd.Index
    background: BackgroundCells

    @classmethod
    def of(cls, table: Table, rubric: Rubric, model: Background | None, given: Mapping[str, Any]) -> Self:
        """`given` has any of the arguments `drop`, `where`, `person`, `long`, `group` and `covariates`."""
        layout = rubric.layout
        table, repeated = _with_points_named(shaping.with_names(table), layout.points_headings).with_each_name_once()
        stated = as_list(given.get("long"))
        long = long_tables.long_columns(table.names, stated or _if_present(layout.long, table) or None)
        if not stated and set(long) & set(rubric.items):
            long = []
        variables = _background_variables(table, model, given.get("group"), given.get("covariates"))
        person = as_list(given.get("person")) or _if_present(layout.person, table)
        described = BackgroundColumns(covariates=tuple(variables.values()))
        shaped = shaping.by_person(table, long, described, {**given, "person": person})
        table, ids, described, chosen = shaped.table, shaped.ids, shaped.background, shaped.free(shaped.table.names)
        known = columns.by_any_case(list(rubric.items))
        others = [name for name in chosen if name.casefold() not in known]
        found_ids = persons.id_columns(table, others) if others and not long else []

        items = match_names(chosen, rubric, passed_over=found_ids)
        if twice := [name for name in [*items.values(), *described.names] if name in repeated]:
            raise DataError(f"Several columns are named {listed(twice)}. Keep one of each.")
        check_size(len(table.cells), len(items))
        if not ids and not persons.is_labelled(table.cells.index):
            ids = found_ids[:1]
        labels = persons.labels_from(table, ids) if ids else table.cells.index
        background = {
            name: (cells_of(variable, table, labels, shaped.n_rows_read), table.codebook(variable.name))
            for name, variable in zip(variables, described.variables)
        }
        return cls(table, items, labels, background)

    def column(self, item: str) -> Column:
        """An ordered factor is read by its words, since this table's may lack some of the levels."""
        name = self.items[item]
        cells = self.table.cells[name]
        if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iu":
            numbers = np.ascontiguousarray(cells)
            if numbers.min() >= 0 and (highest := int(numbers.max())) < 100:  # small numbers are their own places
                tokens = [*map(str, range(highest + 1)), EMPTY]
                return Column(numbers.astype(np.int8, copy=False), tokens, self.table.codebook(name))
        return self.table.column(name, numbers_levels=False)


def _with_points_named(table: Table, points_headings: Sequence[str]) -> Table:
    headings = {name for heading in points_headings for name in columns.matching(table.names, heading)}
    return replace(table, cells=columns.named_after_their_questions(table.cells, list(headings))[0])


def _if_present(names: Sequence[str], table: Table) -> list[str]:
    return list(names) if set(names) <= set(table.with_index_as_columns().names) else []


def _background_variables(table: Table, model: Background | None, group: Any, covariates: Any) -> dict[str, Variable]:
    """By the model's name for each: those that were given, and those that the table has under that name."""
    if group is not None and not (model and model.group_column):
        raise DataError("The model has no groups, so leave out group= (--group).")
    names = table.with_index_as_columns().names
    wanted, in_any_case = model.columns if model else [], columns.by_any_case(names)
    found = {name: Variable(in_any_case[name.casefold()]) for name in wanted if name.casefold() in in_any_case}
    if model and group is not None:
        if pd.api.types.is_scalar(group) and not columns.matching(names, label(group)):
            group = pd.Series(group, table.cells.index, name=model.group_column)  # everyone's
        (found[model.group_column],) = BackgroundColumns.among(names, group, None, None).variables
    for variable in BackgroundColumns.among(names, None, covariates, None).variables:
        if variable.name not in wanted:
            raise DataError(f"The model has no covariate {variable.name!r}.")
        found[variable.name] = variable
    return found


def match_names(names: Iterable[str], rubric: Rubric, passed_over: Sequence[str]) -> dict[str, str]:
    """For each of the calibration's items among `names`, its name there. A name that nothing explains is refused."""
    known = columns.by_any_case(list(rubric.items))
    not_items = {name.casefold() for name in [*rubric.layout.other_columns, *passed_over]}
    found: dict[str, str] = {}
    unknown = []
    for name in names:
        item = known.get(name) or (None if name.casefold() in not_items else known.get(name.casefold()))
        if item in found:
            raise DataError(f"Both {found[item]!r} and {name!r} could be the item {item}. Keep one.")
        if item:
            found[item] = name
        elif name.casefold() not in not_items:
            unknown.append(name)
    if unknown:
        raise DataError(
            f"The model has no item named {listed(unknown, 12)}. Its items are {listed(rubric.items)}. Mend the names, "
            "or leave those columns out with drop= in fit.read_responses (--drop)."
        )
    return found
