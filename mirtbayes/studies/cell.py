"""One cell of a design: how its data are generated and analysed."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from mirtbayes.data.errors import DataError, listed, require_choice
from mirtbayes.data.responses import MISSING, Responses
from mirtbayes.families.curves import LINKS, linear_curves
from mirtbayes.families.simulation import correlation_root

# Each has mean 0 and variance 1. The gamma's skewness is 1; the modes are 3.5 of their SDs apart.
ABILITIES = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "skewed_right": lambda rng, shape: (rng.gamma(4, size=shape) - 4) / 2,
    "skewed_left": lambda rng, shape: (4 - rng.gamma(4, size=shape)) / 2,
    "bimodal": lambda rng, shape: rng.choice([-1, 1], shape) * 0.75**0.5 + 0.5 * rng.standard_normal(shape),
}
TASKS = ("assess", "indices", "null", "agreement")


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
        for name, choices in ("link", LINKS), ("ability", ABILITIES), ("task", TASKS):
            require_choice(name, getattr(self, name), choices)
        if min(self.n_items, self.n_persons, self.n_dims, self.copies) < 1:
            raise DataError("n_items, n_persons, n_dims and copies must be at least 1.")
        if not (0 <= self.guessing < 1 and 0 <= self.missing < 1):
            raise DataError("guessing and missing must be at least 0 and below 1.")
        if len(self.sizes) != self.n_dims or sum(self.sizes) * self.copies != self.n_items:
            raise DataError("structure must give n_dims numbers which, times copies, add up to n_items.")
        self.root()

    @property
    def sizes(self) -> list[int]:
        if self.structure:
            return [int(size) for size in self.structure.split(":")]
        return np.bincount(np.arange(self.n_items // self.copies) % self.n_dims).tolist()

    def root(self) -> np.ndarray:
        upper = np.zeros((self.n_dims, self.n_dims))
        upper[np.triu_indices(self.n_dims, 1)] = [float(value) for value in self.correlation.split()]
        return correlation_root(upper + upper.T + np.eye(self.n_dims), self.n_dims)

    @property
    def true_dims(self) -> int:
        return int(np.linalg.matrix_rank(self.root(), tol=1e-5))

    def generate(self, rng: np.random.Generator) -> tuple[Responses, np.ndarray, np.ndarray]:
        """New items and persons: the answers, the slopes and the intercepts."""
        own = np.repeat(np.eye(self.n_dims), self.sizes, axis=0)
        main = rng.normal(self.slope, self.slope_sd, (len(own), 1))
        slopes = main * (own + (1 - own) * rng.uniform(0, self.cross_slopes, own.shape))
        if self.difficulty_range:
            intercepts = np.linalg.norm(slopes, axis=1) * self.difficulty_range * rng.uniform(-1, 1, len(own))
        else:
            intercepts = rng.normal(0, self.intercept_sd, len(own))
        slopes, intercepts = np.tile(slopes, (self.copies, 1)), np.tile(intercepts, self.copies)
        abilities = ABILITIES[self.ability](rng, (self.n_persons, self.n_dims)) @ self.root()
        values = linear_curves(slopes, intercepts, np.full(self.n_items, self.guessing), self.link).answer(
            abilities, rng
        )
        if self.missing:
            values[rng.random(values.shape) < self.missing] = MISSING
        return Responses.of(values), slopes, intercepts
