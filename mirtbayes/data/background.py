"""What is known of the persons besides their answers: their groups and covariates."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse


class Term(NamedTuple):
    """One regressor: a numeric column less its `origin`, or whether a categorical column is at `level`."""

    column: str
    level: str | None = None
    origin: float = 0.0

    @property
    def name(self) -> str:
        return self.column if self.level is None else f"{self.column}[{self.level}]"


@dataclass(frozen=True, eq=False)
class Background:
    """Each person's group and covariates.

    Attributes
    ----------
    group, group_names, group_column
        Each person's position among the names, of which the first is the reference group. With covariates alone there
        is one group, and `group_column` is empty.
    covariates, terms
        [person, term].
    booklets
        Where the groups were found from the items that persons sat, each group's items.
    """

    group: np.ndarray
    group_names: tuple[str, ...]
    group_column: str
    covariates: np.ndarray
    terms: tuple[Term, ...] = ()
    booklets: Mapping[str, tuple[str, ...]] | None = None

    @classmethod
    def of_groups(cls, group: np.ndarray, names: tuple[str, ...], column: str) -> Self:
        return cls(group, names, column, np.empty((len(group), 0)))

    @property
    def n_groups(self) -> int:
        return len(self.group_names)

    @property
    def columns(self) -> list[str]:
        """Those that it was read from."""
        group = [self.group_column] if self.group_column and not self.booklets else []
        return list(dict.fromkeys([*group, *(term.column for term in self.terms)]))

    @property
    def keys(self) -> np.ndarray:
        """[person, column]: equal rows are persons of one population. The group comes last."""
        return np.ascontiguousarray(np.column_stack([self.covariates, self.group]), float)

    def centred(self, table: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """[person, column], less each group's weighted means. Entries of no weight become 0."""
        n_persons = len(self.group)
        members = sparse.csc_array(
            (np.ones(n_persons), self.group, np.arange(n_persons + 1)), (self.n_groups, n_persons)
        )
        means = (members @ (table * weights)) / np.maximum(members @ weights, 1e-300)
        return ((table - means[self.group]) * (weights > 0)).astype(table.dtype)

    def take(self, persons: np.ndarray | slice) -> Self:
        """Groups keep their numbers, even if nobody is left in one."""
        return replace(self, group=self.group[persons], covariates=self.covariates[persons])
