"""The null distribution of the G² difference by a parametric bootstrap that stops when the decision is clear."""

from collections.abc import Callable

import numpy as np
from scipy import special

from mirtbayes.data.errors import DataError
from mirtbayes.dimensionality.statistics import pooled_independence_loglik
from mirtbayes.families.curves import Curves
from mirtbayes.inference.mode.ladder import Ladder
from mirtbayes.runtime.threads import map_over_data, quiet_blas

MOST_PERSONS = 5000  # the null hardly depends on N
_LONG = 200  # items; past this, replicates are slow and vary little for their size
_BATCH = 2


def null_cut(
    observed: Ladder, null: Curves, g2_diff: float, alpha: float, seed: int, tick: Callable[[], object]
) -> tuple[float, int]:
    """The upper `alpha` quantile under `null`, and the replicates used.

    The statistic's cube root is near normal, so the quantile comes from a fitted tail, not from ranks.
    """
    spec, rng = observed.spec, np.random.default_rng([seed, null.n_dims])
    template = spec.responses.sample(MOST_PERSONS, rng)

    # A long test's replicates stop at rough fits, and are credited with what finishing added to the observed ones.
    is_long, shortfall = spec.responses.n_items > _LONG, 0.0
    if is_long:
        shortfall = _gain(observed, null.n_dims, rough=False) - _gain(observed, null.n_dims, rough=True)
        shortfall *= np.sqrt(min(1, template.size / spec.responses.size))

    def replicate(rng: np.random.Generator) -> float:
        simulated = template.with_values(null.simulate(len(template.values), rng, template.background))
        simulated = simulated.take(items=simulated.varies).without_unused_categories()
        if simulated.n_items < max(null.n_dims + 2, spec.responses.n_items * bool(spec.priors)):
            return np.nan
        return np.cbrt(_gain(Ladder(spec.on(simulated)), null.n_dims, rough=is_long) + shortfall)

    fewest, most = (6, 20) if is_long else (10, 200)
    roots: list[float] = []
    for _ in range(most // _BATCH):
        with quiet_blas():
            batch = map_over_data(replicate, rng.spawn(_BATCH), template.values.size, null.n_dims)
        roots += [root for root in batch if np.isfinite(root)]
        tick()
        if len(roots) >= fewest and _is_clear(np.array(roots), np.cbrt(g2_diff), alpha):
            break
    if (n := len(roots)) < fewest:
        raise DataError("Data simulated from this fit hardly vary, so no bound can be found. Add persons.")
    reach = special.stdtrit(n - 1, 1 - alpha) * np.sqrt(1 + 1 / n)
    return float((np.mean(roots) + reach * np.std(roots, ddof=1)) ** 3), n


def _gain(ladder: Ladder, n_dims: int, rough: bool) -> float:
    """The G² difference between `n_dims` and one more."""

    def loglik(k: int) -> float:
        if k == 0:
            return pooled_independence_loglik(ladder.spec.responses)
        return ladder.search(k).rough_loglik if rough else ladder.mode(k).loglik

    return -2 * (loglik(n_dims) - loglik(n_dims + 1))


def _is_clear(roots: np.ndarray, observed: float, alpha: float) -> bool:
    """Whether `observed` is three standard errors of the estimated quantile away from it."""
    z = special.ndtri(1 - alpha)
    spread = roots.std(ddof=1)
    return abs(observed - roots.mean() - z * spread) > 3 * spread * np.sqrt((1 + z * z / 2) / len(roots))
