import arviz as az
import numpy as np
import pytest
import reference
from scipy import special, stats
from support import answers

import mirtbayes as mb
from mirtbayes.data.cells import Cells
from mirtbayes.dimensionality.discrepancies import residual_measures, table_measures

TABLE = answers(12, 2, 1000)


@pytest.fixture(scope="module")
def sampled():
    return mb.fit(TABLE, 2, method="nuts", log_likelihood=True, predictive=True)


def test_nuts_mixes_and_arviz_takes_it(sampled):
    assert sampled.converged, sampled
    summary = az.summary(sampled.idata, round_to="none")
    assert summary["r_hat"].max() <= 1.01 and summary["ess_bulk"].min() >= 400
    assert "slopes[item1, 2]" in summary.index
    assert not sampled.idata["sample_stats"]["diverging"].any()
    assert az.loo(sampled.idata).n_data_points == 1000
    assert az.plot_energy(sampled.idata).viz["figure"].item().axes
    replicated = sampled.idata["posterior_predictive"]["responses"].mean(("chain", "draw", "person"))
    np.testing.assert_allclose(replicated, TABLE.mean(), atol=0.005)


def test_pointwise_loglik_is_marginal(sampled):
    draw = sampled.idata["posterior"].isel(chain=2, draw=7)
    expected = reference.by_product_rule(TABLE, reference.logistic(draw["slopes"], draw["intercepts"]), 2)
    np.testing.assert_allclose(sampled.idata["log_likelihood"]["responses"][2, 7], expected, atol=0.02)


def test_nuts_matches_a_sampler_that_keeps_the_rotation():
    """Rotation-free quantities agree with plain Metropolis on the full space, which tests the Jacobian."""
    table = answers(6, 2, 150, slope=1.8, correlation=0)
    patterns = table.value_counts()
    flags, counts = patterns.index.to_frame().to_numpy(float), patterns.to_numpy()
    nodes, weights = special.roots_hermitenorm(13)
    theta, prior = np.dstack(np.meshgrid(nodes, nodes)).reshape(-1, 2), np.outer(weights, weights).ravel()

    def log_posterior(x):
        logits = x[:, :12].reshape(-1, 6, 2) @ theta.T + x[:, 12:, None]
        likelihood = np.exp(flags @ logits - np.logaddexp(0, logits).sum(axis=1, keepdims=True)) @ prior
        return np.log(likelihood) @ counts - (x[:, :12] ** 2).sum(axis=1) / 2 - (x[:, 12:] ** 2).sum(axis=1) / 72

    rng, kept = np.random.default_rng(0), []
    x = rng.normal(0, 0.5, (40, 18))
    current = log_posterior(x)
    for _ in range(3000):
        proposal = x + rng.normal(0, 0.15, x.shape)
        proposed = log_posterior(proposal)
        accept = np.log(rng.random(40)) < proposed - current
        x, current = np.where(accept[:, None], proposal, x), np.where(accept, proposed, current)
        kept.append(x[:, :12].reshape(-1, 6, 2))

    import pymc as pm

    fit = mb.fit(table, 2, method="nuts", priors={"slopes": pm.Normal.dist(0, 1)})
    ours, theirs = (
        np.linalg.svdvals(np.reshape(draws, (-1, 6, 2)))
        for draws in (fit.idata["posterior"]["slopes"].values, kept[600::10])
    )
    np.testing.assert_allclose(ours.mean(axis=0), theirs.mean(axis=0), atol=0.06)
    np.testing.assert_allclose(ours.std(axis=0), theirs.std(axis=0), rtol=0.12)


@pytest.mark.parametrize(("n_persons", "has_short_paths"), [(2000, True), (250, False)])
def test_nuts_matches_importance_sampling_on_normal_and_skewed_posteriors(n_persons, has_short_paths):
    table = answers(6, 1, n_persons)
    fit = mb.fit(table, method="nuts", draws=2500)
    assert fit.converged, fit
    assert (fit.idata["sample_stats"]["n_steps"].mean() < 4.5) == has_short_paths
    draws = np.hstack([fit.idata["posterior"][name].values.reshape(-1, 6) for name in ("slopes", "intercepts")])

    patterns, (nodes, prior) = table.value_counts(), special.roots_hermitenorm(41)

    def log_posterior(x):
        logits = x[:, :6, None] * nodes + x[:, 6:, None]
        joint = patterns.index.to_frame().to_numpy(float) @ logits - np.logaddexp(0, logits).sum(axis=1, keepdims=True)
        return np.log(np.exp(joint) @ prior) @ patterns.to_numpy() - x**2 @ np.repeat([1 / 18, 1 / 72], 6)

    proposal = stats.multivariate_t(draws.mean(axis=0), np.cov(draws.T), df=4, seed=0)
    x = proposal.rvs(150_000)
    weights = special.softmax(np.concatenate([log_posterior(part) for part in np.split(x, 150)]) - proposal.logpdf(x))
    expected = np.quantile(x, [0.05, 0.5, 0.95], axis=0, weights=weights, method="inverted_cdf")
    assert np.abs((np.quantile(draws, [0.05, 0.5, 0.95], axis=0) - expected) / draws.std(axis=0)).max() < 0.2


