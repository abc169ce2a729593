"""The data that a study's cell makes, and the population's answer, against closed forms and brute force."""

import hashlib
from dataclasses import replace

import numpy as np
import pytest
from scipy import special

import mirtbayes as mb
from mirtbayes.studies import designs, runner
from mirtbayes.studies.advice import has_false_cluster, share_named
from mirtbayes.studies.cell import Cell
from mirtbayes.studies.cutting import cut_at_medians
from mirtbayes.studies.population import Population, population_of, true_scores
from mirtbayes.studies.samples import draw_sample


def drawn(**columns):
    return draw_sample(Cell(**{"n_items": 12, "n_persons": 40_000} | columns), np.random.default_rng(0))


def test_cells_keep_the_keys_and_the_data_of_the_first_release():
    cells = [designs.kao1()[30], designs.yeh()[-1], designs.resolve("validation")[1][2]]
    keys = [runner._key(cell, 1, 0) for cell in cells]
    assert keys == ["8c7672bf089c0f5c8c46b33a", "66e857c688573d305c64492d", "44c6936a71102d7504f831b7"]
    samples = [draw_sample(cell, np.random.default_rng(int(key, 16))) for cell, key in zip(cells, keys)]
    digests = [hashlib.sha256(sample.responses.values.tobytes()).hexdigest()[:12] for sample in samples]
    assert digests == ["8c8278849a11", "f0e65d567e06", "8552d4ecbeee"]
    assert runner._key(replace(cells[0], categories=3), 1, 0) != keys[0]


@pytest.mark.parametrize(
    ("thresholds", "shares"),
    [
        ("symmetric", np.diff(special.ndtr([-np.inf, -1.25, 0, 1.25, np.inf]))),
        ("skewed", np.array([15, 15 ** (2 / 3), 15 ** (1 / 3), 1])),
    ],
)
def test_categories_have_their_shares(thresholds, shares):
    values = drawn(categories=4, thresholds=thresholds, intercept_sd=0).responses.values
    assert np.bincount(values.ravel()) / values.size == pytest.approx(shares / shares.sum(), abs=0.01)


def test_a_mixed_test_has_guessing_only_on_its_right_or_wrong_items():
    curves = drawn(categories=3, binary_share=0.75, guessing=0.2, n_persons=10).items.curves
    assert sorted(zip(curves.cells.n_categories, curves.guessing)) == [(2, 0.2)] * 9 + [(3, 0)] * 3


def test_a_testlet_adds_to_its_items_correlation():
    sample = drawn(testlets="2:3", testlet_sd=2.0, intercept_sd=0)
    (first, second), (other, *_) = sample.items.curves.structure.testlets.positions
    found = np.corrcoef(sample.responses.values.T)
    # Sheppard's theorem, with underlying correlations of 5/6 within a testlet and 1/6 between two.
    assert found[first, [second, other]] == pytest.approx(2 / np.pi * np.arcsin([5 / 6, 1 / 6]), abs=0.015)


def test_booklets_link_neighbouring_blocks_and_hold_every_subtest():
    sample = drawn(blocks=6, n_dims=2, item_order="interleaved", n_persons=600)
    assert sample.responses.seen_together[0].tolist() == [200, 200, 100, 100, 0, 0, 0, 0, 0, 0, 100, 100]
    assert sample.items.subtest.tolist() == [0, 1] * 6
    assert (drawn(blocks=6, anchor_share=0.25, n_persons=600).responses.answered == 600).sum() == 3


def test_it_takes_the_weights_to_recover_the_population():
    sample = drawn(weight_sd=0.6, weight_correlation=0.5)
    ability, responses = sample.abilities[:, 0], sample.responses
    assert ability.mean() == pytest.approx(-0.3, abs=0.02)
    assert np.average([ability, ability**2], 1, responses.weights) == pytest.approx([0, 1], abs=0.03)
    assert responses.size == pytest.approx(40_000 * np.exp(-0.36), rel=0.02)


@pytest.mark.parametrize(("unreached", "chance"), [("wrong", 0), ("guessed", 0.25)])
def test_slow_persons_lose_the_last_items(unreached, chance):
    right = drawn(speeded=0.4, speeded_part=1 / 3, unreached=unreached, intercept_sd=0).responses.proportion_correct
    stopped = 0.4 * np.array([0] * 8 + [0.25, 0.5, 0.75, 1])
    assert right == pytest.approx(0.5 * (1 - stopped) + chance * stopped, abs=0.01)


