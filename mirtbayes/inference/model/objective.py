"""A PyMC model's log density over one flat vector, for one data set and number of dimensions."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mirtbayes.families.base import Compensatory
from mirtbayes.families.curves import Curves, LinearCurves
from mirtbayes.inference.model.likelihood import MarginalLikelihood, Values, data_arrays, is_wild
from mirtbayes.inference.model.program import lock, program_for
from mirtbayes.inference.model.specification import Specification
from mirtbayes.likelihood.lattice_rule import LatticeRule
from mirtbayes.likelihood.rules import Rule
from mirtbayes.likelihood.small_matrices import dot

_NO_NODES = np.empty((0, 0))


class Evaluation(NamedTuple):
    value: float
    gradient: np.ndarray
    pointwise: np.ndarray


def curves_at(spec: Specification, n_dims: int, values: Values) -> Curves:
    """Only a family without kernels needs its compiled model for this."""
    if isinstance(spec.family, Compensatory):
        return linear_curves_at(spec, n_dims, values)
    return Objective(spec, n_dims).curves(values)


def linear_curves_at(spec: Specification, n_dims: int, values: Values) -> LinearCurves:
    curves = MarginalLikelihood(spec, n_dims).curves(values)
    assert isinstance(curves, LinearCurves)
    return curves


class Objective:
    def __init__(self, spec: Specification, n_dims: int) -> None:
        self.spec, self.n_dims = spec, n_dims
        self.likelihood, self._program = MarginalLikelihood(spec, n_dims), program_for(spec, n_dims)
        self.transforms = self._program.transforms
        coords = spec.coords(n_dims)
        self._data = [np.array(len(coords[name])) for name in self._program.length_names]
        self._data += data_arrays(spec).values()
        # Of everything that `constrain` returns. The parts that these data don't need have no elements.
        self.dims = {
            name: spec.plain_dims(dims)
            for name, dims in self._program.dims.items()
            if all(coords.get(dim, True) for dim in dims)
        }

    @cached_property
    def _centres(self) -> Values:
        with lock:
            return dict(zip(self._program.free_names, self._program.centres(*self._data)))

    @cached_property
    def _shapes(self) -> list[tuple[int, ...]]:
        return [part.shape for part in self._unconstrained_parts({})]

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Of each free variable in the vector."""
        ends = np.cumsum([0, *(np.prod(shape, dtype=int) for shape in self._shapes)]).tolist()
        return {name: slice(first, last) for name, first, last in zip(self._centres, ends, ends[1:])}

    @property
    def size(self) -> int:
        return max(span.stop for span in self.spans.values())

    @property
    def n_params(self) -> int:
        n_turns = self.n_dims * (self.n_dims - 1) // 2 if self.spec.family.rotatable else 0
        return self.size - n_turns

    def __call__(self, x: np.ndarray, rule: Rule, jacobian: bool = False) -> Evaluation:
        """The mode takes no Jacobian of the transforms; the posterior does."""
        weights, parts = self.spec.patterns.weights, self._split(x)
        values = self._constrain(parts)
        if is_wild(values):
            return Evaluation(-np.inf, np.zeros(len(x)), np.full(len(weights), -np.inf))
        pointwise, by_input = self.likelihood.differentiate(values, self.curves(values), rule)
        is_tabulated = self._program.probabilities and isinstance(rule, LatticeRule)
        log_prior, gradient = self._program.density(
            np.array(float(jacobian)),
            rule.abilities if is_tabulated else _NO_NODES,  # type: ignore[attr-defined]
            *(np.ascontiguousarray(by_input[name]) for name in self._program.input_names),
            *parts,
            *self._data,
        )
        return Evaluation(float(log_prior) + dot(pointwise, weights), gradient, pointwise)

    def curves(self, values: Values) -> Curves:
        if (function := self._program.probabilities) is None:
            return self.likelihood.curves(values)
        own = [np.array(values[name], float, order="C") for name in self._program.own_names]
        return self.likelihood.curves(
            values, lambda abilities: function(np.array(abilities, float, order="C"), *own, *self._data)[0]
        )

    def constrain(self, x: np.ndarray) -> Values:
        return self._constrain(self._split(np.array(x)))

    def constrain_each(self, rows: np.ndarray) -> Values:
        each = [self.constrain(x) for x in rows]
        return {name: np.array([values[name] for values in each]) for name in self.dims}

    def unconstrain(self, values: Mapping[str, Any]) -> np.ndarray:
        """Free variables that `values` lacks are put at their prior's centre."""
        return np.concatenate([part.ravel() for part in self._unconstrained_parts(values)])

    def _split(self, x: np.ndarray) -> list[np.ndarray]:
        return [x[span].reshape(shape) for span, shape in zip(self.spans.values(), self._shapes)]

    def _constrain(self, parts: list[np.ndarray]) -> Values:
        found = zip(self._program.dims, self._program.constrain(*parts, *self._data))
        return {name: np.asarray(value) for name, value in found if name in self.dims}

    def _unconstrained_parts(self, values: Mapping[str, Any]) -> list[np.ndarray]:
        free = [
            np.broadcast_to(values.get(name, centre), centre.shape).astype(float)
            for name, centre in self._centres.items()
        ]
        with lock:
            return self._program.unconstrain(*free, *self._data)

    @property
    def turns_freely(self) -> bool:
        return self.n_dims > 1 and self.spec.family.rotatable

    def without_rotation(self, x: np.ndarray, vector: np.ndarray) -> np.ndarray:
        """Turning the slopes changes only the integration error, which an optimiser would chase."""
        span = self.spans["slopes"]
        slopes = x[span].reshape(-1, self.n_dims)
        sizes, axes = np.linalg.eigh(slopes.T @ slopes)
        principal = slopes @ axes
        overlap = principal.T @ vector[span].reshape(slopes.shape) @ axes
        kept = vector.copy()
        kept[span] -= (principal @ ((overlap - overlap.T) / (sizes + sizes[:, None] + 1e-12)) @ axes.T).ravel()
        return kept
