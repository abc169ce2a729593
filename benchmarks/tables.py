"""Print a run's timings as Markdown tables, or put them into a page. It may run on a busy machine."""

import argparse
import re
from pathlib import Path

from cases import TABLES, US, Case
from results import Facts, Results
from truth import true_loglik

_MOST_CHECKED_DIMS = 5
_HEADINGS = {
    "task": "task",
    "data": "data",
    "k": "k",
    "seconds": "s",
    "megabytes": "MB",
    "quality": "accuracy",
    "verdict": "dimensions, scores",
    "report": "report adds, s",
    "cost": "times the baseline",
    "peer": "peer",
    "peer_seconds": "s",
    "peer_quality": "accuracy",
    "lead": "times faster",
    "share": "times R's fit",
}

type Row = dict[str, str]


def _figure(value: float, is_lower_limit: bool = False) -> str:
    return "> " * is_lower_limit + (f"{value:,.0f}" if value >= 100 else f"{value:.3g}")


def _speed(facts: Facts) -> float:
    return facts.get("ess", 1) / facts["seconds"]


def _quality(facts: Facts, best: float | None) -> str:
    if "exact" in facts:
        return f"{facts['loglik'] - facts['exact']:+z.2f} / {facts['exact'] - best:+z.2f}"
    if "ess" in facts:
        divergences = f", {facts['divergences']} div." if "divergences" in facts else ""
        return f"ESS {facts['ess']:.0f}, R-hat {facts['rhat']:.3f}{divergences}"
    return ""


def _checked(who: str, case: Case, results: Results) -> Facts | None:
    """The facts, with the true log-likelihood where there are estimates to compare. It is kept, being slow."""
    facts = results.of(who, case)
    if facts and "slopes" in facts and "exact" not in facts and case.peers and case.n_dims <= _MOST_CHECKED_DIMS:
        results.add(who, case, {"exact": true_loglik(facts, case, results.inputs / f"{case.data}.csv")})
    return facts


def _fastest_peer(case: Case, results: Results) -> Facts | None:
    peers = [facts for who in case.peers if (facts := results.of(who, case))]
    return _checked(max(peers, key=_speed)["who"], case, results) if peers else None


def _row(case: Case, results: Results) -> Row:
    ours, peer = _checked(US, case, results), _fastest_peer(case, results)
    best = max((facts["exact"] for facts in (ours, peer or {}) if "exact" in facts), default=None)
    row = {
        "task": case.task,
        "data": case.data if case.guessing == "0" else f"{case.data}, {case.guessing}",
        "seconds": _figure(ours["seconds"], "stopped" in ours),
        "quality": _quality(ours, best),
    }
    if "stopped" in ours:
        return row
    row["megabytes"] = f"{ours['megabytes']:.0f}"
    if "n_dims" in ours:
        row["verdict"] = f"{ours['n_dims']}, {ours['n_major']}"
    elif peer or not case.is_command:
        row["k"] = str(case.n_dims)
    if "report_seconds" in ours:
        row["report"] = _figure(ours["report_seconds"])
    if case.baseline and (baseline := results.of(US, case.baseline)):
        row["cost"] = _figure(ours["seconds"] / baseline["seconds"])
    return row | (_comparison(case, ours, peer, best) if peer else {})


def _comparison(case: Case, ours: Facts, peer: Facts, best: float | None) -> Row:
    stopped = "stopped" in peer
    row = {"peer": peer["who"], "peer_seconds": _figure(peer["seconds"], stopped), "peer_quality": _quality(peer, best)}
    if case.task == "report":
        return row | {"share": "< " * stopped + _figure(ours["seconds"] / peer["seconds"])}
    if stopped and "ess" in ours:  # a stopped sampler has no ESS
        return row
    return row | {"lead": _figure(_speed(ours) / _speed(peer), stopped)}


def _total(cases: list[Case], results: Results) -> list[Row]:
    peers = [_fastest_peer(case, results) for case in cases]
    if not all(peers):
        return []
    ours, theirs = sum(results.of(US, case)["seconds"] for case in cases), sum(peer["seconds"] for peer in peers)
    stopped = any("stopped" in peer for peer in peers)
    lead = f"**{_figure(theirs / ours, stopped)}**"
    return [{"k": "all", "seconds": _figure(ours), "peer_seconds": _figure(theirs, stopped), "lead": lead}]


def table(name: str, results: Results) -> str:
    rows = [_row(case, results) for case in TABLES[name] if results.of(US, case)]
    if not rows:
        return ""
    alike = {key for key in ("task", "data") if len(rows) > 1 and len({row[key] for row in rows}) == 1}
    if name.startswith("ladder"):
        rows += _total(TABLES[name], results)
    keys = [key for key in _HEADINGS if key not in alike and any(row.get(key) for row in rows)]
    lines = [_HEADINGS, dict.fromkeys(keys, "---"), *rows]
    return "".join(f"| {' | '.join(line.get(key, '') for key in keys)} |\n" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="as given to run.py")
    parser.add_argument("--into", type=Path, help="a page in which each table follows a line <!-- its name -->")
    arguments = parser.parse_args()
    for name in TABLES:
        if not (text := table(name, Results(arguments.folder, name))):
            continue
        print(f"### {name}\n\n{text}", flush=True)
        if page := arguments.into:
            marker = f"<!-- {name} -->\n"
            content = re.sub(rf"{marker}(\|.*\n)*", marker + text, page.read_text(encoding="utf-8"))
            page.write_text(content, encoding="utf-8")


if __name__ == "__main__":
    main()
