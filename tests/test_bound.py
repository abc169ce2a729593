"""Which regression bound a test gets, and what it is computed from."""

import numpy as np
import pandas as pd
import pytest

import mirtbayes as mb
from mirtbayes.dimensionality import regression
from mirtbayes.dimensionality.conditions import conditions
from mirtbayes.inference.model.specification import specify
from mirtbayes.studies import calibration
from mirtbayes.studies.cell import Cell
from mirtbayes.studies.samples import draw_sample

KINDS = {
    "ordered": {"categories": 5},
    "testlets": {"testlets": "2:4:6"},
    "booklets": {"blocks": 6},
    "weights": {"weight_sd": 0.5},
    "groups": {"groups": 3, "group_gap": 0.5},
}


def true_conditions(**columns):
    """The responses, and their features at the true items."""
    sample = draw_sample(
        Cell(**{"n_items": 24, "n_persons": 1200, "link": "logit"} | columns), np.random.default_rng(0)
    )
    spec = specify(sample.responses, testlets=sample.items.testlets)
    return sample.responses, conditions(spec, sample.items.curves)


def test_a_plain_test_keeps_the_cut_of_the_first_release():
    responses, features = true_conditions(missing=0.2, guessing=0.1)
    assert regression.is_plain(features) and not regression.out_of_range(responses, features, 0.01)
    assert regression.null_cut(features, 0.01) == pytest.approx(57.4048, abs=1e-4)


@pytest.mark.parametrize(
    "columns", [*KINDS.values(), {"n_dims": 8, "n_items": 48}, {"n_persons": 40}, {"n_persons": 50_000}]
)
def test_other_tests_get_the_wide_calibration(columns):
    responses, features = true_conditions(**columns)
    assert not regression.is_plain(features)
    assert not regression.out_of_range(responses, features, 0.01)


@pytest.mark.parametrize(
    ("columns", "reason"),
    [
        ({"n_items": 60, "testlets": "35"}, "longest testlet = 35"),
        ({"n_items": 600, "n_persons": 400, "weight_sd": 1.6}, "such weights"),
        ({"n_persons": 100_000, "n_items": 6, "categories": 11}, "such weights or categories"),
        ({"groups": 50}, "groups = 50"),
        ({"n_items": 100, "blocks": 25}, "missing share = 0.92"),
        ({"n_items": 500, "n_dims": 6}, "items times dimensions = 3000"),
        ({"n_persons": 25, "intercept_sd": 0}, "persons = 25"),
    ],
)
def test_what_was_not_calibrated_is_named(columns, reason):
    assert regression.out_of_range(*true_conditions(**columns), 0.01).startswith(reason)


def test_booklets_are_described_by_their_item_pairs():
    _, features = true_conditions(blocks=6)
    # An item meets the 3 others of its block in 400 persons, and the 8 of the two next blocks in 200.
    assert features["partner_items"] == pytest.approx((3 * 400 + 8 * 200) ** 2 / (3 * 400**2 + 8 * 200**2))
    assert features["crowding"] == pytest.approx(8 / np.sqrt(3 * 400 + 8 * 200))
    assert features["least_overlap"] == 0


@pytest.mark.parametrize("kind", KINDS)
def test_false_rejections_are_near_alpha(kind, tmp_path):
    design = {
        "n_items": [12 if kind in ("ordered", "weights", "groups") else 24],
        "n_persons": 500,
        "link": "logit",
        "slope": 1.4,
    }
    design |= KINDS[kind] | {"task": "null", "model_guessing": 0, "model_testlets": "declared"}
    summary = mb.study(design, 80, tmp_path / "rows", workers=1).summary
    assert summary.loc[("all", ""), "samples"] == 80
    assert 0.01 < summary.loc[("all", ""), "at 0.1"] < 0.2  # three standard errors


def test_the_wide_calibration_recovers_a_known_correction():
    rng, plain = np.random.default_rng(0), regression.coefficients()["null"]
    n = 4000
    rows = pd.DataFrame([true_conditions()[1]] * n).assign(
        items=rng.integers(15, 300, n),
        dims=rng.integers(1, 10, n),
        persons=rng.integers(100, 20_000, n),
        mean_categories=rng.integers(2, 8, n),
        weight_leverage=rng.uniform(0, 2, n),
        groups=rng.integers(1, 5, n),
        item_contrasts=rng.uniform(0, 4, n),
        estimated=rng.integers(2, size=n),
        crowding=rng.uniform(0, 1, n),
        error=None,
    )
    location, spread = regression.location_and_spread(rows, plain)
    leverage = np.log1p(rows["weight_leverage"] ** 2)
    roots = rng.normal(location + 0.05 * leverage * rows["crowding"], spread * np.exp(0.3 * leverage**2))
    model = calibration.fit_wide(rows.assign(g2_diff=roots**3 * (rows["items"] - rows["dims"])), plain)
    # Several terms are alike, so it is their sum that must be right.
    shift = pd.DataFrame(regression.wide_terms(rows, model["location"])) @ pd.Series(model["location"])
    assert np.sqrt(np.mean((shift - 0.05 * leverage * rows["crowding"]) ** 2)) < 0.004
    assert model["log_spread"]["leverage*leverage"] == pytest.approx(0.3, abs=0.06)
    assert model["quantiles"][model["alphas"].index(0.05)] == pytest.approx(1.645, abs=0.08)


def test_null_rows_of_the_first_release_give_the_same_summary(tmp_path):
    study = mb.study(
        {"n_items": [10], "n_persons": 300, "task": "null", "model_guessing": 0}, 12, tmp_path / "rows", 0, 1
    )
    first_release = study.rows.drop(columns=study.rows.loc[:, "mean_categories":"weight_leverage"].columns)
    pd.testing.assert_frame_equal(type(study)("old", first_release).summary, study.summary)
