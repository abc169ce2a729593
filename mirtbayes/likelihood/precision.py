"""How sharply a test locates a person, which decides how close a rule's nodes must be."""

from functools import cache

import numpy as np

from mirtbayes.families.curves import Curves, LinearCurves
from mirtbayes.likelihood import tuning
from mirtbayes.likelihood.frames import covering

_N_PROBES = 64
_CENTRAL = 0.7  # the SD of the abilities over which information is averaged
_STEP = 0.1


@cache
def probes(n_dims: int) -> np.ndarray:
    """A few fixed abilities with mean 0 and unit covariance, for averages that need not be exact."""
    half = np.random.default_rng(0).standard_normal((_N_PROBES // 2, n_dims))
    half = np.linalg.qr(half).Q * np.sqrt(len(half))
    return np.concatenate([half, -half])


def _information(curves: Curves, rises: np.ndarray) -> np.ndarray:
    """Fisher information is four times the squared slopes of the probabilities' roots."""
    return curves.cells.sum_by_item(rises.mean(axis=-2)) * 4 / _STEP**2


def item_information(curves: LinearCurves, abilities: np.ndarray) -> np.ndarray:
    """What each item tells of its own weighted sum, on average over `abilities`."""
    cells, sums = curves.cells, curves.weighted_sums(abilities)
    guessing = curves.guessing[cells.item_of_step]
    passing = guessing + (1 - guessing) * curves.p_star_at(np.concatenate([sums - _STEP / 2, sums + _STEP / 2]))
    below, above = np.split(np.sqrt(np.maximum(cells.between(passing), 0)), 2)
    return _information(curves, (above - below) ** 2)


def posterior_precision(curves: Curves, response_rate: np.ndarray) -> np.ndarray:
    """The precision of a central person's broad abilities: the prior's plus the test information."""
    n_dims = curves.n_dims
    if population := curves.population:
        whitening = np.linalg.inv(population.within_root)
        information = posterior_precision(curves.within_groups, response_rate) - np.eye(n_dims)
        return np.linalg.inv(population.residual) + whitening @ information @ whitening
    central = _CENTRAL * probes(n_dims)
    if isinstance(curves, LinearCurves):
        plain = curves.without_testlets()
        return np.eye(n_dims) + plain.slopes.T * (item_information(plain, central) * response_rate) @ plain.slopes
    stepped = central + _STEP * np.eye(n_dims + 1, n_dims, -1)[:, None]
    roots = np.sqrt(curves.probabilities(stepped.reshape(-1, n_dims))).reshape(n_dims + 1, _N_PROBES, -1)
    rises = roots[1:] - roots[0]
    return np.eye(n_dims) + _information(curves, rises[:, None] * rises) @ response_rate


def testlet_precisions(curves: LinearCurves) -> np.ndarray:
    """The precision of a central person's ability on each testlet, given their broad abilities."""
    testlets = curves.structure.testlets
    by_item = item_information(curves.within_groups, _CENTRAL * probes(curves.n_dims)) * curves.testlet_slopes**2
    return 1 + np.bincount(testlets.of_item + 1, by_item)[1:]


def to_resolve(curves: Curves, precision: np.ndarray) -> np.ndarray:
    """The posterior `precision`, raised for a narrow group, and along an item so steep as to fall between the nodes."""
    if population := curves.population:
        precision = covering(precision - np.linalg.inv(population.residual) + population.precisions)
    if not isinstance(curves, LinearCurves):
        return precision
    slopes = curves.without_testlets().slopes
    for _ in range(3 * curves.n_dims):
        reach = (slopes @ np.linalg.inv(precision) * slopes).sum(axis=1)  # squared logits over a posterior SD
        steepest = reach.argmax()
        if reach[steepest] < 1.1 * tuning.MOST_LOGITS**2:
            break
        raise_by = tuning.MOST_LOGITS**-2 - 1 / reach[steepest]
        precision = precision + raise_by * np.outer(slopes[steepest], slopes[steepest])
    return precision


def precision_to_resolve(curves: Curves, response_rate: np.ndarray) -> np.ndarray:
    return to_resolve(curves, posterior_precision(curves, response_rate))
