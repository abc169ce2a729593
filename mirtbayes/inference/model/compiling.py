"""From the PyMC model to a few compiled functions.

The model is cut where the likelihood takes its inputs. One function computes those. The other takes the
likelihood's gradient by them, and adds the rest of the model's density. The integration between the two
stays in Python, where its rule can change without a new compilation.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import pytensor
import pytensor.tensor as pt
from pymc.initial_point import make_initial_point_expression
from pymc.pytensorf import rewrite_pregrad
from pytensor.graph.basic import Constant
from pytensor.graph.replace import clone_replace
from pytensor.graph.traversal import ancestors, graph_inputs, toposort
from pytensor.tensor.sharedvar import TensorSharedVariable

from mirtbayes.inference.model.graph import Falling, assemble
from mirtbayes.inference.model.specification import Specification

# For functions that are called too seldom to repay a compilation.
_INTERPRETED = pytensor.compile.Mode("py", "fast_compile")
_COMPILED = pytensor.compile.get_mode("NUMBA").including("local_check_parameter_to_ninf_switch")


@dataclass(frozen=True)
class Program:
    """Every function's arguments end with the dimensions' lengths, the data, and any ``pm.Data`` of the user's."""

    free_names: list[str]
    transforms: dict[str, str | None]  # each free variable's, by name
    sources: dict[str, list[str]]  # of each parameter: itself if it is free, else the free variables that give it
    own_names: list[str]  # the family's parameters
    input_names: list[str]  # the likelihood's
    dims: dict[str, tuple[str, ...]]  # of everything that `constrain` returns
    length_names: list[str]
    constrain: Callable[..., Any]  # from the unconstrained variables to the named ones
    density: Callable[..., Any]  # from (Jacobian or not, theta, gradients by the inputs, unconstrained variables)
    probabilities: Callable[..., Any] | None  # from (theta, the family's parameters), if it has no kernels
    unconstrain: Callable[..., Any]
    centres: Callable[..., Any]  # of the free variables' priors


