"""The PyMC model: the one place where priors and families become a density."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pymc.logprob.transforms import Transform

from mirtbayes.data.errors import DataError, listed
from mirtbayes.families.base import Compensatory, Parameter
from mirtbayes.families.builtin import SLOPE_SD, normal
from mirtbayes.families.steps import Steps
from mirtbayes.inference.model.likelihood import data_arrays
from mirtbayes.inference.model.population import Answerers, covariances_from, population_parameters
from mirtbayes.inference.model.specification import Specification


class Falling(Transform):
    """An item's first step stays as it is, and each further one becomes the log of its fall from the one before."""

    name = "falling"
    ndim_supp = 1

    def __init__(self, steps: Steps) -> None:
        self.steps = steps
        self.is_first = pt.eq(steps.first_step, pt.arange(steps.first_step.shape[0]))

    def forward(self, value: Any, *inputs: Any) -> Any:
        falls = pt.concatenate([pt.ones_like(value[:1]), value[:-1] - value[1:]])
        return pt.switch(self.is_first, value, pt.log(pt.maximum(falls, 1e-3)))

    def backward(self, value: Any, *inputs: Any) -> Any:
        falls = pt.switch(self.is_first, 0.0, pt.exp(value))
        return value[self.steps.first_step] - self.steps.accumulate(falls)

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return pt.switch(self.is_first, 0.0, value).sum()


@dataclass(frozen=True)
class Graph:
    """A model with every part but the likelihood, and what the likelihood takes from it."""

    model: pm.Model
    data: list[Any]  # shared variables, in the order of `data_arrays`
    steps: Steps
    term_spreads: Any  # with a population
    own: dict[str, Any]  # the family's parameters
    parameters: dict[str, Any]  # those, with guessing, the testlets' slopes and the population's
    inputs: dict[str, Any]  # named as in `MarginalLikelihood`
    falling: list[Any]  # free variables that must be given the `Falling` transform, on top of any of their own


def assemble(
    spec: Specification, n_dims: int, theta: Any, for_any_data: bool, new_model: Callable[..., pm.Model] = pm.Model
) -> Graph:
    """With `for_any_data`, the parts that these data don't need are there with no elements.

    One compilation then serves binary and ordered items, with and without guessing and testlets.
    """
    family = spec.family
    as_variable = pytensor.shared if for_any_data else pt.constant
    data = {name: as_variable(array, name=name) for name, array in data_arrays(spec).items()}
    steps = Steps(**{name: data[name] for name in Steps.__dataclass_fields__})

    def guessing_prior(name: str, dims: tuple[str, ...]) -> Any:
        return pm.Beta(name, data["guessing_alpha"], data["guessing_beta"], dims=dims)

    own = family.parameters()
    added = {"guessing": Parameter(guessing_prior, ("guessed_item",))}
    if isinstance(family, Compensatory):
        added["testlet_slopes"] = normal(SLOPE_SD, "testlet_path")
    if spec.composition:
        added |= population_parameters(data["term_spreads"])
    coords = spec.coords(n_dims)
    needed = own | {name: parameter for name, parameter in added.items() if coords[parameter.dims[0]]}
    if strangers := set(spec.priors) - set(needed):
        raise DataError(f"There is no parameter {listed(sorted(strangers))}; priors may name {listed(needed)}.")
    parameters = own | added if for_any_data else needed

    def dims_of(dims: tuple[str, ...]) -> tuple[str, ...]:
        return dims if for_any_data else spec.plain_dims(dims)

    with new_model(coords=coords, model=None) as model:
        if family.form == "partial_credit":
            model.register_data_var(steps.number_of_step)
        values = {}
        for name, parameter in parameters.items():
            prior = spec.priors.get(name, parameter.prior)
            values[name] = _variable(model, spec.free_name(name), prior, dims_of(parameter.dims))
        variables = dict(values)
        inputs = {name: values.pop(name) for name in added if name in values}
        if (log_spreads := inputs.pop("group_log_spreads", None)) is not None:
            covariances = covariances_from(log_spreads, model.dim_lengths["dim"])
            dims = "focal_group", "dim", "other_dim"
            inputs["group_covariances"] = pm.Deterministic("group_covariances", covariances, dims=dims)
        if isinstance(family, Compensatory):
            arrays = {name: data[f"own_{name}"] for name in family.arrays()}
            inputs["slopes"], inputs["intercepts"] = family.coefficients(**values, **arrays)
            if spec.local_parameters:
                inputs |= _in_reference_metric(spec, model, inputs, Answerers(data["answerers"], inputs), steps)
            for name, item_dims in ("slopes", ("item", "dim")), ("intercepts", ("item_step",)):
                if name not in values or name in spec.local_parameters:
                    inputs[name] = pm.Deterministic(name, inputs[name], dims=dims_of(item_dims))
                elif values[name] is not inputs[name]:
                    raise DataError(f"{family.name} changes {name!r} in coefficients(); rename the parameter.")
        else:
            inputs["probabilities"] = family.category_probabilities(theta, steps, **values)
    falling = [values[name] for name, parameter in own.items() if parameter.falling and values[name] in model.free_RVs]
    for variable in falling.copy():
        # Such as ZeroSumNormal's, whose vector has no place for each step.
        if for_any_data and getattr(model.rvs_to_transforms[variable], "ndim_supp", None):
            if not spec.responses.cells.all_binary:
                raise DataError(
                    f"The prior of {variable.name!r} ties its values together, so they can't be kept in order."
                )
            falling.remove(variable)
    return Graph(model, list(data.values()), steps, data.get("term_spreads"), values, variables, inputs, falling)


def _in_reference_metric(
    spec: Specification, model: pm.Model, local: dict[str, Any], answerers: Answerers, steps: Steps
) -> dict[str, Any]:
    slopes = local["slopes"]
    if "slopes" in spec.local_parameters:
        slopes = slopes / answerers.spreads(model.dim_lengths["dim"])
    times = steps.number_of_step if spec.family.form == "partial_credit" else 1
    shifts = times * answerers.mean_sums(slopes)[steps.item_of_step]
    return {"slopes": slopes, "intercepts": local["intercepts"] - shifts}


def _variable(model: pm.Model, name: str, prior: Any, dims: tuple[str, ...]) -> Any:
    if isinstance(prior, pt.TensorVariable) and prior.owner:
        # A multivariate prior covers the last dimensions itself.
        repeated = dims[: len(dims) - getattr(prior.owner.op, "ndim_supp", 0)]
        sized = change_dist_size(prior, tuple(model.dim_lengths[dim] for dim in repeated))
        return model.register_rv(sized, name, dims=dims)
    if prior is None:
        raise DataError(
            f"This needs your prior for {name!r}, which a saved file doesn't hold. Pass priors= to mb.load."
        )
    if not callable(prior):
        raise DataError(f"The prior of {name!r} must be like pm.Normal.dist(0, 1), or a function (name, dims).")
    return prior(name, dims)
