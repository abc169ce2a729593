"""Integration on a lattice of nodes that all persons share. It serves any family."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mirtbayes.families.curves import Curves, LinearCurves, TabulatedCurves
from mirtbayes.likelihood import grid_kernels, linear_kernels, tuning
from mirtbayes.likelihood.blocks import over_blocks
from mirtbayes.likelihood.lanes import WIDTH
from mirtbayes.likelihood.lattices import node_abilities
from mirtbayes.likelihood.moments import NO_SUMMARY
from mirtbayes.likelihood.patterns import Block, Patterns
from mirtbayes.likelihood.testlet_rule import TestletRule

_SMALLEST_PROBABILITY = 1e-15


@dataclass(frozen=True, eq=False)
class LatticeRule:
    nodes: np.ndarray  # [tile * dim, lane]
    log_weights: np.ndarray
    testlets: TestletRule

    n_points = 0
    noise = tuning.LATTICE_NOISE

    @cached_property
    def abilities(self) -> np.ndarray:
        """The nodes as [node, dim]."""
        return node_abilities(self.nodes, self.nodes.size // len(self.log_weights))

    def integrate(self, curves: Curves, patterns: Patterns, summary: np.ndarray = NO_SUMMARY) -> np.ndarray:
        if isinstance(curves, LinearCurves):
            items = linear_kernels.kernel_items(curves, self.testlets)
            table = linear_kernels.tabulate(items, self.testlets.rows, self.nodes)
        else:
            table = _log_table(self._probabilities(curves)[1])
        inputs = table, self.testlets.rows, self.log_weights

        def work(block: Block, span: slice) -> tuple[np.ndarray, np.ndarray]:
            loglik, peaks = grid_kernels.marginals(*inputs, block)
            if len(summary):
                grid_kernels.describe_abilities(*inputs, block, loglik, peaks, self.nodes, summary[span])
            return loglik, np.zeros(())

        return over_blocks(work, patterns, len(self.log_weights))[0]

    def differentiate(self, curves: Curves, patterns: Patterns) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        if not isinstance(curves, LinearCurves):
            return self._differentiate_table(curves, patterns)
        items, rows = linear_kernels.kernel_items(curves, self.testlets), self.testlets.rows
        table = linear_kernels.tabulate(items, rows, self.nodes)

        def work(block: Block, _: slice) -> tuple[np.ndarray, np.ndarray]:
            loglik, counts = self._counts(table, block)
            return loglik, linear_kernels.differentiate(items, rows, self.nodes, counts)

        loglik, folded = over_blocks(work, patterns, len(self.log_weights))
        return loglik, linear_kernels.read_gradient(curves, folded)

    def _differentiate_table(self, curves: Curves, patterns: Patterns) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        cells, (before_guessing, probabilities) = curves.cells, self._probabilities(curves)
        table = _log_table(probabilities)
        loglik, counts = over_blocks(lambda block, _: self._counts(table, block), patterns, len(self.log_weights))
        counts = counts.reshape(-1, cells.n_cells, WIDTH).swapaxes(1, 2).reshape(probabilities.shape)
        by_probability = counts / probabilities
        by_guessing = (by_probability * ((cells.category_of_cell == 1) - before_guessing)).sum(axis=0)
        return loglik, {
            "probabilities": by_probability * (1 - curves.guessing[cells.item_of_cell]),
            "guessing": cells.sum_by_item(by_guessing),
        }

    def _probabilities(self, curves: Curves) -> tuple[np.ndarray, np.ndarray]:
        """[node, cell], before guessing and with it."""
        assert isinstance(curves, TabulatedCurves)
        before, guessing = curves.function(self.abilities), curves.guessing[curves.cells.item_of_cell]
        after = (1 - guessing) * before + guessing * (curves.cells.category_of_cell == 1)
        return before, np.maximum(after, _SMALLEST_PROBABILITY)

    def _counts(self, table: np.ndarray, block: Block) -> tuple[np.ndarray, np.ndarray]:
        inputs = table, self.testlets.rows, self.log_weights, block
        loglik, peaks = grid_kernels.marginals(*inputs)
        return loglik, grid_kernels.expected_counts(*inputs, loglik, peaks)


def _log_table(probabilities: np.ndarray) -> np.ndarray:
    """From [node, cell] to [tile * n_cells + cell, lane]."""
    tiles = probabilities.reshape(-1, WIDTH, probabilities.shape[1]).swapaxes(1, 2)
    return np.log(np.ascontiguousarray(tiles, np.float32)).reshape(-1, WIDTH)
