"""Numba options for every kernel."""

import numba

_FAST = {"contract", "reassoc", "nsz", "arcp"}
kernel = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=_FAST)
# Without reference counts a helper costs nothing to call, but it can't allocate.
helper = numba.njit(
    forceinline=True,
    error_model="numpy",
    fastmath=_FAST,
    _nrt=False,
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
)
