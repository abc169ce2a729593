import numpy as np
import pandas as pd
import pymc as pm
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize
from support import answers, items, peer_values, real_data

import mirtbayes as mb
from mirtbayes.families.curves import linear_curves
from mirtbayes.inference.mode import search
from mirtbayes.likelihood import tuning

FLAT = dict.fromkeys(["slopes", "intercepts"], pm.Normal.dist(0, 1000))


def probability(fit):
    return reference.logistic(fit.slopes, fit.intercepts, fit.guessing)


def test_lsat7_matches_r_mirt():
    # mirt(expand.table(LSAT7), 1)
    fit = mb.fit(mb.example("lsat7"))
    assert fit.converged
    assert fit.loglik == pytest.approx(-2658.805, abs=0.02)
    np.testing.assert_allclose(fit.slopes[:, 0], [0.988, 1.081, 1.707, 0.765, 0.736], atol=0.03)
    np.testing.assert_allclose(fit.intercepts, [1.856, 0.808, 1.805, 0.486, 1.854], atol=0.03)


@pytest.mark.parametrize(
    ("name", "entry", "guessing"),
    [
        ("lsat6", "dim1", 0),
        ("fims", "dim1", 0),
        ("timss2003", "dim1", 0),
        ("sat12", "dim1", 0),
        ("sat12", "dim1_guessing_0.1", 0.1),
    ],
)
def test_real_data_match_r_mirt(name, entry, guessing):
    fit, peer = mb.fit(real_data(name), guessing=guessing), peer_values(name)[entry]
    assert fit.loglik == pytest.approx(peer["loglik"], abs=0.15)
    # All that separates the estimates is the prior's pull: without it they are the same.
    flat = mb.fit(real_data(name), guessing=guessing, priors=FLAT)
    assert flat.loglik == pytest.approx(peer["loglik"], abs=0.02)
    np.testing.assert_allclose(flat.slopes[:, 0], peer["a"], atol=0.01, rtol=0.01)
    np.testing.assert_allclose(flat.intercepts, peer["d"], atol=0.01, rtol=0.01)


def test_the_mode_is_that_of_an_independent_optimiser():
    table = answers(7, 2, 400, guessing=0.1, missing=0.1)
    fit = mb.fit(table, 2, guessing=0.1)

    def negative_log_posterior(x):
        value = reference.by_product_rule(table, reference.logistic(x[:14].reshape(7, 2), x[14:], 0.1), 2, 25).sum()
        return (x[:14] ** 2).sum() / 18 + (x[14:] ** 2).sum() / 72 - value

    ours = np.append(fit.slopes, fit.intercepts)
    assert optimize.minimize(negative_log_posterior, ours, tol=0.01).fun == pytest.approx(
        negative_log_posterior(ours), abs=0.02
    )


def test_reported_loglik_is_exact_with_steep_items_guessing_and_gaps():
    table = answers(80, 2, 2000, slope=3, guessing=0.25, missing=0.15)
    fit = mb.fit(table, 2, guessing=0.25)
    assert fit.converged
    assert fit.loglik == pytest.approx(reference.by_product_rule(table, probability(fit), 2, 151).sum(), abs=0.05)


def test_six_dimensions_match_importance_sampling():
    table = answers(24, 6, 300, slope=2, correlation=0.2)
    fit = mb.fit(table, 6)
    assert fit.converged
    assert fit.loglik == pytest.approx(reference.by_importance_sampling(table, probability(fit), 6).sum(), abs=1)


def test_a_finer_and_longer_run_gains_little(monkeypatch):
    table = answers(48, 3, 2000, seed=11)
    usual = mb.fit(table, 4)
    monkeypatch.setattr(tuning, "FINAL_GAIN", 1e-6)
    monkeypatch.setattr(tuning, "allowed_error", lambda *_: 0.02)
    assert mb.fit(table, 4).loglik == pytest.approx(usual.loglik, abs=0.25)


def test_converged_is_false_when_the_climb_is_cut_short(monkeypatch):
    monkeypatch.setattr(tuning, "MOST_ROUNDS", 1)
    monkeypatch.setattr(tuning, "STEPS_PER_ROUND", 1)
    fit = mb.fit(answers(), 2)
    assert not fit.converged
    assert "did not converge" in repr(fit)


@given(st.integers(0, 10_000))
def test_order_of_persons_and_items_changes_nothing(seed):
    table = answers(12, 2, 500, missing=0.1, seed=seed)
    shuffled = table.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    one, other = mb.fit(table, 2), mb.fit(shuffled, 2)
    assert one.loglik == pytest.approx(other.loglik, abs=0.05)
    np.testing.assert_allclose(one.slopes, other.slopes.sel(item=list(table)), atol=0.03)


@given(st.integers(0, 10_000), st.integers(6, 9))
def test_more_dimensions_never_fit_worse(seed, n_items):
    table = answers(n_items, 1, 150, slope=0.8, seed=seed)
    values = [mb.fit(table, k).loglik for k in (1, 2, 3)]
    assert values == sorted(values)


