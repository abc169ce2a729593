"""Fixed width, odd exports, and files that are refused by what they are."""

import numpy as np
import pandas as pd
import pytest
from support import answers

import mirtbayes as mb

SCORES = answers(8, n_persons=30).astype(int)
STRINGS = ["".join(map(str, row)) for row in SCORES.to_numpy()]
NAMES = [f"{name} {number}" for number, name in enumerate(["Ann", "Jörg", "Zoë Müller"] * 10)]


def read(content, tmp_path, name="a.dat", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return mb.read_responses(tmp_path / name, **options)


def lines(form):
    return "".join(form.format(number, text, text[:4], text[4:]) + "\n" for number, text in enumerate(STRINGS, 1))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (lines("{0:04} {1}").replace("\n", "\r\n") + "\x1a", {}),
        (lines("{0} {1}"), {}),
        (lines("{0:>4} {2} {3}"), {}),
        ("".join(f"{name:20}{text}\n" for name, text in zip(NAMES, STRINGS)), {"id_width": 20}),
        (
            b"".join(name.encode().ljust(20) + f"{text}\n".encode() for name, text in zip(NAMES, STRINGS)),
            {"id_width": 20},
        ),
        (
            "".join(" ".join(text[start : start + 2] for start in range(0, 8, 2)) + "\n" for text in STRINGS),
            {"layout": "fixed"},
        ),
    ],
    ids=["ctrl-z", "unpadded ids", "blocks", "padded by characters", "padded by bytes", "pairs"],
)
def test_fixed_width(text, options, tmp_path):
    responses = read(text, tmp_path, **options)
    np.testing.assert_array_equal(responses, SCORES)
    assert "id_width" not in options or list(responses.persons) == NAMES


@pytest.mark.parametrize("code", ["999", "-999", "9999", "1234"])
def test_wide_codes_between_spaces_are_not_fixed_width(code, tmp_path):
    gaps = SCORES.mask(np.random.default_rng(0).random(SCORES.shape) < 0.4)
    text = gaps.to_csv(sep=" ", header=False, index=False, na_rep=code, float_format="%d")
    for options in {}, {"layout": "delimited"}:
        np.testing.assert_array_equal(read(text, tmp_path, missing=code, **options), gaps)
    with pytest.raises(mb.DataError, match="would scramble"):
        read(text, tmp_path, missing=code, id_width=2)


@pytest.mark.parametrize(
    "form",
    [
        "{0:04} {2}\n{0:04} {3}",
        "{0:04} {2}\n     {3}",
        "{0:03}1 {2}\n{0:03}2 {3}",
        "{0:03}A {2}\n{0:03}B {3}",
        "{1}\n{2}",
    ],
)
def test_two_records_a_person_are_refused(form, tmp_path):
    with pytest.raises(mb.DataError, match="two lines for each person"):
        read(lines(form), tmp_path)


def test_a_slipped_line_is_refused(tmp_path):
    with pytest.raises(mb.DataError, match="Line 7 has"):
        read(lines("{0:04} {1}").replace("0007 ", "0007 1"), tmp_path)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (["1,234", "0,5", "2"], [1.234, 0.5, 2]),
        (["1,234.5", "987", "2.25"], [1234.5, 987, 2.25]),
        (["1.234,5", "987", "2,25"], [1234.5, 987, 2.25]),
        (["1.234", "0.5", "987"], [1.234, 0.5, 987]),
        (["1,234", "987", "2"], None),
        (["1.234", "987", "2"], None),
    ],
)
def test_weights_with_commas(typed, meant):
    table = {"q": [0, 1, 1], "w": typed}
    if meant is None:
        with pytest.raises(mb.DataError, match="thousands"):
            mb.read_responses(table, weights="w")
    else:
        weights = mb.read_responses(table, weights="w").weights
        np.testing.assert_allclose(weights / weights[0], np.divide(meant, meant[0]))


def test_wide_files_get_our_own_limit(tmp_path):
    for line in "01" * 100_000, ",".join("01" * 10_001):
        with pytest.raises(mb.DataError, match="limit is 20,000"):
            read(f"{line}\n" * 3, tmp_path)


