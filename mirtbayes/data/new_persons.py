"""New persons' answers, scored as the calibration's were. No key, scale or code is inferred from them."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mirtbayes.data import rows
from mirtbayes.data.answers import Codes
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.file_options import FileOptions
from mirtbayes.data.new_background import background_as_cells, match_background
from mirtbayes.data.new_tables import NewTable, match_names, open_table
from mirtbayes.data.notes import naming
from mirtbayes.data.omits import settle_omits
from mirtbayes.data.persons import with_plain_numbers
from mirtbayes.data.reading_record import Reading
from mirtbayes.data.responses import RIGHT_OR_WRONG, Finding, Responses
from mirtbayes.data.rubric import MISSING, OMITTED, ItemRubric, Rubric, Scale
from mirtbayes.data.sources import existing_file
from mirtbayes.data.table import Column
from mirtbayes.data.tokens import label

_UNKNOWN = -3
_MOST_NAMED = 40
_BLOCK = 5000  # persons


def rubric_of(calibration: Responses) -> Rubric:
    """Answers that came without one, as from release 0.1.0, take the scores themselves."""
    if calibration.rubric:
        return calibration.rubric
    scales = dict.fromkeys(calibration.columns, RIGHT_OR_WRONG) | dict(zip(calibration.items, calibration.scales))
    return Rubric({item: ItemRubric.as_scored(scale) for item, scale in scales.items()})


def read_new_persons(source: Any, calibration: Responses, given: Mapping[str, Any]) -> Responses:
    """`given` has any of the arguments of `Fit.read_responses`."""
    rubric, codes = rubric_of(calibration), Codes.of(given.get("missing"), given.get("omit"))
    options = FileOptions(given.get("sheet"), given.get("encoding"), given.get("layout"), given.get("id_width"))
    new = NewTable.of(open_table(source, rubric, calibration.items, options), rubric, calibration.background, given)
    scored, file = _score(new, calibration, codes, given.get("key_row")), existing_file(source)
    return replace(scored, sources=(file.resolve(),) if file else (), reading=Reading.of(source, given))


def as_new_persons(data: Any, calibration: Responses) -> Responses:
    """Any data, with the calibration's items, categories and terms. The caller is warned of what was found."""
    is_read = isinstance(data, Responses)
    new = _match_responses(data, calibration) if is_read else read_new_persons(data, calibration, {})
    for finding in new.findings:
        if not (is_read and finding in data.findings):
            warnings.warn(finding.message, skip_file_prefixes=(str(Path(__file__).parents[1]),))  # noqa: B028
    return new


def _score(new: NewTable, calibration: Responses, codes: Codes, key_row: int | str | None) -> Responses:
    """With the calibration's items and categories. `codes` add to the calibration's."""
    rubric = rubric_of(calibration)
    # An item that was set aside still shows how far a person got.
    read = [item for item in rubric.items if item in new.items and (rubric.not_reached or item in calibration.items)]
    columns = {item: new.column(item) for item in read}
    lookups = {item: _lookup(column, rubric.items[item], codes) for item, column in columns.items()}
    for item in set(read) - set(calibration.items):
        lookups[item][lookups[item] == _UNKNOWN] = 0

    is_person, findings = _rows_of_persons(new, columns, lookups, key_row)
    columns = {item: column.keep(is_person) for item, column in columns.items()}
    _refuse_unknown_answers(columns, lookups, rubric, new.table.rows[is_person])
    answers = {item: column.look_up(lookups[item]) for item, column in columns.items()}
    if rubric.not_reached or any(OMITTED in lookup for lookup in lookups.values()):
        by_item = np.array(list(answers.values()))
        settle_omits(by_item, np.ones(by_item.shape[1]), rubric.not_reached)
        answers = dict(zip(answers, by_item))

    persons = new.persons[is_person]
    persons = with_plain_numbers(persons) if new.table.untyped else persons
    categories = {item: (row, rubric.items[item].scale) for item, row in answers.items()}
    cells = {name: (values[is_person], codebook) for name, (values, codebook) in new.background.items()}
    scored = _with_the_models_items(categories, persons, calibration, [*new.table.findings, *findings])
    return match_background(scored, cells, calibration, rubric, codes.missing)


def _match_responses(new: Responses, calibration: Responses) -> Responses:
    """Answers that are already scored, with the calibration's items and categories."""
    rubric = rubric_of(calibration)
    names = match_names(new.items, rubric, passed_over=[])
    place = {item: new.items.index(name) for item, name in names.items() if item in calibration.items}
    if new.rubric and new.rubric is not rubric:
        _require_same_scoring({item: new.rubric.items[names[item]] for item in place}, rubric)
    categories = {item: (new.values[:, column], new.scales[column]) for item, column in place.items()}
    scored = _with_the_models_items(categories, new.persons, calibration, [])
    scored = replace(scored, weights=new.weights, weight_kind=new.weight_kind, sources=new.sources)
    own, model = new.background, calibration.background
    if own and model and (own.group_names, own.terms) == (model.group_names, model.terms):
        return replace(scored, background=own)
    return match_background(scored, background_as_cells(new, calibration), calibration, rubric, frozenset())


def _lookup(column: Column, rubric: ItemRubric, codes: Codes) -> np.ndarray:
    """The category of each of the column's distinct cells. The user's word goes first, then the calibration's."""
    named = dict.fromkeys(column.codebook.codes_named(codes.omit), OMITTED)
    named |= dict.fromkeys(column.codebook.codes_named(codes.missing), MISSING)
    named |= dict.fromkeys(column.codebook.missing - named.keys() - rubric.categories.keys(), MISSING)
    found = [named.get(token, rubric.category(token)) for token in column.tokens]
    return np.array([_UNKNOWN if category is None else category for category in found], np.int8)


