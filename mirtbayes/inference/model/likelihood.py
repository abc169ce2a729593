"""The marginal likelihood as a function of the model's named variables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from mirtbayes.families.base import Compensatory
from mirtbayes.families.curves import Curves, LinearCurves, TabulatedCurves
from mirtbayes.families.steps import Steps
from mirtbayes.inference.model.specification import Specification
from mirtbayes.likelihood.rules import Rule

type Values = dict[str, np.ndarray]

_NONE = np.empty(0)
_WILDEST = 1e6


def data_arrays(spec: Specification) -> dict[str, np.ndarray]:
    """What the graph takes as data, so that other values need no new compilation."""
    alpha, beta = spec.guessing.prior_shapes
    own = spec.family.arrays() if isinstance(spec.family, Compensatory) else {}
    guessing = {"guessing_alpha": alpha, "guessing_beta": beta}
    return {f"own_{name}": array for name, array in own.items()} | guessing | Steps.arrays(spec.responses.cells)


def is_wild(values: Mapping[str, np.ndarray]) -> bool:
    """A sampler's step into the far distance, or NaN."""
    return not all(np.abs(array).max(initial=0) < _WILDEST for array in values.values())


@dataclass(frozen=True)
class MarginalLikelihood:
    """Its inputs are ``guessing``, with ``slopes``, ``intercepts`` and ``testlet_slopes`` or with ``probabilities``."""

    spec: Specification
    n_dims: int

    def curves(
        self, values: Mapping[str, np.ndarray], probabilities: Callable[[np.ndarray], np.ndarray] | None = None
    ) -> Curves:
        """`probabilities` is for a family without kernels."""
        spec = self.spec
        shared = spec.responses.cells, spec.structure(self.n_dims), spec.guessing.by_item(values.get("guessing"))
        if probabilities is not None:
            return TabulatedCurves(*shared, probabilities)
        testlet_slopes = spec.testlets.slopes_by_item(values.get("testlet_slopes", _NONE))
        return LinearCurves(*shared, values["slopes"], values["intercepts"], testlet_slopes, spec.family.form)

    def differentiate(self, values: Mapping[str, np.ndarray], curves: Curves, rule: Rule) -> tuple[np.ndarray, Values]:
        """Each pattern's log-likelihood, and the gradient of their weighted sum by each input."""
        spec = self.spec
        pointwise, gradient = rule.differentiate(curves, spec.patterns)
        gradient["guessing"] = gradient["guessing"][spec.guessing.estimated]
        if "testlet_slopes" in values:
            by_item = gradient["testlet_slopes"]
            gradient["testlet_slopes"] = spec.testlets.gradient_by_path(values["testlet_slopes"], by_item)
        else:
            gradient["testlet_slopes"] = _NONE
        return pointwise, gradient
