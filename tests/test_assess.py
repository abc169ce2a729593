import numpy as np
import pandas as pd
import pytest
from scipy import special
from support import answers, items, peer_values, real_data

import mirtbayes as mb
from mirtbayes.dimensionality import bootstrap


def test_lsat7_table_follows_the_formulas():
    data = mb.example("lsat7")
    result = mb.assess(data)
    table, p = result.table, data.mean()
    independence = 1000 * (p * np.log(p) + (1 - p) * np.log(1 - p)).sum()
    one, two = table["loglik"]
    assert (result.n_dims, result.n_major, result.capped, result.guessing) == (1, 1, False, "none")
    assert table.loc[1, "rlr"] == pytest.approx(np.log(one / independence) / np.log(two / independence))
    assert table.loc[1, "r2"] == pytest.approx(1 - (one / independence) ** (-2 * independence / 1000))
    assert table.loc[1, "g2_diff"] == pytest.approx(2 * (two - one))
    # mirt(expand.table(LSAT7), 1)
    np.testing.assert_allclose(
        table.loc[1, ["g2", "g2_df", "aic", "bic"]].astype(float), [31.70, 21, 5337.61, 5386.69], atol=0.05
    )
    assert list(table["n_params"]) == [10, 14]
    assert str(result).startswith("The test has one dimension.\nReport one total score.")
    assert "check agrees" in str(result)


def test_g2_with_missing_data_sums_within_missingness_patterns():
    table = answers(6, n_persons=500, missing=0.1).dropna(how="all")
    result = mb.assess(table, guessing=0, check=False)
    saturated = cells = 0
    for seen, group in table.fillna(9).groupby([table[name].notna() for name in table]):
        counts = group.value_counts()
        saturated += (counts * np.log(counts / len(group))).sum()
        cells += 2 ** sum(seen) - 1
    assert result.table.loc[1, "g2"] == pytest.approx(2 * (saturated - result.fits[1].loglik))
    assert result.table.loc[1, "g2_df"] == cells - 12
    assert result.table["g2_p"].isna().all()


@pytest.mark.parametrize(
    ("name", "n_dims", "n_major", "guessing"),
    [
        ("fims", 3, 1, "estimated"),
        ("reckase_3d", 3, 3, "none"),
        ("bench_1d", 1, 1, "none"),
        ("bench_3d", 3, 3, "none"),
        ("bench_3d_guessing", 3, 3, "estimated"),
    ],
)
def test_shared_data(name, n_dims, n_major, guessing):
    result = mb.assess(real_data(name))
    assert (result.n_dims, result.n_major, result.guessing) == (n_dims, n_major, guessing)


def test_fims_without_guessing_is_as_published():
    result, peer = mb.assess(real_data("fims"), guessing=0, testlets="none"), peer_values("fims")
    np.testing.assert_allclose(result.table["g2"][:2], [peer["dim1"]["G2"], peer["dim2"]["G2"]], atol=0.3)
    assert result.capped
    assert result.verdict.startswith("The test has essentially one dimension, with at least three minor ones.")


@pytest.mark.parametrize("n_dims", [1, 2, 3])
@pytest.mark.parametrize("guessing", [0, 0.25])
def test_defaults_find_the_dimensions_and_the_guessing(n_dims, guessing):
    result = mb.assess(answers(54, n_dims, 2000, slope=2.4, guessing=guessing, correlation=0.6, seed=n_dims))
    assert (result.n_dims, result.guessing) == (n_dims, "estimated" if guessing else "none")


def test_unmodelled_guessing_passes_for_a_dimension_and_shows_in_yehs_table():
    table = answers(60, 1, 2000, slope=2.8, guessing=0.33)
    assert mb.assess(table, guessing=0).n_dims > 1
    result = mb.assess(table)
    assert result.n_dims == 1
    assert result.guessing_table.query("hard")["low_scorers"].mean() == pytest.approx(0.33, abs=0.04)
    assert result.indices.loc["RMSR reduction", ["uncorrected", "corrected"]].tolist() == [2, 1]
    assert "RMSR reduction" not in result.agreement  # which goes by the corrected side
    assert result.verdict_indices["corrected"].equals(result.indices["corrected"])


def test_a_skewed_population_is_not_a_dimension():
    rng, (slopes, intercepts) = np.random.default_rng(0), items(50, 1, 2.6)
    theta = (4 - rng.gamma(4, size=(80_000, 1))) / 2
    result = mb.assess(rng.random((80_000, 50)) < 0.25 + 0.75 * special.expit(theta @ slopes.T + intercepts))
    assert result.n_dims == 1
    assert result.table.loc[1, "next_dim"] == "curve shape"


