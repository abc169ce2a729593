"""A row for each item, with flags for those that need a second look."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mirtbayes.classical.solution import Solution
from mirtbayes.data.responses import Responses
from mirtbayes.dimensionality.wording import LONG_TEST, fraction
from mirtbayes.fit_statistics.items import LARGE, MODERATE, item_fit
from mirtbayes.inference.fit import Fit

_SALIENT = 0.3  # a loading
_UNRELATED = 0.1  # a correlation
_FEW_GAPS = 0.05  # of the answers
_RARELY = 0.05  # right, or wrong
_MOST_FLAGGED_ROWS = 60
_MOST_WORK = 1e9  # nanoseconds for S-X², as a page has much else to compute
# The gravest first.
FLAGS = {
    "check the key": "another option goes with the rest of the test better than the key does",
    "reverse": "it runs against the rest of its score, beyond chance",
    "negative": "its loading has the opposite sign from most of its fellows'",
    "large misfit": f"S-X² is beyond chance, and RMSD is at least {fraction(LARGE)}",
    "dependent": "its answers nearly follow from other answers",
    "differs by group": "it works differently in some group, at the same ability",
    "misfit": f"S-X² is beyond chance, and RMSD is at least {fraction(MODERATE)}",
    "weak": f"its loading is under {fraction(_SALIENT)}, or its item-rest correlation under {fraction(_UNRELATED)}",
    "cross-loads": f"it also loads {fraction(_SALIENT)} or more on another dimension",
    "very hard": f"under {_RARELY:.0%} get it right",
    "very easy": f"over {1 - _RARELY:.0%} get it right",
}


@dataclass(frozen=True, eq=False)
class ItemTable:
    """`scores` has the items of each dimension. Without it, an item belongs where it loads most."""

    fit: Fit
    solution: Solution | None
    scores: Mapping[str, Sequence[str]]
    known_flags: Mapping[str, Collection[str]]  # the items that have each

    @cached_property
    def item_fit(self) -> pd.DataFrame:
        return item_fit(self.fit, _MOST_WORK)

    @property
    def is_long(self) -> bool:
        return self.fit.responses.n_items > LONG_TEST

    @cached_property
    def flags(self) -> pd.DataFrame:
        """[item, flag], for the flags that some item has."""
        responses, items = self.fit.responses, self.item_fit.index
        found = {name: items.isin(list(flagged)) for name, flagged in self.known_flags.items()}
        found["check the key"] = items.isin([each.subject for each in responses.findings if each.kind == "miskeyed"])
        found["large misfit"], found["misfit"] = (self.item_fit["flag"] == size for size in ("large", "moderate"))
        found["very hard"] = responses.right_or_wrong & (responses.proportion_correct < _RARELY)
        found["very easy"] = responses.right_or_wrong & (responses.proportion_correct > 1 - _RARELY)
        if self.solution:
            is_salient = np.abs(self._pattern).round(2) >= _SALIENT  # as shown, so that no flag belies its figure
            found["weak"] = ~(is_salient & self._members).any(axis=1) | (np.abs(self._item_rest) < _UNRELATED)
            found["cross-loads"] = (is_salient & ~self._members).any(axis=1)
            found["negative"] = self._is_turned & ~found.get("reverse", np.False_)
        table = pd.DataFrame({name: found[name] for name in FLAGS if name in found}, items)
        return table.loc[:, table.any()]

    @cached_property
    def loadings(self) -> np.ndarray:
        """Each item's, on its own dimension."""
        return self._pattern[np.arange(len(self._home)), self._home]

    @cached_property
    def shown(self) -> np.ndarray:
        """The positions of all items or, in a long test, of those with the gravest flags."""
        if not self.is_long:
            return np.arange(self.fit.responses.n_items)
        gravity = self.flags.to_numpy() @ 0.5 ** np.arange(self.flags.shape[1])
        return np.argsort(-gravity, kind="stable")[: min(self.n_flagged, _MOST_FLAGGED_ROWS)]

    @property
    def n_flagged(self) -> int:
        return int(self.flags.any(axis=1).sum())

    @property
    def legend(self) -> list[tuple[str, int, str]]:
        """Each flag in use, how many items have it, and what it means."""
        return [(str(name), int(column.sum()), FLAGS[str(name)]) for name, column in self.flags.items()]

    def formatted(self) -> pd.DataFrame:
        responses, testlets = self.fit.responses, self.fit.spec.testlets
        columns: dict[str, Sequence[str]] = {"item": responses.items}
        if self.n_flagged:
            columns["flags"] = [", ".join(self.flags.columns[row]) for row in self.flags.to_numpy()]
        if self.solution and self.fit.n_dims > 1:
            names = np.array(list(self.scores) or self.solution.loadings["dim"].values, str)
            columns["score" if self.scores else "dimension"] = [", ".join(names[row]) for row in self._members]
        if testlets:
            columns["testlet"] = list(np.array([*testlets.members, ""])[testlets.of_item])
        if responses.missing_share > _FEW_GAPS:
            columns["answers"] = [f"{number:,}" for number in _n_answers(responses)]
        means = responses.cells.sum_by_item(responses.cell_counts * responses.score_of_cell) / responses.answered
        figures = {"share right" if responses.right_or_wrong.all() else "mean": means, "item-rest r": self._item_rest}
        figures |= {"loading": self.loadings} if self.solution else {}
        for heading, values in (figures | {"RMSD": self.item_fit["rmsd"].to_numpy()}).items():
            if not np.isnan(values).all():
                columns[heading] = ["" if np.isnan(value) else fraction(value) for value in values]
        return pd.DataFrame(columns).iloc[self.shown]

    @cached_property
    def _pattern(self) -> np.ndarray:
        if self.solution is None:
            return np.ones((self.fit.responses.n_items, 1))
        return self.solution.loadings.to_numpy()

    @cached_property
    def _members(self) -> np.ndarray:
        """[item, dimension]. Subscales may overlap."""
        n_dims = self._pattern.shape[1]
        if len(self.scores) == n_dims:
            return np.transpose([self.item_fit.index.isin(items) for items in self.scores.values()])
        return np.eye(n_dims, dtype=bool)[np.abs(self._pattern).argmax(axis=1)]

    @cached_property
    def _home(self) -> np.ndarray:
        return np.where(self._members, np.abs(self._pattern), -1).argmax(axis=1)

    @cached_property
    def _is_turned(self) -> np.ndarray:
        """Whether each item is to be reversed, or loads against most of its dimension."""
        sides = np.where(np.sign(self.loadings) @ self._members < 0, -1, 1)[self._home]
        return (self.loadings * sides <= -_SALIENT) | self.item_fit.index.isin(
            list(self.known_flags.get("reverse", ()))
        )

    @cached_property
    def _item_rest(self) -> np.ndarray:
        """Each item as it stands, against the rest of its dimension with the reversed ones turned."""
        responses = self.fit.responses
        signs = np.where(self._is_turned, -1, 1)
        correlations = np.full(responses.n_items, np.nan)
        for dimension, members in enumerate(self._members.T):
            items = np.flatnonzero(members)
            is_home = self._home[items] == dimension
            correlations[items[is_home]] = rest_correlations(responses, items, signs[items])[is_home]
        return correlations.round(2)


