"""Any file or in-memory table as a DataFrame of raw cells."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.layout import find_header
from mirtbayes.data.limits import MAX_FILE_BYTES
from mirtbayes.data.text_files import read_table
from mirtbayes.data.tokens import label, token

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def from_memory(source: Any) -> pd.DataFrame:
    if not isinstance(source, pd.DataFrame) and hasattr(source, "to_pandas"):  # Polars, Arrow and xarray
        items_first = str(next(iter(getattr(source, "dims", ())), "")).lower().startswith("item")
        source = (source.T if items_first and hasattr(source, "T") else source).to_pandas()
    if isinstance(source, pd.DataFrame):
        return source
    try:
        if isinstance(source, dict) or np.ndim(source) == 2:
            return pd.DataFrame(source, copy=False)
    except ValueError as error:
        raise DataError(f"The rows or columns differ in length: {error}") from error
    raise DataError("The responses must be a table of persons x items: a file, a DataFrame or a 2-D array.")


def from_file(
    path: Path,
    sheet: str | None = None,
    encoding: str | None = None,
    id_width: int | None = None,
    omit: frozenset[str] = frozenset(),
    whole: bool = False,
) -> pd.DataFrame:
    if not path.is_file():
        raise DataError(f"There is no file {str(path)!r}.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise DataError(f"{path.name} is past the limit of {MAX_FILE_BYTES // 2**30} GB. Use a sample of its rows.")
    suffix = path.suffix.lower()
    try:
        if suffix in (".sav", ".zsav", ".dta"):
            return _read_statistical(path, omit)
        if suffix in (".parquet", ".pq"):
            return pd.read_parquet(path)
        if suffix in WORKBOOKS:
            return _read_workbook(path, sheet)
        # Columns of mixed type are expected here: tokens sort them out.
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            table = read_table(path, encoding, id_width, whole)
        return _without_blank_rows(table)
    except (DataError, MemoryError):
        raise
    except Exception as error:  # each reader has exceptions of its own for a damaged file
        raise DataError(f"{path.name} can't be read as a {suffix or 'text'} file: {error}") from error


def _without_blank_rows(table: pd.DataFrame) -> pd.DataFrame:

    candidates = np.flatnonzero(table.iloc[:, 0].isna())
    blank = candidates[table.iloc[candidates].isna().all(axis=1)]
    return table.drop(table.index[blank]).reset_index(drop=True) if len(blank) else table


def _read_statistical(path: Path, omit: frozenset[str]) -> pd.DataFrame:
    import pyreadstat

    if path.suffix.lower() == ".dta":
        return pyreadstat.read_dta(path)[0]
    table, meta = pyreadstat.read_sav(path, user_missing=True)
    missing_ranges: dict[str, Any] = meta.missing_ranges
    for name, ranges in missing_ranges.items():
        # A declared missing value is missing, unless the user says that it is an omit, to be scored wrong.
        declared = [
            value
            for value in table[name].dropna().unique()
            if token(value) not in omit and any(span["lo"] <= value <= span["hi"] for span in ranges)
        ]
        table[name] = table[name].mask(table[name].isin(declared))
    return table


def read_sheets(path: Path) -> dict[str, pd.DataFrame]:
    sheets = pd.read_excel(path, sheet_name=None, header=None, engine="calamine", dtype=object)
    return {name: cells.dropna(how="all").dropna(how="all", axis=1) for name, cells in sheets.items() if cells.size}


def _read_workbook(path: Path, sheet: str | None) -> pd.DataFrame:
    sheets = read_sheets(path)
    if sheet is None:
        largest = max((cells.size for cells in sheets.values()), default=0)
        candidates = [name for name, cells in sheets.items() if cells.size > largest / 5]  # not notes or a key
    else:
        candidates = [name for name in sheets if name.casefold() == sheet.casefold()]
    if len(candidates) != 1:
        raise DataError(
            f"{path.name} has data on the sheets: {listed(sheets) or 'none'}. Choose with sheet= (--sheet)."
        )
    cells = sheets[candidates[0]]
    names, first = find_header([[label(cell) for cell in row] for row in cells.head(200).to_numpy()])
    return cells.iloc[first:].set_axis(names or range(cells.shape[1]), axis=1).reset_index(drop=True).infer_objects()
