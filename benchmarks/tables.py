"""Timings as Markdown tables."""

from typing import Any

from cases import Case

type Facts = dict[str, Any]

_HEADINGS = ["task", "data", "k", "s", "MB", "accuracy", "fastest peer", "s", "MB", "accuracy", "ratio"]
_OUR_COLUMNS = 5


def speed(facts: Facts) -> float:
    return facts.get("ess", 1) / facts["seconds"]


def table(group: str, results: list[tuple[Case, list[Facts]]]) -> str:
    """Each case has our facts first, then each peer's."""
    rows, our_total, their_total = [_HEADINGS, ["---"] * len(_HEADINGS)], 0.0, 0.0
    for case, (ours, *peers) in results:
        best = max((facts["exact"] for facts in (ours, *peers) if "exact" in facts), default=None)
        data = f"{case.data}, {case.guessing}" if group == "no priors" else case.data
        row = [case.task, data, str(case.n_dims), *_describe(ours, best)]
        if peers:
            peer = max(peers, key=speed)
            row += [peer["who"], *_describe(peer, best), _at_least(f"{speed(ours) / speed(peer):,.1f}", peer)]
            our_total += ours["seconds"]
            their_total += peer["seconds"]
        rows.append(row + [""] * (len(_HEADINGS) - len(row)))
    if group.startswith("ladder") and our_total:
        ratio = f"**{their_total / our_total:,.0f}**"
        rows.append(["total", "", "", f"{our_total:.3g}", "", "", "", f"{their_total:.3g}", "", "", ratio])
    width = len(_HEADINGS) if our_total else _OUR_COLUMNS
    return "\n".join([f"### {group.capitalize()}\n", *(f"| {' | '.join(row[:width])} |" for row in rows), ""])


def _describe(facts: Facts, best: float | None) -> list[str]:
    accuracy = ""
    if "exact" in facts:
        accuracy = f"{facts['loglik'] - facts['exact']:+.2f} / {facts['exact'] - best:+.2f}"
    elif "ess" in facts:
        accuracy = f"ESS {facts['ess']:.0f}, R-hat {facts['rhat']:.3f}"
        if "divergences" in facts:
            accuracy += f", {facts['divergences']} div."
    megabytes = f"{facts['megabytes']:.0f}" if "megabytes" in facts else ""
    return [_at_least(f"{facts['seconds']:.3g}", facts), megabytes, accuracy]


def _at_least(figure: str, facts: Facts) -> str:
    return f"> {figure}" if "stopped" in facts else figure
