"""Progress on stderr, for work that turns out to be long.

The work only names its present step. A thread with a clock does the showing, so that it goes on within a step.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from threading import Event, Thread

from tqdm import tqdm

_BRIEF = 1.0  # seconds of work that never show anything
_LONG = 10.0  # seconds before a plain line, and at least between two
_REDRAW = 0.5


class Progress:
    """One piece of work, and where it has got to."""

    def __init__(self, title: str) -> None:
        self.title, self.step = title, ""
        self.part: Progress | None = None
        self._first_count: tuple[float, int] | None = None
        self._recount: Callable[[], None] = lambda: None

    def count(self, done: int, total: int, things: str) -> None:
        """The step is so many of a known number. The time left follows from the pace since the first count."""
        began, at_first = self._first_count = self._first_count or (time.monotonic(), done)
        self.step = f"{done:,} of {total:,} {things}"
        if done > at_first:
            left = (time.monotonic() - began) * (total - done) / (done - at_first)
            self.step += f", about {tqdm.format_interval(left)} left"

    def follow(self, n_done: Callable[[], int], total: int, things: str) -> None:
        """`count` whenever this is shown, for work that goes on in other processes."""
        self._recount = lambda: self.count(n_done(), total, things)
        self._recount()

    def __str__(self) -> str:
        self._recount()
        part = self.part
        detail = str(part) if part else self.step
        return f"{self.title}: {detail}" if detail else self.title


_present: ContextVar[Progress | None] = ContextVar("progress", default=None)


def step(doing: str) -> None:
    """Name the present step of whatever work is being shown."""
    if progress := _present.get():
        progress.step = doing


@contextmanager
def part(title: str) -> Iterator[Progress]:
    """A step with steps of its own. It is seen only within `showing`."""
    whole, progress = _present.get() or Progress(""), Progress(title)
    whole.part, token = progress, _present.set(progress)
    try:
        yield progress
    finally:
        whole.part = None
        _present.reset(token)


@contextmanager
def showing(title: str, show: bool | None = None) -> Iterator[Progress]:
    """Show this work if it lasts. Within other work it is only a part, and the outermost `show` decides."""
    is_outermost = _present.get() is None
    with part(title) as progress, ExitStack() as stack:
        if is_outermost and (show or show is None):
            ended = Event()
            clock = Thread(target=_show, args=(progress, ended, _BRIEF if show else _LONG), daemon=True)
            clock.start()
            stack.callback(clock.join)
            stack.callback(ended.set)
        yield progress


@contextmanager
def unseen() -> Iterator[None]:
    """Work whose steps are not shown."""
    token = _present.set(Progress(""))
    try:
        yield
    finally:
        _present.reset(token)


def _show(progress: Progress, ended: Event, first_line: float) -> None:
    began = time.monotonic()

    def line() -> str:
        return f"[{tqdm.format_interval(time.monotonic() - began)}] {progress}"

    if not sys.stderr.isatty():
        pause = first_line
        while not ended.wait(pause):
            print(line(), file=sys.stderr, flush=True)
            pause = max(_LONG, (time.monotonic() - began) / 10)  # hours of work don't flood a log
    elif not ended.wait(_BRIEF):
        with tqdm(desc=line(), bar_format="{desc}", leave=False, dynamic_ncols=True) as bar:
            while not ended.wait(_REDRAW):
                bar.set_description_str(line())
