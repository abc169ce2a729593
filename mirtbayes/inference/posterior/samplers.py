"""Laplace, ADVI and NUTS. Each turns a `Posterior` into a `Sample`."""

import importlib
import multiprocessing
from collections.abc import Callable
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from mirtbayes.inference.mode.quasi_newton import LBFGS
from mirtbayes.inference.model.objective import Evaluation
from mirtbayes.inference.posterior.coordinates import Posterior, Sample
from mirtbayes.runtime.processes import process_map
from mirtbayes.runtime.progress import part
from mirtbayes.runtime.threads import single_thread

_ELBO_DRAWS = 64
_DEEPEST_TREE = 7  # a well-identified model needs 3 or 4; the cap lets an overfitted one end
# Any one item of a weak testlet may have the large slope. Only long paths get from one such case to the next.
_SHALLOWEST_TREE_WITH_TESTLETS = 5
# These paths are exact on a standard normal, and take half the steps near one. Far from one they diverge more often.
# Steps longer than the cap would jump to the mirror image of a draw, and leave the tails unexplored.
_NORMAL_PATHS = {"exact_normal_trajectory": True, "max_step_size": 1.2}


@dataclass(frozen=True)
class SamplerSettings:
    draws: int = 1000
    tune: int = 200
    chains: int = 4


def laplace(posterior: Posterior, settings: SamplerSettings, rng: np.random.Generator) -> Sample:
    return Sample(_standard_normal(settings.draws, posterior.size, rng), np.zeros(posterior.size), posterior.is_peaked)


def _standard_normal(n_draws: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """One chain. Given draws enough, its covariance is made exact, so standard errors carry no sampling noise."""
    z = rng.standard_normal((n_draws, size))
    if n_draws >= 2 * size:
        z -= np.full(n_draws, 1 / n_draws).dot(z)
        sizes, axes = np.linalg.eigh(z.T.dot(z) / n_draws)
        z = z.dot((axes / np.sqrt(sizes)).dot(axes.T))
    return z[None]


def advi(posterior: Posterior, settings: SamplerSettings, rng: np.random.Generator) -> Sample:
    """A normal with Laplace's correlations and its own mean and scales.

    The ELBO is averaged over fixed draws, which makes it a smooth function with a plain stopping rule.
    """
    posterior.widen_rule(rng)
    half = rng.standard_normal((_ELBO_DRAWS // 2, posterior.size))
    noise = np.concatenate([half, -half]) / np.sqrt((half**2).mean(axis=0))

    def elbo(parameters: np.ndarray) -> Evaluation:
        mean, log_scale = np.split(parameters, 2)
        offsets = noise * np.exp(log_scale)
        values, gradients = zip(*(found[:2] for found in posterior.each(posterior, mean + offsets)))
        by_log_scale = (np.array(gradients) * offsets).mean(axis=0) + 1
        return Evaluation(
            np.mean(values) + log_scale.sum(), np.append(np.mean(gradients, axis=0), by_log_scale), np.empty(0)
        )

    optimiser = LBFGS(np.zeros(2 * posterior.size))
    optimiser.aim_at(elbo, noise=0.5 if posterior.rule.n_points else 0.005)
    scales = np.repeat([1.0, 0.5], posterior.size)
    converged = optimiser.run(lambda gradient: scales * gradient, tolerance=0.02, n_steps=100)
    mean, log_scale = np.split(optimiser.x, 2)
    return Sample(mean + np.exp(log_scale) * _standard_normal(settings.draws, posterior.size, rng), mean, converged)


def nuts(posterior: Posterior, settings: SamplerSettings, rng: np.random.Generator) -> Sample:
    """Each chain has its own seed, so the draws don't depend on the number of cores."""
    importlib.import_module("nutpie")  # once, and not in every worker
    posterior.widen_rule(rng)
    seeds = rng.integers(2**31, size=settings.chains).tolist()
    paths = _NORMAL_PATHS if posterior.is_nearly_normal(rng) else {}
    n_finished = multiprocessing.RawArray("q", settings.chains)

    def run(chain: int) -> xr.Dataset:
        return _chain(posterior, settings, paths, seeds[chain], partial(n_finished.__setitem__, chain))

    with part("sampling") as progress:
        progress.follow(lambda: sum(n_finished), settings.chains * (settings.tune + settings.draws), "draws")
        chains = xr.concat(process_map(run, range(settings.chains)), "chain")
    chains = chains.assign_coords(chain=np.arange(settings.chains))
    return Sample(chains["z"].to_numpy(), None, True, chains.drop_dims("coordinate"))


def _chain(
    posterior: Posterior, settings: SamplerSettings, paths: dict[str, Any], seed: int, count: Callable[[int], None]
) -> xr.Dataset:
    """The draws, as ``z``, and the sampler's statistics. `count` is told how many draws are finished."""
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    with single_thread():
        context = copy_context()  # nutpie calls back from a thread of its own
    model = from_pyfunc(
        posterior.size,
        lambda: lambda z: context.run(posterior, z)[:2],
        lambda *seeds: lambda z: {"z": z.copy()},
        [np.dtype(float)],
        [(posterior.size,)],
        ["z"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).standard_normal(posterior.size),
    )
    trace = nutpie.sample(
        model,
        draws=settings.draws,
        tune=settings.tune,
        chains=1,
        cores=1,
        seed=seed,
        maxdepth=_DEEPEST_TREE,
        mindepth=_SHALLOWEST_TREE_WITH_TESTLETS if posterior.has_loose_testlet else 0,
        save_warmup=False,
        progress_bar=False,
        progress_callback=lambda chains: count(chains[0].finished_draws),
        **paths,
    )
    z = trace["posterior"]["z"].to_numpy()
    if z.shape[:2] != (1, settings.draws) or np.isnan(z).any():
        raise KeyboardInterrupt  # nutpie answers Ctrl-C by returning what it has
    statistics = trace["sample_stats"].to_dataset().rename(depth="tree_depth", logp="lp")
    kept = statistics[["diverging", "energy", "lp", "tree_depth", "n_steps", "step_size"]].drop_attrs()
    return kept.assign(z=(("chain", "draw", "coordinate"), z))


SAMPLERS: dict[str, Callable[[Posterior, SamplerSettings, np.random.Generator], Sample]] = {
    "laplace": laplace,
    "advi": advi,
    "nuts": nuts,
}
