"""Accuracy, measured. Name any of these tables as arguments:

exactness, ordered_exactness, priors, intervals, laplace_intervals, checks, explicit, exported,
group_intervals, group_intervals_nuts, plausible_values
"""

import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from inputs import SIMULATED, simulate

import mirtbayes as mb
from mirtbayes.classical.rotation import procrustes
from mirtbayes.data.cells import Cells
from mirtbayes.data.spreadsheets import write_scored
from mirtbayes.families.curves import linear_curves
from mirtbayes.families.simulation import correlation_root
from mirtbayes.inference.model.specification import specify
from mirtbayes.likelihood import tuning
from mirtbayes.likelihood.rules import choose_rule
from mirtbayes.likelihood.tuning import allowed_error
from mirtbayes.studies.cell import Cell
from mirtbayes.studies.samples import draw_sample

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import reference  # noqa: E402
from support import answers, items, ordered_items  # noqa: E402


def _stricter_error(n_dims: int, size: float) -> float:
    return allowed_error(n_dims, size) / 4


def exactness() -> pd.DataFrame:
    """The reported log-likelihood against the tests' own integration, and against a finer, longer run."""
    rows = []
    # items, true dimensions, fitted dimensions, slope, guessing, missing
    for case in (
        (48, 3, 3, 1.6, 0, 0),
        (48, 3, 5, 1.6, 0, 0),
        (80, 3, 3, 3, 0.25, 0.15),
        (80, 5, 5, 3, 0.25, 0.15),
        (80, 10, 10, 3, 0.25, 0.15),
    ):
        n_items, true_dims, n_dims, slope, guessing, missing = case
        table = answers(n_items, true_dims, 2000, slope, guessing, missing, seed=77)
        fit = mb.fit(table, n_dims, guessing)
        curves = reference.logistic(fit.slopes, fit.intercepts, guessing)
        if n_dims <= 3:
            exact, noise = reference.by_trapezoids(table, curves, n_dims), 0.0
        else:
            one, two = (reference.by_importance_sampling(table, curves, n_dims, 2**14, seed) for seed in (0, 1))
            exact, noise = np.logaddexp(one, two) - np.log(2), np.linalg.norm(one - two) / 2
        with mock.patch.multiple(tuning, FINAL_GAIN=tuning.FINAL_GAIN / 30, allowed_error=_stricter_error):
            longer = mb.fit(table, n_dims, guessing).loglik
        rows.append((*case, fit.converged, fit.loglik - exact.sum(), noise, longer - fit.loglik))
        print(rows[-1], file=sys.stderr)
    names = "items true_k k slope guessing missing converged error checker_se longer_run"
    return pd.DataFrame(rows, columns=names.split())


def ordered_exactness() -> pd.DataFrame:
    """The same for 2000 persons on items of seven categories, whose factors correlate .5.

    Through two dimensions the error is that of the reported value. Beyond, an exact value is known only at the true
    parameters, so the error is taken there, on a rule of the level that gave the fit's reported value.
    """
    rows = []
    for family, form, usual, steep in ("logistic", "graded", 1.6, 3), ("partial_credit", "partial_credit", 1, 2):
        model = getattr(reference, form)
        cases = (30, 1, steep), (30, 2, steep), (30, 3, steep), (30, 5, usual), (40, 5, steep), (60, 10, steep)
        for n_items, n_dims, slope in cases:
            slopes, intercepts = ordered_items(n_items, n_dims, 7, slope, seed=77)
            if form == "partial_credit":
                intercepts = intercepts.cumsum(axis=1)
            table = mb.simulate(slopes, intercepts, 2000, correlation=0.5, seed=78, family=family)
            fit = mb.fit(mb.read_responses(table, ordered=True), n_dims, family=family)
            if n_dims <= 2:
                curves = model(fit.slopes, fit.intercepts)
                error = fit.loglik - reference.by_trapezoids(table, curves, n_dims, n_nodes=161).sum()
            else:
                cells = Cells(np.full(n_items, 7))
                patterns = specify(mb.Responses.of(table.to_numpy(np.int8), cells)).patterns
                uncorrelated = slopes @ correlation_root(0.5, n_dims)
                truth = linear_curves(uncorrelated, intercepts.ravel(), cells=cells, form=form)
                ours = choose_rule(truth, patterns, fit.level + 1).integrate(truth, patterns) @ patterns.weights
                error = ours - reference.simple_structure(table, slopes, intercepts, 0, 0.5, model).sum()
            rows.append((form, n_items, n_dims, slope, fit.converged, fit.integration_error, error))
            print(rows[-1], file=sys.stderr)
    return pd.DataFrame(rows, columns=["family", "items", "k", "slope", "converged", "own_estimate", "error"])


