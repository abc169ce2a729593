"""Fitting groups that share their slopes and have their own intercepts.

With abilities of covariance L Lᵀ and slopes A, a group is the one-group model with slopes A L. So each group keeps
its own compiled objective, and the cost grows only with the number of groups, not with its square.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from mirtbayes.data.errors import DataError
from mirtbayes.dimensionality.invariance.groups import Group
from mirtbayes.dimensionality.invariance.ties import Ties
from mirtbayes.families.builtin import Confirmatory, Logistic, PartialCredit, Rasch
from mirtbayes.families.curves import LinearCurves
from mirtbayes.inference.fit import Fit
from mirtbayes.inference.mode.preconditioner import Preconditioner, preconditioner
from mirtbayes.inference.mode.quasi_newton import LBFGS
from mirtbayes.inference.mode.search import confirm
from mirtbayes.inference.model.likelihood import Values
from mirtbayes.inference.model.objective import Evaluation, Objective, linear_curves_at
from mirtbayes.inference.model.specification import Specification
from mirtbayes.likelihood import tuning
from mirtbayes.likelihood.precision import posterior_precision
from mirtbayes.likelihood.rules import Rule, choose_rule


def require_shareable_slopes(spec: Specification) -> None:
    family = spec.family
    if type(family) not in (Logistic, PartialCredit, Rasch, Confirmatory):
        raise DataError(
            f"Invariance isn't defined for the {family.name} family. Use 'logistic', 'partial_credit', 'rasch' or "
            "an mb.Confirmatory pattern."
        )
    if isinstance(family, Confirmatory) and len(family.factors) > 1 and not family.correlated:
        raise DataError("Invariance gives each group its own correlations. Use a pattern with correlated=True.")


@dataclass(frozen=True, eq=False)
class GroupItems:
    """One group's items on the common scale, with the intercepts at the group's own mean ability."""

    values: Values
    root: np.ndarray  # of the abilities' covariance

    @classmethod
    def under(cls, scalar: Fit, number: int, group: Group) -> Self:
        """What the model with equal items implies."""
        curves, axes = scalar.curves, scalar.spec.family.axes(scalar.values)
        assert isinstance(curves, LinearCurves) and curves.population is not None
        axes = np.eye(scalar.n_dims) if axes is None else axes
        own = curves.shifted(curves.slopes @ curves.population.means[number]).take(group.items)
        values = {
            "slopes": own.slopes @ np.linalg.inv(axes),
            "intercepts": own.intercepts,
            "guessing": own.guessing[group.spec.guessing.estimated],
            "testlet_slopes": group.spec.testlets.free_slopes(own.testlet_slopes),
        }
        return cls(values, axes @ np.linalg.cholesky(curves.population.covariances[number]))

    @property
    def standardised(self) -> Values:
        """For standard normal abilities."""
        return self.values | {"slopes": self.values["slopes"] @ self.root}

    def curves(self, group: Group) -> LinearCurves:
        return linear_curves_at(group.spec, len(self.root), self.standardised)


class SharedSlopes:
    """The posterior mode, found on rules of one level. Its vector ends with each group's root."""

    def __init__(self, groups: list[Group], ties: Ties, start: list[GroupItems], level: int) -> None:
        self._groups, self._ties, self._level, self._n_dims = groups, ties, level, len(start[0].root)
        # The Rasch and confirmatory models are the exploratory one with further ties.
        exploratory = PartialCredit() if ties.whole.family.form == "partial_credit" else Logistic()
        self._objectives = [Objective(replace(group.spec, family=exploratory), self._n_dims) for group in groups]
        self._ends = np.cumsum([objective.size for objective in self._objectives])
        self._spread, self._gather = ties.maps(self._objectives)
        self._n_distinct = self._spread.shape[1]
        vectors = [objective.unconstrain(items.values) for objective, items in zip(self._objectives, start)]
        roots = [items.root.ravel() for items in start]
        self._optimiser = LBFGS(np.concatenate([self._gather @ np.concatenate(vectors), *roots]))
        self.converged = self._optimise()

    @property
    def estimates(self) -> list[GroupItems]:
        vectors, roots = self._by_group(self._optimiser.x)
        return [
            GroupItems(objective.constrain(x), root) for objective, x, root in zip(self._objectives, vectors, roots)
        ]

    @property
    def n_params(self) -> int:
        """Less those that only choose the common scale's axes and units."""
        k = self._n_dims
        arbitrary = k * k if self._ties.whole.family.rotatable else k
        return self._n_distinct + len(self._groups) * k * (k + 1) // 2 - arbitrary

    def loglik(self) -> float:
        """By the next finer rules."""
        return sum(
            confirm(items.curves(group), group.spec.patterns, found.pointwise, self._level)[0]
            for group, items, found in zip(self._groups, self.estimates, self._evaluations(self._optimiser.x))
        )

    def slope_gradients(self) -> list[np.ndarray]:
        """Of each group's own log density, by its slopes [item, dim] on the common scale."""
        roots, evaluations = self._by_group(self._optimiser.x)[1], self._evaluations(self._optimiser.x)
        return [
            _slopes(objective, found.gradient) @ root.T
            for objective, found, root in zip(self._objectives, evaluations, roots)
        ]

    def _optimise(self) -> bool:
        """True once it rests under rules that were made where it rests."""
        size = sum(group.responses.size for group in self._groups)
        for _ in range(tuning.MOST_ROUNDS):
            self._rules: list[Rule] = []
            scalings = []
            for objective, group, items in zip(self._objectives, self._groups, self.estimates):
                curves, patterns = items.curves(group), objective.spec.patterns
                precision = posterior_precision(curves, patterns.response_rate)
                self._rules.append(choose_rule(curves, patterns, self._level))
                scalings.append(preconditioner(objective, items.standardised, curves, precision))
            noise = max(rule.noise for rule in self._rules) * np.sqrt(max(1, size / tuning.USUAL_SIZE))
            self._optimiser.aim_at(self._evaluate, noise)
            before, scaling = self._optimiser.current.value, partial(self._scale, scalings, self._optimiser.x)
            tolerance = tuning.FINAL_GAIN * len(self._groups) * (1 + 10 * noise)
            at_rest = self._optimiser.run(scaling, tolerance, 2 * tuning.STEPS_PER_ROUND)
            if at_rest and self._optimiser.current.value - before < tuning.allowed_error(self._n_dims, size):
                return True
        return False

    def _by_group(self, point: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        vectors = np.split(self._spread @ point[: self._n_distinct], self._ends[:-1])
        return vectors, point[self._n_distinct :].reshape(-1, self._n_dims, self._n_dims)

    def _evaluations(self, point: np.ndarray) -> list[Evaluation]:
        evaluations = []
        for objective, rule, x, root in zip(self._objectives, self._rules, *self._by_group(point)):
            standardised = _with_slopes_times(objective, x, root)
            found = objective(standardised, rule)
            if objective.projection:
                found = found._replace(gradient=objective.projection(standardised, found.gradient))
            evaluations.append(found)
        return evaluations

    def _evaluate(self, point: np.ndarray) -> Evaluation:
        evaluations, by_items, by_roots = self._evaluations(point), [], []
        for objective, found, x, root in zip(self._objectives, evaluations, *self._by_group(point)):
            by_items.append(_with_slopes_times(objective, found.gradient, root.T))
            by_roots.append((_slopes(objective, x).T @ _slopes(objective, found.gradient)).ravel())
        gradient = np.concatenate([np.concatenate(by_items) @ self._spread, *by_roots])
        pointwise = np.concatenate([found.pointwise for found in evaluations])
        return Evaluation(sum(found.value for found in evaluations), gradient, pointwise)

    def _scale(self, scalings: list[Preconditioner], point: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """Each group takes the step that its share of the gradient calls for, and the steps are averaged."""
        roots = self._by_group(point)[1]
        shares = np.split(gradient[: self._n_distinct] @ self._gather, self._ends[:-1])
        steps = []
        for objective, scaling, share, inverse in zip(self._objectives, scalings, shares, np.linalg.inv(roots)):
            step = scaling(_with_slopes_times(objective, share, inverse.T))
            steps.append(_with_slopes_times(objective, step, inverse))
        sizes = np.array([group.responses.size for group in self._groups])
        root_steps = roots @ roots.mT @ gradient[self._n_distinct :].reshape(roots.shape) / sizes[:, None, None]
        return np.concatenate([self._gather @ np.concatenate(steps), root_steps.ravel()])


def _slopes(objective: Objective, vector: np.ndarray) -> np.ndarray:
    return vector[objective.spans["slopes"]].reshape(-1, objective.n_dims)


def _with_slopes_times(objective: Objective, vector: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    changed = vector.copy()
    changed[objective.spans["slopes"]] = (_slopes(objective, vector) @ matrix).ravel()
    return changed
