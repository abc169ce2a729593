"""The table that testing programmes keep, with a row for each item."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from mirtbayes.data.columns import by_any_case
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.item_rows import KEY_HEADING, read_item_rows
from mirtbayes.data.notes import naming
from mirtbayes.data.responses import Finding
from mirtbayes.data.tokens import USUALLY_MISSING, token

# Headings in lower case, with letters alone. Where a table has several for one fact, the earlier pattern wins.
_HEADINGS = {
    "key": [KEY_HEADING.pattern],
    "testlet": ["testlets?(id|name)?", "(passage|stimulus|bundle|task|itemset|text|unit)(id|name)?"],
    "subscale": [
        "(subscale|subtest|subscore)s?(id|name)?",
        "content(domain|area|strand|category)?|reportingcategory",
        "domain|strand|scale|skill|dimension|factor|trait|topic|section",
    ],
    "format": ["(item|question|response)?(format|type)"],
    "options": ["(n|no|num|number)?(of)?(response|answer)?(options|choices|alternatives)"],
    "points": ["max(imum)?(points?|score|marks?|pts)?|(score)?points(possible)?|marks"],
}
_FORMATS = {
    "multiple_choice": "c?mcq?|s?mc|sr|mult(iple)?choice.*|singlechoice|selected(response)?|tf|truefalse|choice",
    "constructed": "[se]?cr|oe|fr|sa|constructed.*|open.*|free.*|short.*|extended.*|essay|numeric.*|gridin|fillin.*",
}
_ITEM_HEADING = re.compile(r"(item|question|variable|var)?(id|name|label|code|no|number)?")


def _letters(text: str) -> str:
    return re.sub(r"[\W\d_]", "", text.casefold())


def rows_by_item(source: Any, items: Sequence[str], option: str) -> pd.DataFrame:
    """The table's cells as text, indexed by the items' names: as the data spell them, or else as the table does.

    A table without names must have a row for each item, in order.
    """
    cells, place = read_item_rows(source, items, option, sheet_word="item")
    if place is None:
        return _in_order(cells, items, option)
    known = by_any_case(items)
    names = [known.get(text) or known.get(text.casefold(), text) for text in cells[place]]
    cells = cells.drop(columns=place).set_axis(names)
    if names[0] not in items:
        cells = cells.iloc[1:].set_axis(list(cells.iloc[0]), axis=1)
    return cells[cells.index != ""]


def _in_order(cells: pd.DataFrame, items: Sequence[str], option: str) -> pd.DataFrame:
    if len(cells) == len(items) + 1:
        cells = cells.iloc[1:].set_axis(list(cells.iloc[0]), axis=1)
    counting = [str(number + 1) for number in range(len(items))]
    is_counter = [list(column) == counting for _, column in cells.items()]
    has_names = any(isinstance(name, str) and _ITEM_HEADING.fullmatch(name.casefold()) for name in cells.columns[:1])
    if len(cells) != len(items) or (has_names and not any(is_counter)):
        raise DataError(
            f"The table for {option} names {listed(cells.iloc[:, 0], 4)}, and none of the data's columns "
            f"({listed(items, 4)}). Give it a column with the items' names."
        )
    return cells.loc[:, [not counter for counter in is_counter]].set_axis(list(items))


def column_of(cells: pd.DataFrame, fact: str) -> pd.Series | None:
    """The column that gives this fact, under any heading that programmes use for it."""
    for pattern in _HEADINGS[fact]:
        for heading, column in cells.items():
            if re.fullmatch(pattern, _letters(str(heading))):
                return column
    return None


def says_nothing(text: str) -> bool:
    return token(text) in USUALLY_MISSING


@dataclass(frozen=True)
class ItemTable:
    """What the table says of the items that the data have."""

    items: tuple[str, ...] = ()
    keys: dict[str, str] = field(default_factory=dict)
    options: dict[str, int] = field(default_factory=dict)
    points: dict[str, float] = field(default_factory=dict)
    described: dict[str, dict[str, str]] = field(default_factory=dict)  # by testlet, subscale and format
    findings: tuple[Finding, ...] = ()

    def info(self, items: Sequence[str]) -> pd.DataFrame:
        columns = {fact: [texts.get(item) for item in items] for fact, texts in self.described.items()}
        return pd.DataFrame(columns, pd.Index(items, name="item"), dtype="str")


def read_item_table(source: Any, columns: Sequence[str]) -> ItemTable:
    cells = rows_by_item(source, columns, "item_info")
    cells = cells[cells.index.isin(columns)]
    given = {fact: column for fact in _HEADINGS if (column := column_of(cells, fact)) is not None}
    if not given:
        raise DataError(
            f"The table for item_info has the headings {listed(cells.columns)}. It needs one or more of: "
            f"{listed(_HEADINGS)}."
        )
    for fact, column in given.items():
        if (n_different := column.groupby(level=0).nunique()).max() > 1:
            raise DataError(f"item_info gives {n_different.idxmax()} more than one {fact}. Keep one row an item.")
    facts = {
        fact: {item: text for item, text in column.items() if not says_nothing(text)} for fact, column in given.items()
    }
    formats = {item: name for item, text in facts.get("format", {}).items() if (name := _format_named(text))}
    unknown = sorted({text for item, text in facts.get("format", {}).items() if item not in formats})
    described = facts | {"format": formats}
    message = "Neither multiple choice (MC) nor constructed response (CR), so left without a format"
    return ItemTable(
        items=tuple(cells.index),
        keys={item: text for item, text in given.get("key", {}).items() if text},
        options={item: _n_options(item, text) for item, text in facts.get("options", {}).items()},
        points={item: _number(item, "points", text) for item, text in facts.get("points", {}).items()},
        described={fact: described[fact] for fact in ("testlet", "subscale", "format") if fact in given},
        findings=tuple(naming("item table", unknown, message)),
    )


def _format_named(text: str) -> str | None:
    return next((name for name, pattern in _FORMATS.items() if re.fullmatch(pattern, _letters(text))), None)


def _n_options(item: str, text: str) -> int:
    """From their number, or from the options themselves, as in A,B,C,D or ABCD."""
    if len(parts := re.split(r"\s*[,;|/]\s*", text)) > 2:
        return len(parts)
    return len(text) if text.upper().startswith("AB") else int(_number(item, "options", text))


def _number(item: str, fact: str, text: str) -> float:
    if not re.fullmatch(r"\d+(\.\d+)?", token(text)):
        raise DataError(f"item_info gives {text!r} as the {fact} of {item}. Write a number, or leave it empty.")
    return float(token(text))
