"""The table of indices in words."""

import pandas as pd

from mirtbayes.data.errors import listed
from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.dimensionality.indices.rules import VERDICT
from mirtbayes.dimensionality.wording import count


def agreement(indices: pd.DataFrame, result: Assessment) -> str:
    """One sentence on whether the indices side with the verdict and, if not, the likely reason."""
    side = "uncorrected" if result.guessing == "none" else "corrected"
    others = indices.drop(VERDICT).dropna(subset=side)
    decided, open_ended = others[side], others[f"{side}_at_least"]
    fewer = decided[(decided < result.n_major) & ~open_ended]
    more = decided[(decided > result.n_dims) & (not result.capped)]
    reasons = []
    if (others["uncorrected"] > decided).sum() > (others["uncorrected"] < decided).sum():
        reasons.append("uncorrected indices take guessing for a dimension")
    if result.n_dims > result.n_major and decided.nunique() > 1:
        reasons.append("tests count the minor dimensions while rules of size don't")
    if len(more):
        mistaken = "a testlet or noise" if result.fit.spec.testlets else "noise"
        reasons.append(f"those that say more ({listed(more.index, 3)}) take {mistaken} for a dimension")
    if len(fewer):
        reasons.append(
            f"those that say fewer ({listed(fewer.index, 3)}) overlook dimensions that are small or correlated"
        )
    if not reasons:
        return f"The other indices agree with the verdict of {count(result.n_dims, 'dimension')}."
    tally = f"{len(decided) - len(more) - len(fewer)} of {len(decided)}"
    if "corrected" in indices:
        tally += f" {side} ones"
    verb = "disagree" if len(more) or len(fewer) else "differ among themselves"
    return f"The indices {verb} ({tally} fit the verdict), probably because {'; and '.join(reasons)}."


def heading(indices: pd.DataFrame) -> str:
    if "corrected" in indices:
        return "Other indices, without and with the correction for guessing"
    return "Other indices"


def formatted(indices: pd.DataFrame) -> pd.DataFrame:
    if "corrected" in indices:
        counts = {side: _counts(indices, side) for side in ("uncorrected", "corrected")}
    else:
        counts = {"dimensions": _counts(indices, "uncorrected")}
    rules = indices["note"].where(indices["note"] != "", indices["rule"])
    return pd.DataFrame({"index": indices.index} | counts | {"rule": rules.to_numpy()})


def _counts(indices: pd.DataFrame, side: str) -> list[str]:
    counts = indices[side].astype("string").fillna("")
    return list(counts.mask(indices[f"{side}_at_least"], counts + "+"))


def as_text(indices: pd.DataFrame) -> str:
    table, lines = formatted(indices), []
    for name, *counts, rule in [table.columns, *table.to_numpy()]:
        columns = "".join(f"{text:>{width}}" for text, width in zip(counts, (12, 10)))
        lines.append(f"{name:<30}{columns}  {rule}")
    return "\n".join(lines)
