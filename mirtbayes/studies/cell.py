"""One cell of a design: how its data are generated and analysed."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from mirtbayes.data.errors import DataError, listed, require_choice
from mirtbayes.families.curves import LINKS, Form
from mirtbayes.families.simulation import correlation_root

# Each has mean 0 and variance 1. The gamma's skewness is 1; the modes are 3.5 of their SDs apart.
ABILITIES = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "skewed_right": lambda rng, shape: (rng.gamma(4, size=shape) - 4) / 2,
    "skewed_left": lambda rng, shape: (4 - rng.gamma(4, size=shape)) / 2,
    "bimodal": lambda rng, shape: rng.choice([-1, 1], shape) * 0.75**0.5 + 0.5 * rng.standard_normal(shape),
}
_CHOICES = {
    "link": LINKS,
    "ability": ABILITIES,
    "task": ("assess", "indices", "null", "agreement", "cutting", "advice"),
    "thresholds": ("symmetric", "skewed"),
    "form": ("graded", "partial_credit"),
    "family": ("logistic", "partial_credit"),
    "item_order": ("neighbours", "interleaved"),
    "model_testlets": ("auto", "declared", "none"),
    "unreached": ("wrong", "guessed"),
    "group_items": ("same", "vertical"),
    "model_groups": ("declared", "none"),
}
_SHARES = ("guessing", "missing", "binary_share", "anchor_share", "speeded", "speeded_part", "blank_sheets")
_MOST_CATEGORIES = 11


@dataclass(frozen=True)
class Cell:
    """The columns of a design, with their defaults. docs/studies.md says what each means."""

    label: str = ""
    n_items: int = 48
    n_persons: int = 2000
    n_dims: int = 1
    structure: str = ""
    correlation: str = "0"
    link: str = "probit"
    slope: float = 1.0
    slope_sd: float = 0.0
    cross_slopes: float = 0.0
    intercept_sd: float = 1.0
    difficulty_range: float = 0.0
    copies: int = 1
    guessing: float = 0.0
    missing: float = 0.0
    ability: str = "normal"
    task: str = "assess"
    model_guessing: str = "auto"
    alpha: float = 0.01
    fit_dims: int = 0
    categories: int = 2
    binary_share: float = 0.0
    thresholds: str = "symmetric"
    form: Form = "graded"
    family: str = "logistic"
    item_order: str = "neighbours"
    testlets: str = ""
    testlet_sd: float = 1.0
    model_testlets: str = "auto"
    blocks: int = 1
    blocks_seen: int = 2
    anchor_share: float = 0.0
    weight_sd: float = 0.0
    weight_correlation: float = 0.0
    speeded: float = 0.0
    speeded_part: float = 0.25
    unreached: str = "wrong"
    blank_sheets: float = 0.0
    groups: int = 1
    group_gap: float = 0.0
    group_spread: float = 0.0
    group_items: str = "same"
    item_shift_sd: float = 0.0
    covariates: int = 0
    model_groups: str = "declared"

    @classmethod
    def from_row(cls, row: Mapping[str, str]) -> Self:
        kinds: dict[str, type] = {field.name: type(field.default) for field in fields(cls)}
        if strangers := [name for name in row if name not in kinds]:
            raise DataError(f"A design has no column {listed(strangers)}. It may have {listed(kinds, 30)}.")
        try:
            cell = cls(
                **{
                    name: kinds[name](value.replace(",", ".") if kinds[name] is float else value)
                    for name, value in row.items()
                }
            )
            cell._check()
        except (ValueError, TypeError) as error:
            raise DataError(f"In the design's row {dict(row)}: {error}") from error
        return cell

    def _check(self) -> None:
        for name, choices in _CHOICES.items():
            require_choice(name, getattr(self, name), choices)
        if min(self.n_items, self.n_persons, self.n_dims, self.copies, self.blocks, self.blocks_seen) < 1:
            raise DataError("n_items, n_persons, n_dims, copies, blocks and blocks_seen must be at least 1.")
        if wrong := [name for name in _SHARES if not 0 <= getattr(self, name) < 1]:
            raise DataError(f"{listed(wrong)} must be at least 0 and below 1.")
        if not 2 <= self.categories <= _MOST_CATEGORIES:
            raise DataError(f"categories must be from 2 to {_MOST_CATEGORIES}.")
        if (self.form, self.link) == ("partial_credit", "probit"):
            raise DataError("The partial credit model has no probit form. Set link to logit.")
        if min(self.testlet_sizes, default=2) < 2 or sum(self.testlet_sizes) > self.n_items:
            raise DataError("testlets must give sizes of 2 or more, as 2:2:4, which add up to at most n_items.")
        if not (1 <= self.groups <= self.n_persons and self.covariates >= 0):
            raise DataError("groups must be from 1 to n_persons, and covariates at least 0.")
        if self.blocks > self.n_items:
            raise DataError("There can't be more blocks than items.")
        if not (self.weight_sd >= 0 and abs(self.weight_correlation) <= 1):
            raise DataError("weight_sd must be at least 0, and weight_correlation from -1 to 1.")
        if len(self.sizes) != self.n_dims or sum(self.sizes) * self.copies != self.n_items:
            raise DataError("structure must give n_dims numbers which, times copies, add up to n_items.")
        self.root()

    @property
    def sizes(self) -> list[int]:
        if self.structure:
            return [int(size) for size in self.structure.split(":")]
        return np.bincount(np.arange(self.n_items // self.copies) % self.n_dims).tolist()

    @property
    def testlet_sizes(self) -> list[int]:
        return [int(size) for size in self.testlets.split(":") if size]

    def root(self) -> np.ndarray:
        upper = np.zeros((self.n_dims, self.n_dims))
        upper[np.triu_indices(self.n_dims, 1)] = [float(value) for value in self.correlation.split()]
        return correlation_root(upper + upper.T + np.eye(self.n_dims), self.n_dims)

    @property
    def true_dims(self) -> int:
        return int(np.linalg.matrix_rank(self.root(), tol=1e-5))