def test_a_worse_solution_is_replaced_by_the_padded_one(monkeypatch):
    finish = search.Search.finish

    def spoiled(self, margin=0.0):
        found = finish(self, margin)
        return found if self.objective.n_dims == 1 else search.Mode(found.values, found.loglik - 1000, True, 0, 1)

    monkeypatch.setattr(search.Search, "finish", spoiled)
    table = answers(10)
    wider = mb.fit(table, 2)
    assert wider.loglik == mb.fit(table, 1).loglik
    assert wider.loglik == pytest.approx(reference.by_product_rule(table, probability(wider), 2).sum(), abs=0.02)


def test_weights_are_repeated_rows():
    table = answers(8, n_persons=300)
    counts = np.random.default_rng(0).integers(0, 4, 300)
    assert mb.fit(table, weights=counts).loglik == pytest.approx(
        mb.fit(table.loc[table.index.repeat(counts)]).loglik, abs=1e-3
    )


def test_fit_finds_the_mode_of_the_pymc_model():
    table = answers(10, 2, 600, guessing=0.2)
    fit, model = mb.fit(table, 2, guessing=0.2), mb.build_model(table, 2, guessing=0.2)
    assert type(model) is pm.Model
    point = {"slopes": fit.slopes.to_numpy(), "intercepts": fit.intercepts.to_numpy()}
    assert model.compile_logp(model.observed_RVs)(point) == pytest.approx(fit.loglik, abs=0.02)
    assert np.abs(model.compile_dlogp()(point)).max() < 0.2


def test_guessing_is_recovered_and_stays_identified_on_easy_items():
    slopes, intercepts = items(30, 2, 2.5)
    intercepts[:2] = 6
    fit = mb.fit(mb.simulate(slopes, intercepts, 20_000, guessing=0.25), 2, guessing="estimate")
    assert fit.n_params == 30 * 4 - 1
    np.testing.assert_allclose(fit.guessing[intercepts < -1], 0.25, atol=0.04)
    np.testing.assert_allclose(fit.guessing[:2], 0.22, atol=0.15)


def test_scores_match_quadrature_and_follow_the_rotation():
    table = answers(12, 2, 500, missing=0.1)
    fit = mb.fit(table, 2)
    theta = np.dstack(np.meshgrid(*[np.linspace(-6, 6, 81)] * 2)).reshape(-1, 2)
    right = probability(fit)(theta)
    weights = np.exp(
        (table == 1).to_numpy() @ np.log(right).T
        + (table == 0).to_numpy() @ np.log1p(-right).T
        - (theta**2).sum(axis=1) / 2
    )
    weights /= weights.sum(axis=1, keepdims=True)
    factors = theta @ fit.rotate("oblimin").rotation.T
    scores = fit.scores("oblimin")
    np.testing.assert_allclose(scores["score"], weights @ factors, atol=0.01)
    np.testing.assert_allclose(scores["sd"], np.sqrt(weights @ factors**2 - (weights @ factors) ** 2), atol=0.01)
    np.testing.assert_allclose(scores["reliability"], 1 - (scores["sd"] ** 2).mean("person"), atol=0.02)


@pytest.mark.parametrize("slope", [1.5, 500])
def test_answers_are_drawn_from_the_curves(slope):
    curves = linear_curves(*items(30, 2, slope), np.linspace(0, 0.3, 30))
    abilities = np.random.default_rng(0).normal(size=(5000, 2))
    expected = np.random.default_rng(1).random((5000, 30)) < reference.logistic(*items(30, 2, slope), curves.guessing)(
        abilities
    )
    np.testing.assert_array_equal(curves.answer(abilities, np.random.default_rng(1)), expected)


def test_simulation_follows_the_closed_form():
    table = mb.simulate([[1, 0], [0, 2]], [0.5, -1], 200_000, guessing=0.2, correlation=[[1, 1], [1, 1]], link="probit")
    np.testing.assert_allclose(table.mean(), 0.2 + 0.8 * np.array([0.638163, 0.327360]), atol=0.004)
    assert mb.tetrachoric(table, guessing=0.2).iloc[0, 1] == pytest.approx(2 / np.sqrt(10), abs=0.015)
    pd.testing.assert_frame_equal(answers(seed=4), answers(seed=4))
    with pytest.raises(mb.DataError, match="eigenvalue"):
        mb.simulate(np.eye(3), 0, 10, correlation=-0.9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_dims": 3}, "5 items with variance are too few"),
        ({"n_dims": 11}, "from 1 to 10"),
        ({"method": "em"}, "'map', 'laplace'"),
        ({"guessing": 1.2}, "below 1"),
        ({"guessing": [0.1, 0.2]}, "2 values for 5 items"),
        ({"family": "rasch", "n_dims": 2}, "has 1 dimension"),
        ({"priors": {"slope": 1}}, "priors may name slopes"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(mb.DataError, match=message):
        mb.fit(mb.example(), **options)
