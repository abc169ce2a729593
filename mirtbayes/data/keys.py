"""Answer keys from a file, a row, a string or a mapping."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from mirtbayes.data.columns import by_any_case
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.sources import existing_file, is_path, rows_of
from mirtbayes.data.table import Column
from mirtbayes.data.tokens import as_list, is_collection, label, token

KEY_HEADING = re.compile(
    r"(answer|scoring|item)?[ _.]?keys?|answers?|solution|(correct|right)[ _.]?(answer|option|response)?s?", re.I
)
_OR = re.compile(r"\s*[|/,;&+]\s*|\s+OR\s+|\s+")
_LETTERED_LABEL = re.compile(r"(?:OPTION |\()?([A-Z])(?:$|\s*[).:*])")


def resolve_key(
    key: Any, columns: Sequence[str], lineups: Sequence[Sequence[str]], answers: set[str]
) -> dict[str, Any]:
    """Each column's entry as typed.

    A key without names goes with the first of `lineups` that is as long. A string that is itself among the
    `answers`, such as "Some", is every item's key.
    """
    if isinstance(key, pd.DataFrame):
        key = _from_rows(rows_of(key, "key"), columns)
    elif path := existing_file(key):
        key = _from_rows(rows_of(path, "key"), columns)
    elif is_path(key):
        if not isinstance(key, str) or re.search(r"[/\\]\w\w|\.[A-Za-z]{2,}$", key):
            raise DataError(f"There is no key file {str(key)!r}.")
        key = [key] if token(key) in answers and len(key) > 1 else _from_string(key)
    if isinstance(key, pd.Series):
        key = key.tolist() if isinstance(key.index, pd.RangeIndex) else key.to_dict()

    if isinstance(key, Mapping):
        known = by_any_case(columns)
        if strangers := [name for name in key if label(name).casefold() not in known]:
            raise DataError(f"The key names {listed(strangers)}, which the data don't have. Mend the names.")
        return {known.get(label(name)) or known[label(name).casefold()]: entry for name, entry in key.items()}
    entries = as_list(key)
    for items in lineups:
        if len(entries) in (1, len(items)):
            return dict(zip(items, entries * len(items)))
    raise DataError(
        f"The key has {len(entries)} entries for {len(lineups[0])} columns ({listed(lineups[0], 4)}). Leave out "
        "columns that aren't items with drop= (--drop), name scored ones with ordered= (--ordered), or mend the key."
    )


def is_blank(entry: Any) -> bool:
    return not any(map(label, as_list(entry)))


def right_options(entry: Any, column: Column) -> frozenset[str]:
    """The column's tokens that earn the point: several if the entry lists several, and by value label if need be."""
    labels = {code: text for code, text in column.codebook.labels.items() if code}
    letters = {code: match[1] for code, text in labels.items() if (match := _LETTERED_LABEL.match(text))}
    known = {*column.tokens, *labels.values(), *letters.values()}
    options = map(token, entry if is_collection(entry) else _alternatives(label(entry), known))
    right = set()
    for option in options:
        by_label = {code for code in labels if option in (labels[code], letters.get(code))}
        right |= {option} if option in column.tally or option in labels or not by_label else by_label
    return frozenset(right)


def _alternatives(entry: str, known: set[str]) -> list[str]:
    """C|D is two options. So are C/D, C or D and CD, unless the column has such an answer."""
    if token(entry) in known:
        return [entry]
    if "|" in entry:
        return [part for part in entry.split("|") if part.strip()]
    parts = list(entry) if entry.isalpha() else _OR.split(entry.upper())
    are_options = all(len(part) == 1 and part.isalpha() for part in parts) and entry.isupper()
    if all(part and token(part) in known for part in parts) or (are_options and not entry.isalpha()):
        return parts
    return [entry]


def _from_string(text: str) -> list[str]:
    """BDAC, or entries with commas or spaces between."""
    parts = re.split(r"\s*[,;]\s*" if "," in text else r"[;\s]+", text.strip())
    if len(parts) > 1 and ("," in text or max(len(option) for part in parts for option in part.split("|")) <= 2):
        return parts
    return re.findall(r".(?:\|.)*", "".join(parts))


def _is_heading(cell: str) -> bool:
    return bool(KEY_HEADING.fullmatch(cell))


def _from_rows(rows: list[list[str]], columns: Sequence[str]) -> dict[str, Any] | list[str]:
    """Names down the side or along the top, or options alone in the items' order."""
    names = {name.casefold() for name in columns}
    for across, options in zip(rows, rows[1:]):
        if sum(cell.casefold() in names for cell in across) > max(1, len(across) / 2):
            pairs = [(name, option) for name, option in zip(across, options) if not _is_heading(option)]
            return {name: option for name, option in pairs if name and name.upper() != "ITEM"}
    filled = [[cell for cell in row if cell] for row in rows]
    named = [index for index, row in enumerate(filled) if row[0].casefold() in names and row[0].upper() != "ITEM"]
    if 2 * len(named) >= len(rows) - 1 > 0 and max(map(len, filled)) > 1:
        return _from_lines(rows[named[0] - 1] if named[0] else [], rows[named[0] :])
    filled = [row for row in filled if not _is_heading(row[-1]) and row[-1] != "x"]  # x is R's name for a vector
    if len(filled) == 1:
        cells = [cell for cell in filled[0] if not _is_heading(cell)]
        return cells if max(map(len, cells)) <= 3 and len(cells) > 1 else _from_string(" ".join(cells))
    if filled and all(row[:-1] in ([], [str(number)]) for number, row in enumerate(filled, 1)):
        return [row[-1] for row in filled]
    raise DataError(
        f"The key's names match none of the columns ({listed(columns, 4)}). Write a line of 'item,key' for each item."
    )


def _from_lines(heading: list[str], rows: list[list[str]]) -> dict[str, Any]:
    """A line for each item, with its name first."""
    name_place = next(place for place, cell in enumerate(rows[0]) if cell)
    headed = [place for place, cell in enumerate(heading) if place > name_place and _is_heading(cell.rstrip("123"))]
    places = headed or [name_place + 1]
    key: dict[str, Any] = {}
    for row in rows:
        options = [row[place] for place in places if place < len(row)]
        # A second right letter may stand in the next cell, under no heading.
        options += [cell for cell in row[max(len(heading), places[-1] + 1) :] if len(cell) == 1 and cell.isalpha()]
        entry = "|".join(filter(None, options))
        if key.setdefault(row[name_place], entry) != entry:
            raise DataError(
                f"The key gives {row[name_place]} two different answers. Keep one line for each item, and write "
                "C|D where both are right."
            )
    return key
