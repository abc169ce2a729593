"""Rows that aren't persons, or aren't wanted: the key, totals, repeats, and what `where` leaves out."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute

from mirtbayes.data.columns import select
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.limits import MAX_CATEGORIES
from mirtbayes.data.notes import naming
from mirtbayes.data.persons import ROW_COUNTERS, is_labelled, without_row_counters
from mirtbayes.data.responses import Finding
from mirtbayes.data.table import Column, Table, holds, repeated_rows
from mirtbayes.data.tokens import USUALLY_MISSING, as_list, is_number, label, token


def _made_of(words: str, fillers: str) -> str:
    """A pattern for labels with one of the words, and nothing but such words and fillers."""
    between = r"[\s\xa0_.:*#()\[\]<>/=-]*"
    return f"{between}(?:(?:{fillers}){between})*(?:{words})(?:{between}(?:{words}|{fillers}))*{between}"


_KEY_LABEL = _made_of(
    r"keys?(?:[ _]?\d+|[ _]\w)?|keyed|answers?|correct|solutions?|master|antworten|lösung|lösungen|musterlösung"
    "|schlüssel|clave|respuestas|corrigé|réponses|gabarito|antwoorden|sleutel|facit|fasit|ключ|答案",
    "the|row|scoring|sheet|test|exam|item|responses?|options?|model|official|right|teacher|instructor"
    r"|ans|bonnes|correctas|richtige|(?:form|version|v)[ _]?\w|0+",
)
_SUMMARY_WORDS = (
    "totals?|subtotal|sum|averages?|avg|means?|median|max|maximum|maxima|min|minimum|possible|out of|stdev|std"
    "|deviation|variance|difficulty|facility|p.?value|percent|percentage|%|summe|gesamt|mittelwert|moyenne|promedio"
    "|mode|highest|lowest|full marks|points|weights?|punkte|punktzahl|durchschnitt"
)
_SUMMARY_LABEL = _made_of(
    _SUMMARY_WORDS,
    "class|overall|grand|item|column|group|scores?|point|pts|marks?|available|correct|of|the|all|standard|dev",
)
_FIRST_ROWS, _LAST_ROWS = 3, 8  # where a row is looked at even if its label says nothing


def chosen_by(table: Table, where: Any) -> tuple[Table, list[str]]:
    """The rows that meet every condition, and the columns that the conditions are on."""
    if not isinstance(where, Mapping | None):
        raise DataError("where takes a mapping of columns to the values to keep, such as {'wave': 1}.")
    used = []
    for given_name, wanted in (where or {}).items():
        searched = table.with_index_as_columns()
        used.append(select(searched.names, given_name, "where")[0])
        table = table.keep(np.any([_rows_with(searched, used[-1], value) for value in as_list(wanted) or [None]], 0))
    return table, used


def _rows_with(table: Table, name: str, value: Any) -> np.ndarray:
    """As typed first, since 1.1 and 1.10 may be two classes; then in any spelling, or by value label."""
    column = table.column(name)
    codes = column.codebook.codes_named(frozenset([token(value)]))
    for found in holds(table.cells[name], label(value)), np.isin(column.tokens, list(codes))[column.places]:
        if found.any():
            return found
    present = listed(map(repr, dict.fromkeys(map(label, table.cells[name]))))
    raise DataError(f"where asks for {name} = {value!r}, which no row has. The rows have {present}.")


def _levels(labels: Sequence[pd.Index]) -> list[pd.Index]:
    return [index.get_level_values(level) for index in labels for level in range(index.nlevels)]


def _labelled(labels: Sequence[pd.Index], pattern: str) -> np.ndarray:
    """The rows with a label, at any level, in which the pattern is found."""
    found = np.zeros(len(labels[0]), bool)
    for level in _levels(labels):
        if level.dtype.kind == "O":
            texts = pa.array(level.astype(str).fillna(""))
            found |= np.asarray(pyarrow.compute.match_substring_regex(texts, pattern, ignore_case=True))
    return found


def find_key_row(labels: Sequence[pd.Index], key_row: int | str) -> int:
    """`labels` holds the persons' labels, then those of any other ID column."""
    wanted = label(key_row)
    if re.fullmatch(r"[1-9]\d*", wanted) and int(wanted) <= len(labels[0]):
        return int(wanted) - 1
    found = _labelled([level.astype(str) for level in _levels(labels)], f"^{re.escape(wanted)}$")
    if found.sum() != 1:
        raise DataError(f"key_row is {key_row!r}, which is neither a row number nor the ID of exactly one row.")
    return int(found.argmax())


def labelled_as_summary(labels: Sequence[pd.Index]) -> np.ndarray:
    return _labelled(labels, f"^{_SUMMARY_LABEL}$")


