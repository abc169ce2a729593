import json
import os
import signal
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from functools import partial

import numpy as np
import pytest
from support import answers

import mirtbayes as mb
from mirtbayes.cli import main


def test_the_example_needs_no_file(capsys):
    assert main(["assess", "--example", "lsat7"]) == 0
    output = capsys.readouterr().out
    assert output.startswith("The test has one dimension.")
    lines = output.splitlines()
    assert (
        len(lines) <= 24
        and sum("other ind" in line for line in lines) == 1
        and "--report" in output.partition("Next")[2]
    )
    assert "Parallel analysis" not in output
    assert main(["assess", "--example", "lsat7", "--indices"]) == 0
    assert "Parallel analysis" in capsys.readouterr().out


def test_from_raw_options_to_every_output(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = answers(12, 2, 800, slope=2, missing=0.05)
    table.replace({1: "c", 0: "A"}).fillna(9).assign(age=range(800)).to_csv("raw.csv", sep=";", index_label="ID")
    options = "--key CCCCCCCCCCCC --missing 8,9 --drop age --json "
    options += "--save a.nc --report a.html --scores s.csv --parameters p.csv"
    assert main(["assess", "raw.csv", *options.split(), "--split", "2"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert [found[name] for name in ("n_dims", "n_major", "capped", "n_persons", "n_items")] == [2, 2, False, 800, 12]
    assert found["table"][0]["loglik"] == pytest.approx(mb.fit(table).loglik)
    assert found["table"][-1]["rlr"] is None
    assert len(found["split"]) == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.html", "a.nc", "p.csv", "raw.csv", "s.csv"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Column 'b' holds 9"),
        ("--scores a.csv", "is an input file"),
        ("--report nowhere/a.html", "can't be written"),
        ("--report x --save x", "same file name"),
        ("--drop z", "matches no column"),
        ("--missing 9 --alpha 2", "alpha"),
        ("--missing 9 --split 1", "can't be split into 1"),
        ("--missing 9 --split 2", "10 persons in each"),
        ("--missing 9 --seed -1", "seed is -1"),
        ("--cut nan", "cut is nan"),
        ("--save=", "not a file that can be written"),
        pytest.param("--save " + "x" * 300, "too long", id="long name"),
    ],
)
def test_bad_input_exits_2(options, message, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("a,b\n1,9\n0,1\n")
    assert main(["assess", "a.csv", *options.split()]) == 2
    output = capsys.readouterr()
    assert message in output.err and not output.out


@pytest.mark.parametrize(("arguments", "unwanted"), [(["--help"], "numpy"), (["assess", "absent.csv"], "pytensor")])
def test_help_and_refusals_import_little(arguments, unwanted):
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "mirtbayes", *arguments], capture_output=True, text=True
    ).stderr
    assert "argparse" in imports and f" {unwanted}\n" not in imports


def test_ctrl_c_stops_a_bootstrap_and_leaves_no_file(tmp_path):
    answers(60, 5, 3000).to_csv(tmp_path / "a.csv", index=False)
    options = ["--bound", "bootstrap", "--guessing", "estimate", "--report", tmp_path / "a.html"]
    command = [sys.executable, "-m", "mirtbayes", "assess", tmp_path / "a.csv", *options]
    environment = os.environ | {"MIRTBAYES_THREADS": "2"}
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job inherits it ignored
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=environment, preexec_fn=heed) as process:
        time.sleep(7)
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_output_is_utf_8_whatever_the_streams_were(encoding, tmp_path, monkeypatch):
    table = mb.example().assign(数学=1).rename(index="李{}".format)
    table.to_csv(tmp_path / "a.csv", index_label="id")
    monkeypatch.chdir(tmp_path)

    def run(command):
        with (
            open("out", "w", encoding=encoding) as out,
            open("err", "w", encoding=encoding) as err,
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            assert main(command.split()) == 0
        return [(tmp_path / name).read_text("utf-8") for name in ("out", "err")]

    assert "数学" in run("assess a.csv --no-check --no-indices --save a.nc")[0]
    out, err = run("assess a.csv --no-check --json")
    assert "数学" in str(json.loads(out, parse_constant=pytest.fail)["screening"]) and "数学" in err
    assert "\n李0," in run("score a.nc a.csv")[0]


def test_the_family_and_a_guessing_for_each_item(tmp_path, capsys):
    steps = [[0, np.nan]] * 4 + [[0.5, -0.5]] * 4
    table = mb.simulate([1.5] * 8, steps, 1000, guessing=0.2, family="partial_credit")
    table.to_csv(tmp_path / "a.csv", index=False)
    options = "--ordered --family partial_credit --guessing estimate,Estimate,.2,0,0,0,0,0 --max-dims 1 --alpha .2"
    assert main(["assess", str(tmp_path / "a.csv"), *options.split(), "--no-check", "--json"]) == 0
    guessing = ["estimate", "estimate", 0.2, 0, 0, 0, 0, 0]
    fit = mb.fit(mb.read_responses(table, ordered=True), guessing=guessing, family="partial_credit")
    first = json.loads(capsys.readouterr().out)["table"][0]
    assert first["loglik"] == pytest.approx(fit.loglik, abs=0.01)
    assert first["n_params"] == 8 + 12 + 2
