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
    """The best of up to five runs, as many as fit in three seconds."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 3:
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return min(times), result


def report(**facts: Any) -> None:
    print(json.dumps(facts, default=lambda array: array.values.tolist() if hasattr(array, "dims") else array.tolist()))
