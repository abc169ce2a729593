"""A comparison of groups in words and tables. It leads with size, since a large sample rejects every model."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from mirtbayes.data.errors import listed
from mirtbayes.dimensionality.invariance.comparison import Comparison
from mirtbayes.dimensionality.wording import count, fraction, name_items, series, wrap

NEGLIGIBLE, SMALL = 0.1, 0.2  # of a score's standard deviation
_MANY = 1 / 3  # of a score's items differ; the rest may then agree by chance
_ROUGH_LOGITS = 0.25  # a standard error at which half a logit is missed as often as found
_ALIKE, _SIMILAR = 0.95, 0.85  # congruence
_MOST_ROWS = 12


class _Shift(NamedTuple):
    """The largest that the items' differences make in a score, between two groups at the same ability."""

    size: float  # in the score's standard deviations
    points: float
    score: str
    favoured: str
    other: str | None  # None where it favours `favoured` at some abilities, and works against it at others


def _largest_shift(found: Comparison) -> _Shift:
    shifts = []
    for score, table in found.scores.groupby("score", sort=False):
        table = table.droplevel("score")
        signed, unsigned = table["signed"], table["unsigned"]
        spread = np.sqrt((table["score_sd"] ** 2).mean())
        gap = signed.max() - signed.min()
        if gap >= unsigned.max() / 2:
            points = max(gap, unsigned.max())
            shifts.append(_Shift(points / spread, points, str(score), signed.idxmax(), signed.idxmin()))
        else:
            shifts.append(_Shift(unsigned.max() / spread, unsigned.max(), str(score), unsigned.idxmax(), None))
    return max(shifts, key=lambda shift: shift.size)


def group_column(found: Comparison) -> str:
    assert found.fit.responses.background is not None
    return found.fit.responses.background.group_column


def _groups(found: Comparison, names: list[str]) -> str:
    return f"{group_column(found)} {series(names) if len(names) <= 4 else listed(names, 4)}"


def _score(found: Comparison, name: str) -> str:
    return "the total score" if len(found.score_items) == 1 else f"score {name}"


def _unanchored(found: Comparison) -> list[tuple[str, int, int]]:
    """Each score with many differing items in some group: its name, their number, and the number compared."""
    rows = []
    for name, items in found.score_items.items():
        differs = found.items.loc[found.items.index.isin(items, "item"), "differs"].groupby("group")
        if differs.ngroups and differs.mean().max() > _MANY:
            group = differs.mean().idxmax()
            rows.append((name, int(differs.sum()[group]), int(differs.size()[group])))
    return rows


def _too_small(found: Comparison) -> list[str]:
    errors = found.items["se"].groupby("group").median()
    return [name for name in found.groups.index if errors.get(name, 0) > _ROUGH_LOGITS]


def headline(found: Comparison) -> str:
    """Whether the differences matter for scores."""
    shift, across = _largest_shift(found), f"across {group_column(found)}"
    amount = f"{shift.points:.1f} points ({fraction(shift.size)} SD)"
    too_small, score = _too_small(found), _score(found, shift.score)
    if shift.size >= SMALL and (not too_small or found.differing_items):
        return f"Don't compare scores {across} as they stand: at the same ability, {score} differs by {amount}."
    if unanchored := _unanchored(found):
        name, n_differing, n_items = unanchored[0]
        subject = "scores" if len(found.score_items) == 1 else f"score {series([row[0] for row in unanchored])}"
        of_score = "" if len(found.score_items) == 1 else f" of score {name}"
        return (
            f"Compare {subject} {across} only with caution: {n_differing} of {n_items} items{of_score} work "
            "differently, so the gap between groups depends on which items are asked."
        )
    if len(too_small) == len(found.items.index.unique("group")):
        return f"The groups are too small to tell whether scores can be compared {across}."
    if too_small:
        across += f", but for {listed(too_small, 4)}, with too few persons to tell"
    if shift.size >= NEGLIGIBLE:
        return (
            f"Scores can be compared {across}, except for small gaps: at the same ability, {score} differs by {amount}."
        )
    return f"Scores can be compared {across}: at the same ability, no score differs by more than {amount}."


def sentences(found: Comparison) -> list[str]:
    """What follows the headline."""
    return [sentence for sentence in (_items(found), _direction(found), _structure(found), _models(found)) if sentence]


def _items(found: Comparison) -> str:
    items, everyone = found.differing_items, found.fit.responses.items
    if not items:
        return "No item differs by more than chance and by enough to matter."
    (item, group), largest = next(found.items.query("differs").iterrows())
    if largest["kind"] == "slope":
        how = f"has another slope for {_groups(found, [group])}, worth {fraction(largest['unsigned'])} points"
    else:
        side = "more" if largest["signed"] > 0 else "less"
        how = f"gives {_groups(found, [group])} {fraction(abs(largest['signed']))} points {side}"
    if len(items) == 1:
        return f"One item differs: {item} {how} at the same ability."
    return (
        f"{len(items)} of {len(everyone)} items differ: {name_items(items, everyone)}. "
        f"The largest, {item}, {how} at the same ability."
    )


