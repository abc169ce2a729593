"""The search for each pair's polychoric correlation.

A *corner* is where a threshold of one item crosses one of the other. Two normal variables cut there give indicators
with some covariance, and a cell's probability is what independence gives plus the signed sum of its four corners'
covariances. In Fisher's z, a covariance is the integral from 0 of a smooth density, even near a correlation of ±1.
"""

from typing import NamedTuple

import numpy as np

from mirtbayes.runtime.compilation import helper, kernel

LEAST_PROBABILITY = 1e-12  # added to every cell, since the integral is no more exact than this
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(6)
_WIDEST_PANEL = 0.25
_LARGEST_Z = float(np.arctanh(0.999))
_TOLERANCE = 1e-8
_COVARIANCE, _DENSITY, _DENSITY_SLOPE = range(3)  # what is kept of each corner


class Margins(NamedTuple):
    """An item's margin, or all the items' one after another."""

    shares: np.ndarray  # of the answers in each cell
    thresholds: np.ndarray  # of each step
    below: np.ndarray  # the normal probability below each threshold


@kernel
def solve_pairs(
    counts: np.ndarray, offsets: np.ndarray, margins: Margins, unguessed: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The correlations, whether each is at its bound, and [step, step] the fitted covariances of the answers.

    `counts` is [cell, cell], in persons. `unguessed` is each item's chance that a guess fails.
    """
    n_items, n_steps, widest = len(unguessed), len(margins.thresholds), 0
    for i in range(n_items):
        widest = max(widest, offsets[i + 1] - offsets[i])
    correlations, at_bound = np.empty((n_items, n_items)), np.zeros((n_items, n_items), np.bool_)
    covariances, corners = np.zeros((n_steps, n_steps)), np.zeros((widest + 1, widest + 1, 3))
    for i in range(n_items):
        correlations[i, i] = 1.0
        first = _of_item(margins, offsets, i)
        for j in range(i):
            table = counts[offsets[i] : offsets[i + 1], offsets[j] : offsets[j + 1]]
            second, scale = _of_item(margins, offsets, j), unguessed[i] * unguessed[j]
            z, bounded = _maximise(table, first, second, scale, corners)
            correlations[i, j] = correlations[j, i] = np.tanh(z)
            at_bound[i, j] = at_bound[j, i] = bounded
            for s in range(len(first.thresholds)):
                for t in range(len(second.thresholds)):
                    row, column = offsets[i] - i + s, offsets[j] - j + t
                    covariances[row, column] = covariances[column, row] = scale * corners[s + 1, t + 1, _COVARIANCE]
    return correlations, at_bound, covariances


@kernel  # a helper can't return arrays, as it doesn't count references
def _of_item(margins: Margins, offsets: np.ndarray, item: int) -> Margins:
    start, end = offsets[item], offsets[item + 1]
    steps = slice(start - item, end - item - 1)
    return Margins(margins.shares[start:end], margins.thresholds[steps], margins.below[steps])


@helper
def _maximise(
    table: np.ndarray, first: Margins, second: Margins, scale: float, corners: np.ndarray
) -> tuple[float, bool]:
    """Fisher's z by Newton's method within a shrinking bracket, and whether the bound of half a person holds it.

    `corners` has a border of zeros, for the table's edges.
    """
    n_persons = 0.0
    for a in range(table.shape[0] + 1):
        for b in range(table.shape[1] + 1):
            corners[a, b, _COVARIANCE] = corners[a, b, _DENSITY] = corners[a, b, _DENSITY_SLOPE] = 0.0
            if a < table.shape[0] and b < table.shape[1]:
                n_persons += table[a, b]
    if n_persons < 1e-9:
        return np.nan, False

    z, low, high, at_bound = 0.0, -_LARGEST_Z, _LARGEST_Z, False
    for iteration in range(100):
        _set_densities(corners, first.thresholds, second.thresholds, z)
        room_below, room_above, rate = _room(corners, first.below, second.below)
        if iteration == 0:
            # Half a person stays in the cells that ±1 would empty, but never so much as to change the sign.
            spare_below, spare_above = min(0.5 / n_persons, room_below), min(0.5 / n_persons, room_above)
        newton = _newton_step(table, first.shares, second.shares, scale, corners)
        step = min(max(newton, (spare_below - room_below) / rate), (room_above - spare_above) / rate)
        at_bound = step != newton
        if step > 0:
            low = z
        else:
            high = z
        if abs(step) < _TOLERANCE or high - low < _TOLERANCE:
            break
        target = z + step if low < z + step < high else (low + high) / 2
        _add_integral(corners, first.thresholds, second.thresholds, z, target)
        z = target
    return z, at_bound


@helper
def _density(h: float, k: float, cosh: float, sinh: float) -> float:
    """The bivariate normal density at (h, k), times the correlation's derivative in z."""
    return np.exp(cosh * (h * k * sinh - (h * h + k * k) * cosh / 2)) / (2 * np.pi * cosh)


@helper
def _cosh_and_sinh(z: float) -> tuple[float, float]:
    growth = np.exp(z)  # a third of the cost of calling both
    return (growth + 1 / growth) / 2, (growth - 1 / growth) / 2


@helper
def _set_densities(corners: np.ndarray, first: np.ndarray, second: np.ndarray, z: float) -> None:
    cosh, sinh = _cosh_and_sinh(z)
    for s in range(len(first)):
        for t in range(len(second)):
            h, k = first[s], second[t]
            density = _density(h, k, cosh, sinh)
            log_slope = h * k * (cosh * cosh + sinh * sinh) - (h * h + k * k) * cosh * sinh - sinh / cosh
            corners[s + 1, t + 1, _DENSITY], corners[s + 1, t + 1, _DENSITY_SLOPE] = density, density * log_slope


@helper
def _add_integral(corners: np.ndarray, first: np.ndarray, second: np.ndarray, start: float, end: float) -> None:
    """Carry the covariances from one z to another, by Gauss-Legendre quadrature."""
    n_panels = int(abs(end - start) / _WIDEST_PANEL) + 1
    width = (end - start) / n_panels
    for panel in range(n_panels):
        for node in range(len(_NODES)):
            cosh, sinh = _cosh_and_sinh(start + width * (panel + (1 + _NODES[node]) / 2))
            weight = _WEIGHTS[node] * width / 2
            for s in range(len(first)):
                for t in range(len(second)):
                    corners[s + 1, t + 1, _COVARIANCE] += weight * _density(first[s], second[t], cosh, sinh)


@helper
def _room(corners: np.ndarray, first: np.ndarray, second: np.ndarray) -> tuple[float, float, float]:
    """How far the covariances are in sum from those at correlations of -1 and 1, and that sum's slope in z."""
    below, above, rate = 0.0, 0.0, 1e-300
    for s in range(len(first)):
        for t in range(len(second)):
            if (s > 0 and first[s] == first[s - 1]) or (t > 0 and second[t] == second[t - 1]):
                continue  # the same corner again, beyond an unused category
            joint = first[s] * second[t] + corners[s + 1, t + 1, _COVARIANCE]
            below += joint - max(first[s] + second[t] - 1, 0.0)
            above += min(first[s], second[t]) - joint
            rate += corners[s + 1, t + 1, _DENSITY]
    return below, above, rate


@helper
def _over_cell(corners: np.ndarray, a: int, b: int, layer: int) -> float:
    return corners[a + 1, b + 1, layer] - corners[a, b + 1, layer] - corners[a + 1, b, layer] + corners[a, b, layer]


@helper
def _newton_step(table: np.ndarray, first: np.ndarray, second: np.ndarray, scale: float, corners: np.ndarray) -> float:
    slope, squares, bend = 0.0, 1e-300, 0.0
    for a in range(len(first)):
        for b in range(len(second)):
            fitted = first[a] * second[b] + scale * _over_cell(corners, a, b, _COVARIANCE)
            per_probability = scale / (max(fitted, 0.0) + LEAST_PROBABILITY)
            score = _over_cell(corners, a, b, _DENSITY) * per_probability
            slope += table[a, b] * score
            squares += table[a, b] * score * score
            bend += table[a, b] * _over_cell(corners, a, b, _DENSITY_SLOPE) * per_probability
    # Where the log-likelihood is not concave, the squared scores stand in for its curvature.
    return slope / (squares - bend if squares > bend else squares)
