"""A replication's groups and covariates, drawn as its cell says."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mirtbayes.data.background import Background, Term
from mirtbayes.families.curves import LinearCurves
from mirtbayes.studies.cell import Cell

_COEFFICIENT = 0.5  # of all covariates together, in standard deviations


@dataclass(frozen=True, eq=False)
class Groups:
    background: Background
    curves: list[LinearCurves]  # each group's items
    seen: np.ndarray  # [group, item]

    @classmethod
    def draw(cls, cell: Cell, curves: LinearCurves, rng: np.random.Generator) -> Self:
        """On a vertical scale each grade shares half of its items with the next, and they suit both."""
        numbers, n_items = np.arange(cell.groups), curves.cells.n_items
        seen = np.ones((cell.groups, n_items), bool)
        levels: np.ndarray = np.full(n_items, numbers.mean())
        if cell.group_items == "vertical":
            block = np.arange(n_items) * (cell.groups + 1) // n_items
            seen, levels = np.isin(block - numbers[:, None], (0, 1)), block - 0.5
        suited = -cell.group_gap * levels * curves.slopes.sum(axis=1)
        each = [curves.shifted(suited + rng.normal(0, cell.item_shift_sd, n_items)) for _ in numbers]
        background = Background(
            np.arange(cell.n_persons) * cell.groups // cell.n_persons,
            tuple(str(number + 1) for number in numbers),
            "group" if cell.groups > 1 else "",
            rng.standard_normal((cell.n_persons, cell.covariates)),
            tuple(Term(f"x{number + 1}") for number in range(cell.covariates)),
        )
        return cls(background, each, seen)

    def placed(self, cell: Cell, abilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each group stands `group_gap` above the one before, on every dimension."""
        group, covariates = self.background.group, self.background.covariates
        spreads = np.exp(rng.normal(0, cell.group_spread, (cell.groups, abilities.shape[1])))
        means = cell.group_gap * group + covariates.sum(axis=1) * _COEFFICIENT / np.sqrt(max(cell.covariates, 1))
        return means[:, None] + abilities * spreads[group]

    def answer(self, abilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        group = self.background.group
        return np.concatenate([own.answer(abilities[group == number], rng) for number, own in enumerate(self.curves)])
