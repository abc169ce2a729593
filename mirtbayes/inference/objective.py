"""A model's log density over one flat vector, for one data set and number of dimensions."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mirtbayes.families.base import Compensatory
from mirtbayes.families.curves import Curves, compensatory
from mirtbayes.inference.program import call, program_for
from mirtbayes.inference.specification import Specification
from mirtbayes.likelihood.rules import Rule
from mirtbayes.likelihood.small_matrices import eigen

type Values = dict[str, np.ndarray]


def curves_at(spec: Specification, n_dims: int, values: Values) -> Curves:
    guessing = values["guessing"] if spec.estimates_guessing else spec.guessing
    if isinstance(spec.family, Compensatory):
        return compensatory(values["slopes"], values["intercepts"], guessing)
    program = program_for(spec, n_dims)
    own = [values[name] for name in program.own_names]
    return Curves(lambda abilities: call(program.knowing, abilities, *own), guessing, n_dims)


class Evaluation(NamedTuple):
    value: float
    gradient: np.ndarray
    pointwise: np.ndarray


class Objective(ABC):
    spec: Specification
    n_dims: int
    size: int
    spans: dict[str, slice]  # of each free variable in the vector
    unchanged: set[str]  # free variables without a transform
    dims: dict[str, tuple[str, ...]]  # of everything that `constrain` returns

    @abstractmethod
    def __call__(self, x: np.ndarray, rule: Rule, jacobian: bool = False) -> Evaluation:
        """The mode takes no Jacobian of the transforms; the posterior does."""

    @abstractmethod
    def constrain(self, x: np.ndarray) -> Values: ...

    def constrain_each(self, rows: np.ndarray) -> Values:
        each = [self.constrain(x) for x in rows]
        return {name: np.array([values[name] for values in each]) for name in self.dims}

    @abstractmethod
    def unconstrain(self, values: Mapping[str, Any]) -> np.ndarray: ...

    def curves(self, values: Values) -> Curves:
        return curves_at(self.spec, self.n_dims, values)

    @cached_property
    def item_places(self) -> np.ndarray | None:
        """Where each item's slopes, intercept and any guessing stand in the vector, if the model has them as such."""
        n_items, places = self.spec.responses.n_items, np.arange(self.size)
        found = {name: places[span] for name, span in self.spans.items()}
        if not {"slopes", "intercepts"} <= self.unchanged or (
            (len(found["slopes"]), len(found["intercepts"])) != (n_items * self.n_dims, n_items)
        ):
            return None
        names = ["slopes", "intercepts"] + ["guessing"] * (self.spec.estimates_guessing and "guessing" in found)
        return np.concatenate([found[name].reshape(n_items, -1) for name in names], axis=1)

    @property
    def turns_freely(self) -> bool:
        return self.n_dims > 1 and self.spec.family.rotatable

    def without_rotation(self, x: np.ndarray, vector: np.ndarray) -> np.ndarray:
        """Turning the slopes changes only the integration error, which an optimiser would chase."""
        span = self.spans["slopes"]
        slopes = x[span].reshape(-1, self.n_dims)
        sizes, axes = eigen(slopes.T @ slopes)
        principal = slopes @ axes
        overlap = principal.T @ vector[span].reshape(slopes.shape) @ axes
        kept = vector.copy()
        kept[span] -= (principal @ ((overlap - overlap.T) / (sizes + sizes[:, None] + 1e-12)) @ axes.T).ravel()
        return kept

    @property
    def n_params(self) -> int:
        return self.size - self.spec.family.rotatable * self.n_dims * (self.n_dims - 1) // 2
