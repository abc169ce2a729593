"""Long testlets, cut into pieces of a few items.

Nearly everyone answers a long testlet in a way of their own, so its fragments share no work. The ways of answering a
few of its items do recur. Each such *piece* is summed once into a table of its own, and the kernels take it for a cell.
"""

import math
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy import sparse

from mirtbayes.data.counting import distinct_rows
from mirtbayes.families.curves import Curves
from mirtbayes.likelihood import tuning
from mirtbayes.likelihood.lanes import WIDTH, allocate
from mirtbayes.likelihood.patterns import Patterns
from mirtbayes.likelihood.testlet_rule import Rows, TestletRule

_LONGEST_WHOLE = 6  # items; the fragments of a shorter testlet recur
_MOST_WAYS = 30  # of answering a piece: four right-or-wrong items, or two ratings


@dataclass(frozen=True, eq=False)
class Pieces:
    """What the general kernel reads. Without `cell_rows`, each cell is a piece."""

    patterns: Patterns
    rows: Rows
    cell_rows: sparse.csr_array | None = None  # [row of a piece, row of a cell]: 1 where the piece holds the cell

    def table(self, by_cell: np.ndarray) -> np.ndarray:
        return by_cell if self.cell_rows is None else _in_each_tile(self.cell_rows, by_cell)

    def counts_by_cell(self, counts: np.ndarray) -> np.ndarray:
        return counts if self.cell_rows is None else _in_each_tile(self.cell_rows.T, counts)


_latest: WeakKeyDictionary[Patterns, tuple[TestletRule, Pieces]] = WeakKeyDictionary()


def in_pieces(curves: Curves, patterns: Patterns, testlets: TestletRule, n_nodes: int) -> Pieces:
    whole = Pieces(patterns, testlets.rows)
    if patterns.everyone.cells.shape[1] <= _LONGEST_WHOLE or curves.cells.n_categories.max() ** 2 > _MOST_WAYS:
        return whole
    latest = _latest.get(patterns)
    if latest is None or latest[0] is not testlets:
        latest = _latest[patterns] = testlets, _cut(curves, patterns, testlets)
    pieces = latest[1]
    return pieces if n_nodes * int(pieces.rows.first[-1]) <= tuning.LARGEST_TABLE else whole


def _cut(curves: Curves, patterns: Patterns, testlets: TestletRule) -> Pieces:
    testlet_of_item = curves.structure.testlets.of_item
    length = int(math.log(_MOST_WAYS, curves.cells.n_categories.max()))
    place_in_testlet = pd.Series(testlet_of_item).groupby(testlet_of_item).cumcount().to_numpy()
    fragments, piece_cells = _pieces_of(patterns.everyone.cells, place_in_testlet[curves.cells.item_of_cell], length)

    n_nodes = testlets.nodes_by_cell[piece_cells[:, 0]]
    first = np.concatenate([[0], np.cumsum(n_nodes)])
    piece_of_row = np.repeat(np.arange(len(piece_cells)), n_nodes)
    cells, node = piece_cells[piece_of_row], np.arange(first[-1]) - first[piece_of_row]
    members = testlets.rows.first[cells] + node[:, None]
    rows, positions = np.nonzero(cells >= 0)
    return Pieces(
        replace(patterns, everyone=patterns.everyone._replace(cells=fragments)),
        Rows(first, testlets.rows.abilities[members[:, 0]], testlets.rows.log_weights[members[:, 0]]),
        sparse.csr_array(
            (np.ones(len(rows), np.float32), (rows, members[rows, positions])), (first[-1], testlets.rows.first[-1])
        ),
    )


def _pieces_of(fragments: np.ndarray, place_of_cell: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Each fragment's pieces and each piece's cells, both ending in -1 where they are short."""
    stretch, slot = (part.astype(np.int32)[fragments] for part in np.divmod(place_of_cell, length))
    fragment, position = np.nonzero(fragments >= 0)
    number = (np.diff(stretch, prepend=stretch[:, :1]) != 0).cumsum(axis=1, dtype=np.int32)[fragment, position]
    answers = np.full((len(fragments), number.max() + 1, length), -1, np.int32)
    answers[fragment, number, slot[fragment, position]] = fragments[fragment, position]
    is_answered = (answers >= 0).any(axis=2)
    ways = answers[is_answered]
    firsts, way_of = distinct_rows(ways.view(np.int8))
    pieces = np.full(is_answered.shape, -1, np.int32)
    pieces[is_answered] = way_of
    return pieces, -np.sort(-ways[firsts], axis=1)


def _in_each_tile(matrix: sparse.sparray, table: np.ndarray) -> np.ndarray:
    tiles = table.reshape(-1, matrix.shape[1], WIDTH)
    products = allocate(len(tiles) * matrix.shape[0])
    for product, tile in zip(products.reshape(len(tiles), -1, WIDTH), tiles):
        product[:] = matrix @ tile
    return products