def labelled_as_key(labels: Sequence[pd.Index]) -> np.ndarray:
    return _labelled(labels, f"^{_KEY_LABEL}$")


def summaries(labels: Sequence[pd.Index], columns: Sequence[Column], codes: frozenset[str]) -> np.ndarray:
    """Totals, averages and maxima: labelled as such, or full of values that no person has."""
    hinted = _labelled(labels, rf"\b(?:{_SUMMARY_WORDS}|n|count|sd)\b|%")
    at_an_end = np.zeros_like(hinted)
    at_an_end[:_FIRST_ROWS] = at_an_end[-_LAST_ROWS:] = True
    found = labelled_as_summary(labels)
    for given_name, extreme in ("max", max), ("min", min):  # also the names of persons
        for row in np.flatnonzero(_labelled(labels, f"^{given_name}$")).tolist():
            found[row] = at_an_end[row] and all(_is_extreme(column, row, extreme, codes) for column in columns)
    rows = np.flatnonzero(hinted | at_an_end)
    if len(found) - len(rows) >= 10:
        # One or two new values throughout may be a person's unnamed codes, unless the label hints otherwise.
        found[rows] |= _n_new_values(rows, columns, codes) >= np.where(hinted[rows], 1, 3)
    return found


def without_id_or_answer(persons: pd.Index, columns: Sequence[Column]) -> np.ndarray:
    """Such as a rule of dashes under the header."""
    rows = np.flatnonzero(np.all([_labelled([level], "^-*$") for level in _levels([persons])], axis=0))
    for column in columns:
        rows = rows[np.array([text in USUALLY_MISSING for text in column.tokens])[column.places[rows]]]
    found = np.zeros(len(persons), bool)
    found[rows] = True
    return found


def _is_extreme(column: Column, row: int, extreme: Any, codes: frozenset[str]) -> bool:
    scores = [float(text) for text in column.tally if is_number(text) and text not in codes]
    return not scores or (is_number(column.at(row)) and float(column.at(row)) == extreme(scores))


def _n_new_values(rows: np.ndarray, columns: Sequence[Column], codes: frozenset[str]) -> np.ndarray:
    """For each row that is mostly values which no other row has, the number of different ones. Otherwise 0."""
    of_others = [column.tally - Counter(column.at(row) for row in rows) for column in columns]
    # Free text and measurements are new on every row, so only columns of few values tell.
    telling = [(column, tally) for column, tally in zip(columns, of_others) if len(tally) <= MAX_CATEGORIES]
    known = set(codes).union(*(tally for _, tally in telling))
    counts = np.zeros(len(rows), int)
    for place, row in enumerate(rows):
        filled = [text for column, _ in telling if (text := column.at(row)) not in USUALLY_MISSING]
        new = [text for text in filled if text not in known]
        if 2 * len(filled) >= len(columns) and len(new) >= 0.6 * len(filled):
            counts[place] = len(set(new))
    return counts


def repeats(table: Table, persons: pd.Index, among: np.ndarray) -> tuple[np.ndarray, list[Finding]]:
    """The rows that repeat an earlier one with its ID. An ID that comes again with other cells is only named."""
    repeated = np.zeros(len(persons), bool)
    if not is_labelled(persons) or persons.is_unique:
        return repeated, []
    rows = np.flatnonzero(persons.duplicated(keep=False) & among & ~persons.to_flat_index().isin([""]))
    same = repeated_rows(table.cells[without_row_counters(table.names)].take(rows), pd.factorize(persons[rows])[0])
    if str(persons.name).casefold() in ROW_COUNTERS and 2 * same.sum() < len(rows):
        return repeated, []  # row numbers start again in each of several joined tables
    repeated[rows[same]] = True
    others = persons[rows[~same]]
    shared = others[others.duplicated()].unique()
    set_aside = f"Set aside {same.sum():,} row(s) that repeat an earlier row, ID and all"
    kept = f"{len(shared):,} ID(s) stand on several rows that differ, and each row is kept as a person"
    return repeated, naming("repeated", persons[repeated], set_aside, 5) + naming("repeated ID", shared, kept, 5)


def doubled(values: np.ndarray) -> list[Finding]:
    """Without IDs nothing proves that two rows are one person, so a table that comes twice is only named."""
    half = len(values) // 2
    if half < 10 or any(not np.array_equal(values[:n], values[half : half + n]) for n in (10, half)):
        return []
    message = (
        f"The last {half:,} rows repeat the first {half:,}. If the table was appended to itself, remove them: "
        "persons counted twice invent dimensions."
    )
    return [Finding("repeated", "rows", message)]
