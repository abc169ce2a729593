"""LOO and `compare` from any method, and what weights may and may not change."""

import arviz as az
import numpy as np
import pytest
from scipy import special
from support import answers, real_data

import mirtbayes as mb

TABLE = answers(8, 1, 400)
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, 400)


def exact_rasch_loo(table):
    """Each person's elpd with three items, from a grid over the slope and the intercepts."""
    patterns, pattern_of, counts = np.unique(table, axis=0, return_inverse=True, return_counts=True)
    axes = np.arange(0.15, 6, 0.3), *[np.linspace(-4, 4, 19)] * 3
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 4)
    nodes, weights = special.roots_hermitenorm(21)
    chances = np.zeros((len(grid), len(patterns)))
    for node, weight in zip(nodes, weights / weights.sum()):
        logits = grid[:, :1] * node + grid[:, 1:]
        chances += weight * np.exp(logits @ patterns.T - np.logaddexp(0, logits).sum(axis=1, keepdims=True))
    log_posterior = np.log(chances) @ counts - grid**2 @ [1 / 18, 1 / 72, 1 / 72, 1 / 72]
    without_one = special.logsumexp(log_posterior[:, None] - np.log(chances), axis=0)
    return (special.logsumexp(log_posterior) - without_one)[pattern_of]


@pytest.fixture(scope="module")
def tiny():
    table = mb.simulate([1.5] * 3, [-0.5, 0, 0.5], 60, seed=1)
    return table, exact_rasch_loo(table)


@pytest.mark.parametrize("method", ["map", "laplace", "advi", "nuts"])
def test_loo_is_exact_leave_one_out(method, tiny):
    table, exact = tiny
    loo = mb.fit(table, family="rasch", method=method, chains=2).loo()
    assert loo.mc_error < 0.2
    assert loo.elpd == pytest.approx(exact.sum(), abs=3 * loo.mc_error)
    np.testing.assert_allclose(loo.elpd_i, exact, atol=0.04)


def test_loo_from_nuts_is_arviz_own_and_weighted_normal_draws_agree():
    data = mb.example("lsat7")
    sampled = mb.fit(data, method="nuts", chains=2, draws=2000, log_likelihood=True)
    ours, theirs, weighted = sampled.loo(), az.loo(sampled.idata), mb.fit(data).loo()
    assert (ours.elpd, ours.se, ours.p) == pytest.approx((theirs.elpd, theirs.se, theirs.p), abs=0.02)
    assert (ours.judged_by, weighted.judged_by) == ("NUTS", "importance sampling")
    assert (weighted.elpd, weighted.p) == pytest.approx((theirs.elpd, theirs.p), abs=0.6)
    assert "Judged by importance sampling" in repr(weighted)


def test_the_monte_carlo_error_is_the_spread_over_seeds():
    fit = mb.fit(TABLE.iloc[:, :5], family="rasch")
    loos = [fit.loo(seed) for seed in range(8)]
    assert 0.5 < np.std([loo.elpd for loo in loos], ddof=1) / np.mean([loo.mc_error for loo in loos]) < 2


def test_where_a_normal_is_far_off_compare_samples():
    """The reference values are from 4000 NUTS draws. Laplace's own draws put the 3PL 30 too low."""
    data = real_data("read")
    table = mb.compare({"Rasch": mb.fit(data, family="rasch"), "3PL": mb.fit(data, guessing="estimate")})
    assert table["judged_by"].to_dict() == {"Rasch": "importance sampling", "3PL": "NUTS"}
    assert table["mc_error"].max() <= 0.7
    for name, elpd in ("Rasch", -1982.46), ("3PL", -1960.88):
        assert table.loc[name, "elpd"] == pytest.approx(elpd, abs=3 * np.hypot(table.loc[name, "mc_error"], 0.15))


def test_compare_takes_lists_and_results():
    result = mb.assess(answers(6, 2, 3000, slope=1.5, correlation=0.2), guessing=0, max_dims=1, check=False)
    assert list(mb.compare(result.fits).index) == list(mb.compare(result).index) == [2, 1]
    first, second = mb.compare([result.fits[1], result.fits[2]]).index
    assert first.startswith("1: Logistic model, 2 dim") and second.startswith("0: Logistic model, 1 dim")
    rasch = mb.fit(result.responses, family="rasch")
    assert mb.compare({"Rasch": rasch, "chosen": result}).loc["chosen", "elpd"] == result.fit.loo().elpd
    for wrong in rasch, TABLE, "fits", [rasch], [rasch, TABLE], {"a": rasch, "b": None}:
        with pytest.raises(mb.DataError, match="takes"):
            mb.compare(wrong)


def test_no_inference_depends_on_the_scale_of_sampling_weights():
    def inferences(scale):
        fit = mb.fit(TABLE, guessing="auto", weights=scale * WEIGHTS)
        model = mb.build_model(TABLE, weights=scale * WEIGHTS)
        density = model.compile_logp(mode="FAST_COMPILE")(
            {name: np.array(fit.values[name]) for name in ("slopes", "intercepts")}
        )
        p_values = mb.predictive_check(fit, 20).p_values.values()
        return [fit.n_params, fit.aic, fit.bic, fit.loo().elpd, float(density), *p_values]

    usual = inferences(1)
    assert usual[0] == 16
    for scale in 150, 1 / 150:
        assert inferences(scale) == pytest.approx(usual, abs=0.01)


def test_compare_wants_the_same_weights_in_any_unit():
    weighted = mb.fit(TABLE, weights=WEIGHTS)
    assert len(mb.compare([weighted, mb.fit(TABLE, family="rasch", weights=150 * WEIGHTS)])) == 2
    for other in None, WEIGHTS[::-1]:
        with pytest.raises(mb.DataError, match="same weights"):
            mb.compare([weighted, mb.fit(TABLE, weights=other)])


def test_counted_patterns_have_the_loo_of_their_rows():
    table = TABLE.iloc[:, :5]
    counted = mb.fit(table.value_counts().reset_index(), weights="count").loo()
    rows = mb.fit(table).loo()
    assert (counted.elpd, counted.se, counted.n_data_points) == pytest.approx((rows.elpd, rows.se, 400))


def test_a_person_of_no_weight_adds_nothing_to_loo():
    with_zeros = mb.fit(TABLE, family="rasch", weights=WEIGHTS * (np.arange(400) >= 5)).loo()
    without = mb.fit(TABLE[5:], family="rasch", weights=WEIGHTS[5:]).loo()
    assert with_zeros.elpd == pytest.approx(without.elpd, abs=0.5)


def test_weights_of_unknown_kind_give_estimates_and_no_evidence():
    whole = np.rint(150 * WEIGHTS)
    fit = mb.fit(TABLE, weights=whole)
    np.testing.assert_allclose(fit.slopes, mb.fit(TABLE, weights=WEIGHTS).slopes, atol=0.05)
    assert "AIC and BIC need their weight_kind" in repr(fit)
    for evidence in (
        lambda: fit.aic,
        lambda: fit.bic,
        fit.loo,
        lambda: mb.compare([fit, fit]),
        lambda: mb.predictive_check(fit),
        lambda: mb.fit(TABLE, guessing="auto", weights=whole),
        lambda: mb.build_model(TABLE, weights=whole),
    ):
        with pytest.raises(mb.DataError, match="weight_kind='frequency' or 'sampling'"):
            evidence()
