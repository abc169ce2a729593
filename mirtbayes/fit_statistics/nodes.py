"""Nodes for averaging over standard normal abilities, the testlets' among them.

The likelihood's rules follow each person's posterior. These only have to cover the population.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from mirtbayes.families.curves import Curves

_GRID_SPACINGS = {1: 0.2, 2: 0.25}  # by number of abilities
_GRID_RADIUS = 6.0


class Nodes(NamedTuple):
    abilities: np.ndarray  # [node, ability]
    weights: np.ndarray


def nodes_for(curves: Curves, at_most: float) -> Nodes:
    """A grid for one or two abilities, if `at_most` allows it. Otherwise Sobol points, a power of 2 of them."""
    n_abilities = curves.n_dims + len(curves.structure.testlets)
    if n_abilities in _GRID_SPACINGS and len((grid := _grid(n_abilities)).weights) <= at_most:
        return grid
    return _sobol(n_abilities, int(np.log2(max(at_most, 4 * n_abilities))))


@cache
def _grid(n_abilities: int) -> Nodes:
    ticks = np.linspace(-_GRID_RADIUS, _GRID_RADIUS, round(2 * _GRID_RADIUS / _GRID_SPACINGS[n_abilities]) + 1)
    points = np.column_stack([axis.ravel() for axis in np.meshgrid(*[ticks] * n_abilities)])
    squares = (points**2).sum(axis=1)
    inside = squares <= _GRID_RADIUS**2
    return Nodes(points[inside], special.softmax(-squares[inside] / 2))


@lru_cache(maxsize=4)
def _sobol(n_abilities: int, power: int) -> Nodes:
    """With exactly the standard normal's mean and covariance, which takes away most of the error."""
    from scipy.stats import qmc

    uniform = qmc.Sobol(n_abilities, rng=np.random.default_rng(0)).random_base2(power)
    points = special.ndtri(np.clip(uniform, 1e-9, 1 - 1e-9))
    points -= points.mean(axis=0)
    sizes, axes = np.linalg.eigh(points.T @ points / len(points))
    return Nodes(points @ (axes / np.sqrt(sizes) @ axes.T), np.full(len(points), 1 / len(points)))
