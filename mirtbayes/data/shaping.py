"""From a table as it was stored to one with a row for each person, whether for a calibration or for new persons."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from mirtbayes.data import columns, long_tables, rows
from mirtbayes.data.background_columns import BackgroundColumns
from mirtbayes.data.errors import DataError
from mirtbayes.data.table import Table


@dataclass(frozen=True)
class Shaped:
    """A table with a row for each person, and the roles that the user has given its columns.

    Attributes
    ----------
    taken
        The columns that have a role, and so are not items.
    n_rows_read
        Before `where` chose among them.
    """

    table: Table
    ids: list[str]
    weight: str | None
    background: BackgroundColumns
    taken: set[str]
    dropped: set[str]
    n_rows_read: int

    def free(self, names: list[str]) -> list[str]:
        """Those that may be items."""
        return [name for name in names if name not in self.taken and name not in self.dropped]


def with_names(table: Table) -> Table:
    if table.cells.empty:
        raise DataError("The table is empty. It needs a row for each person and a column for each item.")
    return replace(table, cells=columns.named(table.cells))


def by_person(table: Table, long: list[str], background: BackgroundColumns, given: Mapping[str, Any]) -> Shaped:
    """`long` has a long table's three columns. `given` has any of `where`, `person`, `weights` and `drop`."""
    names_as_read, n_rows_read = table.names, len(table.cells)
    if long:
        background, table = background.moved_into(table)
    table, conditions = rows.chosen_by(table, given.get("where"))
    ids = columns.select(table.with_index_as_columns().names, given.get("person"), "person")
    weights = given.get("weights")
    weight = columns.select(table.names, weights, "weights")[0] if isinstance(weights, str) else None
    if long:
        table = long_tables.widen(table, long[0], long[1], long[2], weight, background.names_in_table)
        ids, n_rows_read = [], len(table.cells)
    dropped = columns.select(list(dict.fromkeys(table.names + names_as_read)), given.get("drop"), "drop")
    taken = {*conditions, *ids, *filter(None, [weight]), *background.names}
    return Shaped(table, ids, weight, background, taken, set(dropped), n_rows_read)
