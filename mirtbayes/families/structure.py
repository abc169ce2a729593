"""What the answers depend on besides the items: broad dimensions, and testlets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from mirtbayes.data.errors import DataError, listed


@dataclass(frozen=True, eq=False)
class Testlets:
    """Sets of items that each share one more ability, independent of all the others.

    Each member has a slope on it. A pair has one slope between the two, as its one covariance can identify no more.
    """

    __test__ = False  # despite its name, not a class for pytest

    items: tuple[str, ...]  # the whole test's
    members: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @classmethod
    def among(cls, items: Sequence[str], members: Mapping[str, Sequence[str]]) -> Self:
        """Members that aren't among `items` are left out, and so is a testlet with fewer than two left."""
        kept = {name: tuple(item for item in items if item in chosen) for name, chosen in members.items()}
        everyone = [item for chosen in kept.values() for item in chosen]
        if len(set(everyone)) < len(everyone):
            shared = [item for item in items if everyone.count(item) > 1]
            raise DataError(f"An item can be in one testlet only, and {listed(shared)} is in several.")
        return cls(tuple(items), {name: chosen for name, chosen in kept.items() if len(chosen) > 1})

    def __len__(self) -> int:
        return len(self.members)

    @cached_property
    def positions(self) -> list[np.ndarray]:
        """Of each testlet's items."""
        position = {item: index for index, item in enumerate(self.items)}
        return [np.array([position[item] for item in chosen], int) for chosen in self.members.values()]

    @cached_property
    def of_item(self) -> np.ndarray:
        """Each item's testlet, or -1."""
        numbers = np.full(len(self.items), -1)
        for number, positions in enumerate(self.positions):
            numbers[positions] = number
        return numbers

    @cached_property
    def paths(self) -> list[np.ndarray]:
        """For each free slope, the item or the pair that has it."""
        paths = []
        for positions in self.positions:
            paths += [positions] if len(positions) == 2 else list(positions[:, None])
        return paths

    @cached_property
    def path_of_item(self) -> np.ndarray:
        """Each item's free slope, or -1."""
        numbers = np.full(len(self.items), -1)
        for number, positions in enumerate(self.paths):
            numbers[positions] = number
        return numbers

    @property
    def path_labels(self) -> list[str]:
        return [" & ".join(self.items[position] for position in path) for path in self.paths]

    @cached_property
    def _pair_leaders(self) -> np.ndarray:
        return np.array([path[0] for path in self.paths if len(path) == 2], int)

    def slopes_by_item(self, free: np.ndarray) -> np.ndarray:
        """A pair's first item takes the size of the slope, so that a negative one makes the two disagree."""
        slopes = np.concatenate([free, np.zeros((*free.shape[:-1], 1))], axis=-1)[..., self.path_of_item]
        slopes[..., self._pair_leaders] = np.abs(slopes[..., self._pair_leaders])
        return slopes

    def free_slopes(self, by_item: np.ndarray) -> np.ndarray:
        """The inverse of `slopes_by_item`. A pair gets the one slope that keeps the product of its two."""
        products = np.array([by_item[path].prod() for path in self.paths])
        sizes = np.array([len(path) for path in self.paths])
        return np.sign(products) * np.abs(products) ** (1 / sizes)

    def gradient_by_path(self, free: np.ndarray, by_item: np.ndarray) -> np.ndarray:
        """The chain rule through `slopes_by_item`."""
        by_item = by_item.copy()
        by_item[self._pair_leaders] *= np.sign(free[self.path_of_item[self._pair_leaders]])
        return np.bincount(self.path_of_item + 1, by_item, len(free) + 1)[1:]


@dataclass(frozen=True, eq=False)
class LatentStructure:
    """All abilities are independent and standard normal. Only the `n_dims` broad ones are scored."""

    n_dims: int
    testlets: Testlets = field(default_factory=lambda: Testlets(()))
