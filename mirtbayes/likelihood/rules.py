"""Integration rules that fit themselves to the items.

A rule has a level. Level 0 is for climbing; each further one cuts the error several times over. At each
level the cheaper of two kinds is taken: a lattice that all persons share, or points around each person.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.spatial import KDTree

from mirtbayes.data.errors import DataError
from mirtbayes.families.curves import Curves, LogisticCurves
from mirtbayes.likelihood.lanes import WIDTH
from mirtbayes.likelihood.patterns import Patterns

PERSONAL_POINTS = (128, 512, 2048, 8192, 32768)
TOP_LEVEL = len(PERSONAL_POINTS) - 1
_MAX_TABLE = 25_000_000  # nodes times items
_CACHED_TABLE = 4_000_000  # a larger one leaves the processor's cache, and a node costs several times more
_MOST_LOGITS = 2.3  # that any item may move over one posterior SD
_FREE_NODES = 192  # below this, a coarser lattice saves nothing


class Rule(NamedTuple):
    """A lattice (`nodes` [tile * dim, lane] and `log_weights`) or, with no nodes, points per person."""

    nodes: np.ndarray
    log_weights: np.ndarray
    n_points: np.ndarray


def personal_rule(n_points: int) -> Rule:
    return Rule(np.empty((0, WIDTH), np.float32), np.empty(0, np.float32), np.array(n_points))


AUTOMATIC = personal_rule(0)  # chosen anew from the parameters at every evaluation


@cache
def probes(n_dims: int) -> np.ndarray:
    """A few fixed abilities with mean 0 and unit covariance, for averages that need not be exact."""
    half = np.random.default_rng(0).standard_normal((32, n_dims))
    half = np.linalg.qr(half).Q * np.sqrt(len(half))
    return np.concatenate([half, -half])


def posterior_precision(curves: Curves, exposure: np.ndarray) -> np.ndarray:
    """The precision of a central person's ability: the prior's plus the test information."""
    n_dims, step = curves.n_dims, 0.1
    shifts = np.concatenate([np.zeros((1, n_dims)), step * np.eye(n_dims)])
    abilities = 0.7 * probes(n_dims) + shifts[:, None]
    # On the arcsine scale a slope's square is Fisher information.
    angles = 2 * np.arcsin(np.sqrt(np.clip(curves(abilities.reshape(-1, n_dims)), 0, 1)))
    angles = (angles * np.sqrt(exposure)).reshape(n_dims + 1, -1)
    slopes = (angles[1:] - angles[0]) / step
    return np.eye(n_dims) + slopes @ slopes.T / abilities.shape[1]


def precision_to_resolve(curves: Curves, exposure: np.ndarray) -> np.ndarray:
    """`posterior_precision`, raised along any item so steep that its curve would fall between the nodes."""
    precision = posterior_precision(curves, exposure)
    if isinstance(curves, LogisticCurves):
        for _ in range(3 * curves.n_dims):
            reach = np.einsum("jm,jm->j", curves.slopes @ np.linalg.inv(precision), curves.slopes)
            if reach.max() < 1.1 * _MOST_LOGITS**2:
                break
            steepest = curves.slopes[reach.argmax()]
            precision = precision + np.outer(steepest, steepest) * (_MOST_LOGITS**-2 - 1 / reach.max())
    return precision


def choose_rule(curves: Curves, patterns: Patterns, level: float, precision: np.ndarray | None = None) -> Rule:
    n_dims, n_items = curves.n_dims, len(patterns.exposure)
    if precision is None:
        precision = precision_to_resolve(curves, patterns.exposure)
    sharpness, axes = np.linalg.eigh(precision)
    # Persons' errors add like noise, so a larger sample needs a little more of everything.
    size = max(patterns.weights.sum(), 2000)
    # Resolution is nodes per posterior SD; the radius leaves out 10 persons' prior mass at level 0.
    resolution = np.sqrt(0.53**2 + np.log(size / 2000) / (4 * np.pi**2)) * 1.2**level
    radius = np.sqrt(special.chdtri(n_dims, 10 / (size * 15**level)))
    spacing = np.sqrt(2 / sharpness) / resolution
    n_nodes = 2 * np.pi ** (n_dims / 2) / special.gamma(n_dims / 2 + 1) * np.prod(radius / spacing)
    floor = (_FREE_NODES if n_dims > 1 else 0.9 * WIDTH) * 1.5 ** (level - (n_dims == 1))
    if n_nodes < floor:
        growth = (floor / n_nodes) ** (1 / n_dims)
        radius, spacing, n_nodes = radius * growth**0.2, spacing / growth**0.8, floor

    if isinstance(curves, LogisticCurves):
        n_points = PERSONAL_POINTS[min(int(np.ceil(level)), TOP_LEVEL)]
        # Measured nanoseconds a person; the lattice is the surer rule, above all with guessing.
        lattice_cost = 0.04 * n_nodes * ((len(patterns.fragments) + patterns.cells.size) / len(patterns.weights) + 4)
        personal_cost = patterns.exposure.sum() * (0.7 * n_points + 50)
        favour = 1 if n_nodes * n_items > _CACHED_TABLE else 6 if curves.guessing.any() else 2.5
        if n_dims > 2 and (lattice_cost > favour * personal_cost or n_nodes * n_items > _MAX_TABLE):
            return personal_rule(n_points)
    if n_nodes * n_items > 2 * _MAX_TABLE:
        raise DataError(
            f"This family needs about {n_nodes:,.0f} nodes for {n_dims} dimensions, too many for {n_items} items. "
            "Fit fewer dimensions, or derive the family from mb.Compensatory, which reaches 10."
        )
    return _lattice(spacing, radius, axes)


def rule_for_any_rotation(curves: Curves, patterns: Patterns) -> Rule:
    """A lattice that stays accurate while a sampler turns the slopes."""
    sharpest = np.linalg.eigvalsh(precision_to_resolve(curves, patterns.exposure))[-1]
    return choose_rule(curves, patterns, 1.5, sharpest * np.eye(curves.n_dims))


def _lattice(spacing: np.ndarray, radius: float, axes: np.ndarray) -> Rule:
    """Body-centred nodes in a ball: the accuracy of a cubic grid with 2^(1 - k/2) of its nodes."""
    cosets = []
    for offset in (0.0, 0.5):
        nodes, squares = np.zeros((1, 0)), np.zeros(1)
        for step in spacing:
            reach = int(radius / step) + 1
            ticks = step * (np.arange(-reach, reach + 1) + offset)
            rows, columns = np.nonzero(squares[:, None] + ticks**2 <= radius**2)
            nodes, squares = (np.column_stack([nodes[rows], ticks[columns]]), squares[rows] + ticks[columns] ** 2)
        cosets.append(nodes)
    nodes = np.concatenate(cosets)
    # Neighbours share a tile, so that a person can skip whole tiles.
    nodes = nodes[KDTree(nodes / spacing**2, leafsize=WIDTH // 2, compact_nodes=False).indices]
    log_weights = -0.5 * np.einsum("ij,ij->i", nodes, nodes)
    log_weights -= np.log(np.exp(log_weights).sum())
    padding = -len(nodes) % WIDTH
    log_weights = np.append(log_weights, np.full(padding, -1e6)).reshape(-1, WIDTH)
    tiles = np.concatenate([nodes @ axes.T, np.zeros((padding, len(axes)))]).reshape(-1, WIDTH, len(axes))
    central_first = np.argsort(-log_weights.max(axis=1), kind="stable")
    tiles = np.ascontiguousarray(tiles[central_first].swapaxes(1, 2), np.float32)
    return Rule(tiles.reshape(-1, WIDTH), log_weights[central_first].astype(np.float32).ravel(), np.array(0))


def node_abilities[T](nodes: T, n_dims: int) -> T:
    """A lattice's nodes as [node, dim], for an array or a PyTensor variable."""
    return nodes.reshape((-1, n_dims, WIDTH)).transpose(0, 2, 1).reshape((-1, n_dims))  # type: ignore[attr-defined]


