"""The margins that M2 and C2 test: their residuals, their covariance under the model, and their derivatives.

There is a margin for each step, whether it was passed, and for each pair of items, the product of their centred
categories. Each is summed over the persons who answered its items. With complete answers, centring leaves the
statistic as it is. With gaps, it keeps the luck of a pair's own means out of its margin.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mirtbayes.data.cells import Cells
from mirtbayes.families.curves import Curves
from mirtbayes.fit_statistics.nodes import Nodes, nodes_for
from mirtbayes.fit_statistics.nudges import STEP, Nudges
from mirtbayes.fit_statistics.strata import Stratum

COVARIANCE_NODES, DERIVATIVE_NODES = 4096, 1024
_BLOCK = 2048  # rows of products held at once


@dataclass(frozen=True, eq=False)
class Margins:
    """Which margins are tested. The steps come first, then the pairs."""

    cells: Cells
    steps: np.ndarray
    first: np.ndarray  # of each pair
    second: np.ndarray

    def __len__(self) -> int:
        return len(self.steps) + len(self.first)

    @cached_property
    def item_of_step(self) -> np.ndarray:
        return self.cells.item_of_step[self.steps]

    def pick(self, by_step: np.ndarray, by_pair: np.ndarray) -> np.ndarray:
        """[margin], from [step] and [item, item]."""
        return np.concatenate([by_step[self.steps], by_pair[self.first, self.second]])

    def cross_products(
        self, by_step: np.ndarray, by_item: np.ndarray, weights: np.ndarray, about: np.ndarray | float = 0.0
    ) -> np.ndarray:
        """[margin, margin]: the weighted sums of products of rows [row, step] and [row, item], made into margins.

        Single precision is twice as fast, and ample beside the sampling error.
        """
        total = None
        for start in range(0, len(weights), _BLOCK):
            rows = slice(start, start + _BLOCK)
            items = np.ascontiguousarray(by_item[rows].T, np.float32)
            table = np.vstack([by_step[rows].T[self.steps], items[self.first] * items[self.second]], dtype=np.float32)
            table -= np.reshape(about, (-1, 1)).astype(np.float32)
            table *= np.sqrt(weights[rows], dtype=np.float32)
            total = table @ table.T if total is None else total + table @ table.T
        assert total is not None
        return total


@dataclass(frozen=True, eq=False)
class StratumMargins:
    margins: Margins
    stratum: Stratum
    curves: Curves
    fine_nodes: Nodes  # for the expected margins, whose error would count as misfit

    @cached_property
    def _counts(self) -> np.ndarray:
        """The weight of those who answered each margin's items."""
        responses = self.stratum.responses
        return self.margins.pick(responses.answered[responses.cells.item_of_step], responses.seen_together)

    @cached_property
    def _fine_passing(self) -> np.ndarray:
        return self.stratum.passing(self.curves, self.fine_nodes)

    @cached_property
    def _centres(self) -> np.ndarray:
        return self.margins.cells.sum_steps(self.fine_nodes.weights @ self._fine_passing)

    def _centred(self, passing: np.ndarray) -> np.ndarray:
        """[node, item]: the expected category, less its mean."""
        return self.margins.cells.sum_steps(passing) - self._centres

    def _expected(self, passing: np.ndarray, weights: np.ndarray) -> np.ndarray:
        centred = self._centred(passing)
        return self.margins.pick(weights @ passing, centred.T * weights @ centred)

    def residuals(self) -> np.ndarray:
        """[margin]: the observed sums less the expected ones."""
        responses, cells = self.stratum.responses, self.margins.cells
        centred = cells.category_of_cell - self._centres[cells.item_of_cell]
        products = cells.sum_by_item(cells.sum_by_item(responses.cell_pairs * np.outer(centred, centred)), axis=0)
        observed = self.margins.pick(cells.at_least(responses.cell_counts), products)
        return observed - self._counts * self._expected(self._fine_passing, self.fine_nodes.weights)

    def derivatives(self, nudges: Nudges) -> np.ndarray:
        """[margin, parameter]: of the expected sums."""
        margins, nodes = self.margins, nodes_for(self.curves, DERIVATIVE_NODES)
        passing = self.stratum.passing(nudges.unmoved, nodes)
        weighted = self._centred(passing) * nodes.weights[:, None]
        steps, pairs = np.split(np.arange(len(margins)), [len(margins.steps)])
        table = np.zeros((len(margins), nudges.n_parameters + 1))  # the last column takes the items that didn't move
        for curves, parameter_of_item in nudges.moved:
            rise = (self.stratum.passing(curves, nodes) - passing) / STEP
            by_pair = margins.cells.sum_steps(rise).T @ weighted
            table[steps, parameter_of_item[margins.item_of_step]] += (nodes.weights @ rise)[margins.steps]
            table[pairs, parameter_of_item[margins.first]] += by_pair[margins.first, margins.second]
            table[pairs, parameter_of_item[margins.second]] += by_pair[margins.second, margins.first]
        return table[:, :-1] * self._counts[:, None]

    def covariance(self) -> np.ndarray:
        """[margin, margin]: of the observed sums. Two margins covary through the persons who count in both."""
        nodes = nodes_for(self.curves, COVARIANCE_NODES)
        passing = self.stratum.passing(self.curves, nodes)
        about = self._expected(passing, nodes.weights)
        of_one = self.margins.cross_products(passing, self._centred(passing), nodes.weights, about)
        self._add_covariance_given_ability(of_one, passing, nodes.weights)
        of_one *= self._overlaps()
        return of_one

    def _add_covariance_given_ability(self, covariance: np.ndarray, passing: np.ndarray, weights: np.ndarray) -> None:
        """Given ability the items are independent, so only margins that share an item covary."""
        margins, cells, centred = self.margins, self.margins.cells, self._centred(passing)
        variances, n_steps = np.empty(centred.shape), len(margins.steps)
        for item in range(cells.n_items):
            chances = passing[:, cells.step_offsets[item] : cells.step_offsets[item + 1]]
            # [node, step, step]: whoever passes the harder of two steps passes both.
            among_steps = np.minimum(chances[:, :, None], chances[:, None]) - chances[:, :, None] * chances[:, None]
            variances[:, item] = among_steps.sum(axis=(1, 2))
            (steps,) = np.nonzero(margins.item_of_step == item)
            if len(steps) == 0:
                continue
            (pairs,) = np.nonzero((margins.first == item) | (margins.second == item))
            partners = centred[:, margins.first[pairs] + margins.second[pairs] - item]
            pairs = pairs + n_steps
            steps_with_pairs = among_steps.sum(axis=2).T * weights @ partners
            covariance[steps[:, None], steps] += np.tensordot(weights, among_steps, 1)
            covariance[steps[:, None], pairs] += steps_with_pairs
            covariance[pairs[:, None], steps] += steps_with_pairs.T
            covariance[pairs[:, None], pairs] += partners.T * (weights * variances[:, item]) @ partners
        pairs = np.arange(n_steps, len(margins))
        covariance[pairs, pairs] += (variances.T * weights @ variances)[margins.first, margins.second]

    def _overlaps(self) -> np.ndarray | float:
        """[margin, margin]: the `Stratum.variance_weights` of those who answered the items of both."""
        stratum = self.stratum
        seen, weights = stratum.booklets.seen, np.bincount(stratum.booklets.of_person, stratum.variance_weights)
        if seen.all():
            return float(weights.sum())
        return self.margins.cross_products(seen[:, self.margins.cells.item_of_step], seen, weights)