def _flat_priors(guessing: float | str) -> dict[str, object]:
    import pymc as pm

    flat = dict.fromkeys(("slopes", "intercepts"), pm.Flat.dist())
    return flat | ({"guessing": pm.Beta.dist(1, 1)} if guessing == "estimate" else {})


def priors(n_samples: int = 20, n_new: int = 100_000) -> pd.DataFrame:
    """What the priors add to maximum likelihood's log-likelihood on new persons, for a sample of the same size."""
    cases = [("guessing", k, guessing) for guessing in (0.25, "estimate") for k in (1, 2)]
    rows = {}
    for name, n_dims, guessing in [*cases, ("steep", 2, 0), ("short", 1, 0), ("few_persons", 1, 0)]:
        size, *design = SIMULATED[name]
        everyone = simulate(n_samples * size + n_new, *design)
        new = specify(mb.read_responses(everyone.iloc[-n_new:])).patterns
        gains, flat = [], _flat_priors(guessing)
        for first in range(0, n_samples * size, size):
            both = (
                mb.fit(everyone.iloc[first : first + size], n_dims, guessing, priors=given).curves
                for given in (None, flat)
            )
            ours, plain = (choose_rule(curves, new, 2).integrate(curves, new) for curves in both)
            gains.append((ours - plain) @ new.weights * size / n_new)
        rows[name, n_dims, str(guessing)] = pd.Series(gains).agg(["mean", "sem"])
    return pd.DataFrame(rows).T


def intervals(n_samples: int = 200, methods: tuple[str, ...] = ("nuts", "advi", "laplace")) -> pd.DataFrame:
    """Coverage of 90% intervals on 1000 x 16 in two dimensions, and their width against the first method's."""
    rows = []
    for seed in range(0, 3 * n_samples, 3):
        table, (slopes, intercepts) = answers(16, 2, 1000, seed=seed), items(16, 2, seed=seed)
        for method in methods:
            solution = mb.fit(table, 2, method=method, chains=1).rotate("target", np.where(slopes == 0, 0, np.nan))
            for name, truth, free in (
                ("slopes", slopes, slopes > 0),
                ("intercepts", intercepts, ...),
                ("correlation", 0.5, (0, 1)),
            ):
                low, high = solution.interval(0.9)[name].to_numpy()
                rows.append((method, name, ((low < truth) & (truth < high))[free].mean(), (high - low)[free].mean()))
    groups = pd.DataFrame(rows, columns=["method", "parameter", "coverage", "width"]).groupby(["parameter", "method"])
    table = groups.mean().assign(coverage_se=groups["coverage"].sem())
    return table.assign(width=table["width"] / table["width"].xs(methods[0], level="method"))


def laplace_intervals() -> pd.DataFrame:
    """A sample has only one correlation, so its coverage needs many samples, and the quickest method."""
    return intervals(1200, ("laplace",))


