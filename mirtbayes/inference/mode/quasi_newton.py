"""Preconditioned L-BFGS ascent.

SciPy's takes no preconditioner, can't carry its memory from a coarse rule to a fine one, and stalls when
the value and the gradient disagree by an integration error.
"""

from collections.abc import Callable

import numpy as np

from mirtbayes.inference.mode.preconditioner import Preconditioner
from mirtbayes.inference.model.objective import Evaluation
from mirtbayes.likelihood.small_matrices import add_multiple, dot
from mirtbayes.runtime.compilation import kernel

_MEMORY = 30
_LONGEST_MOVE = 1.5  # of any one parameter in one step


class LBFGS:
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
            direction = self._direction(preconditioner)
            slope = dot(direction, gradient)
            calm = calm + 1 if slope < 2 * tolerance else 0
            if calm == 2:
                return True
            if not self._step(direction, slope):
                if calm or not self._n_pairs:
                    return bool(calm)
                self._n_pairs = 0
        return False

    def _direction(self, preconditioner: Preconditioner) -> np.ndarray:
        """Nocedal's two loops, with the preconditioner between them."""
        direction = self.current.gradient.copy()
        shares = _first_loop(direction, self._pairs, self._n_pairs)
        direction = preconditioner(direction)
        if self._n_pairs:
            move, fall = self._pairs[(self._n_pairs - 1) % _MEMORY]
            direction *= dot(move, fall) / dot(fall, preconditioner(fall))
        _second_loop(direction, self._pairs, self._n_pairs, shares)
        return self._project(self.x, direction) if self._project else direction

    def _step(self, direction: np.ndarray, slope: float) -> bool:
        start = self.current
        longest = _LONGEST_MOVE / max(np.abs(direction).max(), 1e-300)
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
            elif end_slope < min(slope, 0):
                length *= min(max(slope / (slope - end_slope), 0.1), 0.6)  # towards where the slope is 0
            else:
                length *= 0.3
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
def _first_loop(direction: np.ndarray, pairs: np.ndarray, n_pairs: int) -> np.ndarray:
    shares = np.empty(_MEMORY)
    for age in range(n_pairs - 1, max(n_pairs - _MEMORY, 0) - 1, -1):
        move, fall = pairs[age % _MEMORY, 0], pairs[age % _MEMORY, 1]
        shares[age % _MEMORY] = dot(move, direction) / dot(move, fall)
        add_multiple(direction, -shares[age % _MEMORY], fall)
    return shares


@kernel
def _second_loop(direction: np.ndarray, pairs: np.ndarray, n_pairs: int, shares: np.ndarray) -> None:
    for age in range(max(n_pairs - _MEMORY, 0), n_pairs):
        move, fall = pairs[age % _MEMORY, 0], pairs[age % _MEMORY, 1]
        add_multiple(direction, shares[age % _MEMORY] - dot(fall, direction) / dot(move, fall), move)
