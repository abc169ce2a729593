"""Delimited text, every cell as the characters that were typed."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from mirtbayes.data import fixed_width
from mirtbayes.data.decoding import read_text
from mirtbayes.data.errors import DataError
from mirtbayes.data.file_options import FileOptions
from mirtbayes.data.layout import find_header, is_remark, under_header
from mirtbayes.data.limits import check_size
from mirtbayes.data.notes import naming
from mirtbayes.data.table import Table

_SEPARATORS = "\t;|,"  # the comma last, since it may be a decimal mark
_IF_FIXED = "If each character is an answer, give layout='fixed' (--layout fixed) and id_width= (--id-width)."


@contextmanager
def _cells_of_any_length() -> Iterator[None]:
    usual = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(usual)


@_cells_of_any_length()
def read_rows(path: Path) -> list[list[str]]:
    """Of a key or an item table, in which a bar more often joins two right options than parts two cells."""
    lines = read_text(path).split("\n")
    return list(_reader(lines, _separator(lines, "\t;,|=:")))


@_cells_of_any_length()
def read_table(path: Path, options: FileOptions) -> Table:
    text = read_text(path, options.encoding)
    head = _head(text)
    separator = _separator(head, _SEPARATORS)
    if fixed_width.applies(head, separator, options):
        return fixed_width.read(text.split("\n"), options)

    rows = list(_reader(head, separator))
    names, first = find_header(rows, options.known_names)
    body = [row for row in rows[first:] if any(row)]
    if not body:
        raise DataError(f"{path.name} has a header and no rows. It needs a row for each person.")
    width = Counter(map(len, body)).most_common(1)[0][0]
    if names and len(names) == width - 1 and any(row[-1].strip() for row in body):
        names = ["", *names]  # R writes no name above its row names
    if any(names[width:]):
        raise DataError(f"{path.name} has {len(names)} names in its header but {width} cells in its rows.")
    if options.uses_everything:
        check_size(text.count("\n") - first, width - 1)  # one column may be an ID

    hint = _IF_FIXED if separator == " " or width <= 2 else ""
    above = _reader(head, separator)
    list(islice(above, first))  # a quoted heading may span lines
    cells, remarks = _read_body(text, above.line_num, separator, [row for row in body if len(row) == width], hint)
    return under_header(cells, names, hint).noting(*naming("rows", map(repr, remarks), "Skipped as notes", 3))


def _head(text: str) -> list[str]:
    """Enough lines to judge the layout by: fewer where they are very long."""
    n_lines = min(200, max(8, text.count("\n", 0, 2**19) + 1))
    return [line[0] for line in islice(re.finditer(r"(?m)^.*", text), n_lines)]  # split would copy all the rest


def _reader(lines: Iterable[str], separator: str) -> Any:
    return csv.reader((line.strip(" ") + "\n" for line in lines), delimiter=separator, skipinitialspace=True)


def _separator(lines: list[str], candidates: str) -> str:
    """The first that cuts most lines, or a space."""
    for separator in candidates:
        widths = [len(row) for row in _reader(lines, separator) if row]
        if 2 * sum(width > 1 for width in widths) > len(widths):
            return separator
    return " "


def _read_body(
    text: str, n_above: int, separator: str, sample: list[list[str]], hint: str
) -> tuple[pd.DataFrame, list[str]]:
    """The cells and the footnotes. Arrow is fast but takes only strict CSV, so anything else is tidied for it."""
    is_padded = separator == " " or f'{separator} "' in text[: 2**19]
    if not is_padded and text.count('"') % 2 == 0:
        with suppress(pa.ArrowInvalid):  # rows of unequal width
            return _parse(text, n_above, separator, sample), []
    tidy, remarks = _as_strict_csv(text.split("\n"), n_above, separator, len(sample[0]), hint)
    return _parse(tidy, 0, ",", sample), remarks


def _parse(text: str, n_above: int, separator: str, sample: list[list[str]]) -> pd.DataFrame:
    # Either type holds the same text. Answers take a byte each as categories, which don't suit IDs,
    # and which cost more than they save in thousands of short columns.
    is_wide = len(sample[0]) > 1000 and text.count("\n") < 1000
    types = {
        str(place): pa.string() if is_wide or len(set(cells)) > 100 else pa.dictionary(pa.int32(), pa.string())
        for place, cells in enumerate(zip(*sample))
    }
    longest_row = max(sum(map(len, row)) for row in sample) + len(types)
    block_size = min(2**30, 2**21 + 200 * longest_row)
    return pyarrow.csv.read_csv(
        pa.BufferReader(text.encode()),
        pyarrow.csv.ReadOptions(column_names=list(types), skip_rows=n_above, block_size=block_size),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values='"' in text),
        pyarrow.csv.ConvertOptions(column_types=types, strings_can_be_null=False, check_utf8=False),
    ).to_pandas()


def _as_strict_csv(lines: list[str], n_above: int, separator: str, width: int, hint: str) -> tuple[str, list[str]]:
    """The body, and its footnotes. A row of another width may have slipped, so it is refused."""
    lines = [*lines[n_above:], ""]  # only an open quotation can reach into this last line
    reader, output, remarks = _reader(lines, separator), io.StringIO(), []
    writer = csv.writer(output, lineterminator="\n")
    for row in reader:
        if row and reader.line_num == len(lines):
            raise DataError("The file has a quotation mark that is never closed. Close it, or remove it.")
        if len(row) >= width and not "".join(row[width:]).strip():
            writer.writerow(row[:width])
        elif is_remark(row, width):
            remarks.append(" ".join(row).strip()[:40])
        else:
            raise DataError(
                f"Line {n_above + reader.line_num} has {len(row)} cells where the others have {width}. "
                f"Give every row a cell for each column, empty where the answer is missing. {hint}".strip()
            )
    return output.getvalue(), list(filter(None, remarks))
