"""How a Python contestant takes its orders and reports."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any


def orders() -> tuple[str, str, int, float | str]:
    task, path, n_dims, guessing = sys.argv[1:5]
    return task, path, int(n_dims), guessing if guessing.isalpha() else float(guessing)


def best_time(work: Callable[[], Any]) -> tuple[float, Any]:
    """The best of five runs: fewer past three seconds, and more within a fifth of one."""
    times: list[float] = []
    while sum(times) < (3 if len(times) < 5 else 0.2):
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return min(times), result


def report(**facts: Any) -> None:
    print(json.dumps(facts, default=lambda array: array.values.tolist() if hasattr(array, "dims") else array.tolist()))
