"""Spreading work over the cores where so much of it is Python that threads would queue for the GIL."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.connection import Connection
from threading import Thread, current_thread, main_thread
from typing import Any

from mirtbayes.runtime.threads import n_threads, thread_map

_work: Callable[[Any], Any]  # set in a worker only


def process_map[T, R](work: Callable[[T], R], tasks: Sequence[T]) -> list[R]:
    """Results in order. Workers are forked, so they start with the data, the compiled code and any user's model."""
    size = min(n_threads(), len(tasks))
    if size == 1 or not _can_fork():
        return list(thread_map(work, tasks))
    context = multiprocessing.get_context("fork")
    workers_end, our_end = context.Pipe(duplex=False)
    with ProcessPoolExecutor(size, context, _start_worker, (work, workers_end, our_end)) as pool, workers_end, our_end:
        futures = [pool.submit(_run, task) for task in tasks]
        return [future.result() for future in futures]


def _can_fork() -> bool:
    """Not on macOS, whose system libraries don't survive it, nor within the user's own pool of threads or processes."""
    is_in_a_pool = current_thread() is not main_thread() or multiprocessing.current_process().daemon
    return sys.platform == "linux" and not is_in_a_pool


def _start_worker(work: Callable[[Any], Any], workers_end: Connection, parents_end: Connection) -> None:
    """It lives until the parent's end of the pipe closes: after the results, an error, Ctrl-C or a kill."""
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parents_end.close()

    def end_with_parent() -> None:
        workers_end.poll(None)
        os._exit(0)

    Thread(target=end_with_parent, daemon=True).start()


def _run(task: Any) -> Any:
    return _work(task)
