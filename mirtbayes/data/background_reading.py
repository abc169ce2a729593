"""The group's and the covariates' cells as a `Background`. Whoever lacks a value is kept, and named."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from mirtbayes.data.background import Background, Term
from mirtbayes.data.background_columns import Variable, cells_of
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.levels import UNKNOWN, Levels, levels_of, typed_cells
from mirtbayes.data.limits import MAX_GROUPS, MAX_LEVELS
from mirtbayes.data.responses import Finding
from mirtbayes.data.roles import Roles
from mirtbayes.data.rubric import CovariateRubric
from mirtbayes.data.table import Codebook
from mirtbayes.data.tokens import USUAL_CODE, is_number, label, token
from mirtbayes.data.weights import as_numbers

_NUMERAL = r"[+-]?[\d.,]*\d[.,]?(?:[eE][+-]?\d+)?"
_FEW_VALUES = 12  # whole numbers that may as well be codes
_CATEGORICAL = "categorical= (--categorical)"

type Regressors = dict[Term, np.ndarray]


def read_background(
    roles: Roles, weights: np.ndarray, n_persons: int, missing_codes: frozenset[str]
) -> tuple[Background | None, dict[str, CovariateRubric], list[Finding]]:
    """`missing_codes` are those of the answers."""
    asked = roles.background
    if not asked.variables:
        return None, {}, []
    reader = _Reader(roles, weights, n_persons, missing_codes)
    background = one_group(len(weights))
    if asked.group:
        group, names, _ = reader.groups(asked.group)
        background = Background.of_groups(group, names, asked.group.name)
    regressors: Regressors = {}
    for variable in asked.covariates:
        regressors |= reader.regressors(variable)
    covariates = np.column_stack([np.empty((len(weights), 0)), *regressors.values()])
    return replace(background, covariates=covariates, terms=tuple(regressors)), reader.codings, reader.findings


def one_group(n_rows: int) -> Background:
    return Background.of_groups(np.zeros(n_rows, int), ("all",), "")


class _Cells(NamedTuple):
    name: str
    values: pd.Series
    codebook: Codebook
    is_factor: bool  # typed as categorical, so that its levels have an order of their own


@dataclass
class _Reader:
    roles: Roles
    weights: np.ndarray
    n_persons: int
    missing_codes: frozenset[str]
    findings: list[Finding] = field(default_factory=list)
    codings: dict[str, CovariateRubric] = field(default_factory=dict)

    def groups(self, variable: Variable) -> Levels:
        mend = "Name a column of groups, such as countries or grades. A measurement can be one of the covariates."
        return self._levels(self._cells(variable), "form a group", MAX_GROUPS, mend)

    def regressors(self, variable: Variable) -> Regressors:
        cells = self._cells(variable)
        self.codings[cells.name] = CovariateRubric(missing=cells.codebook.missing)
        numbers = None if self._is_categorical(cells) else self._numbers(cells)
        if numbers is None:
            return self._indicators(cells)
        is_empty = np.isnan(numbers)
        if len(np.unique(numbers[~is_empty])) > 2:
            return self._centred(cells.name, numbers)
        return self._indicators(cells._replace(values=cells.values.astype(object).mask(is_empty)))

    def _cells(self, variable: Variable) -> _Cells:
        table, is_column = self.roles.table, variable.given is None
        values = cells_of(variable, table, self.roles.labels[0], self.roles.n_rows_read)
        codebook = table.codebook(variable.name if is_column else None)
        is_factor = isinstance(values.dtype, pd.CategoricalDtype) and not (is_column and table.untyped)
        return _Cells(variable.name, values, codebook, is_factor)

    def _is_categorical(self, cells: _Cells) -> bool:
        if cells.is_factor or cells.name in self.roles.background.categorical:
            return True
        labels = cells.codebook.typed_labels
        return bool(labels) and all(
            token(text) in labels for text in typed_cells(cells.values, cells.codebook)[1] if text
        )

    def _levels(self, cells: _Cells, the_missing: str, most: int, mend: str) -> Levels:
        places, texts = typed_cells(cells.values, cells.codebook)
        is_empty = np.array([not text for text in texts])[places]
        if is_empty.all():
            raise DataError(f"{cells.name!r} is empty on every row, so it can't be a group or a covariate.")
        self._name_the_missing(cells.name, is_empty, f"{the_missing} of their own, {UNKNOWN!r}")
        levels = levels_of(cells.name, places, texts, cells.codebook, cells.is_factor)
        n_levels = len(levels.names)
        if n_levels > max(self.n_persons / 2, _FEW_VALUES):
            raise DataError(
                f"{cells.name!r} has {n_levels:,} different values among {self.n_persons:,} persons, as an ID or a "
                f"measurement has. {mend}"
            )
        if n_levels > most:
            raise DataError(f"{cells.name!r} has {n_levels:,} different values, and the limit is {most:,}. {mend}")
        self.findings += levels.findings
        return levels

    def _indicators(self, cells: _Cells) -> Regressors:
        mend = "It is read as categorical. Write a quantity as plain numbers, or join the levels into fewer."
        places, names, _ = self._levels(cells, "have a level", MAX_LEVELS, mend)
        self.codings[cells.name] = self.codings[cells.name]._replace(levels=names)
        if len(names) == 1:
            message = f"Set aside the covariate {cells.name}, which is {names[0]} for everyone."
            self.findings.append(Finding("covariate", cells.name, message))
        return {Term(cells.name, level): places == place for place, level in enumerate(names) if place > 0}

    def _numbers(self, cells: _Cells) -> np.ndarray | None:
        """Each row's number, NaN where it has none; or None for a column of words."""
        numbers = numerals(cells.name, cells.values, cells.codebook)
        unread = np.flatnonzero(~np.isfinite(numbers))
        places, texts = typed_cells(cells.values.iloc[unread], cells.codebook)
        if len(numbers) - len(unread) <= np.array([bool(text) for text in texts])[places].sum():
            return None
        is_stray = np.array([bool(text) and token(text) not in self.missing_codes for text in texts])[places]
        if is_stray.any():
            rows, shown = (
                unread[is_stray],
                listed((repr(texts[place][:30]) for place in pd.unique(places[is_stray])), 6),
            )
            raise DataError(
                f"The covariate {cells.name!r} holds {shown} among numbers (first on data row "
                f"{self.roles.table.rows[rows[0]]}). Correct it, name it with missing= (--missing), or, if the "
                f"numbers are codes, name the column with {_CATEGORICAL}."
            )
        numbers[unread] = np.nan
        return self._without_codes(cells.name, numbers)

    def _without_codes(self, name: str, numbers: np.ndarray) -> np.ndarray:
        """An age of 9 is no code, though an answer of 9 may be. So only a number far from the rest counts as one."""
        values = np.unique(numbers[~np.isnan(numbers)])
        whole = [label(value) for value in values[values % 1 == 0].tolist()]
        codes = [float(text) for text in whole if text in self.missing_codes or USUAL_CODE.fullmatch(text)]
        others = np.setdiff1d(values, codes)

        def is_far(code: float) -> bool:
            return len(others) > 1 and max(code - others[-1], others[0] - code) >= max(np.ptp(others), 3)

        for code in filter(is_far, codes):
            if label(code) not in self.missing_codes:
                message = (
                    f"The covariate {name} holds {label(code)}, far from its other values. It is taken as a number. "
                    "If it means that the value is missing, say so with missing= (--missing)."
                )
                self.findings.append(Finding("covariate", name, message))
        gaps = frozenset(text for text in self.missing_codes if not is_number(text) or is_far(float(text)))
        self.codings[name] = CovariateRubric(missing=self.codings[name].missing | gaps)
        return Codebook(missing=gaps).without_missing(numbers)

    def _centred(self, name: str, numbers: np.ndarray) -> Regressors:
        """Those without a value stand at the mean, and a term of their own takes up how they differ."""
        is_empty = np.isnan(numbers)
        known, weights = numbers[~is_empty], self.weights[~is_empty]
        origin = float(np.average(known, weights=weights if weights.any() else None))
        values = np.unique(known)
        if len(values) <= _FEW_VALUES and (values % 1 == 0).all():
            message = (
                f"The covariate {name} is taken as a quantity, with one slope. If {listed(map(label, values), 4)} "
                f"are codes, name it with {_CATEGORICAL}."
            )
            self.findings.append(Finding("covariate", name, message))
        regressors = {Term(name, origin=origin): np.where(is_empty, 0.0, numbers - origin)}
        if is_empty.any():
            indicator = Term(name, UNKNOWN)
            self._name_the_missing(name, is_empty, f"have a mean of their own, by the term {indicator.name}")
            regressors[indicator] = is_empty
        return regressors

    def _name_the_missing(self, name: str, is_empty: np.ndarray, treatment: str) -> None:
        if is_empty.any():
            persons = listed(self.roles.labels[0][is_empty], 5)
            message = f"{is_empty.sum():,} row(s) have no {name}. They are kept, and {treatment}: {persons}."
            self.findings.append(Finding("missing background", name, message))


def numerals(name: str, cells: pd.Series, codebook: Codebook) -> np.ndarray:
    """NaN for any cell that isn't written as a number, or that the file declares missing."""
    if cells.dtype.kind in "iuf":
        numbers = cells.to_numpy(float, copy=True, na_value=np.nan)
    else:
        texts = cells.astype(str).fillna("").str.strip().str.replace("\N{MINUS SIGN}", "-")
        written = texts.where(texts.str.fullmatch(_NUMERAL), "")
        numbers = as_numbers(written, f"Column {name!r}").to_numpy(float, copy=True)
    return codebook.without_missing(numbers)
