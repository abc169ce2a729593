import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from support import answers, items, peer_values, real_data

import mirtbayes as mb
from mirtbayes.classical import asymptotics, polychoric
from mirtbayes.classical.rotation import find_rotation


def test_tetrachorics_match_psych():
    found, peer = mb.tetrachoric(real_data("fims")), peer_values("fims")
    np.testing.assert_allclose(found, peer["tetrachoric"], atol=1e-4)
    np.testing.assert_allclose(np.linalg.eigvalsh(found)[::-1], peer["eigenvalues"], atol=1e-4)


def test_minres_and_promax_match_r():
    found, peer = mb.factor_analysis(real_data("fims"), 2), peer_values("fims")
    np.testing.assert_allclose(found.communalities, peer["minres2_communality"], atol=1e-4)
    np.testing.assert_allclose(found.rotate("promax").loadings, peer["minres2_promax4_pattern"], atol=5e-4)
    # The peer's figure is ours over the root of 2.
    assert found.statistics["rmsr"] / np.sqrt(2) == pytest.approx(peer["minres2_rmsr"], abs=1e-5)


@pytest.mark.parametrize("n_dims", [1, 2])
def test_wls_wlsmv_and_noharm_match_lavaan_and_sirt(n_dims):
    data, peer = real_data("fims"), peer_values("fims")
    for method, suffix in ("wls", ""), ("wlsmv", ".scaled"):
        found = mb.factor_analysis(data, n_dims, method).statistics
        for name, tolerance in ("chisq", 0.01), ("df", 0), ("rmsea", 1e-5):
            assert found[name] == pytest.approx(peer[f"{method}{n_dims}"][name + suffix], abs=tolerance)
    found, sirt = mb.factor_analysis(data, n_dims, "noharm").statistics, peer[f"noharm{n_dims}"]
    assert found["rmsr"] == pytest.approx(sirt["rmsr"], abs=1e-5)
    assert found["tanaka"] == pytest.approx(sirt["tanaka"], abs=1e-4)
    assert 2 * found["chisq"] == pytest.approx(sirt["chisq"], abs=0.05)  # sirt counts each pair twice


@given(st.integers(0, 10_000))
def test_a_corrected_tetrachoric_maximises_the_weighted_likelihood(seed):
    rng, guessing = np.random.default_rng(seed), np.array([0.1, 0.25])
    table = mb.simulate([1.2, 1.0], rng.uniform(-0.5, 0.5, 2), 3000, guessing, seed=seed).mask(
        rng.random((3000, 2)) < 0.2
    )
    weights, values = rng.uniform(0.5, 2, 3000), table.to_numpy()
    wrong = weights @ (values == 0) / (weights @ ~np.isnan(values))
    counts = [weights @ (values == cell).all(axis=1) for cell in ([0, 0], [0, 1], [1, 0], [1, 1])]

    def deviance(rho):
        both = np.prod(1 - guessing) * stats.multivariate_normal.cdf(
            stats.norm.ppf(wrong / (1 - guessing)), cov=[[1, rho], [rho, 1]]
        )
        return -np.log([both, wrong[0] - both, wrong[1] - both, 1 - wrong.sum() + both]) @ counts

    expected = optimize.minimize_scalar(deviance, bounds=(-0.9, 0.9)).x
    assert mb.tetrachoric(table, guessing, weights=weights).iloc[0, 1] == pytest.approx(expected, abs=1e-3)


def test_the_correction_recovers_the_latent_correlation():
    table = mb.simulate(np.ones(10), np.linspace(-1, 1, 10), 60_000, 0.25, link="probit")
    table = table.mask(np.random.default_rng(1).random(table.shape) < 0.1)
    pairs = np.triu_indices(10, 1)
    assert np.abs(mb.tetrachoric(table, 0.25).to_numpy()[pairs] - 0.5).mean() < 0.015
    assert mb.tetrachoric(table).to_numpy()[pairs].mean() < 0.35


def test_awkward_tables_are_reported_and_can_be_smoothed():
    table = answers(8, n_persons=60).astype(float)
    table["item2"] *= table["item1"]
    table.iloc[:30, 2] = table.iloc[30:, 3] = np.nan
    with pytest.warns(UserWarning, match="empty cell.*item1 with item2.*never seen together: item3 with item4"):
        raw, smooth = mb.tetrachoric(table), mb.tetrachoric(table, smooth=True)
    assert raw.isna().sum().sum() == 2
    assert np.linalg.eigvalsh(smooth).min() > 0


def test_the_asymptotic_covariance_matches_repeated_samples():
    def estimate(seed):
        table = mb.simulate([1.5, 1, 2], [0, 0.5, -0.3], 4000, 0.2, seed=seed)
        table = table.mask(np.random.default_rng(seed + 10_000).random(table.shape) < 0.2)
        return polychoric.estimate(mb.read_responses(table), np.full(3, 0.2))

    samples = [estimate(seed) for seed in range(600)]
    observed = 4000 * np.cov([sample.matrix[np.triu_indices(3, 1)] for sample in samples], rowvar=False)
    expected = np.mean([asymptotics.covariance(sample) for sample in samples[:20]], axis=0)
    np.testing.assert_allclose(observed, expected, atol=0.15 * expected.max())


