"""What both kinds of rule record about a person's posterior: its moments and one draw."""

from typing import NamedTuple

import numpy as np

from mirtbayes.likelihood import lanes
from mirtbayes.likelihood.lanes import WIDTH, Lanes, load, store
from mirtbayes.runtime.compilation import helper

NO_SUMMARY = np.empty((0, 0, 0))


class Abilities(NamedTuple):
    mean: np.ndarray
    covariance: np.ndarray
    draw: np.ndarray


def blank_summary(uniforms: np.ndarray, n_dims: int) -> np.ndarray:
    """For each person: second moments, then the mean, the draw, and the mass left before the draw."""
    summary = np.zeros((len(uniforms), n_dims + 3, n_dims))
    summary[:, -1, 0] = uniforms
    return summary


def read_summary(summary: np.ndarray) -> Abilities:
    mean, lower = summary[:, -3], summary[:, :-3]
    second = lower + lower.mT * (1 - np.eye(summary.shape[2]))
    return Abilities(mean, second - mean[:, :, None] * mean[:, None, :], summary[:, -2])


@helper
def record_abilities(
    nodes: np.ndarray, tile: int, posterior: Lanes, summary: np.ndarray, person: int, scratch: np.ndarray
) -> None:
    """Add one tile of `nodes`, laid out [tile, dimension, lane]."""
    n_dims = summary.shape[2]
    for m in range(n_dims):
        weighted = posterior * load(nodes, tile * n_dims + m)
        summary[person, n_dims, m] += lanes.total(weighted)
        for n in range(m + 1):
            summary[person, m, n] += lanes.total(weighted * load(nodes, tile * n_dims + n))
    left = summary[person, n_dims + 2, 0]
    summary[person, n_dims + 2, 0] -= lanes.total(posterior)
    if left > 0 >= summary[person, n_dims + 2, 0]:
        store(scratch, 0, posterior)
        lane = 0
        while lane < WIDTH - 1 and left > scratch[0, lane]:
            left -= scratch[0, lane]
            lane += 1
        for m in range(n_dims):
            summary[person, n_dims + 1, m] = nodes[tile * n_dims + m, lane]
