"""The designs that ship."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.sources import from_file, is_path
from mirtbayes.data.tokens import label
from mirtbayes.families.curves import NORMAL_METRIC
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


def _space_filling(n_cells: int, seed: int, task: str, items: tuple[int, int], persons: tuple[int, int]) -> list[Cell]:
    from scipy.stats import qmc

    def between(low: float, high: float, share: float) -> int:
        return round(low * (high / low) ** share)

    cells = []
    for u in qmc.Halton(11, rng=np.random.default_rng(seed)).random(n_cells).tolist():
        n_dims = 1 + int(np.searchsorted([0.34, 0.6, 0.78, 0.9], u[0]))
        n_items = between(max(items[0], 3 * n_dims + 2), items[1], u[1])
        # The null hardly depends on N, while the cost does: long tests in many dimensions get fewer persons.
        affordable = max(3 * persons[0], 1000 * persons[0] * 20 / n_items / 2.4 ** (n_dims - 1))
        link = "probit" if u[3] < 0.5 else "logit"
        metric = NORMAL_METRIC if link == "probit" else 1
        slope = (0.35 + 2.65 * u[4] ** 1.3) / metric
        model = ("0", "fixed", "estimate")[int(3 * u[5])]
        guessing = {"0": 0, "fixed": 0.1 + 0.25 * u[6], "estimate": 0.35 * u[6]}[model]
        cell = Cell(
            n_items=n_items,
            n_persons=between(persons[0], min(persons[1], affordable), u[2]),
            n_dims=n_dims,
            correlation=f"{0.7 * u[7]:.2f}",
            link=link,
            slope=round(slope, 3),
            slope_sd=round(0.35 * slope * u[8], 3),
            cross_slopes=0.15,
            intercept_sd=round(2.2 * u[9] / metric, 3),
            guessing=round(guessing, 3),
            missing=round(max(0.0, 1.2 * u[10] - 0.7), 3),
            task=task,
            model_guessing=f"{guessing:.3f}" if model == "fixed" else model,
            alpha=0.05,
        )
        cells.append(cell)
    return cells


def _large() -> list[Cell]:
    return [cell for cell in _space_filling(160, 4, "null", (10, 60), (20_000, 100_000)) if cell.n_dims < 4]


CROSSED: dict[str, Callable[[], list[Cell]]] = {
    "kao1": kao1,
    "kao2": kao2,
    "yeh": yeh,
    "defaults": defaults,
    "robustness": robustness,
}
SPACE_FILLING: dict[str, Callable[[], list[Cell]]] = {
    "calibration": lambda: _space_filling(4000, 1, "null", (5, 200), (200, 20_000)),
    "validation": lambda: _space_filling(1000, 2, "null", (5, 200), (200, 20_000)),
    "agreement": lambda: _space_filling(100, 3, "agreement", (8, 30), (200, 1000)),
    "large": _large,
    "large_verdicts": lambda: [replace(cell, task="assess") for cell in _large()],
}


def resolve(design: Any) -> tuple[str, list[Cell], int]:
    """The design's name, its cells, and the usual number of replications."""
    for designs, replications in (CROSSED, 25), (SPACE_FILLING, 1):
        if isinstance(design, str) and design in designs:
            return design, designs[design](), replications
    if is_path(design) and not Path(design).is_file():
        raise DataError(
            f"{str(design)!r} is neither a file nor one of the designs {listed([*CROSSED, *SPACE_FILLING], 12)}."
        )
    table = from_file(Path(design)).cells if is_path(design) else pd.DataFrame(design)
    rows = [
        {label(name).lower(): label(value) for name, value in row.items() if label(value) not in ("", "NA")}
        for row in table.to_dict("records")
    ]
    if not rows:
        raise DataError("The design has no cells. Give it a row for each.")
    return Path(design).stem if is_path(design) else "study", [Cell.from_row(row) for row in rows], 25
