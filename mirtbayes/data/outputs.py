"""Checking an output path before the work that fills it."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mirtbayes.data.errors import DataError


def writable(path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]] = ()) -> Path:
    target = Path(os.path.expanduser(path))
    exists = os.path.exists(target)
    if exists and any(os.path.exists(source) and target.samefile(source) for source in inputs):
        raise DataError(f"{target} is an input file, and would be overwritten. Choose another name.")
    if exists and not (target.is_file() and os.access(target, os.W_OK)):
        raise DataError(f"{target} is not a file that can be written. Choose another name.")
    try:
        with suppress(FileNotFoundError):
            target.stat()  # fails for a name that is too long
        tempfile.TemporaryFile(dir=target.resolve().parent).close()
    except OSError as error:
        raise DataError(
            f"{target} can't be written: {error.strerror} ({target.parent}). Choose another folder."
        ) from error
    return target
