"""Delimited text, every cell as the characters that were typed."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from mirtbayes.data import fixed_width
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.layout import find_header, is_remark
from mirtbayes.data.limits import MAX_FILE_BYTES, MAX_ITEMS, MAX_PERSONS, check_file_size, check_size
from mirtbayes.data.responses import Finding
from mirtbayes.data.table import Table

_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252", "cp1251"]
_SEPARATORS = "\t;|,"  # the comma last, since it may be a decimal mark
_HEAD_LINES, _HEAD_CHARACTERS = 200, 2**19
_IF_FIXED = "If each character is an answer, give layout='fixed' (--layout fixed) and id_width= (--id-width)."


@dataclass(frozen=True)
class TextOptions:
    encoding: str | None = None
    layout: str | None = None
    id_width: int | None = None
    uses_everything: bool = False  # every row and column, so the limits can be applied before parsing


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(names) != 1:
            raise DataError(f"{path.name} holds {listed(names) or 'nothing'}. Unpack it, and name one file.")
        return archive.open(names[0])


COMPRESSIONS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": pa.input_stream,
    ".zip": _open_zip,
}


def _contents(path: Path) -> bytes:
    if path.suffix.lower() not in COMPRESSIONS:
        return path.read_bytes()
    contents = io.BytesIO()
    with COMPRESSIONS[path.suffix.lower()](path) as file:
        while contents.tell() <= MAX_FILE_BYTES and (block := file.read(2**24)):
            contents.write(block)
    check_file_size(f"{path.name}, unpacked,", contents.tell())
    return contents.getvalue()


def read_text(path: Path, encoding: str | None = None) -> str:
    """With every line ended by a newline alone, and without DOS's Ctrl-Z."""
    contents = _contents(path)
    if encoding is not None:
        text = contents.decode(encoding)
    elif match := charset_normalizer.from_bytes(contents, cp_isolation=_ENCODINGS, threshold=1.0).best():
        text = str(match)
    else:
        raise DataError(f"{path.name} is not text in a usual encoding. Name it with encoding= (--encoding).")
    if "\0" in text[:4096]:
        raise DataError(f"{path.name} is not text, nor named as a format that mirtbayes reads. Export it as CSV.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\x1a" in text[-4:]:
        text = text.rstrip("\x1a\n")
    return text.removeprefix("\ufeff")


@contextmanager
def _cells_of_any_length() -> Iterator[None]:
    usual = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(usual)


def _reader(lines: Iterable[str], separator: str) -> Any:
    return csv.reader((line.strip(" ") + "\n" for line in lines), delimiter=separator, skipinitialspace=True)


def _separator(lines: list[str], candidates: str) -> str:
    """The first that cuts most lines, or a space."""
    for separator in candidates:
        widths = [len(row) for row in _reader(lines, separator) if row]
        if 2 * sum(width > 1 for width in widths) > len(widths):
            return separator
    return " "


@_cells_of_any_length()
def read_rows(path: Path) -> list[list[str]]:
    """Of a key or an item table, in which a bar more often joins two right options than parts two cells."""
    lines = read_text(path).split("\n")
    return list(_reader(lines, _separator(lines, "\t;,|")))


def _head(text: str) -> list[str]:
    """Whole lines, enough to judge the layout by."""
    lines: list[str] = []
    start = 0
    while start < len(text) and len(lines) < _HEAD_LINES and (start < _HEAD_CHARACTERS or len(lines) < 8):
        end = text.find("\n", start)
        lines.append(text[start:end] if end >= 0 else text[start:])
        start += len(lines[-1]) + 1
    return lines


@_cells_of_any_length()
def read_table(path: Path, options: TextOptions) -> Table:
    text = read_text(path, options.encoding)
    head = _head(text)
    separator = _separator(head, _SEPARATORS)
    if fixed_width.applies(head, separator, options.layout, options.id_width):
        return fixed_width.read(text.split("\n"), options.id_width, options.encoding, options.layout == "fixed")

    reader = _reader(head, separator)
    rows, lines_before = [], [0]
    for row in reader:
        rows.append(row)
        lines_before.append(reader.line_num)  # a quoted cell may span lines
    names, first = find_header(rows)
    body = [row for row in rows[first:] if any(row)]
    if not body:
        raise DataError(f"{path.name} has a header and no rows. It needs a row for each person.")
    width = Counter(map(len, body)).most_common(1)[0][0]
    names = _fitted_names(names, body, width, path)
    if options.uses_everything:
        n_lines = text.count("\n") if len(text) > MAX_PERSONS * min(width, 100) else len(rows)
        check_size(n_lines - first, width - 1 if width == MAX_ITEMS + 1 else width)

    hint = _IF_FIXED if separator == " " or width <= 2 else ""
    cells, remarks = None, list[str]()
    if separator != " " and not any(f'{separator} "' in line for line in head):
        cells = _parse(text, lines_before[first], separator, body, width)
    if cells is None:
        even, remarks = _even_rows(text.split("\n"), separator, first, width, f"{path.name}", hint)
        cells = _parse(even, 0, ",", body, width)
    if cells is None or str(cells.iloc[-1, -1]).count(separator) >= max(2, width) and "\n" in cells.iloc[-1, -1]:
        raise DataError(f"{path.name} has a quotation mark that is never closed. Close it, or remove it.")
    table = Table.of(cells.set_axis(names or pd.RangeIndex(width), axis=1), untyped=True, hint=hint)
    if remarks:
        return table.noting(Finding("rows", listed(remarks, 3), f"Skipped as notes: {listed(map(repr, remarks), 3)}."))
    return table


def _fitted_names(names: list[str] | None, body: list[list[str]], width: int, path: Path) -> list[str] | None:
    if names is None:
        return None
    if len(names) == width - 1 and any(row[-1].strip() for row in body):
        return ["", *names]  # R writes no name above its row names
    if any(names[width:]):
        raise DataError(f"{path.name} has {len(names)} names in its header but {width} cells in its rows.")
    return (names + [""] * width)[:width]


def _parse(text: str, n_skipped: int, separator: str, head: list[list[str]], width: int) -> pd.DataFrame | None:
    """Every cell as text, or None if the rows differ in width."""
    types = {}
    for place, cells in enumerate(zip(*(row for row in head if len(row) == width))):
        # Either type holds the same text. Answers take a byte each as categories, which don't suit IDs.
        types[str(place)] = pa.string() if len(set(cells)) > 100 else pa.dictionary(pa.int32(), pa.string())
    longest_row = max(sum(map(len, row)) for row in head) + width
    block_size = min(2**30, 2**21 + 200 * longest_row)
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(text.encode()),
            pyarrow.csv.ReadOptions(column_names=list(types), skip_rows=n_skipped, block_size=block_size),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values='"' in text),
            pyarrow.csv.ConvertOptions(column_types=types, strings_can_be_null=False, check_utf8=False),
        ).to_pandas()
    except pa.ArrowInvalid:
        return None


def _even_rows(lines: list[str], separator: str, first: int, width: int, name: str, hint: str) -> tuple[str, list[str]]:
    """The body as CSV, and its footnotes. A row of another width may have slipped, so it is refused."""
    reader, output, remarks = _reader(lines, separator), io.StringIO(), []
    writer = csv.writer(output, lineterminator="\n")
    for row in islice(reader, first, None):
        if len(row) >= width and not "".join(row[width:]).strip():
            writer.writerow(row[:width])
        elif not is_remark(row, width):
            raise DataError(
                f"Line {reader.line_num} of {name} has {len(row)} cells where the others have {width}. "
                f"Give every row a cell for each column, empty where the answer is missing. {hint}".strip()
            )
        elif remark := " ".join(row).strip():
            remarks.append(remark[:40])
    return output.getvalue(), remarks
