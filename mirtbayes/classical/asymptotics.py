"""The sampling covariance of polychorics, and the χ² corrections that follow from it."""

import numpy as np
from scipy import linalg, special

from mirtbayes.classical.polychoric import Polychorics, normal_density
from mirtbayes.classical.polychoric_kernels import LEAST_PROBABILITY
from mirtbayes.data.cells import Cells

_BLOCK = 1024  # answer patterns


def seen_pairs(polychorics: Polychorics) -> tuple[np.ndarray, np.ndarray]:
    first, second = np.nonzero(np.triu(~np.isnan(polychorics.matrix), 1))
    return first, second


def covariance(polychorics: Polychorics) -> np.ndarray:
    """N times the covariance of the seen pairs' correlations, from each person's influence on them (Muthén, 1984).

    Every category must be in use.
    """
    responses = polychorics.responses
    first, second = seen_pairs(polychorics)
    with_missing = Cells(responses.cells.n_categories + 1)
    table = _influence_table(polychorics, with_missing).ravel()

    values, weights, _ = responses.collapsed
    total = np.zeros((len(first), len(first)))
    for start in range(0, len(values), _BLOCK):
        block = slice(start, start + _BLOCK)
        cell = with_missing.offsets[:-1] + 1 + values[block]
        influence = table[(cell * with_missing.n_cells)[:, first] + cell[:, second]] * np.sqrt(weights[block, None])
        total += influence.T @ influence
    return total / responses.size


def _influence_table(polychorics: Polychorics, with_missing: Cells) -> np.ndarray:
    """What two answers do to their items' correlation, by the cells of `with_missing`, whose first is "missing".

    They act through the pair's likelihood, and each also through its own item's thresholds.
    """
    responses, cells = polychorics.responses, polychorics.responses.cells
    item_of_cell, item_of_step = cells.item_of_cell, cells.item_of_step
    to_cells = _differences(cells)
    density, given_threshold = _corner_derivatives(polychorics)
    fitted, observed = _cell_probabilities(polychorics)

    scores = to_cells @ density @ to_cells.T / fitted
    information = cells.sum_by_item(cells.sum_by_item(observed * scores**2), axis=0)
    # [step, item]: how a rise in the share below the step lowers the mean score of its pair with the item.
    by_margin = cells.sum_by_item((to_cells.T @ (observed * scores / fitted)) * given_threshold)
    is_below = cells.category_of_cell[:, None] < cells.number_of_step
    on_margin = (is_below - polychorics.failing_shares) * (item_of_cell[:, None] == item_of_step)
    on_margin *= responses.size / responses.answered[item_of_step]

    answered, items = with_missing.category_of_cell > 0, with_missing.item_of_cell
    table = np.zeros((with_missing.n_cells, with_missing.n_cells))
    table[answered] = -(on_margin @ by_margin)[:, items]
    table = table + table.T
    table[np.ix_(answered, answered)] += scores * responses.size / _seen_together_by_cell(polychorics)
    return table / np.maximum(information, 1e-100)[np.ix_(items, items)]


def _differences(cells: Cells) -> np.ndarray:
    """[cell, step]: what the probability below a step adds to each cell's."""
    matrix, steps = np.zeros((cells.n_cells, cells.n_steps)), np.arange(cells.n_steps)
    matrix[cells.cell_above_step - 1, steps], matrix[cells.cell_above_step, steps] = 1, -1
    return matrix


def _seen_together_by_cell(polychorics: Polychorics) -> np.ndarray:
    items = polychorics.responses.cells.item_of_cell
    return np.maximum(polychorics.responses.seen_together, 1e-9)[np.ix_(items, items)]


def _corner_derivatives(polychorics: Polychorics) -> tuple[np.ndarray, np.ndarray]:
    """[step, step]: the slope in the correlation of the probability below both steps. And [step, cell]: the cell's
    probability for a person who stands at the step's threshold.
    """
    cells, thresholds = polychorics.responses.cells, polychorics.thresholds
    off_diagonal = np.nan_to_num(polychorics.matrix) - np.eye(cells.n_items)
    correlation = off_diagonal[np.ix_(cells.item_of_step, cells.item_of_step)]
    unguessed, spread = polychorics.unguessed[cells.item_of_step], np.sqrt(1 - correlation**2)
    conditional = (thresholds - correlation * thresholds[:, None]) / spread
    density = np.outer(unguessed * normal_density(thresholds), unguessed) * normal_density(conditional) / spread
    return density, cells.between(1 - unguessed * special.ndtr(conditional))


def _cell_probabilities(polychorics: Polychorics) -> tuple[np.ndarray, np.ndarray]:
    """[cell, cell]: the fitted probabilities, and the shares by which the information is averaged.

    Those are the observed shares, as in lavaan. A 2x2 table's fit is those same shares made to agree with the
    margins, and a table at its bound has its information in the empty cells, so these two take the fitted ones.
    """
    responses, cells = polychorics.responses, polychorics.responses.cells
    shares, to_cells = cells.between(1 - polychorics.failing_shares), _differences(cells)
    fitted = np.outer(shares, shares) + to_cells @ polychorics.step_covariances @ to_cells.T
    together, binary = _seen_together_by_cell(polychorics), cells.n_categories == 2
    takes_fitted = (np.outer(binary, binary) | polychorics.at_bound)[np.ix_(cells.item_of_cell, cells.item_of_cell)]
    fitted = np.maximum(fitted, np.where(takes_fitted, 0.5 / together, LEAST_PROBABILITY))
    return fitted, np.where(takes_fitted, fitted, responses.cell_pairs / together)


def tangent_space(loadings: np.ndarray, pairs: tuple[np.ndarray, np.ndarray], scale: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the scaled correlations that the model can move."""
    rows = np.arange(len(scale))
    jacobian = np.zeros((len(rows), *loadings.shape))
    jacobian[rows, pairs[0]], jacobian[rows, pairs[1]] = loadings[pairs[1]], loadings[pairs[0]]
    return _basis(jacobian.reshape(len(rows), -1) * scale[:, None])


def _basis(columns: np.ndarray) -> np.ndarray:
    sizes, axes = linalg.eigh(columns.T @ columns)
    kept = sizes > 1e-11 * sizes[-1]
    return columns @ (axes[:, kept] / np.sqrt(sizes[kept]))


def residual_traces(scaled: np.ndarray, tangent: np.ndarray) -> tuple[float, float]:
    """tr(M) and tr(M²), for M the scaled covariance with the tangent space projected out."""
    applied = scaled @ tangent
    inside = tangent.T @ applied
    return np.trace(scaled) - np.trace(inside), np.vdot(scaled, scaled) - 2 * (applied**2).sum() + (inside**2).sum()


def added_traces(scaled: np.ndarray, smaller: np.ndarray, larger: np.ndarray) -> tuple[float, float]:
    """The same within the directions that the larger model adds."""
    beyond = larger - smaller @ (smaller.T @ larger)
    axes = linalg.eigh(beyond.T @ beyond)[1][:, min(smaller.shape[1], larger.shape[1] - 1) :]
    added = _basis(beyond @ axes)
    inside = added.T @ scaled @ added
    return np.trace(inside), (inside**2).sum()


def scale_and_shift(statistic: float, df: float, traces: tuple[float, float]) -> float:
    """Give the statistic the mean and variance of a χ² with `df`."""
    return float(np.sqrt(df / traces[1]) * (statistic - traces[0]) + df) if df > 0 and traces[1] > 0 else 0.0
