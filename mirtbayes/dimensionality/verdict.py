"""An assessment in words."""

import textwrap

import numpy as np
import pandas as pd

from mirtbayes.data.errors import listed
from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.dimensionality.checks import MISFIT
from mirtbayes.dimensionality.guessing import needed_gain

_WORDS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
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


def count(number: int, noun: str) -> str:
    return f"{_WORDS[number]} {noun}{'s' * (number != 1)}"


def headline(result: Assessment) -> str:
    n_minor = result.n_dims - result.n_major
    if result.n_dims == 0:
        return "The items share no dimension: the answers look independent of each other."
    at_least = "at least " * result.capped
    if not n_minor:
        return f"The test has {at_least}{count(result.n_major, 'dimension')}."
    minor = "a minor one" if n_minor == 1 and not result.capped else at_least + count(n_minor, "minor one")
    return f"The test has essentially {count(result.n_major, 'dimension')}, with {minor}."


def advice(result: Assessment) -> str:
    if result.n_dims == 0:
        return "Don't report a score: a total would be noise. Check the key and the coding."
    if result.n_major == 1:
        scores = "Report one total score."
    else:
        scores = (
            f"Report {count(result.n_major, 'score')}, one for each major dimension: a single total would mix them."
        )
    return scores + " What is minor is real, but too small to need a score of its own." * (
        result.n_dims > result.n_major
    )


def explanation(result: Assessment) -> list[str]:
    """The sentences that go under the table."""
    sentences = [_ending(result), _guessing(result), _bounds(result), _checks(result)]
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
        return "The climb stopped after two minor dimensions in a row; a large sample always has more of those."
    if result.ending == "limit":
        why = "raise max_dims to go on" if k > result.settings.max_dims else "these items can't identify more"
        return f"Every number of dimensions tested was too few, so {_WORDS[k]} is a lower limit: {why}."
    test = result.tests[k]
    if test.next_dim == "curve shape":
        return (
            f"RLR is below its bound at {count(k, 'dimension')}, but that is the shape of the item curves or of the "
            f"ability distribution: with both free, the G² difference is {test.g2_diff_reshaped:.1f}, "
            f"under its cut of {test.g2_cut:.1f}."
        )
    return f"At {count(k, 'dimension')} RLR is not below its bound, so the climb stopped."


def _guessing(result: Assessment) -> str:
    values, gain = result.fit.curves.guessing, result.guessing_gain
    if gain is None:
        size = "" if result.guessing == "none" else f", {values.mean():.2f} on average"
        return f"Guessing: {result.guessing}{size}, as asked."
    needed = needed_gain(result.n_items)
    chance = f"where chance could add {needed:.0f}"
    if result.guessing == "none":
        change = f"changes the log-likelihood by {round(gain):+d}, {chance}"
        return f"Guessing: none. Giving each item a lower asymptote {change}."
    why = f"raise the log-likelihood by {gain:.0f}, {chance}"
    why = why if gain > needed else "explain what would otherwise pass for a further dimension"
    return f"Guessing: estimated for each item (median {np.median(values):.2f}), because lower asymptotes {why}."


def _bounds(result: Assessment) -> str:
    used: dict[str, list[int]] = {}
    for k, test in result.tests.items():
        used.setdefault(test.bound, []).append(k)
    ways = "; ".join(f"by {way}" + f" for k = {listed(ks)}" * (len(used) > 1) for way, ks in used.items())
    return f"Bounds are at α = {result.settings.alpha:g}, {ways}." if used else ""


def _checks(result: Assessment) -> str:
    k = result.n_dims
    if not result.checks:
        return "Posterior predictive checks take longer than the rest, and were not run: add check=True (--check)." * (
            k > 0
        )
    p = {n_dims: check.p_values["sgddm"] for n_dims, check in result.checks.items()}
    figures = ", ".join(f"p = {value:.2f} at {count(n_dims, 'dimension')}" for n_dims, value in p.items())
    if p[k] < MISFIT:
        agreement = "finds dependence left over" + (
            ", as expected with more dimensions to come" if result.capped else ", so it disagrees"
        )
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
    missing = result.responses.missing_share
    return f"{result.n_persons:,} persons, {result.n_items} items" + f", {missing:.1%} of answers missing" * (
        missing > 1e-9
    )


def wrap(sentence: str) -> str:
    return textwrap.fill(sentence, 110, subsequent_indent="  ")


def as_text(result: Assessment) -> str:
    blocks = [
        f"{headline(result)}\n{wrap(advice(result))}",
        f"{sample_line(result)}. Row k compares k dimensions with k + 1.\n"
        f"{formatted_table(result).to_string(index=False)}",
        "\n".join(map(wrap, explanation(result))),
    ]
    if findings := result.responses.findings:
        blocks.append("Screening\n" + "\n".join(wrap(f"- {finding.message}") for finding in findings))
    return "\n\n".join(blocks)
