"""The response strings of TESTFACT and BILOG: an ID, then one character for each answer."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby, pairwise, repeat

import numpy as np
import pandas as pd

from mirtbayes.data.columns import numbered_items
from mirtbayes.data.errors import DataError
from mirtbayes.data.file_options import FileOptions
from mirtbayes.data.limits import check_size
from mirtbayes.data.notes import naming
from mirtbayes.data.table import Table
from mirtbayes.data.tokens import usual_reading

_HINT = (
    "The file was read as fixed width, a character for each answer. If each line starts with an ID, give its width "
    "with id_width= (--id-width). If spaces part the answers, give layout='delimited' (--layout delimited)."
)
# Longer than two characters, yet one answer: a code, a decimal or a word.
_ONE_ANSWER = re.compile(r"-?9+[5-9]|-?888+|-?777+|-\d+|-?\d[.,]\d+(e[+-]\d+)?|[A-Z][a-z]+|\".*\"")
_LONGEST_ID = 100
_IN_WORDS = {2: "two", 3: "three", 4: "four", 5: "five"}


def applies(head: list[str], separator: str, options: FileOptions) -> bool:
    """Whether the file is fixed width, by the user's word or else by its first lines."""
    if options.layout is not None:
        return options.layout == "fixed"
    lines = [line for line in head if line.strip()]
    if not lines:
        return False
    if options.id_width is None:
        return separator == " " and _answers_run_together([line.split() for line in lines])
    if _answers_stand_apart(lines, separator):
        raise DataError(
            "id_width is for fixed-width files, but this file's answers stand apart, and cutting it by position "
            "would scramble them. Leave id_width out, or insist with layout='fixed' (--layout fixed)."
        )
    return True


def _answers_stand_apart(lines: list[str], separator: str) -> bool:
    """With more fields than an ID of several words has, and not in the same places on every line."""
    if separator != " ":
        return all(line.count(separator) >= 3 for line in lines[-3:])
    rows = [line.split() for line in lines]
    starts = {tuple(field.start() for field in re.finditer(r"\S+", line)) for line in lines}
    return (_usual_width(rows) or 0) > 3 and len(starts) > 1 and not _answers_run_together(rows)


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


def read(lines: list[str], options: FileOptions) -> Table:
    numbers = [number for number, line in enumerate(lines, 1) if line.strip()]
    lines = [line for line in lines if line.strip()]
    if not lines:
        raise DataError("The table is empty. It needs a row for each person and a column for each item.")
    if options.uses_everything:
        check_size(len(lines), max(len(line) - line.count(" ") for line in lines) - _LONGEST_ID)
    lines = _lined_up(lines, options.encoding or "utf-8")
    ids, answers = _cut(lines, _id_widths(lines) if options.id_width is None else repeat(options.id_width))
    _require_one_line_each(ids)
    if options.layout != "fixed":
        _require_aligned(dict(zip(numbers, answers)))

    grid = _grid(answers)
    columns = {"id": ids} if any(ids) else {}
    for name, characters in zip(numbered_items(grid.shape[1]), grid.T[(grid != ord(" ")).any(axis=0)]):
        places, distinct = pd.factorize(characters)
        columns[name] = pd.Categorical.from_codes(places, [chr(code) for code in distinct])
    full_length = max(len(line.rstrip()) for line in answers)
    short = [number for number, line in zip(numbers, answers) if len(line) < full_length]
    table = Table.of(pd.DataFrame(columns), untyped=True, hint=_HINT)
    return table.noting(*naming("rows", short, "Lines that end early have their last answers empty"))


def _grid(lines: list[str]) -> np.ndarray:
    """Character codes, [line, position]."""
    width = max(1, *map(len, lines))
    return np.array([line.ljust(width) for line in lines]).view(np.uint32).reshape(len(lines), width)


def _lined_up(lines: list[str], encoding: str) -> list[str]:
    """A name that was padded by bytes is short in characters, so its line is moved right by the difference."""
    accented = [line for line in lines if not line.isascii()]
    if not accented:
        return lines
    for padded in lines, [line.rjust(len(line.encode(encoding.removesuffix("-sig")))) for line in lines]:
        if len(set(map(len, padded))) == 1:
            return padded
    raise DataError(
        f"Some lines have accented names, such as {accented[0][:20]!r}, and the lines differ in length, so there is "
        "no telling whether names are padded by characters or by bytes. Pad every line to one length, or save as CSV."
    )


