"""Product-moment correlations of items, with each other and with sums of items, from pairwise counts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mirtbayes.data.responses import Responses


@dataclass(frozen=True, eq=False)
class ItemCorrelations:
    """Arrays of [item, item]."""

    matrix: np.ndarray  # 0 for pairs never seen together
    together: np.ndarray  # the effective number of persons who answered both
    overlap: np.ndarray  # of those who answered the row's item, the share who answered the column's

    @classmethod
    def of(cls, responses: Responses) -> Self:
        cells, together = responses.cells, responses.seen_together
        category, persons = cells.category_of_cell, np.maximum(together, 1e-9)
        by_cell = cells.sum_by_item(responses.cell_pairs)  # [cell, item]
        mean, square = (cells.sum_by_item(by_cell * category[:, None] ** power, axis=0) / persons for power in (1, 2))
        product = cells.sum_by_item(cells.sum_by_item(responses.cell_pairs * category) * category[:, None], axis=0)
        spread = np.sqrt(np.maximum(square - mean**2, 1e-9))
        matrix = (product / persons - mean * mean.T) / (spread * spread.T)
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
