"""The table of indices in words."""

import re

import pandas as pd

from mirtbayes.data.errors import listed
from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.dimensionality.indices.rules import VERDICT
from mirtbayes.dimensionality.wording import count, series, wrap

_MOST_NAMED = 4


def agreement(indices: pd.DataFrame, result: Assessment, naming: bool = True) -> str:
    """How many of the indices find as many dimensions as there are scores to report, and which don't."""
    side = "uncorrected" if result.guessing == "none" else "corrected"
    others = indices.drop(VERDICT).dropna(subset=side)
    found, is_lower_limit, n_scores = others[side], others[f"{side}_at_least"], result.n_major
    if others.empty:
        return "No other index could be computed for these data."
    dimensions = count(n_scores, "dimension")
    if n_scores == 0:  # most indices can't say fewer than one
        found, n_scores, dimensions = found.clip(lower=1), 1, "at most one dimension"
    kinds = {
        "more": found > n_scores,
        "fewer": (found < n_scores) & ~is_lower_limit,
        "only a lower limit": (found <= n_scores) & is_lower_limit,
    }
    dissent = {kind: found.index[which] for kind, which in kinds.items() if which.any()}
    n_alike = len(found) - sum(map(len, dissent.values()))
    if not dissent:
        return f"Every other index that could be computed ({len(found)}) finds {dimensions}."
    tallies = [f"{n_alike or 'none'} {_find(n_alike)} {dimensions}"]
    for kind, names in dissent.items():
        which = f" ({listed(names, _MOST_NAMED)})" if naming else ""
        tallies.append(f"{len(names)} {_find(len(names))} {kind}{which}")
    return f"Of {len(found)} other indices, {series(tallies)}."


def _find(number: int) -> str:
    return "finds" if number <= 1 else "find"


def heading(indices: pd.DataFrame) -> str:
    if "corrected" in indices:
        return "Other indices, without and with the correction for guessing"
    return "Other indices"


def formatted(indices: pd.DataFrame) -> pd.DataFrame:
    """The other indices that could be computed."""
    sides = [side for side in ("uncorrected", "corrected") if side in indices]
    shown = indices.drop(VERDICT).dropna(subset=sides, how="all")
    counts = {side if len(sides) > 1 else "dimensions": _counts(shown, side) for side in sides}
    rules = shown["rule"].where(shown["note"] == "", "one is " + shown["note"])
    return pd.DataFrame({"index": shown.index} | counts | {"rule": rules.to_numpy()})


def left_out(indices: pd.DataFrame) -> list[str]:
    """A sentence for each reason, with the indices that it holds for."""
    absent = indices.drop([VERDICT, *formatted(indices)["index"]])
    # A reason may go on to advise another method, which is a row of this table already.
    reasons = absent["note"].map(lambda note: re.split(r"\. |\.$", note.removeprefix("left out: "))[0])
    return [
        f"Left out: {series(list(each.index))} ({reason})." for reason, each in reasons.groupby(reasons, sort=False)
    ]


def _counts(indices: pd.DataFrame, side: str) -> list[str]:
    counts = indices[side].astype("string").fillna("")
    return list(counts.mask(indices[f"{side}_at_least"], counts + "+"))


def as_text(indices: pd.DataFrame) -> str:
    table, lines = formatted(indices), []
    for name, *counts, rule in [table.columns, *table.to_numpy()]:
        columns = "".join(f"{text:>{width}}" for text, width in zip(counts, (12, 10)))
        lines.append(f"{name:<30}{columns}  {rule}")
    return "\n".join([*lines, *map(wrap, left_out(indices))])
