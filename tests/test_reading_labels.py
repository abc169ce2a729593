"""Labels come back as they were typed, and only persons are read as persons."""

import json

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import answers

import mirtbayes as mb
from mirtbayes.cli import main
from mirtbayes.data.spreadsheets import write_scored

SCORES = answers(6, n_persons=40).astype(int)
NAMED = SCORES.rename(index="p{}".format).rename_axis("name")
LETTERS = NAMED.map(lambda score: "B" if score else "A")


def read(table, tmp_path, **options):
    (tmp_path / "a.csv").write_text(table if isinstance(table, str) else table.to_csv(), encoding="utf-8")
    return mb.read_responses(tmp_path / "a.csv", **options)


def said(responses):
    return " ".join(finding.message for finding in responses.findings)


def write_json_lines(table, path):
    path.write_text("".join(json.dumps(record) + "\n" for record in table.to_dict("records")))


WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "tsv": lambda table, path: table.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "txt": lambda table, path: table.to_csv(path, index=False, sep=";", quoting=1, lineterminator="\r\n"),
    **{f"csv.{kind}": lambda table, path: table.to_csv(path, index=False) for kind in ("gz", "bz2", "xz", "zip")},
    "jsonl": write_json_lines,
    "xlsx": lambda table, path: table.to_excel(path, index=False),
    "parquet": lambda table, path: table.to_parquet(path),
    "sav": pyreadstat.write_sav,
    "por": pyreadstat.write_por,
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
}
AWKWARD_IDS = ["00001", "1.10", "1.1", "1E1", "NA", "None", "12345678901234567", "TRUE", "-5", "nan", "1,5", "a b"]


@st.composite
def coded_tests(draw):
    ids = draw(
        st.lists(
            st.sampled_from(AWKWARD_IDS) | st.from_regex(r"[0-9E.]{1,18}", fullmatch=True),
            min_size=6,
            max_size=12,
            unique=True,
        )
    )
    omit, missing = draw(st.permutations(["-", ".", "", "9", "99", "NA", "x", "*", ".a"]))[:2]
    wrong, right, options = draw(
        st.sampled_from(
            [("0", "1", {}), ("A", "B", {"key": "B"}), ("None", "Some", {"key": "Some"}), ("1", "2", {"ordered": True})]
        )
    )
    kinds = np.array(
        draw(st.lists(st.lists(st.integers(0, 3), min_size=4, max_size=4), min_size=len(ids), max_size=len(ids)))
    )
    kinds[:2] = [[0], [1]]
    table = pd.DataFrame(np.array([wrong, right, omit, missing])[kinds], columns=["Q1", "Q2", "Q3", "Q4"])
    table.insert(draw(st.integers(0, 4)), "ID", ids)
    if draw(st.booleans()):
        table = table.melt("ID", var_name="ITEM", value_name="RESPONSE")
    return table, ids, np.array([0, 1, 0, -1])[kinds], options | {"omit": omit, "missing": missing}


@pytest.mark.parametrize("suffix", WRITERS)
@settings(max_examples=8)
@given(test=coded_tests())
def test_any_labels_codes_and_layout_survive_any_format(tmp_path_factory, suffix, test):
    table, ids, expected, options = test
    path = tmp_path_factory.mktemp("round") / f"a.{suffix}"
    WRITERS[suffix](table, path)
    responses = mb.read_responses(path, **options)
    assert list(map(str, responses.person_labels)) == ids
    assert responses.items == ("Q1", "Q2", "Q3", "Q4")
    np.testing.assert_array_equal(responses.values, expected)


def test_item_names_are_never_converted(tmp_path):
    names = ["1.10", "1.1", "01", "1E1", "NA", "TRUE"]
    assert read(NAMED.set_axis(names, axis=1), tmp_path).items == tuple(names)


def test_indexes_and_long_numbers_in_parquet(tmp_path):
    SCORES.set_axis(pd.RangeIndex(1001, 1041)).to_parquet(tmp_path / "a.parquet")
    assert list(mb.read_responses(tmp_path / "a.parquet").persons) == list(range(1001, 1041))
    ids = pd.array([None, *range(10**16 + 1, 10**16 + 40)], "Int64")
    (tmp_path / "parts").mkdir()
    for part in 0, 1:
        SCORES.assign(id=ids).iloc[20 * part : 20 * part + 20].to_parquet(
            tmp_path / f"parts/{part}.parquet", index=False
        )
    assert list(mb.read_responses(tmp_path / "parts").person_labels[1:]) == [str(number) for number in ids[1:]]


def test_labels_that_a_library_would_take_for_numbers(tmp_path):
    NAMED.assign(school=["01"] * 20 + ["1"] * 20).to_parquet(tmp_path / "parts", partition_cols=["school"])
    persons = mb.read_responses(tmp_path / "parts", person=["school", "name"]).persons
    assert (persons[0], persons[-1]) == (("01", "p0"), ("1", "p39"))
    (tmp_path / "a.jsonl").write_text('{"id": 1.1, "q": 1.0, "w": 1.5}\n{"id": 1.10, "q": 0, "w": 5e-1}\n')
    responses = mb.read_responses(tmp_path / "a.jsonl", weights="w")
    assert list(responses.persons) == ["1.1", "1.10"] and responses.values.tolist() == [[1], [0]]
    assert responses.weights[0] == pytest.approx(3 * responses.weights[1])


