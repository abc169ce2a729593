"""The benchmarks' data: simulated here from fixed seeds, or read from a folder of real files."""

from pathlib import Path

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
REAL = {"bench_3d": {}, "timss2007_rus": {"cut": 2}}


def simulate(n_persons: int, n_items: int, n_dims: int, slope: float, guessing: float, missing: float) -> pd.DataFrame:
    rng = np.random.default_rng([2027, n_items, n_dims])
    main = slope * rng.uniform(0.7, 1.3, n_items)
    slopes = main[:, None] * np.eye(n_dims)[np.arange(n_items) % n_dims]
    table = mb.simulate(slopes, main * rng.uniform(-1.2, 1.2, n_items), n_persons, guessing, 0.5, seed=rng)
    return table.mask(rng.random(table.shape) < missing).astype("Int8") if missing else table.astype(np.int8)


def flat_priors(guessing: float | str) -> dict[str, object]:
    import pymc as pm

    flat = dict.fromkeys(("slopes", "intercepts"), pm.Flat.dist())
    return flat | ({"guessing": pm.Beta.dist(1, 1)} if guessing == "estimate" else {})


def prepare(name: str, scratch: Path, real: Path | None) -> Path | None:
    """A clean CSV that every program can read, or None for a real file that isn't there."""
    path = scratch / f"{name}.csv"
    if not path.exists():
        if name in SIMULATED:
            table = simulate(*SIMULATED[name])
        elif name == "lsat7":
            table = mb.example(name)
        elif real and (real / path.name).exists():
            table = mb.read_responses(real / path.name, **REAL[name]).to_frame()
            table = table.loc[:, table.nunique() > 1].astype("Int8")
        else:
            return None
        table.to_csv(path, index=False)
    return path
