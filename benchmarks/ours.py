"""One timing of mirtbayes, from a table in memory, with compiled code warm."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from inputs import flat_priors, testlets_of
from timing import best_time, orders, report

import mirtbayes as mb
from mirtbayes import fit_statistics

task, path, n_dims, guessing = orders()
priors = None
if task == "no_priors":
    task, priors = "fit", flat_priors(guessing)


def prepared(data: pd.DataFrame, n_dims: int) -> Callable[[], Any]:
    fit = partial(mb.fit, data, n_dims, guessing, priors=priors)
    if task in ("graded", "partial_credit"):
        family = "logistic" if task == "graded" else task
        return lambda: mb.fit(mb.read_responses(data, ordered=True), n_dims, family=family)
    if task == "graded_nuts":
        return lambda: mb.fit(mb.read_responses(data, ordered=True), n_dims, method="nuts")
    if task == "polychoric":
        return lambda: mb.polychoric(mb.read_responses(data, ordered=True))
    if task == "bifactor":
        return partial(fit, testlets=testlets_of(list(data.columns)))
    if task in ("laplace", "advi", "nuts"):
        return partial(fit, method=task)
    if task in ("minres", "wls", "wlsmv", "noharm"):
        return partial(mb.factor_analysis, data, n_dims, task)
    if task in ("rasch", "confirmatory"):
        pattern = np.eye(n_dims)[np.arange(data.shape[1]) % n_dims]
        return partial(fit, family="rasch" if task == "rasch" else mb.Confirmatory(pattern))
    if task in ("varimax", "promax", "oblimin", "geomin"):
        return partial(fit().rotate, task)
    if task in ("scores", "check"):
        return fit().scores if task == "scores" else partial(mb.predictive_check, fit())
    if task == "new_scores":
        return partial(mb.fit(data.iloc[:2000], n_dims).scores, data=data)
    if task in ("m2", "s_x2"):  # not through the fit, which would remember the answer
        statistic = fit_statistics.goodness if task == "m2" else fit_statistics.item_fit
        return partial(statistic, mb.fit(mb.read_responses(data, ordered=True), n_dims))
    if task == "detect":
        return partial(mb.detect, data, testlets_of(list(data.columns)))
    if task == "simulate":
        fitted = fit()
        return partial(mb.simulate, fitted.slopes.to_numpy(), fitted.intercepts.to_numpy(), len(data))
    if task in ("indices", "report"):
        facts, page = vars(mb.assess(data, check=False)), Path(path).with_suffix(".html")
        return lambda: mb.Result(**facts).indices if task == "indices" else mb.Result(**facts).report(page)
    return {
        "fit": fit,
        "assess": partial(mb.assess, data),
        "assess_fits": partial(mb.assess, data, guessing=0, check=False),
        "tetrachoric": partial(mb.tetrachoric, data),
        "parallel": partial(mb.parallel_analysis, data, n_samples=20),
        "read": partial(mb.read_responses, path),
    }[task]


# Warmed on other data, and another pattern.
warming = mb.simulate([1.5] * 12, 0, 300) if task in ("bifactor", "detect") else mb.example()
prepared(warming, n_dims if task == "confirmatory" else 1)()
dtype = np.int8 if "million" in path else np.float32
table = None if task == "read" else pd.read_csv(path, dtype=dtype)
seconds, result = best_time(prepared(table, n_dims))
if task in ("fit", "graded", "partial_credit", "bifactor"):
    report(
        seconds=seconds,
        loglik=result.loglik,
        slopes=result.slopes,
        intercepts=result.intercepts,
        guessing=result.guessing,
        testlet_slopes=result.curves.testlet_slopes,
    )
elif task in ("nuts", "graded_nuts"):
    import arviz as az

    summary = az.summary(result.idata, round_to="none")
    divergences = int(result.idata["sample_stats"]["diverging"].sum())
    report(seconds=seconds, ess=summary["ess_bulk"].min(), rhat=summary["r_hat"].max(), divergences=divergences)
else:
    report(seconds=seconds)
