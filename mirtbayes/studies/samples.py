"""A replication's persons and their answers, drawn as its cell says."""

from dataclasses import dataclass, replace

import numpy as np

from mirtbayes.data.responses import MISSING, Responses, effective_weights
from mirtbayes.studies.cell import ABILITIES, Cell
from mirtbayes.studies.groups import Groups
from mirtbayes.studies.items import TrueItems, draw_items

_FOUR_OPTIONS = 0.25


@dataclass(frozen=True, eq=False)
class Sample:
    items: TrueItems
    abilities: np.ndarray  # [person, subtest]
    responses: Responses


def draw_sample(cell: Cell, rng: np.random.Generator) -> Sample:
    items = draw_items(cell, rng)
    independent = ABILITIES[cell.ability](rng, (cell.n_persons, cell.n_dims))
    weights = np.ones(cell.n_persons)
    if cell.weight_sd:
        independent, weights = _unequally_sampled(cell, independent, rng)
    abilities = independent @ cell.root()
    groups = Groups.draw(cell, items.curves, rng) if cell.groups > 1 or cell.covariates else None
    if groups:
        abilities = groups.placed(cell, abilities, rng)
    on_testlets = rng.standard_normal((cell.n_persons, len(items.testlets)))
    values = (groups or items.curves).answer(np.column_stack([abilities, on_testlets]), rng)

    seen = items.booklets[np.arange(cell.n_persons) % cell.blocks]
    if groups:
        seen &= groups.seen[groups.background.group]
    if cell.speeded:
        values = np.where(_unreached(cell, seen, rng), _hurried_answers(cell, items, rng), values)
    if cell.blank_sheets:
        values[rng.random(cell.n_persons) < cell.blank_sheets] = 0
    if cell.missing:
        seen &= rng.random(values.shape) >= cell.missing
    values[~seen] = MISSING

    responses = Responses.of(values, items.curves.cells)
    if groups and cell.model_groups == "declared":
        responses = replace(responses, background=groups.background)
    if cell.weight_sd:
        responses = replace(responses, weights=effective_weights(weights, "sampling"), weight_kind="sampling")
    return Sample(items, abilities, responses)


def _unequally_sampled(cell: Cell, abilities: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Log-normal weights, and abilities that are shifted so that it takes the weights to bring their mean to 0."""
    correlation = cell.weight_correlation
    standard = correlation * abilities[:, 0] + np.sqrt(1 - correlation**2) * rng.standard_normal(cell.n_persons)
    shifted = abilities.copy()
    shifted[:, 0] -= correlation * cell.weight_sd
    return shifted, np.exp(cell.weight_sd * standard)


def _unreached(cell: Cell, seen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[person, item]. Time runs out anywhere in the last part of a booklet, whatever the person's ability."""
    share_done = seen.cumsum(axis=1) / seen.sum(axis=1, keepdims=True)
    stops = 1 - cell.speeded_part * rng.random(cell.n_persons)
    is_slow = rng.random(cell.n_persons) < cell.speeded
    return is_slow[:, None] & (share_done > stops[:, None])


def _hurried_answers(cell: Cell, items: TrueItems, rng: np.random.Generator) -> np.ndarray:
    """[person, item]: the lowest score, but for lucky guesses on right-or-wrong items."""
    chance = (cell.guessing or _FOUR_OPTIONS) if cell.unreached == "guessed" else 0
    lucky = rng.random((cell.n_persons, cell.n_items)) < chance
    return (lucky & (items.curves.cells.n_categories == 2)).astype(np.int8)
