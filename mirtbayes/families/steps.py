"""The numbering of cells and steps inside a PyTensor graph, for families of ordered items."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mirtbayes.data.cells import Cells


@dataclass(frozen=True)
class Steps:
    """Where the items' categories lie, as `Family.category_probabilities` is told.

    A *cell* is one category of one item, and a *step* the boundary between two neighbouring categories. Both are
    numbered through the whole test, item after item. A parameter with the dimension ``"item_step"`` has a value
    for each step.

    Attributes
    ----------
    item_of_step, item_of_cell
        Integer vectors. ``slopes[steps.item_of_step]`` repeats an item's slopes for each of its steps.
    category_of_cell
        From 0 within each item.
    cell_above_step
        The cell that each step leads to.
    number_of_step
        From 1 within each item.
    first_step
        For each step, the first step of its item.
    """

    item_of_step: Any
    item_of_cell: Any
    category_of_cell: Any
    cell_above_step: Any
    number_of_step: Any
    first_step: Any

    @staticmethod
    def arrays(cells: Cells) -> dict[str, np.ndarray]:
        """The fields' values."""
        return {
            "item_of_step": cells.item_of_step,
            "item_of_cell": cells.item_of_cell,
            "category_of_cell": cells.category_of_cell,
            "cell_above_step": cells.cell_above_step,
            "number_of_step": cells.number_of_step,
            "first_step": cells.step_offsets[cells.item_of_step],
        }

    def accumulate(self, by_step: Any) -> Any:
        """Running sums over each item's steps.

        Parameters
        ----------
        by_step
            A tensor whose last axis is the steps.

        Returns
        -------
        TensorVariable
            Of the same shape.
        """
        running = by_step.cumsum(axis=-1)
        return running - (running - by_step)[..., self.first_step]

    def between(self, passing: Any) -> Any:
        """The categories' probabilities.

        Parameters
        ----------
        passing
            [node, step]: the chance of an answer above each step.

        Returns
        -------
        TensorVariable
            [node, cell].
        """
        import pytensor.tensor as pt

        at_least = pt.ones((passing.shape[0], self.item_of_cell.shape[0]))[:, self.cell_above_step].set(passing)
        return at_least[:, self.cell_above_step - 1].inc(-passing)
