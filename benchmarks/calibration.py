"""Simulation-based calibration of NUTS.

Items are drawn from the prior and answers from the items, both in plain NumPy. If the sampler is right, each true
value's rank among the posterior's draws is uniform. Replications are added to a file, so a run can be resumed:

    python benchmarks/calibration.py ranks.jsonl 150 [model ...]
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pymc as pm
from scipy import special, stats

import mirtbayes as mb

MODELS = ("2PL", "2PL, log-normal slopes", "3PL", "graded", "bifactor")
N_PERSONS, N_ITEMS = 150, 6
N_RANKED, N_BINS = 39, 10
TESTLETS = {"first": ["item1", "item2", "item3"], "second": ["item4", "item5", "item6"]}
NODES = np.linspace(-5, 5, 61)

type Items = dict[str, np.ndarray]


def from_prior(model: str, rng: np.random.Generator) -> Items:
    n_steps = 2 if model == "graded" else 1
    items = {"slopes": rng.normal(0, 3, N_ITEMS), "intercepts": -np.sort(rng.normal(0, 6, (N_ITEMS, n_steps)))}
    if model == "2PL, log-normal slopes":
        items["slopes"] = rng.lognormal(0, 0.5, N_ITEMS)
    if model == "3PL":
        items["guessing"] = rng.beta(2, 5, N_ITEMS)
    if model == "bifactor":
        items["testlet_slopes"] = rng.normal(0, 3, N_ITEMS)
    return items


def options(model: str) -> dict[str, object]:
    return {
        "2PL, log-normal slopes": {"priors": {"slopes": pm.LogNormal.dist(0, 0.5)}},
        "3PL": {"guessing": "estimate"},
        "bifactor": {"testlets": TESTLETS},
    }.get(model, {})


def passing(items: Items, general: np.ndarray, specific: np.ndarray) -> np.ndarray:
    """[..., item, step], from abilities [..., item]."""
    sums = general * items["slopes"] + specific * items.get("testlet_slopes", 0)
    guessing = items.get("guessing", np.zeros(N_ITEMS))[:, None]
    return guessing + (1 - guessing) * special.expit(sums[..., None] + items["intercepts"].reshape(N_ITEMS, -1))


def usable_sample(model: str, rng: np.random.Generator) -> tuple[Items, np.ndarray]:
    """Screening would drop an unused category or a copied item. Rejecting on the answers alone keeps ranks uniform."""
    while True:
        items, abilities = from_prior(model, rng), rng.standard_normal((N_PERSONS, 3))
        chances = passing(items, abilities[:, :1], abilities[:, 1:].repeat(3, axis=1))
        answers = (rng.random((N_PERSONS, N_ITEMS, 1)) < chances).sum(axis=2)
        uses_every_category = all(len(set(column)) == chances.shape[2] + 1 for column in answers.T)
        if uses_every_category and np.abs(np.corrcoef(answers.T) - np.eye(N_ITEMS)).max() < 0.999:
            return items, answers


def loglik(items: Items, answers: np.ndarray) -> float:
    patterns, counts = np.unique(answers, axis=0, return_counts=True)
    inner = NODES if "testlet_slopes" in items else np.zeros(1)
    chances = -np.diff(passing(items, NODES[:, None, None], inner[:, None]), prepend=1, append=0)
    by_node = special.softmax(-(NODES**2) / 2)[:, None]
    for testlet in np.arange(N_ITEMS).reshape(2, 3):
        joint = chances[:, :, testlet, patterns[:, testlet]].prod(axis=3)
        by_node = by_node * (special.softmax(-(inner**2) / 2) @ joint)
    return counts @ np.log(by_node.sum(axis=0))


def quantities(items: Items, answers: np.ndarray) -> dict[str, float]:
    """None depends on the sign of an ability."""
    slopes, intercepts = items["slopes"].ravel(), items["intercepts"].reshape(N_ITEMS, -1)
    items = items | {"slopes": slopes}
    found = {
        "slope's size": abs(slopes[0]),
        "slopes' product": slopes[1] * slopes[3],
        "intercept": intercepts[2, 0],
        "log-likelihood": loglik(items, answers),
    }
    if intercepts.shape[1] > 1:
        found["own"] = intercepts[4, 0] - intercepts[4, 1]
    if "guessing" in items:
        found["own"] = items["guessing"][4]
    if "testlet_slopes" in items:
        found["own"] = items["testlet_slopes"][4] * items["testlet_slopes"][5]
    return found


def replicate(model: str, number: int) -> dict[str, object]:
    truth, answers = usable_sample(model, np.random.default_rng([MODELS.index(model), number]))
    data = mb.read_responses(pd.DataFrame(answers, columns=sum(TESTLETS.values(), [])), ordered=model == "graded")
    thinning = 2 if model == "bifactor" else 5  # its paths are longer
    fit = mb.fit(data, method="nuts", seed=number, chains=1, tune=100, draws=N_RANKED * thinning, **options(model))
    posterior = {name: fit.idata["posterior"][name].to_numpy()[0, ::thinning] for name in truth}
    draws = pd.DataFrame(quantities(dict(zip(posterior, draw)), answers) for draw in zip(*posterior.values()))
    ranks = (draws < pd.Series(quantities(truth, answers))).sum()
    diverging = fit.idata["sample_stats"]["diverging"].mean().item()
    return {"model": model, "number": number, "diverging": diverging, "ranks": ranks.to_dict()}


def summary(rows: list[dict]) -> pd.DataFrame:
    """The p-value of a chi-square test that each quantity's ranks are uniform."""
    table = {}
    for model, own in pd.DataFrame(rows).groupby("model", sort=False):
        bins = pd.DataFrame(list(own["ranks"])) * N_BINS // (N_RANKED + 1)
        p_values = {name: stats.chisquare(np.bincount(bins[name], minlength=N_BINS)).pvalue for name in bins}
        table[model] = {"replications": len(own), "diverging": own["diverging"].mean()} | p_values
    return pd.DataFrame(table).T


if __name__ == "__main__":
    path = Path(sys.argv[1])
    rows = [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
    done = {(row["model"], row["number"]) for row in rows}
    for number in range(int(sys.argv[2])):
        for model in sys.argv[3:] or MODELS:
            if (model, number) not in done:
                rows.append(replicate(model, number))
                with path.open("a") as file:
                    print(json.dumps(rows[-1]), file=file)
    print(summary(rows).round(3).to_string())
