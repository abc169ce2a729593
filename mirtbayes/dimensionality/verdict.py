"""The verdict in words: what was found, and what to report."""

import numpy as np
import pandas as pd

from mirtbayes.data.errors import listed
from mirtbayes.data.limits import MAX_PAIRED_ITEMS
from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.dimensionality.scores.added_value import WORTH_REPORTING
from mirtbayes.dimensionality.wording import LONG_TEST, count, fraction, name_items, runs_of, series
from mirtbayes.inference.model.specification import MAX_DIMS

_MOST_NAMED, _MOST_MINOR_NAMED, _NAMED_IN_A_LONG_TEST = 8, 3, 5
_ALL_COMMON_VARIANCE = 0.995
_FOLLOWS, _PARTLY_FOLLOWS = 0.7, 0.25  # the adjusted Rand index of a blueprint and the dimensions
_LONGEST_PASSAGE = 30
_GENERAL_ENOUGH = 0.5


def headline(result: Assessment) -> str:
    if result.n_dims == 0:
        return "The items share no dimension: the answers look independent of each other."
    if result.blind_spot == "any":
        return f"With {result.n_persons:,} persons the test shows one dimension, but they are too few to see a second."
    at_least = "at least " if result.capped else ""
    n_minor = result.n_dims - result.n_major
    if n_minor <= 0:
        return f"The test has {at_least}{count(result.n_dims, 'dimension')}."
    if result.ending == "limit":
        return f"The test has at least {count(result.n_dims, 'dimension')}."
    minor = "a minor one" if n_minor == 1 and not result.capped else at_least + count(n_minor, "minor one")
    return f"The test has essentially {count(result.n_major, 'dimension')}, with {minor}."


def advice(result: Assessment) -> str:
    return " ".join([*advice_sentences(result), *next_steps(result)])


def advice_sentences(result: Assessment) -> list[str]:
    return [what_to_report(result), *_scores(result), *qualifications(result)]


def qualifications(result: Assessment) -> list[str]:
    """What a reader of the scores should know besides. Options belong in `next_steps`."""
    if not result.advice.scores:
        return []
    each = (_doubt, _blueprint, _minor, _groups, _found_testlets, unsought_testlets, _speededness, _passages)
    return [sentence for words in each if (sentence := words(result))]


def next_steps(result: Assessment) -> list[str]:
    """The options that act on the advice."""
    steps = []
    if result.advice.reversed_items:
        steps.append("Turn the reversed items with reverse= (--reverse).")
    if result.booklets_as_groups:
        steps.append("If you know the groups that the booklets went to, name them with group= (--group).")
    if result.speededness:
        steps.append("If the unfinished runs are omits, not_reached=True (--not-reached) leaves them missing.")
    if ranges := _possible_passages(result):
        steps.append(f"If these are passages, declare them: --testlets {' '.join(ranges)}.")
    if result.ending == "limit" and result.settings.max_dims < result.n_dims < MAX_DIMS:
        steps.append("Test more dimensions with max_dims= (--max-dims).")
    return steps


def _names(result: Assessment, items: tuple[str, ...], most: int = 12) -> str:
    """The more items a test has, the less a list of them tells."""
    return name_items(items, result.responses.items, most if result.n_items <= LONG_TEST else _NAMED_IN_A_LONG_TEST)


def what_to_report(result: Assessment) -> str:
    found, n_scores = result.advice, result.n_major
    if result.n_dims == 0:
        return "Don't report a score: a total would be noise. Check the key and the coding."
    if found.rule == "rlr":
        return (
            f"By the rule of mirtbayes 0.1.0, which saved this result, report {count(n_scores, 'score')}. "
            "That rule often gives too many on real tests: assess the data again."
        )
    what = "one total score" if n_scores == 1 else count(n_scores, "score")
    if result.ending == "limit" and result.tests:
        what = f"at least {count(n_scores, 'score')}"
    if found.blueprint and n_scores > 1 and not found.blueprint.is_advised:
        what += ", made of the dimensions found and not of your subscales"
    if found.reversed_items:
        subject = "it runs" if len(found.reversed_items) == 1 else "they run"
        against = "the test" if n_scores == 1 else "the score"
        cause = ", whether reversed or miskeyed" if result.responses.right_or_wrong.all() else ""
        sentence = (
            f"First reverse {_names(result, found.reversed_items, 30)}: {subject} against the rest of "
            f"{against}{cause}. Then report {what}."
        )
    else:
        sentence = f"Report {what}."
    if found.omega_h < _GENERAL_ENOUGH * found.reliability:
        sentence += f" A total would mean little: a general factor gives only {found.omega_h:.0%} of its variance."
    return sentence


