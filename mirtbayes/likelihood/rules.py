"""Integration rules that fit themselves to the items.

A rule has a level. Level 0 is for climbing; each further one cuts the error several times over. At each
level the cheaper of two kinds is taken: a lattice that all persons share, or points around each person.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from mirtbayes.data.errors import DataError
from mirtbayes.families.curves import Curves, LogisticCurves
from mirtbayes.likelihood.lanes import WIDTH
from mirtbayes.likelihood.lattices import lattice
from mirtbayes.likelihood.patterns import Patterns
from mirtbayes.likelihood.precision import precision_to_resolve
from mirtbayes.likelihood.small_matrices import eigen
from mirtbayes.likelihood.tables import as_tiles

PERSONAL_POINTS = (128, 512, 2048, 8192, 32768)
TOP_LEVEL = len(PERSONAL_POINTS) - 1
_MAX_TABLE = 25_000_000  # nodes times items
_CACHED_TABLE = 4_000_000  # a larger one leaves the processor's cache, and a node costs several times more
_FREE_NODES = 192  # below this, a coarser lattice saves nothing


class Rule(NamedTuple):
    """A lattice (`nodes` [tile * dim, lane] and `log_weights`) or, with no nodes, points per person."""

    nodes: np.ndarray
    log_weights: np.ndarray
    n_points: np.ndarray


def personal_rule(n_points: int) -> Rule:
    return Rule(np.empty((0, WIDTH), np.float32), np.empty(0, np.float32), np.array(n_points))


AUTOMATIC = personal_rule(0)  # chosen anew from the parameters at every evaluation


def choose_rule(curves: Curves, patterns: Patterns, level: float, precision: np.ndarray | None = None) -> Rule:
    n_dims, n_items = curves.n_dims, len(patterns.exposure)
    if precision is None:
        precision = precision_to_resolve(curves, patterns.exposure)
    sharpness, axes = eigen(precision)
    # Persons' errors add like noise, so a larger sample needs a little more of everything.
    size = max(float(patterns.weights.sum()), 2000)
    # Resolution is nodes per posterior SD; the radius leaves out 10 persons' prior mass at level 0.
    resolution = math.sqrt(0.53**2 + math.log(size / 2000) / (4 * np.pi**2)) * 1.2**level
    radius = math.sqrt(special.chdtri(n_dims, 10 / (size * 15**level)))
    spacing = np.sqrt(2 / sharpness) / resolution
    n_nodes = 2 * np.pi ** (n_dims / 2) / math.gamma(n_dims / 2 + 1) * radius**n_dims / math.prod(spacing.tolist())
    floor = (_FREE_NODES if n_dims > 1 else 0.9 * WIDTH) * 1.5 ** (level - (n_dims == 1))
    if n_nodes < floor:
        growth = (floor / n_nodes) ** (1 / n_dims)
        radius, spacing, n_nodes = radius * growth**0.2, spacing / growth**0.8, floor

    if isinstance(curves, LogisticCurves) and n_dims > 2:
        n_points = PERSONAL_POINTS[min(int(np.ceil(level)), TOP_LEVEL)]
        # Measured nanoseconds a person; the lattice is the surer rule, above all with guessing.
        lattice_cost = 0.04 * n_nodes * ((len(patterns.fragments) + patterns.cells.size) / len(patterns.weights) + 4)
        personal_cost = patterns.exposure.sum() * (0.7 * n_points + 50)
        favour = 1 if n_nodes * n_items > _CACHED_TABLE else 6 if curves.guessing.any() else 2.5
        if lattice_cost > favour * personal_cost or n_nodes * n_items > _MAX_TABLE:
            return personal_rule(n_points)
    if n_nodes * n_items > 2 * _MAX_TABLE:
        raise DataError(
            f"This family needs about {n_nodes:,.0f} nodes for {n_dims} dimensions, too many for {n_items} items. "
            "Fit fewer dimensions, or derive the family from mb.Compensatory, which reaches 10."
        )
    return Rule(*lattice(spacing, radius, axes), AUTOMATIC.n_points)


def rule_for_any_rotation(curves: Curves, patterns: Patterns) -> Rule:
    """A lattice that stays accurate while a sampler turns the slopes."""
    sharpest = np.linalg.eigvalsh(precision_to_resolve(curves, patterns.exposure))[-1]
    return choose_rule(curves, patterns, 1.5, sharpest * np.eye(curves.n_dims))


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
    return as_tiles(np.dstack([stretched, surprise]).reshape(-1, n_dims + 1)).reshape(n_sets, -1, WIDTH)
