from dataclasses import replace

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from support import answers, items

import mirtbayes as mb
from mirtbayes.data.cells import Cells
from mirtbayes.families.curves import TabulatedCurves, linear_curves
from mirtbayes.families.structure import Testlets
from mirtbayes.likelihood.lattices import lattice, node_abilities
from mirtbayes.likelihood.patterns import encode
from mirtbayes.likelihood.personal_rule import PersonalRule
from mirtbayes.likelihood.pieces import in_pieces
from mirtbayes.likelihood.precision import posterior_precision
from mirtbayes.likelihood.rules import abilities, choose_rule
from mirtbayes.likelihood.testlet_rule import TestletRule

FORMS = st.sampled_from(["graded", "partial_credit"])
SHORT_TESTLET, LONG_TESTLET = (0, 2, 3, 5), (0, 1, 2, 4, 5, 6, 7)


def patterns_of(table, curves, weights=None):
    values = np.nan_to_num(np.asarray(table, float), nan=-1)
    weights = np.ones(len(table)) if weights is None else weights
    return encode(values, weights, curves.cells, curves.structure.testlets.positions)


def personal_rule(n_points, curves):
    return PersonalRule(n_points, TestletRule.for_items(curves, 3))


def tabulated(curves):
    plain = replace(curves, guessing=0 * curves.guessing)
    return TabulatedCurves(curves.cells, curves.structure, curves.guessing, plain.probabilities)


def small_case(seed, n_dims):
    rng = np.random.default_rng(seed)
    n_items = int(rng.integers(3, 15))
    slopes, intercepts = rng.normal(0, 1, (n_items, n_dims)), rng.normal(0, 1.5, n_items)
    guessing = rng.uniform(0, 0.3, n_items) * rng.integers(2)
    table = mb.simulate(slopes, intercepts, 40, guessing, seed=seed).mask(rng.random((40, n_items)) < 0.2)
    return table, slopes, intercepts, guessing


def mixed_case(seed, n_dims, form, testlets=(), most_categories=7):
    """Items of two or more categories, with guessing on the first if it is graded."""
    rng = np.random.default_rng(seed)
    cells = Cells(np.array([2, *rng.integers(2, most_categories + 1, 7)]))
    steps = -np.sort(cells.padded(rng.normal(0, 1.5, cells.n_steps)))
    intercepts = (steps if form == "graded" else steps.cumsum(axis=1))[~np.isnan(steps)]
    members = Testlets.among(range(8), dict(enumerate(testlets)))
    curves = linear_curves(
        rng.normal(0, 1 if form == "graded" else 0.5, (8, n_dims)),
        intercepts,
        np.eye(8)[0] * 0.2 * (form == "graded"),
        cells=cells,
        form=form,
        testlets=members,
        testlet_slopes=rng.normal(0, 1, 8) * (members.of_item >= 0),
    )
    return np.where(rng.random((30, 8)) < 0.2, np.nan, curves.simulate(30, rng)), curves


def independent_values(table, curves, n_nodes=61):
    """With each testlet's ability as one more axis of the grid."""
    testlets = curves.structure.testlets
    own = (testlets.of_item[:, None] == np.arange(len(testlets))) * curves.testlet_slopes[:, None] if testlets else []
    slopes, steps = np.hstack([curves.slopes, np.reshape(own, (8, -1))]), curves.cells.padded(curves.intercepts)
    if curves.form == "graded":
        probability = reference.graded(slopes, steps, curves.guessing)
    else:
        probability = reference.partial_credit(slopes, steps)
    return reference.by_product_rule(table, probability, slopes.shape[1], n_nodes)


def check_every_path(table, curves, expected):
    patterns = patterns_of(table, curves)
    shared = choose_rule(curves, patterns, 3)
    np.testing.assert_allclose(shared.integrate(curves, patterns), expected, atol=5e-4)
    np.testing.assert_allclose(personal_rule(8192, curves).integrate(curves, patterns), expected, atol=3e-3)
    if not curves.structure.testlets:
        np.testing.assert_allclose(shared.integrate(tabulated(curves), patterns), expected, atol=5e-4)


@given(st.integers(0, 10_000), st.integers(1, 2))
def test_every_path_matches_quadrature(seed, n_dims):
    table, *parameters = small_case(seed, n_dims)
    expected = reference.by_product_rule(table, reference.logistic(*parameters), n_dims)
    check_every_path(table, linear_curves(*parameters), expected)


@given(st.integers(0, 10_000), st.integers(1, 2), FORMS)
def test_ordered_items_match_quadrature(seed, n_dims, form):
    table, curves = mixed_case(seed, n_dims, form)
    check_every_path(table, curves, independent_values(table, curves, 101))


@given(st.integers(0, 10_000), st.sampled_from([(1, [(0, 5), (2, 3, 7)]), (2, [(0, 1, 2, 4, 6)])]), FORMS)
@settings(max_examples=8)
def test_the_two_tier_integral_matches_a_grid_over_every_ability(seed, structure, form):
    table, curves = mixed_case(seed, structure[0], form, structure[1])
    check_every_path(table, curves, independent_values(table, curves))


@given(st.integers(0, 10_000), st.integers(2, 5), FORMS)
def test_a_long_testlet_in_pieces_matches_a_grid_over_every_ability(seed, most_categories, form):
    table, curves = mixed_case(seed, 1, form, [LONG_TESTLET], most_categories)
    patterns = patterns_of(table, curves)
    rule = choose_rule(curves, patterns, 3)
    assert in_pieces(curves, patterns, rule.testlets, len(rule.log_weights)).patterns.everyone.cells.shape[1] <= 4
    np.testing.assert_allclose(rule.integrate(curves, patterns), independent_values(table, curves, 101), atol=5e-4)


