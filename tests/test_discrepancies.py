import numpy as np
import pytest
from ordered_data import as_responses, ratings

from mirtbayes.dimensionality.discrepancies import median_cuts, table_measures


def test_an_item_is_cut_at_the_step_nearest_its_median():
    values = np.column_stack([np.repeat(np.arange(4), counts) for counts in ([6, 1, 2, 1], [1, 1, 2, 6], [9, 1, 0, 0])])
    assert median_cuts(as_responses(values)).tolist() == [1, 3, 1]


def test_table_measures_of_ordered_items_follow_their_definitions():
    values = ratings([5, 3, 2, 4, 7], missing=0.1)
    responses = as_responses(values, weights=np.random.default_rng(0).uniform(0.5, 2, len(values)))
    cuts = np.array([3, 1, 1, 2, 4])
    found = table_measures(values, responses.weights, responses.cells, cuts)

    passed, both_seen = values >= cuts, (values[:, :2] >= 0).all(axis=1)
    tables = np.zeros((4, 2, 2))
    np.add.at(tables, (passed[:, 2:].sum(axis=1), *passed[:, :2].T.astype(int)), responses.weights * both_seen)
    (a, b), (c, d) = tables.sum(axis=0) + 0.5
    assert found["odds_ratio"][0, 1] == pytest.approx(np.log(a * d / (b * c)))
    (a, b), (c, d) = tables.transpose(1, 2, 0)
    agreeing, differing = (a * d / (a + b + c + d)).sum(), (b * c / (a + b + c + d)).sum()
    assert found["mantel_haenszel"][0, 1] == pytest.approx(np.log((agreeing + 0.25) / (differing + 0.25)))
    totals = responses.to_frame().sum(axis=1)
    np.testing.assert_allclose(found["score_distribution"], [responses.weights[totals == n].sum() for n in range(17)])
