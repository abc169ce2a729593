import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ordered_data import as_responses, cut_normal, ratings
from support import answers, shared

import mirtbayes as mb
from mirtbayes.data.blank_sheets import blank_sheets
from mirtbayes.data.item_correlations import ItemCorrelations
from mirtbayes.data.screening import require_linked, screen, without_blank_sheets


def messages(responses, kind=None):
    return " ".join(finding.message for finding in responses.findings if kind in (None, finding.kind))


def named(values, kind):
    findings = screen(as_responses(values)).findings
    return [name for finding in findings if finding.kind == kind for name in finding.subject.split(", ")]


def scored(*args, **options):
    return answers(*args, **options).fillna(-1).to_numpy(np.int8).copy()


def test_clean_ratings_come_back_as_they_are():
    responses = as_responses(ratings([2, 3, 5, 5, 4, 2], missing=0.1))
    assert screen(responses) is responses


def test_constant_ratings_get_no_talk_of_right_and_wrong():
    values = ratings([5] * 6)
    values[:, 0], values[:, 1] = 4, -1
    screened = screen(as_responses(values, 5))
    assert screened.items == ("item3", "item4", "item5", "item6")
    assert "the same score: item1" in messages(screened) and "nobody answered: item2" in messages(screened)
    assert "right" not in messages(screened) and "wrong" not in messages(screened)


def test_a_column_of_ones_among_ratings_is_not_called_right():
    screened = screen(as_responses(np.column_stack([ratings([5] * 3), np.ones(1000)])))
    assert messages(screened).endswith("the same score: item4.")


def test_items_of_a_long_test_that_agree_in_a_tiny_class_are_not_duplicates():
    assert not named(scored(400, 1, 12), "duplicate")


def test_too_few_varying_items_are_refused_with_the_cause():
    with pytest.raises(mb.DataError, match="Only 0 item.*same score: item1, item2"):
        screen(as_responses(np.full((20, 2), 3), 5))


def test_unused_categories_are_closed_up_and_rare_ones_kept():
    values = ratings([5] * 4)
    values[values[:, 0] == 2, 0] = 1
    values[np.flatnonzero(values[:, 1] == 4)[3:], 1] = 3
    screened = screen(as_responses(values, scales=((1, 2, 3, 4, 5),) * 4))
    assert screened.scales[:2] == ((1, 2, 4, 5), (1, 2, 3, 4, 5))
    np.testing.assert_array_equal(screened, values + 1)
    assert messages(screened, "unused category").endswith(": item1 (3).")
    assert messages(screened, "rare category").endswith(": item2 (5).")


def test_copies_and_mirrors_of_ratings_are_set_aside_but_near_copies_stay():
    values = ratings([5] * 4)
    near = values[:, 2].copy()
    near[np.argmax(near == 2)] = 3
    screened = screen(as_responses(np.column_stack([values, values[:, 0], 4 - values[:, 1], near])))
    assert screened.items == ("item1", "item2", "item3", "item4", "item7")
    assert "item5 repeats item1" in messages(screened) and "item6 mirrors item2" in messages(screened)


def test_booklets_of_ratings_need_a_link():
    values = ratings([4] * 6)
    values[:500, :3] = values[500:, 4:] = -1
    require_linked(as_responses(values))
    values[500:, 3] = -1
    with pytest.raises(mb.DataError, match="2 booklets"):
        require_linked(as_responses(values))


