"""Run one contestant on one case, in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import pandas as pd
from cases import RELEASE, US, Case
from inputs import ORDERED
from results import Facts
from timing import BEGUN, DONE_ONCE, wants_another

import mirtbayes as mb

HERE = Path(__file__).resolve().parent
_THREAD_LIMITS = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS", "MC_CORES", "MIRTBAYES_THREADS"
_LONGEST_PROCESS = "900"  # seconds, whatever it is doing


def _our_arguments(case: Case, path: Path, scratch: Path) -> list[Any]:
    if case.task == "command_score":
        model = mb.fit(pd.read_csv(path, nrows=2000), case.n_dims).save(scratch / "model.nc", answers=False)
        return ["score", model, path, "--out", scratch / "scores.csv"]
    if case.task in ("command_groups", "command_invariance"):
        return ["assess" if case.task == "command_groups" else "invariance", path, "--group", "group", "--drop", "x*"]
    return ["assess", path, *(["--ordered"] if case.data in ORDERED else [])]


def _command_for(who: str, case: Case, path: Path, scratch: Path) -> list[Any]:
    orders = [case.task, path, str(case.n_dims), case.guessing, who]
    if who.startswith("R"):
        return ["Rscript", HERE / "peers.R", *orders]
    if case.is_command:
        return [sys.executable, "-m", US, *_our_arguments(case, path, scratch)]
    return [sys.executable, HERE / ("ours.py" if who == US else "peers.py"), *orders]


def _last_line(process: subprocess.Popen, limit: float, from_the_start: bool) -> str | None:
    """None if the work was stopped. The limit is on its first run, so loading doesn't count against it."""
    stopped, line = threading.Event(), ""
    timer = threading.Timer(limit, lambda: (stopped.set(), process.terminate()))
    try:
        if from_the_start:
            timer.start()
        for line in map(str.strip, process.stdout):
            if line == BEGUN:
                timer.start()
            elif line == DONE_ONCE:
                timer.cancel()
        process.wait()
    finally:
        timer.cancel()
        process.terminate()
    return None if stopped.is_set() else line


def _run_once(who: str, case: Case, path: Path, limit: float, release: Path | None) -> Facts:
    environment = os.environ | dict.fromkeys(_THREAD_LIMITS, str(case.threads))
    environment["PYTHONPATH"] = str(release if who == RELEASE else HERE.parent)
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as errors:
        if case.task == "command_first_run":
            environment |= {"NUMBA_CACHE_DIR": scratch, "PYTENSOR_FLAGS": f"base_compiledir={scratch}"}
        # GNU time reports the child's own peak; a forked child's would start at ours.
        watch = ["timeout", _LONGEST_PROCESS, "time", "-f", "%M", "-o", "peak"]
        command = [*watch, *_command_for(who, case, path, Path(scratch))]
        began = time.perf_counter()
        with subprocess.Popen(
            command, cwd=scratch, env=environment, stdout=subprocess.PIPE, stderr=errors, text=True
        ) as process:
            line = _last_line(process, limit, case.is_command)
        seconds = time.perf_counter() - began
        if line is None:
            return {"seconds": limit, "stopped": True}
        if process.returncode:
            errors.seek(0)
            raise ChildProcessError(f"{who} failed on {case.name}:\n{errors.read()[-2000:]}")
        facts = {"seconds": seconds} if case.is_command else json.loads(line)
        return facts | {"megabytes": int(Path(scratch, "peak").read_text()) / 1024}


def measure(who: str, case: Case, path: Path, limit: float, release: Path | None) -> Facts:
    """A contestant repeats its own work; a whole command is repeated here, by the same rule."""
    if who == US and case.task == "command":
        _run_once(who, case, path, limit, release)  # which compiles whatever is left
    runs = [_run_once(who, case, path, limit, release)]
    while case.is_command and wants_another([run["seconds"] for run in runs]):
        runs.append(_run_once(who, case, path, limit, release))
    return min(runs, key=lambda run: run["seconds"])
