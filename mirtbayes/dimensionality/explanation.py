"""The evidence for a verdict, in words and as a table."""

import numpy as np
import pandas as pd

from mirtbayes.data.errors import listed
from mirtbayes.dimensionality import verdict
from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.dimensionality.checks import MISFIT
from mirtbayes.dimensionality.guessing import needed_gain
from mirtbayes.dimensionality.wording import count, name_items, word, wrap
from mirtbayes.families.curves import LinearCurves
from mirtbayes.inference.model.guessing import can_be_guessed
from mirtbayes.inference.model.specification import MAX_DIMS

_RUNAWAY_SLOPE = 6  # a loading of .96
_MOST_TESTLET_ROWS = 12
_COLUMNS = {
    "loglik": ("log-lik", ".2f"),
    "n_params": ("params", "d"),
    "r2": ("R²", ".4f"),
    "rlr": ("RLR", ""),
    "rlr_bound": ("bound", ""),
    "next_dim": ("next dim", "s"),
    "g2": ("G²", ".1f"),
    "g2_df": ("df", ".5g"),
    "g2_p": ("p", ".3f"),
    "g2_diff": ("G² diff", ".1f"),
    "aic": ("AIC", ".1f"),
    "bic": ("BIC", ".1f"),
}


def explanation(result: Assessment) -> list[str]:
    """The sentences that go under the table."""
    sentences = [_ending(result), _guessing(result), _runaway_slopes(result), _bounds(result), _checks(result)]
    responses = result.responses
    if responses.weight_kind == "sampling":
        sentences.append(f"The sampling weights were scaled to an effective sample size of {responses.size:,.0f}.")
    if result.table["g2_p"].isna().all():
        sentences.append("G² has no p-value: there are too few persons for the number of possible answer patterns.")
    sentences += [
        f"Warning, for {count(k, 'dimension')}: {problem}" for k, fit in result.fits.items() for problem in fit.problems
    ]
    return [sentence for sentence in sentences if sentence]


def _ending(result: Assessment) -> str:
    k = result.n_dims
    if result.ending == "independent":
        return "One dimension fits no better than it does with independent items."
    if result.ending == "two minor":
        return (
            "The climb stopped after two dimensions in a row that were too small for a score; a large sample always "
            "has more of those."
        )
    if not result.tests:
        return "No second dimension was fitted, as so few persons can't test one."
    if result.ending == "limit":
        why = "these items can't identify more"
        if k == MAX_DIMS:
            why = "no more can be fitted, so assess parts of the test"
        elif k > result.settings.max_dims:
            why = "raise max_dims to go on"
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
    return f"At {count(k, 'dimension')} RLR is not below its bound, so the climb stopped."


def _guessing(result: Assessment) -> str:
    spec, gain = result.fit.spec, result.guessing_gain
    if not can_be_guessed(spec.responses).any() and result.guessing == "none":
        return ""
    values = result.fit.curves.guessing[spec.guessing.values > 0]
    if gain is None:
        size = "" if result.guessing == "none" else f", {values.mean():.2f} on average"
        return f"Guessing: {result.guessing}{size}, as asked."
    needed = needed_gain(result.fit.spec)
    chance = f"where chance could add {needed:.0f}"
    if result.guessing == "none":
        change = f"changes the log-likelihood by {round(gain):+d}, {chance}"
        return f"Guessing: none. Giving each item a lower asymptote {change}."
    why = f"raise the log-likelihood by {gain:.0f}, {chance}"
    why = why if gain > needed else "explain what would otherwise pass for a further dimension"
    which = "each item" if spec.guessing.estimated.all() else f"the {len(values)} items that can be guessed"
    return f"Guessing: estimated for {which} (median {np.median(values):.2f}), because lower asymptotes {why}."


def _runaway_slopes(result: Assessment) -> str:
    curves = result.fit.curves.within_groups
    if not isinstance(curves, LinearCurves):
        return ""
    steep = np.hypot(np.linalg.norm(curves.slopes, axis=1), curves.testlet_slopes) > _RUNAWAY_SLOPE
    if not steep.any():
        return ""
    items = name_items(np.array(result.responses.items)[steep].tolist(), result.responses.items)
    return (
        f"Slopes above {_RUNAWAY_SLOPE}, which run away but for the prior: {items}. Such an item's answers nearly "
        "follow from other answers; check whether it repeats them or depends on them."
    )


def _bounds(result: Assessment) -> str:
    used: dict[str, list[int]] = {}
    for k, test in result.tests.items():
        used.setdefault(test.bound, []).append(k)
    if not used:
        return ""
    ways = [f"by {way} for k = {listed(ks, 10)}" if len(used) > 1 else f"by {way}" for way, ks in used.items()]
    return f"Bounds are at α = {result.settings.alpha:g}, {'; '.join(ways)}."


def _checks(result: Assessment) -> str:
    k = result.n_dims
    if k == 0:
        return ""
    if not result.checks:
        return "Posterior predictive checks take longer than the rest, and were not run: add check=True (--check)."
    p = {n_dims: check.p_values["sgddm"] for n_dims, check in result.checks.items()}
    figures = ", ".join(f"p = {value:.2f} at {count(n_dims, 'dimension')}" for n_dims, value in p.items())
    if p[k] < MISFIT:
        agreement = "finds dependence left over"
        agreement += ", as expected with more dimensions to come" if result.capped else ", so it disagrees"
    elif p.get(k - 1, 0) >= MISFIT:
        agreement = "accepts this model but also the smaller one, being the less powerful test"
    else:
        agreement = "agrees"
    pairs = listed((f"{first} with {second}" for first, second in result.checks[k].misfitting_pairs), 5)
    return (
        f"The posterior predictive check {agreement} (SGDDM {figures}). Item pairs that don't fit: {pairs or 'none'}."
    )


def formatted_table(result: Assessment) -> pd.DataFrame:
    table = result.table
    # A large sample's RLR is so near 1 that four places would hide the comparison.
    places = 4 + sum(test.rlr_bound > limit for test in list(result.tests.values())[-1:] for limit in (0.999, 0.9999))
    columns = {
        heading: [format(value, style or f".{places}f") if pd.notna(value) else "" for value in table[name]]
        for name, (heading, style) in _COLUMNS.items()
        if table[name].notna().any()
    }
    return pd.DataFrame({"k": table.index.astype(str)} | columns)


def sample_line(result: Assessment) -> str:
    line, missing = f"{result.n_persons:,} persons, {result.n_items} items", result.responses.missing_share
    if (background := result.responses.background) and background.n_groups > 1:
        line += f", {background.n_groups} groups"
    if missing > 1e-9:
        line += f", {missing:.1%} of answers {'missing or not reached' if result.speededness else 'missing'}"
    return line


def as_text(result: Assessment) -> str:
    blocks = ["\n".join([verdict.headline(result), *map(wrap, verdict.advice_sentences(result))])]
    figures = [wrap(" ".join(verdict.reliability_sentences(result)))]
    if len(result.subscores):
        figures.append(verdict.formatted_subscores(result).to_string(index=False))
    if result.testlets:
        figures.append(verdict.formatted_testlets(result).to_string(index=False, max_rows=_MOST_TESTLET_ROWS))
    blocks += [
        "\n".join(figures),
        f"{sample_line(result)}. Row k compares k dimensions with k + 1.\n"
        f"{formatted_table(result).to_string(index=False)}",
        "\n".join(map(wrap, explanation(result))),
    ]
    if result.findings:
        blocks.append("Screening\n" + "\n".join(wrap(f"- {finding.message}") for finding in result.findings))
    return "\n\n".join(block for block in blocks if block)
