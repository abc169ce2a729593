"""Making the on-disk caches of compiled code a convenience, never a cause of failure.

Numba raises on a damaged entry, and writes an index before the data that it points to, so a second
process can load the wrong code. PyTensor, which caches through Numba, won't import without a folder that
it can write to.
"""

import atexit
import hashlib
import logging
import os
import shutil
import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock
from numba.core.caching import Cache

_load, _save = Cache.load_overload, Cache.save_overload


@contextmanager
def _locked(entry: Any) -> Iterator[None]:
    with ExitStack() as stack:
        with suppress(OSError):  # a folder that can't hold a lock has no writers
            stack.enter_context(FileLock(Path(entry.cache_path) / "mirtbayes.lock", timeout=10))
        yield


def _load_or_miss(entry: Any, *arguments: Any) -> Any:
    with _locked(entry):
        try:
            found = _load(entry, *arguments)
        except Exception:  # damage can raise anything while unpickling
            found = None
            with suppress(OSError):
                entry.flush()
    if found is None and _is_our_call():
        _announce()
    return found


def _save_if_possible(entry: Any, *arguments: Any) -> None:
    with _locked(entry), suppress(Exception):
        _save(entry, *arguments)


def _is_our_call() -> bool:
    """Other packages' kernels come through these caches too."""
    modules = {frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None)}
    return any(module.startswith("mirtbayes.") for module in modules - {__name__})


@cache
def _announce() -> None:
    logging.getLogger("mirtbayes").warning("Compiling. This happens once, and takes under a minute.")


def enable(compiled: Any) -> None:
    """Numba would look for changes only in the kernel's own file, and miss those to what it inlines."""
    with suppress(RuntimeError):  # no folder can be written
        compiled.enable_caching()
        compiled._cache._cache_file._source_stamp = _kernels_digest()


@cache
def _kernels_digest() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].glob("*/*.py")))
    return hashlib.sha256(
        b"".join(source for source in sources if b"runtime.compilation" in source or b"njit" in source)
    ).hexdigest()


def harden() -> None:
    Cache.load_overload, Cache.save_overload = _load_or_miss, _save_if_possible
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
