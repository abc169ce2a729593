"""Groups and covariates, against an integral that shares no code with the package, and against R mirt."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import reference
from normal_ogive import NormalOgive
from scipy import special
from support import ordered_items, peer_values, shared

import mirtbayes as mb
from mirtbayes.inference.model.objective import Objective
from mirtbayes.likelihood.personal_rule import PersonalRule
from mirtbayes.likelihood.rules import choose_rule
from mirtbayes.studies.cell import Cell
from mirtbayes.studies.samples import draw_sample

USUAL = Cell(link="logit", slope=1.4, slope_sd=0.2, correlation=".4", item_order="interleaved")


def drawn(seed=0, **changes):
    return draw_sample(replace(USUAL, **changes), np.random.default_rng(seed)).responses


def words(result):
    return " ".join(str(result).split())


def three_groups(n_dims, n_persons=450):
    """Mixed items, and a covariate in large units."""
    rng = np.random.default_rng(n_dims)
    slopes, intercepts = ordered_items(8, n_dims, [2, 2, 3, 4] * 2)
    group, income = rng.integers(3, size=n_persons), rng.choice([10_000, 30_000, 80_000], n_persons)
    theta = rng.standard_normal((n_persons, n_dims)) * np.array([1, 0.7, 1.4])[group, None]
    theta += (np.array([0, 1, -0.8])[group] + (income - 40_000) / 60_000)[:, None]
    chances = reference.graded(slopes, intercepts)(theta)
    answers = (chances.cumsum(axis=2) < rng.random((n_persons, 8, 1))).sum(axis=2)
    return mb.read_responses(answers, ordered=True, group=group, covariates={"income": income})


def by_reference(fit, model=reference.graded):
    """Each stratum's abilities are a linear function of standard normal ones."""
    background, population = fit.responses.background, fit.population
    items, total = model(fit.slopes, fit.intercepts), 0
    for key in np.unique(background.keys, axis=0):
        group = int(key[-1])
        mean = population["means"].values[group] + key[:-1] @ population["coefficients"].values
        root = np.linalg.cholesky(population["covariances"].values[group])
        answers = fit.responses.values[(background.keys == key).all(axis=1)]
        total += reference.by_trapezoids(answers, lambda z, m=mean, r=root: items(m + z @ r.T), fit.n_dims, 61, 7).sum()
    return total


@pytest.mark.parametrize(("n_dims", "family"), [(1, "logistic"), (2, "logistic"), (1, "partial_credit"), (1, "rasch")])
@pytest.mark.usefixtures("interpreted")
def test_the_likelihood_matches_an_independent_integral(n_dims, family):
    fit = mb.fit(three_groups(n_dims), n_dims, family=family)
    model = reference.graded if family == "logistic" else reference.partial_credit
    assert fit.converged
    assert fit.loglik == pytest.approx(by_reference(fit, model), abs=0.05)
    personal = PersonalRule(2048, fit.rule(1).testlets).integrate(fit.curves, fit.spec.patterns)
    assert personal @ fit.spec.patterns.weights == pytest.approx(fit.loglik, abs=0.1)


def test_the_gradient_is_that_of_the_value_under_either_rule():
    fit = mb.fit(three_groups(2), 2, guessing="estimate", testlets={"task": ["item1", "item2", "item5"]})
    objective, rng = Objective(fit.spec, 2), np.random.default_rng(0)
    x = objective.unconstrain(fit.values) + rng.normal(0, 0.15, objective.size)
    np.testing.assert_allclose(objective.unconstrain(objective.constrain(x)), x, atol=1e-9)
    lattice = choose_rule(objective.curves(objective.constrain(x)), fit.spec.patterns, 2)
    gradient = objective(x, lattice).gradient
    for name in "group_means", "group_log_spreads", "coefficients", "local_slopes":
        step = np.zeros(objective.size)
        step[objective.spans[name]] = 0.003 * rng.standard_normal(step[objective.spans[name]].shape)
        difference = objective(x + step, lattice).value - objective(x - step, lattice).value
        assert 2 * gradient @ step == pytest.approx(difference, abs=0.003)
    np.testing.assert_allclose(objective(x, PersonalRule(8192, lattice.testlets)).gradient, gradient, atol=0.15)


