"""From starting values, which know nothing of the prior, to a point of the objective that suits it."""

from itertools import combinations

import numpy as np
from scipy import optimize

from mirtbayes.classical.rotation import find_rotation, to_loadings
from mirtbayes.data.errors import DataError
from mirtbayes.inference.model.likelihood import Values
from mirtbayes.inference.model.objective import Objective
from mirtbayes.inference.model.symmetry import flipped

_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_SLOPE_INFORMATION = 0.1  # of one answer, roughly


def starting_point(objective: Objective, values: Values) -> np.ndarray:
    """Inside the prior's support, with each ability pointing the way that the prior prefers."""
    x = nearest_point(objective, values)
    if objective.spec.is_built_in:
        return x
    for places in objective.symmetry.mirrors.values():
        if objective.log_prior(flipped(x, places)) > objective.log_prior(x) + 1e-3:
            x = flipped(x, places)
    if not np.isfinite(objective.log_prior(x)):
        raise DataError(
            "The priors have no density where the search begins. Check their parameters, and give any bound by a "
            "distribution such as pm.TruncatedNormal, not by a potential."
        )
    return x


def nearest_point(objective: Objective, values: Values) -> np.ndarray:
    """The vector whose parameters are `values`, or as near to them as the priors allow."""
    if objective.spec.is_built_in:
        return objective.unconstrain(values)
    x = _inside_support(objective, values)
    # A parameter may be computed from other variables, as in a non-centred hierarchical prior.
    computed = [name for name in objective.parameter_names if name in values and name not in objective.spans]

    def misses(moved: np.ndarray) -> np.ndarray:
        found = objective.constrain(moved)
        return np.concatenate([*(np.ravel(found[name] - values[name]) for name in computed), 0.01 * (moved - x)])

    if np.abs(misses(x)).max() < 1e-9:
        return x
    return optimize.least_squares(misses, x, diff_step=1e-4, max_nfev=20).x


def _inside_support(objective: Objective, values: Values) -> np.ndarray:
    """Values that a transform refuses move towards their prior's centre until it takes them."""
    centres = objective.centres
    # The hyperparameters of a model with other dimensions may not fit this one.
    values = {
        name: values[name]
        for name, centre in centres.items()
        if name in values and (name in objective.parameter_names or np.shape(values[name]) == centre.shape)
    }
    for _ in range(20):
        with np.errstate(all="ignore"):
            x = objective.unconstrain(values)
        if np.isfinite(x).all():
            return x
        for name, value in values.items():
            outside, centre = ~np.isfinite(x[objective.spans[name]]), centres[name]
            moving = outside.reshape(centre.shape) if outside.size == centre.size else outside.any()
            values[name] = np.where(moving, (value + centre) / 2, value)
    return objective.unconstrain({})


def turned_to_prior(objective: Objective, values: Values) -> Values:
    """The likelihood can't tell the slopes' rotations apart. This is about the one that the prior likes best."""
    slopes, n_dims = values["slopes"], objective.n_dims
    information = _SLOPE_INFORMATION * objective.spec.responses.answered.mean()

    def merit(turned: np.ndarray) -> float:
        x = nearest_point(objective, values | {"slopes": turned})
        moved = objective.constrain(x)["slopes"] - turned
        return np.nan_to_num(objective.log_prior(x), nan=-np.inf) - information * np.square(moved).sum() / 2

    if n_dims == 1:
        return values | {"slopes": max(slopes, -slopes, key=merit)}
    slopes = slopes @ np.linalg.inv(find_rotation(to_loadings(slopes), "varimax"))
    pairs = list(combinations(range(n_dims), 2))
    for pair in pairs if n_dims == 2 else 2 * pairs:
        turned = [slopes @ _turn(n_dims, pair, angle, sign) for sign in (1, -1) for angle in _ANGLES]
        slopes = max(turned, key=lambda each: round(merit(each), 6))  # of equals, the first
    return values | {"slopes": slopes}


def _turn(n_dims: int, pair: tuple[int, int], angle: float, sign: int) -> np.ndarray:
    """A rotation in the plane of two dimensions, or with a `sign` of -1 a reflection."""
    turn = np.eye(n_dims)
    turn[np.ix_(pair, pair)] = [[np.cos(angle), -sign * np.sin(angle)], [np.sin(angle), sign * np.cos(angle)]]
    return turn
