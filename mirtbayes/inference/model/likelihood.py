"""The marginal likelihood as a function of the model's named variables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from mirtbayes.families.base import Compensatory
from mirtbayes.families.curves import Curves, LinearCurves, TabulatedCurves
from mirtbayes.families.population import Population
from mirtbayes.families.steps import Steps
from mirtbayes.inference.model.specification import Specification
from mirtbayes.likelihood.rules import Rule

type Values = dict[str, np.ndarray]

_NONE = np.empty(0)
_WILDEST, _WILDEST_LOG = 1e6, 6


def data_arrays(spec: Specification) -> dict[str, np.ndarray]:
    """What the graph takes as data, so that other values need no new compilation."""
    alpha, beta = spec.guessing.prior_shapes
    own = spec.family.arrays() if isinstance(spec.family, Compensatory) else {}
    guessing = {"guessing_alpha": alpha, "guessing_beta": beta}
    arrays = {f"own_{name}": array for name, array in own.items()} | guessing | Steps.arrays(spec.responses.cells)
    if sample := spec.composition:
        arrays |= {"answerers": np.ascontiguousarray(sample.answerers), "term_spreads": sample.term_spreads}
    return arrays


def population_shapes(spec: Specification, n_dims: int) -> dict[str, tuple[int, ...]]:
    """Of the likelihood's inputs that describe a population."""
    if (background := spec.responses.background) is None:
        return {}
    n_focal = background.n_groups - 1
    return {
        "group_means": (n_focal, n_dims),
        "group_covariances": (n_focal, n_dims, n_dims),
        "coefficients": (len(background.terms), n_dims),
    }


def is_wild(values: Mapping[str, np.ndarray]) -> bool:
    """A sampler's step into the far distance, or NaN."""
    limits = {"group_log_spreads": _WILDEST_LOG}
    return not all(np.abs(array).max(initial=0) < limits.get(name, _WILDEST) for name, array in values.items())


@dataclass(frozen=True)
class MarginalLikelihood:
    """Its inputs are ``guessing``, with ``slopes``, ``intercepts`` and ``testlet_slopes`` or with ``probabilities``.

    A population adds those in `population_shapes`.
    """

    spec: Specification
    n_dims: int

    def curves(
        self, values: Mapping[str, np.ndarray], probabilities: Callable[[np.ndarray], np.ndarray] | None = None
    ) -> Curves:
        """`probabilities` is for a family without kernels."""
        spec = self.spec
        shared = spec.responses.cells, spec.structure(self.n_dims), spec.guessing.by_item(values.get("guessing"))
        if probabilities is not None:
            return TabulatedCurves(*shared, probabilities, population=self.population(values))
        testlet_slopes = spec.testlets.slopes_by_item(values.get("testlet_slopes", _NONE))
        slopes, intercepts = values["slopes"], values["intercepts"]
        return LinearCurves(
            *shared, slopes, intercepts, testlet_slopes, spec.family.form, population=self.population(values)
        )

    def population(self, values: Mapping[str, np.ndarray]) -> Population | None:
        if self.spec.composition is None:
            return None
        shapes = population_shapes(self.spec, self.n_dims)
        means, covariances, coefficients = (
            values[name] if shape[0] else np.empty(shape) for name, shape in shapes.items()
        )
        return Population(
            self.spec.composition,
            np.concatenate([np.zeros((1, self.n_dims)), means]),
            np.concatenate([np.eye(self.n_dims)[None], covariances]),
            coefficients,
        )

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
