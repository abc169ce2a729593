"""Codes, keys, scales, cuts and item tables."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import shared

import mirtbayes as mb


def scores(table, **options):
    """By item, with -1 where an answer is missing."""
    return mb.read_responses(table, **options).to_frame().fillna(-1).T.to_numpy().tolist()


def said(responses, kind):
    return " ".join(finding.message for finding in responses.findings if finding.kind == kind)


def ratings(low, high, n_items=6, n_persons=200):
    cells = np.random.default_rng(0).integers(low, high + 1, (n_persons, n_items))
    return pd.DataFrame(cells, columns=[f"Q{number + 1}" for number in range(n_items)])


def test_a_code_means_just_that_code():
    table = {"q": ["1", "-", ".", "", "NA"]}
    assert scores(table, omit="-") == [[1, 0, -1, -1, -1]]
    assert scores(table, omit="", missing=".") == [[1, -1, -1, 0, -1]]
    assert "omit names '8'" in said(mb.read_responses(table, omit=[8, "-"]), "code")


def test_declared_and_extended_missing_values(tmp_path):
    labels = {"q": {6: "Not reached", 9: "Omitted"}}
    table = pd.DataFrame({"q": [1, 6, 9, np.nan]})
    pyreadstat.write_sav(table, tmp_path / "a.sav", missing_ranges={"q": [6, 9]}, variable_value_labels=labels)
    assert scores(tmp_path / "a.sav", omit=["", 9], missing=6) == [[1, -1, 0, 0]]
    assert scores(tmp_path / "a.sav", omit="omitted") == [[1, -1, 0, -1]]
    table = pd.DataFrame({"q": [1.0, "a", "b", np.nan]})
    pyreadstat.write_dta(table, tmp_path / "a.dta", missing_user_values={"q": ["a", "b"]})
    assert scores(tmp_path / "a.dta", omit=".a") == [[1, 0, -1, -1]]
    assert scores(tmp_path / "a.dta", omit=".") == [[1, -1, -1, 0]]


def test_options_that_look_like_missing_values():
    assert scores({"q": ["Some", "None", "NA", ""]}, key="Some") == [[1, 0, -1, -1]]
    assert scores({"q": ["Na", "K", "NA"], "r": ["Na", "K", "Cl"]}, key=["Na", "K"]) == [[1, 0, -1], [0, 1, 0]]
    assert scores({"q": ["Na", "K", "Fe", "NA"]}, key="K") == [[0, 1, 0, -1]]
    assert scores({"q": ["Na", "K", "C", "NA"]}, key="K") == [[0, 1, 0, -1]]
    assert scores({"q": ["None", "1", "2"], "r": ["None", "1", "2"]}, key=["None", 2]) == [[1, 0, 0], [0, 0, 1]]
    assert scores({"q": ["A", "B", "None"]}, key="A") == [[1, 0, -1]]
    assert scores({"q": ["+", "-", ""]}, key="+") == [[1, 0, -1]]
    assert scores({"q": ["+", "-", ""], "r": ["+", "-", "-"]}, key="-+") == [[0, 1, -1], [1, 0, 0]]
    assert scores({"q": ["x", "-", "NA"], "r": ["-", "x", ""]}, key="x") == [[1, 0, -1], [0, 1, -1]]
    assert scores({"q": ["All", "N/A", ""]}, key="All") == [[1, 0, -1]]
    assert scores({"q": ["All", "N/A", "Some"]}, key="All") == [[1, -1, 0]]
    assert scores({"q": ["Left", "Right", "left"]}, key="Left") == [[1, 0, 1]]


def test_a_gap_word_under_few_items_is_named():
    table = {"q1": ["true", "null", "zero"], "q2": ["list", "set", "NA"], "q3": ["NA", "for", "while"]}
    key = ["zero", "list", "for"]
    assert said(mb.read_responses(table, key=key), "code").endswith("--omit): q1 (NULL).")
    assert not said(mb.read_responses(table, key=key, omit="null"), "code")
    assert scores(table, key=key, omit="null")[0] == [0, 0, 1]


def test_full_width_answers_and_near_misses():
    assert scores({"q": ["Ａ", "ｂ", "a"], "r": ["１０²", "102", "１０２"]}, key=["A", 102]) == [[1, 0, 1], [0, 1, 1]]
    table = {"q": ["New York", "new york.", "Boston"]}
    assert scores({"id": ["Answer\xa0key", "ann", "bo"], "q": ["New York", "New\xa0York", "Boston"]}) == [[1, 0]]
    assert scores(table, key=["New York"]) == [[1, 0, 0]]
    assert said(mb.read_responses(table, key=["New York"]), "code").endswith("q (NEW YORK.).")
    assert not said(mb.read_responses(table, key=[["New York", "New York."]]), "code")


def test_a_key_with_bars_between_the_items():
    assert scores({"q": ["A", "B"], "r": ["A", "B"], "s": ["A", "C"]}, key="A|B|A") == [[1, 0], [0, 1], [1, 0]]


@pytest.mark.parametrize("entry", [["C", "D"], {"c", "d"}, "C|D", "C/D", "c or d", "CD", "C,D"])
def test_several_right_options(entry, tmp_path):
    table, expected = {"q1": list("ABCD"), "q2": list("ABCD")}, [[0, 0, 1, 1], [1, 0, 0, 0]]
    assert scores(table, key={"q1": entry, "q2": "A"}) == scores(table, key="C|DA") == expected
    if isinstance(entry, str):
        (tmp_path / "key.csv").write_text(f'item,key\nq1,"{entry}"\nq2,A\n')
        assert scores(table, key=tmp_path / "key.csv") == expected


@pytest.mark.parametrize("labels", [["A", "B", "C"], ["a) Paris", "b) Rome", "c) Oslo"], ["A", "B*", "C"]])
def test_a_letter_key_against_value_labels(labels, tmp_path):
    value_labels = dict.fromkeys("qr", dict(enumerate(labels, 1)) | {9: "Omitted"})
    table = pd.DataFrame({"q": [1, 2, 3, 9], "r": [3, 3, 2, 1]})
    pyreadstat.write_sav(table, tmp_path / "a.sav", variable_value_labels=value_labels)
    assert scores(tmp_path / "a.sav", key="BC", omit=9) == [[0, 1, 0, 0], [1, 1, 0, 0]]
    with pytest.raises(mb.DataError, match="'q' holds 9"):
        mb.read_responses(tmp_path / "a.sav", key="BC")


def test_two_digit_codes():
    table = {"mc": [1, 2, 3, 2, 1], "one": [10, 11, 70, 79, 99], "two": [20, 21, 10, 71, 99]}
    expected = [[0, 1, 0, 1, 0], [1, 1, 0, 0, 0], [2, 2, 1, 0, 0]]
    assert scores(table, key={"mc": 2}, omit=99) == expected
    assert scores(table, key={"mc": 2}, omit=99, cut=2) == [*expected[:2], [1, 1, 0, 0, 0]]
    with pytest.raises(mb.DataError, match="holds 99"):
        mb.read_responses(table, drop="mc")
    with pytest.raises(mb.DataError, match="'age'.*covariate"):
        mb.read_responses({"q": [0, 1, 0, 1], "age": [20, 45, 70, 18]})


@pytest.mark.parametrize(("low", "high"), [(1, 5), (0, 2), (1, 9), (0, 10), (-3, 3), (0, 20)])
def test_real_scales_are_read(low, high):
    table = ratings(low, high)
    responses = mb.read_responses(table, ordered=True, reverse="Q2")
    assert responses.scales == (tuple(range(low, high + 1)),) * 6
    np.testing.assert_array_equal(responses, table.assign(Q2=low + high - table["Q2"]))


@given(
    st.sampled_from([(1, 4), (1, 5), (0, 3), (1, 7), (-2, 2)]),
    st.sampled_from([9, 99, -9, -99, 999, 55]),
    st.integers(1, 6),
)
def test_a_code_beyond_the_scale_is_refused_by_name(scale, code, n_items_with_it):
    table = ratings(*scale)
    table.iloc[7, :n_items_with_it] = code
    with pytest.raises(mb.DataError, match=f"holds? {code} .*row 8.*--missing"):
        mb.read_responses(table, ordered=True)
    responses = mb.read_responses(table, ordered=True, omit=code, reverse="Q1")
    assert responses.to_frame().iloc[7, 0] == scale[0]


def test_fellow_items_show_the_end_of_a_scale():
    table = ratings(1, 5).assign(Q1=lambda table: table["Q1"].clip(upper=4), Q2=lambda table: table["Q2"].clip(2))
    np.testing.assert_array_equal(mb.read_responses(table, ordered=True, reverse="Q*"), 6 - table)
    several = ratings(1, 5).clip(upper=[4, 4, 4, 5, 5, 5])
    np.testing.assert_array_equal(
        mb.read_responses(several, ordered=True, reverse="Q1:Q3").to_frame()["Q1"], 6 - several["Q1"]
    )
    both = table.join(ratings(1, 7).rename(columns=lambda name: f"R{name}"))
    assert mb.read_responses(both, ordered=True).scales[5:7] == ((1, 2, 3, 4, 5), (1, 2, 3, 4, 5, 6, 7))


@given(st.integers(0, 1000), st.sampled_from([0.3, 0.5, 0.8]))
def test_thin_tails_of_a_long_scale_are_no_codes(seed, chance):
    cells = np.random.default_rng(seed).binomial(10, chance, (300, 12))
    cells[:11, 0] = range(11)
    np.testing.assert_array_equal(mb.read_responses(cells, ordered=True), cells)


@pytest.mark.parametrize(("scale", "codes"), [((1, 5), [-1, -2, -3]), ((0, 1), [-1]), ((1, 5), [7, 8, 9])])
def test_runs_of_codes_are_no_scale(scale, codes):
    table = ratings(*scale)
    table.iloc[: len(codes)] = np.array(codes)[:, None] * np.ones(6, int)
    with pytest.raises(mb.DataError, match=f"hold {', '.join(map(str, codes))} "):
        mb.read_responses(table, ordered=True)


def test_a_stated_scale():
    table = {"q1": [0, 1, 9], "q2": [0, 2, 3]}
    assert scores(table, ordered="q*=0:10", reverse="q2") == [[0, 1, 9], [10, 8, 7]]
    with pytest.raises(mb.DataError, match="'q1' holds 9"):
        mb.read_responses(table, ordered={"q*": (0, 8)})


def test_ordered_items_mix_with_keyed_and_scored_ones():
    table = {"mc": list("ABCB"), "cr": [0, 1, 1, 0], "essay": [0, 2, 1, 2], "half": [0, 0.5, 1, 1]}
    responses = mb.read_responses(table, key={"mc": "B"}, ordered=True, reverse="cr")
    assert responses.scales == ((0, 1), (0, 1), (0, 1, 2), (0, 0.5, 1))
    assert responses.values.T.tolist() == [[0, 1, 0, 1], [1, 0, 0, 1], [0, 2, 1, 2], [0, 1, 2, 2]]
    assert responses.n_options == (3, 0, 0, 0)
    assert mb.read_responses(table, key="B", ordered="cr:half").scales == responses.scales


def test_an_ordered_factor_is_its_levels():
    levels = pd.CategoricalDtype(["never", "often", "always"], ordered=True)
    assert scores({"q": pd.Series(["always", "never", None], dtype=levels)}, ordered=True) == [[3, 1, -1]]


def test_what_is_not_ordered_is_refused():
    for low, high in (1, 5), (0, 2):
        with pytest.raises(mb.DataError, match="(?=.*--key)(?=.*--ordered)(?=.*--cut)"):
            mb.read_responses(ratings(low, high))
    with pytest.raises(mb.DataError, match="limit of 21 categories"):
        mb.read_responses(ratings(0, 100), ordered=True)
    with_covariates = ratings(1, 6).assign(sex=[1, 2] * 100, schooling=[1, 2, 3, 4] * 50)
    for options in {"ordered": True}, {"cut": 4}:
        with pytest.raises(mb.DataError, match="'sex', 'schooling'.*covariate"):
            mb.read_responses(with_covariates, **options)


def test_a_covariate_coded_like_an_item_is_named():
    table = ratings(0, 1).assign(female=[0, 1] * 100)
    assert "--drop): female" in said(mb.read_responses(table), "column")
    assert not mb.read_responses(table, items="Q1:female").findings


def test_cuts():
    table = ratings(1, 5).assign(Q1=lambda table: table["Q1"].clip(upper=3))
    np.testing.assert_array_equal(mb.read_responses(table, cut=4), table >= 4)
    np.testing.assert_array_equal(mb.read_responses(table, cut=4, reverse="Q*"), table <= 2)
    assert scores({"q": [0, 0.3333, 0.6667, 1], "r": [0.12, 0.5, 0.47, 0.93]}, cut=0.5) == [[0, 0, 1, 1], [0, 1, 0, 1]]
    assert scores({"q": np.float32([0, 0.3, 0.7, 1])}, cut=0.7) == [[0, 0, 1, 1]]
    assert scores({"q": [0, 0.25, 0.33, 1]}, cut=1 / 3) == scores({"q": [0, 0.499, 0.5, 1]}, cut=0.5) == [[0, 0, 1, 1]]
    with pytest.raises(mb.DataError, match="highest rating is 5"):
        mb.read_responses(table, cut=6)


def test_not_reached():
    table = np.array([[1, 9, 0, 9, 9], [9, 1, 9, np.nan, 9], [9, 9, 9, 0, 1], [1, 1, 1, 1, 0]])
    wrong = mb.read_responses(table, omit=9)
    assert wrong.values.tolist()[:2] == [[1, 0, 0, 0, 0], [0, 1, 0, -1, 0]]
    assert "50% of persons" in said(wrong, "unfinished") and "--not-reached" in said(wrong, "unfinished")
    left = mb.read_responses(table, omit=9, not_reached=True)
    assert left.values.tolist()[:3] == [[1, 0, 0, -1, -1], [0, 1, -1, -1, -1], [0, 0, 0, 0, 1]]
    assert "50% of persons" in said(left, "not reached")


def test_an_item_table(tmp_path):
    (tmp_path / "items.csv").write_text(
        "Item ID;Correct Answer;Passage;Content Domain;Item Type;N.options;Max points\n"
        "Q1;B;P1;Number;MC;4;1\nq2;-;P1;Algebra;CR;-;1\nq3;;;Algebra;Constructed response;;3\nq9;A;;Number;MC;4;1\n"
    )
    table = {"q1": list("ABB"), "q2": [0, 1, 1], "q3": [0, 2, 1]}
    responses = mb.read_responses(table, item_info=tmp_path / "items.csv")
    assert responses.values.T.tolist() == [[0, 1, 1], [0, 1, 1], [0, 2, 1]]
    assert (responses.scales[2], responses.n_options) == ((0, 1, 2, 3), (4, 0, 0))
    assert responses.sources == ((tmp_path / "items.csv").resolve(),)
    assert responses.item_info.fillna("").to_dict("list") == {
        "testlet": ["P1", "P1", ""],
        "subscale": ["Number", "Algebra", "Algebra"],
        "format": ["multiple_choice", "constructed", "constructed"],
    }
    already_scored = table | {"q1": [1, 0, 0]}
    assert scores(already_scored, item_info=tmp_path / "items.csv", cut=2) == [[1, 0, 0], [0, 1, 1], [0, 1, 0]]
    with pytest.raises(mb.DataError, match="none of the data's columns"):
        mb.read_responses({"x": [0, 1], "y": [1, 0]}, item_info=tmp_path / "items.csv")


def test_real_ordered_files():
    timss = mb.read_responses(shared("data/timss2007_rus.csv"), item_info=shared("data/timss2007_rus_items.csv"))
    assert timss.scales.count((0, 1, 2)) == 43 and timss.n_options.count(4) == 216
    assert (timss.item_info["format"] == "multiple_choice").sum() == 224
    assert set(mb.read_responses(shared("data/bfi.csv"), items="A1:O5", ordered=True).scales) == {(1, 2, 3, 4, 5, 6)}
