"""`read_responses`: cells as they were stored, then the roles of columns and rows, then each answer's score."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mirtbayes.data import diagnosis, distractors, roles, rows
from mirtbayes.data.answers import Answers, Codes, Key
from mirtbayes.data.background_reading import read_background
from mirtbayes.data.door import public
from mirtbayes.data.errors import DataError
from mirtbayes.data.file_options import FileOptions
from mirtbayes.data.item_table import ItemTable, read_item_table
from mirtbayes.data.notes import naming
from mirtbayes.data.omits import settle_omits
from mirtbayes.data.reading_record import Reading
from mirtbayes.data.responses import Responses, effective_weights
from mirtbayes.data.rubric import Layout, Rubric
from mirtbayes.data.schemes import Instructions, make_scheme
from mirtbayes.data.scoring import make_rubrics, score
from mirtbayes.data.sources import existing_file, from_file, from_memory, is_path
from mirtbayes.data.weights import kind_of, read_weights

type FilePath = str | os.PathLike[str]
type Names = str | int | Iterable[str | int]
type Code = str | float
type Group = str | ArrayLike | None
type Covariates = Names | pd.DataFrame | Mapping[str, ArrayLike] | None


@public
def read_responses(
    source: FilePath | pd.DataFrame | ArrayLike | Mapping[str, Any],
    *,
    items: Names | None = None,
    drop: Names | None = None,
    where: Mapping[str, Code | Iterable[Code]] | None = None,
    key: FilePath | Iterable[Code | Iterable[Code]] | Mapping[str, Code | Iterable[Code]] | int | None = None,
    key_row: int | str | None = None,
    ordered: bool | Names | Mapping[str, Sequence[float]] | None = None,
    reverse: Names | None = None,
    cut: float | None = None,
    missing: Code | Iterable[Code] | None = None,
    omit: Code | Iterable[Code] | None = None,
    not_reached: bool = False,
    item_info: FilePath | pd.DataFrame | None = None,
    weights: str | ArrayLike | None = None,
    weight_kind: Literal["frequency", "sampling"] | None = None,
    group: Group = None,
    covariates: Covariates = None,
    categorical: Names | None = None,
    person: str | Sequence[str] | None = None,
    long: Sequence[str] | None = None,
    layout: Literal["fixed", "delimited"] | None = None,
    id_width: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Responses:
    """Read and score a table of answers.

    Parameters
    ----------
    source : path or table
        Text (delimited, fixed-width or JSON Lines, compressed or not), a workbook, an SPSS, Stata or SAS file, or
        Parquet; or a pandas, Polars, NumPy or xarray table.
    items, drop : str or list of str, optional
        Columns to use and to leave out: names, patterns such as ``"M*"``, or ranges such as ``"Q1:Q20"``.
    where : dict, optional
        The rows to keep, by the value or values that a column must have, as in ``{"wave": 1}``.
    key : path, str, list or dict, optional
        The right options. ``["C", "D"]`` or ``"C|D"`` gives an item several.
    key_row : int or str, optional
        The number or ID of the row that holds the key, if its label doesn't say so.
    ordered : bool, str, list of str or dict, optional
        Columns of ratings or partial credit. True means all that have no key. A mapping such as
        ``{"Q*": (0, 10)}`` also states their scale.
    reverse : str or list of str, optional
        Items to turn round: lowest + highest - score.
    cut : float, optional
        The least score or rating that counts as right, in columns that are neither keyed nor ordered.
    missing, omit : code or list of codes, optional
        Codes to leave missing, and codes to score wrong or lowest. ``""`` is an empty cell.
    not_reached : bool, default False
        Leave the omits after each person's last answer missing.
    item_info : path or DataFrame, optional
        A row for each item, with any of its key, testlet, subscale, format, number of options and points.
    weights : str or array, optional
        The persons' weights, or the column that has them.
    weight_kind : {"frequency", "sampling"}, optional
        Whether the weights count rows. Needed only where they are whole numbers that could be either.
    group : str or array, optional
        The persons' groups, or the column that has them. In sorted order, the first is the reference.
    covariates : str, list of str, DataFrame or dict, optional
        Columns to regress the abilities on, or their values by name. Text, and numbers with only two values, are
        categorical.
    categorical : str or list of str, optional
        Covariates whose numbers are codes, not quantities. They need not be named in `covariates` too.
    person : str or list of str, optional
        The column of person labels, or several that label them together, where it isn't obvious.
    long : three str, optional
        The person, item and response columns of a table with a row for each answer.
    layout : {"fixed", "delimited"}, optional
        Whether a text file has one character for each answer, or a separator between answers.
    id_width : int, optional
        The number of characters before the answers in a fixed-width file.
    sheet, encoding : str, optional
        Of a workbook and of text, where the file doesn't make them plain.

    Returns
    -------
    Responses
        Each answer's category, the scores that the categories stand for, and the labels as they were typed.
        Its ``findings`` name whatever was set aside or looks doubtful.

    Raises
    ------
    DataError
        Listing every column that can't be read as stated, with the option that mends it.

    Examples
    --------
    >>> read_responses({"q1": ["a", "B", "9"], "q2": ["C", "c", "A"]}, key="BC", missing=9).values.tolist()
    [[0, 1], [1, 1], [-1, 0]]
    >>> read_responses({"q1": [1, 2, 3], "q2": [3, 3, 2]}, ordered=True, reverse="q2").scales
    ((1, 2, 3), (1, 2, 3))
    """
    arguments = {name: value for name, value in locals().items() if name != "source"}
    codes = Codes.of(missing, omit)
    choices = items, drop, where, long, weights, item_info, key, group, covariates, categorical
    uses_everything = all(option is None for option in choices)
    options = FileOptions(sheet, encoding, layout, id_width, uses_everything)
    table = from_file(Path(source), options) if isinstance(source, str | os.PathLike) else from_memory(source)

    found = roles.of_columns(table, arguments)
    found, row_key = roles.of_rows(found, key_row, codes.missing | codes.omit)
    table = found.table
    if not found.items or table.cells.empty:
        raise DataError(f"No answers are left once the ID, the key and the dropped columns are taken out. {table.hint}")

    item_table = ItemTable() if item_info is None else read_item_table(item_info, list(found.items))
    told = Instructions(key, row_key, item_table, ordered, reverse, cut, codes, chose_items=items is not None)
    scheme, answers, findings = make_scheme(found.items, table.names, told)
    if problems := found.problems + diagnosis.problems(answers, scheme, table.rows):
        raise DataError("\n".join([*problems, table.hint]).strip())
    rubrics, of_scoring = make_rubrics(answers, scheme)
    by_item = score(answers, rubrics)
    findings += of_scoring + codes.unmatched({item: found.items[item] for item in answers})

    person_weights, kind = np.ones(len(table.rows)), "frequency"
    if weights is not None:
        person_weights, name = read_weights(table, found.weight, weights, found.n_rows_read)
        kind = kind_of(person_weights, name, found.weight or getattr(weights, "name", None), weight_kind, by_item.T)
    n_persons = round(person_weights.sum()) if kind == "frequency" else len(person_weights)
    background, codings, of_background = read_background(found, person_weights, n_persons, codes.missing)
    findings += of_background + settle_omits(by_item, person_weights, not_reached)
    if scheme.key:
        findings += distractors.keys_nobody_chose(answers, scheme.key)
        findings += distractors.gaps_that_may_be_options(answers, scheme.key, codes.missing | codes.omit)
        findings += distractors.near_misses(answers, scheme.key)
        findings += distractors.likely_miskeyed(answers, scheme.key, by_item)
    if item_info is not None:
        unlisted = [item for item in answers if item not in item_table.items]
        findings += naming("item table", unlisted, "Not in the item table, yet read as items")

    values = np.ascontiguousarray(by_item.T)
    return Responses(
        values=values,
        items=tuple(answers),
        scales=tuple(rubric.scale for rubric in rubrics.values()),
        persons=found.labels[0],
        weights=effective_weights(person_weights, kind),
        columns=tuple(answers),
        weight_kind=kind,
        n_options=_n_options(answers, scheme.key, item_table),
        findings=(*table.findings, *item_table.findings, *findings, *rows.doubled(values)),
        sources=tuple(path.resolve() for path in map(existing_file, (source, key, item_info)) if path),
        item_info=None if item_info is None else item_table.info(list(answers)),
        background=background,
        reading=Reading.of(source, arguments),
        rubric=Rubric(rubrics, codings, _layout(found, answers, source, options), not_reached),
    )


def _layout(found: roles.Roles, answers: Mapping[str, Answers], source: Any, options: FileOptions) -> Layout:
    columns = [*found.table.names, *(name for name in found.table.cells.index.names if isinstance(name, str))]
    return replace(
        found.layout,
        other_columns=tuple(name for name in dict.fromkeys(columns) if name not in answers),
        suffix=Path(source).suffix.lower() if is_path(source) else None,
        text_layout=options.layout,
        id_width=options.id_width,
        encoding=options.encoding,
    )


def _n_options(answers: Mapping[str, Answers], key: Key, item_table: ItemTable) -> tuple[int, ...] | None:
    """As the item table says, or as many as persons chose; 0 where it is unknown."""
    if not key and not item_table.options:
        return None
    formats = item_table.described.get("format", {})
    # Two codes are as likely to be scores as true and false, so they say nothing about guessing.
    chosen = {item: n for item in key if (n := len(answers[item].tally)) > 2 and formats.get(item) != "constructed"}
    return tuple(item_table.options.get(item, chosen.get(item, 0)) for item in answers)
