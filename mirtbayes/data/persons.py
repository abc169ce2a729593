"""Which columns label the persons, and the labels as they were typed."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from mirtbayes.data.limits import MAX_CATEGORIES
from mirtbayes.data.table import Table
from mirtbayes.data.tokens import is_number, label, usual_reading

_PERSON = r"(person|student|subject|respondent|examinee|candidate|pupil|participant|case|user)"
ID_NAME = re.compile(
    rf"[psu]?id|subj|id[ _]?(stud|person).*|{_PERSON}[ _.]?(id|no|nr|number|name)?|name|unnamed: 0|index"
)
# What pandas and R put before the data when they save their row numbers.
ROW_COUNTERS = ("unnamed: 0", "index", "column1", "x", "...1")
_HEAD = 100
_FEWEST_IDS = 6


def without_row_counters(names: Sequence[str]) -> list[str]:
    return [name for name in names if name.casefold() not in ROW_COUNTERS]


def id_columns(table: Table, among: Collection[str]) -> list[str]:
    """Of the columns named, those that identify persons, a saved row number last."""
    head = table.cells.head(_HEAD)
    cells = head.to_numpy(object)
    # A row that stands twice, ID and all, is no sign that the ID is something else.
    compared = cells[:, head.columns.isin(without_row_counters(table.names))]
    once = cells[~pd.Index(map(repr, compared.tolist())).duplicated()]
    found = [
        name
        for place, name in enumerate(table.names)
        if name in among
        and (_is_named_as_id(name, cells[:, place]) or _differs_on_every_row(once[:, place], is_first=place == 0))
    ]
    return sorted(found, key=lambda name: name.casefold() in ROW_COUNTERS)


def _is_named_as_id(name: str, cells: np.ndarray) -> bool:
    """An item may have such a name too, but not with these cells."""
    if not ID_NAME.fullmatch(name.casefold()):
        return False
    return len(cells) <= 2 or not set(map(usual_reading, cells)) <= {"0", "1", ""}


def _differs_on_every_row(cells: np.ndarray, is_first: bool) -> bool:
    """As text does anywhere, or as whole numbers do in the first column. Many IDs may include a few repeats."""
    if len(set(map(repr, cells))) < _FEWEST_IDS:  # settles an item quickly, and there may be thousands
        return False
    texts = [text for text in map(label, cells) if text]
    n_distinct = len(set(texts))
    if n_distinct < _FEWEST_IDS or n_distinct < len(texts) * (0.9 if n_distinct > MAX_CATEGORIES else 1):
        return False
    textual = not any(is_number(text) and not re.fullmatch(r"0\d+|[1-9]\d{5,}", text) for text in texts)
    return textual or (is_first and all(map(_could_number_a_person, texts)))


def _could_number_a_person(text: str) -> bool:
    """3.12 may be class 3's twelfth pupil. 0.5 and 1.2345 are measurements."""
    return not is_number(text) or bool(re.fullmatch(r"\d+|[1-9]\d*\.\d\d?", text))


def is_labelled(index: pd.Index) -> bool:
    """As opposed to numbered by pandas."""
    return index.names != [None] or index.dtype.kind not in "iu"


def labels_from(table: Table, names: Sequence[str]) -> pd.Index:
    cells = table.with_index_as_columns().cells
    return _joined([as_labels(cells[name]) for name in names])


def _joined(levels: list[pd.Index]) -> pd.Index:
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)


def as_labels(cells: pd.Series) -> pd.Index:
    """Whole numbers stay numbers. Everything else is text, without padding."""
    if cells.dtype.kind in "iuf" and cells.notna().all():
        numbers = cells.to_numpy()
        if numbers.dtype.kind in "iu":
            return pd.Index(numbers, name=cells.name)
        if ((numbers % 1 == 0) & (abs(numbers) < 2**53)).all():
            return pd.Index(numbers.astype(int), name=cells.name)
    if isinstance(cells.dtype, pd.StringDtype):
        return pd.Index(cells.fillna("").str.strip(), dtype=str, name=cells.name)
    texts = [cell.strip() if isinstance(cell, str) else label(cell) for cell in cells.tolist()]
    return pd.Index(texts, dtype=str, name=cells.name)


def with_plain_numbers(labels: pd.Index) -> pd.Index:
    """Labels from a text file as whole numbers, in each level where every one would be written back as typed."""
    return _joined([_as_plain_numbers(labels.get_level_values(level)) for level in range(labels.nlevels)])


def _as_plain_numbers(labels: pd.Index) -> pd.Index:
    if isinstance(labels.dtype, pd.StringDtype) and labels.str.fullmatch(r"0|[1-9][0-9]{0,17}").all():
        return labels.astype("int64[pyarrow]").astype("int64")
    return labels
