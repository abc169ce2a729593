"""The benchmarks' data: simulated here from fixed seeds, or read from a folder of real files."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from timing import TESTLET_SIZE

import mirtbayes as mb
from mirtbayes.studies.cell import Cell
from mirtbayes.studies.samples import draw_sample

# persons, items, dimensions, slope, guessing, missing
SIMULATED = {
    "usual": (2000, 48, 3, 1.6, 0, 0),
    "guessing": (2000, 48, 3, 2.4, 0.25, 0),
    "one_factor": (2000, 25, 1, 1.2, 0, 0),
    "two_factors": (1500, 20, 2, 1.5, 0, 0),
    "short": (300, 8, 1, 1.3, 0, 0),
    "few_persons": (100, 10, 1, 1.2, 0, 0),
    "steep": (2000, 40, 2, 3.2, 0, 0),
    "ten_factors": (2000, 60, 10, 1.8, 0, 0),
    "2000x480": (2000, 480, 3, 1.6, 0, 0),
    "30x500": (30, 500, 1, 1.6, 0, 0),
    "300x1500": (300, 1500, 3, 1.6, 0, 0),
    "100x20000": (100, 20_000, 1, 1.6, 0, 0),
    "100k": (100_000, 60, 3, 1.6, 0, 0),
    "million": (1_000_000, 60, 3, 1.6, 0, 0),
}
# persons, items, dimensions, slope, categories, family
SIMULATED_ORDERED = {
    "ratings": (2000, 30, 3, 1.6, 5, "logistic"),
    "one_factor_ratings": (2000, 20, 1, 1.4, 5, "logistic"),
    "partial_credit": (2000, 30, 2, 1.0, 4, "partial_credit"),
}
SIMULATED_TESTLETS = {"8_testlets": 8, "50_testlets": 50}
# persons, dimensions, groups, the gap from one group to the next, covariates
SIMULATED_GROUPS = {
    "two_groups_1d": (4000, 1, 2, 0.5, 2),
    "two_groups_2d": (4000, 2, 2, 0.5, 2),
    "30_groups_6k": (6000, 2, 30, 0.05, 0),
    "30_groups_30k": (30_000, 2, 30, 0.05, 0),
}
REAL: dict[str, dict[str, Any]] = {
    "bench_3d": {},
    "bench_testlets": {},
    "bench_graded": {"ordered": True},
    "sat12_raw": {"key": "sat12_key.csv", "omit": 8},
    "timss2003": {"items": "M*"},
    "ecpe": {"items": "E*"},
    "bfi": {"items": "A1:O5", "ordered": True},
    "ctest": {"drop": ["idstud", "female"]},
    "reckase_3d": {},
    "timss2007_rus": {"ordered": True},
    "timss_partial_credit": {"items": "M*", "ordered": True},
    "fims": {"items": "M*"},
}
ORDERED = {*SIMULATED_ORDERED, *(name for name, options in REAL.items() if "ordered" in options)}
_WEIGHTED, _LOG_WEIGHT_SD = "_weighted", 0.6


def simulate(n_persons: int, n_items: int, n_dims: int, slope: float, guessing: float, missing: float) -> pd.DataFrame:
    rng = np.random.default_rng([2027, n_items, n_dims])
    main = slope * rng.uniform(0.7, 1.3, n_items)
    slopes = main[:, None] * np.eye(n_dims)[np.arange(n_items) % n_dims]
    table = mb.simulate(slopes, main * rng.uniform(-1.2, 1.2, n_items), n_persons, guessing, 0.5, seed=rng)
    return table.mask(rng.random(table.shape) < missing).astype("Int8") if missing else table.astype(np.int8)


def simulate_ordered(
    n_persons: int, n_items: int, n_dims: int, slope: float, n_categories: int, family: str
) -> pd.DataFrame:
    rng = np.random.default_rng([2027, n_items, n_dims, n_categories])
    main = slope * rng.uniform(0.7, 1.3, n_items)
    slopes = main[:, None] * np.eye(n_dims)[np.arange(n_items) % n_dims]
    thresholds = np.linspace(-1.5, 1.5, n_categories - 1) + rng.uniform(-0.7, 0.7, (n_items, 1))
    intercepts = -main[:, None] * thresholds
    if family == "partial_credit":
        intercepts = intercepts.cumsum(axis=1)
    return mb.simulate(slopes, intercepts, n_persons, correlation=0.5, seed=rng, family=family)


def simulate_testlets(n_testlets: int, n_persons: int = 2000) -> pd.DataFrame:
    """One broad dimension, and testlets whose SDs run from .4 to 1.2 of it."""
    rng = np.random.default_rng([2027, n_testlets])
    general = 1.4 * rng.uniform(0.7, 1.3, TESTLET_SIZE * n_testlets)
    specific = general[:, None] * np.repeat(np.diag(np.linspace(0.4, 1.2, n_testlets)), TESTLET_SIZE, axis=0)
    intercepts = general * rng.uniform(-1.2, 1.2, len(general))
    return mb.simulate(np.column_stack([general, specific]), intercepts, n_persons, seed=rng)


def testlets_of(items: list[str]) -> dict[str, list[str]]:
    starts = range(0, len(items), TESTLET_SIZE)
    return {f"testlet{number}": items[first : first + TESTLET_SIZE] for number, first in enumerate(starts, 1)}


def simulate_groups(n_persons: int, n_dims: int, n_groups: int, gap: float, n_covariates: int) -> pd.DataFrame:
    """30 items. Where there are covariates, the group is one more, so that the regression is the true one."""
    items = {"n_items": 30, "link": "logit", "slope": 1.4, "slope_sd": 0.25, "correlation": "0.5"}
    groups = {"groups": n_groups, "group_gap": gap, "group_spread": 0.15, "covariates": n_covariates}
    cell = Cell(n_persons=n_persons, n_dims=n_dims, **items, **groups)
    responses = draw_sample(cell, np.random.default_rng([2027, n_persons, n_dims])).responses
    group, covariates = responses.background.group, responses.background.covariates
    columns = {f"x{number}": column for number, column in enumerate([group, *covariates.T], 1) if n_covariates}
    return pd.DataFrame(responses.values, columns=list(responses.items)).assign(group=group, **columns)


def original_of(path: Path) -> Path:
    """Where a real file is kept as its owner has it, beside its scored copy."""
    return path.with_suffix(".original.csv")


def reading_options(path: Path) -> dict[str, Any]:
    options = dict(REAL.get(path.stem.removesuffix(_WEIGHTED), {}))
    if "key" in options:
        options["key"] = path.with_name(options["key"])
    if path.stem.endswith(_WEIGHTED):
        options |= {"weights": "weight", "weight_kind": "sampling"}
    return options


def _scored(source: Path, path: Path, most_persons: int | None) -> pd.DataFrame:
    original, options = _thinned(pd.read_csv(source), most_persons), reading_options(path)
    if "key" in options:
        shutil.copyfile(source.with_name(options["key"].name), options["key"])
    if "weights" in options:
        original = original.copy().assign(
            weight=np.random.default_rng(2027).lognormal(0, _LOG_WEIGHT_SD, len(original))
        )
    original.to_csv(original_of(path), index=False)
    responses = mb.read_responses(original, **options)
    table = responses.to_frame()
    table = table.loc[:, table.nunique() > 1].astype("Int8").reset_index(drop=True)
    table -= table.min()
    if "weights" in options:
        table = table.copy().assign(weight=responses.weights)
    if source.stem == "fims":
        table = table.assign(group=original["country"] - 1, x1=original["country"] - 1, x2=original["SEX"] - 1)
    return table


def _simulated(name: str, most_persons: int | None) -> pd.DataFrame:
    if name in SIMULATED_TESTLETS:
        return _thinned(simulate_testlets(SIMULATED_TESTLETS[name]), most_persons)
    for designs, draw in (
        (SIMULATED, simulate),
        (SIMULATED_ORDERED, simulate_ordered),
        (SIMULATED_GROUPS, simulate_groups),
    ):
        if name in designs:
            n_persons, *design = designs[name]
            return draw(min(n_persons, most_persons or n_persons), *design)
    return mb.example(name)


def _thinned(table: pd.DataFrame, most_persons: int | None) -> pd.DataFrame:
    return table.sample(min(most_persons, len(table)), random_state=0, ignore_index=True) if most_persons else table


def prepare(name: str, folder: Path, real: Path | None, most_persons: int | None = None) -> Path | None:
    """A clean CSV that every program can read, scored from 0; or None for a real file that isn't there."""
    path, plain_name = folder / f"{name}.csv", name.removesuffix(_WEIGHTED)
    if path.exists():
        return path
    if plain_name not in REAL:
        table = _simulated(name, most_persons)
    elif real and (source := real / f"{plain_name}.csv").exists():
        table = _scored(source, path, most_persons)
    else:
        return None
    unfinished = path.with_suffix(".part")
    table.to_csv(unfinished, index=False)
    return unfinished.rename(path)
