"""One timing of a Python peer."""

import numpy as np
import pandas as pd
from timing import best_time, orders, report

task, path, n_dims, _ = orders()


def python_mirt() -> None:
    import mirt

    answers = pd.read_csv(path).fillna(-1).to_numpy(int)
    seconds, fit = best_time(
        lambda: mirt.fit_mirt(answers, model="2PL", n_factors=n_dims, compute_standard_errors=False)
    )
    slopes = fit.model.parameters["discrimination"].reshape(-1, n_dims)
    report(
        seconds=seconds,
        loglik=fit.log_likelihood,
        slopes=slopes,
        intercepts=-slopes.sum(axis=1) * fit.model.parameters["difficulty"],
    )


def explicit_abilities() -> None:
    """The same priors and sampler, with an ability for each person. Compilation isn't counted."""
    import arviz as az
    import nutpie
    import pymc as pm

    answers = pd.read_csv(path).to_numpy()
    with pm.Model() as model:
        slopes = pm.Normal("slopes", 0, 3, shape=(answers.shape[1], n_dims))
        intercepts = pm.Normal("intercepts", 0, 6, shape=answers.shape[1])
        theta = pm.Normal("theta", shape=(len(answers), n_dims))
        pm.Bernoulli("answers", logit_p=theta @ slopes.T + intercepts, observed=answers)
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
    "fit": python_mirt,
    "nuts": explicit_abilities,
    "read": lambda: report(seconds=best_time(lambda: pd.read_csv(path))[0]),
}[task]()
