"""The evidence for a verdict, in words and as a table."""

import re

import numpy as np
import pandas as pd

from mirtbayes.data.errors import listed
from mirtbayes.data.responses import Responses
from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.dimensionality.checks import MISFIT
from mirtbayes.dimensionality.guessing import needed_gain
from mirtbayes.dimensionality.wording import count, fraction, level, name_items, word
from mirtbayes.families.curves import LinearCurves
from mirtbayes.inference.model.guessing import can_be_guessed
from mirtbayes.inference.model.specification import MAX_DIMS

_RUNAWAY_SLOPE = 6  # a loading of .96
_COLUMNS = {
    "loglik": ("log-likelihood", ".2f"),
    "n_params": ("parameters", "d"),
    "rlr": ("RLR", ""),
    "rlr_bound": ("bound", ""),
    "next_dim": ("next dimension", "s"),
    "r2": ("R²", ".4f"),
    "g2_diff": ("G² difference", ".1f"),
    "g2_cut": ("its cut", ".1f"),
    "g2": ("G²", ".1f"),
    "g2_df": ("df", ",.0f"),
    "g2_p": ("p", ".3f"),
    "aic": ("AIC", ".1f"),
    "bic": ("BIC", ".1f"),
}
_LADDER = ["loglik", "n_params", "rlr", "rlr_bound", "next_dim"]


def explanation(result: Assessment) -> list[str]:
    """The sentences that go under the ladder."""
    stopping = f"{_ending(result)} {_bounds(result)}".strip()
    sentences = [stopping, _guessing(result), _runaway_slopes(result), _checks(result)]
    responses = result.responses
    if responses.weight_kind == "sampling":
        sentences.append(f"The sampling weights were scaled to an effective sample size of {responses.size:,.0f}.")
    sentences += [
        f"Warning, for {count(k, 'dimension')}: {problem}" for k, fit in result.fits.items() for problem in fit.problems
    ]
    return [sentence for sentence in sentences if sentence]


def _ending(result: Assessment) -> str:
    k = result.n_dims
    if result.ending == "independent":
        return "One dimension fits no better than it does with independent items."
    if result.ending == "two minor":
        return "Testing stopped because the last two dimensions were both too small for a score."
    if not result.tests:
        return "No second dimension was fitted, as so few persons can't test one."
    if result.ending == "limit":
        why = "these items can't identify more"
        if k == MAX_DIMS:
            why = "no more can be fitted, so assess parts of the test"
        elif k > result.settings.max_dims:
            why = "no more were asked for"
        return f"Every number of dimensions tested was too few, so {word(k)} is a lower limit: {why}."
    test = result.tests[k]
    if test.retains:
        return f"RLR is below its bound at {count(k, 'dimension')}, but what is left varies only between the groups."
    if test.is_curve_shape:
        return (
            f"RLR is below its bound at {count(k, 'dimension')}, but that is the shape of the item curves or of the "
            f"ability distribution: with both free, the G² difference is {test.g2_diff_reshaped:.1f}, "
            f"under its cut of {test.g2_cut:.1f}."
        )
    return f"At {count(k, 'dimension')} RLR is not below its bound, so testing stopped."


def _guessing(result: Assessment) -> str:
    spec, gain = result.fit.spec, result.guessing_gain
    if not can_be_guessed(spec.responses).any() and result.guessing == "none":
        return ""
    values = result.fit.curves.guessing[spec.guessing.values > 0]
    if gain is None:
        size = "" if result.guessing == "none" else f", {fraction(values.mean())} on average"
        return f"Guessing: {result.guessing}{size}, as asked."
    needed = needed_gain(result.fit.spec)
    chance = f"where chance could add {needed:.0f}"
    if result.guessing == "none":
        change = f"changes the log-likelihood by {round(gain):+d}, {chance}"
        return f"Guessing: none. Giving each item a lower asymptote {change}."
    why = f"raise the log-likelihood by {gain:.0f}, {chance}"
    why = why if gain > needed else "explain what would otherwise pass for a further dimension"
    which = "each item" if spec.guessing.estimated.all() else f"the {len(values)} items that can be guessed"
    return f"Guessing: estimated for {which} (median {fraction(np.median(values))}), because lower asymptotes {why}."


