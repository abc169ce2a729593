"""The prior's groups, and the views that ArviZ's predictive plots take."""

import arviz as az
import numpy as np
import pymc as pm
import pytest
import reference
import xarray as xr
from scipy import stats
from support import answers, ordered_answers

import mirtbayes as mb

TABLE = answers(6, 1, 300, missing=0.1)


def uniformity(view):
    [pits] = az.loo_pit(view).values()
    return stats.kstest(pits, "uniform").pvalue


@pytest.fixture(scope="module")
def graded():
    data = ordered_answers(6, 1, 800, [2, 3, 4] * 2, missing=0.15)
    from_one = mb.read_responses(data.to_frame() + [0, 1, 1] * 2, ordered=True)
    return mb.fit(from_one, method="laplace", draws=300, log_likelihood=True).add_prior(400)


def test_prior_groups_follow_the_prior(graded):
    idata = graded.idata
    assert idata["prior"]["slopes"].std() == pytest.approx(3, abs=0.15)
    assert idata["prior"]["intercepts"].dims == idata["posterior"]["intercepts"].dims
    for name, sd in ("slopes", 3), ("intercepts", 6):
        expected = stats.norm.logpdf(idata["posterior"][name], 0, sd).reshape(1, 300, -1).sum(axis=2)
        np.testing.assert_allclose(idata["log_prior"][name], expected, rtol=1e-6)
    simulated, observed = idata["prior_predictive"]["responses"], idata["observed_data"]["responses"]
    assert (simulated.isnull() == observed.isnull()).all()
    np.testing.assert_allclose(simulated.mean(("chain", "draw", "person")), [0.5, 2, 2.5] * 2, atol=0.15)


def test_prior_groups_are_saved(graded, tmp_path):
    loaded = mb.load(graded.save(tmp_path / "fit.nc"))
    for group in "prior", "prior_predictive", "log_prior":
        xr.testing.assert_equal(loaded.idata[group].to_dataset(), graded.idata[group].to_dataset())
    assert loaded.view_totals()["prior_predictive"]["total score"].shape[:2] == (1, 400)


def test_sensitivity_finds_a_prior_that_fights_the_data():
    def diagnoses(priors):
        fit = mb.fit(TABLE, method="laplace", priors=priors, log_likelihood=True).add_prior(10)
        return set(az.psense_summary(fit.idata, var_names="intercepts")["diagnosis"])

    assert diagnoses(None) == {"✓"}
    assert diagnoses({"intercepts": pm.Normal.dist(3, 0.3)}) == {"potential prior-data conflict"}


def test_the_priors_draws_and_density_heed_a_potential():
    def anchored(name, dims):
        intercepts = pm.Normal(name, 0, 2, dims=dims)
        pm.Potential("anchor", pm.logp(pm.Normal.dist(1, 0.1), intercepts[0]))
        return intercepts

    idata = mb.fit(TABLE, method="laplace", draws=50, priors={"intercepts": anchored}).add_prior(500).idata
    drawn = idata["prior"]["intercepts"][0]
    np.testing.assert_allclose(drawn.std("draw"), [0.1] + [2] * 5, rtol=0.15)
    assert drawn[:, 0].mean() == pytest.approx(1, abs=0.03)
    expected = stats.norm.logpdf(idata["posterior"]["intercepts"][..., 0], 1, 0.1)
    np.testing.assert_allclose(idata["log_prior"]["anchor"], expected, atol=1e-5)


def test_a_map_has_prior_draws_and_bad_requests_are_refused():
    fit = mb.fit(TABLE, family="rasch")
    assert set(fit.add_prior(1).groups) == {"prior", "prior_predictive"}
    with pytest.raises(mb.DataError, match="n_draws"):
        fit.add_prior(0)
    with pytest.raises(mb.DataError, match="no posterior draws"):
        fit.view_totals()
    with pytest.raises(mb.DataError, match="no item 'Q9'"):
        fit.view_item("Q9")


def test_an_items_view_is_given_the_other_answers_alone(graded):
    view, answered = graded.view_item("item3"), graded.responses.observed[:, 2]
    draw = view["posterior"].isel(chain=0, draw=5)
    curves = reference.graded(draw["slopes"], graded.responses.cells.padded(draw["intercepts"].values))
    values = graded.responses.values[answered]
    whole = np.where(values < 0, np.nan, values)
    others = np.where(np.arange(6) == 2, np.nan, whole)
    expected = reference.by_product_rule(whole, curves, 1) - reference.by_product_rule(others, curves, 1)
    loglik, replicated, observed = (
        view[group]["answer to item3"] for group in ("log_likelihood", "posterior_predictive", "observed_data")
    )
    np.testing.assert_allclose(loglik[0, 5], expected, atol=0.005)
    assert (replicated == observed).mean() == pytest.approx(np.exp(loglik.values).mean(), abs=0.005)


def test_a_true_model_is_calibrated(graded):
    assert min(uniformity(graded.view_totals()), uniformity(graded.view_item("item3"))) > 0.05
    assert len(az.plot_ppc_pava(graded.view_item("item3"), data_type="ordinal").viz["figure"].item().axes) >= 3


def test_totals_show_abilities_that_are_not_normal():
    low, high = (mb.simulate([0.5] * 12, shift, 400, seed=seed) for seed, shift in enumerate([-1.5, 1.5]))
    fit = mb.fit(np.vstack([low, high]), family="rasch", method="laplace", draws=300)
    assert uniformity(fit.view_totals()) < 0.001


def test_a_view_of_a_weighted_sample_stands_for_the_population():
    population = answers(8, 1, 3000)
    totals = population.sum(axis=1)
    chance = np.where(totals > totals.median(), 0.9, 0.3)
    taken = np.random.default_rng(0).random(3000) < chance
    view = mb.fit(population[taken], method="laplace", draws=300, weights=1 / chance[taken]).view_totals()
    assert totals[taken].mean() > totals.mean() + 0.8
    assert view["observed_data"]["total score"].mean() == pytest.approx(totals.mean(), abs=0.2)
    assert uniformity(view) > 0.05
