"""Priors, families, items and weights, crossed: `fit` against PyMC's own routines, and the methods against each other.

Each prior compiles anew with each family, so the cells cover the factors' levels, not all of their combinations.
"""

from functools import cache

import numpy as np
import pymc as pm
import pytensor
import pytest
from normal_ogive import NormalOgive
from support import ordered_answers

import mirtbayes as mb

N_PERSONS = 400


def hierarchical(name, dims):
    return pm.Normal(name, pm.Normal("mean", 1, 1), pm.LogNormal("spread", -0.7, 0.2), dims=dims)


def with_potential(name, dims):
    slopes = pm.Normal(name, 0, 2, dims=dims)
    pm.Potential("anchor", pm.logp(pm.Normal.dist(-1, 0.1), slopes.ravel()[0]))
    return slopes


PRIORS = {
    "default": None,
    "log-normal": pm.LogNormal.dist(0, 0.5),
    "truncated": pm.TruncatedNormal.dist(1, 1, lower=0.2),
    "hierarchical": hierarchical,
    "potential": with_potential,
}
FAMILIES = {
    "logistic": {},
    "logistic, two dimensions": {"n_dims": 2},
    "3PL": {"guessing": "estimate"},
    "testlets": {"testlets": {"pair": ["item1", "item3"]}},
    "partial credit": {"family": "partial_credit"},
    "confirmatory": {"family": mb.Confirmatory(np.eye(2)[np.arange(8) % 2])},
    "own": {"family": NormalOgive()},
}
CATEGORIES = {"binary": 2, "ordered": 3, "mixed": [2, 2, 3, 4] * 2}
WEIGHTS = {"none": None, "frequency": 1 + np.arange(N_PERSONS) % 2, "sampling": np.linspace(50, 150, N_PERSONS)}
CELLS = [
    ("default", "logistic, two dimensions", "ordered", "sampling"),
    ("default", "partial credit", "mixed", "frequency"),
    ("default", "own", "binary", "none"),
    ("log-normal", "logistic", "binary", "none"),
    ("log-normal", "logistic, two dimensions", "mixed", "frequency"),
    ("log-normal", "own", "binary", "sampling"),
    ("truncated", "3PL", "mixed", "frequency"),
    ("truncated", "logistic, two dimensions", "binary", "sampling"),
    ("truncated", "partial credit", "ordered", "none"),
    ("hierarchical", "logistic", "ordered", "frequency"),
    ("hierarchical", "testlets", "mixed", "none"),
    ("default", "confirmatory", "binary", "sampling"),
    ("potential", "logistic", "mixed", "sampling"),
    ("potential", "testlets", "binary", "frequency"),
    ("potential", "confirmatory", "ordered", "none"),
]


@cache
def arguments(prior, family, items, weights):
    n_dims = 2 if family in ("logistic, two dimensions", "confirmatory") else 1
    table = ordered_answers(8, n_dims, N_PERSONS, CATEGORIES[items], 1.3, missing=0.05, correlation=0.2).to_frame()
    weighting = {} if weights == "none" else {"weights": WEIGHTS[weights], "weight_kind": weights}
    name = "path_slopes" if family == "confirmatory" else "slopes"
    priors = None if prior == "default" else {name: PRIORS[prior]}
    return {"data": mb.read_responses(table, ordered=True, **weighting), "priors": priors} | FAMILIES[family]


@cache
def sampled(*cell):
    return mb.fit(**arguments(*cell), method="nuts", chains=1, tune=100, draws=400)


@pytest.mark.filterwarnings("ignore:`find_MAP` will return")
@pytest.mark.filterwarnings("ignore:The optimizer did not converge")  # its last line search meets integration error
@pytest.mark.parametrize("cell", CELLS, ids="; ".join)
def test_the_mode_is_pymcs(cell):
    fit, model = mb.fit(**arguments(*cell)), mb.build_model(**arguments(*cell))
    assert fit.converged, fit
    elsewhere = {"intercepts": 0.7 * fit.values["intercepts"]}
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        found = pm.find_MAP(
            initvals=elsewhere, model=model, jitter=False, return_inferencedata=False, progressbar=False
        )
    if cell[:2] == ("default", "logistic, two dimensions"):
        left, _, right = np.linalg.svd(found["slopes"].T @ fit.values["slopes"])
        found["slopes"] = found["slopes"] @ left @ right
    for name, values in fit.values.items():
        np.testing.assert_allclose(values, found[name], atol=0.05, err_msg=name)


@pytest.mark.parametrize("cell", CELLS, ids="; ".join)
def test_the_methods_agree(cell):
    exact = sampled(*cell)
    for method in "map", "laplace", "advi":
        fit = mb.fit(**arguments(*cell), method=method, draws=400)
        for name in "slopes", "intercepts":
            errors = exact.standard_errors[name]
            # A mode on a bound is well over one SD from the mean.
            assert (abs(fit.parameters[name] - exact.parameters[name]) <= 2 * errors).all(), (method, name)
            if method != "map":
                assert (
                    abs(fit.idata["posterior"][name].mean(("chain", "draw")) - exact.parameters[name]) <= errors
                ).all()
                assert fit.standard_errors[name].median() == pytest.approx(errors.median(), rel=0.25), (method, name)


@pytest.mark.parametrize("cell", [CELLS[3]], ids="; ".join)
def test_the_posterior_is_pymcs(cell):
    ours = sampled(*cell)
    theirs = pm.sample(400, tune=150, chains=1, model=mb.build_model(**arguments(*cell)), random_seed=0, quiet=True)
    for name in "slopes", "intercepts":
        draws = theirs["posterior"][name].to_numpy()[0]
        assert (abs(ours.values[name] - draws.mean(axis=0)) < 0.35 * draws.std(axis=0)).all()
        np.testing.assert_allclose(ours.standard_errors[name], draws.std(axis=0), rtol=0.3)
