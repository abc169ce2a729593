"""Item response curves at given parameter values, as plain NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from mirtbayes.runtime.compilation import kernel

NORMAL_METRIC = 1.702  # a logistic slope over the normal-ogive slope of the same item
LINKS = {"logit": special.expit, "probit": special.ndtr}
_BLOCK = 2**17  # answers simulated at once, which then stay in the cache


@dataclass(frozen=True)
class Curves:
    """Any family's items. `knowing` maps abilities [person, dim] to probabilities before guessing."""

    knowing: Callable[[np.ndarray], np.ndarray]
    guessing: np.ndarray
    n_dims: int

    def __call__(self, abilities: np.ndarray) -> np.ndarray:
        return self.guessing + (1 - self.guessing) * self.knowing(abilities)

    def sample(self, abilities: np.ndarray, rng: np.random.Generator, dtype: type = np.int8) -> np.ndarray:
        answers: np.ndarray = np.empty((len(abilities), len(self.guessing)), dtype)
        step = _BLOCK // len(self.guessing) + 1
        for first in range(0, len(abilities), step):
            block = answers[first : first + step]
            self._answer(abilities[first : first + step], rng.random(block.shape), block)
        return answers

    def _answer(self, abilities: np.ndarray, uniforms: np.ndarray, answers: np.ndarray) -> None:
        answers[:] = uniforms < self(abilities)


@dataclass(frozen=True)
class LogisticCurves(Curves):
    """Compensatory logistic items, which have kernels of their own."""

    items: np.ndarray

    def _answer(self, abilities: np.ndarray, uniforms: np.ndarray, answers: np.ndarray) -> None:
        # In single precision, and with NumPy's exp2, which is vectorised where Numba's and SciPy's curves are not.
        columns = np.ones((self.n_dims + 1, len(abilities)), np.float32)
        columns[:-1] = abilities.T
        powers = columns.T.dot(np.multiply(self.items[:, :-1].T, -np.log2(np.e), dtype=np.float32))
        with np.errstate(over="ignore"):
            _compare(uniforms, np.exp2(powers, out=powers), self.items[:, -1].copy(), answers)


@kernel
def _compare(uniforms: np.ndarray, odds_against: np.ndarray, guessing: np.ndarray, answers: np.ndarray) -> None:
    for person in range(len(uniforms)):
        for item in range(len(guessing)):
            beyond_luck = uniforms[person, item] - guessing[item]
            answers[person, item] = beyond_luck * (1.0 + odds_against[person, item]) < 1 - guessing[item]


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
