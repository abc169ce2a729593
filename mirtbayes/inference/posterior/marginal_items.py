"""Testlets' items, measured by their curves on the broad abilities.

The data pin those curves down, but often not an item's testlet slope s. As s grows, the item's slopes and intercepts
must grow with sqrt(1 + (s / 1.702)²) to keep the curve, along a narrow bend that NUTS follows very slowly. With
s = 1.702 sinh(u), that factor is cosh(u). These coordinates hold u, and the item's other parameters over cosh(u).
"""

import numpy as np

from mirtbayes.families.curves import NORMAL_METRIC
from mirtbayes.inference.mode.preconditioner import item_places
from mirtbayes.inference.model.objective import Objective

_WIDEST = 20  # a sampler's wild step must not overflow


class MarginalItems:
    def __init__(self, objective: Objective) -> None:
        span = objective.spans["testlet_slopes"]
        self._paths = np.arange(span.start, span.stop)
        # Places in the vector: of what is multiplied by cosh(u), and of the log falls, which grow by its log.
        places = item_places(objective)
        assert places is not None
        places = places[:, :-1]
        paths = np.broadcast_to(objective.spec.testlets.path_of_item[:, None], places.shape)
        is_moved = (paths >= 0) & (places < objective.size)
        is_graded = objective.transforms[objective.spec.free_name("intercepts")] == "falling"
        is_fall = (np.arange(places.shape[1]) > objective.n_dims) & is_graded
        self._scaled, self._path_of_scaled = places[is_moved & ~is_fall], paths[is_moved & ~is_fall]
        self._falls, self._path_of_fall = places[is_moved & is_fall], paths[is_moved & is_fall]
        self._powers = 1 + np.bincount(self._path_of_scaled)  # of each cosh(u) in the Jacobian

    @staticmethod
    def suit(objective: Objective) -> bool:
        has_plain_slopes = objective.transforms.get("testlet_slopes", "absent") is None
        return bool(objective.spec.testlets) and has_plain_slopes and item_places(objective) is not None

    def marginal(self, x: np.ndarray) -> np.ndarray:
        y = x.copy()
        y[self._paths] = np.arcsinh(x[self._paths] / NORMAL_METRIC)
        growth = np.cosh(y[self._paths])
        y[self._scaled] /= growth[self._path_of_scaled]
        y[self._falls] -= np.log(growth[self._path_of_fall])
        return y

    def conditional(self, y: np.ndarray) -> np.ndarray:
        """The inverse of `marginal`, also for rows of vectors."""
        x, u = y.copy(), self._u(y)
        growth = np.cosh(u)
        x[..., self._paths] = NORMAL_METRIC * np.sinh(u)
        x[..., self._scaled] *= growth[..., self._path_of_scaled]
        x[..., self._falls] += np.log(growth[..., self._path_of_fall])
        return x

    def marginal_gradient(self, y: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """From the gradient at `conditional(y)`."""
        u, found = self._u(y), gradient.copy()
        found[self._scaled] *= np.cosh(u)[self._path_of_scaled]
        by_log_growth = np.bincount(self._path_of_scaled, found[self._scaled] * y[self._scaled])
        by_log_growth += np.bincount(self._path_of_fall, gradient[self._falls], len(u))
        found[self._paths] = NORMAL_METRIC * np.cosh(u) * gradient[self._paths] + np.tanh(u) * by_log_growth
        return found

    def log_jacobian(self, y: np.ndarray) -> tuple[float, np.ndarray]:
        """And its gradient."""
        u, gradient = self._u(y), np.zeros(len(y))
        gradient[self._paths] = self._powers * np.tanh(u)
        return float(self._powers @ np.log(np.cosh(u))), gradient

    def _u(self, y: np.ndarray) -> np.ndarray:
        return y[..., self._paths].clip(-_WIDEST, _WIDEST)