@pytest.mark.parametrize("method", ["minres", "wls", "wlsmv", "noharm"])
def test_loadings_are_recovered_under_guessing(method):
    slopes = np.linspace(0.6, 1.2, 8)
    found = mb.factor_analysis(mb.simulate(slopes, 0.3, 20_000, 0.2, link="probit"), 1, method, guessing=0.2)
    np.testing.assert_allclose(found.loadings[1], slopes / np.hypot(1, slopes), atol=0.035)
    assert found.converged and not found.heywood


def test_full_wls_refuses_a_small_sample_and_heywood_cases_are_named():
    with pytest.raises(mb.DataError, match="needs 1,900 persons for its weight matrix"):
        mb.factor_analysis(answers(20), 1, "wls")
    latent = np.random.default_rng(0).multivariate_normal(
        np.zeros(3), [[1, 0.7, 0.7], [0.7, 1, 0.3], [0.7, 0.3, 1]], 5000
    )
    assert mb.factor_analysis(pd.DataFrame(latent > 0, columns=list("abc"))).heywood == ["a"]


@pytest.mark.parametrize("sequential", [False, True])
def test_parallel_analysis(sequential):
    table = answers(24, 3, 2000, slope=2, guessing=0.2, missing=0.1, correlation=0.3)
    assert mb.parallel_analysis(table, 0.2, sequential, n_samples=30).n_dims == 3


@pytest.mark.parametrize("method", ["varimax", "promax", "oblimin", "geomin"])
@given(seed=st.integers(0, 10_000))
def test_rotation_finds_simple_structure_from_any_axes(method, seed):
    pattern = items(12, 3, 0.6, seed)[0]
    correlation = np.eye(3) if method == "varimax" else 0.3 + 0.7 * np.eye(3)
    loadings = pattern @ np.linalg.cholesky(correlation) @ stats.ortho_group.rvs(3, random_state=seed)
    rotation = find_rotation(loadings, method)
    found = loadings @ np.linalg.inv(rotation)
    assert (np.diff((found**2).sum(axis=0)) <= 0).all()
    np.testing.assert_allclose(found[:, found[:3].argmax(axis=1)], pattern, atol=0.02)
    np.testing.assert_allclose(rotation @ rotation.T, correlation, atol=0.03)


@pytest.mark.parametrize(
    ("method", "criterion"),
    [
        ("oblimin", lambda squares: (squares.sum(axis=1) ** 2 - (squares**2).sum(axis=1)).sum()),
        ("geomin", lambda squares: stats.gmean(squares + 0.01, axis=1).sum()),
    ],
)
def test_an_oblique_rotation_is_the_minimum_that_scipy_finds(method, criterion):
    rng = np.random.default_rng(0)
    loadings = (items(15, 3, 0.6)[0] + rng.normal(0, 0.1, (15, 3))) @ np.linalg.cholesky(0.4 + 0.6 * np.eye(3))

    def value(rows):
        rows = rows.reshape(3, 3)
        return criterion((loadings @ np.linalg.inv(rows / np.linalg.norm(rows, axis=1, keepdims=True))) ** 2)

    lowest = min(optimize.minimize(value, start).fun for start in rng.normal(size=(5, 9)))
    assert value(find_rotation(loadings, method)) == pytest.approx(lowest, abs=1e-6)


def test_a_solution_follows_the_definitions():
    fit = mb.fit(answers(12, 2, 5000), 2)
    slopes = fit.slopes.to_numpy()
    length = np.linalg.norm(slopes, axis=1)
    scale = np.sqrt(1 + (length / 1.702) ** 2)
    plain, normal = (fit.rotate("none"), fit.rotate("target", np.where(items(12, 2)[0] == 0, 0, np.nan), "normal"))
    np.testing.assert_allclose(plain.loadings, slopes / 1.702 / scale[:, None])
    np.testing.assert_allclose(plain.direction_cosines, slopes / length[:, None])
    np.testing.assert_allclose(normal.thresholds, -fit.intercepts / 1.702 / scale)
    np.testing.assert_allclose(normal.mdisc, length / 1.702)
    np.testing.assert_allclose(normal.mdiff, -fit.intercepts / length)
    pattern, correlation = normal.loadings.to_numpy(), normal.correlation.to_numpy()
    np.testing.assert_allclose(normal.communalities, np.diag(pattern @ correlation @ pattern.T))
    np.testing.assert_allclose(normal.slopes * 1.702, items(12, 2)[0], atol=0.3)
    assert correlation[0, 1] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("n_dims", [1, 2, 3, 5])
def test_a_target_is_reached_whatever_its_signs_and_order(n_dims):
    rng = np.random.default_rng(n_dims)
    pattern = items(4 * n_dims, n_dims, slope=0.6)[0]
    loadings = pattern @ np.linalg.cholesky(0.6 * np.eye(n_dims) + 0.4)
    for _ in range(8):
        target = pattern[:, rng.permutation(n_dims)] * rng.choice([-1, 1], n_dims)
        for given_target in target, np.where(np.arange(len(target))[:, None] < n_dims, np.nan, target):
            found = loadings @ np.linalg.inv(find_rotation(loadings, "target", given_target))
            np.testing.assert_allclose(found, target, atol=1e-4)
