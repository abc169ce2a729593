"""The posterior in coordinates without a rotation, scaled so that it is near a standard normal.

The rotation is removed by anchoring the slopes A to the mode's A0: of all rotations of A, the one nearest
to A0 stands for them, and that one has A0'A symmetric. Every item anchors in proportion to its slopes, so
no item's position matters. The volume of the rotations left out enters as a Jacobian.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy import linalg

from mirtbayes.classical.rotation import procrustes
from mirtbayes.inference.mode.search import Mode, confirm
from mirtbayes.inference.model.likelihood import Values
from mirtbayes.inference.model.objective import Evaluation, Objective
from mirtbayes.inference.posterior.central_steps import CentralSteps
from mirtbayes.likelihood.precision import precision_to_resolve
from mirtbayes.likelihood.rules import choose_rule
from mirtbayes.likelihood.tuning import TOP_LEVEL, allowed_error
from mirtbayes.runtime.threads import map_over_data

_STEP = 0.02
_LEAST_CURVATURE = 0.01


@dataclass(frozen=True)
class Sample:
    z: np.ndarray  # [chain, draw, coordinate]
    centre: np.ndarray | None  # the point estimate, unless it is the draws' mean
    converged: bool
    statistics: xr.Dataset | None = None


class Posterior:
    def __init__(self, objective: Objective, mode: Mode) -> None:
        self.objective, self.level = objective, mode.level
        self._steps = CentralSteps(objective)
        self._origin = self._steps.centred(objective.unconstrain(mode.values))
        self._anchor = mode.values["slopes"] if objective.spec.family.rotatable else None
        self.rule = choose_rule(objective.curves(mode.values), objective.spec.patterns, mode.level)
        free = self._free_directions()
        curvatures, axes = np.linalg.eigh(-free.T @ self._hessian() @ free)
        self.is_peaked = bool(curvatures[0] > _LEAST_CURVATURE)
        self.basis = free @ (axes / np.sqrt(np.maximum(np.abs(curvatures), _LEAST_CURVATURE))) @ axes.T
        self.size = self.basis.shape[1]

    def each[R](self, work: Callable[[np.ndarray], R], points: np.ndarray) -> list[R]:
        return map_over_data(work, list(points), self.objective.spec.responses.values.size, self.objective.n_dims)

    def _free_directions(self) -> np.ndarray:
        n_dims, size = self.objective.n_dims, self.objective.size
        if self._anchor is None or n_dims == 1:
            return np.eye(size)
        turns = np.zeros((n_dims * (n_dims - 1) // 2, size))
        for turn, m, n in zip(turns, *np.triu_indices(n_dims, 1)):
            slopes = turn[self.objective.spans["slopes"]].reshape(self._anchor.shape)
            slopes[:, m], slopes[:, n] = self._anchor[:, n], -self._anchor[:, m]
        return np.linalg.qr(turns.T, mode="complete").Q[:, len(turns) :]

    def _density(self, y: np.ndarray, jacobian: bool = False) -> Evaluation:
        """The objective, with graded intercepts counted from their central steps."""
        x = self._steps.uncentred(y)
        value, gradient, pointwise = self.objective(x, self.rule, jacobian)
        return Evaluation(value, self._steps.centred_gradient(x, gradient), pointwise)

    def _hessian(self) -> np.ndarray:
        """Central differences of the analytic gradient, on one fixed rule."""

        def difference(step: np.ndarray) -> np.ndarray:
            return self._density(self._origin + step).gradient - self._density(self._origin - step).gradient

        differences = np.array(self.each(difference, _STEP * np.eye(len(self._origin))))
        return (differences + differences.T) / (4 * _STEP)

    def widen_rule(self, rng: np.random.Generator) -> None:
        """Make the rule serve the steepest items that the posterior allows, and check that it does."""
        objective, patterns = self.objective, self.objective.spec.patterns
        draws = [self.values(z) for z in rng.standard_normal((8, self.size))]
        precisions = [precision_to_resolve(objective.curves(values), patterns.response_rate) for values in draws]
        usual = np.mean(precisions, axis=0)
        widest = usual * min(1.5, max(linalg.eigvalsh(precision, usual)[-1] for precision in precisions))
        for level in range(self.level, min(self.level + 2, TOP_LEVEL)):
            self.level, self.rule = level, choose_rule(objective.curves(draws[0]), patterns, level, widest)
            if self.integration_error(draws[:4]) < allowed_error(objective.n_dims, objective.spec.responses.size):
                break

    def integration_error(self, draws: list[Values]) -> float:
        patterns = self.objective.spec.patterns
        return max(
            confirm(curves, patterns, self.rule.integrate(curves, patterns), self.level)[1]
            for curves in map(self.objective.curves, draws)
        )

    def __call__(self, z: np.ndarray) -> Evaluation:
        x = self._origin + self.basis @ z
        value, gradient, pointwise = self._density(x, jacobian=True)
        if self._anchor is not None and self.objective.n_dims > 1 and np.isfinite(value):
            span = self.objective.spans["slopes"]
            sizes, axes = np.linalg.eigh(self._anchor.T @ x[span].reshape(self._anchor.shape))
            sums = sizes + sizes[:, None]
            np.fill_diagonal(sums, 1)
            inside = sums > 1e-9
            sums = np.where(inside, sums, 1e-9)
            value += np.log(sums).sum() / 2
            gradient[span] += (self._anchor @ (axes * ((inside / sums).sum(axis=1) - 1)) @ axes.T).ravel()
        return Evaluation(value, gradient @ self.basis, pointwise)

    def values(self, z: np.ndarray) -> Values:
        """The parameters at `z`, or at each of its rows, aligned to the mode in rotation, sign and order."""
        x = self._steps.uncentred(self._origin + z @ self.basis.T)
        if self._anchor is not None:
            span = self.objective.spans["slopes"]
            slopes = x[..., span].reshape(*z.shape[:-1], *self._anchor.shape)
            x[..., span] = (slopes @ procrustes(slopes, self._anchor)).reshape(*z.shape[:-1], -1)
        for span in self._testlet_spans():
            x[..., span] *= np.copysign(1, x[..., span] @ self._origin[span])[..., None]
        return self.objective.constrain(x) if z.ndim == 1 else self.objective.constrain_each(x)

    def _testlet_spans(self) -> list[slice]:
        """Of the testlets whose slopes can all change sign at no cost. A pair's one slope can't."""
        spec = self.objective.spec
        if not spec.testlets or "testlet_slopes" in spec.priors:
            return []
        start, paths = self.objective.spans["testlet_slopes"].start, spec.testlets.path_of_item
        larger = (items for items in spec.testlets.positions if len(items) > 2)
        return [slice(start + paths[items[0]], start + paths[items[-1]] + 1) for items in larger]
