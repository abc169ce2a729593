"""Preconditioned L-BFGS ascent.

SciPy's takes no preconditioner, can't carry its memory from a coarse rule to a fine one, and stalls when
the value and the gradient disagree by an integration error.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from mirtbayes.inference.objective import Evaluation

_MEMORY = 30
_LONGEST_MOVE = 1.5  # of any one parameter in one step


class Ascent:
    """`project(x, vector)` removes the directions in which the true function is flat."""

    def __init__(self, x: np.ndarray, project: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> None:
        self.x, self._project = x, project
        self._pairs: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=_MEMORY)

    def aim_at(self, function: Callable[[np.ndarray], Evaluation], noise: float) -> None:
        """`noise` is how far the value may fall in a step that the gradients say is uphill."""
        self._function, self._noise = function, noise
        self.current = self._evaluate(self.x)

    def _evaluate(self, x: np.ndarray) -> Evaluation:
        found = self._function(x)
        return found._replace(gradient=self._project(x, found.gradient))

    def run(self, precondition: Callable[[np.ndarray], np.ndarray], tolerance: float, n_steps: int) -> bool:
        """True once the gain still expected has been under `tolerance` twice running."""
        calm = 0
        for _ in range(n_steps):
            direction = self._direction(precondition)
            calm = calm + 1 if direction @ self.current.gradient < 2 * tolerance else 0
            if calm == 2:
                return True
            if not self._step(direction):
                if calm or not self._pairs:
                    return bool(calm)
                self._pairs.clear()
        return False

    def _direction(self, precondition: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        direction, shares = self.current.gradient.copy(), []
        for move, change, curvature in reversed(self._pairs):
            shares.append(move @ direction / curvature)
            direction -= shares[-1] * change
        direction = precondition(direction)
        if self._pairs:
            _, change, curvature = self._pairs[-1]
            direction *= curvature / (change @ precondition(change))
        for (move, change, curvature), share in zip(self._pairs, reversed(shares)):
            direction += (share - change @ direction / curvature) * move
        return self._project(self.x, direction)

    def _step(self, direction: np.ndarray) -> bool:
        start = self.current
        slope = direction @ start.gradient
        longest = _LONGEST_MOVE / max(np.abs(direction).max(), 1e-300)
        length, best = min(1.0, longest), None
        for _ in range(8):
            trial = self._evaluate(self.x + length * direction)
            gain, end_slope = trial.value - start.value, direction @ trial.gradient
            if gain > self._noise or (gain > -self._noise and slope + end_slope > 0):
                best = length, trial
                if end_slope < 0.9 * slope or length >= longest:
                    break
                length = min(4 * length, longest)  # still as steep: a saddle, as a new axis begins on
            elif best:
                break
            else:
                length *= np.clip(slope / (slope - end_slope), 0.1, 0.6) if end_slope < 0 else 0.3
        if best is None:
            return False
        move, self.current = best[0] * direction, best[1]
        self.x = self.x + move
        change = start.gradient - self.current.gradient
        if (curvature := move @ change) > 1e-3 * best[0] * slope:
            self._pairs.append((move, change, curvature))
        return True
