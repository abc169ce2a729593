"""`read_responses`: from whatever the user has to scored responses."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mirtbayes.data import columns as roles
from mirtbayes.data.counting import distinct_rows
from mirtbayes.data.errors import DataError, listed, require_choice
from mirtbayes.data.keys import resolve_key
from mirtbayes.data.limits import check_size
from mirtbayes.data.responses import Finding, Responses, effective_weights
from mirtbayes.data.scoring import Scheme, likely_miskeyed
from mirtbayes.data.sources import from_file, from_memory, is_path
from mirtbayes.data.tokens import as_list, label, token, tokenise

_COUNT_NAME = re.compile(r"n|counts?|freq|frequency")


def read_responses(
    source: Any,
    *,
    items: Any = None,
    drop: Any = None,
    key: Any = None,
    key_row: int | str | None = None,
    ordered: Any = None,
    reverse: Any = None,
    missing: Any = None,
    omit: Any = None,
    cut: float | None = None,
    weights: Any = None,
    weight_kind: str | None = None,
    person: str | None = None,
    long: Any = None,
    id_width: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Responses:
    """Read and score a table of answers.

    Parameters
    ----------
    source
        A CSV, TSV, fixed-width, xlsx, SPSS, Stata or Parquet file; or a pandas, Polars, NumPy or xarray table.
    items, drop
        Columns to use and to leave out: names, patterns such as ``"M*"``, or ranges such as ``"Q1:Q20"``.
    key, key_row
        The right options: a file, a string, a list or a mapping; or the ID or number of the row that has them.
    missing, omit
        Codes to leave missing, such as not reached, and codes to score wrong.
    cut
        The least partial-credit score that counts as right.
    weights, weight_kind
        A column or an array, and whether it holds ``"frequency"`` or ``"sampling"`` weights.
    person
        The column of person labels, where it isn't obvious.
    long
        The person, item and response columns of a table with a row for each answer.
    id_width, sheet, encoding
        For fixed-width files, workbooks and text, where the file doesn't make them plain.

    Raises
    ------
    DataError
        Listing every column that can't be read as stated, with the option that mends it.

    Examples
    --------
    >>> read_responses({"q1": ["a", "B", "9"], "q2": ["C", "c", "A"]}, key="BC", missing=9).values.tolist()
    [[0, 1], [1, 1], [-1, 0]]
    """
    missing_codes, omit_codes = (frozenset(map(token, as_list(codes))) for codes in (missing, omit))
    if both := missing_codes & omit_codes:
        raise DataError(f"{listed(both)} is given as missing and as an omit. Choose one.")
    if cut is not None and (cut <= 0 or key is not None or key_row is not None):
        raise DataError("cut must be above 0, and is for scores: it can't go with a key.")
    if is_path(source):
        table = from_file(Path(source), sheet, encoding, id_width, omit_codes, items is drop is long is weights is None)
    else:
        table = from_memory(source)
    if table.empty:
        raise DataError("The table is empty. It needs a row for each person and a column for each item.")
    hint = as_list(table.attrs.get("hint"))
    table = roles.named(table)
    weight_column = roles.select(list(table), weights, "weights")[0] if isinstance(weights, str) else None
    if long_roles := roles.long_columns(list(table), long):
        table = roles.widen(table, long_roles, weight_column)
    elif is_path(source) and isinstance(table.index, pd.RangeIndex):
        table.index += 1
    names = list(table)
    unwanted = {*roles.select(names, drop, "drop"), weight_column}
    chosen = [
        name for name in (names if items is None else roles.select(names, items, "items")) if name not in unwanted
    ]
    problems = roles.repeated_names(names, chosen)
    table = table if table.columns.is_unique else table.loc[:, ~table.columns.duplicated()]
    check_size(len(table), len(chosen) - 1)  # now, before any column is looked at; one may yet be an ID

    candidates = [name for name in table if name not in unwanted and not long_roles]
    ids = roles.select(names, person, "person") + [
        name for name in candidates if roles.is_id(name, table[name], name == names[0])
    ]
    persons = pd.Index(table[ids[0]], name=ids[0]) if ids else table.index
    chosen = [name for name in dict.fromkeys(chosen) if name not in ids]
    findings = [Finding("column", name, f"Column {name} identifies persons and is not an item.") for name in ids]
    check_size(len(table), len(chosen))

    if (row := _key_row(persons, key_row, automatic=key is None)) is not None:
        key = {name: table[name].iloc[row] for name in chosen} if key is None else key
        table, persons = table.iloc[np.arange(len(table)) != row], persons.delete(row)
    rated = [] if isinstance(ordered, bool) else roles.select(names, ordered, "ordered")
    answer_key = None if key is None else resolve_key(key, [name for name in chosen if name not in rated], names)
    rated = [name for name in chosen if name not in (answer_key or ()) and (ordered is True or name in rated)]
    if answer_key is not None and (unkeyed := [name for name in chosen if name not in [*answer_key, *rated]]):
        findings.append(Finding("column", listed(unkeyed), f"Not in the key, so left out: {listed(unkeyed, 20)}."))
        chosen = [name for name in chosen if name not in unkeyed]
    if not chosen or table.empty:
        raise DataError("No answers are left once the ID, the key and the dropped columns are taken out.")

    scheme = Scheme(answer_key, missing_codes, omit_codes, cut)
    columns = {name: tokenise(table[name]) for name in chosen}
    ratings = {name: columns.pop(name) for name in rated}
    turned = set(roles.select(names, reverse, "reverse"))
    if problems := problems + scheme.problems(columns) + scheme.rating_problems(ratings, items is None):
        raise DataError("\n".join(problems + hint))
    scored = scheme.score_all(columns, ratings, turned)
    scores = np.ascontiguousarray(np.array([scored[name][0] for name in chosen], np.int8).T)
    n_options = None
    if answer_key is not None:
        findings += likely_miskeyed(scheme, columns, scores[:, [name in columns for name in chosen]])
        # Two codes are as likely to be scores as true and false, so they say nothing about guessing.
        n_options = tuple(
            n if name in columns and (n := len(scheme.answers(columns[name]))) > 2 else 0 for name in chosen
        )
    sources = tuple(Path(path).resolve() for path in (source, key) if is_path(path) and os.path.isfile(path))
    weighing = _weights(table[weight_column] if weight_column else weights, weight_kind, scores)
    return Responses(
        values=scores,
        items=tuple(chosen),
        scales=tuple(scored[name][1] for name in chosen),
        persons=persons,
        weights=effective_weights(*weighing),
        columns=tuple(chosen),
        weight_kind=weighing[1],
        n_options=n_options,
        findings=tuple(findings),
        sources=sources,
    )


def _key_row(persons: pd.Index, key_row: int | str | None, automatic: bool) -> int | None:
    if key_row is None and (not automatic or persons.dtype.kind in "iuf"):
        return None
    wanted = label("key" if key_row is None else key_row).casefold()
    if wanted.isdigit() and 1 <= int(wanted) <= len(persons):
        return int(wanted) - 1
    (rows,) = np.nonzero(persons.astype(str).str.strip().str.lower() == wanted)
    if key_row is not None and len(rows) != 1:
        raise DataError(f"key_row is {key_row!r}, which is neither a row number nor the ID of exactly one row.")
    return int(rows[0]) if len(rows) else None


def _weights(given: Any, kind: str | None, scores: np.ndarray) -> tuple[np.ndarray, str]:
    if given is None:
        return np.ones(len(scores)), "frequency"
    column = pd.Series(given)
    name = "weights" if column.name is None else f"Column {column.name!r}"
    if len(column) != len(scores):
        raise DataError(f"There are {len(column)} weights for {len(scores)} rows.")
    numeric = column if column.dtype.kind in "iuf" else pd.to_numeric(column.map(token), errors="coerce")
    weights = numeric.to_numpy(float, copy=True, na_value=np.nan)
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any() or not weights.any():
        raise DataError(
            f"{name} holds {label(column.iloc[bad.argmax()])!r} on data row {bad.argmax() + 1}. "
            "Every weight must be a number of 0 or more, and some must be above 0."
        )
    whole = (weights == np.rint(weights)).all()
    if kind is not None:
        require_choice("weight_kind", kind, ("frequency", "sampling"))
        if kind == "frequency" and not whole:
            raise DataError(f"{name} has fractions, so it can't count rows. Use weight_kind='sampling'.")
    elif not whole:
        kind = "sampling"
    else:
        n_rows, n_items = scores.shape
        pattern_table = (
            2 ** min(n_items, 40) <= 2 * n_rows and len(distinct_rows((scores == 1).view(np.int8))[0]) == n_rows
        )
        counts = pattern_table or weights.max() == 1 or _COUNT_NAME.fullmatch(str(column.name).casefold())
        kind = "frequency" if counts else "unknown"
    if kind == "frequency":
        check_size(int(weights.sum()), 1)
    return weights, kind
