"""How kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

from mirtbayes.runtime import cache

cache.give_pytensor_a_folder()
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz", "arcp"}}


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Callable from Python, releases the GIL, and is kept on disk."""
    compiled = numba.njit(function, nogil=True, **_OPTIONS)
    with suppress(RuntimeError):  # no folder can be written
        compiled._cache = cache.KernelCache(function)
    return compiled


def helper[F: Callable[..., Any]](function: F) -> F:
    """Inlined into kernels. Without reference counts it costs nothing to call, but it can't allocate."""
    return numba.njit(
        function, forceinline=True, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS
    )
