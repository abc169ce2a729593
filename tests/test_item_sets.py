import numpy as np
import pandas as pd
import pytest

import mirtbayes as mb
from mirtbayes.data.item_sets import resolve_item_sets

NAMES = ["A1", "A2", "A3", "B1", "B2", "C1"]
RESPONSES = mb.read_responses(pd.DataFrame(np.eye(6, dtype=int), columns=NAMES))
SETS = {"A": ("A1", "A2", "A3"), "B": ("B1", "B2")}
LABELS = ["A", "A", "A", "B", "B", None]
MATRIX = pd.DataFrame({"A": [1, 1, 1, 0, 0, 0], "B": [0, 0, 0, 1, 1, 0]}, NAMES)

WAYS = {
    "names": {"A": ["a1", "A2", "A3"], "B": "B1,B2"},
    "patterns by name": {"A": "a*", "B": "B1:B2"},
    "item to set": {"a1": "A", "A2": "A", "A3": "A", "B1": "B", "B2": "B"},
    "series": pd.Series(LABELS, NAMES),
    "patterns": ["A*", "B1:B2"],
    "named patterns": ["A=A1:A3", "B=b?"],
    "lists": [["A1", "A2", "A3"], "B1,B2"],
    "labels": LABELS,
    "unnamed series": pd.Series(LABELS),
    "matrix": MATRIX,
    "matrix on its side": MATRIX.T,
    "matrix without item names": MATRIX.reset_index(drop=True),
    "item table": pd.DataFrame({"Item": NAMES, "key": "B", "Passage": LABELS}),
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_gives_the_same_sets(way):
    assert resolve_item_sets(WAYS[way], RESPONSES, "testlets") == SETS


@pytest.mark.parametrize(
    "text",
    [
        "item,set\nA1,A\nA2,A\nA3,A\nB1,B\nB2,B\n",
        "A1;A\nA2;A\nA3;A\nB1;B\nB2;B\nC1;\n",
        "Blueprint\n\n" + MATRIX.to_csv(index_label="item"),
        MATRIX.replace({1: "x", 0: ""}).to_csv(),
        "content,item,testlet\nA,A1,t\nA,A2,t\nA,A3,\nB,B1,\nB,B2,\n-,C1,\nB,Z9,\n",
    ],
    ids=["rows", "no header", "matrix", "crosses", "table of a larger pool"],
)
def test_files(text, tmp_path):
    (tmp_path / "sets.csv").write_text(text)
    for given in tmp_path / "sets.csv", [str(tmp_path / "sets.csv")]:
        assert resolve_item_sets(given, RESPONSES, "subscales") == SETS


def test_sets_may_overlap_and_lose_items_to_screening():
    screened = RESPONSES.take(items=np.array([0, 2, 3, 4]))
    matrix = np.array([[1, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 1, 0], [0, 0, 1]])
    assert resolve_item_sets(matrix, screened, "subscales") == {
        "subscale1": ("A1", "A3"),
        "subscale2": ("A3", "B1", "B2"),
    }
    assert list(resolve_item_sets(["A1,B2", "A2:B1"], screened, "testlets")) == ["A1+B2", "A2:B1"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["A*", "Z*"], "testlets names 'Z"),
        ({"A1": "x", "A9": "x"}, "A9"),
        (["x", "x", "y"], "3 labels or rows for 6 items"),
        ("absent.csv", "no file"),
        (pd.DataFrame({"item": ["A1", "Z9"], "set": "x"}), "Z9"),
        (["x=A*", "x=B*"], "two sets"),
    ],
)
def test_refusals(given, message):
    with pytest.raises(mb.DataError, match=message):
        resolve_item_sets(given, RESPONSES, "testlets")
