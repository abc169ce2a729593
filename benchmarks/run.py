"""Time mirtbayes beside its peers. tables.py prints the results; docs/benchmarks.md says what is needed."""

import argparse
import re
import sys
from pathlib import Path

from cases import RELEASE, TABLES, US, Case
from inputs import prepare
from processes import measure
from results import Results

_LEAST_LIMIT, _OUR_LIMIT = 5.0, 400.0  # seconds


def _peers_limit(case: Case, results: Results, patience: float) -> float:
    """No longer than it takes to fall behind another peer, or far enough behind us."""
    limits = [facts["seconds"] for peer in case.peers if (facts := results.of(peer, case))]
    if case.enough:
        limits.append(case.enough * results.of(US, case)["seconds"])
    return min(patience, max(_LEAST_LIMIT, min(limits, default=patience)))


def _time_case(case: Case, path: Path, results: Results, arguments: argparse.Namespace) -> None:
    for who in (US, *(() if arguments.alone else case.peers)):
        if results.of(who, case) or (who == RELEASE and not arguments.release):
            continue
        limit = _OUR_LIMIT if who == US else _peers_limit(case, results, arguments.patience)
        facts = measure(who, case, path, limit, arguments.release)
        results.add(who, case, facts)
        print(f"{case.name}: {who} {'> ' * ('stopped' in facts)}{facts['seconds']:.3g} s", flush=True)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="for inputs and timings; those that are there aren't made again")
    add("--data", type=Path, help="a folder with the real files")
    add("--release", type=lambda text: Path(text).resolve(), help="a source tree of 0.1.0, to time as a peer")
    add("--only", default="", help="a regular expression on 'table task data k=K'")
    add("--patience", type=float, default=300, help="seconds after which any peer is stopped")
    add("--alone", action="store_true", help="leave the peers out")
    add("--persons", type=int, help="cut the inputs to this many persons, to try the cases or to fill the caches")
    add("--inputs-only", action="store_true", help="write the inputs, and time nothing")
    return parser


def main() -> int:
    arguments, has_failed = _parser().parse_args(), False
    for table, cases in TABLES.items():
        results = Results(arguments.folder, table)
        for case in cases:
            if not re.search(arguments.only, f"{table} {case.name}"):
                continue
            path = prepare(case.data, results.inputs, arguments.data, arguments.persons)
            try:
                if path and not arguments.inputs_only:
                    _time_case(case, path, results, arguments)
            except ChildProcessError as error:
                print(error, file=sys.stderr)
                has_failed = True
    return has_failed


if __name__ == "__main__":
    sys.exit(main())
