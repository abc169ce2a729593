"""A replication's true items, drawn as its cell says."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import special

from mirtbayes.data.cells import Cells
from mirtbayes.data.columns import numbered_items
from mirtbayes.families.curves import NORMAL_METRIC, LinearCurves, linear_curves
from mirtbayes.families.structure import Testlets
from mirtbayes.studies.cell import Cell

_SCALE_ENDS = 2.5  # symmetric thresholds cut this many SDs either side of the mean into equal parts
_FIRST_OVER_LAST = 15  # skewed thresholds make the lowest category this many times as common as the highest


@dataclass(frozen=True, eq=False)
class TrueItems:
    curves: LinearCurves  # of the subtests' correlated abilities, and then the testlets'
    subtest: np.ndarray  # of each item
    booklets: np.ndarray  # [booklet, item]: whether it is there

    @property
    def testlets(self) -> Mapping[str, tuple[str, ...]]:
        return self.curves.structure.testlets.members


def draw_items(cell: Cell, rng: np.random.Generator) -> TrueItems:
    subtest = np.repeat(np.arange(cell.n_dims), cell.sizes)
    own = np.eye(cell.n_dims)[subtest]
    main = rng.normal(cell.slope, cell.slope_sd, (len(own), 1))
    slopes = main * (own + (1 - own) * rng.uniform(0, cell.cross_slopes, own.shape))
    if cell.difficulty_range:
        easiness = np.linalg.norm(slopes, axis=1) * cell.difficulty_range * rng.uniform(-1, 1, len(own))
    else:
        easiness = rng.normal(0, cell.intercept_sd, len(own))
    n_categories = np.where(_evenly_spread(cell.binary_share, len(own)), 2, cell.categories)

    order = np.tile(_order(cell), cell.copies)
    cells, testlets = Cells(n_categories[order]), _testlets(cell)
    curves = linear_curves(
        slopes[order],
        _intercepts(cell, cells, easiness[order], main[order, 0]),
        np.where(cells.n_categories == 2, cell.guessing, 0),
        cell.link,
        cells=cells,
        form=cell.form,
        testlets=testlets,
        testlet_slopes=np.where(testlets.of_item >= 0, cell.testlet_sd * main[order, 0], 0),
    )
    return TrueItems(curves, subtest[order], _booklets(cell))


def _evenly_spread(share: float, n_items: int) -> np.ndarray:
    """Marks that share of the items."""
    return np.diff(np.floor(share * np.arange(n_items + 1) + 0.5)) > 0


def _order(cell: Cell) -> np.ndarray:
    if cell.item_order == "neighbours":
        return np.arange(sum(cell.sizes))
    places = np.concatenate([(np.arange(size) + 0.5) / size for size in cell.sizes])
    return np.argsort(places, kind="stable")


def _intercepts(cell: Cell, cells: Cells, easiness: np.ndarray, main_slopes: np.ndarray) -> np.ndarray:
    """An ordered item's steps lie around its easiness, in SDs of the continuous response that underlies it."""
    noise = NORMAL_METRIC if cell.link == "logit" else 1
    by_item = []
    for n_categories, centre, slope in zip(cells.n_categories, easiness, main_slopes):
        steps = centre - _thresholds(n_categories, cell.thresholds) * np.hypot(noise, slope)
        by_item.append(steps.cumsum() if cell.form == "partial_credit" else steps)
    return np.concatenate(by_item)


def _thresholds(n_categories: int, shape: str) -> np.ndarray:
    if shape == "symmetric" or n_categories == 2:
        return np.linspace(-_SCALE_ENDS, _SCALE_ENDS, n_categories + 1)[1:-1]
    shares = np.geomspace(_FIRST_OVER_LAST, 1, n_categories)
    return special.ndtri(shares.cumsum()[:-1] / shares.sum())


def _testlets(cell: Cell) -> Testlets:
    """Runs of neighbouring items, with the other items shared out between them."""
    names, sizes = numbered_items(cell.n_items), cell.testlet_sizes
    n_others = cell.n_items - sum(sizes)
    members = {}
    for number, size in enumerate(sizes):
        first = sum(sizes[:number]) + n_others * (3 * number + 1) // (3 * len(sizes))
        members[f"testlet {number + 1}"] = names[first : first + size]
    return Testlets.among(names, members)


def _booklets(cell: Cell) -> np.ndarray:
    """The blocks stand in a ring, and a booklet begins at each. Anchor items are in every booklet."""
    block = np.arange(cell.n_items) * cell.blocks // cell.n_items
    in_booklet = (block - np.arange(cell.blocks)[:, None]) % cell.blocks < cell.blocks_seen
    return in_booklet | _evenly_spread(cell.anchor_share, cell.n_items)