@given(st.integers(0, 10_000), st.sampled_from([15, 60, 400]), st.sampled_from(["frequency", "sampling"]))
def test_screening_twice_changes_nothing(seed, n_persons, weight_kind):
    rng = np.random.default_rng(seed)
    values = ratings([2, 2, 2, *rng.integers(2, 8, 5)], n_persons, seed=seed, missing=rng.choice([0, 0.3]))
    either = np.where(values[:, :3].min(axis=1) < 0, -1, values[:, :3].max(axis=1))
    values = np.column_stack([values, values[:, 4], either, np.ones(n_persons), rng.integers(0, 2, n_persons)])
    values[0] = -1
    weights = rng.integers(0, 4, n_persons).astype(float)
    once = screen(as_responses(values, weights=weights, weight_kind=weight_kind))
    assert once.varies.all() and once.cell_counts.all() and once.weights.all()
    assert screen(once) is once


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize(
    ("n_parts", "rule"),
    [
        (2, lambda total: total > 0),
        (4, lambda total: total > 0),
        (3, lambda total: total == 3),
        (3, lambda total: total >= 2),
        (5, lambda total: total >= 3),
        (6, lambda total: total),
        (4, lambda total: total // 2),
    ],
    ids=["either", "any of 4", "all of 3", "2 of 3", "3 of 5", "sum of 6", "partial credit"],
)
def test_a_derived_column_is_set_aside_and_its_parts_stay(n_parts, rule, missing):
    values = scored(20, 1, 1500, slope=1.3, missing=missing)
    parts = values[:, 1 : 3 * n_parts : 3]
    derived = np.where(parts.min(axis=1) < 0, -1, rule(parts.sum(axis=1)))
    screened = screen(as_responses(np.column_stack([derived, values])))
    np.testing.assert_array_equal(screened.values, values)
    part_names = ", ".join(f"item{3 * part + 3}" for part in range(n_parts))
    assert f"item1 follows from {part_names} for" in messages(screened, "derived")


def test_several_columns_derived_from_the_same_parts_all_go():
    values = scored(10)
    total = values[:, :2].sum(axis=1)
    screened = screen(as_responses(np.column_stack([total > 0, total, total == 2, values])))
    np.testing.assert_array_equal(screened.values, values)


def test_a_column_with_one_exception_is_not_called_derived():
    values = scored(10)
    either = values[:, :2].max(axis=1)
    either[np.flatnonzero(either == 0)[-1]] = 1
    assert not named(np.column_stack([values, either]), "derived")


@pytest.mark.parametrize("slope", [1, 4, 30])
@pytest.mark.parametrize("n_persons", [15, 40, 150, 1000])
def test_sound_items_are_not_called_derived_reversed_or_unrelated(n_persons, slope):
    for seed in range(8):
        findings = screen(as_responses(scored(30, 1, n_persons, slope, seed=seed))).findings
        assert not {finding.kind for finding in findings} & {"derived", "reversed", "unrelated"}


def test_correlations_with_sums_follow_their_definition():
    values, weights = ratings([2, 3, 5, 4, 7], n_dims=2), np.random.default_rng(0).normal(size=(5, 2))
    found = ItemCorrelations.of(as_responses(values)).with_sums(weights)
    standardised = (values - values.mean(axis=0)) / values.std(axis=0)
    for item in range(5):
        sums = np.delete(standardised, item, axis=1) @ np.delete(weights, item, axis=0)
        np.testing.assert_allclose(found[item], np.corrcoef(values[:, item], sums.T)[0, 1:])


@pytest.mark.parametrize("missing", [0, 0.3])
def test_an_unrelated_column_is_named_only_in_a_large_sample(missing):
    values = np.column_stack([scored(20, 1, 3000, missing=missing), np.random.default_rng(9).integers(0, 2, 3000)])
    assert named(values, "unrelated") == ["item21"]
    assert named(values[:60], "unrelated") == []


@pytest.mark.parametrize("n_persons", [200, 1000, 5000])
def test_a_small_subtest_unrelated_to_the_rest_is_left_alone(n_persons):
    loadings = 0.6 * np.eye(3)[np.repeat([0, 1, 2], [24, 4, 3])]
    for seed in range(5):
        assert not screen(as_responses(cut_normal(loadings, [[0.3]] * 31, n_persons, seed))).findings


@pytest.mark.parametrize(
    ("turned", "expected"),
    [([2], [2]), ([0, 1, 5], [0, 1, 5]), (range(6), range(6, 12)), (range(9), [9, 10, 11])],
    ids=["one", "three", "a tie", "most"],
)
def test_the_smaller_or_later_side_is_called_reversed(turned, expected):
    values = ratings([5] * 12, 400)
    values[:, turned] = 4 - values[:, turned]
    assert named(values, "reversed") == [f"item{item + 1}" for item in expected]
    assert "reverse= (--reverse)" in messages(screen(as_responses(values)))


@pytest.mark.parametrize("correlation", [0, -0.3])
def test_reversed_items_are_found_within_each_scale(correlation):
    pattern = 0.7 * np.eye(2)[np.repeat([0, 1], [8, 5])]
    pattern[[1, 9]] *= -1
    loadings = pattern @ np.linalg.cholesky([[1, correlation], [correlation, 1]])
    assert named(cut_normal(loadings, [[-1, 0, 1]] * 13, 2000), "reversed") == ["item2", "item10"]


def test_the_big_five_inventory_has_its_seven_reversed_items_named():
    (finding,) = screen(mb.read_responses(shared("data/bfi.csv"), items="A1:O5", ordered=True)).findings
    assert (finding.kind, finding.subject) == ("reversed", "A1, C4, C5, E1, E2, O2, O5")


def test_a_doubt_that_no_longer_holds_is_withdrawn():
    values = scored(10)
    values[:, 0] = 1 - values[:, 0]
    screened = screen(as_responses(values))
    assert screened.findings and not screen(screened.take(items=slice(1, None))).findings


@pytest.mark.parametrize("missing", [0, 0.15])
@pytest.mark.parametrize("n_blank", [20, 100])
def test_blank_sheets_are_set_aside_and_named(n_blank, missing):
    values = scored(40, 1, 2000, guessing=0.25, missing=missing)
    values[:n_blank] = np.minimum(values[:n_blank], 0)
    values[-1] = [0, 0] + [-1] * 38  # two wrong answers are no blank sheet
    kept = without_blank_sheets(as_responses(values))
    np.testing.assert_array_equal(kept.values, values[n_blank:])
    assert f"{n_blank} row(s) as blank sheets: 0, 1, 2" in messages(kept, "blank")
    assert without_blank_sheets(kept) is kept


@pytest.mark.parametrize("slope", [0.7, 1.6, 4, 8])
@pytest.mark.parametrize("n_items", [5, 15, 40])
def test_true_zeros_stay(n_items, slope):
    rng, n_zeros = np.random.default_rng(0), 0
    for difficulty in (-1.5, 0, 1.5, 3):
        for spread in (0, 1):
            intercepts = -slope * rng.normal(difficulty, spread, n_items)
            values = mb.simulate(np.full(n_items, slope), intercepts, 3000, seed=rng).to_numpy()
            n_zeros += (values.sum(axis=1) == 0).sum()
            assert not blank_sheets(as_responses(values)).any()
    assert n_zeros > 50


def test_lowest_ratings_throughout_are_not_blank_sheets():
    values = ratings([5] * 20, 2000, loading=0.5)
    values[:100] = 0
    assert not blank_sheets(as_responses(values)).any()
    assert blank_sheets(as_responses(np.minimum(values, 2))).sum() == 100  # as partial credit, they are
