"""Running a design: one saved row a replication, in any order, on any number of workers."""

import hashlib
import json
import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from mirtbayes.data.errors import DataError
from mirtbayes.runtime.files import naming_failure
from mirtbayes.runtime.interrupts import interruptible
from mirtbayes.runtime.progress import showing, unseen
from mirtbayes.runtime.threads import n_threads, quiet_blas, single_thread
from mirtbayes.studies.cell import Cell
from mirtbayes.studies.tasks import perform

type Row = dict[str, Any]
_ROW_START = b'{"key": '


def _naming_columns(cell: Cell) -> Row:
    """Columns after `fit_dims` count only where they are set, so that adding one changes no saved key or seed."""
    columns = asdict(cell)
    later = list(columns)[list(columns).index("fit_dims") + 1 :]
    return {name: value for name, value in columns.items() if name not in later or value != getattr(Cell, name)}


def _key(cell: Cell, replication: int, seed: int) -> str:
    """Names a replication and seeds it, so neither depends on the rest of the design."""
    return hashlib.sha256(json.dumps([_naming_columns(cell), replication, seed]).encode()).hexdigest()[:24]


def replicate(cell: Cell, replication: int, seed: int) -> Row:
    key, began = _key(cell, replication, seed), time.perf_counter()
    try:
        with single_thread(), quiet_blas(), interruptible(), unseen():
            outcome, error = perform(cell, np.random.default_rng(int(key, 16))), None
    except Exception as failure:  # a failed fit is a result of the study
        outcome, error = {}, f"{type(failure).__name__}: {failure}"
    row = {"key": key, **asdict(cell), "true_dims": cell.true_dims, "replication": replication, "seed": seed}
    return row | outcome | {"error": error, "seconds": time.perf_counter() - began}


def read_rows(path: Path) -> tuple[dict[str, Row], int]:
    """The saved rows by key, and the bytes that they fill. A kill can leave half a line after them."""
    *lines, rest = path.read_bytes().split(b"\n")
    if not all(line.startswith(_ROW_START) for line in lines) or not _ROW_START.startswith(rest[: len(_ROW_START)]):
        raise DataError(f"{path} holds something other than a study's rows. Choose another output file.")
    return {row["key"]: row for row in map(json.loads, lines)}, sum(len(line) + 1 for line in lines)


def run(
    cells: Sequence[Cell],
    replications: int,
    path: Path,
    seed: int = 0,
    workers: int | None = None,
    client: Any = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    jobs = {_key(cell, number, seed): (cell, number, seed) for number in range(replications) for cell in cells}
    with path.open("ab") as file:
        rows, length = read_rows(path)
        file.truncate(length)
    waiting = [job for key, job in jobs.items() if key not in rows]
    n_saved = len(jobs) - len(waiting)
    with showing("Study", progress) as shown:
        shown.count(n_saved, len(jobs), "replications")
        finished = _on_cluster(waiting, client) if client else _on_processes(waiting, workers or n_threads())
        for n_done, row in enumerate(finished, n_saved + 1):
            with naming_failure(path), path.open("ab") as file:
                file.write(json.dumps(row, default=lambda number: number.item()).encode() + b"\n")
            shown.count(n_done, len(jobs), "replications")
    rows, _ = read_rows(path)
    # A saved row may lack columns that designs have gained since.
    return pd.DataFrame([{"key": key} | asdict(cell) | rows[key] for key, (cell, _, _) in jobs.items()])


def _on_processes(jobs: list[tuple[Cell, int, int]], workers: int) -> Iterator[Row]:
    pool = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1)
    # The pool replaces a worker whose memory has grown, loses no job, and warns of a leak.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
    return pool(joblib.delayed(replicate)(*job) for job in jobs)


def _on_cluster(jobs: list[tuple[Cell, int, int]], client: Any) -> Iterator[Row]:
    from distributed import as_completed

    for future in as_completed([client.submit(replicate, *job) for job in jobs]):
        yield future.result()
