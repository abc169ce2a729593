"""Two-step maximum-likelihood polychoric correlations. Between two-category items they are tetrachorics.

Thresholds come from each item's own margin. Given them, each pair's correlation maximises the likelihood of its
cross-table. Guessing is inside that likelihood, for right-or-wrong items.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from mirtbayes.classical.polychoric_kernels import Margins, solve_pairs
from mirtbayes.data.errors import listed
from mirtbayes.data.responses import Responses

_LEAST_KNOWN = 0.01  # the share who know the answer to an item that is answered no better than by chance
_LEAST_EIGENVALUE = 1e-4
_FARTHEST_THRESHOLD = 9.0  # stands for infinity, beside an unused first or last category


def normal_density(x: np.ndarray) -> np.ndarray:
    return np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)


@dataclass(frozen=True, eq=False)
class Polychorics:
    responses: Responses
    guessing: np.ndarray  # 0 for ordered items
    unguessed: np.ndarray  # each item's fitted chance that a guess fails
    failing_shares: np.ndarray  # the share of answers below each step
    thresholds: np.ndarray  # of each step
    matrix: np.ndarray  # NaN for pairs never seen together, and for items without variance
    at_bound: np.ndarray  # [item, item]: the likelihood rose on towards ±1
    step_covariances: np.ndarray  # [step, step]: the fitted covariance of passing steps of two items

    @cached_property
    def filled(self) -> np.ndarray:
        """`matrix` with each gap set to what a few common factors imply."""
        gaps = np.isnan(self.matrix)
        if not gaps.any():
            return self.matrix
        unknown = gaps | np.eye(len(gaps), dtype=bool)
        work = np.where(unknown, self.matrix[~unknown].mean() if (~unknown).any() else 0, self.matrix)
        for _ in range(15):
            sizes, axes = np.linalg.eigh(work)
            rank = max(1, min(3, len(gaps) // 6))
            work = np.where(unknown, np.clip((axes[:, -rank:] * sizes[-rank:]) @ axes[:, -rank:].T, -1, 1), work)
        return np.where(gaps, work, self.matrix)

    @cached_property
    def eigenvalues(self) -> np.ndarray:
        return np.linalg.eigvalsh(self.filled)[::-1]

    def smoothed(self) -> np.ndarray:
        """A positive definite matrix near `filled`."""
        if self.eigenvalues[-1] > _LEAST_EIGENVALUE:
            return self.filled
        sizes, axes = np.linalg.eigh(self.filled)
        matrix = (axes * np.maximum(sizes, _LEAST_EIGENVALUE)) @ axes.T
        return matrix / np.sqrt(np.outer(np.diag(matrix), np.diag(matrix)))

    def notes(self) -> list[str]:
        items, varies = np.array(self.responses.items), self.responses.varies
        wrong = self.failing_shares[self.responses.cells.step_offsets[:-1]]
        by_chance = varies & (self.guessing > 0) & (wrong > (1 - self.guessing) * (1 - _LEAST_KNOWN))

        def pairs(flags: np.ndarray) -> list[str]:
            return [f"{first} with {second}" for first, second in items[np.argwhere(np.triu(flags, 1))]]

        bounded, unseen = pairs(self.at_bound), pairs(np.isnan(self.matrix) & np.outer(varies, varies))
        found = {
            "item(s) have no variance, so no correlation": items[~varies],
            "item(s) are answered no better than by guessing, so their correlations are unreliable": items[by_chance],
            "pair(s) have an empty cell, before or after the correction, which was given half a person": bounded,
            "pair(s) were never seen together": unseen,
        }
        notes = [f"{len(names)} {what}: {listed(names, 4)}." for what, names in found.items() if len(names)]
        if self.eigenvalues[-1] <= 0:
            notes.append(f"The matrix is not positive definite: its least eigenvalue is {self.eigenvalues[-1]:.3f}.")
        return notes


def estimate(responses: Responses, guessing: np.ndarray) -> Polychorics:
    """`guessing` has a value for each item, which counts only if the item is right or wrong."""
    cells, guessing = responses.cells, np.where(responses.right_or_wrong, guessing, 0.0)
    shares = responses.cell_counts / np.maximum(responses.answered, 1e-300)[cells.item_of_cell]
    failing_shares = np.clip(1 - cells.at_least(shares), 0, 1)

    step_guessing = guessing[cells.item_of_step]
    below = np.minimum(failing_shares / (1 - step_guessing), np.where(step_guessing > 0, 1 - _LEAST_KNOWN, 1))
    thresholds = np.clip(special.ndtri(below), -_FARTHEST_THRESHOLD, _FARTHEST_THRESHOLD)
    unguessed = np.maximum(1 - guessing, failing_shares[cells.step_offsets[:-1]] / (1 - _LEAST_KNOWN))
    unguessed = np.where(guessing > 0, unguessed, 1.0)

    varies = responses.varies[cells.item_of_cell]
    counts = responses.cell_pairs * np.outer(varies, varies / responses.person_weight)
    solved = solve_pairs(counts, cells.offsets, Margins(shares, thresholds, below), unguessed)
    return Polychorics(responses, guessing, unguessed, failing_shares, thresholds, *solved)
