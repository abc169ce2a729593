"""The inner rule of the two-tier integral (Cai, 2010).

Given the broad abilities, testlets are independent of each other. So each takes a one-dimensional sum at every node
of the outer rule, and the cost grows only with the items that they hold.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from mirtbayes.data.cells import Cells
from mirtbayes.families.curves import Curves, LinearCurves
from mirtbayes.likelihood import tuning
from mirtbayes.likelihood.precision import testlet_precisions


class Rows(NamedTuple):
    """The rows of a table: one for each cell, or for a testlet's cell one at each node of its ability."""

    first: np.ndarray  # each cell's first row, then the number of rows
    abilities: np.ndarray
    log_weights: np.ndarray


@dataclass(frozen=True, eq=False)
class TestletRule:
    """Equally spaced nodes for each testlet's ability, as close as its items need."""

    __test__ = False  # despite its name, not a class for pytest

    rows: Rows
    cell_of_row: np.ndarray
    spacings: np.ndarray  # of each testlet's nodes

    @classmethod
    def for_items(cls, curves: Curves, level: float, at_most: np.ndarray | float = np.inf) -> Self:
        """`at_most` caps the spacings."""
        testlets = curves.structure.testlets
        if not testlets:
            return cls.none(curves.cells)
        spacings = np.minimum(needed_spacings(curves, level), at_most)
        radius = tuning.TESTLET_RADIUS + tuning.TESTLET_RADIUS_STEP * level
        # The last entries stand for the items in no testlet, which have one node, at 0.
        counts = np.append(np.ceil(2 * radius / spacings).astype(int), 1)
        testlet_of_cell = testlets.of_item[curves.cells.item_of_cell]
        first = np.concatenate([[0], np.cumsum(counts[testlet_of_cell])])
        cell_of_row = np.repeat(np.arange(curves.cells.n_cells), counts[testlet_of_cell])
        testlet_of_row = testlet_of_cell[cell_of_row]
        places = np.arange(first[-1]) - first[cell_of_row] - (counts[testlet_of_row] - 1) / 2
        abilities = places * np.append(spacings, 0)[testlet_of_row]
        log_mass = np.log(np.add.reduceat(np.exp(-(abilities**2) / 2), first[:-1]))
        log_weights = -(abilities**2) / 2 - log_mass[cell_of_row]
        return cls(Rows(first, abilities.astype(np.float32), log_weights.astype(np.float32)), cell_of_row, spacings)

    @classmethod
    def none(cls, cells: Cells) -> Self:
        zeros = np.zeros(cells.n_cells, np.float32)
        return cls(Rows(np.arange(cells.n_cells + 1), zeros, zeros), np.arange(cells.n_cells), np.empty(0))

    @property
    def nodes_by_cell(self) -> np.ndarray:
        return np.diff(self.rows.first)

    def serves(self, curves: Curves, level: float) -> bool:
        if not curves.structure.testlets:
            return True
        return bool((self.spacings**2 <= tuning.REDESIGN_AT * needed_spacings(curves, level) ** 2).all())


def needed_spacings(curves: Curves, level: float) -> np.ndarray:
    assert isinstance(curves, LinearCurves)
    steepest = np.array([np.abs(curves.testlet_slopes[items]).max() for items in curves.structure.testlets.positions])
    for_posterior = 1 / (tuning.TESTLET_RESOLUTION * np.sqrt(testlet_precisions(curves)))
    return np.minimum(for_posterior, tuning.TESTLET_LOGITS / (steepest + 1e-9)) / tuning.TESTLET_GROWTH**level
