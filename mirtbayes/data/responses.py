"""The scored persons x items table that every other layer works on."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from mirtbayes.data import counting
from mirtbayes.data.background import Background
from mirtbayes.data.cells import Cells
from mirtbayes.data.columns import numbered_items
from mirtbayes.data.errors import DataError
from mirtbayes.data.reading_record import Reading
from mirtbayes.data.rubric import MISSING, Rubric, Scale
from mirtbayes.data.tokens import label

RIGHT_OR_WRONG = (0, 1)


class Finding(NamedTuple):
    """Something about the data that the user should know."""

    kind: str
    subject: str
    message: str


@dataclass(frozen=True, eq=False)
class Responses:
    """Scored answers, with their labels.

    Attributes
    ----------
    values
        [person, item]: each answer's category, from 0 up, or -1 where it is missing.
    scales
        For each item, the score that each of its categories stands for: (0, 1) if it is right or wrong.
    weights, weight_kind
        ``"frequency"`` weights count rows. ``"sampling"`` weights sum to Kish's effective sample size.
        ``"unknown"`` marks whole numbers that could be either, which serve for point estimates only.
    columns
        The items as read, before any was set aside.
    item_info
        What is known of the items, by name: any of the columns ``testlet``, ``subscale`` and ``format``.
    background
        The persons' groups and covariates, if any were named.
    sources
        The files read, which no output may overwrite.
    reading
        The file's name and checksum, and the choices that it was read with.
    rubric
        How its cells were scored, by which new persons' are scored too.
    """

    values: np.ndarray
    items: tuple[str, ...]
    scales: tuple[Scale, ...]
    persons: pd.Index
    weights: np.ndarray
    columns: tuple[str, ...]
    weight_kind: str = "frequency"
    n_options: tuple[int, ...] | None = None
    findings: tuple[Finding, ...] = ()
    sources: tuple[Path, ...] = ()
    item_info: pd.DataFrame | None = None
    background: Background | None = None
    reading: Reading | None = None
    rubric: Rubric | None = None

    has_answers: ClassVar[bool] = True  # false in a model that was saved without them

    @classmethod
    def of(cls, values: np.ndarray, cells: Cells | None = None) -> Self:
        """Unlabelled values that are known to be valid. Without `cells` they are right or wrong."""
        items = tuple(numbered_items(values.shape[1]))
        scales = tuple(tuple(range(count)) for count in (cells or Cells.binary(len(items))).n_categories)
        return cls(values, items, scales, pd.RangeIndex(len(values)), np.ones(len(values)), items)

    def __repr__(self) -> str:
        notes = "".join(f"\n- {finding.message}" for finding in self.findings)
        return f"Responses: {self.n_persons:,} persons, {self.n_items} items, {self.missing_share:.0%} missing{notes}"

    def __array__(self, dtype: type | None = None, copy: bool | None = None) -> np.ndarray:
        scores = self.score_of_cell[self.cells.offsets[:-1] + self.values]
        return np.where(self.observed, scores, np.nan).astype(dtype or float)

    def to_frame(self) -> pd.DataFrame:
        """The scores, with NaN where an answer is missing."""
        return pd.DataFrame(np.asarray(self), self.persons, list(self.items))

    @cached_property
    def cells(self) -> Cells:
        return Cells(np.array([len(scale) for scale in self.scales]))

    @cached_property
    def score_of_cell(self) -> np.ndarray:
        return np.array([score for scale in self.scales for score in scale], float)

    @cached_property
    def right_or_wrong(self) -> np.ndarray:
        """Which items are. Only they can be guessed."""
        return np.array([scale == RIGHT_OR_WRONG for scale in self.scales])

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
        if isinstance(self.persons, pd.MultiIndex):
            return np.array(["/".join(map(label, levels)) for levels in self.persons], str)
        return np.array([person if isinstance(person, str) else label(person) for person in self.persons], str)

    @cached_property
    def size(self) -> float:
        """The N of every formula: the sum of the weights."""
        return float(self.weights.sum())

    @property
    def person_weight(self) -> float:
        """What one person adds to a weighted count."""
        return 1.0 if self.weight_kind == "frequency" else float(self.weights[self.weights > 0].mean())

    @property
    def observed(self) -> np.ndarray:
        return self.values != MISSING

    @cached_property
    def cell_counts(self) -> np.ndarray:
        """The weighted number of answers in each cell."""
        return counting.cell_counts(self.values, self.weights, self.cells.offsets)

    @cached_property
    def cell_pairs(self) -> np.ndarray:
        """[cell, cell]: every two items' weighted cross-table."""
        return counting.cell_pairs(self.values, self.weights, self.cells)

    @cached_property
    def seen_together(self) -> np.ndarray:
        """[item, item]: the weighted number of persons who answered both."""
        return self.cells.sum_by_item(self.cells.sum_by_item(self.cell_pairs), axis=0)

    @cached_property
    def answered(self) -> np.ndarray:
        """The weighted number of answers to each item."""
        return self.cells.sum_by_item(self.cell_counts)

    @cached_property
    def passing_shares(self) -> np.ndarray:
        """The share of an item's answers that lie above each of its steps."""
        return self.cells.at_least(self.cell_counts) / self.answered[self.cells.item_of_step]

    @cached_property
    def proportion_correct(self) -> np.ndarray:
        """For an ordered item, its mean category over its highest."""
        return self.cells.sum_steps(self.passing_shares) / (self.cells.n_categories - 1)

    @property
    def varies(self) -> np.ndarray:
        """Which items have answers in two categories or more."""
        return self.cells.sum_by_item((self.cell_counts > 0).astype(int)) > 1

    @property
    def missing_share(self) -> float:
        return max(0.0, float(1 - self.answered.sum() / (self.size * self.n_items)))

    @cached_property
    def collapsed(self) -> counting.Collapsed:
        return counting.collapse(self.values, self.weights, self.proportion_correct, self.background)

    @cached_property
    def collapsed_background(self) -> Background | None:
        """Of each of the `collapsed` patterns."""
        if self.background is None:
            return None
        a_person = np.empty(len(self.collapsed.weights), int)
        a_person[self.collapsed.pattern_of] = np.arange(len(self.values))
        return self.background.take(a_person)

    def take(self, persons: np.ndarray | slice = slice(None), items: np.ndarray | slice = slice(None)) -> Self:
        kept = np.arange(self.n_items)[items]
        return replace(
            self,
            values=np.ascontiguousarray(self.values[persons][:, items]),
            items=tuple(self.items[index] for index in kept),
            scales=tuple(self.scales[index] for index in kept),
            persons=self.persons[persons],
            weights=effective_weights(self.weights[persons], self.weight_kind),
            n_options=self.n_options and tuple(self.n_options[index] for index in kept),
            background=self.background and self.background.take(persons),
        )

    def without_unused_categories(self) -> Self:
        """With the categories that nobody gave closed up. Every item must vary."""
        cells, used = self.cells, self.cell_counts > 0
        if used.all():
            return self
        values, scales = self.values.copy(), list(self.scales)
        for item in np.unique(cells.item_of_cell[~used]):
            kept = used[cells.offsets[item] : cells.offsets[item + 1]]
            # A person of no weight may be in a category that counts as unused.
            renumbered = np.append(np.where(kept, np.cumsum(kept) - 1, MISSING), MISSING)
            values[:, item] = renumbered[values[:, item]]
            scales[item] = tuple(score for score, is_kept in zip(scales[item], kept) if is_kept)
        return replace(self, values=values, scales=tuple(scales))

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
        return everyone.take(np.sort(rng.choice(len(everyone.values), n_rows, replace=False)))

    def with_values(self, simulated: np.ndarray) -> Self:
        """Simulated answers under this table's weights and missingness."""
        return replace(self, values=np.where(self.observed, simulated, np.int8(MISSING)), findings=())

    def require_known_weights(self) -> None:
        """Tests and intervals depend on how many persons the weights stand for."""
        if self.weight_kind == "unknown":
            raise DataError(
                "The weights are whole numbers, so they may count repeated rows or be sampling weights, and the "
                "evidence differs. Say which: weight_kind='frequency' or 'sampling' (--weight-kind)."
            )


def effective_weights(weights: np.ndarray, kind: str) -> np.ndarray:
    """Sampling weights are scaled to sum to Kish's effective sample size, so nothing depends on their unit."""
    if kind != "sampling" or not weights.any():
        return weights
    return weights * (weights.sum() / (weights**2).sum())
