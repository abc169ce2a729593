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
from inputs import prepare
from mirtbayes.likelihood.integration import pointwise_loglik
from timing import best_time

import mirtbayes as mb
from mirtbayes.families.curves import linear_curves
from mirtbayes.inference.model.specification import specify
from mirtbayes.likelihood.rules import choose_rule

HERE = Path(__file__).parent
US = "mirtbayes"
type Facts = dict[str, Any]


def command_for(who: str, case: Case, path: Path) -> list[Any]:
    orders = [case.task, path, str(case.n_dims), case.guessing, who]
    if who.startswith("R"):
        return ["Rscript", HERE / "peers.R", *orders]
    if case.task == "study":
        return [sys.executable, "-m", US, "study", "yeh", "--replications", "5", "--out", f"{path}.{case.threads}"]
    if case.group == "command":
        return [sys.executable, "-m", US, *(["--help"] if case.task == "help" else ["assess", path])]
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
        output.seek(0)
        return (
            facts
            if case.group in ("command", "workers")
            else facts | json.loads(output.read().strip().splitlines()[-1])
        )


def measure_warm(who: str, case: Case, path: Path, patience: float) -> Facts:
    """A contestant repeats its own work; a whole command is repeated here, by the same rule."""
    if case.group != "command" or case.task == "first_run":
        return measure(who, case, path, patience)
    if who == US:
        measure(who, case, path, patience)  # which compiles whatever is left
    runs: list[Facts] = []
    best_time(lambda: runs.append(measure(who, case, path, patience)))
    return max(runs, key=speed)


def with_errors(facts: Facts, path: Path) -> Facts:
    """Add the log-likelihood that the program's estimates really have, by a much finer rule."""
    if "slopes" in facts:
        slopes, intercepts = np.array(facts.pop("slopes")), np.array(facts.pop("intercepts"))
        curves = linear_curves(slopes, intercepts, np.array(facts.pop("guessing", 0 * intercepts), float))
        patterns = specify(mb.read_responses(path)).patterns
        facts["exact"] = pointwise_loglik(curves, patterns, choose_rule(curves, patterns, 4)) @ patterns.weights
    return facts


def speed(facts: Facts) -> float:
    return facts.get("ess", 1) / facts["seconds"]


def describe(facts: Facts, best: float | None) -> list[str]:
    accuracy = ""
    if "exact" in facts:
        accuracy = f"{facts['loglik'] - facts['exact']:+.2f} / {facts['exact'] - best:+.2f}"
    elif "ess" in facts:
        accuracy = f"ESS {facts['ess']:.0f}, R-hat {facts['rhat']:.3f}" + f", {facts.get('divergences')} div." * (
            "divergences" in facts
        )
    seconds = f"{'> ' * ('stopped' in facts)}{facts['seconds']:.3g}"
    return [seconds, f"{facts['megabytes']:.0f}" if "megabytes" in facts else "", accuracy]


def table(group: str, results: list[tuple[Case, list[Facts]]]) -> str:
    headings = ["task", "data", "k", "s", "MB", "accuracy", "fastest peer", "s", "MB", "accuracy", "ratio"]
    rows, totals = [headings, ["---"] * len(headings)], np.zeros(2)
    for case, (ours, *peers) in results:
        best = max((facts["exact"] for facts in (ours, *peers) if "exact" in facts), default=None)
        row = [
            case.task,
            case.data + f", {case.guessing}" * (group == "no priors"),
            str(case.n_dims),
            *describe(ours, best),
        ]
        if peers:
            peer = max(peers, key=speed)
            row += [peer["who"], *describe(peer, best), f"{'> ' * ('stopped' in peer)}{speed(ours) / speed(peer):,.1f}"]
            totals += ours["seconds"], peer["seconds"]
        rows.append(row + [""] * (len(headings) - len(row)))
    if group.startswith("ladder"):
        rows.append(
            [
                "total",
                "",
                "",
                f"{totals[0]:.3g}",
                "",
                "",
                "",
                f"{totals[1]:.3g}",
                "",
                "",
                f"**{totals[1] / totals[0]:,.0f}**",
            ]
        )
    width = len(headings) if totals.any() else 5
    return "\n".join([f"### {group.capitalize()}\n", *(f"| {' | '.join(row[:width])} |" for row in rows), ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression on 'group task data'")
    parser.add_argument("--data", type=Path, help="a folder with bench_3d.csv and timss2007_rus.csv")
    parser.add_argument("--patience", type=float, default=100, help="seconds after which a peer is stopped")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    arguments = parser.parse_args()
    chosen = [case for case in CASES if re.search(arguments.only, " ".join(case[:3]))]
    with tempfile.TemporaryDirectory() as scratch:
        for group, cases in groupby(chosen, lambda case: case.group):
            results = []
            for case in cases:
                if path := prepare(case.data, Path(scratch), arguments.data):
                    found = [measure_warm(US, case, path, 3600)]
                    for peer in () if arguments.alone else case.peers:
                        patience = arguments.patience * (4 if case.task in ("nuts", "command") else 1)
                        found.append(measure_warm(peer, case, path, patience))
                    found = [with_errors(facts, path) for facts in found]
                    print(*case[:4], json.dumps(found), file=sys.stderr)
                    results.append((case, found))
            print(table(group, results), flush=True)


if __name__ == "__main__":
    main()
