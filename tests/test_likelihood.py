import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from support import answers, items

import mirtbayes as mb
from mirtbayes.families.curves import Curves, compensatory
from mirtbayes.likelihood.integration import abilities, evaluate, pointwise_loglik
from mirtbayes.likelihood.lattices import lattice
from mirtbayes.likelihood.patterns import encode
from mirtbayes.likelihood.precision import posterior_precision
from mirtbayes.likelihood.rules import choose_rule, personal_rule
from mirtbayes.likelihood.tables import node_abilities


def patterns_of(table, weights=None):
    return encode(np.nan_to_num(np.asarray(table, float), nan=-1), np.ones(len(table)) if weights is None else weights)


def small_case(seed, n_dims):
    rng = np.random.default_rng(seed)
    n_items = int(rng.integers(3, 15))
    slopes, intercepts = rng.normal(0, 1, (n_items, n_dims)), rng.normal(0, 1.5, n_items)
    guessing = rng.uniform(0, 0.3, n_items) * rng.integers(2)
    table = mb.simulate(slopes, intercepts, 40, guessing, seed=seed).mask(rng.random((40, n_items)) < 0.2)
    return table, slopes, intercepts, guessing


@given(st.integers(0, 10_000), st.integers(1, 2))
def test_every_path_matches_quadrature(seed, n_dims):
    table, *parameters = small_case(seed, n_dims)
    curves, patterns = compensatory(*parameters), patterns_of(table)
    expected = reference.by_product_rule(table, reference.logistic(*parameters), n_dims)
    shared, general = choose_rule(curves, patterns, 3), Curves(curves.knowing, curves.guessing, n_dims)
    np.testing.assert_allclose(pointwise_loglik(curves, patterns, shared), expected, atol=5e-4)
    np.testing.assert_allclose(pointwise_loglik(general, patterns, shared), expected, atol=5e-4)
    np.testing.assert_allclose(pointwise_loglik(curves, patterns, personal_rule(8192)), expected, atol=3e-3)


@pytest.mark.parametrize("personal", [False, True])
def test_gradient_matches_differences_of_the_independent_value(personal):
    table, *parameters = small_case(3, 2)
    weights = np.linspace(0.5, 2, len(table))
    model, patterns = np.column_stack(parameters), patterns_of(table, weights)
    model[:, -1] += 0.05
    rule = personal_rule(8192) if personal else choose_rule(compensatory(*parameters), patterns, 3)

    def value(model):
        return weights @ reference.by_product_rule(table, reference.logistic(model[:, :2], model[:, 2], model[:, 3]), 2)

    steps = 1e-5 * np.eye(model.size).reshape(-1, *model.shape)
    expected = np.reshape([(value(model + step) - value(model - step)) / 2e-5 for step in steps], model.shape)
    np.testing.assert_allclose(evaluate(True, model, patterns, rule)[1], expected, atol=0.02 if personal else 0.002)


def test_table_gradient_matches_differences():
    table, *parameters = small_case(5, 1)
    curves, patterns = compensatory(*parameters), patterns_of(table)
    rule = choose_rule(curves, patterns, 2)
    right = curves(node_abilities(rule.nodes, 1).astype(float))
    direction = np.random.default_rng(0).normal(size=right.shape) * right * (1 - right)
    ahead, behind = (evaluate(False, right + step * direction, patterns, rule)[0] for step in (0.01, -0.01))
    assert (evaluate(False, right, patterns, rule)[1] * direction).sum() == pytest.approx(
        (ahead - behind) / 0.02, abs=0.01
    )


@pytest.mark.parametrize(
    ("n_items", "n_dims", "slope", "guessing", "missing", "level", "tolerance"),
    [
        (48, 3, 1.7, 0, 0, 2, 0.25),
        (80, 4, 3, 0.25, 0.15, 3, 0.25),
        (80, 5, 3, 0, 0.15, 3, 0.25),
        (80, 10, 3, 0.25, 0.15, 3, 1),
    ],
)
def test_many_dimensions_match_an_exact_value_in_any_rotation(
    n_items, n_dims, slope, guessing, missing, level, tolerance
):
    table, (slopes, intercepts) = (
        answers(n_items, n_dims, 2000, slope, guessing, missing),
        items(n_items, n_dims, slope),
    )
    turn = np.linalg.qr(np.random.default_rng(1).normal(size=(n_dims, n_dims))).Q
    curves = compensatory(
        slopes @ np.linalg.cholesky(0.5 + 0.5 * np.eye(n_dims)) @ turn, intercepts, np.full(n_items, guessing)
    )
    patterns = patterns_of(table)
    found = pointwise_loglik(curves, patterns, choose_rule(curves, patterns, level)).sum()
    assert found == pytest.approx(
        reference.simple_structure(table, slopes, intercepts, guessing, 0.5).sum(), abs=tolerance
    )


