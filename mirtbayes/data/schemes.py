"""From the user's options and the item table to the way each column is scored."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mirtbayes.data.answers import Answers, Codes, sort_out, with_two_digit_codes_scored
from mirtbayes.data.columns import select
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.item_table import ItemTable
from mirtbayes.data.keys import is_blank, resolve_key, right_options
from mirtbayes.data.limits import MAX_CATEGORIES
from mirtbayes.data.notes import naming
from mirtbayes.data.responses import Finding
from mirtbayes.data.scales import Span, named_like_a_covariate
from mirtbayes.data.scoring import Scheme
from mirtbayes.data.table import Column
from mirtbayes.data.tokens import USUALLY_MISSING, as_list, is_number, label, token, usual_reading

_WITH_SCALE = re.compile(r"(.+)=\s*(-?[\d.]+)\s*[:-]\s*(-?[\d.]+)")


@dataclass(frozen=True)
class Instructions:
    """What the user has said about scoring. `row_key` is the key that a row of the data holds."""

    key: Any
    row_key: dict[str, Any]
    item_table: ItemTable
    ordered: Any
    reverse: Any
    cut: float | None
    codes: Codes
    chose_items: bool

    def __post_init__(self) -> None:
        if self.cut is not None and not self.cut > 0:
            raise DataError("cut must be above 0: it is the least score that counts as right.")


def make_scheme(
    columns: Mapping[str, Column], names: Sequence[str], told: Instructions
) -> tuple[Scheme, dict[str, Answers], list[Finding]]:
    """The scheme, and the answers of the columns that turn out to be items. `names` includes those left out."""
    named_ordered, stated = _ordered_columns(told.ordered, names)
    entries = _key_entries(columns, names, named_ordered, told)
    key = {
        item: right_options(entries[item], column)
        for item, column in columns.items()
        if item not in named_ordered and not _is_placeholder(entries.get(item), column)
    }
    if told.cut is not None and (told.ordered is True or len(key) == len(columns)):
        raise DataError("cut is for scores that have no key and aren't kept as ordered, and there are none.")
    answers = sort_out(columns, key, told.codes)
    unkeyed = [item for item in columns if item not in key]
    two_digit = with_two_digit_codes_scored({item: answers[item] for item in unkeyed if item not in stated})
    answers |= two_digit
    findings = naming(
        "scoring", two_digit, "Scored from two-digit codes (10-19 is 1, 20-29 is 2, 30-39 is 3, 70-79 is 0)"
    )

    known_items = {*named_ordered, *two_digit, *told.item_table.items}
    if key and told.ordered is not True and told.cut is None:
        left_out = [item for item in unkeyed if item not in known_items]
        _require_no_blanks([item for item in left_out if item in entries])
        findings += naming("column", left_out, "Not in the key, so left out", 20)
        answers = {item: found for item, found in answers.items() if item not in left_out}

    points = {item: most for item, most in told.item_table.points.items() if item in unkeyed and most > 1}
    ordered = set(unkeyed) if told.ordered is True else named_ordered & set(unkeyed)
    if told.cut is None:
        ordered |= {*points, *(item for item, found in two_digit.items() if {"2", "3"} & set(found.tally))}
    scheme = Scheme(
        key=key,
        ordered=frozenset(ordered),
        stated=_spans_of_points(points, answers) | stated,
        cut=told.cut,
        reverse=frozenset(select(names, told.reverse, "reverse")),
        vouched_for=frozenset(columns if told.chose_items else known_items),
    )
    # A covariate coded 0 and 1 can't be told from an item by its cells.
    doubtful = filter(named_like_a_covariate, sorted(answers.keys() - key.keys() - scheme.vouched_for))
    findings += naming("column", doubtful, "Named like a covariate, so perhaps not an item (leave it out with --drop)")
    return scheme, answers, findings


def _require_no_blanks(blank: list[str]) -> None:
    if blank:
        raise DataError(
            f"The key is empty for {listed(blank)}. Fill it in, name scored items with ordered= (--ordered), or "
            "leave them out with drop= (--drop)."
        )


def _ordered_columns(ordered: Any, names: Sequence[str]) -> tuple[set[str], dict[str, Span]]:
    """The columns that `ordered` names, and the scales that it states."""
    if isinstance(ordered, bool):
        return set(), {}
    if isinstance(ordered, Mapping):
        entries = [(wanted, as_list(scale)) for wanted, scale in ordered.items()]
    else:
        matches = [(text, _WITH_SCALE.fullmatch(label(text))) for text in as_list(ordered)]
        entries = [(match[1], [match[2], match[3]]) if match else (text, []) for text, match in matches]
    named = set()
    stated: dict[str, Span] = {}
    for wanted, scale in entries:
        items = select(names, wanted, "ordered")
        named.update(items)
        if scale:
            stated |= dict.fromkeys(items, _span(wanted, scale))
    return named, stated


def _span(name: str, scale: Sequence[Any]) -> Span:
    try:
        low, high = float(scale[0]), float(scale[-1])
    except (TypeError, ValueError):
        low = high = 0
    if not 0 < high - low < MAX_CATEGORIES:
        raise DataError(
            f"The scale of {name} must run from its lowest score to its highest, such as (1, 5), within the limit "
            f"of {MAX_CATEGORIES} categories."
        )
    return low, high


def _spans_of_points(points: Mapping[str, float], answers: Mapping[str, Answers]) -> dict[str, Span]:
    """Points count from 0, unless no such item has a score under 1: then they are ratings."""
    lowest = 0 if any(score < 1 for item in points for score in answers[item].scores) else 1
    return {item: _span(item, (lowest, most)) for item, most in points.items()}


def _key_entries(
    columns: Mapping[str, Column], names: Sequence[str], ordered: set[str], told: Instructions
) -> Mapping[str, Any]:
    """The key that the user gives, or else the one that comes with the data."""
    if told.key is not None:
        seen = {text for column in columns.values() for text in [*column.tally, *column.codebook.labels.values()]}
        lineups = [[item for item in columns if item not in ordered], list(columns)]
        return resolve_key(told.key, names, lineups, seen)
    entries = {
        item: entry
        for item, entry in (told.row_key or told.item_table.keys).items()
        if item in columns and not _is_placeholder(entry, columns[item])
    }
    # A scored export often still carries its key.
    cells = {usual_reading(text) for item in entries for text in columns[item].tally}
    is_scored = cells - told.codes.missing - told.codes.omit <= {"0", "1", ""}
    return {} if is_scored and not set(map(usual_reading, entries.values())) <= {"0", "1"} else entries


def _is_placeholder(entry: Any, column: Column) -> bool:
    """Nothing, or a dash or NA that stands for nothing, as opposed to one that is among the column's options."""
    text = token(entry)
    has_options = not all(is_number(cell) or cell in USUALLY_MISSING for cell in column.tally)
    is_option = text in ("NONE", "Na") or (has_options and text in column.tally)
    return is_blank(entry) or (text in USUALLY_MISSING and not is_option)