def _scores(result: Assessment) -> list[str]:
    found = result.advice
    if found.n_scores == 1:
        return []
    return [
        f"Score {name}, with a reliability of {fraction(found.reliabilities[name])}, is {_names(result, items)}."
        for name, items in found.scores.items()
    ]


def _blueprint(result: Assessment) -> str:
    if (blueprint := result.advice.blueprint) is None:
        return ""
    table = result.subscores
    worthy, others = list(table.index[table["report"]]), list(table.index[~table["report"]])
    if not worthy:
        none = "Neither" if len(table) == 2 else "None"
        sentence = f"{none} of your {count(len(table), 'subscale')} is worth reporting on its own"
        if table["added_value"].max() < WORTH_REPORTING:
            sentence += (
                f": their added value is at most {table['added_value'].max():.2f}, and {WORTH_REPORTING} is needed."
            )
        else:
            sentence += ": those that add enough to the total are too short or too unreliable."
    elif others:
        sentence = f"Of your subscales, these are worth reporting: {_few(worthy)}. These are not: {_few(others)}."
    else:
        sentence = f"Each of your {count(len(table), 'subscale')} is worth reporting."
    if len(table) > 1:
        between = blueprint.correlations.to_numpy()[np.triu_indices(len(table), 1)]
        low, high = fraction(between.min()), fraction(between.max())
        sentence += (
            f" Their true scores correlate {low}." if low == high else f" Their true scores correlate {low} to {high}."
        )
    if blueprint.agreement >= _FOLLOWS:
        sentence += " The dimensions found follow them."
    elif blueprint.agreement >= _PARTLY_FOLLOWS:
        sentence += " The dimensions found follow them only in part."
    elif result.n_dims > 1:
        sentence += " The dimensions found do not follow them, and are no support for them."
    return sentence


def _few(names: list[str]) -> str:
    return series(names) if len(names) <= _MOST_NAMED else listed(names, _MOST_NAMED)


def _doubt(result: Assessment) -> str:
    """Why the count of scores isn't firm, if it isn't."""
    doubts = []
    if result.blind_spot == "any":
        doubts.append(
            "A sample of this size can tell little: it would look the same if two scores were worth reporting."
        )
    elif result.ending == "limit":
        doubts.append("Testing reached its limit while it still found dimensions, so there may be more scores.")
    elif result.blind_spot:
        doubts.append(f"{result.n_persons:,} persons are too few to tell whether a short subtest deserves a score.")
    if result.advice.close_call:
        doubts.append(
            f"The data can't tell the number of scores for sure: an added value is within chance of {WORTH_REPORTING}."
        )
    if unconverged := [
        count(k, "dimension") for k, fit in result.fits.items() if not fit.converged and k >= result.n_dims
    ]:
        doubts.append(f"The fit in {series(unconverged)} did not converge, so take this with caution.")
    return " ".join(doubts)


def _minor(result: Assessment) -> str:
    minor = result.advice.minor
    if result.n_dims <= result.n_major or not minor:
        return ""
    first, *others = (_names(result, items) for items in minor)
    if not others:
        return f"The minor dimension is real, but adds too little to need a score. It is led by {first}."
    leaders = "; another by ".join([first, *others[: _MOST_MINOR_NAMED - 1]])
    return f"The minor dimensions are real, but add too little to need a score. One is led by {leaders}."