def test_fims_agrees_with_r_mirt():
    path, groups = shared("data/fims.csv"), peer_values("fims_groups_equal_items")
    fit = mb.fit(mb.read_responses(path, drop="SEX", group="country"))
    # R's grid ends at 6, which cuts off some of the second country.
    assert 0 < fit.loglik - groups["loglik"] < 0.6
    assert fit.population["means"].values[1, 0] == pytest.approx(groups["mean_2"], abs=0.02)
    assert fit.population["covariances"].values[1, 0, 0] == pytest.approx(groups["variance_2"], abs=0.06)
    assert fit.n_params == 30
    fit, regression = mb.fit(path, covariates=["country", "SEX"]), peer_values("fims_regression")
    assert fit.loglik == pytest.approx(regression["loglik"], abs=0.02)
    expected = [regression["coefficients"][name] for name in ("country2", "SEX2")]
    np.testing.assert_allclose(fit.population["coefficients"].values[:, 0], expected, atol=0.002)


def test_a_long_vertical_scale_is_not_shrunk_and_any_grade_can_be_the_reference():
    data = drawn(n_items=180, n_persons=8000, groups=8, group_gap=1.2, group_items="vertical")
    fit = mb.fit(data)
    np.testing.assert_allclose(fit.population["means"][:, 0], 1.2 * np.arange(8), rtol=0.1, atol=0.1)
    from_the_top = mb.fit(replace(data, background=replace(data.background, group=7 - data.background.group)))
    assert from_the_top.loglik == pytest.approx(fit.loglik, abs=0.25)  # the groups' own priors are about the reference


@pytest.mark.parametrize("method", ["laplace", "advi", "nuts"])
def test_each_method_finds_the_same_population(method):
    data = three_groups(1)
    mode = mb.fit(data).population
    fit = mb.fit(data, method=method, draws=200, tune=100, chains=2, log_likelihood=True, predictive=True)
    for name in "means", "coefficients":
        assert (abs(fit.population[name] - mode[name]) <= 0.6 * fit.population[f"{name}_sd"]).all()
    assert fit.idata["posterior"]["coefficients"]["term"].values.tolist() == ["income"]
    assert 0.01 < mb.predictive_check(fit, 50).p_values["sgddm"] < 0.99


def test_draws_in_two_dimensions_turn_with_their_slopes():
    fit = mb.fit(three_groups(2, 1500), 2, method="laplace", draws=60)
    rule, patterns = fit.rule(2), fit.spec.patterns
    falls = [fit.loglik - rule.integrate(curves, patterns) @ patterns.weights for curves in fit.draws()]
    assert np.median(falls) == pytest.approx(fit.n_params / 2, rel=0.25)


@pytest.mark.usefixtures("interpreted")
def test_a_prior_of_the_users_is_on_the_coefficients_in_their_own_units():
    data, priors = three_groups(1), {"coefficients": pm.Normal.dist(1e-5, 1e-7)}
    fit = mb.fit(data, priors=priors)
    assert fit.population["coefficients"].item() == pytest.approx(1e-5, rel=0.02)
    assert fit.slopes.min() > 0


def test_the_users_model_has_the_same_density_and_draws_grouped_answers():
    data = three_groups(1)
    model, fit = mb.build_model(data), mb.fit(data)
    at_mode = pm.do(model, {rv.name: fit.values[rv.name] for rv in model.free_RVs})
    assert at_mode.compile_logp(mode="FAST_COMPILE")({}) == pytest.approx(fit.loglik, abs=0.02)
    totals = pm.draw(at_mode["responses"], 20, random_seed=0, mode="FAST_COMPILE").sum(axis=2).mean(axis=0)
    by_group = pd.DataFrame({"drawn": totals, "seen": data.values.sum(axis=1)}).groupby(data.background.group).mean()
    np.testing.assert_allclose(by_group["drawn"], by_group["seen"], atol=0.4)


