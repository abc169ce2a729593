import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from support import answers, real_data, shared

import mirtbayes as mb

CLEAN = answers(6, n_persons=40, missing=0.1).set_axis(["Q1", "Q2", "Größe", "Q4", "Q5", "Q6"], axis=1)
WITH_ID = CLEAN.rename(index="p{:03}".format).rename_axis("id").reset_index()
LETTERS = CLEAN.replace({1: "B", 0: "A"})
LETTERS.iloc[::2] = LETTERS.iloc[::2].replace("A", "C")
DIGITS = CLEAN.map(lambda value: "" if np.isnan(value) else str(int(value)))


def same(responses, names=True):
    np.testing.assert_array_equal(responses, CLEAN)
    assert not names or responses.items == tuple(CLEAN)


def csv(table=DIGITS, **options):
    return table.to_csv(index=False, **options)


def strings(prefix):
    return "".join(
        f"{prefix.format(number + 1)}{''.join(cell or ' ' for cell in row)}\n"
        for number, row in enumerate(DIGITS.to_numpy())
    )


SPELLINGS = {
    "plain": csv(),
    "tabs": csv(sep="\t"),
    "pipes": csv(sep="|"),
    "spaces": csv(DIGITS.replace("", "NA"), sep=" "),
    "decimal commas": csv(CLEAN, sep=";", decimal=","),
    "quoted": csv(quoting=1),
    "padded": csv().replace(",", " , "),
    "title": "Maths exam, spring 2026\n\n" + csv(),
    "padded title": "Maths exam;;;;;\n;;;;;\n" + csv(sep=";"),
    "excel hint": "sep=;\n" + csv(sep=";"),
    "blank rows": csv().replace("\n", "\n\n", 9) + ",,,,,\n\n",
    "footnote": csv() + "\nExported by the exam office\n",
    "old line ends": csv(lineterminator="\r"),
    "trailing separator": csv().replace("\n", ",\n"),
    "truth values": csv(DIGITS.replace({"1": "TRUE", "0": "false"})),
    "dots": csv(DIGITS.replace("", ".")),
    "ids": csv(WITH_ID),
    "pandas index": CLEAN.to_csv(),
    "r row names": CLEAN.rename(index=lambda row: row + 1).to_csv(index_label=False),
    "long": csv(WITH_ID.melt("id", var_name="item", value_name="response")),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_text_as_people_save_it(spelling, tmp_path):
    (tmp_path / "a.csv").write_bytes(SPELLINGS[spelling].encode())
    same(mb.read_responses(tmp_path / "a.csv"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding, tmp_path):
    (tmp_path / "a.csv").write_bytes(csv(lineterminator="\r\n").encode(encoding))
    same(mb.read_responses(tmp_path / "a.csv"))


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Jörg", "cp1252"), ("Conceição", "cp1252"), ("Hélène", "cp1252"), ("Иванов", "cp1251"), ("O’Neil", "utf-16-le")],
)
def test_names_come_back_as_typed_in_any_usual_encoding(name, encoding, tmp_path):
    names = [f"{name} {number}" for number in range(len(CLEAN))]
    (tmp_path / "a.csv").write_bytes(csv(WITH_ID.assign(id=names).drop(columns="Größe")).encode(encoding))
    assert list(mb.read_responses(tmp_path / "a.csv").persons) == names


def test_a_wrong_encoding_is_refused_with_its_option(tmp_path):
    (tmp_path / "a.csv").write_bytes(csv().encode("cp1252"))
    with pytest.raises(mb.DataError, match="--encoding"):
        mb.read_responses(tmp_path / "a.csv", encoding="utf-8")


@pytest.mark.parametrize(("right", "wrong"), ["✓✗", "БВ"])
def test_utf8_that_is_unlike_prose(right, wrong, tmp_path):
    (tmp_path / "a.csv").write_text(csv(CLEAN.replace({1: right, 0: wrong})), encoding="utf-8")
    same(mb.read_responses(tmp_path / "a.csv", key=right))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (csv(header=False), {}),
        (csv(WITH_ID, header=False), {}),
        (csv(header=range(1, 7)), {}),
        (strings(""), {}),
        (strings("{:04} "), {}),
        (strings("{:04}"), {"id_width": 4}),
    ],
    ids=["no header", "no header, ids", "numbers as names", "strings", "id and strings", "id joined to strings"],
)
def test_files_without_names(text, options, tmp_path):
    (tmp_path / "a.dat").write_text(text)
    same(mb.read_responses(tmp_path / "a.dat", **options), names=False)


def test_binary_formats(tmp_path):
    WITH_ID.to_parquet(tmp_path / "a.parquet")
    WITH_ID.to_stata(tmp_path / "a.dta", write_index=False, version=118)
    pyreadstat.write_sav(WITH_ID.fillna(9), tmp_path / "a.sav", missing_ranges={name: [9] for name in CLEAN})
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame(["Read me"]).to_excel(book, sheet_name="Notes", index=False, header=False)
        WITH_ID.to_excel(book, sheet_name="Data", startrow=2, startcol=1, index=False)
        book.sheets["Data"]["A1"] = "Spring exam"
    for path in tmp_path.iterdir():
        responses = mb.read_responses(path)
        same(responses)
        assert list(responses.persons) == list(WITH_ID["id"])
    np.testing.assert_array_equal(mb.read_responses(tmp_path / "a.sav", omit=9), CLEAN.fillna(0))