class Expressions:
    """A program before it is compiled. Data and sizes are arguments, so it serves any data and dimension."""

    def __init__(self, spec: Specification, n_dims: int) -> None:
        self._theta = pt.dmatrix("theta")
        self._graph = graph = assemble(spec, n_dims, self._theta, for_any_data=True)
        model = graph.model
        # PyMC's transforms can't take data as arguments, so this one is applied here.
        self._falling = Falling(graph.steps)
        self._values = {rv: model.rvs_to_values[rv].type() for rv in model.free_RVs}
        self._swaps = {model.rvs_to_values[rv]: self._as_models(rv, value) for rv, value in self._values.items()}
        named = [*model.free_RVs, *model.deterministics]
        self._dims = {rv.name: tuple(model.named_vars_to_dims.get(rv.name) or ()) for rv in named}
        self._named, self._inputs = self._by_values(named), self._by_values(list(graph.inputs.values()))
        self._logp_with_jacobian = clone_replace(model.logp(), self._swaps)
        self._outputs = [self._logp_with_jacobian, *self._named, *self._inputs]

        self._length_names = list(spec.coords(n_dims))
        ours = [*(model.dim_lengths[name] for name in self._length_names), *graph.data]
        found = [variable for variable in graph_inputs(self._outputs) if isinstance(variable, TensorSharedVariable)]
        self._shared = {_identity(variable): variable for variable in [*ours, *found]}
        self.users_data = [variable.get_value().copy() for variable in list(self._shared.values())[len(ours) :]]

    def fingerprint(self) -> Hashable:
        """Equal only if the compiled functions would be, whatever the priors and the family read to make them."""
        arguments = [self._theta, *self._values.values(), *self._shared.values()]
        numbers = {_identity(variable): number for number, variable in enumerate(arguments)}

        def describe(variable: Any) -> Hashable:
            if isinstance(variable, pt.TensorConstant):
                return variable.type, variable.data.shape, variable.data.tobytes()
            if isinstance(variable, Constant):
                return variable.type, repr(variable.data)
            return variable.type, numbers.setdefault(_identity(variable), len(numbers))

        steps = [(node.op, *map(describe, [*node.inputs, *node.outputs])) for node in toposort(self._outputs)]
        names = *self._dims.items(), *self._graph.parameters, *self._length_names
        return *names, *steps, *map(describe, [*arguments, *self._outputs])

    def compile(self) -> Program:
        graph, model, free = self._graph, self._graph.model, self._graph.model.free_RVs
        transforms = {rv: transform and transform.name for rv, transform in model.rvs_to_transforms.items()}
        for rv in graph.falling:
            transforms[rv] = transforms[rv] or self._falling.name
        sources = {
            variable.name: [rv.name for rv in ancestors([variable], blockers=free) if rv in free]
            for variable in graph.parameters.values()
        }
        centres = make_initial_point_expression(
            free_rvs=free, rvs_to_transforms=model.rvs_to_transforms, initval_strategies=model.rvs_to_initial_values
        )
        probabilities = None
        if "probabilities" in graph.inputs:
            probabilities = self._compiled([self._theta, *graph.own.values()], [graph.inputs["probabilities"]])
        return Program(
            free_names=[rv.name for rv in free],
            transforms={rv.name: transforms[rv] for rv in free},
            sources=sources,
            own_names=list(graph.own),
            input_names=list(graph.inputs),
            dims=self._dims,
            length_names=self._length_names,
            constrain=self._compiled(list(self._values.values()), self._named),
            density=self._density(),
            probabilities=probabilities,
            unconstrain=self._function(free, [self._unconstrained(rv) for rv in free], _INTERPRETED),
            centres=self._function([], centres, _INTERPRETED),
        )

    def _density(self) -> Callable[..., Any]:
        """One graph serves the mode, which takes no Jacobian, and the posterior, which does."""
        with_jacobian, values = pt.dscalar("with_jacobian"), list(self._values.values())
        plain = clone_replace(self._graph.model.logp(jacobian=False), self._swaps)
        falls = sum(self._falling.log_jac_det(self._values[rv]) for rv in self._graph.falling)
        jacobian = self._logp_with_jacobian + falls - plain
        logp, *inputs = rewrite_pregrad([plain + with_jacobian * jacobian, *self._inputs])
        by_input = [pt.tensor(dtype="float64", shape=(None,) * variable.ndim) for variable in inputs]
        linear_part = sum((variable * gradient).sum() for variable, gradient in zip(inputs, by_input))
        parts = pt.grad(logp + linear_part, values, disconnected_inputs="ignore")
        gradient = pt.concatenate([part.ravel() for part in parts])
        return self._compiled([with_jacobian, self._theta, *by_input, *values], [logp, gradient])

    def _by_values(self, outputs: list[Any]) -> list[Any]:
        return clone_replace(self._graph.model.replace_rvs_by_values(outputs), self._swaps)

    def _unconstrained(self, rv: Any) -> Any:
        own = self._graph.model.rvs_to_transforms[rv]
        value = own.forward(rv, *rv.owner.inputs) if own else rv
        return self._falling.forward(value) if rv in self._graph.falling else value * self._unit(rv)

    def _as_models(self, rv: Any, value: Any) -> Any:
        return self._falling.backward(value) if rv in self._graph.falling else value / self._unit(rv)

    def _unit(self, rv: Any) -> Any:
        """In the vector a coefficient is for one standard deviation of its covariate, whatever that is measured in."""
        is_plain = rv is self._graph.parameters.get("coefficients") and not self._graph.model.rvs_to_transforms[rv]
        return self._graph.term_spreads[:, None] if is_plain and self._graph.term_spreads is not None else 1

    def _function(self, inputs: list[Any], outputs: list[Any], mode: Any) -> Any:
        """It takes and returns double precision, even where a prior was made in single."""
        stand_ins = [variable.type.clone(dtype="float64")() for variable in inputs]
        swaps = {variable: stand_in.astype(variable.dtype) for variable, stand_in in zip(inputs, stand_ins)}
        arguments = {key: variable.type(variable.name) for key, variable in self._shared.items()}
        for variable in graph_inputs(outputs, inputs):
            if _identity(variable) in arguments:
                swaps[variable] = arguments[_identity(variable)]
            elif isinstance(variable, pt.TensorConstant) and variable.ndim:
                # It may share its memory with an array that the user goes on to change.
                swaps[variable] = pt.TensorConstant(variable.type, variable.data.copy())
        outputs = [output.astype("float64") for output in clone_replace(outputs, swaps)]
        return pytensor.function([*stand_ins, *arguments.values()], outputs, mode=mode, on_unused_input="ignore")

    def _compiled(self, inputs: list[Any], outputs: list[Any]) -> Callable[..., Any]:
        """The compiled code itself, as nutpie calls it. PyTensor's wrapper would share arguments among threads."""
        return self._function(inputs, outputs, _COMPILED).vm.jit_fn


def _identity(variable: Any) -> int:
    """PyMC clones shared variables in places; the clones keep the container."""
    return id(getattr(variable, "container", variable))
