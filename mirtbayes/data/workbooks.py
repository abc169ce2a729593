"""Excel and OpenDocument workbooks."""

from pathlib import Path
from typing import Any

import pandas as pd

from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.file_options import FileOptions
from mirtbayes.data.layout import find_header, under_header
from mirtbayes.data.table import Table

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_table(path: Path, options: FileOptions) -> Table:
    sheets = _sheets(path)
    if options.sheet is None:
        largest = max((cells.size for cells in sheets.values()), default=0)
        candidates = [name for name, cells in sheets.items() if cells.size > largest / 5]  # not notes or a key
    else:
        candidates = [name for name in sheets if name.casefold() == options.sheet.casefold()]
    if len(candidates) != 1:
        raise DataError(
            f"{path.name} has data on the sheets: {listed(sheets) or 'none'}. Choose with sheet= (--sheet)."
        )
    cells = sheets[candidates[0]]
    names, first = find_header(cells.head(200).to_numpy().tolist(), options.known_names)
    return under_header(cells.iloc[first:].reset_index(drop=True), names)


def read_rows(path: Path, sheet_word: str) -> list[list[Any]]:
    """Of the first sheet with that word in its name, or else the first of all."""
    sheets = _sheets(path)
    return sheets[max(sheets, key=lambda name: sheet_word in name.lower())].to_numpy().tolist()


def _sheets(path: Path) -> dict[str, pd.DataFrame]:
    """Those that hold anything, without their empty columns."""
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(path) as book:
        rows = {name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names}
    whole = {name: pd.DataFrame(cells, dtype=object) for name, cells in rows.items()}
    sheets = {name: cells.loc[:, (cells != "").any()] for name, cells in whole.items()}
    return {name: cells for name, cells in sheets.items() if cells.size}
