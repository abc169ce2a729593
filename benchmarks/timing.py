"""How a Python contestant takes its orders and reports. peers.R keeps to the same rules."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

TESTLET_SIZE = 6  # neighbouring items, in every input that has testlets
BEGUN, DONE_ONCE = "begun", "done once"  # only between these lines may a contestant be stopped
_ABOUT_PERSONS = r"^(group|weight|x\d)$"


def orders() -> tuple[str, Path, int, float | str]:
    task, path, n_dims, guessing = sys.argv[1:5]
    return task, Path(path), int(n_dims), guessing if guessing.isalpha() else float(guessing)


def read_input(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The answers, and the columns about persons."""
    table = pd.read_csv(path, dtype=np.int8 if path.stem == "million" else None)
    persons = table.filter(regex=_ABOUT_PERSONS)
    return table.drop(columns=persons.columns), persons


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def wants_another(times: list[float]) -> bool:
    """Runs go on for a second, and one under five seconds is made at least twice."""
    return sum(times) < (5 if len(times) < 2 else 1)


def best_time(work: Callable[[], Any]) -> tuple[float, Any]:
    print(BEGUN, flush=True)
    seconds, result = timed(work)
    print(DONE_ONCE, flush=True)
    times = [seconds]
    while wants_another(times):
        seconds, result = timed(work)
        times.append(seconds)
    return min(times), result


def report(**facts: Any) -> None:
    print(json.dumps(facts, default=lambda array: np.asarray(array).tolist()))
