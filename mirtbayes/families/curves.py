"""Item response curves at given parameter values, as plain NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

NORMAL_METRIC = 1.702  # a logistic slope over the normal-ogive slope of the same item
LINKS = {"logit": special.expit, "probit": special.ndtr}


@dataclass(frozen=True)
class Curves:
    """Any family's items. `knowing` maps abilities [person, dim] to probabilities before guessing."""

    knowing: Callable[[np.ndarray], np.ndarray]
    guessing: np.ndarray
    n_dims: int

    def __call__(self, abilities: np.ndarray) -> np.ndarray:
        return self.guessing + (1 - self.guessing) * self.knowing(abilities)

    def sample(self, abilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        blocks = np.array_split(abilities, -(-len(abilities) * len(self.guessing) // 2**20))
        return np.concatenate([rng.random(p.shape) < p for p in map(self, blocks)]).view(np.int8)


@dataclass(frozen=True)
class LogisticCurves(Curves):
    """Compensatory logistic items, which have kernels of their own."""

    items: np.ndarray


def logistic_items(slopes: np.ndarray, intercepts: np.ndarray, guessing: np.ndarray) -> np.ndarray:
    """A row for each item: its slopes, then its intercept, then its guessing."""
    items = np.empty((len(slopes), slopes.shape[1] + 2))
    items[:, :-2], items[:, -2], items[:, -1] = slopes, intercepts, guessing
    return items


def compensatory(slopes: np.ndarray, intercepts: np.ndarray, guessing: np.ndarray, link: str = "logit") -> Curves:
    knowing = partial(_linked, link, slopes, intercepts)
    if link == "logit":
        return LogisticCurves(knowing, guessing, slopes.shape[1], logistic_items(slopes, intercepts, guessing))
    return Curves(knowing, guessing, slopes.shape[1])


def _linked(link: str, slopes: np.ndarray, intercepts: np.ndarray, abilities: np.ndarray) -> np.ndarray:
    return LINKS[link](abilities @ slopes.T + intercepts)