_GROUPS = Cell(link="logit", slope=1.4, slope_sd=0.25, group_gap=0.5, covariates=2)
_COEFFICIENT = 0.5 / np.sqrt(_GROUPS.covariates)  # as draw_sample makes each
_GROUP_DESIGNS = {
    "200 x 10, 2 groups": replace(_GROUPS, n_persons=200, n_items=10, groups=2),
    "300 x 12, 4 groups": replace(_GROUPS, n_persons=300, n_items=12, groups=4),
    "1000 x 20, 3 groups": replace(_GROUPS, n_persons=1000, n_items=20, groups=3),
    "300 x 8 ratings, 3 groups": replace(_GROUPS, n_persons=300, n_items=8, groups=3, categories=4),
    "800 x 30, a vertical scale of 4": replace(
        _GROUPS, n_persons=800, n_items=30, groups=4, group_gap=0.8, group_items="vertical"
    ),
}


def _group_coverage(designs: list[str], n_samples: int, **method: Any) -> pd.DataFrame:
    """Coverage of 90% intervals, in one dimension. A sample's intervals go together, so the SE is over samples."""
    rows = []
    for number, design in enumerate(designs):
        cell = _GROUP_DESIGNS[design]
        truths = {"group_means": cell.group_gap * np.arange(1, cell.groups), "coefficients": _COEFFICIENT}
        for seed in range(n_samples):
            responses = draw_sample(cell, np.random.default_rng([15, number, seed])).responses
            posterior = mb.fit(responses, 1, seed=seed, **method).idata["posterior"]
            for name, truth in truths.items():
                low, high = np.quantile(posterior[name].to_numpy()[..., 0], [0.05, 0.95], axis=(0, 1))
                facts = name, len(low), ((low < truth) & (truth < high)).mean(), (truth > high).mean()
                rows += [(design, *facts), ("all", *facts)]
    table = pd.DataFrame(rows, columns=["design", "parameter", "intervals", "coverage", "too_low"])
    return table.groupby(["parameter", "design"]).agg(
        intervals=("intervals", "sum"),
        coverage=("coverage", "mean"),
        se=("coverage", "sem"),
        too_low=("too_low", "mean"),
    )


def group_intervals() -> pd.DataFrame:
    return _group_coverage(list(_GROUP_DESIGNS), 100, method="laplace")


def group_intervals_nuts() -> pd.DataFrame:
    return _group_coverage(["300 x 12, 4 groups"], 16, method="nuts", chains=1, draws=300, tune=100)


def plausible_values(n_samples: int = 60) -> pd.DataFrame:
    """A gap of .5 SD between two groups of 500 on 10 items, and the SD within them, by each kind of score."""
    cell, rows = replace(_GROUPS, n_persons=1000, n_items=10, groups=2, covariates=0), []
    for seed in range(n_samples):
        responses = draw_sample(cell, np.random.default_rng([16, seed])).responses
        fit, is_second = mb.fit(responses, 1), responses.background.group == 1
        for kind, scores in {
            "plausible values": fit.plausible_values(seed=seed),
            "EAP, with groups": fit.scores()["score"],
            "EAP, without": mb.fit(responses.values, 1).scores()["score"],
        }.items():
            draws = scores.to_numpy().reshape(-1, cell.n_persons)
            first, second = draws[:, ~is_second], draws[:, is_second]
            gap, sd = second.mean() - first.mean(), np.sqrt((first.var() + second.var()) / 2)
            rows.append((kind, gap, sd, gap / sd))
    return pd.DataFrame(rows, columns=["kind", "gap", "sd", "gap_in_sds"]).groupby("kind").agg(["mean", "sem"])


def checks(n_samples: int = 20) -> pd.DataFrame:
    """On 1500 x 20 in two dimensions correlated .5: how often SGDDM rejects, and LOO prefers, each model."""
    rows = []
    for seed in range(0, 3 * n_samples, 3):
        fits = {k: mb.fit(answers(20, 2, 1500, seed=seed), k, method="laplace") for k in (1, 2)}
        best = mb.compare({str(k): fit for k, fit in fits.items()}).index[0]
        rows += [(k, mb.predictive_check(fit).p_values["sgddm"] < 0.05, best == str(k)) for k, fit in fits.items()]
    return pd.DataFrame(rows, columns=["k", "sgddm_rejects", "loo_prefers"]).groupby("k").sum().assign(of=n_samples)


