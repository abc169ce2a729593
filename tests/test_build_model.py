"""PyMC's own functions on the model that users get."""

import numpy as np
import pymc as pm
import pytest
import reference
import xarray as xr
from sequential import Sequential
from support import answers, ordered_answers

import mirtbayes as mb

QUICK = {"compile_kwargs": {"mode": "FAST_COMPILE"}}  # a compilation takes seconds, and these take few evaluations
TESTLETS = {"pair": ["item1", "item3"], "triple": ["item2", "item5", "item6"]}


def ratings(categories, missing=0.1, **options):
    """Scored from 1, but for the right-or-wrong items."""
    table = ordered_answers(8, 1, 300, categories, missing=missing).to_frame()
    return mb.read_responses(table + (table.max() > 1), ordered=True, **options)


CASES = {
    "binary": lambda: {"data": answers(8, 2, 300), "n_dims": 2},
    "graded, guessing, testlets": lambda: {"data": ratings([2, 4] * 4), "guessing": "estimate", "testlets": TESTLETS},
    "partial credit, counts": lambda: {
        "data": ratings(3, missing=0, weights=np.arange(300) % 3, weight_kind="frequency"),
        "family": "partial_credit",
    },
    "own family": lambda: {"data": ratings(3), "family": Sequential()},
}


@pytest.fixture(scope="module", params=CASES)
def fit_and_model(request):
    options = CASES[request.param]()
    return mb.fit(**options), mb.build_model(**options)


def at_the_estimate(fit, n_draws=1):
    return xr.DataTree.from_dict({"posterior": fit.parameters.expand_dims(chain=[0], draw=range(n_draws))})


def test_each_person_has_a_log_likelihood(fit_and_model):
    fit, model = fit_and_model
    found = pm.compute_log_likelihood(at_the_estimate(fit), model=model, progressbar=False, **QUICK)
    by_person = found["log_likelihood"]["responses"]
    assert by_person.dims == ("chain", "draw", "person")
    assert by_person.sum() == pytest.approx(fit.loglik, abs=0.05)


def test_replicated_answers_have_the_datas_scores_gaps_and_means(fit_and_model):
    fit, model = fit_and_model
    found = pm.sample_posterior_predictive(at_the_estimate(fit, 40), model, random_seed=0, progressbar=False, **QUICK)
    observed, replicated = found["observed_data"]["responses"], found["posterior_predictive"]["responses"]
    np.testing.assert_array_equal(observed, np.asarray(fit.responses.one_row_each()))
    assert (replicated.isnull() == observed.isnull()).all()
    np.testing.assert_allclose(replicated.mean(("chain", "draw", "person")), observed.mean("person"), atol=0.04)


def test_a_copy_starts_near_the_mode(fit_and_model):
    fit, model = fit_and_model
    copy = model.copy()
    assert type(copy) is pm.Model
    loglik = copy.compile_logp(copy.observed_RVs, mode="FAST_COMPILE")(copy.initial_point())
    assert loglik == pytest.approx(fit.loglik, abs=1)


def test_prior_draws_of_graded_intercepts_are_the_priors_order_statistics():
    model = mb.build_model(ratings([2, 3] * 4))
    found = pm.sample_prior_predictive(500, model, random_seed=0, **QUICK)
    intercepts = found["prior"]["intercepts"].values.reshape(500, 4, 3)
    assert (intercepts[..., 1] > intercepts[..., 2]).all()
    np.testing.assert_allclose(intercepts.mean(axis=(0, 1)), np.array([0, 6, -6]) / np.sqrt(np.pi), atol=0.4)
    assert found["prior"]["slopes"].std() == pytest.approx(3, abs=0.1)
    assert set(np.unique(found["prior_predictive"]["responses"].fillna(1))) == {0, 1, 2, 3}


def test_parameters_can_be_set_and_other_answers_observed():
    slopes, intercepts = np.full((6, 1), 1.2), np.linspace(-1, 1, 6)
    model, other = mb.build_model(answers(6, 1, 200)), answers(6, 1, 200, seed=5)
    changed = pm.observe(pm.do(model, {"slopes": slopes}), {"responses": other.to_numpy()})
    [found] = changed.compile_logp(changed.observed_RVs, sum=False, mode="FAST_COMPILE")({"intercepts": intercepts})
    exact = reference.by_product_rule(other, reference.logistic(slopes, intercepts), 1)
    np.testing.assert_allclose(found, exact, atol=1e-3)


def test_the_gradient_holds_for_any_weighting_of_the_persons():
    table, weights = answers(6, 1, 50), np.linspace(-1, 2, 50)
    model = mb.build_model(table)
    weighted = model.logp(model.observed_RVs, sum=False)[0] @ weights
    point = model.initial_point()
    found = model.compile_fn(pm.pytensorf.gradient(weighted, model.value_vars), mode="FAST_COMPILE")(point)

    def exact(shift):
        curves = reference.logistic(point["slopes"], point["intercepts"] + shift)
        return reference.by_product_rule(table, curves, 1) @ weights

    np.testing.assert_allclose(found[6:], [(exact(h) - exact(-h)) / 2e-4 for h in 1e-4 * np.eye(6)], atol=2e-3)
