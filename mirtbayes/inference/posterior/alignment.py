"""Of the draws that a model's symmetries make equivalent, the one nearest to the mode stands for all.

Only changes that `Symmetry` has tried on the model are made, so an aligned draw has the density that it had.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from mirtbayes.classical.rotation import procrustes
from mirtbayes.inference.model.symmetry import Symmetry


def aligned(symmetry: Symmetry, draws: np.ndarray, mode: np.ndarray) -> np.ndarray:
    """`draws` are rows of the objective's vector."""
    if symmetry.turns_freely:
        slopes = symmetry.columns[0]
        draws = symmetry.turned(draws, procrustes(draws[:, slopes], mode[slopes]))
    elif symmetry.swaps_freely:
        draws = symmetry.turned(draws, _best_orders(symmetry, draws, mode))
    # A correlation changes sign with either of its factors, so it can't tell which way one of them points.
    n_mirrors = np.zeros(len(mode))
    for places in symmetry.free_signs.values():
        n_mirrors[places] += 1
    draws = draws.copy()
    for places in symmetry.free_signs.values():
        own = places[n_mirrors[places] == 1]
        draws[:, places] *= np.copysign(1, draws[:, own] @ mode[own])[:, None]
    return draws


def _best_orders(symmetry: Symmetry, draws: np.ndarray, mode: np.ndarray) -> np.ndarray:
    """A permutation matrix for each draw."""
    places = np.concatenate(symmetry.columns)
    overlaps = draws[:, places].mT @ mode[places]
    if 0 in symmetry.free_signs:
        overlaps = np.abs(overlaps)
    orders = [linear_sum_assignment(overlap, maximize=True)[1] for overlap in overlaps]
    return np.eye(places.shape[1])[np.array(orders)]
