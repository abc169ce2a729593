"""A file's bytes as text."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any

import chardet
import pyarrow as pa

from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.limits import MAX_FILE_BYTES, check_file_size

# A table has too little prose to choose among more.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp1251"]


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


def read_text(path: Path, encoding: str | None = None) -> str:
    """With newlines alone between the lines, and without a byte-order mark or DOS's Ctrl-Z."""
    contents = _unpacked(path)
    encoding = encoding or chardet.detect(contents, max_bytes=MAX_FILE_BYTES, include_encodings=_ENCODINGS)["encoding"]
    text = io.TextIOWrapper(io.BytesIO(contents), encoding).read()
    if "\0" in text[:4096]:
        raise DataError(f"{path.name} is not text, nor named as a format that mirtbayes reads. Export it as CSV.")
    return text.removeprefix("\ufeff").rstrip("\x1a\n")


def _unpacked(path: Path) -> bytes:
    contents = io.BytesIO()
    with COMPRESSIONS.get(path.suffix.lower(), partial(open, mode="rb"))(path) as file:
        while contents.tell() <= MAX_FILE_BYTES and (block := file.read(2**24)):
            contents.write(block)
    check_file_size(f"{path.name}, unpacked,", contents.tell())
    return contents.getvalue()
