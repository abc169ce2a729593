"""Writing CSV that is safe to open in a spreadsheet."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from mirtbayes.data.responses import Responses
from mirtbayes.runtime.files import replacing

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def write_csv(table: pd.DataFrame, path: Path, float_format: str | None = None) -> Path:
    with replacing(path) as temporary:
        with_text_defused(table).to_csv(temporary, encoding="utf-8-sig", compression=None, float_format=float_format)
    return path


def with_text_defused(table: pd.DataFrame) -> pd.DataFrame:
    """A table of numbers, whose labels and categories stay text."""
    table = table.apply(lambda column: column.map(_defused) if column.dtype == "category" else column)
    return table.set_axis(_as_text(table.index)).set_axis(_as_text(table.columns), axis=1)


def write_scored(responses: Responses, path: Path) -> Path:
    """Each person's score on each item, empty where it is missing."""
    table = responses.to_frame()
    if table.index.names == [None]:
        table = table.rename_axis("person")
    return write_csv(with_group_column(table, responses), path, "%.10g")


def with_group_column(table: pd.DataFrame, responses: Responses) -> pd.DataFrame:
    """A table with a row for each person, led by their group unless their label has it."""
    background = responses.background
    if background is None or background.group_column in ("", *table.index.names):
        return table
    table = table.copy(deep=False)
    groups = pd.Categorical.from_codes(background.group, list(background.group_names))
    table.insert(0, background.group_column, groups, allow_duplicates=True)
    return table


def _as_text(labels: pd.Index) -> pd.Index:
    if labels.dtype.kind not in "iu":
        labels = labels.map(_defused)
    return labels.set_names([_defused(name) for name in labels.names])


def _defused(label: Any) -> Any:
    """A spreadsheet would run some text as a formula; after an apostrophe it shows it."""
    if isinstance(label, tuple):
        return tuple(map(_defused, label))
    if isinstance(label, str) and _FORMULA.match(label):
        return f"'{label}"
    return label