def test_labels_of_two_columns_come_back_in_the_scores(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels = pd.MultiIndex.from_product(
        [["01", "=x"], [f"{number:03}" for number in range(100)]], names=["school", "pupil"]
    )
    answers(6, n_persons=200).set_axis(labels).to_csv("a.csv")
    assert (
        main(["assess", "a.csv", "--person", "school,pupil", "--scores", "s.csv", "--scored", "t.csv", "--json"]) == 0
    )
    for name in "s.csv", "t.csv":
        written = pd.read_csv(name, dtype=str)
        assert written[["school", "pupil"]].iloc[[1, 199]].to_numpy().tolist() == [["01", "001"], ["'=x", "099"]]


def test_the_scored_table_reads_back_and_holds_no_formula(tmp_path):
    table = pd.DataFrame({"id": ["007", "@a", "x"], "=q": [1, 3, 2], "r": [2, None, 1]})
    write_scored(mb.read_responses(table, ordered="=q,r"), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text("utf-8-sig").split() == ["id,'=q,r", "007,1,2", "'@a,3,", "x,2,1"]


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("Overall average", SCORES.mean().round(2)),
        ("TOTAL:", SCORES.sum()),
        ("Points Possible", SCORES.max()),
        ("Max", SCORES.max()),
        ("Max. Punkte", SCORES.max()),
        ("Full marks", SCORES.max()),
        ("Points available", SCORES.max()),
        ("% correct", SCORES.mean().map("{:.0%}".format)),
        ("N", SCORES.count()),
        ("Keskiarvo", SCORES.mean()),
        ("", SCORES.sum()),
    ],
)
@pytest.mark.parametrize("first", [True, False])
def test_summary_rows_are_set_aside_and_named(name, row, first, tmp_path):
    parts = [row.to_frame(name).T.astype(object), NAMED.astype(object)]
    responses = read(pd.concat(parts if first else parts[::-1]).rename_axis("name"), tmp_path, cut=1)
    np.testing.assert_array_equal(responses, SCORES)
    assert "not persons" in said(responses) and name in said(responses)


def test_persons_named_like_summaries_are_persons():
    table = NAMED.rename(index={"p0": "Max Weber", "p20": "Max", "p21": "Min", "p39": "Francis Key"})
    assert mb.read_responses(table).persons.equals(table.index)


@pytest.mark.parametrize(
    "name", ["KEY", "Answer Key", "answer_key", "**Correct answers**", "Lösung", "Key (Form A)", "KEY1", "Ans key 2026"]
)
def test_a_key_row_is_found_by_any_usual_label(name, tmp_path):
    table = pd.concat([LETTERS, pd.DataFrame("B", [name], LETTERS.columns)]).rename_axis("name")
    for options in {}, {"key": "B"}, {"key_row": name.upper()}:
        np.testing.assert_array_equal(read(table, tmp_path, **options), SCORES)


def test_repeats(tmp_path):
    twice = read(NAMED.to_csv() * 2, tmp_path)
    np.testing.assert_array_equal(twice, SCORES)
    assert "40 row(s) that repeat" in said(twice)
    saved_again = NAMED.to_csv() + NAMED.astype(float).to_csv(header=False)
    np.testing.assert_array_equal(read(saved_again, tmp_path), SCORES)
    renumbered = pd.concat([NAMED, NAMED]).reset_index()
    assert list(read(renumbered, tmp_path).persons) == list(NAMED.index)

    retaken = mb.read_responses(pd.concat([NAMED, 1 - NAMED.iloc[3:4]]))
    assert len(retaken.values) == 41 and "kept as a person: p3" in said(retaken)
    without_ids = mb.read_responses(pd.concat([SCORES, SCORES]))
    assert len(without_ids.values) == 80 and "repeat the first 40" in said(without_ids)


@pytest.mark.parametrize("n_copies", [2, 3])
def test_repeated_rows_do_not_hide_an_id_of_any_name(n_copies, tmp_path):
    responses = read(pd.concat([NAMED.rename_axis("Matrikel")] * n_copies), tmp_path)
    assert list(responses.persons) == list(NAMED.index)


def test_a_blank_row_leaves_the_other_rows_their_numbers(tmp_path):
    assert list(read("a,b\n1,0\n,\n0,1\n", tmp_path).persons) == [1, 3]


def test_where(tmp_path):
    long = NAMED.reset_index().melt("name", var_name="item", value_name="resp")
    waves = pd.concat([long.assign(wave=1), long.assign(wave=2, resp=1 - long["resp"])])
    with pytest.raises(mb.DataError, match="'wave' tells them apart"):
        mb.read_responses(waves)
    np.testing.assert_array_equal(mb.read_responses(waves, where={"Wave": 2}), 1 - SCORES)
    np.testing.assert_array_equal(mb.read_responses(pd.concat([long, long])), SCORES)

    classes = NAMED.assign(room=["1.1", "1.10", "b", "c"] * 10)
    chosen = read(classes, tmp_path, where={"room": ["1.10", "B"]}, weights=np.arange(40), weight_kind="frequency")
    assert list(chosen.persons[:3]) == ["p1", "p2", "p5"] and list(chosen.weights[:3]) == [1, 2, 5]
    with pytest.raises(mb.DataError, match="room = 'z', which no row has"):
        mb.read_responses(classes, where={"room": "z"})
