"""SPSS, Stata and SAS files, with their declared missing values and value labels kept apart from the cells."""

from pathlib import Path
from typing import Any

import pandas as pd

from mirtbayes.data.file_options import FileOptions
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


def read_table(path: Path, options: FileOptions) -> Table:
    import pyreadstat

    reader, keywords = _READERS[path.suffix.lower()]
    cells, meta = getattr(pyreadstat, reader)(path, disable_datetime_conversion=True, **keywords)
    codebooks = {}
    for name in cells:
        # Stata's and SAS's .a to .z arrive as bare letters.
        dotted = {letter: f".{letter}" for letter in meta.missing_user_values.get(name, [])}
        cells[name] = cells[name].replace(dotted)
        value_labels = meta.variable_value_labels.get(name, {})
        typed = {token(dotted.get(code, code)): label(text) for code, text in value_labels.items()}
        labels = {code: token(text) for code, text in typed.items()}
        # All three programs show their system-missing value as a dot.
        codebooks[label(name)] = Codebook(
            _declared_missing(cells[name], meta.missing_ranges.get(name, [])), {EMPTY: "."} | labels, typed
        )
    return Table.of(cells, codebooks=codebooks)


def _declared_missing(cells: pd.Series, ranges: list[dict[str, Any]]) -> frozenset[str]:
    return frozenset(
        token(value) for span in ranges for value in cells.dropna().unique() if span["lo"] <= value <= span["hi"]
    )
