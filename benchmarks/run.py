"""Time mirtbayes beside its peers, each in a process of its own, and print Markdown tables.

Needs the `benchmarks` extra, and Rscript with mirt, psych, GPArotation, lavaan, sirt and jsonlite.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from cases import CASES, Case
from inputs import ORDERED, prepare, testlets_of
from tables import Facts, speed, table
from timing import best_time

import mirtbayes as mb
from mirtbayes.families.curves import linear_curves
from mirtbayes.inference.model.specification import specify
from mirtbayes.likelihood.rules import choose_rule

HERE = Path(__file__).parent
US = "mirtbayes"


def command_for(who: str, case: Case, path: Path) -> list[Any]:
    orders = [case.task, path, str(case.n_dims), case.guessing, who]
    if who.startswith("R"):
        return ["Rscript", HERE / "peers.R", *orders]
    if case.task == "study":
        return [sys.executable, "-m", US, "study", "yeh", "--replications", "5", "--out", f"{path}.{case.threads}"]
    if case.task == "help":
        return [sys.executable, "-m", US, "--help"]
    if case.group.startswith("command"):
        return [sys.executable, "-m", US, "assess", path, *(["--ordered"] if case.data in ORDERED else [])]
    return [sys.executable, HERE / ("ours.py" if who == US else "peers.py"), *orders]


def measure(who: str, case: Case, path: Path, patience: float) -> Facts:
    names = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS", "MC_CORES")
    environment = os.environ | dict.fromkeys(names, str(case.threads))
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile("w+") as output:
        if case.task == "first_run":
            environment |= {"NUMBA_CACHE_DIR": empty, "PYTENSOR_FLAGS": f"base_compiledir={empty}"}
        began = time.perf_counter()
        # GNU time reports the child's own peak; a forked child's would start at ours.
        timed = ["timeout", str(patience), "time", "-f", "%M", "-o", f"{empty}/peak", *command_for(who, case, path)]
        process = subprocess.run(timed, env=environment, stdout=output, stderr=subprocess.PIPE, text=True)
        facts: Facts = {"who": who, "seconds": time.perf_counter() - began}
        if process.returncode == 124:
            return facts | {"stopped": True}
        if process.returncode:
            raise RuntimeError(f"{who} failed on {case}:\n{process.stderr[-2000:]}")
        facts["megabytes"] = int(Path(empty, "peak").read_text()) / 1024
        if case.group.startswith(("command", "workers")):
            return facts
        output.seek(0)
        return facts | json.loads(output.read().strip().splitlines()[-1])


def measure_warm(who: str, case: Case, path: Path, patience: float) -> Facts:
    """A contestant repeats its own work; a whole command is repeated here, by the same rule."""
    if not case.group.startswith("command") or case.task == "first_run":
        return measure(who, case, path, patience)
    if who == US:
        measure(who, case, path, patience)  # which compiles whatever is left
    runs: list[Facts] = []
    best_time(lambda: runs.append(measure(who, case, path, patience)))
    return max(runs, key=speed)


def with_errors(facts: Facts, case: Case, path: Path) -> Facts:
    """Add the log-likelihood that the program's estimates really have, by a much finer rule."""
    if "slopes" not in facts:
        return facts
    responses = mb.read_responses(path, ordered=case.data in ORDERED)
    spec = specify(responses, testlets=testlets_of(list(responses.items)) if case.task == "bifactor" else None)
    curves = linear_curves(
        np.array(facts.pop("slopes")),
        np.ravel(facts.pop("intercepts")),  # the items of a timed fit all have as many steps
        np.array(facts.pop("guessing", 0), float),
        cells=responses.cells,
        form="partial_credit" if case.task == "partial_credit" else "graded",
        testlets=spec.testlets,
        testlet_slopes=np.array(facts.pop("testlet_slopes", 0), float),
    )
    pointwise = choose_rule(curves, spec.patterns, 4).integrate(curves, spec.patterns)
    return facts | {"exact": float(pointwise @ spec.patterns.weights)}


class Results:
    """Finished timings. With a file they are kept there, a line each, and a later run carries on from them."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        lines = path.read_text().splitlines() if path and path.exists() else []
        self._found = {(facts["case"], facts["who"]): facts for facts in map(json.loads, lines)}

    def of(self, who: str, case: Case, data: Path, patience: float) -> Facts:
        name = f"{case.group} {case.task} {case.data} k={case.n_dims} c={case.guessing} threads={case.threads}"
        if (name, who) not in self._found:
            facts = {"case": name} | with_errors(measure_warm(who, case, data, patience), case, data)
            self._found[name, who] = facts
            print(json.dumps(facts), file=sys.stderr)
            if self._path:
                with self._path.open("a") as file:
                    print(json.dumps(facts), file=file)
        return self._found[name, who]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression on 'group task data'")
    parser.add_argument("--data", type=Path, help="a folder with the real files; see docs/benchmarks.md")
    parser.add_argument("--results", type=Path, help="a file of timings to add to; those in it aren't run again")
    parser.add_argument("--patience", type=float, default=100, help="seconds after which a peer is stopped")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    arguments = parser.parse_args()
    chosen = [case for case in CASES if re.search(arguments.only, " ".join(case[:3]))]
    results = Results(arguments.results)
    with tempfile.TemporaryDirectory() as scratch:
        for group, cases in groupby(chosen, lambda case: case.group):
            rows = []
            for case in cases:
                if path := prepare(case.data, Path(scratch), arguments.data):
                    patience = arguments.patience * (4 if case.task in ("nuts", "graded_nuts", "command") else 1)
                    peers = () if arguments.alone else case.peers
                    ours = results.of(US, case, path, patience=3600)
                    rows.append((case, [ours, *(results.of(peer, case, path, patience) for peer in peers)]))
            print(table(group, rows), flush=True)


if __name__ == "__main__":
    main()