def test_a_faint_real_dimension_survives_the_test_of_shape():
    slopes, intercepts = items(30, 1, 2)
    result = mb.assess(mb.simulate(np.column_stack([slopes, 0.55 * (np.arange(30) < 5)]), intercepts, 30_000))
    assert (result.n_dims, result.n_major) == (2, 1)
    assert result.table.loc[1, "g2_diff_reshaped"] > result.table.loc[1, "g2_cut"]


def test_the_limit_makes_the_answer_a_lower_one():
    result = mb.assess(answers(24, 4, correlation=0.2), max_dims=2)
    assert (result.n_dims, result.capped, list(result.fits)) == (3, True, [1, 2, 3])
    assert "at least three dimensions" in result.verdict


@pytest.mark.parametrize("n_dims", [1, 2])
def test_the_bootstrap_agrees_with_the_regression(n_dims):
    table = answers(20, n_dims, 800, seed=5)
    by_regression, by_bootstrap = (mb.assess(table, bound=bound, alpha=0.05) for bound in ("regression", "bootstrap"))
    assert by_regression.n_dims == by_bootstrap.n_dims == n_dims
    assert by_bootstrap.table.loc[n_dims, "g2_cut"] == pytest.approx(by_regression.table.loc[n_dims, "g2_cut"], rel=0.2)
    assert n_dims == 1 or by_bootstrap.table.loc[1, "replicates"] == 10


def test_the_regression_bound_is_calibrated():
    tables = (answers(12 + seed % 20, 1, 500, seed=3 * seed) for seed in range(300))
    rate = np.mean([mb.assess(table, 1, 0, alpha=0.1, check=False).n_dims > 1 for table in tables])
    assert 0.05 < rate < 0.15


def test_sampling_weights_do_not_make_dimensions():
    weights = np.random.default_rng(0).lognormal(5, 0.8, 1500)
    result = mb.assess(answers(20, 1, 1500), weights=weights)
    assert result.n_dims == 1
    assert result.responses.size == pytest.approx(weights.sum() ** 2 / (weights**2).sum())
    assert result.table.loc[1, "bound"] == "regression"
    with pytest.raises(mb.DataError, match="weight_kind"):
        mb.assess(answers(20, 1, 1500), weights=weights.round())


def test_a_table_of_pattern_counts_is_the_same_as_its_rows():
    counted = mb.example().value_counts().rename("persons").reset_index()
    pd.testing.assert_frame_equal(mb.assess(counted, weights="persons").table, mb.assess(mb.example()).table)


def test_split_sample():
    parts = mb.split_sample(answers(20, 2, 3000), parts=3)
    assert parts.table["n_persons"].tolist() == [1000] * 3
    assert parts.agreement == 1
    assert "3 of 3 parts find 2" in repr(parts)


def test_indices_on_a_clear_case():
    result = mb.assess(answers(12, 2, 3000, slope=2, correlation=0.3))
    decided = result.indices["uncorrected"]
    for name in (
        "BIC",
        "Eigenvalues",
        "Parallel analysis",
        "Sequential parallel analysis",
        "WLS RMSEA",
        "WLSMV RMSEA",
        "NOHARM χ²",
    ):
        assert decided[name] == 2, name
    assert pd.notna(decided["Kao's RLR rule"])
    assert "sparse" in result.indices.loc["G²", "note"]


def test_a_costly_index_is_left_out_by_name():
    indices = mb.assess(answers(150, 1, 400), guessing=0).indices
    assert "too costly" in indices.loc["WLSMV χ²", "note"]
    assert pd.notna(indices.loc["Eigenvalues", "uncorrected"])


def test_advi_decides_as_the_map_does():
    table = answers(16, 2, 1000)
    by_map, by_advi = (mb.assess(table, method=method) for method in ("map", "advi"))
    assert by_advi.n_dims == by_map.n_dims == 2
    assert by_advi.fit.method == "advi"
    assert by_advi.table["loglik"].is_monotonic_increasing
    assert by_advi.table.loc[1, "rlr"] == pytest.approx(by_map.table.loc[1, "rlr"], abs=0.002)


def test_a_long_tests_rough_replicates_give_the_cut_of_finished_ones(monkeypatch):
    table = answers(210, 1, 600)

    def cut():
        test = mb.assess(table, guessing=0, bound="bootstrap", check=False).tests[1]
        assert test.bound.startswith("bootstrap") and not test.retains
        return test.g2_cut

    rough = cut()
    monkeypatch.setattr(bootstrap, "_LONG", 1000)
    assert rough == pytest.approx(cut(), rel=0.15)
