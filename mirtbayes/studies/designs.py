"""The designs that ship."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.sources import from_file, is_path
from mirtbayes.data.tokens import label
from mirtbayes.studies import null_designs
from mirtbayes.studies.advice_design import advice
from mirtbayes.studies.cell import ABILITIES, Cell

_KAO2_CORRELATIONS = ("1 .7 .7", "1 .4 .4", "1 0 0", ".5 .6 .4", ".5 .2 .3", "0 0 0")


def kao1() -> list[Cell]:
    levels = product((1, 2), (2000, 6000), enumerate((0.2, 0.4, 0.6, 0.8), 1), enumerate((0.0, 0.5, 1.0), 1))
    return [
        Cell(f"{a}{d}{copies}", 25 * copies, n_persons, slope=slope, intercept_sd=spread, copies=copies, fit_dims=4)
        for copies, n_persons, (a, slope), (d, spread) in levels
    ]


def kao2() -> list[Cell]:
    structures = ("12:12:24", "16:16:16", "36:6:6")
    levels = product(enumerate(_KAO2_CORRELATIONS, 1), enumerate(structures, 1), enumerate((0.8, 1.2), 1))
    return [
        Cell(f"{c}{s}{a}", 48, 2000, 3, structure, correlation, slope=slope, slope_sd=0.4, fit_dims=5)
        for (c, correlation), (s, structure), (a, slope) in levels
    ]


def yeh() -> list[Cell]:
    shapes = ((1, "0"), (2, ".3"), (2, ".6"), (3, ".3"), (3, ".6"))
    return [
        Cell(
            "",
            60,
            2000,
            n_dims,
            "",
            correlation,
            slope=slope,
            cross_slopes=0.15,
            difficulty_range=1.5,
            guessing=c,
            task="indices",
        )
        for (n_dims, correlation), c, slope in product(shapes, (0.0, 0.33), (0.5, 1.0, 1.5))
    ]


def defaults() -> list[Cell]:
    """Multiple-choice tests of the usual size, for the default settings."""
    return [
        Cell("", 54, 2250, n_dims, "", ".6", "logit", slope, 0.2 * slope, difficulty_range=1.5, guessing=c)
        for n_dims, c, slope in product((1, 2, 3), (0.0, 0.2, 0.33), (1.2, 2.6))
    ]


def robustness() -> list[Cell]:
    return [
        Cell(
            "",
            50,
            n_persons,
            link="logit",
            slope=slope,
            slope_sd=0.2 * slope,
            difficulty_range=1.5,
            guessing=c,
            ability=ability,
        )
        for ability, n_persons, c, slope in product(list(ABILITIES)[1:], (2000, 20000), (0.0, 0.25), (1.1, 2.6))
    ]


def ordered() -> list[Cell]:
    """A fraction of the crossing. Each number of dimensions meets every kind of item, both shapes and every size."""
    kinds: list[dict[str, Any]] = [
        {"link": "logit", "slope": 1.5},
        {"link": "probit", "slope": 0.9},
        {"link": "logit", "slope": 1.3, "binary_share": 0.5},
        {"link": "probit", "slope": 1.3},
        {"link": "logit", "slope": 1.1, "form": "partial_credit", "family": "partial_credit"},
        {"link": "probit", "slope": 0.9, "binary_share": 0.5},
    ]
    # Persons, items to a dimension and correlation. In the last, the dimensions are hard to tell apart.
    sizes = [(2000, 10, ".5"), (1000, 8, ".7"), (600, 7, ".75")]
    cells = []
    for n_dims, (place, kind) in product((1, 2, 3, 4), enumerate(kinds)):
        n_persons, n_items, correlation = sizes[(place + n_dims) % 3]
        cell = Cell(
            n_items=n_items * max(n_dims, 2),
            n_persons=n_persons,
            n_dims=n_dims,
            correlation=correlation,
            slope_sd=round(0.2 * kind["slope"], 2),
            difficulty_range=0.8,
            categories=3 + (place + 2 * n_dims) % 5,
            thresholds=("symmetric", "skewed")[(place // 3 + n_dims) % 2],
            task="cutting",
        )
        cells.append(replace(cell, **kind))
    return cells


def populations() -> list[Cell]:
    """Vertical scales with and without their grades named, and countries whose items differ only in difficulty."""
    usual = Cell(link="logit", slope=1.4, slope_sd=0.25, correlation=".5", item_order="interleaved", group_spread=0.1)
    scales = [
        replace(
            usual,
            n_items=14 * (groups + 1),
            n_persons=400 * groups,
            groups=groups,
            group_gap=gap,
            group_items="vertical",
        )
        for groups, gap in ((3, 0.6), (3, 1.2), (5, 0.9), (8, 0.4), (8, 1.2))
    ]
    countries = [
        replace(usual, n_items=30, n_persons=1000 * groups, groups=groups, group_gap=0.3, item_shift_sd=0.8)
        for groups in (2, 5)
    ]
    return [
        replace(cell, n_dims=n_dims, model_groups=model_groups)
        for cell, n_dims, model_groups in product(scales + countries, (1, 2), ("declared", "none"))
    ]


CROSSED: dict[str, Callable[[], list[Cell]]] = {
    "kao1": kao1,
    "kao2": kao2,
    "yeh": yeh,
    "defaults": defaults,
    "robustness": robustness,
    "ordered": ordered,
    "advice": advice,
    "populations": populations,
}
SPACE_FILLING: dict[str, Callable[[], list[Cell]]] = {
    "calibration": lambda: null_designs.right_or_wrong(4000, 1, "null", (5, 200), (200, 20_000)),
    "validation": lambda: null_designs.right_or_wrong(1000, 2, "null", (5, 200), (200, 20_000)),
    "wide_calibration": lambda: null_designs.wide(1200, 11),
    "wide_validation": lambda: null_designs.wide(980, 12) + null_designs.long_passages(),
    "agreement": lambda: null_designs.right_or_wrong(100, 3, "agreement", (8, 30), (200, 1000)),
    "large": null_designs.large,
    "large_verdicts": lambda: [replace(cell, task="assess") for cell in null_designs.large()],
}


def resolve(design: Any) -> tuple[str, list[Cell], int]:
    """The design's name, its cells, and the usual number of replications."""
    for designs, replications in (CROSSED, 25), (SPACE_FILLING, 1):
        if isinstance(design, str) and design in designs:
            return design, designs[design](), replications
    if is_path(design) and not Path(design).is_file():
        raise DataError(
            f"{str(design)!r} is neither a file nor one of the designs {listed([*CROSSED, *SPACE_FILLING], 20)}."
        )
    table = from_file(Path(design)).cells if is_path(design) else pd.DataFrame(design)
    rows = [
        {label(name).lower(): label(value) for name, value in row.items() if label(value) not in ("", "NA")}
        for row in table.to_dict("records")
    ]
    if not rows:
        raise DataError("The design has no cells. Give it a row for each.")
    return Path(design).stem if is_path(design) else "study", [Cell.from_row(row) for row in rows], 25
