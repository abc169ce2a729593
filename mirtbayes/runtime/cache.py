"""The on-disk cache of our own kernels, as a convenience and never a cause of failure."""

import atexit
import hashlib
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock
from numba.core.caching import FunctionCache


class KernelCache(FunctionCache):
    """Numba's own would miss changes to what a kernel inlines from other files, and raise on a damaged entry."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _kernels_digest()

    def load_overload(self, *arguments: Any) -> Any:
        with self._locked():
            try:
                found = super().load_overload(*arguments)
            except Exception:  # damage can raise anything while unpickling
                found = None
                with suppress(OSError):
                    self.flush()
        if found is None:
            _announce()
        return found

    def save_overload(self, *arguments: Any) -> None:
        with self._locked(), suppress(OSError):
            super().save_overload(*arguments)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Numba writes an index before the code that it points to, so a second process could load the wrong code."""
        with ExitStack() as stack:
            with suppress(OSError):  # a folder that can't hold a lock has no writers
                stack.enter_context(FileLock(Path(self.cache_path) / "mirtbayes.lock", timeout=10))
            yield


@cache
def _announce() -> None:
    logging.getLogger("mirtbayes").warning("Compiling. This happens once, and takes under a minute.")


@cache
def _kernels_digest() -> str:
    """Of the files with kernels, and of the constants that are compiled into them."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        source = path.read_bytes()
        if b"runtime.compilation" in source or path.name in ("compilation.py", "tuning.py"):
            digest.update(source)
    return digest.hexdigest()


def give_pytensor_a_folder() -> None:
    """PyTensor won't import without a folder that it can write to."""
    flags = os.environ.get("PYTENSOR_FLAGS", "")
    if "pytensor" not in sys.modules and "compiledir" not in flags and not _can_write(Path.home() / ".pytensor"):
        folder = tempfile.mkdtemp(prefix="mirtbayes-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={folder},{flags}"


def _can_write(folder: Path) -> bool:
    try:
        folder.mkdir(exist_ok=True)
        return all(os.access(path, os.W_OK) for path in (folder, *folder.iterdir()))
    except OSError:
        return False
