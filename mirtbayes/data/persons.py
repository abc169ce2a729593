"""Which columns label the persons, and the labels as they were typed."""

import re
from collections.abc import Sequence

import pandas as pd

from mirtbayes.data.table import Table
from mirtbayes.data.tokens import is_number, label, usual_reading

_PERSON = r"(person|student|subject|respondent|examinee|candidate|pupil|participant|case|user)"
ID_NAME = re.compile(
    rf"[psu]?id|subj|id[ _]?(stud|person).*|{_PERSON}[ _.]?(id|no|nr|number|name)?|name|unnamed: 0|index"
)
# What pandas and R put before the data when they save their row numbers.
ROW_COUNTERS = ("unnamed: 0", "index", "column1", "x", "...1")
_HEAD = 100


def id_columns(table: Table, candidates: Sequence[str]) -> list[str]:
    """Those that identify persons, a saved row number last."""
    head = table.cells.head(_HEAD)
    found = [name for name in candidates if _is_id(name, head)]
    return sorted(found, key=lambda name: name.casefold() in ROW_COUNTERS)


def _is_id(name: str, head: pd.DataFrame) -> bool:
    """Named like an ID and not like answers, or different on every row and either first or text."""
    cells = head[name].tolist()
    if ID_NAME.fullmatch(name.casefold()):
        return len(cells) <= 2 or not set(map(usual_reading, cells)) <= {"0", "1", ""}
    if len(set(map(str, cells))) < 6:
        return False
    texts = [text for text in map(label, cells) if text]
    n_distinct = len(set(texts))
    # Many IDs may include a few repeats, or all be there twice.
    distinct = n_distinct == len(texts) or (n_distinct > 21 and n_distinct >= 0.9 * len(texts))
    doubled = texts == texts[:n_distinct] * 2 or texts[::2] == texts[1::2] == list(dict.fromkeys(texts))
    textual = not any(is_number(text) and not re.fullmatch(r"0\d+|[1-9]\d{5,}", text) for text in texts)
    numbered = name == head.columns[0] and all(map(_could_number_a_person, texts))
    return n_distinct >= 6 and (distinct or doubled) and (textual or numbered)


def _could_number_a_person(text: str) -> bool:
    """3.12 may be class 3's twelfth pupil. 0.5 and 1.2345 are measurements."""
    return not is_number(text) or bool(re.fullmatch(r"\d+|[1-9]\d*\.\d\d?", text))


def is_labelled(index: pd.Index) -> bool:
    """As opposed to numbered by pandas."""
    return index.names != [None] or index.dtype.kind not in "iu"


def labels_from(table: Table, names: Sequence[str]) -> pd.Index:
    levels = [as_labels(table.cells[name]) for name in names]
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
    """Labels from a text file as whole numbers, if every one would be written back as it was typed."""
    if isinstance(labels, pd.MultiIndex):
        levels = [with_plain_numbers(labels.get_level_values(level)) for level in range(labels.nlevels)]
        return pd.MultiIndex.from_arrays(levels)
    if isinstance(labels.dtype, pd.StringDtype) and labels.str.fullmatch(r"0|[1-9][0-9]{0,17}").all():
        return labels.astype("int64[pyarrow]").astype("int64")
    return labels
