"""One timing of a Python peer."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from timing import best_time, orders, report

task, path, n_dims, guessing = orders()


def python_mirt() -> None:
    import mirt

    answers = pd.read_csv(path).fillna(-1).to_numpy(int)
    n_items = answers.shape[1]
    fit = partial(mirt.fit_mirt, answers, "3PL" if guessing else "2PL", n_dims, compute_standard_errors=False)
    if guessing and guessing != "estimate":
        fit = partial(
            fit, start_values={"guessing": np.full(n_items, guessing)}, fixed={"guessing": np.full(n_items, True)}
        )
    if task == "fit":
        seconds, found = best_time(fit)
        parameters = found.model.parameters
        slopes = parameters["discrimination"].reshape(-1, n_dims)
        report(
            seconds=seconds,
            loglik=found.log_likelihood,
            slopes=slopes,
            intercepts=-slopes.sum(axis=1) * parameters["difficulty"],
            guessing=parameters.get("guessing", np.zeros(n_items)),
        )
        return
    if task == "scores":
        work = partial(mirt.fscores, fit(), answers)
    elif task == "new_scores":
        calibrated = mirt.fit_mirt(answers[:2000], "2PL", n_dims, max_iter=20, compute_standard_errors=False)
        work = partial(mirt.fscores, calibrated, answers)
    elif task == "m2":
        work = partial(mirt.compute_m2, fit(), answers)
    elif task == "s_x2":
        work = partial(mirt.itemfit, fit(), answers, ["S_X2"])
    elif task == "laplace":
        work = lambda: mirt.draw_parameters(fit(compute_standard_errors=True), 1000)  # noqa: E731
    elif task == "rasch":
        work = partial(mirt.fit_mirt, answers, "1PL", compute_standard_errors=False)
    elif task == "confirmatory":
        factors = [f"F{k} = {', '.join(map(str, range(k, n_items + 1, n_dims)))}" for k in range(1, n_dims + 1)]
        work = partial(fit, spec="\n".join([*factors, "COV = F1*F2"]))
    else:
        work = _from_our_estimates(answers)
    report(seconds=best_time(work)[0])


def python_mirt_ordered() -> None:
    import mirt

    answers = pd.read_csv(path).fillna(-1).to_numpy(int)
    model, n_categories = {"graded": "GRM", "partial_credit": "GPCM"}[task], (answers.max(axis=0) + 1).tolist()
    seconds, found = best_time(
        partial(mirt.fit_mirt, answers, model, n_dims, n_categories, compute_standard_errors=False)
    )
    # Its parameters are in another form, so ours are read off its curves: at the origin, and a unit along each axis.
    chances = found.model.probability(np.vstack([np.zeros(n_dims), np.eye(n_dims)]))
    if task == "graded":
        below = chances.cumsum(axis=2)[:, :, :-1]
        logits = np.log((1 - below) / below)
    else:
        logits = np.log(chances[:, :, 1:] / chances[:, :, :1])
    slopes = (logits[1:, :, 0] - logits[0, :, 0]).T
    report(seconds=seconds, loglik=found.log_likelihood, slopes=slopes, intercepts=logits[0])


def python_mirt_bifactor() -> None:
    import mirt

    answers = pd.read_csv(path).to_numpy(int)
    testlet_of_item = np.arange(answers.shape[1]) // 6
    seconds, found = best_time(partial(mirt.bfactor, answers, testlet_of_item, compute_standard_errors=False))
    parameters = found.model.parameters
    report(
        seconds=seconds,
        loglik=found.log_likelihood,
        slopes=parameters["general_loadings"][:, None],
        intercepts=parameters["intercepts"],
        testlet_slopes=parameters["specific_loadings"],
    )


def _from_our_estimates(answers: np.ndarray) -> Callable[[], object]:
    """Rotation and simulation, of the same items as ours, since its own fit would take minutes."""
    import mirt
    from mirt.utils.rotation import rotate_loadings

    import mirtbayes as mb

    items = mb.fit(answers, n_dims).rotate("none")
    if task != "simulate":
        return partial(rotate_loadings, items.loadings.to_numpy(), task)
    slopes = items.slopes.to_numpy()
    difficulty = -items.intercepts.to_numpy() / slopes.sum(axis=1)
    return partial(
        mirt.simdata,
        "2PL",
        *answers.shape,
        n_factors=n_dims,
        discrimination=slopes.squeeze(),
        difficulty=difficulty,
        seed=0,
    )


def _graded_answers(answers: np.ndarray, sums: Any) -> None:
    """Only the category given is computed, where ``pm.OrderedLogistic`` would compute them all."""
    import pymc as pm
    import pytensor.tensor as pt

    n_items, n_steps = answers.shape[1], answers.max()
    start = np.tile(np.linspace(-2, 2, n_steps), (n_items, 1))
    cuts = pm.Normal("cuts", 0, 6, shape=start.shape, transform=pm.distributions.transforms.ordered, initval=start)
    intercepts = pm.Deterministic("intercepts", -cuts)
    far = np.full((n_items, 1), 50.0)
    bounds = pt.concatenate([far, intercepts, -far], axis=1).ravel()
    below = np.arange(n_items) * (n_steps + 2) + answers
    pm.Potential("answers", pt.log(pt.sigmoid(sums + bounds[below]) - pt.sigmoid(sums + bounds[below + 1])).sum())


def explicit_abilities() -> None:
    """The same priors and sampler, with an ability for each person. Compilation isn't counted."""
    import arviz as az
    import nutpie
    import pymc as pm

    answers = pd.read_csv(path).to_numpy()
    with pm.Model() as model:
        slopes = pm.Normal("slopes", 0, 3, shape=(answers.shape[1], n_dims))
        theta = pm.Normal("theta", shape=(len(answers), n_dims))
        if task == "nuts":
            intercepts = pm.Normal("intercepts", 0, 6, shape=answers.shape[1])
            pm.Bernoulli("answers", logit_p=theta @ slopes.T + intercepts, observed=answers)
        else:
            _graded_answers(answers, theta @ slopes.T)
    compiled = nutpie.compile_pymc_model(model, var_names=["slopes", "intercepts"])
    seconds, trace = best_time(
        lambda: nutpie.sample(compiled, draws=500, tune=300, chains=2, seed=0, progress_bar=False)
    )
    draws = trace["posterior"].to_dataset()[["slopes", "intercepts"]]
    # Its draws turn freely, so they are aligned first, as ours are.
    stack = draws["slopes"].to_numpy()
    left, _, right = np.linalg.svd(stack.mT @ stack[0, 0])
    summary = az.summary(draws.assign(slopes=draws["slopes"].copy(data=stack @ left @ right)), round_to="none")
    report(seconds=seconds, ess=summary["ess_bulk"].min(), rhat=summary["r_hat"].max())


{
    "graded": python_mirt_ordered,
    "partial_credit": python_mirt_ordered,
    "bifactor": python_mirt_bifactor,
    "nuts": explicit_abilities,
    "graded_nuts": explicit_abilities,
    "read": lambda: report(seconds=best_time(lambda: pd.read_csv(path))[0]),
}.get(task, python_mirt)()
