"""One matrix's descent from one start. Loadings are [factor, item] here, so that sums run along memory."""

import numpy as np

from mirtbayes.likelihood.small_matrices import add_multiple, cholesky, dot, solve
from mirtbayes.runtime.compilation import kernel

OBLIQUE = ("oblimin", "geomin", "target")
_GEOMIN_EPSILON = 0.01
_LONGEST_TURN = 0.3  # in one step, so that a draw's factors stay the estimate's


@kernel
def _product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    product = np.zeros((len(left), right.shape[1]))
    for m in range(len(left)):
        for n in range(len(right)):
            add_multiple(product[m], left[m, n], right[n])
    return product


@kernel
def _row_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`first @ second.T`."""
    products = np.empty((len(first), len(second)))
    for m in range(len(first)):
        for n in range(len(second)):
            products[m, n] = dot(first[m], second[n])
    return products


@kernel
def varimax(loadings: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, float]:
    """Kaiser's best turn in each plane, in rounds. Returns the rotation and minus the criterion."""
    rotation, pattern = start.copy(), _product(start, loadings)
    n_dims, n_items = pattern.shape
    for _ in range(500):
        widest = 0.0
        for m in range(n_dims):
            for n in range(m):
                total, total_of_squares = 0j, 0j
                for item in range(n_items):
                    point = complex(pattern[m, item], pattern[n, item])
                    total += point * point
                    total_of_squares += (point * point) * (point * point)
                spread = total_of_squares - total * total * (1 / n_items)
                angle = np.arctan2(spread.imag, spread.real) / 4
                widest, cos, sin = max(widest, abs(angle)), np.cos(angle), np.sin(angle)
                for rows in pattern, rotation:
                    for column in range(rows.shape[1]):
                        x, y = rows[m, column], rows[n, column]
                        rows[m, column], rows[n, column] = cos * x + sin * y, cos * y - sin * x
        if widest < 1e-7:
            break
    value = 0.0
    for m in range(n_dims):
        value += (dot(pattern[m], pattern[m]) / n_items) ** 2
        for item in range(n_items):
            value -= pattern[m, item] ** 4 / n_items
    return rotation, value


@kernel
def oblique(loadings: np.ndarray, start: np.ndarray, criterion: int, target: np.ndarray) -> tuple[np.ndarray, float]:
    """Jennrich's gradient projection, with Barzilai and Borwein's step sizes. `criterion` indexes OBLIQUE."""
    rotation, step = start.copy(), 0.1
    value, downhill = _assess(loadings, rotation, criterion, target)
    for _ in range(2000):
        steepness = dot(downhill.ravel(), downhill.ravel())
        if steepness < 1e-11 or step < 1e-9:
            break
        trial, step = rotation.copy(), min(step, _LONGEST_TURN / np.sqrt(steepness))
        for m in range(len(trial)):
            add_multiple(trial[m], step, downhill[m])
            add_multiple(trial[m], 1 / np.sqrt(dot(trial[m], trial[m])) - 1, trial[m])
        lower, onward = _assess(loadings, trial, criterion, target)
        if lower < value - 1e-4 * step * steepness:
            overlap = dot(downhill.ravel(), onward.ravel())
            change = steepness - 2 * overlap + dot(onward.ravel(), onward.ravel())
            step *= (steepness - overlap) / change if overlap < steepness else 2
            rotation, value, downhill = trial, lower, onward
        else:
            step *= 0.4
    return rotation, value


@kernel
def _assess(loadings: np.ndarray, rotation: np.ndarray, criterion: int, target: np.ndarray) -> tuple[float, np.ndarray]:
    """The criterion, and its steepest descent among rotations whose rows keep their length."""
    correlation, inverse = _row_products(rotation, rotation), rotation.T.copy()
    cholesky(correlation)
    for m in range(len(inverse)):
        solve(correlation, inverse[m])
    pattern = _product(inverse.T.copy(), loadings)
    if criterion == 0:
        value, by_pattern = _oblimin(pattern)
    elif criterion == 1:
        value, by_pattern = _geomin(pattern)
    else:
        value, by_pattern = _distance(pattern, target)
    downhill = _row_products(_row_products(pattern, by_pattern), inverse)
    for m in range(len(downhill)):
        add_multiple(downhill[m], -dot(downhill[m], rotation[m]), rotation[m])
    return value, downhill


@kernel
def _oblimin(pattern: np.ndarray) -> tuple[float, np.ndarray]:
    gradient = np.zeros(pattern.shape)
    for m in range(len(pattern)):
        for n in range(len(pattern)):
            if m == n:
                continue
            for item in range(pattern.shape[1]):
                gradient[m, item] += pattern[m, item] * pattern[n, item] ** 2
    return dot(pattern.ravel(), gradient.ravel()) / 4, gradient


@kernel
def _geomin(pattern: np.ndarray) -> tuple[float, np.ndarray]:
    n_dims, value, gradient = len(pattern), 0.0, np.empty(pattern.shape)
    for item in range(pattern.shape[1]):
        product = 1.0
        for m in range(n_dims):
            product *= pattern[m, item] ** 2 + _GEOMIN_EPSILON
        mean = np.exp(np.log(product) / n_dims)
        value += mean
        for m in range(n_dims):
            gradient[m, item] = 2 / n_dims * mean * pattern[m, item] / (pattern[m, item] ** 2 + _GEOMIN_EPSILON)
    return value, gradient


@kernel
def _distance(pattern: np.ndarray, target: np.ndarray) -> tuple[float, np.ndarray]:
    gradient = np.zeros(pattern.shape)
    for m in range(len(pattern)):
        for item in range(pattern.shape[1]):
            if not np.isnan(target[m, item]):  # NaN leaves a loading free
                gradient[m, item] = 2 * (pattern[m, item] - target[m, item])
    return dot(gradient.ravel(), gradient.ravel()) / 4, gradient
