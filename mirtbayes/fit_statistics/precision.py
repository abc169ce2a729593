"""Fisher information along one factor, with the other abilities unknown."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from mirtbayes.classical.solution import Rotation, Solution
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.labelled import dataset
from mirtbayes.data.tokens import as_list
from mirtbayes.families.curves import Curves
from mirtbayes.inference.estimate import Estimate

_STEP = 1e-4


def information(
    fit: Estimate,
    factor: int | str = 1,
    abilities: Any = None,
    items: Sequence[str | int] | None = None,
    rotation: Rotation | Solution | None = None,
) -> xr.Dataset:
    """See `Fit.information`."""
    responses, testlets = fit.responses, fit.spec.testlets
    levels = _levels(abilities)
    names = fit.spec.coords(fit.n_dims)["dim"]
    if factor not in names and factor not in range(1, fit.n_dims + 1):
        raise DataError(f"There is no factor {factor!r}. Give one of {listed(names)}.")
    position = names.index(factor) if factor in names else int(factor) - 1
    chosen = np.arange(responses.n_items)
    if items is not None:
        chosen = np.unique([fit.position_of(item) for item in as_list(items)])
    if len(chosen) == 0:
        raise DataError("items is empty. Name at least one, or leave it out for the whole test.")

    by_item = _item_matrices(fit.curves, fit._axes(rotation)[position], levels)[chosen]
    testlet_of_item = testlets.of_item[chosen]
    shares = responses.answered[chosen] / responses.size
    whole, average = (_of_test(matrices, testlet_of_item) for matrices in (by_item, (by_item.T * shares).T))
    arrays = {
        "information": (("ability",), whole),
        "se": (("ability",), 1 / np.sqrt(np.maximum(whole, 1e-300))),
        "average_information": (("ability",), average),
        "average_se": (("ability",), 1 / np.sqrt(np.maximum(average, 1e-300))),
        "item_information": (("item", "ability"), _allowing_for_others(by_item, 1)[..., 0, 0]),
    }
    found = dataset(arrays, {"ability": levels, "item": np.array(responses.items)[chosen]})
    return found.assign_attrs(factor=names[position])


def _levels(abilities: Any) -> np.ndarray:
    if abilities is None:
        return np.round(np.linspace(-4, 4, 161), 2)
    levels = np.atleast_1d(abilities)
    if levels.ndim != 1 or levels.dtype.kind not in "iuf" or not np.isfinite(levels).all():
        raise DataError("abilities must be a list of finite numbers: levels of the one factor.")
    return levels.astype(float)


def _item_matrices(curves: Curves, axis: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """[item, level, ability, ability]. The abilities are the factor, the rest of the broad space, and the testlet's.

    The factor is ``axis @ θ``. The others are independent of it, standard normal, and at 0.
    """
    n_dims, n_testlets, cells = curves.n_dims, len(curves.structure.testlets), curves.cells
    directions = np.zeros((n_dims + 1, n_dims + n_testlets))
    directions[0, :n_dims] = axis / (axis @ axis)
    directions[1:n_dims, :n_dims] = np.linalg.svd(axis[None]).Vh[1:]
    directions[n_dims, n_dims:] = 1  # an item has one testlet at most, so all can move at once
    points = levels[:, None] * directions[0]
    rises = [curves.probabilities(points + move) - curves.probabilities(points - move) for move in _STEP * directions]
    scaled = np.array(rises).T / (2 * _STEP * np.sqrt(np.maximum(curves.probabilities(points), 1e-12)).T[..., None])
    return cells.sum_by_item(scaled[..., :, None] * scaled[..., None, :], axis=0)


def _of_test(by_item: np.ndarray, testlet_of_item: np.ndarray) -> np.ndarray:
    """[level]. Items outside the testlets count as one more, whose ability moves nothing."""
    by_testlet = np.array([by_item[testlet_of_item == each].sum(axis=0) for each in np.unique(testlet_of_item)])
    broad = _allowing_for_others(by_testlet, by_item.shape[-1] - 1).sum(axis=0)
    return _allowing_for_others(broad, 1)[..., 0, 0]


def _allowing_for_others(matrices: np.ndarray, n_kept: int) -> np.ndarray:
    """The information on the first `n_kept` abilities, when all that is known of the rest is their population."""
    across, others = matrices[..., :n_kept, n_kept:], matrices[..., n_kept:, n_kept:]
    lost = across @ np.linalg.solve(others + np.eye(others.shape[-1]), across.mT)
    return matrices[..., :n_kept, :n_kept] - lost