def test_laplace_uses_the_true_hessian():
    table = answers(5, 1, 800)
    fit = mb.fit(table, method="laplace")
    x, steps = np.append(fit.slopes, fit.intercepts), 1e-3 * np.eye(10)

    def value(x):
        return reference.by_product_rule(table, reference.logistic(x[:5, None], x[5:]), 1).sum() - x**2 @ np.repeat(
            [1 / 18, 1 / 72], 5
        )

    hessian = [
        [(value(x + a + b) - value(x + a - b) - value(x - a + b) + value(x - a - b)) / 4e-6 for a in steps]
        for b in steps
    ]
    errors = fit.standard_errors
    np.testing.assert_allclose(
        np.append(errors["slopes"], errors["intercepts"]), np.sqrt(np.diag(-np.linalg.inv(hessian))), rtol=0.002
    )


@pytest.mark.parametrize("method", ["laplace", "advi"])
def test_approximations_are_near_nuts_in_any_item_order(method, sampled):
    fit = mb.fit(TABLE.iloc[:, ::-1], 2, method=method, draws=2000)
    assert fit.converged
    ours, exact = fit.rotate("oblimin").interval(), sampled.rotate("oblimin").interval()
    for name in "loadings", "correlation":
        assert abs(ours[name] - exact[name]).max() < 0.025
    low, high = exact["correlation"].sel(dim=1, other_dim=2)
    assert low < 0.5 < high


def test_an_overfitted_model_ends_and_says_so():
    fit = mb.fit(answers(10, 1, 500), 2, method="nuts", draws=150, tune=100, chains=2)
    assert not fit.converged
    assert "overfitted" in repr(fit)


def test_loo_prefers_the_true_model(sampled):
    assert list(mb.compare({"one": mb.fit(TABLE), "two": sampled}).index) == ["two", "one"]
    with pytest.raises(mb.DataError, match="same persons"):
        mb.compare({"part": mb.fit(TABLE[:500]), "two": sampled})


def test_checks_reject_too_few_dimensions_only(sampled):
    def shared_by_odd_items(answers, probabilities):
        return np.var((answers - probabilities)[:, ::2].sum(axis=1))

    small, true = (
        mb.predictive_check(mb.fit(TABLE), discrepancies={"own": shared_by_odd_items}),
        mb.predictive_check(sampled),
    )
    assert (
        max(small.p_values[name] for name in ("sgddm", "q3", "covariance", "odds_ratio", "mantel_haenszel", "own"))
        < 0.05
    )
    assert min(true.p_values.values()) > 0.05
    assert small.misfitting_pairs and not true.misfitting_pairs


def test_a_dependent_pair_is_named():
    table = answers(12, 1, 1500, missing=0.1)
    table.loc[:400, "item9"] = table.loc[:400, "item4"]
    assert mb.predictive_check(mb.fit(table)).misfitting_pairs[0] == ("item4", "item9")


def test_pair_measures_follow_their_definitions():
    values, rng = TABLE.to_numpy().astype(np.int8), np.random.default_rng(0)
    rest, agreeing, differing = values[:, 2:].sum(axis=1), 0.25, 0.25
    for score in np.unique(rest):
        cells = np.bincount(values[rest == score, :2] @ [2, 1], minlength=4)
        agreeing, differing = (
            agreeing + cells[0] * cells[3] / cells.sum(),
            differing + cells[1] * cells[2] / cells.sum(),
        )
    tables = table_measures(values, np.ones(1000), Cells.binary(values.shape[1]), 1)
    assert tables["mantel_haenszel"][0, 1] == pytest.approx(np.log(agreeing / differing))

    probabilities = rng.random(values.shape)
    values[rng.random(values.shape) < 0.2] = -1
    first, second = (values - probabilities)[(values[:, :2] >= 0).all(axis=1), :2].T
    found = residual_measures(values, probabilities, np.ones(1000))
    assert found["q3"][0, 1] == pytest.approx(np.corrcoef(first, second)[0, 1])
    assert found["sgddm"][0, 1] == pytest.approx(first @ second / np.sqrt((first @ first) * (second @ second)))
