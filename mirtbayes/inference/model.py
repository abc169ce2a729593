"""The PyMC model, and the functions compiled from it."""

from collections.abc import Mapping
from typing import Any

import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pymc.initial_point import make_initial_point_expression
from pymc.pytensorf import rewrite_pregrad
from pytensor.graph.replace import clone_replace
from pytensor.graph.traversal import graph_inputs

from mirtbayes.data.errors import DataError, listed
from mirtbayes.families.base import Compensatory, Parameter
from mirtbayes.inference.program import Program, data_arrays
from mirtbayes.inference.specification import Specification
from mirtbayes.likelihood.ops import MarginalLoglik
from mirtbayes.likelihood.patterns import Patterns
from mirtbayes.likelihood.rules import AUTOMATIC, Rule
from mirtbayes.likelihood.tables import node_abilities

# For functions that are called too seldom to repay a compilation.
_INTERPRETED = pytensor.compile.Mode("py", "fast_compile")


def build(spec: Specification, n_dims: int, rule: Rule, start: Mapping[str, Any]) -> pm.Model:
    model = _assemble(spec, n_dims, rule)[0]
    for variable in model.free_RVs:
        model.set_initval(variable, start[variable.name])
    return model


def _assemble(spec: Specification, n_dims: int, rule: Rule) -> tuple[pm.Model, list[Any], Any]:
    """The model, its data variables in the order of `data_arrays`, and the pointwise log-likelihood."""
    family = spec.family
    data = {name: pytensor.shared(array, name) for name, array in data_arrays(spec, rule).items()}
    alpha, beta = data["guessing_alpha"], data["guessing_beta"]
    parameters = family.parameters()
    if spec.estimates_guessing:
        default = Parameter(lambda name, dims: pm.Beta(name, alpha, beta, dims=dims), ("item",))
        parameters = parameters | {"guessing": default}
    if strangers := set(spec.priors) - set(parameters):
        raise DataError(f"There is no parameter {listed(sorted(strangers))}; priors may name {listed(parameters)}.")

    with pm.Model(coords=spec.coords(n_dims), model=None) as model:
        values = {
            name: _variable(model, name, spec.priors.get(name, parameter.prior), parameter.dims)
            for name, parameter in parameters.items()
        }
        guessing = values.pop("guessing") if spec.estimates_guessing else data["fixed_guessing"]
        if isinstance(family, Compensatory):
            own = {name: data[f"own_{name}"] for name in family.arrays()}
            slopes, intercepts = family.coefficients(**values, **own)
            for name, value, dims in (("slopes", slopes, ("item", "dim")), ("intercepts", intercepts, ("item",))):
                if name not in values:
                    pm.Deterministic(name, value, dims=dims)
                elif values[name] is not value:
                    raise DataError(f"{family.name} changes {name!r} in coefficients(); rename the parameter.")
            items = pt.concatenate([slopes, intercepts[:, None], guessing[:, None]], axis=1)
        else:
            theta = node_abilities(data["nodes"], model.dim_lengths["dim"])
            items = guessing + (1 - guessing) * family.probability(theta.astype("float64"), **values)
        integration = (data[name] for name in (*Patterns._fields, *Rule._fields))
        total, _, pointwise = MarginalLoglik(isinstance(family, Compensatory))(items, *integration)
        pm.Potential("marginal_loglik", total)
    return model, list(data.values()), pointwise


def _variable(model: pm.Model, name: str, prior: Any, dims: tuple[str, ...]) -> Any:
    if isinstance(prior, pt.TensorVariable) and prior.owner:
        sized = change_dist_size(prior, tuple(model.dim_lengths[dim] for dim in dims))
        return model.register_rv(sized, name, dims=dims)
    if prior is None:
        raise DataError(
            f"This needs your prior for {name!r}, which a saved file doesn't hold. Pass priors= to mb.load."
        )
    if not callable(prior):
        raise DataError(f"The prior of {name!r} must be like pm.Normal.dist(0, 1), or a function (name, dims).")
    return prior(name, dims)


def compile_program(spec: Specification, n_dims: int) -> Program:
    """Data and sizes become arguments, so the result serves every data set and number of dimensions."""
    model, data, pointwise = _assemble(spec, n_dims, AUTOMATIC)
    shared = [*model.dim_lengths.values(), *data]
    arguments = [variable.type(variable.name) for variable in shared]

    def function(inputs: list[Any], outputs: list[Any], mode: Any = _INTERPRETED) -> Any:
        stand_ins = [variable.type() for variable in inputs]
        # PyMC clones shared variables in places; the clones keep the container.
        by_container = {id(variable.container): argument for variable, argument in zip(shared, arguments)}
        found = {variable: id(getattr(variable, "container", None)) for variable in graph_inputs(outputs, inputs)}
        swaps = {variable: by_container[key] for variable, key in found.items() if key in by_container}
        outputs = clone_replace(outputs, swaps | dict(zip(inputs, stand_ins)))
        return pytensor.function([*stand_ins, *arguments], outputs, mode=mode, on_unused_input="ignore")

    free, values = model.free_RVs, model.value_vars
    # One graph serves the mode, which takes no Jacobian, and the posterior, which does.
    with_jacobian = pt.dscalar("with_jacobian")
    plain, adjusted = (model.logp(free, jacobian=jacobian) for jacobian in (False, True))
    (pointwise,) = model.replace_rvs_by_values([pointwise])
    logp = plain + with_jacobian * (adjusted - plain) + pointwise.owner.outputs[0]
    logp, pointwise = rewrite_pregrad([logp, pointwise])
    gradient = pt.concatenate([part.ravel() for part in pt.grad(logp, values)])
    mode = pytensor.compile.get_mode("NUMBA").including("local_check_parameter_to_ninf_switch")

    named = [*free, *model.deterministics]
    transforms = model.rvs_to_transforms
    centres = make_initial_point_expression(
        free_rvs=free, rvs_to_transforms=transforms, initval_strategies=model.rvs_to_initial_values
    )
    forward = [transforms[rv].forward(rv, *rv.owner.inputs) if transforms[rv] else rv for rv in free]
    own = {name: model[name].type(name) for name in spec.family.parameters()}
    theta = pt.dmatrix("theta")
    tabulated = not isinstance(spec.family, Compensatory)
    return Program(
        free_names=[rv.name for rv in free],
        unchanged={rv.name for rv in free if transforms[rv] is None},
        own_names=list(own),
        dims={rv.name: tuple(model.named_vars_to_dims.get(rv.name) or ()) for rv in named},
        length_names=list(model.dim_lengths),
        density=function([with_jacobian, *values], [logp, gradient, pointwise], mode),
        constrain=function(values, model.replace_rvs_by_values(named)),
        unconstrain=function(free, forward),
        centres=function([], centres),
        knowing=pytensor.function(
            [theta, *own.values()], spec.family.probability(theta, **own), mode="NUMBA", on_unused_input="ignore"
        )
        if tabulated
        else None,
    )
