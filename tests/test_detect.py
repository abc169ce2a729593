"""DETECT and Velicer's MAP, against sirt and psych."""

import numpy as np
import pandas as pd
import pytest
from support import answers, ordered_answers, real_data

import mirtbayes as mb
from mirtbayes.classical import polychoric, velicer
from mirtbayes.dimensionality.indices import decide


def test_detect_agrees_with_sirt():
    # conf.detect(data, rowSums(data), testlet, use_sum_score = TRUE, smooth = FALSE)
    data = real_data("bench_testlets")
    found = mb.detect(data, [item[:2] for item in data.items])
    assert [found.detect, found.assi, found.ratio] == pytest.approx([0.49623019, 0.50886525, 0.7646976], abs=1e-5)


def test_map_agrees_with_psych():
    # vss(tetrachoric(data.read, correct = 0)$rho, n = 4)$map. The two smooth the matrix a little differently.
    found = velicer.average_partials(polychoric.estimate(real_data("read"), np.zeros(12)), 4)
    assert found[1:] == pytest.approx([0.067739, 0.051021, 0.063708, 0.091099], rel=0.002)


def test_conditional_covariances_of_ordered_items_are_those_within_each_score():
    data = ordered_answers(6, 2, 400, categories=[2, 4, 3, 2, 5, 3])
    table = data.to_frame()
    found = mb.detect(data, list("ababab")).covariances
    for first, second in (0, 1), (2, 4), (5, 3):
        x, y, total = table.iloc[:, first], table.iloc[:, second], table.sum(axis=1)
        given = [(x * (y - y.groupby(score).transform("mean"))).mean() for score in (total, total - x - y)]
        assert found.iloc[first, second] == pytest.approx(np.mean(given), abs=1e-6)


@pytest.mark.parametrize("missing", [0, 0.3])
def test_clusters_are_found_only_where_there_are_dimensions(missing):
    table = answers(24, 3, 2000, missing=missing)
    found = mb.detect(table)
    assert list(found.clusters.values()) == [tuple(table.columns[first::3]) for first in range(3)]
    assert found.n_dims == 3 and found.cross_validated and found.detect > 0.5
    single = mb.detect(answers(24, 1, 2000, missing=missing))
    assert single.n_dims == 1 and abs(single.detect) < 0.1


def test_reversed_items_are_turned_round():
    table = answers(12, 2, 1000)
    first, labels = table.columns[0], list("ab" * 6)
    found = mb.detect(table.assign(**{first: 1 - table[first]}), labels)
    assert found.reversed_items == (first,) and found.detect == mb.detect(table, labels).detect


def test_clusters_must_be_two_or_more_and_apart():
    table = answers(6, 1, 200)
    items = list(table.columns)
    with pytest.raises(mb.DataError, match="in several"):
        mb.detect(table, {"a": items[:4], "b": items[3:]})
    with pytest.raises(mb.DataError, match="at least two clusters"):
        mb.detect(table, {"a": items})


def test_both_are_among_the_indices():
    table, names = answers(12, 2, 1000), ["DETECT", "Velicer's MAP"]
    result = mb.assess(table, max_dims=3, guessing=0, check=False)
    assert list(decide(result.evidence[:1], names)["uncorrected"]) == [2, 2]
    assert result.goodness is result.fit.goodness and result.item_fit is result.fit.item_fit
    booklets = table.mask((np.arange(12) // 3 - np.arange(1000)[:, None]) % 4 > 1)
    row = decide(mb.assess(booklets, max_dims=2, guessing=0, check=False).evidence[:1], names).loc[names[1]]
    assert pd.isna(row["uncorrected"]) and "never seen together" in row["note"]
