"""Every column that can't be scored as stated, with the cause and the mend."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from enum import Enum

import numpy as np
import pandas as pd

from mirtbayes.data.answers import Answers, Key
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.limits import MAX_CATEGORIES
from mirtbayes.data.scales import likely_covariates, off_scale
from mirtbayes.data.scoring import Scheme, is_right, offered_options, other_answers
from mirtbayes.data.table import Column
from mirtbayes.data.tokens import TRUTHS, USUAL_CODE, USUALLY_MISSING, is_number, is_word

_DROP = "drop= (--drop)"
_NAME_THE_CODE = "missing= (--missing) if it means not presented or not reached, or omit= (--omit) to score it wrong"


class Cause(Enum):
    COVARIATE = (
        f"this looks like a covariate, not an item. Leave it out with {_DROP}, use it with group= (--group) or "
        "covariates= (--covariates), or name IDs with person="
    )
    UNLIKE_THE_REST = (
        f"this looks like a covariate, not an item. Leave it out with {_DROP}; if it is an item, choose the items "
        "with items= (--items)"
    )
    TOO_MANY_SCORES = (
        f"that is past the limit of {MAX_CATEGORIES} categories. If it is a covariate, leave it out with {_DROP}; "
        "if it is an item, group its scores"
    )
    NOT_AN_OPTION = f"that is not one of the options. Name the code with {_NAME_THE_CODE}"
    NOT_A_SCORE = f"an answer must be 0, 1 or empty. Name the code with {_NAME_THE_CODE}"
    OFF_THE_SCALE = (
        f"that is off the scale. Name the code with {_NAME_THE_CODE}; if it is a score, state the scale, as in "
        "ordered='Q*=0:10' (--ordered)"
    )
    WORDS = (
        "ordered scores must be numbers. Give options a key= (--key), write ratings as numbers, or leave a covariate "
        f"out with {_DROP}"
    )
    ONE_OR_TWO = (
        f"it is coded 1/2. If it isn't an item, use {_DROP}; if 2 is right throughout, use key='2' (--key 2), "
        "ordered= (--ordered) or cut=2 (--cut 2); if it numbers sittings, choose one with where= (--where)"
    )
    UNLIKE_THE_KEY = "the key is none of those. Give the option alone, such as B, with no number or brackets"
    PARTIAL_CREDIT = (
        "these look like partial credit. Keep the scores with ordered= (--ordered), or say which counts as right "
        f"with cut= (--cut); for options give key= (--key); for a code use {_NAME_THE_CODE}"
    )
    UNSCORED = (
        "these look like options or ratings, and there is no key. For options give key= (--key) or key_row= "
        f"(--key-row); for ratings give ordered= (--ordered) or cut= (--cut); for a covariate use {_DROP}"
    )


type Faults = dict[str, tuple[Cause, set[str]]]


def problems(answers: Mapping[str, Answers], scheme: Scheme, rows: pd.Index) -> list[str]:
    """A line for each cause. `rows` numbers the table's rows."""
    faults = _keyed_faults(answers, scheme.key)
    faults |= _scale_faults({item: found for item, found in answers.items() if scheme.has_scale(item)}, scheme)
    for item, found in answers.items():
        if item not in scheme.key and not scheme.has_scale(item) and (strays := set(found.tally) - {"0", "1"}):
            faults[item] = _why_not_scores(set(found.tally), strays), strays
    by_cause = defaultdict(list)
    for item in filter(faults.__contains__, answers):
        by_cause[faults[item][0]].append(item)
    lines = []
    for cause, items in by_cause.items():
        values = sorted(set().union(*(faults[item][1] for item in items)), key=lambda text: (len(text), text))
        names = listed(map(repr, items), 12)
        subject = f"Column {names} holds" if len(items) == 1 else f"Columns {names} hold"
        row = rows[answers[items[0]].first_row_with(faults[items[0]][1])]
        lines.append(f"{subject} {listed((text[:30] for text in values), 6)} (first on data row {row}): {cause.value}.")
    return lines


def _is_covariate(answers: set[str], strays: set[str]) -> bool:
    if len(answers) > 12:
        return True
    is_numbers_or_constant = all(map(is_number, answers)) or len(answers) == 1
    return strays == answers and is_numbers_or_constant and max(map(len, answers)) > 1


