"""The marginal log-likelihood as a PyTensor Op, for the model that users get."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, grad_not_implemented, grad_undefined
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import generate_fallback_impl, numba_funcify

from mirtbayes.data.errors import DataError
from mirtbayes.data.responses import MISSING, Responses
from mirtbayes.inference.model.likelihood import MarginalLikelihood, is_wild, population_shapes
from mirtbayes.likelihood.rules import Rule, choose_rule

_LEVEL = 2


class MarginalLoglik(Op):
    """Each person's weighted log-likelihood, and the gradient of a sum of them, which take one pass together.

    The inputs are the answers in the data's scores, a multiplier for each person in that sum, and those in `names`.
    A family without kernels is tabulated on a fixed `rule`. Any other gets a new one at every evaluation.
    """

    def __init__(self, likelihood: MarginalLikelihood, rule: Rule | None) -> None:
        spec = likelihood.spec
        self.likelihood, self.rule = likelihood, rule
        self._latest = b"", likelihood  # the answers last seen, and their likelihood
        self.names = ["probabilities"] if rule else ["slopes", "intercepts"]
        if spec.estimates_guessing:
            self.names.append("guessing")
        if spec.testlets:
            self.names.append("testlet_slopes")
        self.names += [name for name, shape in population_shapes(spec, likelihood.n_dims).items() if shape[0]]

    def make_node(self, answers: Any, *inputs: Any) -> Apply:
        multipliers, *tensors = (pt.as_tensor(variable).astype("float64") for variable in inputs)
        by_person = pt.tensor(dtype="float64", shape=self.likelihood.spec.responses.weights.shape)
        outputs = [by_person, *(variable.type() for variable in tensors)]
        return Apply(self, [pt.as_tensor(answers), multipliers, *tensors], outputs)

    def perform(self, node: Apply, inputs: list[np.ndarray], outputs: list[list[Any]]) -> None:
        answers, multipliers, *parameters = inputs
        values, likelihood = dict(zip(self.names, parameters)), self._likelihood_of(answers)
        responses = likelihood.spec.responses
        if is_wild(values):
            found = [np.full(len(answers), -np.inf), *map(np.zeros_like, parameters)]
        else:
            curves = likelihood.curves(values, (lambda _: values["probabilities"]) if self.rule else None)
            rule = self.rule or choose_rule(curves, likelihood.spec.patterns, _LEVEL)
            by_pattern, gradient = likelihood.differentiate(values, curves, rule)
            found = [by_pattern[responses.collapsed.pattern_of] * responses.weights]
            # The least multiplier applies to everyone. What others have beyond it is rare, and takes another pass.
            found += [multipliers.min() * gradient[name] for name in self.names]
            if (excess := multipliers - multipliers.min()).any():
                reweighted = _on(likelihood, replace(responses, weights=responses.weights * excess))
                _, gradient = reweighted.differentiate(values, curves, rule)
                found[1:] = [part + gradient[name] for part, name in zip(found[1:], self.names)]
        for output, value in zip(outputs, found):
            output[0] = np.asarray(value, float)

    def pullback(self, inputs: list[Any], outputs: list[Any], cotangents: list[Any]) -> list[Any]:
        answers, multipliers, *parameters = inputs
        if not all(isinstance(other.type, DisconnectedType) for other in cotangents[1:]):
            why = "For a Hessian, use method='laplace'."
            return [grad_not_implemented(self, index, variable, why) for index, variable in enumerate(inputs)]
        # For a model's density the multipliers are ones again, so PyTensor merges this pass with the first.
        _, *gradients = self.make_node(answers, cotangents[0], *parameters).outputs
        return [grad_undefined(self, 0, answers), multipliers.zeros_like(), *gradients]

    def _likelihood_of(self, answers: np.ndarray) -> MarginalLikelihood:
        """The answers differ from the data's only after ``pm.observe``."""
        seen, likelihood = self._latest
        if seen != (given := answers.tobytes()):
            likelihood = _on(self.likelihood, _with_scores(self.likelihood.spec.responses, answers))
            self._latest = given, likelihood
        return likelihood


def _on(likelihood: MarginalLikelihood, responses: Responses) -> MarginalLikelihood:
    return replace(likelihood, spec=replace(likelihood.spec, responses=responses))


def _with_scores(responses: Responses, scores: np.ndarray) -> Responses:
    if scores.shape != responses.values.shape:
        raise DataError(f"The model is for {responses.values.shape} persons and items, not {scores.shape}.")
    categories = np.full(scores.shape, MISSING, np.int8)
    for item, scale in enumerate(responses.scales):
        for category, score in enumerate(scale):
            categories[np.isclose(scores[:, item], score), item] = category
    if not np.isnan(scores[categories == MISSING]).all():
        raise DataError("Some answers are scores that their items didn't have when the model was built.")
    return replace(responses, values=categories)


@numba_funcify.register(MarginalLoglik)
def _funcify(op: MarginalLoglik, node: Apply, **_: Any) -> Any:
    # The step back into Python is meant: it costs microseconds, and lets the kernels use threads and heed Ctrl-C.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return generate_fallback_impl(op, node)
