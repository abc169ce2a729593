"""What `Responses` remembers of how it was read."""

import hashlib

import numpy as np
import pandas as pd
from support import answers

import mirtbayes as mb
from mirtbayes.cli.arguments import parser
from mirtbayes.cli.reading_options import reading_arguments

EXAM = """id,wave,q1,q2,r1,r2,note
a,1,A,B,1,3,x
b,1,9,C,2,-1,y
c,2,B,B,3,1,z
d,1,B,,3,2,w
"""


def test_the_command_s_words_read_the_same_answers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "exam.csv").write_text(EXAM)
    choices = {"drop": "note", "where": {"wave": 1}, "key": ["A", ["B", "C"]], "ordered": {"r*": (1, 3)}}
    data = mb.read_responses(tmp_path / "exam.csv", **choices, reverse=["r2"], omit=[9, ""], missing=-1)
    reading = data.reading
    assert (reading.file, reading.sha256) == ("exam.csv", hashlib.sha256(EXAM.encode()).hexdigest())
    assert reading.is_repeatable
    assert {("omit", "9, (empty)"), ("key", "A,B|C"), ("where", "wave=1")} <= set(reading.rows)

    arguments = parser().parse_args(["assess", *reading.command_words])
    again = mb.read_responses(arguments.file, **reading_arguments(arguments))
    assert again.to_frame().equals(data.to_frame())
    assert again.reading == reading


def test_values_in_memory_are_described_and_the_record_is_saved(tmp_path):
    table = pd.DataFrame(answers(6, 1, 200))
    data = mb.read_responses(table, weights=np.linspace(0.5, 1.5, 200), missing=9)
    assert data.reading.rows == [("missing", "9"), ("weights", "values given in Python")]
    assert not data.reading.is_repeatable and data.reading.command_words == ["--missing", "9"]
    assert mb.load(mb.fit(data).save(tmp_path / "fit.nc")).responses.reading == data.reading