def _why_not_scores(answers: set[str], strays: set[str]) -> Cause:
    uncoded = {text for text in answers if not USUAL_CODE.fullmatch(text)}
    scores = [float(text) for text in uncoded if is_number(text)]
    if len(scores) == len(uncoded) and uncoded - {"0", "1"} and max(scores) <= 3 and 0 <= min(scores) < 1:
        return Cause.PARTIAL_CREDIT
    if _is_covariate(answers, strays) and not (scores and len(answers) <= 12 and min(scores) <= 2):
        return Cause.COVARIATE
    if answers == {"1", "2"}:
        return Cause.ONE_OR_TWO
    if len(uncoded & strays) >= 2 or (uncoded and not answers & {"0", "1"}):
        return Cause.UNSCORED
    return Cause.NOT_A_SCORE


def _keyed_faults(answers: Mapping[str, Answers], key: Key) -> Faults:
    offered = offered_options(answers, key)
    others = other_answers(answers, key)
    offered |= USUALLY_MISSING  # any that is still among the answers has been found to be an option
    faults: Faults = {}
    for item, right in key.items():
        given = set(answers[item].tally)
        strays = {text for text in given - offered if not (text in TRUTHS or is_right(text, right))}
        if others[item] == "wrong":
            strays = set()
        elif others[item] == "wrong unless a code":
            strays = set(filter(USUAL_CODE.fullmatch, strays))
        if all(text in TRUTHS for text in right):
            strays -= {"0", "1"}
        if _is_unlike_the_options(right, given):
            faults[item] = Cause.UNLIKE_THE_KEY, given
        elif strays:
            faults[item] = Cause.COVARIATE if _is_covariate(given, strays) else Cause.NOT_AN_OPTION, strays
    return faults


def _is_unlike_the_options(right: frozenset[str], given: set[str]) -> bool:
    """A key of (B) or 1.B beside A, B and C would score everyone wrong."""
    return len(given) > 1 and max(map(len, given)) == 1 and all(is_word(TRUTHS.get(text, text)) for text in right)


def _scale_faults(answers: Mapping[str, Answers], scheme: Scheme) -> Faults:
    faults: Faults = {}
    tallies = {}
    for item, found in answers.items():
        given = set(found.tally)
        words = {text for text in given if not is_number(text)}
        is_share = item not in scheme.ordered and all(0 <= score <= 1 for score in found.scores)
        if words:
            faults[item] = Cause.WORDS if len(words) > 1 or words == given else Cause.OFF_THE_SCALE, words
        elif len(given) > MAX_CATEGORIES and not is_share:
            faults[item] = Cause.TOO_MANY_SCORES, given
        elif item in scheme.stated:
            low, high = scheme.stated[item]
            if strays := {text for text in given if not low <= float(text) <= high}:
                faults[item] = Cause.OFF_THE_SCALE, strays
        elif not (is_share and len(given) > 2):  # any share of a point can be cut
            tallies[item] = found.scores
    covariates = [item for item in likely_covariates(tallies) if item not in scheme.vouched_for]
    for item in covariates:
        faults[item] = Cause.UNLIKE_THE_REST, set(answers[item].tally)
        del tallies[item]
    for item, scores in off_scale(tallies).items():
        strays = {text for text in answers[item].tally if float(text) in scores}
        is_covariate = strays == set(answers[item].tally) and len(strays) > 1
        faults[item] = Cause.COVARIATE if is_covariate else Cause.OFF_THE_SCALE, strays
    return faults


def refuse_a_matrix(columns: Sequence[Column]) -> None:
    """Correlations or covariances, whole or as a triangle, which factor analysis programs take in place of data."""
    size = len(columns)
    if size < 3 or len(columns[0].places) != size:
        return
    texts = [[column.at(row) for column in columns] for row in range(size)]
    matrix = np.array([[float(text) if is_number(text) else np.nan for text in row] for row in texts])
    pairs = np.fmax(matrix, matrix.T)[np.triu_indices(size, 1)]
    is_symmetric = not (abs(matrix - matrix.T) > 0.011).any()
    if is_symmetric and not np.isnan(pairs).any() and 2 * (pairs % 0.5 != 0).sum() > len(pairs):
        raise DataError(
            "This is a covariance or correlation matrix. The models are fitted to the answers themselves, so give a "
            "table with a row for each person and a column for each item."
        )
