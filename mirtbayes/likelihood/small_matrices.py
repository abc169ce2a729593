"""Linear algebra inside kernels, at sizes where a call to LAPACK costs more than the work."""

import numpy as np

from mirtbayes.runtime.compilation import helper, kernel


@helper
def cholesky(matrix: np.ndarray) -> None:
    """In place, lower triangle."""
    for m in range(len(matrix)):
        for n in range(m + 1):
            value = matrix[m, n]
            for inner in range(n):
                value -= matrix[m, inner] * matrix[n, inner]
            matrix[m, n] = np.sqrt(max(value, 1e-12)) if m == n else value / matrix[n, n]


@helper
def solve(factor: np.ndarray, vector: np.ndarray) -> None:
    """In place, given the matrix's `cholesky` factor."""
    size = len(vector)
    for m in range(size):
        for n in range(m):
            vector[m] -= factor[m, n] * vector[n]
        vector[m] /= factor[m, m]
    for m in range(size - 1, -1, -1):
        for n in range(m + 1, size):
            vector[m] -= factor[n, m] * vector[n]
        vector[m] /= factor[m, m]


@kernel
def dot(first: np.ndarray, second: np.ndarray) -> float:
    """Unlike BLAS, it wakes no threads."""
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@helper
def add_multiple(vector: np.ndarray, multiple: float, other: np.ndarray) -> None:
    for index in range(len(vector)):
        vector[index] += multiple * other[index]
