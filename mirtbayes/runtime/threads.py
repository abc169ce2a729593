"""Spreading kernels, which release the GIL, over the cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from threading import Event

import joblib
from threadpoolctl import LibController, ThreadpoolController

_FEWEST_CELLS = 10_000
_serial = ContextVar("serial", default=False)
_cancelled: ContextVar[Event | None] = ContextVar("cancelled", default=None)
_count_cores = cache(joblib.cpu_count)


def n_threads() -> int:
    """Every core the process may use, unless MIRTBAYES_THREADS or OMP_NUM_THREADS says otherwise."""
    if _serial.get():
        return 1
    asked = os.environ.get("MIRTBAYES_THREADS") or os.environ.get("OMP_NUM_THREADS") or ""
    return max(1, int(asked)) if asked.isdigit() else _count_cores()


@contextmanager
def single_thread() -> Iterator[None]:
    """For callers that are already one of several workers."""
    token = _serial.set(True)
    try:
        yield
    finally:
        _serial.reset(token)


@cache
def _blas_libraries() -> list[LibController]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def quiet_blas() -> Iterator[None]:
    """Our matrices are small, and idle BLAS threads spin on the cores that the kernels need."""
    busy = [(library, count) for library in _blas_libraries() if (count := library.num_threads) != 1]
    for library, _ in busy:
        library.set_num_threads(1)
    try:
        yield
    finally:
        for library, count in busy:
            library.set_num_threads(count)


@cache
def _pool(size: int, process: int) -> ThreadPoolExecutor:
    # Keyed by process, because threads don't survive a fork.
    return ThreadPoolExecutor(size, thread_name_prefix="mirtbayes")


def thread_map[T, R](work: Callable[[T], R], tasks: Sequence[T]) -> Iterator[R]:
    """Results in order. After Ctrl-C or an error, running tasks end at their next `heed_cancellation`."""
    size = n_threads()
    if size == 1 or len(tasks) == 1:
        yield from map(work, tasks)
        return
    cancelled = Event()

    def run(task: T) -> R:
        _cancelled.set(cancelled)
        with single_thread():  # a pool thread that waited for the pool would deadlock
            return work(task)

    try:
        yield from _pool(size, os.getpid()).map(run, tasks)
    finally:
        cancelled.set()


def map_over_data[T, R](work: Callable[[T], R], tasks: Sequence[T], n_cells: int, n_dims: int) -> list[R]:
    """`thread_map` for tasks that each pass over a table. On a small one, threads only queue for the GIL."""
    with single_thread() if n_cells * max(n_dims, 1) ** 2 < _FEWEST_CELLS else nullcontext():
        return list(thread_map(work, tasks))


def heed_cancellation() -> None:
    if (cancelled := _cancelled.get()) and cancelled.is_set():
        raise CancelledError
