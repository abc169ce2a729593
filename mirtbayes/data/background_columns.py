"""Finding the group and the covariates: columns of the table, or values given beside it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from mirtbayes.data.columns import matching, select
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.persons import is_labelled
from mirtbayes.data.table import Table
from mirtbayes.data.tokens import as_list, is_collection, label


class Variable(NamedTuple):
    name: str
    given: pd.Series | None = None  # None for a column of the table


@dataclass(frozen=True)
class BackgroundColumns:
    group: Variable | None = None
    covariates: tuple[Variable, ...] = ()
    categorical: tuple[str, ...] = ()

    @classmethod
    def among(cls, names: list[str], group: Any, covariates: Any, categorical: Any) -> Self:
        """`names` are the table's columns. A column that is called categorical is a covariate."""
        grouping, by_name = _group(names, group), {found.name: found for found in _covariates(names, covariates)}
        coded = select(list(dict.fromkeys([*by_name, *names])), categorical, "categorical")
        for name in coded:
            if grouping is None or name != grouping.name:
                by_name.setdefault(name, Variable(name))
        if grouping is not None and grouping.name in by_name:
            raise DataError(
                f"{grouping.name!r} is given both as the group and as a covariate. Keep one: groups have their own "
                "means and covariances, and a covariate moves the means only."
            )
        return cls(grouping, tuple(by_name.values()), tuple(coded))

    @property
    def variables(self) -> list[Variable]:
        return [self.group, *self.covariates] if self.group else list(self.covariates)

    @property
    def names(self) -> list[str]:
        return [variable.name for variable in self.variables]

    @property
    def names_in_table(self) -> list[str]:
        return [name for name, given in self.variables if given is None]

    def moved_into(self, table: Table) -> tuple[Self, Table]:
        """Values for each row of a long table become its columns, so that they are widened with it."""
        table = table.with_index_as_columns()
        moved = {
            name: given.array for name, given in self.variables if given is not None and len(given) == len(table.cells)
        }

        def settled(variable: Variable) -> Variable:
            return Variable(variable.name) if variable.name in moved else variable

        columns = replace(self, group=self.group and settled(self.group), covariates=(*map(settled, self.covariates),))
        return columns, replace(table, cells=table.cells.assign(**moved))


def _group(names: list[str], group: Any) -> Variable | None:
    if group is None:
        return None
    if is_collection(group) and not _names_columns(names, group):
        return _given(label(getattr(group, "name", None)) or "group", group)
    found = select(names, group, "group")
    if len(found) != 1:
        raise DataError(f"group takes one column, not {listed(found)}. Join them in one, or make some covariates.")
    return Variable(found[0])


def _names_columns(names: list[str], group: Any) -> bool:
    """As opposed to a list of each person's group."""
    if not isinstance(group, list | tuple) or not 0 < len(group) <= len(names):
        return False
    return all(isinstance(text, str) and matching(names, text) for text in group) and len(set(group)) == len(group)


def _covariates(names: list[str], covariates: Any) -> list[Variable]:
    if hasattr(covariates, "to_pandas"):  # Polars, Arrow and xarray
        covariates = covariates.to_pandas()
    if isinstance(covariates, pd.Series):
        covariates = {label(covariates.name) or "covariate": covariates}
    if isinstance(covariates, pd.DataFrame | Mapping):
        return [_given(label(name), values) for name, values in covariates.items()]
    if isinstance(covariates, np.ndarray) and covariates.dtype.kind not in "OU":
        raise DataError("covariates need names. Give a DataFrame, or a mapping such as {'age': values}.")
    return [Variable(name) for name in select(names, as_list(covariates), "covariates")]


def _given(name: str, values: Any) -> Variable:
    if hasattr(values, "to_pandas"):
        values = values.to_pandas()
    if np.ndim(values) != 1:
        raise DataError(f"{name!r} must be a column's name, or an array with one value for each row.")
    return Variable(name, pd.Series(values))


def cells_of(variable: Variable, table: Table, persons: pd.Index, n_rows_read: int) -> pd.Series:
    """A value for each of the table's rows. A Series that is labelled by person is matched by its labels."""
    if variable.given is None:
        return table.with_index_as_columns().cells[variable.name]
    index, rows = variable.given.index, table.cells.index
    if index.is_unique and not index.equals(rows):
        for labels in rows, persons:
            if is_labelled(index) and is_labelled(labels) and _overlap(index, labels):
                return variable.given.reindex(labels)
    cells = table.for_rows(variable.given, n_rows_read, f"values of {variable.name!r}")
    is_shuffled = not index.is_monotonic_increasing and not cells.index.equals(rows)
    if is_shuffled and _overlap(index, rows) and rows.isin(index).all():
        raise DataError(
            f"{variable.name!r} has the table's row numbers in another order. Match them with "
            ".reindex(table.index), or give .to_numpy() if the values are already in the table's order."
        )
    return cells


def _overlap(first: pd.Index, second: pd.Index) -> bool:
    return first.nlevels == second.nlevels and bool(second.isin(first).any())
