"""Delimited text, and the fixed-width response strings of TESTFACT and BILOG."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd

from mirtbayes.data.columns import numbered_items
from mirtbayes.data.errors import DataError
from mirtbayes.data.layout import find_header, is_remark
from mirtbayes.data.limits import MAX_ITEMS, check_size
from mirtbayes.data.tokens import token

_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252", "cp1251"]
_SEPARATORS = "\t;|,"  # the comma last, since it may be a decimal mark
_HEAD, _HEAD_BYTES = 200, 2**22


def read_text(path: Path) -> str:
    return _with_newlines(str(_contents(path, None)))


def _with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _lines(data: bytes) -> list[str]:
    """Of UTF-8, which may have been cut in the middle of its last character."""
    return _with_newlines(data.decode("utf-8-sig", "ignore")).split("\n")


def _contents(path: Path, encoding: str | None) -> charset_normalizer.CharsetMatch:
    match = charset_normalizer.from_path(
        path, cp_isolation=[encoding] if encoding else _ENCODINGS, threshold=1.0
    ).best()
    if match is None:
        raise DataError(f"{path.name} is not text in a usual encoding. Name it with encoding= (--encoding).")
    return match


def split_lines(lines: list[str]) -> tuple[str, list[list[str]]]:
    """The separator that cuts most lines alike, a space if none does, and the lines' cells."""
    for separator in _SEPARATORS:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        widths = [len(row) for row in rows if row]
        if 2 * sum(width > 1 for width in widths) > len(widths):
            return separator, rows
    return " ", list(csv.reader((line.strip() for line in lines), delimiter=" ", skipinitialspace=True))


def read_table(path: Path, encoding: str | None, id_width: int | None, whole: bool) -> pd.DataFrame:
    """`whole` says that every column and row will be used, so the limits can be applied before parsing."""
    contents = _contents(path, encoding)
    data = bytes(contents.raw)
    # Given a file's name, pandas reads it on several cores, if it is UTF-8 with usual line ends.
    as_saved = contents.encoding in ("ascii", "utf_8") and not (b"\r" in data and re.search(b"\r(?!\n)", data))
    data = data if as_saved else _with_newlines(str(contents)).encode()
    separator, rows = split_lines(_lines(data[:_HEAD_BYTES])[:_HEAD])
    if id_width is not None or (separator == " " and _holds_strings(rows)):
        return _read_strings(_lines(data), id_width)
    names, first = find_header(rows)
    widths = Counter(len(row) for row in rows[first:] if any(row))
    if not widths:
        raise DataError(f"{path.name} has a header and no rows. It needs a row for each person.")
    width = widths.most_common(1)[0][0]
    if names and len(names) == width - 1 and any(row[-1].strip() for row in rows[first:] if row):
        names = ["", *names]  # R writes no name above its row names
    n_lines = data.count(b"\n") + (not data.endswith(b"\n"))
    if whole:
        check_size(n_lines - first, width - 1 if width == MAX_ITEMS + 1 else width)
    if separator == " " or data.count(separator.encode()) != n_lines * (width - 1):
        data = _even_rows(_lines(data), separator, first, width, path).encode()
        separator, first, as_saved = ",", 0, False
    try:
        table = pd.read_csv(
            path if as_saved else io.BytesIO(data),
            compression=None,
            sep=separator,
            header=None,
            skiprows=first,
            names=range(width),
            index_col=False,
            skipinitialspace=b" " in data,
            low_memory=True,
            dtype={0: str}
            if any(row and row[0].startswith("0") and row[0][1:].isdigit() for row in rows[first:])
            else None,
        )
    except pd.errors.ParserError as error:
        raise DataError(f"{path.name} can't be read as a table: {error}") from error
    if names and any(names[width:]):
        raise DataError(f"{path.name} has {len(names)} names in its header but {width} cells in its rows.")
    return table.set_axis((names + [""] * width)[:width], axis=1) if names else table


def _even_rows(lines: list[str], separator: str, first: int, width: int, path: Path) -> str:
    """The body as CSV, without footnotes. A row of another width may have slipped, so it is refused."""
    reader = csv.reader((line.strip(" ") + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    for row in islice(reader, first, None):
        if len(row) >= width and not "".join(row[width:]).strip():
            writer.writerow(row[:width])
        elif not is_remark(row, width) and "".join(row).strip("\x1a"):
            raise DataError(
                f"Line {reader.line_num} of {path.name} has {len(row)} cells where the others have {width}. "
                "Give every row a cell for each column, empty where the answer is missing."
            )
    return output.getvalue()


def _holds_strings(rows: list[list[str]]) -> bool:
    """Whether the answers run together, and don't stand apart with a space between each two."""
    rows = [row for row in rows if row]
    # The first of several fields may be an ID. TRUE and 1.0 are long, but they are single answers.
    fields = [field for row in rows for field in row[len(row) > 1 :]]
    runs = sum(len(field) for field in fields if len(field if field.isdigit() else token(field)) > 2)
    is_long_format = all(len(row) == 3 and len(row[2]) <= 2 for row in rows[1:])
    return 2 * runs > sum(map(len, fields)) and not is_long_format


def _read_strings(lines: list[str], id_width: int | None) -> pd.DataFrame:
    lines = [line for line in lines if line.strip()]
    width = max(map(len, lines), default=0)
    check_size(len(lines), min(width, MAX_ITEMS) if width <= 2 * MAX_ITEMS else width)
    grid = np.array([line.ljust(width) for line in lines]).view("U1").reshape(len(lines), width)
    used = (grid != " ").any(axis=0)
    if id_width is None:
        # An ID is a first field, set off by a blank column, that is unlike the answers or counts upward.
        start = int(used.argmax())
        gap = start + int(np.append(~used[start:], True).argmax())
        ids = [line[:gap].strip() for line in lines]
        unlike = not set("".join(ids)) <= set("".join(line[gap:] for line in lines))
        rising = ids == sorted(set(ids))
        id_width = gap if used[gap:].any() and (unlike or rising) else 0
    table = pd.DataFrame(grid[:, id_width:][:, used[id_width:]])
    if id_width:
        table = table.set_axis(numbered_items(table.shape[1]), axis=1)
        table.insert(0, "id", [line[:id_width].strip() for line in lines])
    table.attrs["hint"] = "If each line starts with an ID, give its width with id_width= (--id-width)."
    return table
