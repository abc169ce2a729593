"""Preconditioned L-BFGS ascent.

SciPy's takes no preconditioner, can't carry its memory from a coarse rule to a fine one, and stalls when
the value and the gradient disagree by an integration error.
"""

from collections.abc import Callable

import numpy as np

from mirtbayes.inference.objective import Evaluation
from mirtbayes.inference.preconditioner import Preconditioner, precondition
from mirtbayes.likelihood.small_matrices import add_multiple, dot
from mirtbayes.runtime.compilation import kernel

_MEMORY = 30
_LONGEST_MOVE = 1.5  # of any one parameter in one step


class Ascent:
    """`project(x, vector)` removes the directions in which the true function is flat."""

    def __init__(self, x: np.ndarray, project: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None) -> None:
        self.x, self._project = x, project
        self._pairs, self._n_pairs = np.empty((_MEMORY, 2, len(x))), 0  # a ring of moves and the gradient's falls

    def aim_at(self, function: Callable[[np.ndarray], Evaluation], noise: float) -> None:
        """`noise` is how far the value may fall in a step that the gradients say is uphill."""
        self._function, self._noise = function, noise
        self.current = self._evaluate(self.x)

    def _evaluate(self, x: np.ndarray) -> Evaluation:
        found = self._function(x)
        return found._replace(gradient=self._project(x, found.gradient)) if self._project else found

    def run(self, preconditioner: Preconditioner, tolerance: float, n_steps: int) -> bool:
        """True once the gain still expected has been under `tolerance` twice running."""
        calm = 0
        for _ in range(n_steps):
            gradient = self.current.gradient
            direction = _direction(gradient, self._pairs, self._n_pairs, preconditioner)
            direction = self._project(self.x, direction) if self._project else direction
            slope = dot(direction, gradient)
            calm = calm + 1 if slope < 2 * tolerance else 0
            if calm == 2:
                return True
            if not self._step(direction, slope):
                if calm or not self._n_pairs:
                    return bool(calm)
                self._n_pairs = 0
        return False

    def _step(self, direction: np.ndarray, slope: float) -> bool:
        start = self.current
        longest = _LONGEST_MOVE / _largest(direction)
        length, best = min(1.0, longest), None
        for _ in range(8):
            x = self.x + length * direction
            trial = self._evaluate(x)
            gain, end_slope = trial.value - start.value, dot(direction, trial.gradient)
            if gain > self._noise or (gain > -self._noise and slope + end_slope > 0):
                best = x, trial, end_slope
                if end_slope < 0.9 * slope or length >= longest:
                    break
                length = min(4 * length, longest)  # still as steep: a saddle, as a new axis begins on
            elif best:
                break
            else:
                length *= min(max(slope / (slope - end_slope), 0.1), 0.6) if end_slope < min(slope, 0) else 0.3
        if best is None:
            return False
        x, self.current, end_slope = best
        if slope - end_slope > 1e-3 * slope:
            slot = self._n_pairs % _MEMORY
            np.subtract(x, self.x, self._pairs[slot, 0])
            np.subtract(start.gradient, self.current.gradient, self._pairs[slot, 1])
            self._n_pairs += 1
        self.x = x
        return True


@kernel
def _largest(vector: np.ndarray) -> float:
    largest = 1e-300
    for value in vector:
        largest = max(largest, abs(value))
    return largest


@kernel
def _direction(gradient: np.ndarray, pairs: np.ndarray, n_pairs: int, preconditioner: Preconditioner) -> np.ndarray:
    """Nocedal's two loops."""
    direction, shares, curvatures = gradient.copy(), np.empty(_MEMORY), np.empty(_MEMORY)
    oldest = max(n_pairs - _MEMORY, 0)
    for age in range(n_pairs - 1, oldest - 1, -1):
        slot = age % _MEMORY
        curvatures[slot] = dot(pairs[slot, 0], pairs[slot, 1])
        shares[slot] = dot(pairs[slot, 0], direction) / curvatures[slot]
        add_multiple(direction, -shares[slot], pairs[slot, 1])
    direction = precondition(direction, preconditioner)
    if n_pairs:
        slot = (n_pairs - 1) % _MEMORY
        scale = curvatures[slot] / dot(pairs[slot, 1], precondition(pairs[slot, 1], preconditioner))
        for place in range(len(direction)):
            direction[place] *= scale
    for age in range(oldest, n_pairs):
        slot = age % _MEMORY
        add_multiple(direction, shares[slot] - dot(pairs[slot, 1], direction) / curvatures[slot], pairs[slot, 0])
    return direction
