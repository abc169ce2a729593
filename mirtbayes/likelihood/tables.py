"""Any items' log-probabilities on tiles of nodes, as the general kernel reads them."""

import numpy as np

from mirtbayes.families.curves import Curves, LogisticCurves
from mirtbayes.likelihood import logistic_kernels
from mirtbayes.likelihood.lanes import WIDTH

SMALLEST_PROBABILITY = 1e-15


def as_tiles(abilities: np.ndarray) -> np.ndarray:
    """From [node, dim] to [tile * dim, lane]."""
    tiles = abilities.reshape(-1, WIDTH, abilities.shape[1]).swapaxes(1, 2)
    return np.ascontiguousarray(tiles, np.float32).reshape(-1, WIDTH)


def node_abilities[T](nodes: T, n_dims: int) -> T:
    """The inverse of `as_tiles`, for an array or a PyTensor variable."""
    return nodes.reshape((-1, n_dims, WIDTH)).transpose(0, 2, 1).reshape((-1, n_dims))  # type: ignore[attr-defined]


def log_table(curves: Curves, nodes: np.ndarray) -> np.ndarray:
    if isinstance(curves, LogisticCurves):
        return logistic_kernels.tabulate(logistic_kernels.single(curves.items), nodes)
    return table_of(curves(node_abilities(nodes, curves.n_dims).astype(float)))


def table_of(probabilities: np.ndarray) -> np.ndarray:
    """From probabilities [node, item]."""
    right = probabilities.reshape(-1, WIDTH, probabilities.shape[1]).swapaxes(1, 2)
    table = np.empty((*right.shape[:2], 2, WIDTH), np.float32)
    table[:, :, 0], table[:, :, 1] = 1 - right, right
    return np.log(np.maximum(table, SMALLEST_PROBABILITY, out=table), out=table).reshape(-1, WIDTH)
