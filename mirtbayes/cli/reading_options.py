"""The options that say how a file is read and scored. Each mirrors an argument of `read_responses`."""

import argparse
import inspect
import os
from collections.abc import Callable
from typing import Any

import mirtbayes as mb

_SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend"}


def add_reading_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("reading and scoring").add_argument
    add(
        "--items",
        metavar="NAME",
        help="columns to use: names, patterns such as 'M*', or ranges such as Q1:Q20",
        **_SEVERAL,
    )
    add("--key", help="the right options: a file, or a string such as BDAC")
    add("--key-row", metavar="ID", help="the ID or number of the row that holds the key")
    add(
        "--ordered",
        metavar="NAME",
        nargs="*",
        action="extend",
        help="columns of ratings or partial credit (alone: all that have no key); 'Q*=0:10' also states their scale",
    )
    add("--reverse", metavar="NAME", help="items to turn round", **_SEVERAL)
    add("--missing", metavar="CODE", help="codes to leave missing, such as not presented", **_SEVERAL)
    add("--omit", metavar="CODE", help="codes to score wrong", **_SEVERAL)
    add("--not-reached", action="store_true", help="leave the omits after each person's last answer missing")
    add("--item-info", metavar="FILE", help="a table of the items' keys, testlets, subscales, formats or points")
    add("--cut", type=float, metavar="SCORE", help="the least score or rating that counts as right")
    add("--weights", metavar="NAME", help="the column of weights")
    add("--weight-kind", choices=("frequency", "sampling"))
    add("--group", metavar="NAME", help="the column of groups, such as countries or grades")
    add("--covariates", metavar="NAME", help="columns to regress the abilities on", **_SEVERAL)
    add("--categorical", metavar="NAME", help="covariates whose numbers are codes, not quantities", **_SEVERAL)
    _add_layout_options(add)


def add_new_persons_options(command: argparse.ArgumentParser) -> None:
    """Each mirrors an argument of `Fit.read_responses`."""
    add = command.add_argument_group("reading, where this file differs from the model's").add_argument
    add("--key-row", metavar="ID", help="the ID or number of a row to set aside; the key is the model's")
    add("--missing", metavar="CODE", help="further codes to leave missing", **_SEVERAL)
    add("--omit", metavar="CODE", help="further codes to score wrong", **_SEVERAL)
    add("--group", metavar="NAME", help="the column of groups, or the one group that everyone is in")
    _add_layout_options(add)


def _add_layout_options(add: Callable[..., object]) -> None:
    add("--drop", metavar="NAME", help="columns to leave out", **_SEVERAL)
    add("--where", metavar="NAME=VALUE", type=_condition, help="rows to keep, such as wave=1 or form=A,B", **_SEVERAL)
    add("--person", metavar="NAME", help="the column of person labels, or several with commas between")
    add(
        "--long",
        nargs=3,
        metavar=("PERSON", "ITEM", "RESPONSE"),
        help="the columns of a file with a row for each answer",
    )
    add("--layout", choices=("fixed", "delimited"), help="of a text file: a character an answer, or separators")
    add("--id-width", type=int, metavar="N", help="characters before the answers in a fixed-width file")
    add("--sheet", help="of a workbook")
    add("--encoding", help="of a text file")


def _condition(text: str) -> tuple[str, list[str]]:
    name, equals, values = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("give a column and its value, such as wave=1")
    return name, values.lstrip("=").split(",")


def reading_arguments(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `read_responses`."""
    keywords = list(inspect.signature(mb.read_responses).parameters)[1:]
    reading = {name: value for name, value in vars(arguments).items() if name in keywords}
    for name in "missing", "omit":
        reading[name] = [code for codes in reading[name] or [] for code in codes.split(",")]
    if reading.get("ordered") == []:
        reading["ordered"] = True
    if reading["where"]:
        conditions: dict[str, list[str]] = {}
        for name, values in reading["where"]:
            conditions.setdefault(name, []).extend(values)
        reading["where"] = conditions
    return reading


def input_files(arguments: argparse.Namespace) -> list[str | None]:
    """What no output may overwrite."""
    return [path and os.path.expanduser(path) for path in (arguments.file, arguments.key, arguments.item_info)]
