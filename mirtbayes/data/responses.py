"""The scored persons x items table that every other layer works on."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from mirtbayes.data import counting
from mirtbayes.data.columns import numbered_items
from mirtbayes.data.errors import DataError
from mirtbayes.data.tokens import label

MISSING = -1


class Finding(NamedTuple):
    """Something about the data that the user should know."""

    kind: str
    subject: str
    message: str


@dataclass(frozen=True, eq=False)
class Responses:
    """Right (1), wrong (0) and missing (-1) answers, with their labels."""

    values: np.ndarray
    items: tuple[str, ...]
    persons: pd.Index
    weights: np.ndarray
    columns: tuple[str, ...]  # the items as read, before any was set aside
    weight_kind: str = "frequency"  # or "sampling", or "unknown" for whole numbers that could be either
    n_options: tuple[int, ...] | None = None
    findings: tuple[Finding, ...] = ()
    sources: tuple[Path, ...] = ()  # the files read, which no output may overwrite

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray | None = None) -> Self:
        """Unlabelled values that are known to be valid."""
        items = tuple(numbered_items(values.shape[1]))
        weights = np.ones(len(values)) if weights is None else weights
        return cls(values, items, pd.RangeIndex(len(values)), weights, items)

    def __repr__(self) -> str:
        notes = "".join(f"\n- {finding.message}" for finding in self.findings)
        return f"Responses: {self.n_persons:,} persons, {self.n_items} items, {self.missing_share:.0%} missing{notes}"

    def __array__(self, dtype: type | None = None, copy: bool | None = None) -> np.ndarray:
        return np.where(self.observed, self.values, np.nan).astype(dtype or float)

    def to_frame(self) -> pd.DataFrame:
        """The scores as 0, 1 and NaN."""
        return pd.DataFrame(np.asarray(self), self.persons, list(self.items))

    @property
    def n_items(self) -> int:
        return len(self.items)

    @property
    def n_persons(self) -> int:
        return round(self.size) if self.weight_kind == "frequency" else len(self.values)

    @property
    def person_labels(self) -> np.ndarray:
        """Whole numbers or text, as files and ArviZ can hold them."""
        if isinstance(self.persons.dtype, np.dtype) and self.persons.dtype.kind in "iu":
            return self.persons.to_numpy()
        return np.array([label(person) for person in self.persons], str)

    @cached_property
    def size(self) -> float:
        """The N of every formula: the sum of the weights."""
        return float(self.weights.sum())

    @property
    def observed(self) -> np.ndarray:
        return self.values != MISSING

    @cached_property
    def tallies(self) -> np.ndarray:
        """Weighted numbers of wrong and of right answers, [2, item]."""
        return counting.tallies(self.values, self.weights)

    @cached_property
    def pair_counts(self) -> np.ndarray:
        return counting.pair_counts(self.values, self.weights)

    @cached_property
    def answered(self) -> np.ndarray:
        """The weighted number of answers to each item."""
        return self.tallies[0] + self.tallies[1]

    @cached_property
    def proportion_correct(self) -> np.ndarray:
        return self.tallies[1] / self.answered

    @property
    def missing_share(self) -> float:
        return max(0.0, float(1 - self.tallies.sum() / (self.size * self.n_items)))

    @cached_property
    def collapsed(self) -> counting.Collapsed:
        return counting.collapse(self.values, self.weights, self.proportion_correct)

    def take(self, persons: np.ndarray | slice = slice(None), items: np.ndarray | slice = slice(None)) -> Self:
        kept = np.arange(self.n_items)[items]
        return replace(
            self,
            values=np.ascontiguousarray(self.values[persons][:, items]),
            items=tuple(self.items[index] for index in kept),
            persons=self.persons[persons],
            weights=self.weights[persons],
            n_options=self.n_options and tuple(self.n_options[index] for index in kept),
        )

    def one_row_each(self) -> Self:
        """With frequency weights written out as repeated rows, for work that simulates persons."""
        if self.weight_kind != "frequency" or (self.weights == 1).all():
            return self
        rows = np.repeat(np.arange(len(self.values)), np.rint(self.weights).astype(int))
        return replace(self.take(rows), weights=np.ones(len(rows)), persons=pd.RangeIndex(len(rows)))

    def sample(self, n_rows: int, rng: np.random.Generator) -> Self:
        """At most `n_rows` persons, chosen at random."""
        everyone = self.one_row_each()
        if len(everyone.values) <= n_rows:
            return everyone
        return everyone.take(np.sort(rng.choice(len(everyone.values), n_rows, replace=False))).effective()

    def with_values(self, simulated: np.ndarray) -> Self:
        """Simulated answers under this table's weights and missingness."""
        return replace(self, values=np.where(self.observed, simulated, np.int8(MISSING)), findings=())

    def effective(self) -> Self:
        """With sampling weights scaled to Kish's effective sample size, as tests and intervals need."""
        if self.weight_kind == "unknown":
            raise DataError(
                "The weights are whole numbers, so they may count repeated rows or be sampling weights, and the "
                "evidence differs. Say which: weight_kind='frequency' or 'sampling' (--weight-kind)."
            )
        scale = self.size / (self.weights**2).sum()
        if self.weight_kind == "frequency" or abs(scale - 1) < 1e-12:
            return self
        return replace(self, weights=self.weights * scale)

    def per_item(self, name: str, value: object) -> np.ndarray:
        """A number, one for each item as read or as kept, or a mapping by name, as one for each kept item."""
        if isinstance(value, dict | pd.Series) and set(self.items) <= set(map(str, value.keys())):
            by_name = {str(item): number for item, number in value.items()}
            return np.array([by_name[item] for item in self.items], float)
        if isinstance(value, dict):
            raise DataError(f"{name} has no value for item {min(set(self.items) - set(map(str, value)))!r}.")
        numbers = np.asarray(value, float)
        if numbers.shape == (len(self.columns),):
            return numbers[pd.Index(self.columns).get_indexer(self.items)]
        if numbers.shape not in ((), (self.n_items,)):
            raise DataError(f"{name} has {numbers.size} values for {len(self.columns)} items. Give one, or one each.")
        return np.full(self.n_items, numbers)


def fixed_guessing(responses: Responses, guessing: object) -> np.ndarray:
    values = responses.per_item("guessing", guessing)
    if not all(0 <= value < 1 for value in values.tolist()):
        raise DataError("guessing must be at least 0 and below 1: .25 for four options, say.")
    return values
