"""The marginal log-likelihood as a PyTensor Op."""

import inspect
import zlib
from typing import Any

import numba
import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, disconnected_type, grad_not_implemented
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key

from mirtbayes.likelihood.integration import evaluate
from mirtbayes.likelihood.patterns import Patterns
from mirtbayes.likelihood.rules import Rule


def _evaluate(logistic: bool, model: np.ndarray, *data: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    n_fields = len(Patterns._fields)
    return evaluate(logistic, model, Patterns(*data[:n_fields]), Rule(*data[n_fields:]))


class MarginalLoglik(Op):
    """`integration.evaluate`, from (model, *patterns, *rule).

    The gradient is an output, so a value and its gradient take one pass.
    """

    __props__ = ("logistic",)

    def __init__(self, logistic: bool) -> None:
        self.logistic = logistic

    def make_node(self, model: Any, *data: Any) -> Apply:
        inputs = [pt.as_tensor(model).astype("float64"), *map(pt.as_tensor, data)]
        return Apply(self, inputs, [pt.dscalar(), pt.dmatrix(), pt.dvector()])

    def perform(self, node: Apply, inputs: list[np.ndarray], outputs: list[list[Any]]) -> None:
        for output, value in zip(outputs, _evaluate(self.logistic, *inputs)):
            output[0] = np.asarray(value)

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[index == 0] * 3 for index in range(len(node.inputs))]

    def pullback(self, inputs: list[Any], outputs: list[Any], cotangents: list[Any]) -> list[Any]:
        if all(isinstance(other.type, DisconnectedType) for other in cotangents[1:]):
            by_model = cotangents[0] * outputs[1]
        else:
            by_model = grad_not_implemented(self, 0, inputs[0], "For a Hessian, use method='laplace'.")
        return [by_model, *(disconnected_type() for _ in inputs[1:])]


@register_funcify_default_op_cache_key(MarginalLoglik)
def _funcify(op: MarginalLoglik, node: Apply, **_: Any) -> tuple[Any, int]:
    logistic = op.logistic

    # A step back into Python costs microseconds. It lets the kernels use threads and heed Ctrl-C, and
    # keeps them out of each graph's compilation.
    @numba_njit
    def marginal_loglik(*inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        with numba.objmode(total="float64", gradient="float64[:, ::1]", pointwise="float64[::1]"):
            total, gradient, pointwise = _evaluate(logistic, *inputs)
        return np.array(total), gradient, pointwise

    return marginal_loglik, zlib.crc32(inspect.getsource(inspect.getmodule(MarginalLoglik)).encode())  # type: ignore[arg-type]
