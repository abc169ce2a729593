"""Body-centred nodes in a ball: the accuracy of a cubic grid with 2^(1 - k/2) of its nodes."""

import numpy as np
from scipy import spatial

from mirtbayes.likelihood.lanes import WIDTH
from mirtbayes.likelihood.small_matrices import dot
from mirtbayes.runtime.compilation import kernel


def lattice(
    spacing: np.ndarray, radius: float, axes: np.ndarray, centre: np.ndarray | float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Nodes [tile * dim, lane] along `axes`, and their log weights under a normal with those as standard deviations."""
    half_step = spacing / 2
    reach = int(radius / half_step[0])
    places = np.arange(-reach, reach + 1)[:, None]  # in half steps; a node's are all even or all odd
    for axis in range(1, len(spacing)):
        reach = int(radius / spacing[axis]) + 1
        ticks = 2 * np.arange(-reach, reach + 1) + np.arange(2)[:, None]
        parity, room = places[:, 0] % 2, radius**2 - places**2 @ half_step[:axis] ** 2
        rows, columns = np.nonzero(((ticks * half_step[axis]) ** 2)[parity] <= room[:, None])
        places = np.column_stack([places[rows], ticks[parity[rows], columns]])
    if len(spacing) > 1:
        # Neighbours share a tile, so that a person can skip whole tiles.
        places = places[spatial.KDTree(places / spacing, leafsize=WIDTH // 2, compact_nodes=False).indices]
    nodes, log_weights = _tiles(places * half_step, np.ascontiguousarray(axes))
    nodes.reshape(-1, len(spacing), WIDTH)[:] += np.reshape(centre, (-1, 1))
    return nodes, log_weights


def node_abilities(nodes: np.ndarray, n_dims: int) -> np.ndarray:
    """From [tile * dim, lane] to [node, dim]."""
    return nodes.reshape(-1, n_dims, WIDTH).swapaxes(1, 2).reshape(-1, n_dims).astype(float, order="C")


@kernel
def _tiles(nodes: np.ndarray, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The most central tile comes first, since it lets most of the others be skipped."""
    n_nodes, n_dims = nodes.shape
    n_tiles = -(-n_nodes // WIDTH)
    nearest, mass = np.full(n_tiles, np.inf), 0.0
    for node in range(n_nodes):
        square = dot(nodes[node], nodes[node])
        nearest[node // WIDTH] = min(nearest[node // WIDTH], square)
        mass += np.exp(-square / 2)
    turned, log_weights = np.zeros((n_tiles * n_dims, WIDTH), np.float32), np.full(n_tiles * WIDTH, -1e6, np.float32)
    log_mass = np.log(mass)
    for tile, source in enumerate(np.argsort(nearest)):
        for lane in range(min(WIDTH, n_nodes - source * WIDTH)):
            position = nodes[source * WIDTH + lane]
            log_weights[tile * WIDTH + lane] = -dot(position, position) / 2 - log_mass
            for m in range(n_dims):
                turned[tile * n_dims + m, lane] = dot(axes[m], position)
    return turned, log_weights