@pytest.mark.usefixtures("interpreted")
def test_a_family_without_kernels_takes_groups():
    data = drawn(n_items=12, n_persons=3000, groups=2, group_gap=1, link="probit", slope=0.9)
    fit = mb.fit(data, family=NormalOgive())
    assert fit.population["means"].values[1, 0] == pytest.approx(1, abs=0.12)

    def model(slopes, intercepts):
        return lambda theta: special.ndtr((theta @ slopes.values.T + intercepts.values) / 1.702)

    assert fit.loglik == pytest.approx(by_reference(fit, model), abs=0.05)


def test_plausible_values_recover_what_scores_shrink():
    data = drawn(n_items=6, n_persons=20_000, groups=2, group_gap=0.8)
    fit, second = mb.fit(data), data.background.group == 1
    values = fit.plausible_values(3).values[:, :, 0]
    assert values[:, second].mean() - values[:, ~second].mean() == pytest.approx(0.8, abs=0.05)
    assert values[:, ~second].std() == pytest.approx(1, abs=0.02)
    assert len(np.unique(values)) > 0.3 * values.size
    scores = mb.fit(replace(data, background=None)).scores()["score"].values[:, 0]
    assert scores[second].mean() - scores[~second].mean() < 0.55


@pytest.mark.parametrize("n_dims", [1, 2])
@pytest.mark.parametrize("model_groups", ["declared", "none"])
def test_a_vertical_scale_has_its_own_number_of_dimensions(n_dims, model_groups):
    sizes = {"n_items": 60, "n_persons": 2000, "n_dims": n_dims, "model_groups": model_groups}
    data = drawn(groups=5, group_gap=1.2, group_items="vertical", **sizes)
    result = mb.assess(data, guessing=0)
    np.testing.assert_allclose(result.scores(data=data)["score"], result.scores()["score"], atol=1e-3)
    assert (result.n_dims, result.n_major) == (n_dims, n_dims)
    assert result.booklets_as_groups == (model_groups == "none") == ("each booklet is taken" in words(result))


def test_countries_that_differ_in_difficulties_get_no_dimension_for_it():
    result = mb.assess(drawn(n_items=20, n_persons=2000, groups=2, group_gap=0.3, item_shift_sd=0.8), guessing=0)
    assert (result.n_dims, result.n_major, result.testlets) == (1, 1, {})
    assert result.table.loc[1, "next_dim"] == "groups"
    assert "Some items differ in difficulty from one group to another" in words(result)


def test_such_differences_do_not_hide_a_second_score():
    data = drawn(n_items=24, n_persons=2000, n_dims=2, groups=2, group_gap=0.3, item_shift_sd=0.8)
    result = mb.assess(data, guessing=0)
    assert (result.n_dims, result.n_major) == (2, 2)
    assert sorted(result.table["next_dim"][:2]) == ["groups", "major"]
    assert {data.items[::2], data.items[1::2]} == set(result.advice.scores.values())


def test_a_multistage_test_stays_one_population():
    rng = np.random.default_rng(0)
    slopes, difficulties = rng.uniform(1, 1.8, 48), np.repeat([0, -1.2, 0, 1.2], 12) + rng.normal(0, 0.4, 48)
    table = mb.simulate(slopes, -slopes * difficulties, 6000)
    module = 1 + np.digitize(table.iloc[:, :12].sum(axis=1), [4.5, 7.5])
    stage = np.repeat(np.arange(4), 12)
    result = mb.assess(table.where((stage == 0) | (stage == module[:, None])), guessing=0)
    assert (result.n_dims, result.booklets_as_groups) == (1, False)
    assert result.fit.slopes.values[:, 0].mean() == pytest.approx(slopes.mean(), rel=0.04)
