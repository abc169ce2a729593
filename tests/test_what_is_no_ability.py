"""Clusters of dependent items and unfinished tests are named, and earn no score."""

import json

import numpy as np
import pytest
from support import answers, items, real_data, subtests

import mirtbayes as mb
from mirtbayes.cli import main
from mirtbayes.data.screening import screen
from mirtbayes.dimensionality.testlets.dependence import Dependence
from mirtbayes.inference.model.specification import specify


def with_clusters(clusters, n_items=30, n_dims=1, n_persons=1500, sd=1.3, guessing=0):
    slopes, intercepts = items(n_items, n_dims)
    slopes = slopes @ np.linalg.cholesky(0.4 + 0.6 * np.eye(n_dims))
    narrow = [1.6 * sd * np.isin(np.arange(1, n_items + 1), cluster) for cluster in clusters]
    return mb.simulate(np.column_stack([slopes, *narrow]), intercepts, n_persons, guessing)


def numbers(testlets):
    return {tuple(int(item.removeprefix("item")) for item in members) for members in testlets.values()}


@pytest.mark.parametrize("n_items", [8, 40])
def test_pair_statistics_are_standard_normal_in_a_test_of_any_length(n_items):
    found = []
    for seed in range(0, 3 * 1600 // n_items**2, 3):
        spec = specify(screen(mb.read_responses(answers(n_items, 1, 1000, seed=seed))))
        dependence = Dependence.under(spec, mb.fit(spec.responses).curves, np.random.default_rng(seed))
        found += list(dependence.z[np.triu_indices(n_items, 1)])
    assert abs(np.mean(found)) < 0.1 and 0.8 < np.std(found) < 1.1


@pytest.mark.parametrize(
    ("clusters", "n_dims", "guessing"),
    [({(4, 19)}, 1, 0), ({(1, 2, 3, 4), (11, 12, 13), (20, 27)}, 1, 0.2), ({(1, 3, 5), (10, 12)}, 2, 0)],
)
def test_clusters_are_found_and_are_not_dimensions(clusters, n_dims, guessing):
    table = with_clusters(clusters, n_dims=n_dims, guessing=guessing)
    result = mb.assess(table)
    assert (result.n_dims, result.n_major, numbers(result.testlets)) == (n_dims, n_dims, clusters)
    assert "depend on each other" in result.verdict
    plain = mb.assess(table, testlets="none", max_dims=n_dims)
    assert plain.n_dims > n_dims and not plain.testlets


def test_a_cluster_that_captures_the_first_dimension_is_found():
    slopes = np.column_stack([np.ones(12), 4.0 * (np.arange(12) < 4)])
    slopes[:4, 0] = 2
    result = mb.assess(mb.simulate(slopes, 0, 1500), guessing=0)
    assert (result.n_dims, numbers(result.testlets)) == (1, {(1, 2, 3, 4)})


def test_six_items_that_form_a_dimension_are_not_eaten_in_pairs():
    for seed in range(4):
        result = mb.assess(subtests([30, 6], 0.7, 1500, seed=seed), guessing=0)
        assert (result.n_dims, result.testlets) == (2, {})


def test_the_search_goes_on_beside_declared_testlets(tmp_path, capsys):
    table = with_clusters([range(1, 9), (20, 25)])
    table.to_csv(tmp_path / "a.csv", index=False)
    assert main(["assess", str(tmp_path / "a.csv"), "--testlets", "story=item1:item8", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["n_dims"], list(found["testlets"])) == (1, ["story", "item20+item25"])

    info = {"item": table.columns, "testlet": ["story"] * 8 + [None] * 22}
    result = mb.assess(mb.read_responses(table, item_info=info))
    assert result.declared_testlets == ("story",)
    np.testing.assert_allclose(result.fit.testlets["sd"], 1.3, atol=0.3)
    claimed = mb.assess(table, testlets="none", max_dims=1).fits[1].scores()["reliability"].item()
    assert result.advice.reliability < claimed - 0.03
    assert result.advice.reliability_ignoring_testlets == pytest.approx(claimed, abs=0.04)


def test_testlets_that_overlap_or_name_strangers_are_refused():
    for testlets, message in ({"a": "item1:item3", "b": "item3:item5"}, "one testlet only"), ({"a": ["Q1"]}, "Q1"):
        with pytest.raises(mb.DataError, match=message):
            mb.assess(answers(), testlets=testlets)


def test_declared_passages_leave_one_dimension_and_their_spreads():
    result = mb.assess(real_data("bench_testlets"), testlets=[f"p{number}_*" for number in range(1, 9)])
    assert (result.n_dims, result.n_major) == (1, 1)
    np.testing.assert_allclose(result.fit.testlets["sd"], [0, 0.4, 0.6, 0.8, 0.8, 1, 1, 1.2], atol=0.15)


def unfinished(table, share, most=10):
    rng = np.random.default_rng(0)
    unreached = rng.integers(1, most + 1, len(table)) * (rng.random(len(table)) < share)
    return table.mask(np.arange(table.shape[1])[::-1] < unreached[:, None], 0)


@pytest.mark.parametrize(("n_dims", "guessing"), [(1, 0.2), (2, 0)])
def test_speededness_is_named_and_earns_no_score(n_dims, guessing, tmp_path):
    table = unfinished(answers(40, n_dims, 1500, slope=1.8, guessing=guessing), 0.2)
    result = mb.assess(table)
    assert (result.n_dims, result.n_major, result.guessing) == (n_dims, n_dims, "estimated" if guessing else "none")
    assert result.speededness.share == pytest.approx(0.2, abs=0.04)
    assert "didn't finish" in result.verdict and "--not-reached" in result.verdict
    # The scores are of the answers as they were scored.
    np.testing.assert_array_equal(result.major_fit.responses.values, table)
    loaded = mb.load(result.save(tmp_path / "a.nc"))
    assert loaded.verdict == result.verdict
    np.testing.assert_array_equal(loaded.major_fit.responses.values, table)


def test_a_real_last_section_stays_a_dimension():
    result = mb.assess(subtests([30, 8], 0.3, 3000, slope=2.2))
    assert (result.n_dims, result.n_major, result.speededness) == (2, 2, None)


def test_a_short_subtest_with_weak_items_among_its_strong_ones_is_a_dimension():
    slopes = np.zeros((42, 2))
    slopes[:36, 0], slopes[36:, 1] = 1.4, [2.0, 2.0, 0.5, 0.5, 2.0, 2.0]
    result = mb.assess(mb.simulate(slopes, 0, 2000, correlation=0.5), guessing=0, check=False)
    assert (result.n_dims, result.testlets) == (2, {})
