"""What the options that persons chose say about the key."""

from collections import Counter
from collections.abc import Mapping
from itertools import chain

import numpy as np

from mirtbayes.data.answers import Answers, Key
from mirtbayes.data.notes import naming
from mirtbayes.data.responses import MISSING, Finding
from mirtbayes.data.scoring import is_right
from mirtbayes.data.tokens import USUALLY_MISSING, is_word

_ENOUGH_PERSONS = 50_000


def keys_nobody_chose(answers: Mapping[str, Answers], key: Key) -> list[Finding]:
    unchosen = [
        f"{item} ({option})"
        for item, right in key.items()
        for option in sorted(right)
        if answers[item].tally and not any(is_right(text, frozenset([option])) for text in answers[item].tally)
    ]
    return naming("code", unchosen, "The key names options that no cell holds", 20)


def gaps_that_may_be_options(answers: Mapping[str, Answers], key: Key, named: frozenset[str]) -> list[Finding]:
    """A program writes its word for a gap under most items, but an option such as null belongs to a few."""
    gaps = {item: answers[item].not_answers & answers[item].column.tally.keys() & USUALLY_MISSING for item in key}
    n_items_with = Counter(chain.from_iterable(gaps.values()))
    doubtful = [
        f"{item} ({word})"
        for item, words in gaps.items()
        for word in sorted(words - named)
        if answers[item].has_word_options and is_word(word) and 2 * n_items_with[word] < len(key)
    ]
    return naming("code", doubtful, "Read as missing, but perhaps a wrong option (if so, name it with --omit)")


def near_misses(answers: Mapping[str, Answers], key: Key) -> list[Finding]:
    """They are scored wrong, since punctuation may be what the item asks about."""
    near = []
    for item, right in key.items():
        wanted = {_without_punctuation(option) for option in right if is_word(option)} - {""}
        near += [
            f"{item} ({text})" for text in answers[item].tally.keys() - right if _without_punctuation(text) in wanted
        ]
    message = "Scored wrong, but like the key except for punctuation or spaces (if right, add them to the key)"
    return naming("code", sorted(near), message)


def _without_punctuation(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def likely_miskeyed(answers: Mapping[str, Answers], key: Key, values: np.ndarray) -> list[Finding]:
    """Items on which those who do well elsewhere clearly prefer another option. `values` is [item, person]."""
    sample = slice(None, None, 1 + values.shape[1] // _ENOUGH_PERSONS)
    values = np.ascontiguousarray(values[:, sample])
    total, n_seen = sum(map(_share_of_credit, values)), (values != MISSING).sum(axis=0)
    findings = []
    row_of = dict(zip(answers, values))
    for item in key:
        found, row = answers[item], row_of[item]
        answered = (row != MISSING) & (n_seen > 1)
        rest = (total - _share_of_credit(row))[answered] / (n_seen[answered] - 1)
        if len(rest) < 30 or rest.std() == 0:
            continue
        keyed = "|".join(sorted(key[item]))
        options = [text and (keyed if is_right(text, key[item]) else text) for text in found.texts]
        strength = {keyed: 0.0} | _point_biserials(options, found.column.places[sample][answered], rest)
        best = max(sorted(strength), key=strength.__getitem__)
        if strength[best] > max(0.1, 3 / np.sqrt(len(rest)), strength[keyed] + 0.05):
            message = (
                f"{item} may be miskeyed: option {best} goes with the rest of the test (r = {strength[best]:.2f}) "
                f"better than its key, {keyed} (r = {strength[keyed]:.2f}). It was scored by the key."
            )
            findings.append(Finding("miskeyed", item, message))
    return findings


def _share_of_credit(categories: np.ndarray) -> np.ndarray:
    return np.maximum(categories, 0) / max(1, categories.max())


def _point_biserials(options: list[str | None], places: np.ndarray, rest: np.ndarray) -> dict[str, float]:
    names, option_of_cell = np.unique([option or "" for option in options], return_inverse=True)
    picks = option_of_cell[places]
    counts = np.bincount(picks, minlength=len(names))
    sums = np.bincount(picks, (rest - rest.mean()) / rest.std(), len(names))
    return {
        str(name): total / np.sqrt(count * (len(rest) - count))
        for name, count, total in zip(names, counts.tolist(), sums)
        if name and 0 < count < len(rest)
    }
