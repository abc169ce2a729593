"""What a model family defines. Fitting, simulation, scores and checks all follow from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mirtbayes.data.argument_rules import RULES
from mirtbayes.data.door import require
from mirtbayes.families.curves import Form
from mirtbayes.families.steps import Steps


@dataclass(frozen=True)
class Parameter:
    """A prior and the dimensions that it is repeated over.

    Parameters
    ----------
    prior
        A distribution such as ``pm.Normal.dist(0, 3)``, or a function ``(name, dims)`` that creates
        the variable, and any hyperparameters, in the current PyMC model.
    dims
        Any of ``"item"``, ``"dim"``, ``"item_step"`` and the family's own `coords`. ``"item_step"`` has a place for
        each step between two categories of an item, and is ``"item"`` when every item has two categories.
    falling
        The values must fall from each of an item's steps to the next, as a graded item's intercepts do.
    """

    prior: Any
    dims: tuple[str, ...] = ()
    falling: bool = False

    def __post_init__(self) -> None:
        require("dims", self.dims, RULES["Parameter.dims"])
        require("falling", self.falling, RULES["falling"])


class Family:
    """An item response function in PyTensor, with its priors. Guessing is added on top of it.

    Define `parameters`, and `probability` for right-or-wrong items or `category_probabilities` for any.

    Attributes
    ----------
    ladder
        A zero column of the parameter ``slopes`` gives the model with one dimension fewer.
    rotatable
        Rotating the parameter ``slopes`` leaves the likelihood as it is. Whether it leaves the prior is found by trial.
    n_dims
        The number of dimensions, where the family fixes it.
    slope_metric
        What a slope is multiplied by to reach the logistic metric.
    form
        What the parameter ``intercepts`` means for an ordered item: ``"graded"`` if each belongs to one step,
        or ``"partial_credit"`` if they are summed over the steps.
    """

    ladder: bool = False
    rotatable: bool = False
    n_dims: int | None = None
    slope_metric: float = 1.0
    form: Form = "graded"

    @property
    def name(self) -> str:
        return type(self).__name__

    def parameters(self) -> dict[str, Parameter]:
        """The parameters and their priors.

        Returns
        -------
        dict
            A `Parameter` for each name. The other methods get them as keyword arguments.
        """
        raise NotImplementedError(f"{self.name} must define parameters().")

    def probability(self, theta: Any, *args: Any, **parameters: Any) -> Any:
        """The chance of a right answer, before guessing.

        Parameters
        ----------
        theta
            Standard normal abilities, [node, dim].
        *args, **parameters
            The family's parameters, by name.

        Returns
        -------
        TensorVariable
            [node, item].
        """
        raise NotImplementedError(f"{self.name} must define probability() or category_probabilities().")

    def category_probabilities(self, theta: Any, steps: Steps, *args: Any, **parameters: Any) -> Any:
        """The chance of each category of each item, before guessing.

        Parameters
        ----------
        theta
            Standard normal abilities, [node, dim].
        steps
            Where each item's categories and steps lie.
        *args, **parameters
            The family's parameters, by name.

        Returns
        -------
        TensorVariable
            [node, cell]. Each item's cells must sum to 1.
        """
        return steps.between(self.probability(theta, **parameters))

    @property
    def takes_ordered_items(self) -> bool:
        return type(self).category_probabilities is not Family.category_probabilities

    def start(self, slopes: np.ndarray, intercepts: np.ndarray) -> Mapping[str, Any]:
        """Where the search for the mode begins.

        Parameters
        ----------
        slopes, intercepts
            Of a logistic fit, with an intercept for each step. It has one dimension if the family fixes `n_dims`.
            Otherwise it has as many as this model, in promax axes unless the family is rotatable.

        Returns
        -------
        dict
            Values by name. Parameters left out start at their prior's centre.
        """
        return {"slopes": slopes / self.slope_metric, "intercepts": intercepts / self.slope_metric}

    def coords(self) -> Mapping[str, Sequence[Any]]:
        """Labels for dimensions of the family's own, or for ``"dim"``.

        Returns
        -------
        dict
            The labels along each dimension, by its name.
        """
        return {}

    def axes(self, parameters: Mapping[str, np.ndarray]) -> np.ndarray | None:
        """The factors to report.

        Parameters
        ----------
        parameters
            Their values, by name.

        Returns
        -------
        numpy.ndarray or None
            The matrix from standard normal abilities to the factors, or None where they are the same.
        """
        return None

    def for_items(self, items: Sequence[str], columns: Sequence[str]) -> Self:
        """This family for one data set.

        Parameters
        ----------
        items
            The names of those that screening kept.
        columns
            The names of all that were read.

        Returns
        -------
        Family
            Itself, unless it holds something for each item.
        """
        return self


class Compensatory(Family):
    """A family whose items are logistic in a weighted sum of abilities. It runs on the fast kernels.

    Define `parameters` and `coefficients`. It takes ordered items if a parameter has the dimension ``"item_step"``.
    """

    def coefficients(self, *args: Any, **parameters: Any) -> tuple[Any, Any]:
        """The items' slopes and intercepts, for standard normal abilities.

        Parameters
        ----------
        *args, **parameters
            The family's parameters and its `arrays`, by name.

        Returns
        -------
        slopes, intercepts : TensorVariable
            [item, dim], and one for each step.
        """
        raise NotImplementedError(f"{self.name} must define coefficients().")

    @property
    def takes_ordered_items(self) -> bool:
        return any("item_step" in parameter.dims for parameter in self.parameters().values())

    def arrays(self) -> Mapping[str, np.ndarray]:
        """Further arguments of `coefficients`. They enter as data, so other values need no new compilation.

        Returns
        -------
        dict
            NumPy arrays by name.
        """
        return {}
