"""The posterior in coordinates without a rotation, scaled so that it is near a standard normal.

Where the model leaves it free, the rotation is removed by anchoring the slopes A to the mode's A0: of all rotations
of A, the one nearest to A0 stands for them, and that one has A0'A symmetric. Every item anchors in proportion to its
slopes, so no item's position matters. The volume of the rotations left out enters as a Jacobian.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy import linalg

from mirtbayes.inference.mode.preconditioner import preconditioner
from mirtbayes.inference.mode.quasi_newton import LBFGS
from mirtbayes.inference.mode.search import Mode, confirm
from mirtbayes.inference.model.likelihood import Values
from mirtbayes.inference.model.objective import Evaluation, Objective
from mirtbayes.inference.posterior.alignment import aligned
from mirtbayes.inference.posterior.central_steps import CentralSteps
from mirtbayes.inference.posterior.marginal_items import MarginalItems
from mirtbayes.likelihood.precision import posterior_precision, precision_to_resolve
from mirtbayes.likelihood.rules import choose_rule
from mirtbayes.likelihood.testlet_rule import TestletRule
from mirtbayes.likelihood.tuning import TESTLET_LOGITS, TOP_LEVEL, allowed_error
from mirtbayes.runtime.threads import map_over_data

_STEP = 0.02
_LEAST_CURVATURE = 0.01
_LOOSE = 0.15  # the SD of a testlet slope in `MarginalItems`, past which its tails are far from normal
_STEEPEST_TESTLET_SLOPE = 7.0  # about as far as the default prior lets those tails reach
_N_PROBES, _NEARLY_NORMAL = 32, 0.6  # the SD of the gradient's departure from a normal's, in its worst direction


@dataclass(frozen=True)
class Sample:
    z: np.ndarray  # [chain, draw, coordinate]
    centre: np.ndarray | None  # the point estimate, unless it is the draws' mean
    converged: bool
    statistics: xr.Dataset | None = None


class Posterior:
    def __init__(self, objective: Objective, mode: Mode, for_nuts: bool = False) -> None:
        self.objective, self.level = objective, mode.level
        self._steps = CentralSteps(objective)
        self.rule = choose_rule(objective.curves(mode.values), objective.spec.patterns, mode.level)
        self._peak = objective.unconstrain(mode.values)
        self._with_jacobian = bool(objective.users_bounds)
        if self._with_jacobian:
            self._peak = self._unconstrained_peak(mode)
        self._origin = self._steps.centred(self._peak)
        self._marginal = MarginalItems(objective) if for_nuts and MarginalItems.suit(objective) else None
        if self._marginal:
            self._origin = self._marginal.marginal(self._origin)
        # The slopes' places in the vector, if they are anchored.
        self._anchored = objective.symmetry.columns[0] if objective.projection else None
        free = self._free_directions()
        curvatures, axes = np.linalg.eigh(-free.T @ self._hessian() @ free)
        self.is_peaked = bool(curvatures[0] > _LEAST_CURVATURE)
        self.basis = free @ (axes / np.sqrt(np.maximum(np.abs(curvatures), _LEAST_CURVATURE))) @ axes.T
        self.size = self.basis.shape[1]

    @property
    def has_loose_testlet(self) -> bool:
        if self._marginal is None:
            return False
        return bool(np.linalg.norm(self.basis[self.objective.spans["testlet_slopes"]], axis=1).max() > _LOOSE)

    def is_nearly_normal(self, rng: np.random.Generator) -> bool:
        """Whether the gradient is close to -z but for a shift, as a standard normal's is."""
        probes = rng.standard_normal((_N_PROBES, self.size))
        departures = np.array([found.gradient for found in self.each(self, probes)]) + probes
        if not np.isfinite(departures).all():
            return False
        return bool(np.linalg.norm(departures - departures.mean(axis=0), 2) < _NEARLY_NORMAL * np.sqrt(_N_PROBES))

    def _unconstrained_peak(self, mode: Mode) -> np.ndarray:
        """The mode may lie on a prior's bound, which is infinitely far away here. With the Jacobian it can't."""
        objective, curves = self.objective, self.objective.curves(mode.values)
        precision = posterior_precision(curves, objective.spec.patterns.response_rate)
        optimiser = LBFGS(self._peak, objective.projection)
        optimiser.aim_at(lambda x: objective(x, self.rule, jacobian=True), self.rule.noise)
        optimiser.run(preconditioner(objective, mode.values, curves, precision), tolerance=1e-4, n_steps=500)
        return optimiser.x

    def each[R](self, work: Callable[[np.ndarray], R], points: np.ndarray) -> list[R]:
        return map_over_data(work, list(points), self.objective.spec.responses.values.size, self.objective.n_dims)

    def _free_directions(self) -> np.ndarray:
        n_dims, size = self.objective.n_dims, self.objective.size
        if (places := self._anchored) is None:
            return np.eye(size)
        turns = np.zeros((n_dims * (n_dims - 1) // 2, size))
        for turn, m, n in zip(turns, *np.triu_indices(n_dims, 1)):
            turn[places[:, m]], turn[places[:, n]] = self._origin[places[:, n]], -self._origin[places[:, m]]
        return np.linalg.qr(turns.T, mode="complete").Q[:, len(turns) :]

    def _density(self, y: np.ndarray, jacobian: bool = False) -> Evaluation:
        """The objective, in the coordinates of `CentralSteps` and any `MarginalItems`."""
        x = self._as_objectives(y)
        value, gradient, pointwise = self.objective(x, self.rule, jacobian)
        gradient = self._steps.centred_gradient(x, gradient)
        if self._marginal:
            gradient = self._marginal.marginal_gradient(y, gradient)
        return Evaluation(value, gradient, pointwise)

    def _as_objectives(self, y: np.ndarray) -> np.ndarray:
        return self._steps.uncentred(self._marginal.conditional(y) if self._marginal else y)

    def _hessian(self) -> np.ndarray:
        """Central differences of the analytic gradient, on one fixed rule."""

        def difference(step: np.ndarray) -> np.ndarray:
            ahead, behind = (self._density(self._origin + way * step, self._with_jacobian) for way in (1, -1))
            return ahead.gradient - behind.gradient

        differences = np.array(self.each(difference, _STEP * np.eye(len(self._origin))))
        return (differences + differences.T) / (4 * _STEP)

    def widen_rule(self, rng: np.random.Generator) -> None:
        """Make the rule serve the steepest items that the posterior allows, and check that it does."""
        objective, patterns = self.objective, self.objective.spec.patterns
        draws = [self._plausible_values(z) for z in rng.standard_normal((8, self.size))]
        curves = [objective.curves(values) for values in draws]
        precisions = [precision_to_resolve(each, patterns.response_rate) for each in curves]
        usual = np.mean(precisions, axis=0)
        widest = usual * min(1.5, max(linalg.eigvalsh(precision, usual)[-1] for precision in precisions))
        for level in range(self.level, min(self.level + 2, TOP_LEVEL)):
            spacings = np.min([TestletRule.for_items(each, level).spacings for each in curves], axis=0)
            if self.has_loose_testlet:
                spacings = spacings.clip(max=TESTLET_LOGITS / _STEEPEST_TESTLET_SLOPE)
            testlets = TestletRule.for_items(curves[0], level, spacings)
            self.level, self.rule = level, choose_rule(curves[0], patterns, level, widest, testlets)
            if self.integration_error(draws[:4]) < allowed_error(objective.n_dims, objective.spec.responses.size):
                break

    def _plausible_values(self, z: np.ndarray) -> Values:
        """In `MarginalItems` a normal's tail holds testlet slopes in the hundreds, which no rule should be made for."""
        values = self.values(z)
        if self._marginal:
            at_peak = self.objective.constrain(self._peak)["testlet_slopes"]
            while np.abs(values["testlet_slopes"]).max() > max(_STEEPEST_TESTLET_SLOPE, 1.5 * np.abs(at_peak).max()):
                z = z / 2
                values = self.values(z)
        return values

    def integration_error(self, draws: list[Values]) -> float:
        patterns = self.objective.spec.patterns
        return max(
            confirm(curves, patterns, self.rule.integrate(curves, patterns), self.level)[1]
            for curves in map(self.objective.curves, draws)
        )

    def __call__(self, z: np.ndarray) -> Evaluation:
        x = self._origin + self.basis @ z
        value, gradient, pointwise = self._density(x, jacobian=True)
        if self._marginal:
            volume, by_volume = self._marginal.log_jacobian(x)
            value, gradient = value + volume, gradient + by_volume
        if (places := self._anchored) is not None and np.isfinite(value):
            anchor = self._origin[places]
            sizes, axes = np.linalg.eigh(anchor.T @ x[places])
            sums = sizes + sizes[:, None]
            np.fill_diagonal(sums, 1)
            inside = sums > 1e-9
            sums = np.where(inside, sums, 1e-9)
            value += np.log(sums).sum() / 2
            gradient[places] += anchor @ (axes * ((inside / sums).sum(axis=1) - 1)) @ axes.T
        return Evaluation(value, gradient @ self.basis, pointwise)

    def values(self, z: np.ndarray) -> Values:
        """The parameters at `z`, or at each of its rows, aligned to the mode in rotation, sign and order."""
        draws = self._as_objectives(self._origin + np.atleast_2d(z) @ self.basis.T)
        draws = aligned(self.objective.symmetry, draws, self._peak)
        return self.objective.constrain(draws[0]) if z.ndim == 1 else self.objective.constrain_each(draws)
