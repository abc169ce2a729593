"""How often mb.invariance names items with a planted difference of .5 logits, and how often sound ones.

Arguments: the replications of each design (20), and the first seed (0).
"""

import sys
from itertools import product
from typing import NamedTuple
from unittest import mock

import numpy as np
import pandas as pd

import mirtbayes as mb
from mirtbayes.dimensionality.invariance import structure

N_PERSONS, LOGITS = 1000, 0.5


class Design(NamedTuple):
    n_items: int = 20
    planted: float = 0.2  # the share of items
    one_direction: bool = True
    gap: float = 0.5  # between the first group's mean and the last's, in SDs
    n_groups: int = 2
    n_dims: int = 1
    categories: int = 2
    guessing: float = 0.0


DESIGNS = [
    *(
        Design(n_items, planted, one_direction, gap)
        for n_items, (planted, one_direction), gap in product(
            (12, 20, 40), ((0.1, True), (0.25, False), (0.25, True)), (0, 1)
        )
    ),
    Design(planted=0, gap=1),
    Design(n_groups=5),
    Design(n_dims=2),
    Design(categories=4),
    Design(guessing=0.2),
]


def sample(design: Design, rng: np.random.Generator) -> tuple[mb.Responses, set[str]]:
    """With the items that differ in the last group."""
    n_items, n_dims = design.n_items, design.n_dims
    main = rng.uniform(0.8, 2, n_items)
    slopes = main[:, None] * np.eye(n_dims)[np.arange(n_items) % n_dims]
    spacing = np.linspace(1.5, -1.5, design.categories + 1)[1:-1]
    intercepts = main[:, None] * (rng.uniform(-1.5, 1.5, (n_items, 1)) + spacing)
    planted = rng.choice(n_items, round(design.planted * n_items), replace=False)
    differences = np.zeros(n_items)
    differences[planted] = LOGITS * rng.choice([-1, 1]) * (1 if design.one_direction else -1) ** np.arange(len(planted))
    tables = []
    for group, mean in enumerate(np.linspace(0, design.gap * rng.choice([-1, 1]), design.n_groups)):
        shifts = main * mean + differences * (group == design.n_groups - 1)
        answers = mb.simulate(
            slopes, intercepts + shifts[:, None], N_PERSONS, design.guessing, 0.5, seed=rng.integers(2**32)
        )
        tables.append(answers.assign(group=group))
    table = pd.concat(tables, ignore_index=True)
    return mb.read_responses(table, group="group", ordered=design.categories > 2), set(table.columns[planted])


def counts(design: Design, seed: tuple[int, int]) -> dict[str, int]:
    data, planted = sample(design, np.random.default_rng(seed))
    named = set(mb.invariance(data, design.n_dims, guessing="estimate" if design.guessing else 0).differing_items)
    sound = set(data.items) - planted
    return {"planted": len(planted), "found": len(named & planted), "sound": len(sound), "named": len(named & sound)}


def main(replications: int = 20, first_seed: int = 0) -> None:
    seeds = range(first_seed, first_seed + replications)
    # Each group's own assessment has no part in naming items, and would take most of the time.
    with mock.patch.object(structure, "FEWEST_PERSONS", np.inf):
        totals = [pd.DataFrame([counts(each, (seed, n)) for seed in seeds]).sum() for n, each in enumerate(DESIGNS)]
    table = pd.DataFrame(totals, pd.MultiIndex.from_tuples(DESIGNS, names=Design._fields))
    factorial = table.iloc[:-5]
    margins = [
        factorial.groupby(level=names).sum()
        for names in (["n_groups"], ["n_items"], ["planted", "one_direction"], ["gap"])
    ]
    for rows in *margins, table.iloc[-5:]:
        rates = rows.assign(found=rows["found"] / rows["planted"], named=rows["named"] / rows["sound"])
        print(rates.round(3).to_string(), end="\n\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
