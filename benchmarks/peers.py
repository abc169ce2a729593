"""One timing of a Python peer."""

from functools import partial
from typing import Any

import numpy as np
from timing import TESTLET_SIZE, best_time, orders, read_input, report

task, path, n_dims, guessing = orders()
table, persons = read_input(path)
answers = table.fillna(-1).to_numpy(np.int8 if task == "assess" else int)
if task not in ("assess", "nuts", "graded_nuts"):
    import mirt


def _items_of(model: Any) -> dict[str, np.ndarray]:
    parameters = model.parameters
    slopes = parameters["discrimination"].reshape(-1, n_dims)
    intercepts = -slopes.sum(axis=1) * parameters["difficulty"]
    return {"slopes": slopes, "intercepts": intercepts, "guessing": parameters.get("guessing", 0)}


def _fit(**options: Any) -> Any:
    usual = {"model": "3PL" if guessing == "estimate" else "2PL", "compute_standard_errors": False}
    return mirt.fit_mirt(answers, n_factors=n_dims, **usual | options)


def binary() -> None:
    seconds, found = best_time(_fit)
    report(seconds=seconds, loglik=found.log_likelihood, **_items_of(found.model))


def ordered() -> None:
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


def bifactor() -> None:
    testlet_of_item = np.arange(answers.shape[1]) // TESTLET_SIZE
    seconds, found = best_time(partial(mirt.bfactor, answers, testlet_of_item, compute_standard_errors=False))
    parameters = found.model.parameters
    report(
        seconds=seconds,
        loglik=found.log_likelihood,
        slopes=parameters["general_loadings"][:, None],
        intercepts=parameters["intercepts"],
        testlet_slopes=parameters["specific_loadings"],
    )


def groups() -> None:
    """By its estimator, since ``fit_multigroup`` has only one dimension."""
    group = persons["group"].to_numpy()

    def work() -> Any:
        model = mirt.MultigroupModel(mirt.TwoParameterLogistic(answers.shape[1], n_dims), 2)
        return mirt.MultigroupEMEstimator().fit(model, [answers[group == 0], answers[group == 1]], "scalar")

    seconds, found = best_time(work)
    report(
        seconds=seconds,
        loglik=found.log_likelihood,
        person_means=np.array([each.mean for each in found.latent_distributions])[group],
        covariances=[each.cov for each in found.latent_distributions],
        **_items_of(found.model.get_group_model(0)),
    )


def other_work() -> None:
    if task == "regression":  # in two stages, on EAP scores: it has no joint fit
        work = partial(mirt.MixedEffectsIRT("2PL", persons.filter(like="x").to_numpy(float)).fit, answers)
    elif task == "new_scores":
        calibrated = mirt.fit_mirt(answers[:2000], "2PL", n_dims, max_iter=5, compute_standard_errors=False)
        work = partial(mirt.fscores, calibrated, answers)
    elif task == "m2":
        work = partial(mirt.compute_m2, _fit(), answers)
    elif task == "s_x2":
        work = partial(mirt.itemfit, _fit(), answers, ["S_X2"])
    else:
        work = {
            "laplace": lambda: mirt.draw_parameters(_fit(compute_standard_errors=True), 1000),
            "rasch": partial(_fit, model="1PL"),
        }[task]
    report(seconds=best_time(work)[0])


def earlier_release() -> None:
    import mirtbayes as mb

    assert not hasattr(mb, "polychoric"), "--release must be a tree of 0.1.0"
    mb.assess(table.iloc[:500], check=False)
    report(seconds=best_time(partial(mb.assess, table))[0])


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
    "fit": binary,
    "graded": ordered,
    "partial_credit": ordered,
    "bifactor": bifactor,
    "groups": groups,
    "assess": earlier_release,
    "nuts": explicit_abilities,
    "graded_nuts": explicit_abilities,
}.get(task, other_work)()
