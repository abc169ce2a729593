"""Priors that know where to start, and whose draws of graded intercepts are in order.

Slopes of zero are a saddle, so a prior's own centre won't do as a start. PyMC's initial values won't either:
``pm.do``, ``Model.copy`` and ``pm.compute_log_likelihood`` refuse a model that has them. So each prior is wrapped
in a distribution with the same density, whose support point is the start.
"""

from collections.abc import Collection, Mapping
from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import SymbolicRandomVariable, _support_point
from pymc.distributions.transforms import _default_transform
from pymc.logprob.abstract import _logprob
from pymc.logprob.transforms import ChainedTransform, Transform
from pymc.util import UNSET

from mirtbayes.data.cells import Cells
from mirtbayes.families.steps import Steps
from mirtbayes.inference.model.graph import Falling


class StartedModel(pm.Model):
    """Wraps each free variable as it is made, also inside a user's prior function. Its copy is a plain model."""

    def __init__(self, start: Mapping[str, Any], falling: Collection[str], cells: Cells, **options: Any) -> None:
        super().__init__(**options)
        self._start, self._falling, self._cells = start, falling, cells

    def register_rv(
        self, rv_var: Any, name: str, *, default_transform: Any = UNSET, transform: Any = UNSET, **options: Any
    ) -> Any:
        if options.get("observed") is not None or self.name_for(name) not in self._start:
            return super().register_rv(
                rv_var, name, default_transform=default_transform, transform=transform, **options
            )
        if default_transform is UNSET:
            default_transform = None if transform is None else _default_transform(rv_var.owner.op, rv_var)
        chain: list[Transform] = [_OfPrior(own) for own in (default_transform, transform) if own not in (None, UNSET)]
        draw = given = rv_var.type()
        if name in self._falling and not self._cells.all_binary:
            chain.append(Falling(Steps(**{key: pt.constant(each) for key, each in Steps.arrays(self._cells).items()})))
            draw = _in_falling_order(given, self._cells)
        start = pt.constant(self._start[self.name_for(name)]).astype(rv_var.dtype)
        started = _Started([given, start.type()], [draw.copy()], ndim_supp=rv_var.owner.op.ndim_supp)
        started._print_name = getattr(rv_var.owner.op, "_print_name", started._print_name)
        whole = ChainedTransform(chain) if len(chain) > 1 else next(iter(chain), None)
        return super().register_rv(started(rv_var, start), name, default_transform=whole, **options | {"initval": None})


def _in_falling_order(by_step: Any, cells: Cells) -> Any:
    falling = pt.argsort(-by_step)
    item = pt.constant(cells.item_of_step)[falling]
    return by_step[falling[pt.argsort(item * cells.n_steps + pt.arange(cells.n_steps))]]


class _Started(SymbolicRandomVariable):
    """Its inputs are a draw from the prior, and the start."""

    def dist_params(self, node: Any) -> Any:
        """For printing."""
        prior = node.inputs[0].owner
        return prior.op.dist_params(prior) if getattr(prior.op, "signature", None) else ()


@_logprob.register(_Started)
def _log_density(op: _Started, values: Any, prior: Any, start: Any, **_: Any) -> Any:
    return pm.logp(prior, *values)


@_support_point.register(_Started)
def _starting_point(op: _Started, rv: Any, prior: Any, start: Any) -> Any:
    return start


class _OfPrior(Transform):
    """The prior's own transform, given the prior's own parameters."""

    def __init__(self, own: Any) -> None:
        self.own, self.name, self.ndim_supp = own, own.name, own.ndim_supp

    def forward(self, value: Any, *inputs: Any) -> Any:
        return self.own.forward(value, *inputs[0].owner.inputs)

    def backward(self, value: Any, *inputs: Any) -> Any:
        return self.own.backward(value, *inputs[0].owner.inputs)

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return self.own.log_jac_det(value, *inputs[0].owner.inputs)
