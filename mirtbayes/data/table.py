"""Cells as they were stored, before any has been given a meaning."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from mirtbayes.data.errors import DataError
from mirtbayes.data.responses import Finding
from mirtbayes.data.tokens import EMPTY, TRUTHS, is_number, label, plain_spelling, token


@dataclass(frozen=True)
class Codebook:
    """What a file says about one column's codes, as tokens. Only `typed_labels` has the labels as typed."""

    missing: frozenset[str] = frozenset()
    labels: Mapping[str, str] = field(default_factory=dict)
    typed_labels: Mapping[str, str] = field(default_factory=dict)

    def without_missing(self, numbers: np.ndarray) -> np.ndarray:
        """With NaN for the codes that are declared missing."""
        return np.where(np.isin(numbers, pd.to_numeric(list(self.missing), errors="coerce")), np.nan, numbers)

    def codes_named(self, names: frozenset[str]) -> frozenset[str]:
        """The names themselves, and the codes that have one as their label. A code goes before a label."""
        wanted = names - set(self.labels)
        return names | {code for code, text in self.labels.items() if text in wanted and not is_number(text)}


@dataclass(frozen=True)
class Column:
    """A column by its distinct cells, so that each is interpreted once."""

    places: np.ndarray  # each row's index into the tokens; -1, the last, is EMPTY
    tokens: list[str]
    codebook: Codebook

    @cached_property
    def counts(self) -> np.ndarray:
        return np.roll(np.bincount(self.places + 1, minlength=len(self.tokens)), -1)

    @cached_property
    def tally(self) -> Counter[str]:
        return tally_of(self.tokens, self.counts)

    def at(self, row: int) -> str:
        return self.tokens[self.places[row]]

    def look_up(self, by_token: np.ndarray) -> np.ndarray:
        """Each row's entry in an array that has one for each token."""
        return by_token.take(self.places)

    def keep(self, rows: np.ndarray) -> Self:
        return self if rows.all() else replace(self, places=self.places[rows])


def tally_of(texts: list[Any], counts: np.ndarray) -> Counter[str]:
    tally: Counter[str] = Counter()
    for text, count in zip(texts, counts.tolist()):
        if count and text is not None:
            tally[text] += count
    return tally


def distinct_cells(cells: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Each row's index into the distinct cells, or -1 where nothing is stored."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return cells.array.codes, cells.dtype.categories.tolist()
    try:
        places, distinct = pd.factorize(cells)
    except (TypeError, NotImplementedError):  # cells that hold lists
        places, distinct = pd.factorize(cells.map(str))
    return places.astype(np.min_scalar_type(-len(distinct) - 2)), list(distinct)


def holds(cells: pd.Series, text: str) -> np.ndarray:
    """Which cells were typed as `text`."""
    places, distinct = distinct_cells(cells)
    return np.array([label(cell) == text for cell in [*distinct, None]])[places]


def _spelled_alike(cells: pd.Series) -> np.ndarray:
    """A number for each row, the same for 1 and 1.0, or for b and B."""
    places, distinct = distinct_cells(cells)
    return pd.factorize(pd.Index([plain_spelling(label(cell)) for cell in [*distinct, None]]))[0][places]


def repeated_rows(cells: pd.DataFrame, groups: np.ndarray) -> np.ndarray:
    """Which rows have the same cells as an earlier row of their group, though another program may have saved them."""
    places = [groups, *(_spelled_alike(column) for _, column in cells.items())]
    return pd.DataFrame(dict(enumerate(places))).duplicated().to_numpy()


@dataclass(frozen=True)
class Table:
    """
    Attributes
    ----------
    rows
        Each row's number in the source, from 1.
    untyped
        Whether the source can't tell the number 7 from the text "7".
    hint
        What to add to a refusal, where the layout may have been misjudged.
    """

    cells: pd.DataFrame
    rows: pd.Index
    codebooks: Mapping[str, Codebook] = field(default_factory=dict)
    untyped: bool = False
    hint: str = ""
    findings: tuple[Finding, ...] = ()

    @classmethod
    def of(cls, cells: pd.DataFrame, **facts: Any) -> Self:
        return cls(cells, pd.RangeIndex(1, len(cells) + 1), **facts)

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    def keep(self, rows: np.ndarray) -> Self:
        return self if rows.all() else replace(self, cells=self.cells.iloc[rows], rows=self.rows[rows])

    def for_rows(self, given: pd.Series, n_rows_read: int, what: str) -> pd.Series:
        """Values that were given for each row kept, or for each row read."""
        if len(given) == len(self.rows):
            return given
        if len(given) != n_rows_read:
            raise DataError(f"There are {len(given)} {what} for {len(self.rows)} rows.")
        return given.iloc[self.rows - 1]

    def with_each_name_once(self) -> tuple[Self, dict[str, int]]:
        """And the number of columns that stood under each repeated name, in case it turns out to be used."""
        repeated = {name: count for name, count in Counter(self.names).items() if count > 1}
        return replace(self, cells=self.cells.loc[:, ~self.cells.columns.duplicated()]), repeated

    def with_index_as_columns(self) -> Self:
        index = self.cells.index
        names = [name for name in index.names if isinstance(name, str) and name not in self.names]
        return replace(self, cells=self.cells.assign(**{name: index.get_level_values(name) for name in names}))

    def noting(self, *findings: Finding) -> Self:
        return replace(self, findings=(*self.findings, *findings))

    def codebook(self, name: str | None) -> Codebook:
        return self.codebooks.get(name or "", Codebook())

    def column(self, name: str, numbers_levels: bool = True) -> Column:
        cells = self.cells[name]
        places, distinct = distinct_cells(cells)
        tokens, codebook = [token(cell) for cell in distinct], self.codebook(name)
        is_factor = numbers_levels and getattr(cells.dtype, "ordered", False)
        if is_factor and not any(is_number(text) or text in TRUTHS for text in tokens):
            # The levels of an ordered factor count from 1, as in R.
            codebook = Codebook(labels={str(level): text for level, text in enumerate(tokens, 1)})
            tokens = list(codebook.labels)
        return Column(places, [*tokens, EMPTY], codebook)
