"""Graded intercepts, counted from each item's central step.

The objective holds an item's first intercept, and the log of each fall from there. If few persons are in the lowest
category, that intercept is uncertain, and the first fall must make up for it along a curve. No normal follows that
curve, and NUTS diverges on it. The step nearest the median is known best, so the posterior's coordinates hold its
intercept in place of the first. The change has a Jacobian of 1.
"""

import numpy as np

from mirtbayes.inference.model.objective import Objective


class CentralSteps:
    def __init__(self, objective: Objective) -> None:
        responses, cells = objective.spec.responses, objective.spec.responses.cells
        central = 1 + np.nanargmin(cells.padded(np.abs(responses.passing_shares - 0.5)), axis=1)
        (steps,) = np.nonzero((cells.number_of_step > 1) & (cells.number_of_step <= central[cells.item_of_step]))
        starts = [objective.spans[name].start for name, kind in objective.transforms.items() if kind == "falling"]
        offsets = np.array(starts, int)[:, None]
        # Places in the vector: of each fall between an item's first step and its central one, and of that first step.
        self._falls = (offsets + steps).ravel()
        self._firsts = (offsets + cells.step_offsets[cells.item_of_step[steps]]).ravel()

    def centred(self, x: np.ndarray) -> np.ndarray:
        """From the objective's vector, or from rows of them."""
        return self._moved(x, -1)

    def uncentred(self, y: np.ndarray) -> np.ndarray:
        """Back to the objective's."""
        return self._moved(y, 1)

    def centred_gradient(self, x: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """From the objective's gradient at `x`."""
        if not self._falls.size:
            return gradient
        gradient = gradient.copy()
        gradient[self._falls] += gradient[self._firsts] * self._sizes(x)
        return gradient

    def _moved(self, vectors: np.ndarray, sign: int) -> np.ndarray:
        if not self._falls.size:
            return vectors
        moved = vectors.copy()
        np.add.at(moved.T, self._firsts, sign * self._sizes(vectors).T)
        return moved

    def _sizes(self, vectors: np.ndarray) -> np.ndarray:
        # A sampler's wild step must not overflow. The objective refuses it long before the cap.
        return np.exp(np.minimum(vectors[..., self._falls], 100))
