"""The prior alone, from the model that `build_model` returns: its draws, and its density."""

from collections.abc import Iterable, Sequence
from typing import Any

import arviz_stats
import numpy as np
import pymc as pm
from pymc.model.transform.conditioning import remove_value_transforms

from mirtbayes.data.errors import DataError
from mirtbayes.inference.model.likelihood import Values

_MODE = "FAST_COMPILE"  # these few evaluations take less time than compiling them would
_MOST_RHAT = 1.1
_IMPROPER = "Give every parameter a proper prior, or leave out add_prior."


def draw(model: pm.Model, names: Sequence[str], n_draws: int, seed: int) -> Values:
    """[draw, ...] for each of the named variables."""
    if _constraints(model):
        return _by_nuts(model, names, n_draws, seed)
    try:
        found = pm.draw([model[name] for name in names], max(n_draws, 2), random_seed=seed, mode=_MODE)
    except NotImplementedError as error:
        raise DataError(f"The prior can't be drawn from. {_IMPROPER}") from error
    return {name: array[:n_draws] for name, array in zip(names, found)}


def log_densities(model: pm.Model, draws: Iterable[Values]) -> Values:
    """[draw] for each free variable and each constraint, on the parameters' own scales."""
    model = remove_value_transforms(model)
    terms = [*model.free_RVs, *_constraints(model)]
    sums = [each.sum() for each in model.logp(terms, sum=False)]
    density = model.compile_fn(sums, inputs=model.value_vars, mode=_MODE, on_unused_input="ignore")
    by_draw = np.array([density({free.name: values[free.name] for free in model.free_RVs}) for values in draws])
    return {term.name: column for term, column in zip(terms, by_draw.T)}


def _constraints(model: pm.Model) -> list[Any]:
    """The potentials and observed variables that a prior function made. Forward sampling would ignore them."""
    return [*model.potentials, *(each for each in model.observed_RVs if each.name != "responses")]


def _by_nuts(model: pm.Model, names: Sequence[str], n_draws: int, seed: int) -> Values:
    without_responses = model.copy()
    without_responses.observed_RVs.remove(without_responses["responses"])
    found = pm.sample(
        max(n_draws, 500),
        chains=2,
        cores=1,
        model=without_responses,
        random_seed=seed,
        quiet=True,
        compute_convergence_checks=False,
    )["posterior"].to_dataset()
    with np.errstate(invalid="ignore", divide="ignore"):
        rhats = arviz_stats.rhat(found[[free.name for free in model.free_RVs]])
    if any((rhat > _MOST_RHAT).any() for rhat in rhats.values()):
        raise DataError(f"The prior has constraints, so it must be sampled, and the chains disagree. {_IMPROPER}")
    chosen = np.linspace(0, 2 * found.sizes["draw"] - 1, n_draws).astype(int)
    return {name: np.concatenate(found[name].to_numpy())[chosen] for name in names}