@pytest.mark.parametrize(
    ("personal", "testlet", "most_categories"),
    [(False, SHORT_TESTLET, 7), (True, SHORT_TESTLET, 7), (False, LONG_TESTLET, 3)],
)
@pytest.mark.parametrize("form", ["graded", "partial_credit"])
def test_gradient_matches_differences_of_the_independent_value(personal, testlet, most_categories, form):
    table, curves = mixed_case(3, 1, form, [testlet], most_categories)
    weights = np.linspace(0.5, 2, len(table))
    patterns = patterns_of(table, curves, weights)
    rule = personal_rule(8192, curves) if personal else choose_rule(curves, patterns, 3)
    gradient = rule.differentiate(curves, patterns)[1]
    places = {name: np.arange(gradient[name].size) for name in ("slopes", "intercepts")}
    places |= {"testlet_slopes": list(testlet), "guessing": np.flatnonzero(curves.guessing)}

    def value(name, place, step):
        moved = getattr(curves, name).copy()
        moved.flat[place] += step
        return weights @ independent_values(table, replace(curves, **{name: moved}), 51)

    for name, each in places.items():
        expected = [(value(name, place, 1e-5) - value(name, place, -1e-5)) / 2e-5 for place in each]
        np.testing.assert_allclose(gradient[name].flat[each], expected, atol=0.02 if personal else 0.002, rtol=1e-4)


def test_table_gradient_matches_differences():
    table, linear = mixed_case(5, 1, "graded")
    curves, patterns = tabulated(linear), patterns_of(table, linear)
    rule = choose_rule(curves, patterns, 2)
    chances = curves.function(rule.abilities)
    direction = np.random.default_rng(0).normal(size=chances.shape) * chances
    ahead, behind = (
        rule.integrate(replace(curves, function=lambda _, step=step: chances + step * direction), patterns).sum()
        for step in (0.01, -0.01)
    )
    gradient = rule.differentiate(curves, patterns)[1]
    assert (gradient["probabilities"] * direction).sum() == pytest.approx((ahead - behind) / 0.02, abs=0.01)
    assert gradient["guessing"][0] == pytest.approx(rule.differentiate(linear, patterns)[1]["guessing"][0], abs=1e-3)


def test_blocks_of_a_long_testlet_take_only_their_own_fragments():
    members = Testlets.among(range(40), {"long": range(30)})
    curves = linear_curves(*items(40, 1), testlets=members, testlet_slopes=0.8 * (members.of_item >= 0))
    table = curves.simulate(24_000, np.random.default_rng(0))
    patterns = patterns_of(table, curves)
    assert len(patterns.block(slice(0, 100)).cells) < 400
    rule = choose_rule(curves, patterns, 1)
    alone = rule.integrate(curves, patterns_of(table[-50:], curves))
    np.testing.assert_allclose(rule.integrate(curves, patterns)[-50:], alone, atol=1e-4)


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
    curves = linear_curves(
        slopes @ np.linalg.cholesky(0.5 + 0.5 * np.eye(n_dims)) @ turn, intercepts, np.full(n_items, guessing)
    )
    patterns = patterns_of(table, curves)
    found = choose_rule(curves, patterns, level).integrate(curves, patterns).sum()
    assert found == pytest.approx(
        reference.simple_structure(table, slopes, intercepts, guessing, 0.5).sum(), abs=tolerance
    )


@pytest.mark.parametrize("personal", [False, True])
def test_posterior_moments_and_draws(personal):
    table, *parameters = small_case(7, 2)
    curves = linear_curves(*parameters)
    patterns = patterns_of(table.iloc[[0] * 4000], curves)
    rule = personal_rule(2048, curves) if personal else choose_rule(curves, patterns, 3)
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
    curves = linear_curves(*items(30, 3), np.zeros(30))
    patterns = patterns_of(answers(30, 3, 9000), curves)
    rule = choose_rule(curves, patterns, 1)
    alone = rule.differentiate(curves, patterns)
    monkeypatch.setenv("MIRTBAYES_THREADS", "4")
    together = rule.differentiate(curves, patterns)
    np.testing.assert_array_equal(alone[0], together[0])
    for name in "slopes", "intercepts":
        np.testing.assert_allclose(alone[1][name], together[1][name], atol=2e-3)


def test_a_common_pattern_is_integrated_more_exactly():
    table, (slopes, intercepts) = answers(15, 3, 600, slope=3), items(15, 3, slope=3)
    curves, common = linear_curves(slopes, intercepts, np.zeros(15)), np.arange(600) % 20 == 0
    exact = reference.by_trapezoids(table[common], reference.logistic(slopes, intercepts, 0), 3)

    def error(weight):
        found = personal_rule(512, curves).integrate(curves, patterns_of(table, curves, np.where(common, weight, 1.0)))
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
    response_rate = np.linspace(0.5, 1, len(slopes))
    right = reference.logistic(slopes, intercepts, 0)(0.7 * np.random.default_rng(0).normal(size=(100_000, 2)))
    expected = np.eye(2) + slopes.T * (response_rate * (right * (1 - right)).mean(axis=0)) @ slopes
    found = posterior_precision(linear_curves(slopes, intercepts, 0 * intercepts), response_rate)
    np.testing.assert_allclose(found, expected, atol=0.03 * expected.max())