def rest_correlations(responses: Responses, items: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """With gaps, a person's rest score is their mean on the others that they answered, each less its own mean."""
    means = responses.proportion_correct * (responses.cells.n_categories - 1)
    sums, counts = np.zeros((2, len(responses.values)))

    def centred(item: int) -> tuple[np.ndarray, np.ndarray]:
        answers = np.ascontiguousarray(responses.values[:, item])
        return np.where(answers >= 0, answers - means[item], 0), answers >= 0

    for item, sign in zip(items, signs):
        own, answered = centred(item)
        sums += sign * own
        counts += answered
    correlations = []
    for item, sign in zip(items, signs):
        own, answered = centred(item)
        rest = (sums - sign * own) / np.maximum(counts - 1, 1)
        correlations.append(_correlation(own, rest, responses.weights * (answered & (counts > 1))))
    return np.array(correlations)


def _correlation(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> float:
    size = max(weights.sum(), 1e-300)
    first, second = first - weights @ first / size, second - weights @ second / size
    spread = np.sqrt((weights @ first**2) * (weights @ second**2))
    return weights @ (first * second) / spread if spread > 1e-9 else np.nan


def _n_answers(responses: Responses) -> np.ndarray:
    """Sampling weights don't count persons."""
    if responses.weight_kind == "frequency":
        return np.rint(responses.answered).astype(int)
    return responses.observed.sum(axis=0)
