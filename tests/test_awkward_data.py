"""Inputs that users report against other programs. Each gives a right, finite result or a clear refusal."""

import numpy as np
import pandas as pd
import pytest
from support import answers

import mirtbayes as mb


def finite(table, **options):
    result = mb.assess(table, check=False, **options)
    assert np.isfinite(result.table[["loglik", "r2", "g2", "aic", "bic"]]).all().all()
    assert all(fit.converged and np.isfinite(fit.slopes).all() for fit in result.fits.values())
    assert np.isfinite(result.major_fit.scores()["score"]).all()
    return result


@pytest.mark.parametrize("n_items", [2, 3, 4])
def test_very_few_items(n_items):
    with pytest.raises(mb.DataError, match="at least 5"):
        mb.assess(answers(n_items))


def test_three_items_can_be_fitted_and_two_cannot():
    assert mb.fit(answers(3)).converged
    with pytest.raises(mb.DataError, match="Add items"):
        mb.fit(answers(2))


@pytest.mark.parametrize(("n_items", "n_persons"), [(30, 45), (60, 30)])
def test_few_persons(n_items, n_persons):
    result = finite(answers(n_items, 1, n_persons))
    assert result.n_dims == 1
    assert result.table.loc[1, "bound"] == "regression"
    assert result.indices["uncorrected"].notna().sum() > 10


def test_constant_duplicate_and_empty_columns_and_rows_are_set_aside():
    clean = answers(12)
    messy = clean.assign(always=1, never=0, copy=clean["item3"], mirror=1 - clean["item4"], nothing=np.nan)
    result = finite(pd.concat([messy, messy.head(2) * np.nan], ignore_index=True))
    pd.testing.assert_frame_equal(result.table, finite(clean).table)
    for words in (
        "right: always",
        "wrong: never",
        "copy repeats item3",
        "mirror mirrors item4",
        "answered: nothing",
        "2 row(s)",
    ):
        assert words in str(result)


def test_a_perfect_guttman_scale():
    assert finite(np.random.default_rng(0).integers(0, 11, (500, 1)) > np.arange(10)).n_dims == 1


def test_pure_noise():
    result = finite(np.random.default_rng(0).random((800, 15)) < 0.6)
    assert (result.n_dims, result.n_major) == (0, 0)
    assert "Don't report a score" in result.verdict


def test_perfect_and_zero_scores():
    table = answers(15)
    table.iloc[:20], table.iloc[20:40] = 1, 0
    scores = finite(table).major_fit.scores()["score"][:, 0]
    assert (scores[0], scores[20]) == (scores.max(), scores.min())


def test_very_steep_items_with_guessing():
    result = finite(answers(30, 1, 2000, slope=7, guessing=0.25))
    assert (result.n_dims, result.guessing) == (1, "estimated")


def test_six_dimensions():
    result = finite(answers(36, 6, 1000, slope=1.8, correlation=0.2), guessing=0)
    assert (result.n_dims, result.capped) == (6, False)


def test_booklets_need_a_link():
    table = answers(18, 1, 900).astype(float)
    table.iloc[:450, :9] = table.iloc[450:, 9:] = np.nan
    with pytest.raises(mb.DataError, match="2 booklets with no item or person in common"):
        mb.assess(table)
    linked = answers(18, 1, 900, seed=3).astype(float)
    linked.iloc[:450, :6] = linked.iloc[450:, 12:] = np.nan
    result = finite(linked)
    assert result.n_dims == 1
    assert result.table.loc[1, "bound"] == "regression"


def test_limits_are_refused_before_any_work():
    with pytest.raises(mb.DataError, match="limit is 20,000"):
        mb.assess(np.zeros((3, 25_000), np.int8))
    with pytest.raises(mb.DataError, match="limit of 10,000,000 persons"):
        mb.assess(np.broadcast_to(np.int8(0), (50_000_000, 60)))


@pytest.mark.parametrize("n_dims", [1, 2])
def test_far_more_items_than_persons(n_dims):
    result = mb.assess(answers(800, n_dims, 30), guessing=0, testlets="none")
    assert result.n_dims == n_dims
    assert result.tests[n_dims].bound == "rule of thumb (far more items than persons)"
