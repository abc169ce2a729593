"""Any file or in-memory table as its cells, with no type or missing value inferred."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mirtbayes.data import statistical_files, text_files
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.layout import find_header
from mirtbayes.data.limits import check_file_size
from mirtbayes.data.rows import without_page_furniture
from mirtbayes.data.table import Table
from mirtbayes.data.text_files import TextOptions
from mirtbayes.data.tokens import label

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_JSON_LINES = (".jsonl", ".ndjson", ".jsonlines")
_PARQUET = (".parquet", ".pq")
_OTHER_FORMATS = {
    (".rda", ".rdata"): ("an R workspace", 'In R, load() it and use write.csv(x, "answers.csv")'),
    (".rds",): ("an R object", 'In R, use write.csv(readRDS(file), "answers.csv")'),
    (".omv",): ("a jamovi file", "In jamovi, export the data as CSV"),
    (".jasp",): ("a JASP file", "In JASP, export the data as CSV"),
    (".mat",): ("a MATLAB file", "In MATLAB, use writetable or writematrix to save a CSV"),
    (".numbers",): ("a Numbers spreadsheet", "In Numbers, export it to Excel or CSV"),
    (".mdb", ".accdb", ".db", ".sqlite", ".dbf"): ("a database", "Export the table of answers as CSV"),
    (".json",): ("JSON", "Save it as JSON Lines (.jsonl), a record on each line, or as CSV"),
    (".feather", ".arrow"): ("an Arrow file", "Save it as Parquet, or read it with pandas.read_feather"),
    (".pkl", ".pickle", ".npy", ".npz"): ("a Python object", "Load it in Python and pass the table, or save a CSV"),
    (".nc", ".h5", ".hdf5"): ("NetCDF or HDF5", "Open a saved result with mb.load; save answers as CSV"),
    (".spv", ".sps", ".sas", ".do"): ("syntax or output, not data", "Give the data file, or export it as CSV"),
    (".pdf", ".doc", ".docx", ".rtf", ".odt", ".html", ".htm", ".xml"): ("a document", "Save its table as CSV"),
    (".7z", ".rar", ".tar", ".tgz"): ("an archive", "Unpack it, and give the CSV or other file of answers"),
}


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def existing_file(source: Any) -> Path | None:
    if is_path(source) and os.path.isfile(path := os.path.expanduser(source)):
        return Path(path)
    return None


def from_memory(source: Any) -> Table:
    if not isinstance(source, pd.DataFrame) and hasattr(source, "to_pandas"):  # Polars, Arrow and xarray
        items_first = str(next(iter(getattr(source, "dims", ())), "")).lower().startswith("item")
        source = (source.T if items_first and hasattr(source, "T") else source).to_pandas()
    if isinstance(source, pd.DataFrame):
        return Table.of(source)
    try:
        if isinstance(source, dict) or np.ndim(source) == 2:
            return Table.of(pd.DataFrame(source, copy=False))
    except ValueError as error:
        raise DataError(f"The rows or columns differ in length: {error}") from error
    raise DataError("The responses must be a table of persons x items: a file, a DataFrame or a 2-D array.")


def from_file(path: Path, sheet: str | None = None, text: TextOptions | None = None) -> Table:
    """Rows that have no labels are labelled by their numbers, from 1."""
    path = Path(os.path.expanduser(path))
    suffix = _format_of(path)
    try:
        if suffix in statistical_files.SUFFIXES:
            table = statistical_files.read(path)
        elif suffix in _PARQUET:
            # Nullable types, or one gap would round a column of long IDs to floats.
            table = Table.of(pd.read_parquet(path, dtype_backend="numpy_nullable"))
        elif suffix in _JSON_LINES:
            table = _read_json_lines(path, text or TextOptions())
        elif suffix in _WORKBOOKS:
            table = _read_workbook(path, sheet)
        else:
            table = text_files.read_table(path, text or TextOptions())
    except (DataError, MemoryError):
        raise
    except Exception as error:  # each reader has exceptions of its own for a damaged file
        raise DataError(f"{path.name} can't be read as a {suffix or 'text'} file: {error}") from error
    index = table.cells.index
    if index.names == [None] and index.equals(pd.RangeIndex(len(index))):
        table.cells.index = table.rows
    return without_page_furniture(table) if table.untyped else table


def _format_of(path: Path) -> str:
    if path.is_dir():
        if path.suffix.lower() not in _PARQUET and not any(part.suffix in _PARQUET for part in path.rglob("*")):
            raise DataError(f"{str(path)!r} is a folder with no Parquet files. Name the file of answers.")
        check_file_size(path.name, sum(part.stat().st_size for part in path.rglob("*")))
        return ".parquet"
    if not path.is_file():
        raise DataError(f"There is no file {str(path)!r}.")
    check_file_size(path.name, path.stat().st_size)
    is_compressed = path.suffix.lower() in text_files.COMPRESSIONS
    suffix = Path(path.stem).suffix.lower() if is_compressed else path.suffix.lower()
    for suffixes, (what, mend) in _OTHER_FORMATS.items():
        if suffix in suffixes:
            raise DataError(f"{path.name} is {what} ({suffix}), which mirtbayes doesn't read. {mend}.")
    if is_compressed and suffix in (*_WORKBOOKS, *_PARQUET, *statistical_files.SUFFIXES):
        raise DataError(f"{path.name} is a compressed {suffix} file. Unpack it first: only text is read compressed.")
    return suffix


def _read_json_lines(path: Path, text: TextOptions) -> Table:
    """A record for each person or answer. The fields of a nested record, such as "responses", become columns."""
    records = []
    for number, line in enumerate(text_files.read_text(path, text.encoding).split("\n"), 1):
        if not line.strip():
            continue
        try:
            fields = json.loads(line).items()
        except (ValueError, AttributeError) as error:
            raise DataError(f"Line {number} of {path.name} is not a JSON record. Write one on each line.") from error
        record = {}
        for name, value in fields:
            for inner_name, cell in value.items() if isinstance(value, dict) else [(name, value)]:
                record[f"{name}.{inner_name}" if inner_name in record else inner_name] = cell
        records.append(record)
    return Table.of(pd.DataFrame(records, dtype=object))


def _read_sheets(path: Path) -> dict[str, pd.DataFrame]:
    """The sheets that hold anything, without their empty rows and columns."""
    from python_calamine import CalamineWorkbook

    sheets = {}
    with CalamineWorkbook.from_path(path) as book:
        for name in book.sheet_names:
            cells = pd.DataFrame(book.get_sheet_by_name(name, load_merged_cells=False).to_python(), dtype=object)
            if (filled := cells != "").any(axis=None):
                sheets[name] = cells.loc[:, filled.any()]
    return sheets


def _read_workbook(path: Path, sheet: str | None) -> Table:
    sheets = _read_sheets(path)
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
    body = cells.iloc[first:].set_axis(names or pd.RangeIndex(cells.shape[1]), axis=1)
    return Table.of(body.reset_index(drop=True), untyped=True)


def rows_of(source: Path | pd.DataFrame, sheet_word: str) -> list[list[str]]:
    """Every row of a small table, such as a key, header and all. `sheet_word` picks a workbook's sheet by name."""
    if isinstance(source, pd.DataFrame):
        frame = source if source.index.dtype.kind in "iu" and source.index.name is None else source.reset_index()
        rows = [list(frame.columns), *frame.to_numpy(object).tolist()]
    elif (suffix := _format_of(source)) in (*_PARQUET, *_JSON_LINES, *statistical_files.SUFFIXES):
        return rows_of(from_file(source).cells, sheet_word)
    else:
        try:
            rows = _sheet_rows(source, sheet_word) if suffix in _WORKBOOKS else text_files.read_rows(source)
        except Exception as error:
            raise DataError(f"{source.name} can't be read as a {suffix or 'text'} file: {error}") from error
    texts = [["|".join(map(label, cell)) if isinstance(cell, list) else label(cell) for cell in row] for row in rows]
    return [row for row in texts if any(row)]


def _sheet_rows(path: Path, sheet_word: str) -> list[list[Any]]:
    sheets = _read_sheets(path)
    named = [cells for name, cells in sheets.items() if sheet_word in name.lower()]
    return (named or list(sheets.values()))[0].to_numpy().tolist() if sheets else []
