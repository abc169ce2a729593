import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ordered_data import as_responses, ratings

import mirtbayes as mb
from mirtbayes.data.screening import require_linked, screen


def messages(responses, kind=None):
    return " ".join(finding.message for finding in responses.findings if kind in (None, finding.kind))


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
