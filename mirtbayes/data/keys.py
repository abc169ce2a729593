"""Answer keys from a file, a row, a string or a mapping."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from mirtbayes.data.columns import by_any_case
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.item_rows import KEY_HEADING, read_item_rows
from mirtbayes.data.sources import existing_file, is_path
from mirtbayes.data.table import Column
from mirtbayes.data.tokens import as_list, is_collection, label, token

_OR = re.compile(r"\s*[|/,;&+]\s*|\s+OR\s+|\s+")
_FILE_NAME = re.compile(r"[/\\]\w\w|\.[A-Za-z]{2,}$")
_LETTERED_LABEL = re.compile(r"(?:OPTION |\()?([A-Z])(?:$|\s*[).:*])")


def resolve_key(
    key: Any, columns: Sequence[str], lineups: Sequence[Sequence[str]], answers: set[str]
) -> dict[str, Any]:
    """Each column's entry as typed.

    A key without names goes with the first of `lineups` that is as long. A string that is itself among the
    `answers`, such as "Some", is every item's key.
    """
    if isinstance(key, str) and not existing_file(key) and not _FILE_NAME.search(key):
        key = [key] if token(key) in answers else _from_string(key)
    elif is_path(key) or isinstance(key, pd.DataFrame):
        key = _from_table(key, columns)
    elif isinstance(key, pd.Series) and not isinstance(key.index, pd.RangeIndex):
        key = key.to_dict()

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
    entries = re.findall(r".(?:\|.)*", "".join(parts))
    options = entries[0].split("|") if len(entries) == 1 else []
    return options if len(set(options)) < len(options) else entries  # A|B|A can't be one item's alternatives


def _is_heading(cell: str) -> bool:
    return bool(KEY_HEADING.fullmatch(cell))


def _from_table(source: Any, columns: Sequence[str]) -> dict[str, Any] | list[str]:
    """Options beside the items' names, or alone in the items' order."""
    cells, name_place = read_item_rows(source, columns, "the key", sheet_word="key")
    rows = cells.to_numpy().tolist()
    if name_place is None or cells.shape[1] == 1:  # options alone may be spelled as items' names are
        return _without_names([[cell for cell in row if cell] for row in rows], columns)
    names = {name.casefold() for name in columns}
    first = next(number for number, row in enumerate(rows) if row[name_place].casefold() in names)
    heading = rows[first - 1] if first else []
    places = _places_of_options(heading, name_place, rows[first:])
    key: dict[str, Any] = {}
    for row in rows[first:]:
        entry = "|".join(filter(None, (row[place] for place in places)))
        if key.setdefault(row[name_place], entry) != entry:
            raise DataError(
                f"The key gives {row[name_place]} two different answers. Keep one line for each item, and write "
                "C|D where both are right."
            )
    return {name: entry for name, entry in key.items() if name}


def _places_of_options(heading: list[str], name_place: int, rows: list[list[str]]) -> list[int]:
    """The columns headed as keys, or else the one after the names; and any of second letters under no heading."""
    headed = [place for place, cell in enumerate(heading) if place != name_place and _is_heading(cell.rstrip("123"))]
    places = headed or [(name_place + 1) % len(rows[0])]
    unheaded = [place for place in range(places[-1] + 1, len(rows[0])) if not any(heading[place : place + 1])]
    return places + [place for place in unheaded if all(re.fullmatch(r"[^\W\d]?", row[place]) for row in rows)]


def _without_names(rows: list[list[str]], columns: Sequence[str]) -> list[str]:
    """In one row, or in a column that may be numbered."""
    rows = [row for row in rows if row and not _is_heading(row[-1]) and row[-1] != "x"]  # x is R's name for a vector
    if len(rows) == 1:
        cells = [cell for cell in rows[0] if not _is_heading(cell)]
        return cells if max(map(len, cells)) <= 3 and len(cells) > 1 else _from_string(" ".join(cells))
    if rows and all(" ".join(row[:-1]).rstrip(".)") in ("", str(number)) for number, row in enumerate(rows, 1)):
        return [row[-1] for row in rows]
    raise DataError(
        f"The key's names match none of the columns ({listed(columns, 4)}). Write a line of 'item,key' for each item."
    )
