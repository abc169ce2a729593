"""A comparison of groups in words and tables. It leads with size, since a large sample rejects every model."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from mirtbayes.data.errors import listed
from mirtbayes.dimensionality.invariance.comparison import Comparison
from mirtbayes.dimensionality.wording import count, fraction, name_items, series, wrap

NEGLIGIBLE, SMALL = 0.1, 0.2  # of a score's standard deviation
_MANY = 1 / 3  # of the items differ; the rest may then agree by chance
_ROUGH_LOGITS = 0.25  # a standard error at which half a logit is missed as often as found
_ALIKE, _SIMILAR = 0.95, 0.85  # congruence
_ALPHA = 0.01
_MOST_ROWS = 12


class _Shift(NamedTuple):
    """The most that the items' differences move a score, between two groups at the same ability."""

    score: str
    points: float
    spread: float  # the score's standard deviation within groups
    link_error: float
    favoured: str
    other: str | None  # None where it favours `favoured` at some abilities, and works against it at others

    def in_words(self, points: float) -> str:
        return f"{points:.1f} points ({fraction(points / self.spread)} SD)"


def _shifts(found: Comparison) -> list[_Shift]:
    """For each score, without the groups that are too small to show anything."""
    named = found.items.query("differs").index.unique("group")
    silent, shifts = [name for name in _too_small(found) if name not in named], []
    for score, table in found.scores.drop(silent, level="group").groupby("score", sort=False):
        table = table.droplevel("score")
        signed, unsigned = table["signed"], table["unsigned"]
        gap = signed.max() - signed.min()
        sides = (signed.idxmax(), signed.idxmin()) if gap >= unsigned.max() / 2 else (unsigned.idxmax(), None)
        spread = np.sqrt((table["score_sd"] ** 2).mean())
        shifts.append(_Shift(str(score), max(gap, unsigned.max()), spread, table["link_error"].max(), *sides))
    return shifts


def _largest_shift(found: Comparison) -> _Shift:
    return max(_shifts(found), key=lambda shift: shift.points / shift.spread)


def group_column(found: Comparison) -> str:
    assert found.fit.responses.background is not None
    return found.fit.responses.background.group_column


def _groups(found: Comparison, names: list[str]) -> str:
    return f"{group_column(found)} {series(names) if len(names) <= 4 else listed(names, 4)}"


def _score(found: Comparison, name: str) -> str:
    return "the total score" if list(found.score_items) == ["total"] else f"score {name}"


def _too_small(found: Comparison) -> list[str]:
    errors = found.items["se"].groupby("group").median()
    return [name for name in found.groups.index if errors.get(name, 0) > _ROUGH_LOGITS]


def headline(found: Comparison) -> str:
    """Whether the differences matter for scores."""
    across, too_small = f"across {group_column(found)}", _too_small(found)
    if set(too_small) == set(found.items.index.unique("group")) and not found.differing_items:
        return f"There are too few persons to tell whether scores can be compared {across}."
    shift = _largest_shift(found)
    size, differs = (
        shift.points / shift.spread,
        f"{_score(found, shift.score)} differs by {shift.in_words(shift.points)}",
    )
    if size >= SMALL:
        return f"Don't compare scores {across} as they stand: at the same ability, {differs}."
    if doubt := _other_structure(found, across):
        return doubt
    loosest = max(_shifts(found), key=lambda each: each.link_error / each.spread)
    if loosest.link_error / loosest.spread >= NEGLIGIBLE:
        return (
            f"Compare scores {across} only with caution: at the same ability, {_score(found, loosest.score)} differs "
            f"by {loosest.in_words(loosest.points)}, and another choice of such items would move that by about "
            f"{loosest.in_words(loosest.link_error)}."
        )
    if too_small:
        across += f" (but for {listed(too_small, 4)}, with too few persons to tell)"
    if size >= NEGLIGIBLE:
        return f"Scores can be compared {across}, but not on small gaps: at the same ability, {differs}."
    most = shift.in_words(shift.points)
    moved = (
        "no score by more"
        if len(found.score_items) > 1 or shift.score == "total"
        else f"score {shift.score} by no more"
    )
    return f"Scores can be compared {across}: the items' differences move {moved} than {most}."


def _other_structure(found: Comparison, across: str) -> str:
    """A small group's own fit can stray by chance, so equal slopes must be rejected too."""
    if not found.table.loc["metric", "p"] < _ALPHA:
        return ""
    judged = found.groups.index.difference(_too_small(found))
    if found.congruence.loc[judged].min(axis=None) < _SIMILAR:
        return f"Don't compare scores {across}: the test doesn't measure the same thing in each group."
    if found.groups.loc[judged, "n_major"].nunique() > 1:
        return f"Compare scores {across} only with caution: the groups don't support the same number of scores."
    return ""


def sentences(found: Comparison) -> list[str]:
    """What follows the headline."""
    return [sentence for sentence in (_items(found), _direction(found), _structure(found), _models(found)) if sentence]


def _items(found: Comparison) -> str:
    items, everyone = found.differing_items, found.fit.responses.items
    if not items:
        return "No item differs both beyond chance and by enough to matter."
    (item, group), largest = next(found.items.query("differs").iterrows())
    if largest["kind"] == "shape":
        how = (
            f"has a curve of another shape for {_groups(found, [group])}, worth {fraction(largest['unsigned'])} points"
        )
    else:
        side = "more" if largest["signed"] > 0 else "less"
        how = f"is worth {fraction(abs(largest['signed']))} points {side} to {_groups(found, [group])}"
    if len(items) == 1:
        return f"One item differs: {item} {how} at the same ability."
    which = f"{len(items)} of {len(everyone)} items differ: {name_items(items, everyone)}."
    if len(items) == len(everyone):
        which = "Every item differs."
    return f"{which} The largest, {item}, {how} at the same ability."


def _direction(found: Comparison) -> str:
    if not found.differing_items:
        return ""
    shift = _largest_shift(found)
    score, favoured = _score(found, shift.score), _groups(found, [shift.favoured])
    if shift.other is None:
        sentence = f"The differences raise {score} of {favoured} at some abilities, and lower it at others."
    else:
        sentence = f"On balance the differences favour {favoured} over {_groups(found, [shift.other])}"
        sentence += "." if len(found.score_items) == 1 else f" on {score}."
    if found.items["differs"].groupby("group").mean().max() > _MANY:
        sentence += " With so many items differing, it is uncertain which are the fair ones, so the sizes are rough."
    return sentence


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
            f"The groups' loadings are alike, with a congruence of at least {fraction(np.floor(100 * lowest) / 100)}."
        )
    elif lowest >= _SIMILAR:
        parts.append(f"The groups' loadings are only similar, with a congruence down to {fraction(lowest)}.")
    elif not np.isnan(lowest):
        parts.append(f"The groups' loadings differ, with a congruence down to {fraction(lowest)}.")
    return " ".join(parts)


def _models(found: Comparison) -> str:
    table = found.table.rename({"metric": "equal slopes", "scalar": "equal intercepts"})
    rejected = table[table["p"] < _ALPHA]
    if rejected.empty:
        return f"The χ² tests find nothing against equal items, at the {fraction(_ALPHA)} level."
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
    return _formatted(found.scores, formats | {"unsigned": "{:.2f}", "link_error": "{:.2f}", "score_sd": "{:.1f}"})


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