def _cut(lines: list[str], id_widths: Iterable[int]) -> tuple[list[str], list[str]]:
    """The IDs and the answers."""
    pairs = list(zip(lines, id_widths))
    return [line[:width].strip() for line, width in pairs], [line[width:] for line, width in pairs]


def _id_widths(lines: list[str]) -> list[int]:
    """An ID ends at the first blank column or, if IDs differ in length, at each line's first space."""
    used = (_grid(lines) != ord(" ")).any(axis=0)
    start = int(used.argmax())
    at_blank_column = [start + int(np.append(~used[start:], True).argmax())] * len(lines)
    if used[at_blank_column[0] :].any() and _are_ids(*_cut(lines, at_blank_column)):
        return at_blank_column
    at_first_space = [line.find(" ", len(line) - len(line.lstrip())) + 1 for line in lines]
    ids, answers = _cut(lines, at_first_space)
    if all(ids) and any(map(str.strip, answers)) and 2 * len(set(ids)) >= len(ids) and _are_ids(ids, answers):
        return at_first_space
    _refuse_joined_ids(lines)
    return [0] * len(lines)


def _refuse_joined_ids(lines: list[str]) -> None:
    """Digits that count upward would otherwise pass for ratings."""
    for width in range(2, 13):
        starts = [line[:width].strip() for line in lines[:100]]
        steps = [int(after) - int(before) for before, after in pairwise(filter(str.isdecimal, starts))]
        if len(starts) > 10 and steps.count(1) > 0.8 * (len(starts) - 1):
            raise DataError(
                f"The first {width} characters count upward, as IDs do. Say where the answers start with "
                f"id_width={width} (--id-width {width}), or 0 if there are no IDs."
            )


def _are_ids(fields: list[str], answers: list[str]) -> bool:
    """A first field that is unlike the answers, or counts upward."""
    in_order = [(len(field), field) for field, _ in groupby(fields)]
    counts_upward = 4 * len(in_order) >= len(fields) and in_order == sorted(in_order)
    return counts_upward or not set("".join(fields)) <= set("".join(answers))


def _periods(n_lines: int) -> list[int]:
    """The numbers of lines that each person might have."""
    return [period for period in range(2, 6) if n_lines >= 3 * period and n_lines % period == 0]


def _several_lines_each(period: int) -> DataError:
    return DataError(
        f"The file seems to have {_IN_WORDS[period]} lines for each person. Join each person's records into one "
        "line, with the ID once at its start."
    )


def _require_one_line_each(ids: list[str]) -> None:
    """A person's later lines would repeat the ID, leave it blank, or end it in the card's number or letter."""
    for period in _periods(len(ids)):
        if all(
            first and ids[person * period + card] in (first, "", first[:-1] + ids[card][-1:])
            for person, first in enumerate(ids[::period])
            for card in range(1, period)
        ):
            raise _several_lines_each(period)


def _require_aligned(answers: dict[int, str]) -> None:
    """Lines may lack their trailing blanks. A rare long line, or a short one where blanks are kept, has slipped."""
    widths = list(map(len, answers.values()))
    for period in _periods(len(widths)):
        if widths[period:] == widths[:-period] and len(set(widths)) > 1:
            raise _several_lines_each(period)
    lengths = Counter(len(line.rstrip()) for line in answers.values())
    usual = Counter(widths).most_common(1)[0][0]
    longer_is_rare = 20 * sum(count for length, count in lengths.items() if length > usual) < len(answers)
    keeps_blanks = any(line.endswith(" ") for line in answers.values()) and usual in lengths
    for number, line in answers.items():
        if (len(line.rstrip()) > usual and longer_is_rare) or (len(line) < usual and keeps_blanks):
            raise DataError(
                f"Line {number} has {len(line)} characters of answers where the others have {usual}, so its answers "
                "may have slipped. Give every line a character for each item."
            )
