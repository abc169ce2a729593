"""The compiled counts, against NumPy's and pandas's plain ones."""

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import mirtbayes as mb
from mirtbayes.data import counting
from mirtbayes.data.cells import Cells


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    shape = draw(st.integers(1, 400)), draw(st.sampled_from([1, 2, 5, 9, 70]))
    values = rng.integers(-draw(st.booleans()), 2, shape, np.int8)
    return values, rng.uniform(0.1, 3, len(values)) if draw(st.booleans()) else np.ones(len(values))


@given(st.integers(0, 10_000), st.booleans())
def test_counts_match_their_definition(seed, weighted):
    rng = np.random.default_rng(seed)
    cells = Cells(rng.integers(2, 7, rng.integers(1, 12)))
    values = rng.integers(-1, cells.n_categories, (rng.integers(1, 400), cells.n_items)).astype(np.int8)
    weights = rng.uniform(0.1, 3, len(values)) if weighted else np.ones(len(values))
    flags = np.hstack([column[:, None] == np.arange(n) for column, n in zip(values.T, cells.n_categories)])
    np.testing.assert_allclose(counting.cell_counts(values, weights, cells.offsets), weights @ flags)
    np.testing.assert_allclose(counting.cell_pairs(values, weights, cells), (flags.T * weights) @ flags, atol=1e-9)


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
