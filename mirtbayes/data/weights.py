"""Persons' weights, and whether they count rows or come from a sampling design."""

import re
from typing import Any

import numpy as np
import pandas as pd

from mirtbayes.data.errors import DataError, require_choice
from mirtbayes.data.limits import check_size
from mirtbayes.data.table import Table
from mirtbayes.data.tokens import label

_COUNT_NAME = re.compile(r"n|counts?|freq|frequency")
_GROUPED_BY_COMMAS = r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?"
_GROUPED_BY_POINTS = r"[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?"


def read_weights(table: Table, column: str | None, given: Any, n_rows_read: int) -> tuple[np.ndarray, str]:
    """The weights of the table's rows and their name."""
    cells = table.cells[column] if column else pd.Series(given)
    name = "weights" if cells.name is None else f"Column {cells.name!r}"
    cells = table.for_rows(cells, n_rows_read, "weights")
    numbers = cells if cells.dtype.kind in "iuf" else as_numbers(cells, name)
    weights = table.codebook(column).without_missing(numbers.to_numpy(float, na_value=np.nan))
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any() or not weights.any():
        raise DataError(
            f"{name} holds {label(cells.iloc[bad.argmax()])!r} on data row {table.rows[bad.argmax()]}. "
            "Every weight must be a number of 0 or more, and some must be above 0."
        )
    return weights, name


def as_numbers(cells: pd.Series, name: str) -> pd.Series:
    """The column as a whole shows whether its comma is a decimal mark or groups thousands."""
    texts = cells.astype(str).fillna("").str.strip()
    with_comma, with_point = texts[texts.str.contains(",")], texts[texts.str.contains(".", regex=False)]
    commas_may_group = with_comma.str.fullmatch(_GROUPED_BY_COMMAS).all()
    points_may_group = with_point.str.fullmatch(_GROUPED_BY_POINTS).all()
    readings = []
    if commas_may_group:
        readings.append(texts.str.replace(",", ""))
    # Points alone are decimal points, unless the other numbers are in the hundreds, as in 987 and 1.234.
    if points_may_group and (len(with_comma) or texts.str.fullmatch(r"\d{3}").any()):
        readings.append(texts.str.replace(".", "").str.replace(",", "."))
    numbers = [pd.to_numeric(reading, errors="coerce") for reading in readings]
    if len(numbers) == 1 or (numbers and numbers[0].equals(numbers[1])):
        return numbers[0]
    example = [*with_comma[:1], *with_point[:1]][0]
    raise DataError(
        f"{name} holds {example!r}, and the column doesn't show whether that mark groups thousands or starts the "
        "decimals. Save the numbers with a decimal point and no thousands separator."
    )


def kind_of(weights: np.ndarray, name: str, column: str | None, stated: str | None, values: np.ndarray) -> str:
    whole = (weights == np.rint(weights)).all()
    if stated is not None:
        require_choice("weight_kind", stated, ("frequency", "sampling"))
        if stated == "frequency" and not whole:
            raise DataError(f"{name} has fractions, so it can't count rows. Use weight_kind='sampling'.")
        kind = stated
    elif not whole:
        kind = "sampling"
    elif weights.max() == 1 or _COUNT_NAME.fullmatch(str(column).casefold()) or _is_table_of_patterns(values):
        kind = "frequency"
    else:
        kind = "unknown"
    if kind == "frequency":
        check_size(int(weights.sum()), 1)
    return kind


def _is_table_of_patterns(values: np.ndarray) -> bool:
    """No two rows alike, among so many that persons would have repeated each other."""
    n_patterns = np.log2(np.maximum(values.max(axis=0), 1) + 1.0).sum()
    return bool(n_patterns <= np.log2(2 * len(values)) and len(np.unique(values, axis=0)) == len(values))
