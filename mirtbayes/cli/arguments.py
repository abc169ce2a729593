"""The command's options."""

import argparse
from typing import Any

import mirtbayes
from mirtbayes.cli.reading_options import add_new_persons_options, add_reading_options


def _guessing(text: str) -> str | float | list[str | float]:
    if text.lower() == "auto":
        return "auto"
    parts = [part.strip().lower() for part in text.split(",")]
    try:
        choices: list[str | float] = [part if part == "estimate" else float(part) for part in parts]
    except ValueError:
        raise argparse.ArgumentTypeError(
            "give auto, estimate or a number; or estimate or a number for each item, with commas between"
        ) from None
    return choices[0] if len(choices) == 1 else choices


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:  # type: ignore[override]
        print(f"mirtbayes {mirtbayes.__version__}")
        parser.exit()


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser("mirtbayes", description="How many dimensions does a test have?")
    top.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = top.add_subparsers(dest="command", required=True)
    _assess(commands.add_parser("assess", help="find the number of dimensions in a response file"))
    _invariance(commands.add_parser("invariance", help="find whether a test works alike in each group"))
    _score(commands.add_parser("score", help="score new persons by a saved model"))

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
    for command in commands.choices.values():
        command.add_argument("--no-progress", action="store_true", help="show no progress on stderr during long work")
    return top


def _invariance(command: argparse.ArgumentParser) -> None:
    command.add_argument("file", help="as for assess; name the groups' column with --group")
    add_reading_options(command)
    add = command.add_argument_group("the model").add_argument
    add("--dims", type=int, metavar="K", help="by default, one for each score that assess advises")
    add("--family", choices=("logistic", "partial_credit", "rasch"), help="as for assess, or rasch")
    add("--guessing", type=_guessing, help="as for assess (default: auto, but 0 with --dims)")
    add("--testlets", nargs="+", metavar="SET", help="declare passages, as 'A*' B1:B6 or a file")
    command.add_argument("--json", action="store_true", help="print one JSON object")


def _assess(command: argparse.ArgumentParser) -> None:
    source = command.add_mutually_exclusive_group(required=True)
    source.add_argument("file", nargs="?", help="CSV, TSV, fixed-width, xlsx, SPSS, Stata, SAS, Parquet or JSON Lines")
    source.add_argument("--example", choices=("lsat6", "lsat7"), help="use a built-in data set")

    add_reading_options(command)

    add = command.add_argument_group("deciding").add_argument
    add(
        "--family",
        choices=("logistic", "partial_credit"),
        default="logistic",
        help="for ordered items: logistic (default) is the graded model",
    )
    add(
        "--guessing",
        type=_guessing,
        default="auto",
        help="auto (default), estimate or a number; or one for each item, such as estimate,.25,0",
    )
    add(
        "--testlets",
        nargs="+",
        default=["auto"],
        metavar="SET",
        help="auto (default) finds narrow clusters, and none doesn't; or declare passages, as 'A*' B1:B6 or a file",
    )
    add("--subscales", nargs="+", metavar="SET", help="your blueprint, to be judged: as algebra=Q1:Q9 'G*' or a file")
    add("--max-dims", type=int, default=10, metavar="K", help="the largest number tested (default: 10)")
    add("--alpha", type=float, default=0.01, help="the chance of keeping a dimension that isn't there (default: .01)")
    add("--bound", choices=("auto", "regression", "bootstrap"), default="auto")
    add("--method", choices=("map", "advi", "laplace", "nuts"), default="map")
    add("--check", action=argparse.BooleanOptionalAction, help="posterior predictive checks (default: on small data)")
    add("--split", type=int, metavar="PARTS", help="also assess random parts of the sample")
    add("--seed", type=int, default=0)

    add = command.add_argument_group("output").add_argument
    add("--indices", action=argparse.BooleanOptionalAction, help="a row for each other index (default: one line)")
    add("--json", action="store_true", help="print one JSON object")
    add("--report", metavar="HTML", help="write a self-contained report")
    add("--scores", metavar="CSV", help="write persons' scores")
    add("--scored", metavar="CSV", help="write the answers as they were scored")
    add("--parameters", metavar="CSV", help="write item parameters, with all else that scoring takes")
    add(
        "--standard-errors",
        action=argparse.BooleanOptionalAction,
        help="in --parameters (default: unless they would take minutes)",
    )
    add("--save", metavar="NC", help="write the result as NetCDF, for mb.load")
    add("--save-model", metavar="NC", help="write the scoring model alone, with no answers or IDs, to be shared")


def _score(command: argparse.ArgumentParser) -> None:
    command.add_argument("model", metavar="MODEL.nc", help="from --save or --save-model")
    command.add_argument("file", help="the new answers, coded as the model's file was")
    command.add_argument("--out", metavar="CSV", help="write the scores here (default: print them)")
    add_new_persons_options(command)
