"""From the PyMC model to a few compiled functions.

The model is cut where the likelihood takes its inputs. One function computes those. The other takes the
likelihood's gradient by them, and adds the rest of the model's density. The integration between the two
stays in Python, where its rule can change without a new compilation.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pytensor
import pytensor.tensor as pt
from pymc.initial_point import make_initial_point_expression
from pymc.pytensorf import rewrite_pregrad
from pytensor.graph.replace import clone_replace
from pytensor.graph.traversal import graph_inputs

from mirtbayes.inference.model.graph import Falling, assemble
from mirtbayes.inference.model.specification import Specification

# For functions that are called too seldom to repay a compilation.
_INTERPRETED = pytensor.compile.Mode("py", "fast_compile")
_COMPILED = pytensor.compile.get_mode("NUMBA").including("local_check_parameter_to_ninf_switch")


@dataclass(frozen=True)
class Program:
    """Every function's arguments end with the dimensions' lengths and the data."""

    free_names: list[str]
    transforms: dict[str, str | None]  # each free variable's, by name
    own_names: list[str]  # the family's parameters
    input_names: list[str]  # the likelihood's
    dims: dict[str, tuple[str, ...]]  # of everything that `constrain` returns
    length_names: list[str]
    constrain: Callable[..., Any]  # from the unconstrained variables to the named ones
    density: Callable[..., Any]  # from (Jacobian or not, theta, gradients by the inputs, unconstrained variables)
    probabilities: Callable[..., Any] | None  # from (theta, the family's parameters), if it has no kernels
    unconstrain: Callable[..., Any]
    centres: Callable[..., Any]  # of the free variables' priors


def compile_program(spec: Specification, n_dims: int) -> Program:
    """Data and sizes become arguments, so the result serves every data set and number of dimensions."""
    theta = pt.dmatrix("theta")
    graph = assemble(spec, n_dims, theta, for_any_data=True)
    model = graph.model
    shared = [*model.dim_lengths.values(), *graph.data]
    arguments = [variable.type(variable.name) for variable in shared]

    def function(inputs: list[Any], outputs: list[Any], mode: Any) -> Any:
        stand_ins = [variable.type() for variable in inputs]
        # PyMC clones shared variables in places; the clones keep the container.
        by_container = {id(variable.container): argument for variable, argument in zip(shared, arguments)}
        found = {variable: id(getattr(variable, "container", None)) for variable in graph_inputs(outputs, inputs)}
        swaps = {variable: by_container[key] for variable, key in found.items() if key in by_container}
        outputs = clone_replace(outputs, swaps | dict(zip(inputs, stand_ins)))
        return pytensor.function([*stand_ins, *arguments], outputs, mode=mode, on_unused_input="ignore")

    def compiled(inputs: list[Any], outputs: list[Any]) -> Callable[..., Any]:
        return _without_cells(function(inputs, outputs, _COMPILED))

    free, named = model.free_RVs, [*model.free_RVs, *model.deterministics]
    transforms = {rv: transform and transform.name for rv, transform in model.rvs_to_transforms.items()}
    # PyMC's transforms can't take data as arguments, so this one is applied here.
    falling = Falling(graph.steps)
    values = {rv: model.rvs_to_values[rv].type() for rv in free}
    swaps = {model.rvs_to_values[rv]: falling.backward(z) if rv in graph.falling else z for rv, z in values.items()}
    for rv in graph.falling:
        transforms[rv] = transforms[rv] or falling.name

    def by_values(outputs: list[Any]) -> list[Any]:
        return clone_replace(model.replace_rvs_by_values(outputs), swaps)

    def unconstrained(rv: Any) -> Any:
        own = model.rvs_to_transforms[rv]
        value = own.forward(rv, *rv.owner.inputs) if own else rv
        return falling.forward(value) if rv in graph.falling else value

    # One graph serves the mode, which takes no Jacobian, and the posterior, which does.
    with_jacobian = pt.dscalar("with_jacobian")
    plain, adjusted = clone_replace([model.logp(jacobian=jacobian) for jacobian in (False, True)], swaps)
    adjusted += sum(falling.log_jac_det(values[rv]) for rv in graph.falling)
    inputs = by_values(list(graph.inputs.values()))
    logp, *inputs = rewrite_pregrad([plain + with_jacobian * (adjusted - plain), *inputs])
    by_input = [pt.tensor(dtype="float64", shape=(None,) * variable.ndim) for variable in inputs]
    linear_part = sum((variable * gradient).sum() for variable, gradient in zip(inputs, by_input))
    gradient = pt.concatenate([part.ravel() for part in pt.grad(logp + linear_part, list(values.values()))])

    centres = make_initial_point_expression(
        free_rvs=free, rvs_to_transforms=model.rvs_to_transforms, initval_strategies=model.rvs_to_initial_values
    )
    probabilities = None
    if "probabilities" in graph.inputs:
        probabilities = compiled([theta, *graph.own.values()], [graph.inputs["probabilities"]])
    return Program(
        free_names=[rv.name for rv in free],
        transforms={rv.name: transforms[rv] for rv in free},
        own_names=list(graph.own),
        input_names=list(graph.inputs),
        dims={rv.name: tuple(model.named_vars_to_dims.get(rv.name) or ()) for rv in named},
        length_names=list(model.dim_lengths),
        constrain=compiled(list(values.values()), by_values(named)),
        density=compiled([with_jacobian, theta, *by_input, *values.values()], [logp, gradient]),
        probabilities=probabilities,
        unconstrain=function(free, [unconstrained(rv) for rv in free], _INTERPRETED),
        centres=function([], centres, _INTERPRETED),
    )


def _without_cells(function: Any) -> Callable[..., Any]:
    """The compiled code itself, as nutpie calls it. PyTensor's wrapper would share arguments among threads."""
    compiled, own_data = function.vm.jit_fn, function.get_shared()  # a user's pm.Data
    return lambda *arguments: compiled(*arguments, *(variable.get_value(borrow=True) for variable in own_data))
