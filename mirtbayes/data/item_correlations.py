"""Product-moment correlations of items, with each other and with sums of items, from pairwise counts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mirtbayes.data.cells import Cells
from mirtbayes.data.responses import Responses


def category_correlations(cell_pairs: np.ndarray, cells: Cells) -> np.ndarray:
    """[item, item], from cross-tables [cell, cell] of observed or expected counts. NaN where an item doesn't vary."""
    category, by_cell = cells.category_of_cell[:, None], cells.sum_by_item(cell_pairs)  # [cell, item]
    counts, sums, squares = (cells.sum_by_item(by_cell * category**power, axis=0) for power in (0, 1, 2))
    products = cells.sum_by_item(cells.sum_by_item(cell_pairs * category.T) * category, axis=0)
    variances = counts * squares - sums**2
    variances[variances <= 1e-10 * counts**2] = np.nan
    return (counts * products - sums * sums.T) / np.sqrt(variances * variances.T)


@dataclass(frozen=True, eq=False)
class ItemCorrelations:
    """Arrays of [item, item]."""

    matrix: np.ndarray  # 0 for pairs never seen together
    together: np.ndarray  # the effective number of persons who answered both
    overlap: np.ndarray  # of those who answered the row's item, the share who answered the column's

    @classmethod
    def of(cls, responses: Responses) -> Self:
        together = responses.seen_together
        matrix = np.nan_to_num(category_correlations(responses.cell_pairs, responses.cells))
        return cls(matrix, together, together / responses.answered[:, None])

    def with_sums(self, weights: np.ndarray) -> np.ndarray:
        """[item, sum]: each item's correlation with weighted sums of the other standardised items.

        `weights` is [item, sum]. A missing answer adds nothing to a sum. With missing answers the result is
        approximate, as it takes from pairs how often three items are answered together.
        """
        among_answers = self.overlap * self.matrix
        with_whole = among_answers @ weights
        own_part = weights * (with_whole + (self.overlap * among_answers.T) @ weights - weights)
        variance = self.overlap @ (weights * with_whole) - own_part
        return np.clip((with_whole - weights) / np.sqrt(np.where(variance > 1e-9, variance, np.inf)), -1, 1)
