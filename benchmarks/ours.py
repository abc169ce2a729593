"""One timing of mirtbayes, from a table in memory, with compiled code warm."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from inputs import original_of, reading_options, testlets_of
from timing import best_time, orders, read_input, report, timed

import mirtbayes as mb
from mirtbayes import fit_statistics

task, path, n_dims, guessing = orders()


def prepared(data: pd.DataFrame, persons: pd.DataFrame) -> Callable[[], Any]:
    fit, ordered = partial(mb.fit, data, n_dims, guessing), partial(mb.read_responses, data, ordered=True)
    if task == "new_scores":
        return partial(mb.fit(data.iloc[:2000], n_dims).scores, data=data)
    if task in ("m2", "s_x2"):  # not through the fit, which would remember the answer
        statistic = fit_statistics.goodness if task == "m2" else fit_statistics.item_fit
        return partial(statistic, mb.fit(ordered(), n_dims))
    return {
        "fit": fit,
        "laplace": partial(fit, method="laplace"),
        "nuts": partial(fit, method="nuts"),
        "rasch": partial(fit, family="rasch"),
        "bifactor": partial(fit, testlets=testlets_of(list(data.columns))),
        "groups": partial(fit, group=persons.get("group")),
        "regression": partial(fit, covariates=persons.filter(like="x")),
        "graded": lambda: mb.fit(ordered(), n_dims),
        "graded_nuts": lambda: mb.fit(ordered(), n_dims, method="nuts"),
        "partial_credit": lambda: mb.fit(ordered(), n_dims, family="partial_credit"),
        "polychoric": lambda: mb.polychoric(ordered()),
        "detect": partial(mb.detect, data, testlets_of(list(data.columns))),
        "parallel": partial(mb.parallel_analysis, data, n_samples=20),
        "wlsmv": partial(mb.factor_analysis, data, n_dims, "wlsmv"),
    }[task]


def estimates_of(fit: mb.Fit) -> dict[str, Any]:
    estimates = {"loglik": fit.loglik, "slopes": fit.slopes, "intercepts": fit.intercepts, "guessing": fit.guessing}
    if task == "bifactor":
        estimates["testlet_slopes"] = fit.curves.testlet_slopes
    if population := fit.curves.population:
        estimates["person_means"] = population.means_of(fit.responses.background)
        estimates["covariances"] = population.covariances
    return estimates


def mixing_of(fit: mb.Fit) -> dict[str, Any]:
    import arviz as az

    summary = az.summary(fit.idata, round_to="none")
    divergences = int(fit.idata["sample_stats"]["diverging"].sum())
    return {"ess": summary["ess_bulk"].min(), "rhat": summary["r_hat"].max(), "divergences": divergences}


def time_one_step() -> None:
    data, persons = read_input(path)
    if task.endswith("nuts"):  # too slow to be warmed by being repeated
        few = mb.read_responses(data.iloc[:200], ordered=True)
        mb.fit(few, n_dims, method="nuts", draws=20, tune=20)
    else:
        every = len(data) // 1000 + 1
        prepared(data.iloc[::every], persons.iloc[::every])()
    seconds, result = best_time(prepared(data, persons))
    describe = mixing_of if task.endswith("nuts") else estimates_of
    report(seconds=seconds, **describe(result) if isinstance(result, mb.Fit) else {})


def time_assessment(page: Path) -> None:
    """A real file is scored within the time. The report is written once, since a result remembers its parts."""
    table = pd.read_csv(original_of(path)) if original_of(path).exists() else read_input(path)[0]
    assess = partial(mb.assess, testlets="none" if task == "assess_no_search" else "auto")
    warming = assess(mb.example())
    if task == "report":
        warming.report(page)
    seconds, result = best_time(lambda: assess(mb.read_responses(table, **reading_options(path))))
    facts = {"report_seconds": timed(partial(result.report, page))[0]} if task == "report" else {}
    report(seconds=seconds, n_dims=result.n_dims, n_major=result.n_major, **facts)


if task in ("assess", "assess_no_search", "report"):
    with TemporaryDirectory() as folder:
        time_assessment(Path(folder, "report.html"))
else:
    time_one_step()
