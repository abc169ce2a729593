"""PSIS-LOO over persons, under the exact posterior whichever method made the fit.

Draws from a normal at the estimate are weighted by the posterior's density over the normal's (Magnusson et al., 2019).
Where those weights can't be trusted, as is usual with guessing or testlets, NUTS draws take their place.

ArviZ's ``loo_approximate_posterior`` leaves the weights out of p_loo, gives no Monte Carlo error, and does each
person's work where each answer pattern's is enough.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats
from arviz_stats.utils import ELPDDataLOO
from scipy import special

from mirtbayes.data.responses import Responses
from mirtbayes.inference.posterior.coordinates import Posterior
from mirtbayes.inference.posterior.predictive import require_room
from mirtbayes.inference.posterior.samplers import SamplerSettings, nuts

_NORMAL_DRAWS = 2000
_SHORT_RUN = {"chains": 2, "draws": 500, "tune": 150}
_GOOD_K = 0.7
_LEAST_EFFECTIVE_SHARE = 0.2
_MOST_MC_ERROR = 0.7  # a difference of two elpds is then good to 1, and differences under 4 mean little


@dataclass(kw_only=True, repr=False)
class LeaveOneOut(ELPDDataLOO):
    """ArviZ's result, with where the draws came from and the Monte Carlo standard error of `elpd`."""

    judged_by: str
    mc_error: float

    def __str__(self) -> str:
        return f"{super().__str__()}\n\nJudged by {self.judged_by}, with a Monte Carlo error of {self.mc_error:.2f}."


def from_estimate(posterior: Posterior, seed: int) -> LeaveOneOut:
    """By the cheapest draws that are precise enough: weighted normal ones, a short NUTS run, or a full one."""
    responses, rng = posterior.objective.spec.responses, np.random.default_rng(seed)
    posterior.widen_rule(rng)
    z = rng.standard_normal((_NORMAL_DRAWS, posterior.size))
    log_densities, by_pattern = _evaluate(posterior, z)
    log_ratios = log_densities + (z**2).sum(axis=1) / 2
    if _is_near_the_posterior(log_ratios):
        found = from_draws(responses, by_pattern[None], log_ratios)
        if not found.warning and found.mc_error <= _MOST_MC_ERROR:
            return found
    for settings in SamplerSettings(**_SHORT_RUN), SamplerSettings():
        z = nuts(posterior, settings, rng).z
        _, by_pattern = _evaluate(posterior, z.reshape(-1, posterior.size))
        found = from_draws(responses, by_pattern.reshape(*z.shape[:2], -1))
        if found.mc_error <= _MOST_MC_ERROR:
            break
    return found


def from_draws(responses: Responses, by_pattern: np.ndarray, log_ratios: np.ndarray | None = None) -> LeaveOneOut:
    """`by_pattern` has the log-likelihoods [chain, draw, pattern] of the responses' distinct patterns.

    The draws are NUTS's, unless `log_ratios` gives each one's posterior density over that which it was drawn from.
    """
    n_chains, n_draws, _ = by_pattern.shape
    by_pattern = by_pattern.reshape(n_chains * n_draws, -1)
    is_weighted = log_ratios is not None
    if log_ratios is None:
        log_ratios = np.zeros(len(by_pattern))
    with_everyone, _ = _smoothed(log_ratios)

    # Persons with the same pattern and weight are one case.
    pattern_of, weights = responses.collapsed.pattern_of, responses.weights
    if responses.weight_kind == "frequency":
        pattern_of = np.repeat(pattern_of, np.rint(weights).astype(int))
        weights = np.ones(len(pattern_of))
    cases, case_of, counts = np.unique(
        np.column_stack([pattern_of, weights]), axis=0, return_inverse=True, return_counts=True
    )
    elpd, fitted, pareto_k = np.zeros((3, len(cases)))
    # Of each draw on the total elpd. From raw weights, since smoothing jolts each person's by more than they differ.
    influence, raw = np.zeros(len(by_pattern)), special.softmax(log_ratios)
    for case, (pattern, weight) in enumerate(cases):
        loglik = weight * by_pattern[:, int(pattern)].astype(float)
        left_out, pareto_k[case] = _smoothed(log_ratios - loglik)
        relative = np.exp(loglik - loglik.max())
        elpd[case], fitted[case] = loglik.max() + np.log([left_out @ relative, with_everyone @ relative])
        influence += counts[case] * (raw - special.softmax(log_ratios - loglik))

    mc_error = np.linalg.norm(influence)
    if not is_weighted:
        mc_error *= np.sqrt(len(influence) / array_stats.ess(influence.reshape(n_chains, n_draws), method="mean"))
    good_k = min(1 - 1 / np.log10(len(by_pattern)), _GOOD_K)
    persons = {"person": responses.one_row_each().person_labels}
    return LeaveOneOut(
        elpd=float(elpd @ counts),
        se=float(np.sqrt(len(case_of) * elpd[case_of].var(ddof=1))),
        p=float((fitted - elpd) @ counts),
        n_samples=len(by_pattern),
        n_data_points=len(case_of),
        scale="log",
        warning=bool((pareto_k > good_k).any()),
        good_k=good_k,
        elpd_i=xr.DataArray(elpd[case_of], persons, name="elpd_i"),
        pareto_k=xr.DataArray(pareto_k[case_of], persons, name="pareto_k"),
        approx_posterior=is_weighted,
        judged_by="importance sampling" if is_weighted else "NUTS",
        mc_error=float(mc_error),
    )


def _is_near_the_posterior(log_ratios: np.ndarray) -> bool:
    """Pareto k can't see a tail that no draw reached, but a normal that misses one has uneven weights elsewhere too."""
    if not np.isfinite(log_ratios).all():
        return False
    weights, pareto_k = _smoothed(log_ratios)
    return pareto_k <= _GOOD_K and 1 / (weights @ weights) >= _LEAST_EFFECTIVE_SHARE * len(weights)


def _evaluate(posterior: Posterior, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log density at each row of `z`, and the log-likelihoods [draw, pattern]."""
    n_patterns = len(posterior.objective.spec.patterns.weights)
    require_room("The log-likelihood of each answer pattern at each draw", 4 * len(z) * n_patterns)

    def at(point: np.ndarray) -> tuple[float, np.ndarray]:
        found = posterior(point)
        return found.value, found.pointwise.astype(np.float32)

    log_densities, by_pattern = zip(*posterior.each(at, z))
    return np.array(log_densities), np.array(by_pattern)


def _smoothed(log_ratios: np.ndarray) -> tuple[np.ndarray, float]:
    """Pareto-smoothed weights that sum to 1, and their k."""
    if np.ptp(log_ratios) < 1e-4:  # as for a person with no answers or no weight; there is no tail to fit
        return special.softmax(log_ratios), 0.0
    log_weights, pareto_k = array_stats.psislw(-log_ratios)  # ArviZ negates what it is given
    return np.exp(log_weights), float(pareto_k)
