"""New persons' groups and covariates, matched by name to the calibration's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mirtbayes.data.background import Background, Term
from mirtbayes.data.background_reading import numerals
from mirtbayes.data.booklets import nearest_booklets
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.levels import UNKNOWN
from mirtbayes.data.new_tables import BackgroundCells
from mirtbayes.data.notes import naming
from mirtbayes.data.responses import Responses
from mirtbayes.data.rubric import CovariateRubric, Rubric
from mirtbayes.data.table import Codebook, distinct_cells
from mirtbayes.data.tokens import USUALLY_MISSING, label, plain_spelling, token


def match_background(
    new: Responses, cells: BackgroundCells, calibration: Responses, rubric: Rubric, missing_codes: frozenset[str]
) -> Responses:
    """`new` with the calibration's groups and terms. `missing_codes` add to the calibration's."""
    if (model := calibration.background) is None:
        return new
    findings = list(new.findings)
    regressors: dict[Term, np.ndarray] = {}
    for name in dict.fromkeys(term.column for term in model.terms):
        terms = [term for term in model.terms if term.column == name]
        if name not in cells:
            raise DataError(
                f"The model regresses the abilities on {name!r}, which these data don't have. Add that column, or "
                "give its values as covariates= in fit.read_responses."
            )
        if name not in rubric.covariates:
            raise DataError(f"The model doesn't record how {name!r} was read. Fit it again, from mb.read_responses.")
        coding = rubric.covariates[name]
        gaps = coding.missing | cells[name][1].missing
        if coding.levels:
            places = _places(name, *cells[name], coding.levels, gaps, missing_codes)
            regressors |= {term: places == coding.levels.index(term.level or "") for term in terms}
            continue
        numbers = _numbers(name, *cells[name], gaps | missing_codes)
        is_empty = np.isnan(numbers)
        regressors |= {term: is_empty if term.level else np.where(is_empty, 0, numbers - term.origin) for term in terms}
        if Term(name, UNKNOWN) not in terms:
            message = f"These have no {name}, so they stand at the calibration's mean"
            findings += naming("missing background", new.persons[is_empty], message)
    covariates = np.column_stack([np.empty((len(new.values), 0)), *(regressors[term] for term in model.terms)])
    background = replace(model, group=_groups(new, cells, model, missing_codes), covariates=covariates)
    return replace(new, background=background, findings=tuple(findings))


def _groups(new: Responses, cells: BackgroundCells, model: Background, missing_codes: frozenset[str]) -> np.ndarray:
    column, names = model.group_column, model.group_names
    if model.booklets:
        return nearest_booklets(new, [model.booklets[name] for name in names])
    if not column:
        return np.zeros(len(new.values), int)
    if column not in cells:
        raise DataError(
            f"The model has groups by {column!r} ({listed(names)}), and these data don't say whose is which. Add that "
            "column, or give group= in fit.read_responses (--group): another column, or the one group that all are in."
        )
    return _places(column, *cells[column], names, cells[column][1].missing, missing_codes)


def _places(
    name: str, cells: pd.Series, codebook: Codebook, levels: Sequence[str], *gaps: frozenset[str]
) -> np.ndarray:
    """Each row's place among the calibration's `levels`, by its text or its value label."""
    place_of = {plain_spelling(level): place for place, level in enumerate(levels)}
    no_value = USUALLY_MISSING.union(*gaps)

    def place(text: str) -> int:
        spellings = [codebook.typed_labels.get(token(text), text), text, *[UNKNOWN] * (token(text) in no_value)]
        return next((place_of[plain] for plain in map(plain_spelling, spellings) if plain in place_of), -1)

    rows, distinct = distinct_cells(cells)
    texts = [*map(label, distinct), ""]
    places = np.array([place(text) for text in texts])[rows]
    if (places < 0).any():
        unknown = listed(repr(texts[row]) if texts[row] else "an empty cell" for row in pd.unique(rows[places < 0]))
        raise DataError(
            f"{name!r} holds {unknown}, which the calibration didn't have. The model knows {listed(levels, 12)}. "
            "Correct those rows, or leave them out with where= in fit.read_responses (--where)."
        )
    return places


def _numbers(name: str, cells: pd.Series, codebook: Codebook, gaps: frozenset[str]) -> np.ndarray:
    numbers = numerals(name, cells, codebook)
    unread = set(map(token, cells[~np.isfinite(numbers)].unique().tolist()))
    if strays := unread - gaps - USUALLY_MISSING - {token(UNKNOWN)}:
        raise DataError(
            f"The covariate {name!r} is a quantity, and holds {listed(map(repr, sorted(strays)), 6)}. Correct it, or "
            "name it with missing= in fit.read_responses (--missing)."
        )
    return Codebook(missing=gaps).without_missing(numbers)


def background_as_cells(new: Responses, calibration: Responses) -> BackgroundCells:
    """The columns that `new` was read from, since its terms have origins and reference levels of their own."""
    own, model = new.background, calibration.background
    if own is None or model is None:
        return {}
    cells = {}
    if own.group_column:
        cells[model.group_column] = pd.Series(pd.Categorical.from_codes(own.group, list(own.group_names)))
    for name, coding in new.rubric.covariates.items() if new.rubric else ():
        terms = {term: values for term, values in zip(own.terms, own.covariates.T) if term.column == name}
        if (values := _covariate_as_cells(name, terms, coding, len(own.group))) is not None:
            cells[name] = values
    return {name: (values, Codebook()) for name, values in cells.items()}


def _covariate_as_cells(
    name: str, terms: dict[Term, np.ndarray], coding: CovariateRubric, n_persons: int
) -> pd.Series | None:
    """None where screening has set aside a term that is needed."""
    if coding.levels:
        if len(terms) < len(coding.levels) - 1:
            return None
        places = np.zeros(n_persons, int)
        for term, is_at_level in terms.items():
            places[is_at_level > 0] = coding.levels.index(term.level or "")
        return pd.Series(pd.Categorical.from_codes(places, list(coding.levels)))
    numbers = [values + term.origin for term, values in terms.items() if term.level is None]
    is_empty = terms.get(Term(name, UNKNOWN), np.zeros(n_persons)) > 0
    return pd.Series(numbers[0]).mask(is_empty) if numbers else None