def _direction(found: Comparison) -> str:
    shift = _largest_shift(found)
    if not found.differing_items:
        return ""
    score = _score(found, shift.score)
    if shift.other is None:
        return (
            f"On {score}, the differences raise {_groups(found, [shift.favoured])} at some abilities and lower it "
            "at others."
        )
    signed = found.scores["signed"].xs(shift.score, level="score")
    gap = signed[shift.favoured] - signed[shift.other]
    return (
        f"Taking the items that agree as fair, the others raise {score} of {_groups(found, [shift.favoured])} by "
        f"{gap:.1f} points on average against {_groups(found, [shift.other])}."
    )


def _structure(found: Comparison) -> str:
    n_scores, parts = found.groups["n_major"].dropna(), []
    alone = "Taken alone, each group" if len(n_scores) == len(found.groups) else "Taken alone, each large enough group"
    if n_scores.nunique() == 1:
        parts.append(f"{alone} supports {count(n_scores.iloc[0], 'score')}.")
    elif len(n_scores):
        each = [
            f"{count(number, 'score')} for {_groups(found, list(names.index))}"
            for number, names in n_scores.groupby(n_scores)
        ]
        parts.append(f"Taken alone, the groups support different numbers of scores: {series(each, '; ')}.")
    lowest = found.congruence.min(axis=None)
    if lowest >= _ALIKE:
        parts.append(
            f"Their loadings are alike, with a congruence of at least {fraction(np.floor(100 * lowest) / 100)}."
        )
    elif lowest >= _SIMILAR:
        parts.append(f"Their loadings are only similar, with a congruence down to {fraction(lowest)}.")
    elif not np.isnan(lowest):
        parts.append(f"Their loadings differ, with a congruence down to {fraction(lowest)}.")
    return " ".join(parts)


def _models(found: Comparison) -> str:
    table = found.table.rename({"metric": "equal slopes", "scalar": "equal intercepts"})
    rejected = table[table["p"] < 0.01]
    if rejected.empty:
        return "The χ² tests find nothing against equal items, at the .01 level."
    costs = series([f"{lost:.1%}" for lost in rejected["fit_lost"]])
    return f"The χ² tests reject {series(list(rejected.index))}, which cost {costs} of the model's fit."


def _formatted(table: pd.DataFrame, formats: dict[str, str]) -> pd.DataFrame:
    """The named columns as text, after those of the index."""
    shown = table.index.to_frame(index=False).astype(str)
    for name, form in formats.items():
        shown[name] = ["" if pd.isna(value) else form.format(value) for value in table[name]]
    return shown


def formatted_models(found: Comparison) -> pd.DataFrame:
    formats = {"loglik": "{:.1f}", "n_params": "{}", "chi2": "{:.1f}", "df": "{:.0f}", "p": "{:.3f}"}
    return _formatted(found.table, formats | {"fit_lost": "{:.1%}", "aic": "{:.0f}", "bic": "{:.0f}"})


def formatted_groups(found: Comparison) -> pd.DataFrame:
    table = found.groups.assign(congruence=found.congruence.min(axis=1))
    shown = _formatted(table, {"n_persons": "{:,}", "n_dims": "{}", "n_major": "{}", "congruence": "{:.2f}"})
    shown["n_dims"] += np.where(table["capped"], "+", "")
    return shown.assign(note=list(table["note"])) if table["note"].any() else shown


def formatted_scores(found: Comparison) -> pd.DataFrame:
    formats = {"mean": "{:z.2f}", "sd": "{:.2f}", "mean_on_anchors": "{:z.2f}", "signed": "{:+z.2f}"}
    return _formatted(found.scores, formats | {"unsigned": "{:.2f}", "score_sd": "{:.1f}"})


def formatted_items(found: Comparison, most: int = _MOST_ROWS) -> pd.DataFrame:
    """The largest of those that differ."""
    formats = {"signed": "{:+z.2f}", "unsigned": "{:.2f}", "logits": "{:+z.2f}", "se": "{:.2f}"}
    return _formatted(found.items.query("differs").head(most), formats | {"slope_ratio": "{:.2f}", "kind": "{}"})


def as_text(found: Comparison) -> str:
    blocks = ["\n".join(map(wrap, [headline(found), *sentences(found)]))]
    tables = {
        f"The groups, each taken alone ({found.fit.responses.n_persons:,} persons)": formatted_groups(found),
        "Abilities, and the points that the items' differences add to a score": formatted_scores(found),
        "The items that differ most, in points and logits": formatted_items(found),
        found.fit.description: formatted_models(found),
    }
    blocks += [f"{title}\n{table.to_string(index=False)}" for title, table in tables.items() if len(table)]
    if notes := [*found.notes, *(finding.message for finding in found.fit.responses.findings)]:
        blocks.append("\n".join(wrap(f"Note: {note}") for note in notes))
    return "\n\n".join(blocks)
