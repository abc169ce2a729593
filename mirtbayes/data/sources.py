"""Any file or in-memory table as its cells, with no type or missing value inferred."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.dataset
import pyarrow.parquet

from mirtbayes.data import statistical_files, text_files, workbooks
from mirtbayes.data.decoding import COMPRESSIONS, read_text
from mirtbayes.data.errors import DataError
from mirtbayes.data.file_options import FileOptions
from mirtbayes.data.limits import check_file_size, check_size
from mirtbayes.data.persons import is_labelled
from mirtbayes.data.table import Table
from mirtbayes.data.tokens import as_list, label

_PARQUET = (".parquet", ".pq")
_JSON_LINES = (".jsonl", ".ndjson", ".jsonlines")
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


def from_file(path: Path, options: FileOptions | None = None) -> Table:
    """Rows that have no labels are labelled by their numbers, from 1."""
    path = Path(os.path.expanduser(path))
    with _opening(path) as suffix:
        table = _READERS.get(suffix, text_files.read_table)(path, options or FileOptions())
    index = table.cells.index
    if index.names == [None] and index.equals(table.rows - 1):
        table.cells.index = table.rows
    return table


def rows_of(source: Path | pd.DataFrame, sheet_word: str) -> list[list[str]]:
    """Every row of a small table, such as a key, header and all. `sheet_word` picks a workbook's sheet by name."""
    rows = _frame_rows(source) if isinstance(source, pd.DataFrame) else _file_rows(source, sheet_word)
    texts = [["|".join(map(label, as_list(cell))) for cell in row] for row in rows]
    return [row for row in texts if any(row)]


def _frame_rows(frame: pd.DataFrame) -> list[list[Any]]:
    frame = frame.reset_index(drop=not is_labelled(frame.index))
    return [list(frame.columns), *frame.to_numpy(object).tolist()]


def _file_rows(path: Path, sheet_word: str) -> list[list[Any]]:
    with _opening(path) as suffix:
        if suffix in workbooks.SUFFIXES:
            return workbooks.read_rows(path, sheet_word)
        if suffix in _READERS:
            return _frame_rows(_READERS[suffix](path, FileOptions()).cells)
        return text_files.read_rows(path)


@contextmanager
def _opening(path: Path) -> Iterator[str]:
    """The suffix that names the file's format. Whatever goes wrong in reading it becomes a DataError."""
    suffix = _format_of(path)
    try:
        yield suffix
    except (DataError, MemoryError):
        raise
    except UnicodeError as error:
        raise DataError(f"{path.name} is in another encoding. Name it with encoding= (--encoding): {error}") from error
    except Exception as error:  # each reader has exceptions of its own for a damaged file
        raise DataError(f"{path.name} can't be read as a {suffix or 'text'} file: {error}") from error


def _format_of(path: Path) -> str:
    if not path.exists():
        raise DataError(f"There is no file {str(path)!r}.")
    if path.is_dir():
        if path.suffix.lower() not in _PARQUET and not any(part.suffix in _PARQUET for part in path.rglob("*")):
            raise DataError(f"{str(path)!r} is a folder with no Parquet files. Name the file of answers.")
        check_file_size(path.name, sum(part.stat().st_size for part in path.rglob("*")))
        return ".parquet"
    check_file_size(path.name, path.stat().st_size)
    is_compressed = path.suffix.lower() in COMPRESSIONS
    suffix = Path(path.stem).suffix.lower() if is_compressed else path.suffix.lower()
    for suffixes, (what, mend) in _OTHER_FORMATS.items():
        if suffix in suffixes:
            raise DataError(f"{path.name} is {what} ({suffix}), which mirtbayes doesn't read. {mend}.")
    if is_compressed and suffix in _READERS and suffix not in _JSON_LINES:
        raise DataError(f"{path.name} is a compressed {suffix} file. Unpack it first: only text is read compressed.")
    return suffix


def _read_parquet(path: Path, options: FileOptions) -> Table:
    if options.uses_everything:
        schema = pyarrow.parquet.ParquetDataset(path).schema
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        check_size(1, sum(name not in index for name in schema.names) - 1)  # one column may be an ID
    # A folder named school=01 holds text, which Arrow would take for a number.
    in_folder_names = {folder.name.partition("=")[0]: pyarrow.string() for folder in path.glob("**/*=*/")}
    partitioning = pyarrow.dataset.partitioning(pyarrow.schema(in_folder_names), flavor="hive")
    # Nullable types, or one gap would round a column of long IDs to floats.
    return Table.of(pd.read_parquet(path, dtype_backend="numpy_nullable", partitioning=partitioning))


def _read_json_lines(path: Path, options: FileOptions) -> Table:
    """A record for each person or answer."""
    lines = enumerate(read_text(path, options.encoding).split("\n"), 1)
    return Table.of(pd.DataFrame([_record(line, number) for number, line in lines if line.strip()], dtype=object))


def _record(line: str, number: int) -> dict[str, Any]:
    """The fields of a nested record, such as "responses", become columns."""
    try:
        fields = json.loads(line, parse_float=str).items()
    except (ValueError, AttributeError) as error:
        raise DataError(f"Line {number} is not a JSON record. Write one on each line.") from error
    record = {}
    for name, value in fields:
        for inner_name, cell in value.items() if isinstance(value, dict) else [(name, value)]:
            record[f"{name}.{inner_name}" if inner_name in record else inner_name] = cell
    return record


# A file with any other suffix is text.
_READERS: dict[str, Callable[[Path, FileOptions], Table]] = {
    **dict.fromkeys(workbooks.SUFFIXES, workbooks.read_table),
    **dict.fromkeys(statistical_files.SUFFIXES, statistical_files.read_table),
    **dict.fromkeys(_PARQUET, _read_parquet),
    **dict.fromkeys(_JSON_LINES, _read_json_lines),
}
