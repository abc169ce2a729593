"""What a model family defines. Fitting, simulation, scores and checks all follow from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Parameter:
    """A prior and the dimensions that it is repeated over.

    Parameters
    ----------
    prior
        A distribution such as ``pm.Normal.dist(0, 3)``, or a function ``(name, dims)`` that creates
        the variable, and any hyperparameters, in the current PyMC model.
    dims
        Any of ``"item"``, ``"dim"`` and the family's own `coords`.
    """

    prior: Any
    dims: tuple[str, ...] = ()


class Family:
    """An item response function in PyTensor, with its priors. Guessing is added on top of it.

    Attributes
    ----------
    ladder
        A zero column of the parameter ``slopes`` gives the model with one dimension fewer.
    rotatable
        Rotating the parameter ``slopes`` changes neither the likelihood nor the prior.
    n_dims
        The number of dimensions, where the family fixes it.
    slope_metric
        What a slope is multiplied by to reach the logistic metric.
    """

    ladder: bool = False
    rotatable: bool = False
    n_dims: int | None = None
    slope_metric: float = 1.0

    @property
    def name(self) -> str:
        return type(self).__name__

    def parameters(self) -> dict[str, Parameter]:
        raise NotImplementedError(f"{self.name} must define parameters().")

    def probability(self, theta: Any, *args: Any, **parameters: Any) -> Any:
        """The chance of a right answer, [node, item], for standard normal abilities `theta` [node, dim]."""
        raise NotImplementedError(f"{self.name} must define probability().")

    def start(self, slopes: np.ndarray, intercepts: np.ndarray) -> Mapping[str, Any]:
        """Starting values, given a logistic fit. Parameters left out start at their prior's centre.

        The fit has one dimension if the family fixes `n_dims`. Otherwise it has as many as this model,
        in promax axes unless the family is rotatable.
        """
        return {"slopes": slopes / self.slope_metric, "intercepts": intercepts / self.slope_metric}

    def coords(self) -> Mapping[str, Sequence[Any]]:
        """Labels for dimensions of the family's own, or for ``"dim"``."""
        return {}

    def axes(self, parameters: Mapping[str, np.ndarray]) -> np.ndarray | None:
        """The matrix from standard normal abilities to the factors to report, where they differ."""
        return None

    def for_items(self, items: Sequence[str], columns: Sequence[str]) -> Self:
        """This family for the `items` that were kept, out of the `columns` that were read."""
        return self

    def structure(self) -> Any:
        """All that the graph depends on. Instances of one class that agree on it share a compilation."""
        return vars(self)


class Compensatory(Family):
    """A family whose items are logistic in a weighted sum of abilities. It runs on the fast kernels."""

    def coefficients(self, *args: Any, **parameters: Any) -> tuple[Any, Any]:
        """Slopes [item, dim] and intercepts [item], for standard normal abilities."""
        raise NotImplementedError(f"{self.name} must define coefficients().")

    def arrays(self) -> Mapping[str, np.ndarray]:
        """Further arguments of `coefficients`. They enter as data, so other values need no new compilation."""
        return {}