@pytest.mark.parametrize("personal", [False, True])
def test_posterior_moments_and_draws(personal):
    table, *parameters = small_case(7, 2)
    curves, patterns = compensatory(*parameters), patterns_of(table.iloc[[0] * 4000])
    rule = personal_rule(2048) if personal else choose_rule(curves, patterns, 3)
    found = abilities(curves, patterns, rule, np.random.default_rng(0))
    theta = np.dstack(np.meshgrid(*[np.linspace(-6, 6, 121)] * 2)).reshape(-1, 2)
    right, row = reference.logistic(*parameters)(theta), table.iloc[0].to_numpy()
    weights = np.exp(-(theta**2).sum(axis=1) / 2) * np.where(row == 1, right, np.where(row == 0, 1 - right, 1)).prod(
        axis=1
    )
    mean, covariance = np.average(theta, 0, weights), np.cov(theta.T, aweights=weights, bias=True)
    np.testing.assert_allclose(found.mean[0], mean, atol=0.005)
    np.testing.assert_allclose(found.covariance[0], covariance, atol=0.01)
    np.testing.assert_allclose(found.draw.mean(axis=0), mean, atol=0.05)
    np.testing.assert_allclose(np.cov(found.draw.T), covariance, atol=0.05)


def test_threads_and_blocks_change_nothing(monkeypatch):
    curves = compensatory(*items(30, 3), np.zeros(30))
    patterns, model = patterns_of(answers(30, 3, 9000)), np.column_stack([*items(30, 3), np.zeros(30)])
    rule = choose_rule(curves, patterns, 1)
    alone = evaluate(True, model, patterns, rule)
    monkeypatch.setenv("MIRTBAYES_THREADS", "4")
    together = evaluate(True, model, patterns, rule)
    np.testing.assert_array_equal(alone[2], together[2])
    np.testing.assert_allclose(alone[1], together[1], atol=2e-3)


def test_a_common_pattern_is_integrated_more_exactly():
    table, (slopes, intercepts) = answers(15, 3, 600, slope=3), items(15, 3, slope=3)
    curves, common = compensatory(slopes, intercepts, np.zeros(15)), np.arange(600) % 20 == 0
    exact = reference.by_trapezoids(table[common], reference.logistic(slopes, intercepts, 0), 3)

    def error(weight):
        found = pointwise_loglik(curves, patterns_of(table, np.where(common, weight, 1.0)), personal_rule(512))
        return np.linalg.norm(found[common] - exact)

    assert error(100) < error(1) / 3


@pytest.mark.parametrize("n_dims", [1, 2, 3, 4])
def test_a_lattice_has_the_moments_of_a_standard_normal(n_dims):
    rng = np.random.default_rng(n_dims)
    axes = np.ascontiguousarray(np.linalg.qr(rng.normal(size=(n_dims, n_dims))).Q)
    nodes, log_weights = lattice(rng.uniform(0.6, 1, n_dims), 6.5, axes)
    theta, weights = node_abilities(nodes, n_dims), np.exp(log_weights, dtype=float)
    assert weights.sum() == pytest.approx(1, abs=1e-6)
    np.testing.assert_allclose(weights @ theta, 0, atol=1e-6)
    np.testing.assert_allclose(theta.T * weights @ theta, np.eye(n_dims), atol=1e-5)
    np.testing.assert_allclose(weights @ theta**4, 3, atol=1e-3)


def test_precision_is_the_prior_plus_the_test_information():
    _, slopes, intercepts, _ = small_case(1, 2)
    exposure = np.linspace(0.5, 1, len(slopes))
    right = reference.logistic(slopes, intercepts, 0)(0.7 * np.random.default_rng(0).normal(size=(100_000, 2)))
    expected = np.eye(2) + slopes.T * (exposure * (right * (1 - right)).mean(axis=0)) @ slopes
    found = posterior_precision(compensatory(slopes, intercepts, 0 * intercepts), exposure)
    np.testing.assert_allclose(found, expected, atol=0.03 * expected.max())
