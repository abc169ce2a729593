"""SPSS, Stata and SAS files, with their declared missing values and value labels kept apart from the cells."""

from pathlib import Path
from typing import Any

import pandas as pd

from mirtbayes.data.table import Codebook, Table
from mirtbayes.data.tokens import EMPTY, label, token

_READERS: dict[str, tuple[str, dict[str, bool]]] = {
    ".sav": ("read_sav", {"user_missing": True}),
    ".zsav": ("read_sav", {"user_missing": True}),
    ".por": ("read_por", {}),
    ".dta": ("read_dta", {"user_missing": True}),
    ".sas7bdat": ("read_sas7bdat", {"user_missing": True}),
    ".xpt": ("read_xport", {}),
}
SUFFIXES = tuple(_READERS)


def read(path: Path) -> Table:
    import pyreadstat

    reader, options = _READERS[path.suffix.lower()]
    cells, meta = getattr(pyreadstat, reader)(path, disable_datetime_conversion=True, **options)
    codebooks = {}
    for name in cells:
        # Stata's and SAS's .a to .z arrive as bare letters.
        dotted = {letter: f".{letter}" for letter in meta.missing_user_values.get(name, [])}
        if dotted:
            cells[name] = cells[name].replace(dotted)
        value_labels = meta.variable_value_labels.get(name, {})
        labels = {token(dotted.get(code, code)): token(text) for code, text in value_labels.items()}
        # All three programs show their system-missing value as a dot.
        codebooks[label(name)] = Codebook(
            _declared_missing(cells[name], meta.missing_ranges.get(name)), {EMPTY: "."} | labels
        )
    return Table.of(cells, codebooks=codebooks)


def _declared_missing(cells: pd.Series, ranges: list[dict[str, Any]] | None) -> frozenset[str]:
    if not ranges:
        return frozenset()
    values = cells.dropna().unique()
    return frozenset(token(value) for value in values if any(span["lo"] <= value <= span["hi"] for span in ranges))
