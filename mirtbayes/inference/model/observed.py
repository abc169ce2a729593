"""The whole model, for users: the graph, with the responses as its observed variable."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from mirtbayes.families.base import Compensatory
from mirtbayes.families.curves import Curves
from mirtbayes.inference.model.graph import assemble
from mirtbayes.inference.model.likelihood import MarginalLikelihood
from mirtbayes.inference.model.ops import MarginalLoglik
from mirtbayes.inference.model.started import StartedModel
from mirtbayes.likelihood.lattice_rule import LatticeRule
from mirtbayes.likelihood.rules import rule_for_any_rotation

# Answers are drawn in NumPy, which is as fast as it needs to be.
warnings.filterwarnings("ignore", "Numba will use object mode to run Marginal_rv")

_AXES = {
    "probabilities": "(node,cell)",
    "slopes": "(item,dim)",
    "intercepts": "(step)",
    "guessing": "(guessed)",
    "testlet_slopes": "(path)",
    "group_means": "(group,dim)",
    "group_covariances": "(group,dim,dim)",
    "coefficients": "(term,dim)",
}


def build(likelihood: MarginalLikelihood, start: Mapping[str, Any], curves: Curves) -> pm.Model:
    """`start` is a rough mode, and `curves` are its items."""
    responses = likelihood.spec.responses.one_row_each()
    spec = replace(likelihood.spec, responses=responses)
    rule = theta = None
    if not isinstance(spec.family, Compensatory):
        rule = rule_for_any_rotation(curves, spec.patterns)
        assert isinstance(rule, LatticeRule)
        theta = pt.constant(rule.abilities)
    op = MarginalLoglik(replace(likelihood, spec=spec), rule)
    falling = [spec.free_name(name) for name, parameter in spec.family.parameters().items() if parameter.falling]
    new_model = partial(StartedModel, start, falling, responses.cells)
    graph = assemble(spec, likelihood.n_dims, theta, for_any_data=False, new_model=new_model)

    scores = np.asarray(responses)
    if (scores % 1 == 0).all():  # not with NaN
        scores = scores.astype(int)
    with graph.model as model:
        model.add_coord("person", responses.person_labels)
        pm.CustomDist(
            "responses",
            responses.observed,
            *(graph.inputs[name] for name in op.names),
            logp=partial(_log_likelihoods, op),
            random=partial(_answers, op),
            support_point=lambda *_: pt.constant(scores),
            signature=f"(item),{','.join(_AXES[name] for name in op.names)}->(item)",
            dtype=scores.dtype.name,
            class_name="Marginal",
            observed=pt.constant(scores),  # as an array, PyMC would impute the missing answers
            dims=("person", "item"),
        )
    plain = model.copy()
    names = [variable.name for variable in model.free_RVs]
    plain.free_RVs.sort(key=lambda variable: names.index(variable.name))  # copying shuffles them
    return plain


def _log_likelihoods(op: MarginalLoglik, answers: Any, is_answered: Any, *inputs: Any) -> Any:
    # PyMC gives each input a leading axis of length 1, to broadcast over the persons.
    everyone = pt.ones(len(op.likelihood.spec.responses.weights), "float64")
    return op.make_node(answers, everyone, *(variable[0] for variable in inputs)).outputs[0]


def _answers(
    op: MarginalLoglik, is_answered: np.ndarray, *inputs: np.ndarray, rng: np.random.Generator, size: Any
) -> np.ndarray:
    """Of new persons, with the data's gaps."""
    values = {name: np.asarray(array[0], float) for name, array in zip(op.names, inputs)}
    responses, n_persons = op.likelihood.spec.responses, len(is_answered)
    if isinstance(op.rule, LatticeRule):
        # The family is known only at the nodes, so abilities are drawn from those.
        curves = op.likelihood.curves(values, lambda chosen: values["probabilities"][chosen])
        categories = curves.answer(op.rule.weigh(curves, responses.background).draw(n_persons, rng), rng)
    else:
        categories = op.likelihood.curves(values).simulate(n_persons, rng, responses.background)
    return np.where(is_answered, responses.score_of_cell[responses.cells.offsets[:-1] + categories], np.nan)
