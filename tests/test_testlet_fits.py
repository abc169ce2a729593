"""A fit with testlets, through every method and all that follows from a fit."""

import arviz as az
import numpy as np
import pytest
import reference
from scipy import special
from support import ordered_items, peer_values, shared

import mirtbayes as mb
from mirtbayes.dimensionality import assessment, indices
from mirtbayes.dimensionality.settings import Settings
from mirtbayes.inference.model.specification import specify

TESTLETS = {"passage": ["item1", "item2", "item3", "item4"], "pair": ["item5", "item6"]}
SLOPES, INTERCEPTS = ordered_items(10, 1, [2, 2, 3, 3, 3, 2, 2, 2, 4, 4])
SPECIFIC = np.array([1.3] * 4 + [1.2] * 2 + [0] * 4)


def in_three_dimensions(slopes, specific):
    return np.column_stack([slopes, specific * (np.arange(10) < 4), specific * (np.arange(10) >= 4)])


def curves_of(estimates):
    slopes = in_three_dimensions(estimates["slopes"].values, estimates["testlet_slopes"].values)
    return reference.graded(slopes, estimates["intercepts"].values)


@pytest.fixture(scope="module")
def responses():
    return mb.read_responses(mb.simulate(in_three_dimensions(SLOPES, SPECIFIC), INTERCEPTS, 1000), ordered=True)


@pytest.fixture(scope="module")
def fit(responses):
    return mb.fit(responses, testlets=TESTLETS, method="laplace", draws=200)


def test_the_bifactor_fit_agrees_with_the_peers():
    responses = mb.read_responses(shared("data/bench_testlets.csv"))
    fit = mb.fit(responses, testlets={f"p{n + 1}": responses.items[6 * n : 6 * n + 6] for n in range(8)})
    assert fit.loglik == pytest.approx(peer_values("bench_testlets_bifactor")["loglik"], abs=0.1)


@pytest.mark.parametrize("method", ["laplace", "advi", "nuts"])
def test_every_method_covers_the_truth(method, responses):
    fit = mb.fit(responses, testlets=TESTLETS, method=method, draws=400, chains=2)
    solution = fit.solution()
    for name, truth in ("slopes", SLOPES), ("testlet_slopes", SPECIFIC):
        draws = solution.posterior[name].values
        assert (abs(draws.mean(axis=(0, 1)) - truth) <= 3.5 * draws.std(axis=(0, 1))).all()
        assert draws.std(axis=(0, 1)).max() < 0.5
    point = mb.fit(responses, testlets=TESTLETS) if method == "nuts" else fit  # NUTS reports the mode's
    exact = reference.by_product_rule(responses.values, curves_of(point.solution().estimates), 3, 25).sum()
    assert fit.loglik == pytest.approx(exact, abs=0.1)
    if method == "nuts":
        assert az.summary(fit.idata, round_to="none")["r_hat"].max() < 1.02


def test_scores_average_over_the_testlets(fit, responses):
    nodes, weights = special.roots_hermitenorm(31)
    theta = np.stack(np.meshgrid(nodes, nodes, nodes), axis=-1).reshape(-1, 3)
    prior = np.log(np.einsum("i,j,k->ijk", weights, weights, weights)).ravel()
    logs = reference._loglik(responses.values[:50], curves_of(fit.solution().estimates)(theta))
    np.testing.assert_allclose(fit.scores()["score"][:50, 0], special.softmax(logs + prior, 1) @ theta[:, 0], atol=5e-3)


def test_loo_and_checks_see_what_the_testlets_explain(fit, responses):
    plain = mb.fit(responses, method="laplace", draws=200)
    assert mb.compare({"plain": plain, "testlets": fit}).index[0] == "testlets"
    draw = fit.solution().posterior.isel(chain=0, draw=3)
    exact = reference.by_product_rule(responses.values[:50], curves_of(draw), 3, 25)
    fit.add_log_likelihood()
    np.testing.assert_allclose(fit.idata["log_likelihood"]["responses"][0, 3, :50], exact, atol=5e-3)
    assert ("item5", "item6") in mb.predictive_check(plain, 100).misfitting_pairs
    check = mb.predictive_check(fit, 100)
    assert not check.misfitting_pairs and min(check.p_values.values()) > 0.05


def test_simulated_answers_keep_the_dependence(fit, responses):
    np.testing.assert_allclose(fit.simulate(30_000).corr(), responses.to_frame().corr(), atol=0.06)


def test_plots_draw_and_a_loaded_fit_keeps_its_draws(fit, tmp_path):
    assert np.nanmax(abs(mb.plot.residuals(fit).axes[0].images[0].get_array())) < 0.1
    assert len(mb.plot.category_curves(fit, "item3").axes[0].lines) == 3
    np.testing.assert_allclose(mb.plot.loadings(fit).axes[0].images[0].get_array().max(), fit.solution().loadings.max())
    loaded = mb.load(mb.save(fit, tmp_path / "a.nc"))
    assert loaded.solution().interval().identical(fit.solution().interval())


def test_both_sides_of_the_indices_carry_the_testlets(responses):
    spec = specify(responses, testlets=TESTLETS)
    result = indices.IndexedAssessment(**vars(assessment.assess(spec, False, Settings(1, alpha=0.2, check=False))))
    plain, corrected = (evidence.fit(1) for evidence in result.evidence)
    assert corrected.spec.testlets.members == plain.spec.testlets.members == spec.testlets.members
    assert corrected.n_params == plain.n_params + 5
