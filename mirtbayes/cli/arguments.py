"""The command's options."""

import argparse
from typing import Any

import mirtbayes


def _guessing(text: str) -> str | float | list[float]:
    if text.lower() in ("auto", "estimate"):
        return text.lower()
    try:
        values = [float(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(
            "give auto, estimate, a number, or a number for each item with commas between"
        ) from None
    return values[0] if len(values) == 1 else values


def _codes(text: str) -> list[str]:
    return text.split(",")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:  # type: ignore[override]
        print(f"mirtbayes {mirtbayes.__version__}")
        parser.exit()


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser("mirtbayes", description="How many dimensions does a test have?")
    top.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = top.add_subparsers(dest="command", required=True)
    _assess(commands.add_parser("assess", help="find the number of dimensions in a response file"))

    study = commands.add_parser("study", help="run or resume a simulation study")
    study.add_argument("design", help="kao1, kao2, yeh, another design in docs/studies.md, or a CSV of cells")
    study.add_argument("--replications", type=int, help="for each cell (default: 25)")
    study.add_argument("--out", metavar="FILE", help="the file of rows (default: DESIGN.rows.jsonl)")
    study.add_argument("--seed", type=int, default=0)
    study.add_argument("--summary", metavar="CSV", help="write the summary table")
    study.add_argument("--plot", metavar="IMAGE", help="write the summary plot")
    study.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")

    calibrate = commands.add_parser("calibrate", help="regenerate the regression bounds' coefficients")
    calibrate.add_argument("out", metavar="JSON")
    calibrate.add_argument("--rows", metavar="FOLDER", default=".", help="where the studies' rows are kept")
    for command in study, calibrate:
        command.add_argument("--workers", type=int, help="local processes (default: one a core)")
    return top


def _assess(command: argparse.ArgumentParser) -> None:
    source = command.add_mutually_exclusive_group(required=True)
    source.add_argument("file", nargs="?", help="CSV, TSV, fixed-width, xlsx, SPSS, Stata or Parquet")
    source.add_argument("--example", choices=("lsat6", "lsat7"), help="use a built-in data set")

    several: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add = command.add_argument_group("reading and scoring").add_argument
    add(
        "--items",
        metavar="NAME",
        help="columns to use: names, patterns such as 'M*', or ranges such as Q1:Q20",
        **several,
    )
    add("--drop", metavar="NAME", help="columns to leave out", **several)
    add("--key", help="the right options: a file, or a string such as BDAC")
    add("--key-row", metavar="ID", help="the ID or number of the row that holds the key")
    add("--missing", metavar="CODE", type=_codes, help="codes to leave missing, such as not reached", **several)
    add("--omit", metavar="CODE", type=_codes, help="codes to score wrong", **several)
    add("--cut", type=float, metavar="SCORE", help="the least partial-credit score that counts as right")
    add("--weights", metavar="NAME", help="the column of weights")
    add("--weight-kind", choices=("frequency", "sampling"))
    add("--person", metavar="NAME", help="the column of person labels")
    add(
        "--long",
        nargs=3,
        metavar=("PERSON", "ITEM", "RESPONSE"),
        help="the columns of a file with a row for each answer",
    )
    add("--id-width", type=int, metavar="N", help="characters before the answers in a fixed-width file")
    add("--sheet", help="of a workbook")
    add("--encoding", help="of a text file")

    add = command.add_argument_group("deciding").add_argument
    add("--guessing", type=_guessing, default="auto", help="auto (default), estimate, or a number")
    add("--max-dims", type=int, default=5, metavar="K", help="the largest number tested (default: 5)")
    add("--alpha", type=float, default=0.01, help="the chance of keeping a dimension that isn't there (default: .01)")
    add("--bound", choices=("auto", "regression", "bootstrap"), default="auto")
    add("--method", choices=("map", "advi", "laplace", "nuts"), default="map")
    add("--check", action=argparse.BooleanOptionalAction, help="posterior predictive checks (default: on small data)")
    add("--split", type=int, metavar="PARTS", help="also assess random parts of the sample")
    add("--seed", type=int, default=0)

    add = command.add_argument_group("output").add_argument
    add("--indices", action=argparse.BooleanOptionalAction, help="the other indices (default: on, but off with --json)")
    add("--json", action="store_true", help="print one JSON object")
    add("--report", metavar="HTML", help="write a self-contained report")
    add("--scores", metavar="CSV", help="write persons' scores")
    add("--parameters", metavar="CSV", help="write item parameters")
    add("--save", metavar="NC", help="write the result as NetCDF, for mb.load")