def test_blank_sheets_score_nothing():
    values = drawn(n_items=40, guessing=0.3, blank_sheets=0.1, n_persons=5000).responses.values
    assert np.mean(~values.any(axis=1)) == pytest.approx(0.1, abs=0.015)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"categories": "1"}, "categories must be"),
        ({"form": "partial_credit"}, "no probit form"),
        ({"testlets": "40:40"}, "at most n_items"),
        ({"testlets": "two"}, "two"),
        ({"speeded": "20"}, "speeded must be"),
        ({"blocks": "100"}, "more blocks than items"),
        ({"weight_correlation": "2"}, "from -1 to 1"),
    ],
)
def test_an_impossible_cell_is_refused(row, message):
    with pytest.raises(mb.DataError, match=message):
        Cell.from_row(row)


def test_items_are_cut_where_they_split_most_evenly():
    responses = drawn(categories=5, thresholds="skewed", missing=0.1, n_persons=501).responses
    cut = cut_at_medians(responses)
    assert (cut.observed == responses.observed).all()
    for scores, found in zip(responses.values.T, cut.proportion_correct):
        shares = [np.mean(scores[scores >= 0] > step) for step in range(4)]
        assert abs(found - 0.5) == pytest.approx(min(abs(share - 0.5) for share in shares))


def test_prmse_agrees_with_simulated_persons():
    cell = Cell(n_items=24, n_persons=80_000, n_dims=2, correlation=".5", item_order="interleaved", blocks=4)
    cell = replace(cell, categories=3, binary_share=0.5, guessing=0.2, testlets="4:3", testlet_sd=1.5)
    sample = draw_sample(cell, np.random.default_rng(1))
    curves, responses, part = sample.items.curves, sample.responses, sample.items.subtest == 0
    # A normal ogive averaged over a normal testlet ability is a flatter normal ogive.
    flatter = np.sqrt(1 + curves.testlet_slopes**2)
    item = curves.cells.item_of_step
    above = special.ndtr(((sample.abilities @ curves.slopes.T)[:, item] + curves.intercepts) / flatter[item])
    expected = curves.cells.sum_steps(curves.guessing[item] + (1 - curves.guessing[item]) * above)

    def mean_score(scores, items):
        return np.mean(scores, axis=1, where=responses.observed & items)

    scores = np.array(
        [mean_score(expected, part), mean_score(responses.values, part), mean_score(responses.values, True)]
    )
    covariance = np.mean([np.cov(scores[:, booklet::4]) for booklet in range(4)], axis=0)
    squared_correlations = covariance[0, 1:] ** 2 / (covariance[0, 0] * np.diag(covariance)[1:])
    assert population_of(cell, sample.items).prmse(part) == pytest.approx(squared_correlations, abs=0.008)


def parallel_items(sizes, correlations, item_reliability=0.25):
    subtest = np.repeat(np.arange(len(sizes)), sizes)
    true = item_reliability * np.where(np.eye(len(sizes)), 1, correlations)[np.ix_(subtest, subtest)]
    observed = true + (1 - item_reliability) * np.eye(len(true))
    return Population(true, observed, np.ones((1, len(true)), bool)), subtest


def test_the_margin_follows_spearman_and_brown():
    own = 10 * 0.25 / (1 + 9 * 0.25)
    from_total = own * (1 + 0.5) ** 2 / (2 + 2 * own * 0.5)
    truth = true_scores(*parallel_items([10, 10], 0.5))
    assert (truth.n_scores, truth.margin) == (2, pytest.approx(own / from_total - 1.1))


@pytest.mark.parametrize(
    ("sizes", "correlations", "n_scores"),
    [
        ([20], 0, 1),
        ([10] * 4, 0.5, 4),
        ([10] * 8, 0.9, 1),
        ([40, 10], 0.6, 2),  # the large part has no added value, and is exempt
        ([23, 20], 0.73, 1),  # here it is not exempt, though the small part has added value
        ([8, 8, 14], [[1, 0.95, 0.5], [0.95, 1, 0.5], [0.5, 0.5, 1]], 2),
        ([2, 2], 0.3, 2),
    ],
)
def test_the_true_number_of_scores(sizes, correlations, n_scores):
    assert true_scores(*parallel_items(sizes, correlations)).n_scores == n_scores


def test_parts_stand_where_a_total_means_little():
    population, subtest = parallel_items([10, 10], 0.2)
    assert population.general_share([subtest == 0, subtest == 1]) == pytest.approx(4 * 0.2 / (2 + 2 * 0.2))
    assert np.isnan(true_scores(population, subtest).margin)


def test_what_counts_as_naming_a_cluster():
    planted = {"pair": "ab", "passage": "cdefgh"}
    assert share_named(planted, {"x": "ab", "y": "cde"}) == 1
    assert share_named(planted, {"x": "abz", "y": "cd", "z": "ef"}) == 0.5
    assert not has_false_cluster(planted, {"x": "abz", "y": "cd"})
    assert has_false_cluster(planted, {"x": "ac"})
    assert has_false_cluster({}, {"x": "yz"})