def runaway_items(result: Assessment) -> list[str]:
    curves = result.fit.curves.within_groups
    if not isinstance(curves, LinearCurves):
        return []
    steep = np.hypot(np.linalg.norm(curves.slopes, axis=1), curves.testlet_slopes) > _RUNAWAY_SLOPE
    return np.array(result.responses.items)[steep].tolist()


def _runaway_slopes(result: Assessment) -> str:
    if not (items := runaway_items(result)):
        return ""
    return (
        f"Slopes are above {_RUNAWAY_SLOPE} for {name_items(items, result.responses.items, 8)}. Such an item's answers "
        "nearly follow from other answers: check whether it repeats them or depends on them."
    )


def _bounds(result: Assessment) -> str:
    used: dict[str, list[int]] = {}
    for k, test in result.tests.items():
        # Why a bound was chosen may change from row to row. That detail is in the result's table.
        way = test.bound if len(result.tests) == 1 else re.sub(r": [^)]*| \(the [^)]*\)", "", test.bound)
        used.setdefault(way, []).append(k)
    if not used:
        return ""
    ways = [f"by {way} for k = {listed(ks, 10)}" if len(used) > 1 else f"by {way}" for way, ks in used.items()]
    return f"Bounds are at α = {level(result.settings.alpha)}, {'; '.join(ways)}."


def _checks(result: Assessment) -> str:
    k = result.n_dims
    if k not in result.checks:
        return ""
    p = {n_dims: check.p_values["sgddm"] for n_dims, check in result.checks.items()}
    figures = ", ".join(f"p = {fraction(value)} at {count(n_dims, 'dimension')}" for n_dims, value in p.items())
    if p[k] < MISFIT:
        agreement = "finds dependence left over" + ("" if result.capped else ", so it disagrees")
    elif p.get(k - 1, 0) >= MISFIT:
        agreement = "accepts this model, but also the smaller one"
    else:
        agreement = "agrees"
    pairs = listed((f"{first} with {second}" for first, second in result.checks[k].misfitting_pairs), 5)
    return (
        f"The posterior predictive check {agreement} (SGDDM {figures}). Item pairs that don't fit: {pairs or 'none'}."
    )


def formatted_ladder(result: Assessment) -> pd.DataFrame:
    """The columns that the verdict rests on."""
    return _formatted(result, _LADDER)


def formatted_criteria(result: Assessment) -> pd.DataFrame:
    """The other columns. G² means nothing where the table of answer patterns is too sparse to test."""
    unusable = ["g2", "g2_df"] if result.table["g2_p"].isna().all() else []
    return _formatted(result, [name for name in _COLUMNS if name not in _LADDER + unusable])


def _formatted(result: Assessment, names: list[str]) -> pd.DataFrame:
    table = result.table
    # A large sample's RLR is so near 1 that four places would hide the comparison.
    places = 4 + sum(test.rlr_bound > limit for test in list(result.tests.values())[-1:] for limit in (0.999, 0.9999))
    columns = {"k": list(table.index.astype(str))}
    for name in names:
        heading, style = _COLUMNS[name]
        cells = [format(value, style or f".{places}f") if pd.notna(value) else "" for value in table[name]]
        if any(cells):
            columns[heading] = cells
    return pd.DataFrame(columns)


def sample_line(responses: Responses, unreached_are_missing: bool = False) -> str:
    line, missing = f"{responses.n_persons:,} persons, {responses.n_items:,} items", responses.missing_share
    if (background := responses.background) and background.n_groups > 1:
        line += f", {background.n_groups} groups"
    if missing > 1e-9:
        line += f", {missing:.1%} of answers {'missing or not reached' if unreached_are_missing else 'missing'}"
    return line
