"""From a ladder's mode to a `Fit`, by any method."""

from dataclasses import replace
from typing import Literal

import numpy as np
import xarray as xr

from mirtbayes.classical.rotation import principal_axes
from mirtbayes.data.errors import require_choice
from mirtbayes.inference.estimate import NO_MODE
from mirtbayes.inference.fit import Fit
from mirtbayes.inference.mode.ladder import Ladder
from mirtbayes.inference.mode.placing import nearest_point
from mirtbayes.inference.mode.search import Mode
from mirtbayes.inference.model.likelihood import Values
from mirtbayes.inference.model.objective import Objective
from mirtbayes.inference.posterior.coordinates import Posterior
from mirtbayes.inference.posterior.samplers import SAMPLERS, SamplerSettings
from mirtbayes.likelihood.rules import choose_rule
from mirtbayes.likelihood.tuning import allowed_error
from mirtbayes.runtime.progress import part
from mirtbayes.runtime.threads import quiet_blas

type Method = Literal["map", "laplace", "advi", "nuts"]
METHODS = ("map", *SAMPLERS)
_EMPTY_COLUMN = 0.05  # the length of a column of slopes
_STILL = 1e-9  # the SD of a parameter that is fixed


def map_fit(ladder: Ladder, n_dims: int) -> Fit:
    mode, objective = ladder.mode(n_dims), ladder.search(n_dims).objective
    values, symmetry = mode.values, objective.symmetry
    if symmetry.turns_freely:
        values = objective.constrain(symmetry.turned(objective.unconstrain(values), principal_axes(values["slopes"]).T))
    problems = []
    if not mode.converged:
        problems.append(f"{NO_MODE} (integration error {mode.integration_error:.2f}).")
    if not ladder.spec.is_built_in and (rank := _rank_of_slopes(values, n_dims)) < n_dims:
        problems.append(
            f"{NO_MODE} in {n_dims} dimensions: its slopes span only {rank}. Fit fewer, or widen the priors."
        )
    return Fit(
        ladder.spec,
        n_dims,
        "map",
        values,
        objective.dims,
        mode.loglik,
        objective.n_params,
        mode.integration_error,
        mode.level,
        tuple(problems),
        prior_fixes_axes=ladder.spec.family.rotatable and not symmetry.turns_freely,
    )


def _rank_of_slopes(values: Values, n_dims: int) -> int:
    if n_dims == 1 or np.shape(values.get("slopes", 0))[1:] != (n_dims,):
        return n_dims
    return int(np.linalg.matrix_rank(values["slopes"], tol=_EMPTY_COLUMN))


def with_posterior(fit: Fit, method: str, seed: int, settings: SamplerSettings) -> Fit:
    """`fit` is a MAP."""
    require_choice("method", method, METHODS)
    if method == "map":
        return fit
    fit.responses.require_known_weights()
    objective, patterns = Objective(fit.spec, fit.n_dims), fit.spec.patterns
    with quiet_blas(), part(f"the posterior, by {method.upper()}"):
        mode = Mode(fit.values, fit.loglik, fit.converged, fit.integration_error, fit.level)
        posterior = Posterior(objective, mode, for_nuts=method == "nuts")
        sample = SAMPLERS[method](posterior, settings, np.random.default_rng(seed))
        points = sample.z.reshape(-1, posterior.size)
        stacked = posterior.values(points)
        problems = list(fit.problems)
        if not (sample.converged and posterior.is_peaked):
            problems.append("The posterior is not a single peak, so its approximation is poor. Try fewer dimensions.")
        if method != "laplace":
            if sample.centre is None:
                means = {name: array.mean(axis=0) for name, array in stacked.items()}
                centre = objective.constrain(nearest_point(objective, means))
            else:
                centre = posterior.values(sample.centre)
            # A skewed posterior's mean can fit worse than a nested model does, so NUTS keeps the mode's log-likelihood.
            loglik = fit.loglik
            if method == "advi":
                curves = objective.curves(centre)
                rule = choose_rule(curves, patterns, posterior.level + 1)
                loglik = rule.integrate(curves, patterns) @ patterns.weights
            error = posterior.integration_error([posterior.values(z) for z in points[:: -(-len(points) // 6)]])
            if error > 3 * allowed_error(fit.n_dims, fit.responses.size):
                problems.append(f"Some draws are so steep that their log-likelihood is off by {error:.1f}.")
            fit = replace(fit, values=centre, loglik=float(loglik), integration_error=error, level=posterior.level)

    shape = sample.z.shape[:2]
    draws = fit.labelled(
        {name: array.reshape(*shape, *array.shape[1:]) for name, array in stacked.items()},
        chain=np.arange(shape[0]),
        draw=np.arange(shape[1]),
    )
    groups = {"posterior": draws}
    if sample.statistics is not None:
        groups["sample_stats"] = sample.statistics
        problems += _sampling_problems(draws, sample.statistics, fit.n_dims)
    return replace(fit, method=method, problems=tuple(problems), groups=groups)


def _sampling_problems(draws: xr.Dataset, statistics: xr.Dataset, n_dims: int) -> list[str]:
    import arviz_stats

    varies = {name: draws[name].std(("chain", "draw")).values > _STILL for name in draws}
    if not any(np.any(each) for each in varies.values()):
        return ["The sampler never moved. Give it more tuning draws."]

    def worst(found: xr.Dataset, pick: np.ufunc) -> float:
        return float(pick.reduce(np.concatenate([found[name].values[varies[name]] for name in draws])))

    problems = []
    with np.errstate(invalid="ignore", divide="ignore"):
        if draws.sizes["chain"] > 1 and not (rhat := worst(arviz_stats.rhat(draws), np.maximum)) <= 1.01:
            problems.append(f"R-hat reaches {rhat:.3f}, above 1.01: the chains disagree.")
        if not (ess := worst(arviz_stats.ess(draws), np.minimum)) >= 400:
            problems.append(f"Bulk ESS falls to {ess:.0f}, below 400.")
    if divergences := int(statistics["diverging"].sum()):
        problems.append(f"There were {divergences} divergences.")
    if n_dims > 1 and "slopes" in draws:
        last = draws["slopes"].isel(dim=-1)
        if (last.mean(("chain", "draw")) ** 2).sum() < 3 * last.var(("chain", "draw")).sum():
            problems.append(
                f"The slopes on dimension {n_dims} are mostly noise: the model is overfitted. Fit fewer dimensions."
            )
    return problems