def _groups(result: Assessment) -> str:
    if (background := result.responses.background) is None:
        return ""
    sentences = []
    if result.booklets_as_groups:
        sentences.append(
            f"The {background.n_groups} booklets went to persons of different ability. In one population that would "
            "pass for a further dimension, so each booklet is taken as a group."
        )
    if result.n_between_groups:
        by = f"from one {background.group_column} to another" if background.n_groups > 1 else "with the covariates"
        sentences.append(
            f"Some items differ in difficulty {by}, for persons of equal ability. That is not an ability, and earns no "
            "score, but it can bias comparisons."
        )
    return " ".join(sentences)


def _found_testlets(result: Assessment) -> str:
    found = [items for name, items in result.testlets.items() if name not in result.declared_testlets]
    if not found:
        return ""
    if len(found) == 1:
        return (
            f"{_names(result, found[0])} depend on each other, as the parts of one task do. They are modelled as a "
            "testlet, and are not a dimension."
        )
    most = _MOST_NAMED if result.n_items <= LONG_TEST else _NAMED_IN_A_LONG_TEST
    named = [_names(result, items) for items in found[:most]]
    if len(found) > most:
        named.append(f"and {len(found) - most} more")
    return (
        f"{count(len(found), 'cluster').capitalize()} of items depend on each other, as the parts of one task do. "
        f"They are modelled as testlets, and are not dimensions: {'; '.join(named)}."
    )


def unsought_testlets(result: Assessment) -> str:
    if not result.settings.find_testlets or result.n_items <= MAX_PAIRED_ITEMS:
        return ""
    return (
        f"Testlets were not searched for: that looks at every pair of items, and stops at {MAX_PAIRED_ITEMS:,} items."
    )


def _speededness(result: Assessment) -> str:
    if (found := result.speededness) is None:
        return ""
    return (
        f"The test looks speeded: about {found.share:.0%} of persons didn't finish, and score nothing on their last "
        f"{found.mean_unreached:.0f} items or so. That is not an ability, and earns no score. Those runs were left out "
        "in judging the dimensions, but count as wrong in the scores."
    )


def _passages(result: Assessment) -> str:
    if not _possible_passages(result):
        return ""
    return (
        "Where a score's items are neighbours, they may only share a passage: answers can't tell that from a subtest."
    )


def _possible_passages(result: Assessment) -> list[str]:
    """As ranges of items."""
    found, everyone = result.advice, result.responses.items
    are_ratings = all(scale[0] != 0 for scale in result.responses.scales)
    if found.n_scores == 1 or are_ratings or (found.blueprint and found.blueprint.is_advised):
        return []
    ranges = []
    for items in found.scores.values():
        run = max(runs_of(items, everyone), key=len)
        if len(run) >= 0.8 * len(items) and len(run) <= _LONGEST_PASSAGE:
            ranges.append((everyone.index(run[0]), f"{run[0]}:{run[-1]}"))
    return [text for _, text in sorted(ranges)]


def reliability_sentences(result: Assessment) -> list[str]:
    """The figures that stand beside the verdict."""
    found = result.advice
    if np.isnan(found.reliability):
        return []
    total = "The total's" if found.n_scores == 1 else "A total's"
    reversal = ", with all items turned one way," if found.reversed_items else ""
    background = result.responses.background
    within = " within groups" if background and background.n_groups > 1 else ""
    sentences = [f"{total} reliability{within}{reversal} is {fraction(found.reliability)}."]
    if result.testlets:
        sentences.append(f"Ignoring the testlets would make it {fraction(found.reliability_ignoring_testlets)}.")
    if has_a_general_factor(result):
        sentences.append(f"ω_h is {fraction(found.omega_h)}, and ECV {fraction(found.ecv)}.")
    return sentences


def has_a_general_factor(result: Assessment) -> bool:
    """Beside other factors. In a test of one part, ω_h is only the reliability again, and ECV is 1."""
    return result.advice.ecv < _ALL_COMMON_VARIANCE


def formatted_subscores(result: Assessment) -> pd.DataFrame:
    table = result.subscores
    return pd.DataFrame(
        {
            "subscale" if result.advice.blueprint else "part": table.index,
            "items": table["n_items"].astype(str).to_numpy(),
            "reliability": table["reliability"].map(fraction).to_numpy(),
            "added value": table["added_value"].map("{:.2f}".format).to_numpy(),
            "report": np.where(table["report"], "yes", "no"),
        }
    )
