"""The response strings of TESTFACT and BILOG: an ID, then one character for each answer."""

import re
from collections import Counter
from itertools import groupby, pairwise

import numpy as np
import pandas as pd

from mirtbayes.data.columns import numbered_items
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.limits import MAX_ITEMS, check_size
from mirtbayes.data.responses import Finding
from mirtbayes.data.table import Table
from mirtbayes.data.tokens import usual_reading

_HINT = (
    "The file was read as fixed width, a character for each answer. If each line starts with an ID, give its width "
    "with id_width= (--id-width). If spaces part the answers, give layout='delimited' (--layout delimited)."
)
# Longer than two characters, yet one answer: a code, a decimal or a word.
_ONE_ANSWER = re.compile(r"-?9+[5-9]|-?888+|-?777+|-\d+|-?\d[.,]\d+(e[+-]\d+)?|[A-Z][a-z]+|\".*\"")


def applies(head: list[str], separator: str, layout: str | None, id_width: int | None) -> bool:
    """Whether the file is fixed width, by the user's word or else by its first lines."""
    if layout == "delimited" and id_width is not None:
        raise DataError("id_width is for fixed-width files, so it can't go with layout='delimited'.")
    if layout is not None:
        return layout == "fixed"
    rows = [line.split() for line in head if line.strip()]
    if id_width is None:
        return separator == " " and bool(rows) and _answers_run_together(rows)
    if min(len(line.split(None if separator == " " else separator)) for line in head[-3:] or [""]) > 3:
        starts = {tuple(field.start() for field in re.finditer(r"\S+", line)) for line in head if line.strip()}
        if separator != " " or (len(starts) > 1 and _usual_width(rows) and not _answers_run_together(rows)):
            raise DataError(
                "id_width is for fixed-width files, but this file's answers stand apart, and cutting it by position "
                "would scramble them. Leave id_width out, or insist with layout='fixed' (--layout fixed)."
            )
    return True


def _usual_width(rows: list[list[str]]) -> int | None:
    """The number of fields, if nearly every line has the same."""
    width, count = Counter(map(len, rows)).most_common(1)[0]
    return width if count >= 0.9 * len(rows) else None


def _is_string_of_answers(field: str) -> bool:
    is_word = not field.isdigit() and usual_reading(field) in ("", "0", "1")
    return len(field) > 2 and not is_word and not _ONE_ANSWER.fullmatch(field)


def _answers_run_together(rows: list[list[str]]) -> bool:
    width = _usual_width(rows)
    if width is None or width == 1:
        fields = [field for row in rows for field in row[1:] or row]  # the first of several may be an ID
        return 2 * sum(len(field) for field in fields if _is_string_of_answers(field)) > sum(map(len, fields))
    columns = list(zip(*(row for row in rows if len(row) == width)))[1:]
    strings = [2 * sum(map(_is_string_of_answers, column)) > len(column) for column in columns]
    is_long_format = width == 3 and not strings[-1]
    # Blocks of answers are as long on every line. Words are not.
    is_ragged = width > 2 and len({sum(map(len, row)) for row in zip(*(columns[-2:]))}) > 2
    return any(strings) and strings.count(False) < 3 and not is_long_format and not is_ragged


def read(lines: list[str], id_width: int | None, encoding: str | None, insisted: bool) -> Table:
    numbered = {number: line for number, line in enumerate(lines, 1) if line.strip()}
    lines = list(numbered.values())
    if not lines:
        raise DataError("The table is empty. It needs a row for each person and a column for each item.")
    width = max(map(len, lines))
    check_size(len(lines), min(width, MAX_ITEMS) if width <= 2 * MAX_ITEMS else width)
    byte_encoding = _padded_by_bytes(lines, encoding or "utf-8")
    if byte_encoding:
        lines = [line.encode(byte_encoding).decode("latin-1") for line in lines]
    ids, answers = _split_ids(lines, id_width)
    if byte_encoding:
        ids = [text.encode("latin-1").decode(byte_encoding, "replace") for text in ids]
    _require_one_line_each(ids, answers, insisted)
    if not insisted:
        _require_aligned(dict(zip(numbered, answers)))

    grid = _grid(answers)
    columns = {}
    for name, characters in zip(numbered_items(grid.shape[1]), grid.T[(grid != ord(" ")).any(axis=0)]):
        places, distinct = pd.factorize(characters)
        columns[name] = pd.Categorical.from_codes(places, [chr(code) for code in distinct])
    table = Table.of(pd.DataFrame({"id": ids} | columns if ids else columns), untyped=True, hint=_HINT)
    full_length = max(len(line.rstrip()) for line in answers)
    if short := listed(number for number, line in zip(numbered, answers) if len(line) < full_length):
        return table.noting(Finding("rows", short, f"Lines that end early have their last answers empty: {short}."))
    return table


