"""How near `compare` from MAP fits comes to LOO from full NUTS runs, on real tests.

    python benchmarks/comparison.py FOLDER_OF_DATA FOLDER_FOR_REFERENCES [TEST ...]

Each NUTS reference is run once, and kept.
"""

import sys
import time
from pathlib import Path
from typing import Any

import arviz as az
import pandas as pd

import mirtbayes as mb

TESTS = ["lsat6", "lsat7", "read", "timss2003", "sat12", "fims", "ecpe"]


def read(folder: Path, test: str) -> mb.Responses:
    if test == "sat12":
        return mb.read_responses(folder / "sat12_raw.csv", key=folder / "sat12_key.csv", omit=8)
    not_items = {"fims": ["SEX", "country"], "timss2003": ["age", "girl"]}
    return mb.read_responses(folder / f"{test}.csv", drop=not_items.get(test, []))


def models(test: str, items: tuple[str, ...]) -> dict[str, dict[str, Any]]:
    """The bifactor's groups are the reading test's passages, and any other test's halves."""
    half = len(items) // 2
    groups = ["A*", "B*", "C*"] if test == "read" else {"first": items[:half], "second": items[half:]}
    return {"Rasch": {"family": "rasch"}, "2PL": {}, "3PL": {"guessing": "estimate"}, "bifactor": {"testlets": groups}}


def reference(data: mb.Responses, options: dict[str, Any], kept: Path) -> float:
    """ArviZ's own LOO, from 4 chains of 1000 draws."""
    if not kept.exists():
        sampled = mb.fit(data, method="nuts", seed=1, log_likelihood=True, **options)
        az.loo(sampled.idata, pointwise=True).elpd_i.to_series().to_csv(kept)
    return float(pd.read_csv(kept, index_col=0).iloc[:, 0].sum())


def measure(folder: Path, references: Path, test: str) -> pd.DataFrame:
    data = read(folder, test)
    chosen = models(test, data.items)
    fits = {name: mb.fit(data, **options) for name, options in chosen.items()}
    started = time.process_time()
    table = mb.compare(fits)[["elpd", "elpd_diff", "mc_error", "judged_by"]]
    seconds = time.process_time() - started
    nuts = pd.Series({name: reference(data, chosen[name], references / f"{test}_{name}.csv") for name in chosen})
    errors = table["elpd"] - nuts
    worst = errors.max() - errors.min()
    print(f"\n{test}: {seconds:.1f} CPU seconds; the worst difference of two models is off by {worst:.2f}")
    return table.assign(nuts=nuts, error=errors)


if __name__ == "__main__":
    folder, references = Path(sys.argv[1]), Path(sys.argv[2])
    references.mkdir(exist_ok=True)
    for test in sys.argv[3:] or TESTS:
        print(measure(folder, references, test).round(2).to_string(), flush=True)
