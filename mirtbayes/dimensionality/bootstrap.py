"""The null distribution of the G² difference by a parametric bootstrap that stops when the decision is clear."""

from collections.abc import Callable

import numpy as np
from scipy import special

from mirtbayes.data.errors import DataError
from mirtbayes.dimensionality.statistics import independence_loglik
from mirtbayes.families.curves import Curves
from mirtbayes.inference.ladder import Ladder
from mirtbayes.inference.specification import Specification
from mirtbayes.runtime.threads import quiet_blas, thread_map

MOST_PERSONS = 5000  # the null hardly depends on N
_MOST, _BATCH = 200, 2


def null_cut(
    spec: Specification, null: Curves, g2_diff: float, alpha: float, seed: int, tick: Callable[[], object]
) -> tuple[float, int]:
    """The upper `alpha` quantile under `null`, and the replicates used.

    The statistic's cube root is near normal, so the quantile comes from a fitted tail, not from ranks.
    """
    rng = np.random.default_rng([seed, null.n_dims])
    template = spec.responses.sample(MOST_PERSONS, rng)

    def replicate(rng: np.random.Generator) -> float:
        simulated = template.with_values(null.sample(rng.standard_normal((len(template.values), null.n_dims)), rng))
        simulated = simulated.take(items=simulated.tallies.min(axis=0) > 0)
        if simulated.n_items < max(null.n_dims + 2, spec.responses.n_items * bool(spec.priors)):
            return np.nan
        ladder = Ladder(spec.on(simulated))
        lower = ladder.mode(null.n_dims).loglik if null.n_dims else independence_loglik(simulated)
        return np.cbrt(2 * (ladder.mode(null.n_dims + 1).loglik - lower))

    # A long test's replicates are slow, and vary little for their size.
    fewest = 10 if spec.responses.n_items <= 200 else 6
    roots: list[float] = []
    for _ in range(_MOST // _BATCH):
        with quiet_blas():
            roots += [root for root in thread_map(replicate, rng.spawn(_BATCH)) if np.isfinite(root)]
        tick()
        if len(roots) >= fewest and _is_clear(np.array(roots), np.cbrt(g2_diff), alpha):
            break
    if (n := len(roots)) < fewest:
        raise DataError("Data simulated from this fit hardly vary, so no bound can be found. Add persons.")
    reach = special.stdtrit(n - 1, 1 - alpha) * np.sqrt(1 + 1 / n)
    return float((np.mean(roots) + reach * np.std(roots, ddof=1)) ** 3), n


def _is_clear(roots: np.ndarray, observed: float, alpha: float) -> bool:
    """Whether `observed` is three standard errors of the estimated quantile away from it."""
    z = special.ndtri(1 - alpha)
    spread = roots.std(ddof=1)
    return abs(observed - roots.mean() - z * spread) > 3 * spread * np.sqrt((1 + z * z / 2) / len(roots))
