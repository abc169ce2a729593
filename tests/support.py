"""Simulated tests, and the outside data where it is present."""

import json
from pathlib import Path

import numpy as np
import pytest

import mirtbayes as mb

ROOT = Path(__file__).parents[1]


def shared(name):
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"{name} is not here")
    return path


def peer_values(name):
    return json.loads(shared("reference/peer_values.json").read_text())[name]


def real_data(name):
    options = {
        "fims": {"drop": ["SEX", "country"]},
        "timss2003": {"drop": ["age", "girl"]},
        "sat12": {"omit": 8, "key": shared("data/sat12_key.csv")},
    }
    file = "sat12_raw" if name == "sat12" else name
    return mb.read_responses(shared(f"data/{file}.csv"), **options.get(name, {}))


def items(n_items, n_dims, slope=1.6, seed=0):
    """Simple structure, with item j on dimension j mod n_dims."""
    rng = np.random.default_rng(seed)
    main = slope * rng.uniform(0.7, 1.3, n_items)
    return main[:, None] * np.eye(n_dims)[np.arange(n_items) % n_dims], main * rng.uniform(-1.2, 1.2, n_items)


def answers(
    n_items=20, n_dims=1, n_persons=1000, slope=1.6, guessing=0, missing=0, correlation=0.5, seed=0, link="logit"
):
    table = mb.simulate(*items(n_items, n_dims, slope, seed), n_persons, guessing, correlation, link, seed + 1)
    return table.mask(np.random.default_rng(seed + 2).random(table.shape) < missing) if missing else table


def ordered_items(n_items, n_dims, categories=5, slope=1.6, seed=0):
    """As `items`, with falling intercepts [item, step] that end in NaN where an item has fewer categories."""
    slopes, centres = items(n_items, n_dims, slope, seed)
    counts = np.broadcast_to(categories, n_items)
    intercepts = np.full((n_items, counts.max() - 1), np.nan)
    for item, count in enumerate(counts):
        intercepts[item, : count - 1] = centres[item] / 2 + slope * np.linspace(1.8, -1.8, count + 1)[1:-1]
    return slopes, intercepts


def ordered_answers(
    n_items=12, n_dims=1, n_persons=1000, categories=5, slope=1.6, missing=0, correlation=0.5, seed=0, family="logistic"
):
    slopes, intercepts = ordered_items(n_items, n_dims, categories, slope, seed)
    intercepts = intercepts.cumsum(axis=1) if family == "partial_credit" else intercepts
    table = mb.simulate(slopes, intercepts, n_persons, 0, correlation, seed=seed + 1, family=family)
    return mb.read_responses(table.mask(np.random.default_rng(seed + 2).random(table.shape) < missing), ordered=True)


def subtests(sizes, correlation, n_persons, slope=1.6, seed=0):
    """Simple structure, with each subtest's items together."""
    main, intercepts = items(sum(sizes), 1, slope, seed)
    slopes = main * np.repeat(np.eye(len(sizes)), sizes, axis=0)
    return mb.simulate(slopes, intercepts, n_persons, correlation=correlation, seed=seed + 1)
