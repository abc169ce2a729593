"""What is to be fitted to what: checked settings, before any PyMC."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from mirtbayes.classical.rotation import n_slopes
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.responses import Responses
from mirtbayes.families.base import Compensatory, Family
from mirtbayes.families.builtin import Logistic, PartialCredit, as_family
from mirtbayes.families.population import Composition
from mirtbayes.families.structure import LatentStructure, Testlets
from mirtbayes.inference.model.guessing import Guessing, GuessingChoice, guessing_for
from mirtbayes.likelihood.patterns import Patterns, distinct_patterns

MAX_DIMS = 10
EFFECT_SD = 3.0  # of the prior on a group's mean, and on what one standard deviation of a covariate adds
LOG_SPREAD_SD = 0.5  # of the prior on the log of a group's standard deviation
LOCAL = "local_"  # begins the name of an item's parameter as its own answerers see it


class Origin:
    """Shared by a specification and all that are derived from it, which read the user's priors and family once."""


@dataclass(frozen=True, eq=False)
class Specification:
    """All of a model but its number of broad dimensions, so that one serves a whole ladder."""

    responses: Responses
    family: Family
    priors: Mapping[str, Any]
    guessing: Guessing
    testlets: Testlets
    origin: Origin = field(default_factory=Origin)

    @cached_property
    def patterns(self) -> Patterns:
        return distinct_patterns(self.responses, self.testlets.positions)

    @cached_property
    def composition(self) -> Composition | None:
        """None with one population."""
        responses = self.responses
        if responses.background is None:
            return None
        if not responses.has_answers:
            return Composition.of_even_groups(responses.background, responses.n_items)
        return Composition.of(responses.background, responses.values, responses.weights)

    @cached_property
    def local_parameters(self) -> tuple[str, ...]:
        """With a population, those of the items whose priors are ours, and so apply among their own answerers."""
        if self.composition is None or not (isinstance(self.family, Compensatory) and self.has_built_in_family):
            return ()
        if {"slopes", "intercepts"} & set(self.priors):
            return ()
        return ("slopes", "intercepts") if isinstance(self.family, Logistic) else ("intercepts",)

    def free_name(self, parameter: str) -> str:
        return LOCAL + parameter if parameter in self.local_parameters else parameter

    @property
    def has_built_in_family(self) -> bool:
        return type(self.family).__module__.startswith("mirtbayes.")

    @property
    def is_built_in(self) -> bool:
        """With no code of the user's in its family or its priors."""
        return self.has_built_in_family and not self.priors

    @property
    def is_built_in_ladder(self) -> bool:
        """A built-in exploratory family under its own priors, which is what the bounds were calibrated on."""
        return type(self.family) in (Logistic, PartialCredit) and not self.priors

    @property
    def estimates_guessing(self) -> bool:
        return self.guessing.kind == "estimated"

    def structure(self, n_dims: int) -> LatentStructure:
        return LatentStructure(n_dims, self.testlets)

    def coords(self, n_dims: int) -> dict[str, list[Any]]:
        own = {name: list(labels) for name, labels in self.family.coords().items()}
        coords = self._item_coords | {"dim": list(range(1, n_dims + 1))} | own
        if background := self.responses.background:
            dims = coords["dim"]
            coords |= {
                "other_dim": dims,
                "dim_pair": [f"{dims[row]},{dims[column]}" for row, column in zip(*np.tril_indices(n_dims))],
                "focal_group": list(background.group_names[1:]),
                "term": [term.name for term in background.terms],
            }
        return coords

    @cached_property
    def _item_coords(self) -> dict[str, list[Any]]:
        items, cells = self.responses.items, self.responses.cells
        return {
            "item": list(items),
            "item_step": [f"{items[item]}:{number}" for item, number in zip(cells.item_of_step, cells.number_of_step)],
            "guessed_item": [item for item, estimated in zip(items, self.guessing.estimated) if estimated],
            "testlet_path": self.testlets.path_labels,
        }

    def plain_dims(self, dims: Sequence[str]) -> tuple[str, ...]:
        """With ``"item"`` for a dimension that happens to have one place for each item."""
        by_item = {"item_step": self.responses.cells.all_binary, "guessed_item": self.guessing.estimated.all()}
        return tuple("item" if by_item.get(dim) else dim for dim in dims)

    def on(self, responses: Responses) -> Self:
        """The same model for other answers to these items, or to some of them."""
        position = {item: index for index, item in enumerate(self.responses.items)}
        guessing = self.guessing.take([position[item] for item in responses.items])
        testlets = Testlets.among(responses.items, self.testlets.members)
        return replace(self, responses=responses, guessing=guessing, testlets=testlets)

    def without_guessing(self) -> Self:
        priors = {name: prior for name, prior in self.priors.items() if name != "guessing"}
        return replace(self, priors=priors, guessing=Guessing.none(self.responses.n_items))

    def with_testlets(self, members: Mapping[str, Sequence[str]]) -> Self:
        if members and not isinstance(self.family, Compensatory):
            raise DataError(
                f"The {self.family.name} family can't take testlets. Derive it from mb.Compensatory, or leave them out."
            )
        return replace(self, testlets=Testlets.among(self.responses.items, members))

    def most_dims(self) -> int:
        """The most that the items identify: parameters can't outnumber the moments that carry them."""
        cells, n_items = self.responses.cells, self.responses.n_items
        n_pairs = n_items * (n_items - 1) // 2
        spare_cells = math.prod(cells.n_categories[:20].tolist()) - 1 - cells.n_steps - self.guessing.estimated.sum()
        room = min(n_pairs, spare_cells) - len(self.testlets.paths)
        return next((k for k in range(min(MAX_DIMS, n_items), 0, -1) if n_slopes(n_items, k) <= room), 0)

    def added_parameters(self, n_dims: int) -> int:
        """By one dimension more than `n_dims`."""
        added = self.responses.n_items - n_dims
        if background := self.responses.background:
            added += (background.n_groups - 1) * (n_dims + 2) + len(background.terms)
        return added

    def check_dims(self, n_dims: int | None) -> int:
        fixed, n_items = self.family.n_dims, self.responses.n_items
        n_dims = (fixed or 1) if n_dims is None else n_dims
        if not isinstance(n_dims, int | np.integer) or not 1 <= n_dims <= MAX_DIMS:
            raise DataError(f"n_dims is {n_dims!r}; it must be a whole number from 1 to {MAX_DIMS}.")
        if fixed not in (None, n_dims):
            raise DataError(f"The {self.family.name} family has {fixed} dimension(s), not {n_dims}.")
        if fixed is None and n_dims > (most := self.most_dims()):
            mends = [f"Fit at most {most}", "add items"] if most else ["Add items"]
            if self.estimates_guessing:
                mends.append("fix the guessing")
            if self.testlets:
                mends.append("declare fewer testlets")
            raise DataError(
                f"{n_items} items with variance are too few for {n_dims} dimension(s). {', or '.join(mends)}."
            )
        return int(n_dims)


def specify(
    responses: Responses,
    guessing: GuessingChoice = 0,
    family: str | Family | type[Family] = "logistic",
    priors: Mapping[str, Any] | None = None,
    testlets: Mapping[str, Sequence[str]] | None = None,
) -> Specification:
    bound = as_family(family).for_items(responses.items, responses.columns)
    if not responses.cells.all_binary and not bound.takes_ordered_items:
        ordered = listed(np.array(responses.items)[responses.cells.n_categories > 2], 4)
        raise DataError(
            f"The {bound.name} family is for items with two categories, and these have more: {ordered}. Use "
            "family='logistic' or 'partial_credit', or cut the scores with cut= (--cut)."
        )
    spec = Specification(
        responses, bound, dict(priors or {}), guessing_for(responses, guessing), Testlets(responses.items)
    )
    return spec.with_testlets(testlets or {})
