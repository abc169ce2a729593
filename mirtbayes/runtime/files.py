"""Writing a file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary file to write, which becomes `path`, with its permissions, once the block has ended well."""
    target = path.resolve()
    temporary = target.with_name(f".{uuid4().hex}{target.suffix}")
    with naming_failure(path):
        temporary.touch()
        try:
            if target.exists():  # before the writing, so that a private file is never open to others
                shutil.copymode(target, temporary)
            yield temporary
            os.replace(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def naming_failure(path: Path) -> Iterator[None]:
    """The system's error for a full disk names no file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, f"{path} can't be written: {error.strerror or error}.") from error