def test_a_wide_parquet_file_is_refused_by_its_schema(tmp_path, monkeypatch):
    SCORES.rename(index="p{}".format).to_parquet(tmp_path / "a.parquet")
    monkeypatch.setattr("mirtbayes.data.limits.MAX_ITEMS", 8)
    assert mb.read_responses(tmp_path / "a.parquet").n_items == 8
    monkeypatch.setattr("mirtbayes.data.limits.MAX_ITEMS", 6)
    monkeypatch.delattr(pd, "read_parquet")
    with pytest.raises(mb.DataError, match="limit is 6"):
        mb.read_responses(tmp_path / "a.parquet")


def test_unused_columns_cause_no_error(tmp_path):
    table = SCORES.assign(essay=["long, " * 30_000, 'two\n"lines"', *"x" * 28])
    np.testing.assert_array_equal(read(table.to_csv(index=False), tmp_path, "a.csv", drop="essay"), SCORES)
    table = pd.concat([SCORES.assign(clicks=[[1, 2]] * 30), pd.DataFrame(0, SCORES.index, ["t", "t"])], axis=1)
    np.testing.assert_array_equal(mb.read_responses(table, items="item*"), SCORES)


def test_a_quiz_export_names_points_after_their_questions(tmp_path):
    text = "id,Capital?,1.0,Colour?,1.0,Why?,2.0,score\na,Rome,1.0,red,0.0,x,2,3\nb,Oslo,0.0,blue,1.0,y,1,2\n"
    responses = read(text, tmp_path, "a.csv", items=["1.0", "2.0"], ordered=True)
    assert responses.to_frame().to_dict("list") == {"Capital?": [1, 0], "Colour?": [0, 1], "Why?": [2, 1]}


def test_columns_without_a_header_count_from_one(tmp_path):
    text = SCORES.to_csv(index=False, header=False)
    np.testing.assert_array_equal(read(text, tmp_path, drop="item3"), SCORES.drop(columns="item3"))
    with pytest.raises(mb.DataError, match="matches no column"):
        read(text, tmp_path, drop=3)


def test_nested_json_lines(tmp_path):
    text = '{"subject_id": "a", "responses": {"q1": 1, "q2": 0}}\n{"subject_id": "b", "responses": {"q2": 1}}\n'
    assert read(text, tmp_path, "a.jsonl").values.tolist() == [[1, 0], [-1, 1]]


def test_home_and_a_named_encoding(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "a.csv").write_text("größe,b\nA,B\nB,B\n", encoding="utf-8-sig")
    (tmp_path / "key.txt").write_text("AB")
    responses = mb.read_responses("~/a.csv", key="~/key.txt", encoding="utf-8-sig")
    assert responses.to_frame().to_dict("list") == {"größe": [1, 0], "b": [1, 1]}
    assert len(responses.sources) == 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.rda", "x", "R workspace.*write.csv"),
        ("a.omv", "x", "jamovi"),
        ("a.sav.gz", "x", "Unpack"),
        ("a.jsonl", '{"a": 1}\n[1]\n', "Line 2"),
        ("a.csv", 'a,b\n1,0\n0,1\n1,1\n0,"0\n1,1\n0,1\n1,0\n', "quotation mark"),
        ("a.csv", SCORES.corr().round(3).to_csv(), "correlation matrix"),
        ("a.csv", SCORES.corr().where(np.tri(8) > 0).to_csv(index=False), "correlation matrix"),
    ],
    ids=["rda", "omv", "packed", "json", "quote", "matrix", "triangle"],
)
def test_refused_for_the_right_reason(name, content, message, tmp_path):
    with pytest.raises(mb.DataError, match=message):
        read(content, tmp_path, name)


def test_ids_joined_to_ratings_are_not_read_as_ratings(tmp_path):
    with pytest.raises(mb.DataError, match="id_width=4"):
        read(lines("{0:04}{1}"), tmp_path, ordered=True)


@pytest.mark.parametrize(
    ("above", "below"),
    [(",Text A,,Text B,,Text C,,Text D,\n", ""), ("", ",-,-,-,-,-,-,-,-\n"), ("", ",Who?,Why?,How?,a,b,c,d,e\n")],
    ids=["group names", "dashes", "question texts"],
)
def test_a_second_header_row(above, below, tmp_path):
    header, body = SCORES.rename(index="p{}".format).to_csv(index_label="id").split("\n", 1)
    responses = read(f"{above}{header}\n{below}{body}", tmp_path, "a.csv", omit="-")
    np.testing.assert_array_equal(responses, SCORES)
    assert responses.items == tuple(SCORES)
