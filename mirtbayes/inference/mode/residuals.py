"""The correlations of the items' residuals, from which a new axis starts."""

import math
from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from mirtbayes.inference.model.specification import Specification
from mirtbayes.likelihood.patterns import BLOCK

_MOST_LISTED = 300  # items; the correlations of more are never written out
_MOST_ANSWERS = 5_000_000  # that are looked at then
_EVENING_ROUNDS = 12


class ResidualCorrelations:
    """A missing answer counts as a residual of 0. Within groups, items that are harder in one don't go together."""

    def __init__(
        self, spec: Specification, expected: Callable[[slice], np.ndarray], within_groups: bool = True
    ) -> None:
        self._spec, background = spec, spec.responses.collapsed_background
        values, weights, _ = spec.responses.collapsed

        def residuals(rows: slice) -> np.ndarray:
            found = (values[rows] - expected(rows)) * (values[rows] >= 0)
            if within_groups and background:
                found = background.take(rows).centred(found, (values[rows] >= 0) * weights[rows, None])
            return found * np.sqrt(weights[rows, None])

        self._rows = slice(None, None, values.size // _MOST_ANSWERS + 1)
        if values.shape[1] > _MOST_LISTED:
            table = residuals(self._rows)
        else:  # a root of the products of any number of persons
            blocks = (residuals(slice(first, first + BLOCK)) for first in range(0, len(values), BLOCK))
            table = linalg.cholesky(
                sum(block.T @ block for block in blocks) + 1e-9 * weights.sum() * np.eye(values.shape[1])
            )
        self._table = table / (np.linalg.norm(table, axis=0) + 1e-9)

    def among(self, items: np.ndarray) -> np.ndarray:
        return self._table[:, items].T @ self._table[:, items]

    def leading_axis(self) -> np.ndarray:
        """Loadings on the first principal axis of what the testlets don't explain."""
        table, n_items = self._table, self._table.shape[1]
        if n_items > _MOST_LISTED:
            in_testlets = self._in_testlets()
            times = LinearOperator(
                (n_items, n_items), lambda axis: table.T @ (table @ axis) - in_testlets @ axis, dtype=float
            )
            sizes, axes = eigsh(
                times, 1, which="LA", v0=table.T @ np.random.default_rng(0).random(len(table)), tol=1e-3
            )
        else:
            in_testlets = self._in_testlets().toarray() if self._spec.testlets else 0
            sizes, axes = linalg.eigh(table.T @ table - in_testlets, subset_by_index=[n_items - 1] * 2)
        length = math.sqrt(max(sizes[0] - 1, 0.01) * n_items / self._spec.patterns.response_rate.sum())
        return axes[:, 0] * math.copysign(length, axes.sum())

    def evened(self, loadings: np.ndarray) -> np.ndarray:
        """Refitted to the pairs that were seen. A principal axis is large on some booklets and small on others."""
        if self._spec.responses.missing_share < 0.25:
            return loadings
        values, weights, _ = self._spec.responses.collapsed
        seen: np.ndarray = (values[self._rows] >= 0) * np.sqrt(weights[self._rows, None], dtype=np.float32)
        seen /= np.linalg.norm(seen, axis=0) + 1e-9
        loadings = np.copysign(np.abs(loadings).mean(), loadings)
        for _ in range(_EVENING_ROUNDS):
            squares = (loadings**2).astype(np.float32)
            with_others = self._table.T @ (self._table @ loadings) - loadings
            loadings = (loadings + np.clip(with_others / (seen.T @ (seen @ squares) - squares + 1e-3), -1, 1)) / 2
        return loadings

    def _in_testlets(self) -> sparse.csr_array:
        """The correlations of two items of one testlet."""
        n_items, positions = self._table.shape[1], self._spec.testlets.positions
        if not positions:
            return sparse.csr_array((n_items, n_items))
        each = [sparse.coo_array(self.among(items) - np.eye(len(items))) for items in positions]
        blocks = sparse.block_diag(each, format="coo")
        members = np.concatenate(positions)
        return sparse.csr_array((blocks.data, (members[blocks.row], members[blocks.col])), (n_items, n_items))