def _grid(lines: list[str]) -> np.ndarray:
    """Character codes, [line, position]."""
    width = max(1, *map(len, lines))
    return np.array([line.ljust(width) for line in lines]).view(np.uint32).reshape(len(lines), width)


def _padded_by_bytes(lines: list[str], encoding: str) -> str | None:
    """The encoding, if lines with accented names line up with the others in bytes and not in characters."""
    accented = [line for line in lines if not line.isascii()]
    if not accented:
        return None
    plain = [len(line) for line in lines if line.isascii()]
    in_characters = Counter(plain + [len(line) for line in accented])
    in_bytes = Counter(plain + [len(line.encode(encoding)) for line in accented])
    if len(in_characters) == 1:
        return None
    if len(in_bytes) == 1:
        return encoding
    raise DataError(
        f"Some lines have accented names, such as {accented[0][:20]!r}, and the lines differ in length, so there is "
        "no telling whether names are padded by characters or by bytes. Pad every line to one length, or save as CSV."
    )


def _split_ids(lines: list[str], id_width: int | None) -> tuple[list[str], list[str]]:
    """The IDs, if there are any, and the answers."""
    if id_width is None:
        used = (_grid(lines) != ord(" ")).any(axis=0)
        start = int(used.argmax())
        gap = start + int(np.append(~used[start:], True).argmax())
        if used[gap:].any() and _are_ids([line[:gap].strip() for line in lines], [line[gap:] for line in lines]):
            id_width = gap
        elif all(" " in line.strip() for line in lines):
            # IDs of unequal length, each followed by one space.
            ids, answers = map(list, zip(*(line.lstrip().split(" ", 1) for line in lines)))
            if 2 * len(set(ids)) >= len(ids) and _are_ids(ids, answers):
                return ids, answers
        if id_width is None:
            _refuse_joined_ids(lines)
    if not id_width:
        return [], lines
    return [line[:id_width].strip() for line in lines], [line[id_width:] for line in lines]


def _refuse_joined_ids(lines: list[str]) -> None:
    """Digits that count upward would otherwise pass for ratings."""
    for width in range(2, 13):
        starts = [line[:width].strip() for line in lines[:100]]
        if len(starts) > 10 and all(map(str.isdecimal, starts)):
            steps = [int(after) - int(before) for before, after in pairwise(starts)]
            if steps.count(1) > 0.8 * len(steps):
                raise DataError(
                    f"The first {width} characters count upward, as IDs do. Say where the answers start with "
                    f"id_width={width} (--id-width {width}), or 0 if there are no IDs."
                )


def _are_ids(fields: list[str], answers: list[str]) -> bool:
    """A first field that is unlike the answers, or counts upward."""
    in_order = [(len(field), field) for field, _ in groupby(fields)]
    counts_upward = 4 * len(in_order) >= len(fields) and in_order == sorted(in_order)
    return counts_upward or not set("".join(fields)) <= set("".join(answers))


def _require_one_line_each(ids: list[str], answers: list[str], insisted: bool) -> None:
    for n_lines in range(2, 6):
        if len(answers) < 3 * n_lines or len(answers) % n_lines:
            continue
        same_id = bool(ids) and all(ids[later::n_lines] == ids[::n_lines] for later in range(1, n_lines))
        id_on_first_only = bool(ids) and all(ids[::n_lines]) and not any(ids[1::n_lines])
        card_numbers = bool(ids) and all(
            text == ids[place - place % n_lines][:-1] + str(place % n_lines + 1) for place, text in enumerate(ids)
        )
        lengths = [{len(line) for line in answers[start::n_lines]} for start in range(n_lines)]
        lengths_alternate = all(len(found) == 1 for found in lengths) and lengths[0] != lengths[-1]
        if same_id or id_on_first_only or card_numbers or (lengths_alternate and not insisted):
            raise DataError(
                f"The file seems to have {'two' if n_lines == 2 else n_lines} lines for each person. Join each "
                "person's records into one line, with the ID once at its start."
            )


def _require_aligned(answers: dict[int, str]) -> None:
    """Lines may lack their trailing blanks. A rare long line, or a short one where blanks are kept, has slipped."""
    lengths = Counter(len(line.rstrip()) for line in answers.values())
    usual = Counter(map(len, answers.values())).most_common(1)[0][0]
    longer_is_rare = 20 * sum(count for length, count in lengths.items() if length > usual) < len(answers)
    keeps_blanks = any(line.endswith(" ") for line in answers.values()) and usual in lengths
    for number, line in answers.items():
        if (len(line.rstrip()) > usual and longer_is_rare) or (len(line) < usual and keeps_blanks):
            raise DataError(
                f"Line {number} has {len(line)} characters of answers where the others have {usual}, so its answers "
                "may have slipped. Give every line a character for each item."
            )