def explicit() -> pd.DataFrame:
    """Our posterior against PyMC with an ability for each person, on 600 x 12 in two dimensions."""
    import pymc as pm

    table = answers(12, 2, 600)
    fit = mb.fit(table, 2, method="nuts")
    with pm.Model():
        slopes, intercepts = pm.Normal("slopes", 0, 3, shape=(12, 2)), pm.Normal("intercepts", 0, 6, shape=12)
        pm.Bernoulli("y", logit_p=pm.Normal("theta", shape=(600, 2)) @ slopes.T + intercepts, observed=table.to_numpy())
        theirs = pm.sample(3000, chains=2, random_seed=0, progressbar=False, var_names=["slopes", "intercepts"])[
            "posterior"
        ]
    rows = {}
    for name in "slopes", "intercepts":
        ours, other = fit.idata["posterior"][name].to_numpy(), theirs[name].to_numpy()
        other = other @ procrustes(other, fit.slopes.to_numpy()) if name == "slopes" else other
        spread = other.std(axis=(0, 1))
        gaps, ratios = (ours.mean(axis=(0, 1)) - other.mean(axis=(0, 1))) / spread, ours.std(axis=(0, 1)) / spread
        rows[name] = {"largest gap in SDs": np.abs(gaps).max(), "least SD ratio": ratios.min(), "most": ratios.max()}
    return pd.DataFrame(rows).T


def exported(n_persons: int = 600) -> pd.DataFrame:
    """R mirt's scores from the exported parameters alone, less ours, in thousandths of a standard deviation.

    The test has two correlated factors, guessing, items of four categories, a testlet, gaps and two groups.
    """
    rng, rows = np.random.default_rng(0), {}
    slopes, intercepts = ordered_items(16, 2, [2] * 8 + [4] * 8)
    in_testlet, group = np.isin(range(16), [0, 1, 8, 9]), rng.choice(["north", "south"], n_persons)
    abilities = rng.standard_normal((n_persons, 2)) @ correlation_root(0.5, 2).T
    abilities[group == "south"] = 0.5 + 1.2 * abilities[group == "south"]
    sums = abilities @ slopes.T + 1.2 * rng.standard_normal((n_persons, 1)) * in_testlet
    table = ((sums + rng.logistic(size=sums.shape))[:, :, None] + intercepts > 0).sum(axis=2).astype(float)
    table[:, :8][rng.random((n_persons, 8)) < 0.2] = 1
    table[rng.random(table.shape) < 0.1] = np.nan
    data = mb.read_responses(table, ordered=True, group=group)
    for family in "logistic", "partial_credit":
        fit = mb.fit(data, 2, "estimate", family=family, testlets={"passage": np.array(data.items)[in_testlet]})
        with tempfile.TemporaryDirectory() as folder:
            files = fit.write_parameters(f"{folder}/items.csv"), write_scored(fit.responses, Path(folder, "scored.csv"))
            script = Path(__file__).with_name("rescore.R")
            subprocess.run(["Rscript", script, *files, "group", f"{folder}/scores.csv"], check=True)
            theirs = pd.read_csv(f"{folder}/scores.csv").to_numpy()
        ours = fit.scores()
        gaps = 1000 * np.abs(theirs - np.hstack([ours["score"], ours["sd"]]))
        rows[fit.model_name] = {"largest gap in scores": gaps[:, :2].max(), "in SDs": gaps[:, 2:].max()}
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    tasks = exactness, ordered_exactness, priors, intervals, laplace_intervals, checks, explicit, exported
    studies = {task.__name__: task for task in (*tasks, group_intervals, group_intervals_nuts, plausible_values)}
    for name in sys.argv[1:]:
        print(studies[name]().round(3).to_string(), flush=True)
