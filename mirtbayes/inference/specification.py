"""What is to be fitted to what: checked settings, before any PyMC."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from mirtbayes.classical.rotation import n_slopes
from mirtbayes.data.errors import DataError, require_choice
from mirtbayes.data.responses import Responses, fixed_guessing
from mirtbayes.families.base import Family
from mirtbayes.families.builtin import Logistic, as_family
from mirtbayes.likelihood.patterns import Patterns, encode

MAX_DIMS = 10
GUESSING_PRIOR_WORTH = 5.0  # in answers from persons who know nothing
_USUAL_GUESSING = 0.2


@dataclass(frozen=True, eq=False)
class Specification:
    responses: Responses
    family: Family
    priors: Mapping[str, Any]
    estimates_guessing: bool
    guessing: np.ndarray  # the fixed values, or the modes of their priors

    @cached_property
    def patterns(self) -> Patterns:
        return encode(*self.responses.collapsed[:2])

    @property
    def is_standard(self) -> bool:
        """The logistic family under its own priors."""
        return type(self.family) is Logistic and not self.priors

    @property
    def guessing_kind(self) -> str:
        return "estimated" if self.estimates_guessing else "fixed" if self.guessing.any() else "none"

    @property
    def guessing_prior(self) -> tuple[np.ndarray, np.ndarray]:
        """The two shapes of each item's beta prior."""
        return 1 + GUESSING_PRIOR_WORTH * self.guessing, 1 + GUESSING_PRIOR_WORTH * (1 - self.guessing)

    def coords(self, n_dims: int) -> dict[str, list[Any]]:
        shared = {"item": self.responses.items, "dim": range(1, n_dims + 1)}
        return {name: list(labels) for name, labels in {**shared, **self.family.coords()}.items()}

    def on(self, responses: Responses) -> Self:
        """The same model for other answers to these items, or to some of them."""
        kept = [self.responses.items.index(item) for item in responses.items]
        return replace(self, responses=responses, guessing=self.guessing[kept])

    def without_guessing(self) -> Self:
        priors = {name: prior for name, prior in self.priors.items() if name != "guessing"}
        return replace(self, priors=priors, estimates_guessing=False, guessing=np.zeros(len(self.guessing)))

    def most_dims(self) -> int:
        """The most that the items identify: parameters can't outnumber the moments that carry them."""
        n_items = self.responses.n_items
        n_pairs = n_items * (n_items - 1) // 2
        spare_cells = 2 ** min(n_items, 20) - 1 - n_items * (1 + self.estimates_guessing)
        room = min(n_pairs, spare_cells)
        return next((k for k in range(min(MAX_DIMS, n_items), 0, -1) if n_slopes(n_items, k) <= room), 0)

    def check_dims(self, n_dims: int | None) -> int:
        fixed, n_items = self.family.n_dims, self.responses.n_items
        n_dims = (fixed or 1) if n_dims is None else n_dims
        if not isinstance(n_dims, int | np.integer) or not 1 <= n_dims <= MAX_DIMS:
            raise DataError(f"n_dims is {n_dims!r}; it must be a whole number from 1 to {MAX_DIMS}.")
        if fixed not in (None, n_dims):
            raise DataError(f"The {self.family.name} family has {fixed} dimension(s), not {n_dims}.")
        if fixed is None and n_dims > (most := self.most_dims()):
            mend = f"Fit at most {most}, or add items" if most else "Add items"
            mend += ", or fix the guessing." if self.estimates_guessing else "."
            raise DataError(f"{n_items} items with variance are too few for {n_dims} dimension(s). {mend}")
        return int(n_dims)


def specify(
    responses: Responses,
    guessing: Any = 0,
    family: str | Family | type[Family] = "logistic",
    priors: Mapping[str, Any] | None = None,
) -> Specification:
    bound = as_family(family).for_items(responses.items, responses.columns)
    if not isinstance(guessing, str):
        return Specification(responses, bound, priors or {}, False, fixed_guessing(responses, guessing))
    require_choice("guessing, when not a number,", guessing, ("estimate", "auto"))
    options = np.array(responses.n_options or [0] * responses.n_items)
    modes = np.where(options > 1, 1 / np.maximum(options, 1), _USUAL_GUESSING)
    return Specification(responses, bound, priors or {}, True, modes)
