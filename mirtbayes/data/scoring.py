"""From raw cells to right, wrong and missing, with every doubtful column reported at once."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mirtbayes.data.errors import listed
from mirtbayes.data.limits import MAX_CATEGORIES
from mirtbayes.data.responses import MISSING, RIGHT_OR_WRONG, Finding, Scale
from mirtbayes.data.scales import find_scales, likely_covariates, off_scale, turned_round
from mirtbayes.data.tokens import BLANK, is_number

type Column = tuple[np.ndarray, list[str]]

_USUAL_CODES = {"7", "8", "9", "97", "98", "99", "-1", "-9", "-99"}
_DROP = "drop= (--drop)"
_CODES = "missing= (--missing) if it means not presented or not reached, or omit= (--omit) to score it wrong"


@dataclass(frozen=True)
class Scheme:
    key: Mapping[str, str] | None
    missing: frozenset[str]
    omit: frozenset[str]
    cut: float | None

    def answers(self, column: Column) -> set[str]:
        return set(column[1]) - self.missing - self.omit - {BLANK}

    def score(self, name: str, column: Column) -> np.ndarray:
        codes, tokens = column
        if self.key is not None:
            right = {self.key[name]}
        elif self.cut is None:
            right = {"1"}
        else:
            # An item with fewer points than the cut is right at its own full credit.
            points = {text: float(text) for text in self.answers(column)}
            cut = min(self.cut, max([1.0, *points.values()]))
            right = {text for text, value in points.items() if value >= cut}
        absent = (self.missing | {BLANK}) - self.omit
        scores = [MISSING if text in absent else text in right - self.omit for text in tokens]
        return codes if scores == [0, 1, MISSING] else np.array(scores, np.int8)[codes]

    def _tallies(self, ratings: Mapping[str, Column]) -> dict[str, dict[float, int]]:
        tallies: dict[str, dict[float, int]] = {}
        for name, (codes, tokens) in ratings.items():
            answers = self.answers((codes, tokens))
            counts = np.bincount(codes % len(tokens), minlength=len(tokens))
            tallies[name] = {float(text): n for text, n in zip(tokens, counts) if text in answers and is_number(text)}
        return tallies

    def rating_problems(self, ratings: Mapping[str, Column], may_be_covariates: bool) -> list[str]:
        tallies = self._tallies(ratings)
        suspects = likely_covariates(tallies) if may_be_covariates else []
        strays, lines = off_scale(tallies), []
        for name, column in ratings.items():
            if name in suspects or len(tallies[name]) > MAX_CATEGORIES or not all(map(is_number, self.answers(column))):
                lines.append(f"Column {name!r} looks like a covariate, not an item. Leave it out with {_DROP}.")
            elif name in strays:
                values = listed(f"{score:g}" for score in sorted(strays[name]))
                lines.append(f"Column {name!r} holds {values}, which is off its scale. Name the code with {_CODES}.")
        return lines

    def score_all(
        self, columns: Mapping[str, Column], ratings: Mapping[str, Column], reverse: set[str]
    ) -> dict[str, tuple[np.ndarray, Scale]]:
        scales = find_scales(self._tallies(ratings), {}, reverse)
        scored = {}
        for name, (codes, tokens) in {**columns, **ratings}.items():
            scale, answers = scales.get(name, RIGHT_OR_WRONG), self.answers((codes, tokens))
            if name in ratings:
                categories = np.array([scale.index(float(text)) if text in answers else MISSING for text in tokens])
            else:
                categories = self.score(name, (np.arange(len(tokens)), tokens))
                categories = np.where([text in answers for text in tokens], categories, MISSING)
            if name in reverse:
                categories = np.where(categories == MISSING, MISSING, len(scale) - 1 - categories)
                scale = turned_round(scale)
            categories[[text in self.omit for text in tokens]] = 0
            scored[name] = categories.astype(np.int8)[codes], scale
        return scored

    def options(self, columns: Mapping[str, Column]) -> set[str]:
        """What a keyed test offers: the run of letters or digits that holds the keys, or any words."""
        assert self.key is not None
        keys = set(self.key.values())
        seen = keys.union(*map(self.answers, columns.values()))
        if max(map(len, keys)) > 1:
            return seen if any(text.isdigit() for text in keys) else {text for text in seen if not is_number(text)}
        offered = set(keys)
        for kind in (str.isdigit, str.isalpha):
            if alike := [ord(text) for text in keys if kind(text)]:
                code = min(*alike, ord("1" if kind is str.isdigit else "A"))
                while code <= max(alike) or chr(code) in seen:
                    offered.add(chr(code))
                    code += 1
        return offered | ({"0", "1"} if seen <= {"0", "1"} else set())

    def problems(self, columns: Mapping[str, Column]) -> list[str]:
        offered = self.options(columns) if self.key is not None else None
        grouped = defaultdict(list)
        for name, column in columns.items():
            answers = self.answers(column)
            strays = answers - (offered or self._scores(answers))
            if strays:
                grouped[self._diagnose(answers, strays)].append((name, strays))
        lines = []
        for (what, mend), found in grouped.items():
            values = sorted(set().union(*(strays for _, strays in found)), key=lambda text: (len(text), text))
            names = listed((repr(name) for name, _ in found), 12)
            subject = f"Column {names} holds" if len(found) == 1 else f"Columns {names} hold"
            codes, tokens = columns[found[0][0]]
            row = np.isin(tokens, list(found[0][1]))[codes].argmax() + 1
            lines.append(
                f"{subject} {listed((text[:30] for text in values), 6)} (first on data row {row}): {what}. {mend}."
            )
        return lines

    def _scores(self, answers: set[str]) -> set[str]:
        """0 and 1 or, under a cut, the unbroken run of points from 0."""
        allowed = {"0", "1"}
        if self.cut is not None and "0" in answers:
            allowed |= {text for text in answers if is_number(text) and 0 <= float(text) <= min(self.cut, 5)}
            point = 2
            while str(point) in answers and point < 7:
                allowed.add(str(point))
                point += 1
        return allowed

    def _diagnose(self, answers: set[str], strays: set[str]) -> tuple[str, str]:
        small = all(len(text) == 1 for text in answers)
        if len(answers) > 12 or (strays == answers and not small):
            return "this looks like a covariate, not an item", f"Leave it out with {_DROP}"
        if self.key is not None:
            return "that is not one of the options", f"Name the code with {_CODES}"
        if answers in ({"0", "2"}, {"0", "1", "2"}, {"0", "1", "2", "3"}):
            return (
                "scores above 1",
                f"Give key= (--key), ordered= (--ordered) or cut= (--cut); if it is a code, use {_CODES}",
            )
        if answers == {"1", "2"}:
            return (
                "it is coded 1/2",
                f"If it isn't an item, use {_DROP}; if 2 is right throughout, use key='2' (--key 2)",
            )
        if len(strays - _USUAL_CODES) >= 2 or not answers & {"0", "1"}:
            return (
                "these look like unscored options, and there is no key",
                f"Give key= (--key); for ratings give ordered= (--ordered) or cut= (--cut); or use {_DROP}",
            )
        return "an answer must be 0, 1 or empty", f"Name the code with {_CODES}"


def likely_miskeyed(scheme: Scheme, columns: Mapping[str, Column], scores: np.ndarray) -> list[Finding]:
    """Items on which those who do well elsewhere clearly prefer another option."""
    assert scheme.key is not None
    right, seen = (scores == 1).sum(axis=1), (scores != MISSING).sum(axis=1)
    findings = []
    for index, (name, column) in enumerate(columns.items()):
        codes, tokens = column
        answered = (scores[:, index] != MISSING) & (seen > 1)
        rest = (right - scores[:, index])[answered] / (seen[answered] - 1)
        if len(rest) < 30 or rest.std() == 0:
            continue
        picks = codes[answered] % len(tokens)
        counts, sums = (
            np.bincount(picks, weights, len(tokens)) for weights in (None, (rest - rest.mean()) / rest.std())
        )
        strength = {scheme.key[name]: 0.0}
        for option in scheme.answers(column):
            chosen = np.array(tokens) == option
            if 0 < (n := counts[chosen].sum()) < len(rest):
                strength[option] = sums[chosen].sum() / np.sqrt(n * (len(rest) - n))
        best, keyed = max(sorted(strength), key=lambda option: strength[option]), strength[scheme.key[name]]
        if strength[best] > max(0.1, 3 / np.sqrt(len(rest)), keyed + 0.05):
            message = (
                f"{name} may be miskeyed: option {best} goes with the rest of the test (r = {strength[best]:.2f}) "
                f"better than its key, {scheme.key[name]} (r = {keyed:.2f}). It was scored by the key."
            )
            findings.append(Finding("miskeyed", name, message))
    return findings
