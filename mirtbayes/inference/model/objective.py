"""A PyMC model's log density over one flat vector, for one data set and number of dimensions."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mirtbayes.data.errors import DataError
from mirtbayes.families.base import Compensatory
from mirtbayes.families.curves import Curves, LinearCurves
from mirtbayes.inference.model.likelihood import MarginalLikelihood, Values, data_arrays, is_wild, population_shapes
from mirtbayes.inference.model.program import built_model, lock
from mirtbayes.inference.model.specification import Specification
from mirtbayes.inference.model.symmetry import Symmetry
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
        built = built_model(spec, n_dims)
        self.likelihood, self._program = MarginalLikelihood(spec, n_dims), built.program
        self.transforms = self._program.transforms
        coords = spec.coords(n_dims)
        self._data = [np.array(len(coords[name])) for name in self._program.length_names]
        self._data += [*data_arrays(spec).values(), *built.users_data]
        # Of everything that `constrain` returns. The parts that these data don't need have no elements.
        self.dims = {
            name: spec.plain_dims(dims)
            for name, dims in self._program.dims.items()
            if all(coords.get(dim, True) for dim in dims)
        }

        self.parameter_names = [name for name in self._program.sources if name in self.dims]
        if not spec.is_built_in:
            self._check_shapes(coords)

    def _check_shapes(self, coords: Mapping[str, list[Any]]) -> None:
        """The compiled code doesn't, and would read past an array's end."""
        for name, centre in self.centres.items():
            dims = self._program.dims[name]
            wanted = tuple(len(coords[dim]) if dim in coords else size for dim, size in zip(dims, centre.shape))
            if centre.shape[: len(dims)] != wanted:
                raise DataError(f"The prior of {name!r} has the shape {centre.shape}, but {dims} need {wanted}.")

    @cached_property
    def symmetry(self) -> Symmetry:
        return Symmetry(self)

    @cached_property
    def centres(self) -> Values:
        """Of each free variable's prior."""
        with lock:
            return dict(zip(self._program.free_names, self._program.centres(*self._data)))

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Of each free variable, unconstrained."""
        return {name: part.shape for name, part in zip(self.centres, self._unconstrained_parts({}))}

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Of each free variable in the vector."""
        ends = np.cumsum([0, *map(math.prod, self.shapes.values())]).tolist()
        return {name: slice(first, last) for name, first, last in zip(self.shapes, ends, ends[1:])}

    @property
    def size(self) -> int:
        return max(span.stop for span in self.spans.values())

    @property
    def n_params(self) -> int:
        """The likelihood's free parameters. Hyperparameters only shape their prior, so they don't count."""
        values, count = self.constrain(np.zeros(self.size)), 0
        for name in self.parameter_names:
            n_sources = sum(math.prod(self.shapes[source]) for source in self._program.sources[name])
            count += min(n_sources, values[name].size)
        n_turns = self.n_dims * (self.n_dims - 1) // 2 if self.symmetry.turns_freely else 0
        return min(count, self.size) - n_turns

    @property
    def users_bounds(self) -> list[str]:
        """The variables that a user's prior or family bounds. The built-in bounds keep the mode well inside."""
        if self.spec.is_built_in:
            return []
        bounded = [name for name, transform in self.transforms.items() if transform not in (None, "falling")]
        return [name for name in bounded if name != "guessing" or name in self.spec.priors]

    def log_prior(self, x: np.ndarray) -> float:
        """With any potentials and observed variables that the priors hold, and no Jacobian."""
        cells = self.spec.responses.cells
        shapes = {
            "slopes": (cells.n_items, self.n_dims),
            "intercepts": (cells.n_steps,),
            "probabilities": (1, cells.n_cells),
            "guessing": (self.spec.guessing.estimated.sum(),),
            "testlet_slopes": (len(self.spec.testlets.paths),),
        } | population_shapes(self.spec, self.n_dims)
        no_gradients = (np.zeros(shapes[name]) for name in self._program.input_names)
        arguments = np.array(0.0), np.zeros((1, self.n_dims)), *no_gradients, *self._split(x), *self._data
        return float(self._program.density(*arguments)[0])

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
        if self.spec.local_parameters and "intercepts" in values:
            values = self._with_local(values)
        return np.concatenate([part.ravel() for part in self._unconstrained_parts(values)])

    def _with_local(self, values: Mapping[str, Any]) -> Mapping[str, Any]:
        """The local parameters that give these slopes and intercepts. The model scales the one and shifts the other."""
        spec = self.spec
        local = {spec.free_name("intercepts"): values["intercepts"]}
        if "slopes" in spec.local_parameters:
            local[spec.free_name("slopes")] = np.ones(np.shape(values["slopes"]))
            scales = self._constrain(self._unconstrained_parts({**values, **local}))["slopes"]
            local[spec.free_name("slopes")] = values["slopes"] / scales
        found = self._constrain(self._unconstrained_parts({**values, **local}))
        shifts = found[spec.free_name("intercepts")] - found["intercepts"]
        return {**values, **local, spec.free_name("intercepts"): values["intercepts"] + shifts}

    def _split(self, x: np.ndarray) -> list[np.ndarray]:
        return [x[span].reshape(shape) for span, shape in zip(self.spans.values(), self.shapes.values())]

    def _constrain(self, parts: list[np.ndarray]) -> Values:
        found = zip(self._program.dims, self._program.constrain(*parts, *self._data))
        return {name: np.asarray(value) for name, value in found if name in self.dims}

    def _unconstrained_parts(self, values: Mapping[str, Any]) -> list[np.ndarray]:
        free = [
            np.broadcast_to(values.get(name, centre), centre.shape).astype(float)
            for name, centre in self.centres.items()
        ]
        with lock:
            return self._program.unconstrain(*free, *self._data)

    @property
    def projection(self) -> Callable[[np.ndarray, np.ndarray], np.ndarray] | None:
        """What takes the directions in which the density is flat out of an optimiser's steps, if there are any."""
        return self._without_rotation if self.n_dims > 1 and self.symmetry.turns_freely else None

    def _without_rotation(self, x: np.ndarray, vector: np.ndarray) -> np.ndarray:
        """Turning the slopes changes only the integration error, which an optimiser would chase."""
        places = self.symmetry.columns[0]
        slopes = x[places]
        sizes, axes = np.linalg.eigh(slopes.T @ slopes)
        principal = slopes @ axes
        overlap = principal.T @ vector[places] @ axes
        kept = vector.copy()
        kept[places] -= principal @ ((overlap - overlap.T) / (sizes + sizes[:, None] + 1e-12)) @ axes.T
        return kept
