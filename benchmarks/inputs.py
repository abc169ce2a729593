"""The benchmarks' data: simulated here from fixed seeds, or read from a folder of real files."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import mirtbayes as mb

# persons, items, dimensions, slope, guessing, missing
SIMULATED = {
    "usual": (2000, 48, 3, 1.6, 0, 0),
    "guessing": (2000, 48, 3, 2.4, 0.25, 0),
    "one_factor": (2000, 25, 1, 1.2, 0, 0),
    "two_factors": (1500, 20, 2, 1.5, 0, 0),
    "short": (300, 8, 1, 1.3, 0, 0),
    "few_persons": (100, 10, 1, 1.2, 0, 0),
    "few_items": (5000, 6, 1, 1.2, 0, 0),
    "long": (2000, 200, 2, 1.5, 0, 0),
    "weak": (2000, 30, 2, 0.6, 0, 0),
    "steep": (2000, 40, 2, 3.2, 0, 0),
    "gaps": (2000, 40, 2, 1.5, 0, 0.3),
    "ten_factors": (2000, 60, 10, 1.8, 0, 0),
    "20k": (20_000, 60, 3, 1.6, 0, 0),
    "200k": (200_000, 60, 3, 1.6, 0, 0),
    "million": (1_000_000, 60, 3, 1.6, 0, 0),
}
# persons, items, dimensions, slope, categories, family
SIMULATED_ORDERED = {
    "ratings": (2000, 30, 3, 1.6, 5, "logistic"),
    "one_factor_ratings": (2000, 20, 1, 1.4, 5, "logistic"),
    "partial_credit": (2000, 30, 2, 1.0, 4, "partial_credit"),
}
SIMULATED_TESTLETS = {"8_testlets": 8, "50_testlets": 50}
TESTLET_SIZE = 6  # in bench_testlets too
REAL: dict[str, dict[str, Any]] = {
    "bench_3d": {},
    "bench_testlets": {},
    "timss2007_rus": {"cut": 2},
    "bench_graded": {"ordered": True},
    "bfi": {"items": "A1:O5", "ordered": True},
    "timss_partial_credit": {"items": "M*", "ordered": True},
}
ORDERED = {*SIMULATED_ORDERED, *(name for name, options in REAL.items() if "ordered" in options)}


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


def flat_priors(guessing: float | str) -> dict[str, object]:
    import pymc as pm

    flat = dict.fromkeys(("slopes", "intercepts"), pm.Flat.dist())
    return flat | ({"guessing": pm.Beta.dist(1, 1)} if guessing == "estimate" else {})


def prepare(name: str, scratch: Path, real: Path | None) -> Path | None:
    """A clean CSV that every program can read, scored from 0; or None for a real file that isn't there."""
    path = scratch / f"{name}.csv"
    if not path.exists():
        if name in SIMULATED:
            table = simulate(*SIMULATED[name])
        elif name in SIMULATED_ORDERED:
            table = simulate_ordered(*SIMULATED_ORDERED[name])
        elif name in SIMULATED_TESTLETS:
            table = simulate_testlets(SIMULATED_TESTLETS[name])
        elif name == "lsat7":
            table = mb.example(name)
        elif real and (real / path.name).exists():
            table = mb.read_responses(real / path.name, **REAL[name]).to_frame()
            table = table.loc[:, table.nunique() > 1].astype("Int8")
            table -= table.min()
        else:
            return None
        table.to_csv(path, index=False)
    return path
