"""How the items' categories are numbered.

A *cell* is one category of one item. A *step* is the boundary between two neighbouring categories, so an
item has one step fewer than it has cells. Both are numbered through the whole test, item after item. A
right-or-wrong item has two cells and one step.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

RATING_CATEGORIES = 4  # from this many, an item is more likely a rating than partial credit


@dataclass(frozen=True, eq=False)
class Cells:
    n_categories: np.ndarray  # of each item

    @classmethod
    def binary(cls, n_items: int) -> Self:
        return cls(np.full(n_items, 2))

    @property
    def n_items(self) -> int:
        return len(self.n_categories)

    @property
    def n_cells(self) -> int:
        return int(self.offsets[-1])

    @property
    def n_steps(self) -> int:
        return self.n_cells - self.n_items

    @cached_property
    def all_binary(self) -> bool:
        return bool((self.n_categories == 2).all())

    @cached_property
    def offsets(self) -> np.ndarray:
        """Each item's first cell, then the number of cells. An answer's cell is its offset plus its category."""
        return np.concatenate([[0], np.cumsum(self.n_categories)])

    @cached_property
    def step_offsets(self) -> np.ndarray:
        """Each item's first step, then the number of steps."""
        return self.offsets - np.arange(self.n_items + 1)

    @cached_property
    def item_of_cell(self) -> np.ndarray:
        return np.repeat(np.arange(self.n_items), self.n_categories)

    @cached_property
    def category_of_cell(self) -> np.ndarray:
        return np.arange(self.n_cells) - self.offsets[self.item_of_cell]

    @cached_property
    def item_of_step(self) -> np.ndarray:
        return np.repeat(np.arange(self.n_items), self.n_categories - 1)

    @cached_property
    def cell_above_step(self) -> np.ndarray:
        """The cell that each step leads to."""
        return np.arange(self.n_steps) + self.item_of_step + 1

    @cached_property
    def number_of_step(self) -> np.ndarray:
        """From 1 within each item: the category that the step leads to."""
        return self.category_of_cell[self.cell_above_step]

    def sum_by_item(self, by_cell: np.ndarray, axis: int = -1) -> np.ndarray:
        return np.add.reduceat(by_cell, self.offsets[:-1], axis=axis)

    def sum_steps(self, by_step: np.ndarray) -> np.ndarray:
        """[..., step] to [..., item]."""
        return by_step if self.all_binary else np.add.reduceat(by_step, self.step_offsets[:-1], axis=-1)

    def at_least(self, by_cell: np.ndarray) -> np.ndarray:
        """[..., cell] to [..., step]: the sum over the categories above each step."""
        above = by_cell[..., self.cell_above_step]
        for number in range(int(self.n_categories.max()) - 1, 1, -1):
            (steps,) = np.nonzero(self.number_of_step == number)
            above[..., steps - 1] += above[..., steps]
        return above

    def between(self, at_least: np.ndarray) -> np.ndarray:
        """[..., step] to [..., cell]: categories' probabilities, from those of passing each step."""
        by_cell = np.ones((*at_least.shape[:-1], self.n_cells))
        by_cell[..., self.cell_above_step] = at_least
        by_cell[..., self.cell_above_step - 1] -= at_least
        return by_cell

    def padded(self, by_step: np.ndarray) -> np.ndarray:
        """[..., step] to [..., item, step], with NaN for the steps that an item lacks."""
        table = np.full((*by_step.shape[:-1], self.n_items, int(self.n_categories.max()) - 1), np.nan)
        table[..., self.item_of_step, self.number_of_step - 1] = by_step
        return table