def _rows_of_persons(
    new: NewTable, columns: Mapping[str, Column], lookups: Mapping[str, np.ndarray], key_row: int | str | None
) -> tuple[np.ndarray, list[Finding]]:
    """A row of totals is set aside only if it can't be scored, so that nobody is lost for their name."""
    labels = [new.persons]
    is_other = rows.labelled_as_key(labels)
    if key_row is not None:
        is_other[rows.find_key_row(labels, key_row)] = True
    unknown = [columns[item].look_up(lookup) == _UNKNOWN for item, lookup in lookups.items() if _UNKNOWN in lookup]
    if any(map(np.any, unknown)):
        is_other |= np.any(unknown, axis=0) & rows.summaries(labels, list(columns.values()), frozenset())
    if is_other.all():
        raise DataError("No persons are left once the key and the totals are taken out.")
    return ~is_other, naming("rows", new.persons[is_other], "Set aside, as a key or totals and not persons")


def _refuse_unknown_answers(
    columns: Mapping[str, Column], lookups: Mapping[str, np.ndarray], rubric: Rubric, row_numbers: pd.Index
) -> None:
    faults = {}
    for item, column in columns.items():
        is_unknown = lookups[item] == _UNKNOWN
        if is_unknown.any() and (is_unknown := is_unknown & (column.counts > 0)).any():
            strays = listed((repr(token[:30]) for token, chosen in zip(column.tokens, is_unknown) if chosen), 4)
            faults[item] = f"{item} has {strays} (first on data row {row_numbers[is_unknown[column.places].argmax()]})"
    if faults:
        first = next(iter(faults))
        known = listed(sorted(rubric.items[first].scores, key=lambda token: (len(token), token)), 12)
        raise DataError(
            f"The model doesn't know these answers: {listed(faults.values(), 6)}. For {first} it knows {known}. "
            "Correct them, or name a new code with missing= or omit= in fit.read_responses (--missing, --omit)."
        )


def _require_same_scoring(own: Mapping[str, ItemRubric], rubric: Rubric) -> None:
    """Read by itself, a small file may be reversed about another scale, or not at all."""
    differing = []
    for item, theirs in own.items():
        ours = rubric.items[item]
        is_scored_copy = theirs == ItemRubric.as_scored(RIGHT_OR_WRONG) and ours.scale == RIGHT_OR_WRONG
        shared = ours.scores.keys() & theirs.scores.keys()
        if not is_scored_copy and any(ours.scores[token] != theirs.scores[token] for token in shared):
            differing.append(item)
    if differing:
        raise DataError(
            f"These responses were scored by another key, cut or reversal than the model's: {listed(differing)}. Give "
            "the file or the table itself, and it is scored as the model's was."
        )


def _with_the_models_items(
    categories: Mapping[str, tuple[np.ndarray, Scale]],
    persons: pd.Index,
    calibration: Responses,
    findings: list[Finding],
) -> Responses:
    """`categories` has each item's answers, and the scale on which they are numbered."""
    if not categories.keys() & set(calibration.items):
        raise DataError(f"The data have none of the model's items, which are {listed(calibration.items)}.")
    rubric, unanswered = rubric_of(calibration), np.full(len(persons), MISSING, np.int8)
    by_item, moved = [], []
    for item, fitted in zip(calibration.items, calibration.scales):
        answers, scale = categories.get(item, (unanswered, fitted))
        if scale != fitted:
            answers, own = _renumbered(answers, item, scale, fitted, rubric.items[item].scale)
            moved += own
        by_item.append(answers)

    absent = [item for item in calibration.items if item not in categories]
    blank = persons[reduce(np.maximum, by_item) < 0]
    findings = [
        *findings,
        *naming("absent items", absent, "Not in the data, so left missing for everyone", _MOST_NAMED),
        *naming("unused category", moved, "Nobody in the calibration had these scores, so each counts as the nearest"),
        *naming("no answers", blank, f"{len(blank):,} person(s) gave no answer, so they get the prior's mean and SD"),
    ]
    return Responses(
        values=_by_person(by_item),
        items=calibration.items,
        scales=calibration.scales,
        persons=persons,
        weights=np.ones(len(persons)),
        columns=calibration.items,
        n_options=calibration.n_options,
        findings=tuple(findings),
        item_info=calibration.item_info,
        rubric=rubric,
    )


def _by_person(by_item: list[np.ndarray]) -> np.ndarray:
    """[person, item], turned a block at a time so that it stays in the cache."""
    values = np.empty((len(by_item[0]), len(by_item)), np.int8)
    for first in range(0, len(values), _BLOCK):
        values[first : first + _BLOCK] = np.array([answers[first : first + _BLOCK] for answers in by_item]).T
    return values


def _renumbered(
    answers: np.ndarray, item: str, scale: Scale, fitted: Scale, possible: Sequence[float]
) -> tuple[np.ndarray, list[str]]:
    """From places on `scale` to those on `fitted`; and the scores that had to move."""
    given = [score for category, score in enumerate(scale) if score not in fitted and (answers == category).any()]
    if unknown := [score for score in given if score not in possible]:
        raise DataError(
            f"The model doesn't know the score {listed(map(label, unknown))} on {item}. It knows "
            f"{listed(map(label, possible), 12)}."
        )
    nearest = np.abs(np.subtract.outer(scale, fitted)).argmin(axis=1)  # of two as near, the lower
    moved = [f"{item} ({label(score)} as {label(fitted[nearest[scale.index(score)]])})" for score in given]
    return np.append(nearest, MISSING).astype(np.int8)[answers], moved
