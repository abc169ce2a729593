"""The compiled counts and screens, against NumPy's and pandas's plain ones."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import answers

import mirtbayes as mb
from mirtbayes.data import counting
from mirtbayes.data.responses import Responses
from mirtbayes.data.screening import screen


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    shape = draw(st.integers(1, 400)), draw(st.sampled_from([1, 2, 5, 9, 70]))
    values = rng.integers(-draw(st.booleans()), 2, shape, np.int8)
    return values, rng.uniform(0.1, 3, len(values)) if draw(st.booleans()) else np.ones(len(values))


@given(tables())
def test_counts_match_their_definition(table):
    values, weights = table
    flags = np.array([values == 0, values == 1], float)
    np.testing.assert_allclose(counting.tallies(values, weights), weights @ flags)
    expected = np.einsum("api,p,bpj->abij", flags, weights, flags)
    np.testing.assert_allclose(counting.pair_counts(values, weights), expected, atol=1e-9)


@given(tables())
def test_collapsing_loses_nothing_and_ignores_the_order_of_rows(table):
    values, weights = table
    correct = np.full(values.shape[1], 0.5)  # equally hard items, so that totals tie
    distinct, totals, pattern_of = counting.collapse(values, weights, correct)
    assert len(distinct) == len(np.unique(values, axis=0))
    np.testing.assert_array_equal(distinct[pattern_of], values)
    np.testing.assert_allclose(totals, np.bincount(pattern_of, weights))
    backward = counting.collapse(values[::-1].copy(), weights[::-1].copy(), correct)
    np.testing.assert_array_equal(backward.values, distinct)


def test_a_reversed_item_is_named_with_its_correlation_with_the_rest():
    table = answers(10)
    table["item3"] = 1 - table["item3"]
    (finding,) = screen(Responses.of(table.to_numpy(np.int8).copy())).findings
    expected = table["item3"].corr(table.drop(columns="item3").sum(axis=1))
    assert float(re.search(r"against the rest.*item3 \(r = (.*)\)", finding.message)[1]) == pytest.approx(
        expected, abs=0.005
    )


@given(
    tables(),
    st.sampled_from(["float32", "float64", "Int8", "object"]),
    st.sampled_from([0, 2.0, " q ", "Q1", "", "id", "Name", "response"]),
    st.sampled_from([0, 1, 2, 0.5, -1]),
)
def test_a_small_table_read_whole_is_the_table_read_by_columns(table, dtype, first_name, first_cell):
    values = np.where(table[0] < 0, np.nan, table[0])
    values[0, 0] = first_cell if dtype != "Int8" else int(first_cell)
    frame = pd.DataFrame(values, columns=[first_name, *(f"Q{j}" for j in range(1, values.shape[1]))]).astype(dtype)

    def outcome(**options):
        try:
            found = mb.read_responses(frame, **options)
        except mb.DataError as error:
            return str(error)
        return {name: str(np.asarray(value).tolist()) for name, value in vars(found).items()}

    assert outcome() == outcome(drop=[])  # any option takes the way by columns
