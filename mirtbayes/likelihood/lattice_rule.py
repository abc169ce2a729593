"""Integration on a lattice of nodes that all persons share. It serves any family."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from mirtbayes.data.background import Background
from mirtbayes.families.curves import Curves, LinearCurves, TabulatedCurves
from mirtbayes.likelihood import grid_kernels, linear_kernels, tuning
from mirtbayes.likelihood.blocks import over_blocks
from mirtbayes.likelihood.frames import Frame
from mirtbayes.likelihood.lanes import WIDTH
from mirtbayes.likelihood.lattices import node_abilities
from mirtbayes.likelihood.moments import NO_SUMMARY
from mirtbayes.likelihood.node_weights import NodeMoments, NodeWeights
from mirtbayes.likelihood.patterns import Block, Patterns
from mirtbayes.likelihood.pieces import in_pieces
from mirtbayes.likelihood.population_gradient import population_gradient
from mirtbayes.likelihood.testlet_rule import TestletRule

_SMALLEST_PROBABILITY = 1e-15


@dataclass(frozen=True, eq=False)
class LatticeRule:
    nodes: np.ndarray  # [tile * dim, lane]
    log_weights: np.ndarray  # under the frame's normal distribution, or else a standard one
    testlets: TestletRule
    frame: Frame | None = None

    n_points = 0
    noise = tuning.LATTICE_NOISE

    @cached_property
    def abilities(self) -> np.ndarray:
        """The nodes as [node, dim]."""
        return node_abilities(self.nodes, self.nodes.size // len(self.log_weights))

    def reaches(self, curves: Curves) -> bool:
        return self.frame is None or curves.population is None or self.frame.serves(curves.population)

    def weigh(self, curves: Curves, background: Background | None) -> NodeWeights:
        if curves.population is None:
            return NodeWeights.common(self.nodes, self.log_weights)
        assert background is not None
        return self._moments.weigh(curves.population, background)

    def integrate(self, curves: Curves, patterns: Patterns, summary: np.ndarray = NO_SUMMARY) -> np.ndarray:
        if isinstance(curves, LinearCurves):
            items = linear_kernels.kernel_items(curves, self.testlets)
            table = linear_kernels.tabulate(items, self.testlets.rows, self.nodes)
        else:
            table = _log_table(self._probabilities(curves)[1])
        weights = self.weigh(curves, patterns.background)
        pieces = in_pieces(curves, patterns, self.testlets, len(self.log_weights))
        table = pieces.table(table)

        def work(block: Block, span: slice) -> tuple[np.ndarray, np.ndarray]:
            inputs = table, pieces.rows, weights.of(span), block
            loglik, peaks = grid_kernels.marginals(*inputs)
            if len(summary):
                grid_kernels.describe_abilities(*inputs, loglik, peaks, summary[span])
            return loglik, np.zeros(())

        return over_blocks(work, pieces.patterns, len(self.log_weights))[0] + weights.constants

    def differentiate(self, curves: Curves, patterns: Patterns) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        if not isinstance(curves, LinearCurves):
            return self._differentiate_table(curves, patterns)
        items, rows = linear_kernels.kernel_items(curves, self.testlets), self.testlets.rows
        table = linear_kernels.tabulate(items, rows, self.nodes)
        folding = partial(linear_kernels.differentiate, items, rows, self.nodes)
        loglik, folded, by_population = self._expect(curves, patterns, table, folding)
        return loglik, linear_kernels.read_gradient(curves, folded) | by_population

    def _differentiate_table(self, curves: Curves, patterns: Patterns) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        cells, (before_guessing, probabilities) = curves.cells, self._probabilities(curves)
        loglik, counts, by_population = self._expect(curves, patterns, _log_table(probabilities), np.ravel)
        counts = counts.reshape(-1, cells.n_cells, WIDTH).swapaxes(1, 2).reshape(probabilities.shape)
        by_probability = counts / probabilities
        by_guessing = (by_probability * ((cells.category_of_cell == 1) - before_guessing)).sum(axis=0)
        return loglik, by_population | {
            "probabilities": by_probability * (1 - curves.guessing[cells.item_of_cell]),
            "guessing": cells.sum_by_item(by_guessing),
        }

    def _probabilities(self, curves: Curves) -> tuple[np.ndarray, np.ndarray]:
        """[node, cell], before guessing and with it."""
        assert isinstance(curves, TabulatedCurves)
        before, guessing = curves.function(self.abilities), curves.guessing[curves.cells.item_of_cell]
        after = (1 - guessing) * before + guessing * (curves.cells.category_of_cell == 1)
        return before, np.maximum(after, _SMALLEST_PROBABILITY)

    def _expect(
        self, curves: Curves, patterns: Patterns, table: np.ndarray, reduce: Callable[[np.ndarray], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
        """The log-likelihoods, the sum of what `reduce` makes of expected counts, and the population's gradient."""
        population, weights = curves.population, self.weigh(curves, patterns.background)
        means = np.zeros(weights.priors.tilts.shape)
        n_counts = weights.priors.log_weights.size if population else 0
        pieces = in_pieces(curves, patterns, self.testlets, len(self.log_weights))
        table = pieces.table(table)

        def work(block: Block, span: slice) -> tuple[np.ndarray, np.ndarray]:
            inputs, by_group = (table, pieces.rows, weights.of(span), block), np.zeros(n_counts, np.float32)
            loglik, peaks = grid_kernels.marginals(*inputs)
            counts = grid_kernels.expected_counts(*inputs, loglik, peaks, by_group, means[span])
            return loglik, np.concatenate([by_group, reduce(pieces.counts_by_cell(counts))])

        loglik, sums = over_blocks(work, pieces.patterns, len(self.log_weights))
        if population is None:
            return loglik, sums, {}
        firsts, seconds = self._moments.sums(sums[:n_counts].reshape(len(population.means), -1))
        firsts = patterns.sum_by_group(means) if means.size else firsts[:, None]
        gradient = population_gradient(population, patterns, firsts, seconds, self._moments.errors(population))
        return loglik + weights.constants, sums[n_counts:], gradient

    @cached_property
    def _moments(self) -> NodeMoments:
        assert self.frame is not None
        return NodeMoments(self.nodes, self.log_weights, self.frame)


def _log_table(probabilities: np.ndarray) -> np.ndarray:
    """From [node, cell] to [tile * n_cells + cell, lane]."""
    tiles = probabilities.reshape(-1, WIDTH, probabilities.shape[1]).swapaxes(1, 2)
    return np.log(np.ascontiguousarray(tiles, np.float32)).reshape(-1, WIDTH)
