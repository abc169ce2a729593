"""The marginal log-likelihood as a PyTensor Op, for the model that users get."""

import warnings
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, grad_not_implemented
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import generate_fallback_impl, numba_funcify

from mirtbayes.inference.model.likelihood import MarginalLikelihood, is_wild
from mirtbayes.likelihood.rules import Rule, choose_rule

_LEVEL = 2


class MarginalLoglik(Op):
    """From the inputs in `names` to the log-likelihood and its gradient by each, which take one pass together.

    A family without kernels is tabulated on a fixed `rule`. Any other gets a new one at every evaluation.
    """

    def __init__(self, likelihood: MarginalLikelihood, rule: Rule | None) -> None:
        spec = likelihood.spec
        self.likelihood, self.rule = likelihood, rule
        self.names = ["probabilities"] if rule else ["slopes", "intercepts"]
        if spec.estimates_guessing:
            self.names.append("guessing")
        if spec.testlets:
            self.names.append("testlet_slopes")

    def make_node(self, *inputs: Any) -> Apply:
        tensors = [pt.as_tensor(variable).astype("float64") for variable in inputs]
        return Apply(self, tensors, [pt.dscalar(), *(variable.type() for variable in tensors)])

    def perform(self, node: Apply, inputs: list[np.ndarray], outputs: list[list[Any]]) -> None:
        values, patterns = dict(zip(self.names, inputs)), self.likelihood.spec.patterns
        if is_wild(values):
            found = [-np.inf, *map(np.zeros_like, inputs)]
        else:
            curves = self.likelihood.curves(values, (lambda _: values["probabilities"]) if self.rule else None)
            rule = self.rule or choose_rule(curves, patterns, _LEVEL)
            pointwise, gradient = self.likelihood.differentiate(values, curves, rule)
            found = [pointwise @ patterns.weights, *(gradient[name] for name in self.names)]
        for output, value in zip(outputs, found):
            output[0] = np.asarray(value)

    def pullback(self, inputs: list[Any], outputs: list[Any], cotangents: list[Any]) -> list[Any]:
        if all(isinstance(other.type, DisconnectedType) for other in cotangents[1:]):
            return [cotangents[0] * gradient for gradient in outputs[1:]]
        why = "For a Hessian, use method='laplace'."
        return [grad_not_implemented(self, index, variable, why) for index, variable in enumerate(inputs)]


@numba_funcify.register(MarginalLoglik)
def _funcify(op: MarginalLoglik, node: Apply, **_: Any) -> Any:
    # The step back into Python is meant: it costs microseconds, and lets the kernels use threads and heed Ctrl-C.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return generate_fallback_impl(op, node)