def test_tables_in_memory():
    array = xr.DataArray(CLEAN.to_numpy(), {"person": CLEAN.index, "item": list(CLEAN)})
    for table in CLEAN.astype("Int64"), CLEAN.astype("boolean"), pl.from_pandas(CLEAN), array, array.T:
        same(mb.read_responses(table))
    for table in CLEAN.to_numpy(), np.ma.masked_invalid(CLEAN.to_numpy()), CLEAN.to_numpy().tolist():
        same(mb.read_responses(table), names=False)


@pytest.mark.parametrize(
    "text",
    [
        "item,key\n" + "".join(f"{name},b\n" for name in CLEAN.columns[::-1]),
        ";".join(CLEAN) + "\nB;B;B;B;B;B\n",
        "BBBBBB\n",
        "key\n" + "B\n" * 6,
        "key,item\n" + "".join(f"B,{name}\n" for name in CLEAN),
        "Spring exam\nitem," + ",".join(CLEAN) + "\npoints,1,1,1,1,1,1\nkey,B,B,B,B,B,B\n",
        "".join(f"{number}. B\n" for number in range(1, 7)),
        "".join(f"{number}) B\n" for number in range(1, 7)),
        "".join(f"{number}: B\n" for number in range(1, 7)),
        "".join(f"{name}=B\n" for name in CLEAN),
    ],
    ids=["down", "across", "string", "column", "key first", "among other rows", "1. B", "1) B", "1: B", "Q1=B"],
)
def test_key_files(text, tmp_path):
    (tmp_path / "key.csv").write_text(text, encoding="utf-8")
    same(mb.read_responses(LETTERS, key=tmp_path / "key.csv"))


@pytest.mark.parametrize("key", [["(B)"] * 6, "1B 2B 3B 4B 5B 6B", "[B,B,B,B,B,B]", ["Rome"] * 6])
def test_a_key_unlike_the_options_is_refused(key):
    with pytest.raises(mb.DataError, match="A, B, C .* the key is none of those"):
        mb.read_responses(LETTERS, key=key)


def test_other_keys():
    for key in "bbbbbb", "B,B,B,B,B,B", ["B"] * 6, dict.fromkeys(CLEAN, "B"):
        same(mb.read_responses(LETTERS.map(lambda cell: cell.lower() if cell == "B" else cell), key=key))
    with_row = pd.concat([pd.DataFrame("B", ["KEY"], CLEAN.columns), LETTERS.rename(index="p{}".format)]).reset_index(
        names="id"
    )
    same(mb.read_responses(with_row))
    same(mb.read_responses(with_row.drop(columns="id"), key_row=1))
    assert mb.read_responses(LETTERS, key="B").n_options == (3,) * 6
    with pytest.raises(mb.DataError, match="5 entries for 6 columns"):
        mb.read_responses(LETTERS, key="BBBBB")


def test_codes_partial_credit_and_selection():
    table = {"M1": [0, 1, 2, 8, 9], "M2": [0, 1, 1, 0, 9], "S1": [1, 0, 1, 0, 1]}
    assert mb.read_responses(table, items="m*", omit=8, missing=9, cut=2).values.T.tolist() == [
        [0, 0, 1, 0, -1],
        [0, 1, 1, 0, -1],
    ]
    assert mb.read_responses(table, items="M2:S1", missing=9).items == ("M2", "S1")
    with pytest.raises(mb.DataError, match="hold 8, 9"):
        mb.read_responses(table, cut=1)


def test_every_problem_is_listed_at_once():
    table = CLEAN.fillna(0).assign(two=[0, 2] * 20, sex=[1, 2] * 20, age=np.arange(40) % 9 + 11)
    table.iloc[3, 0] = 9
    with pytest.raises(mb.DataError) as caught:
        mb.read_responses(table.rename(columns={"Q5": "Q6"}))
    lines = str(caught.value).splitlines()
    for words in (
        ("'Q6'", "2 columns"),
        ("'Q1' holds 9", "row 4", "--missing"),
        ("'two' holds 2", "--cut"),
        ("'sex'", "1/2"),
        ("'age'", "--drop"),
    ):
        assert any(all(word in line for word in words) for line in lines), words


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "empty"),
        ("a.csv", b"a,b,c\n", "no rows"),
        ("a.csv", b"a,b,c\n1,0,1\n0,1\n1,1,1\n", "Line 3"),
        ("a.csv", b"person,item,response\nx,q1,1\nx,q1,0\n", "x with q1"),
        ("a.sav", b"not spss", "can't be read"),
        ("a.xlsx", b"not excel", "can't be read"),
    ],
)
def test_bad_files(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(mb.DataError, match=message):
        mb.read_responses(tmp_path / name)


@given(
    st.lists(st.lists(st.sampled_from(["0", "1", ""]), min_size=5, max_size=5).filter(any), min_size=1, max_size=30),
    st.sampled_from(",;\t"),
    st.booleans(),
)
def test_any_table_survives_a_round_trip(tmp_path_factory, rows, separator, header):
    path = tmp_path_factory.mktemp("round") / "a.csv"
    path.write_text("\n".join(separator.join(row) for row in [list("abcde")] * header + rows))
    assert mb.read_responses(path).values.tolist() == [[int(cell or -1) for cell in row] for row in rows]


def test_real_files():
    assert any("Item.32 may be miskeyed: option 3" in finding.message for finding in real_data("sat12").findings)
    assert "perhaps not an item (leave it out with --drop): girl" in repr(
        mb.fit(mb.read_responses(shared("data/timss2003.csv"), drop="age"))
    )
    with pytest.raises(mb.DataError, match="there is no key"):
        mb.read_responses(shared("data/mc_raw.csv"))
