"""How often M2, C2 and S-X² reject a true model at α = .05.

Usage: python benchmarks/fit_tests.py [samples] [condition ...]

Every sample has fresh items and persons. The answers are simulated here, with no code of the package's.
"""

import sys
import time
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import mirtbayes as mb

N_ITEMS, N_PERSONS, LEVEL = 12, 500, 0.05
ITEMS = [f"Q{number}" for number in range(1, N_ITEMS + 1)]
CONDITIONS: dict[str, dict[str, Any]] = {
    "complete": {},
    "gaps": {"missing": 0.25},
    "booklets": {"booklets": True},
    "graded": {"n_steps": 3},
    "graded_gaps": {"n_steps": 3, "missing": 0.25},
    "guessing": {"guessing": 0.2},
    "two_dimensions": {"n_dims": 2},
    "testlets": {"testlet_slope": 1.0},
    "groups": {"background": "group", "missing": 0.1},
    "small_groups": {"background": "group", "n_groups": 10},
    "covariate": {"background": "covariates"},
    "sampling_weights": {"weighted": True},
}


def fitted_sample(
    rng: np.random.Generator,
    n_dims: int = 1,
    n_steps: int = 1,
    guessing: float = 0.0,
    testlet_slope: float = 0.0,
    missing: float = 0.0,
    booklets: bool = False,
    background: str = "",
    n_groups: int = 2,
    weighted: bool = False,
) -> mb.Fit:
    item, person = np.arange(N_ITEMS), np.arange(N_PERSONS)
    abilities = rng.multivariate_normal(np.zeros(n_dims), (1 + np.eye(n_dims)) / 2, N_PERSONS)
    known = person % n_groups / (n_groups - 1) if background == "group" else rng.standard_normal(N_PERSONS)
    if background:
        abilities += 0.7 * (known - known.mean())[:, None]
    logits = abilities[:, item % n_dims] * rng.uniform(0.8, 2, N_ITEMS) + rng.uniform(-1.5, 1.5, N_ITEMS)
    logits += testlet_slope * rng.standard_normal((N_PERSONS, 4))[:, item // 3]
    passing = guessing + (1 - guessing) * expit(logits[..., None] + 1.2 * (np.arange(n_steps) - (n_steps - 1) / 2))
    table = pd.DataFrame((rng.random(logits.shape)[..., None] < passing).sum(axis=2), columns=ITEMS)

    gaps = rng.random(logits.shape) < missing
    if booklets:  # of four blocks, two neighbours, so that opposite blocks never meet
        gaps = (item // 3 - person[:, None]) % 4 > 1
    table, options = table.mask(gaps), {"ordered": n_steps > 1}
    if background:
        table, options = (
            table.assign(known=person % n_groups if background == "group" else known),
            options | {background: "known"},
        )
    if weighted:
        options |= {"weights": rng.lognormal(0, 0.5, N_PERSONS)}
    testlets = {f"T{first}": ITEMS[first : first + 3] for first in range(0, N_ITEMS, 3)} if testlet_slope else None
    return mb.fit(mb.read_responses(table, **options), n_dims, "estimate" if guessing else 0, testlets=testlets)


def main(n_samples: int, names: list[str]) -> None:
    print("| Condition | Samples | M2 or C2 rejects | Mean over df | S-X² rejects | Samples with a flag | CPU s |")
    print("|---|---|---|---|---|---|---|")
    for name in names:
        rng, rows, began = np.random.default_rng([1, list(CONDITIONS).index(name)]), [], time.process_time()
        for _ in range(n_samples):
            fit = fitted_sample(rng, **CONDITIONS[name])
            overall, items = fit.goodness, fit.item_fit
            assert not overall.left_out, overall.left_out
            rejected = (items["p"].dropna() < LEVEL).mean()
            rows.append([overall.p < LEVEL, overall.m2 / overall.df, rejected, (items["flag"] != "").any()])
        rejects, ratio, item_rejects, flagged = np.nanmean(rows, axis=0)
        figures = f"{rejects:.1%} | {ratio:.2f} | {item_rejects:.1%} | {flagged:.1%}"
        print(f"| {name} | {n_samples} | {figures} | {time.process_time() - began:.0f} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000, sys.argv[2:] or list(CONDITIONS))