def personal_points(n_dims: int, n_points: int, guessing: bool, n_answers: float) -> np.ndarray:
    """A person who may have guessed has the prior's lower tail, which a long test puts many posterior SDs away.

    Only the finest rules can afford to reach that far.
    """
    far = n_answers > 80 and n_points >= 8192 and n_dims <= 6
    return _point_sets(n_dims, n_points, (0.25 if far else 0.12) if guessing else 0.03)


@lru_cache(maxsize=6)
def _point_sets(n_dims: int, n_points: int, tails: float) -> np.ndarray:
    """Sets of antithetic Sobol points with heavier tails than a normal, as `personal_kernels` reads them.

    Each set has a random digital shift of its own, so that persons' errors cancel.
    """
    from scipy.stats import qmc

    rng, bits = np.random.default_rng(n_points), 30
    n_sets = int(np.clip(2**19 // n_points, 64, 2048))
    sobol = np.rint(qmc.Sobol(n_dims, bits=bits, rng=rng).random(n_points // 2) * 2**bits).astype(np.int64)
    normal = special.ndtri(((sobol ^ rng.integers(2**bits, size=(n_sets, 1, n_dims))) + 0.5) / 2**bits)
    normal = np.stack([normal, -normal], axis=2).reshape(n_sets, n_points, n_dims)
    squares = normal**2
    stretched = normal * (1 + tails * squares)
    surprise = (0.5 * squares + np.log1p(3 * tails * squares)).sum(axis=2)
    # Make each set exact for a normal posterior: that error would be common to all who share the set.
    surprise -= np.log(np.exp(surprise - 0.5 * (stretched**2).sum(axis=2)).mean(axis=1, keepdims=True))
    points = np.dstack([stretched, surprise])
    points = points.reshape(n_sets, -1, WIDTH, n_dims + 1).swapaxes(2, 3)
    return np.ascontiguousarray(points, np.float32).reshape(n_sets, -1, WIDTH)
