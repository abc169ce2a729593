"""Every output file, when the disk is full and when it replaces another."""

import gc
import os
import stat
from contextlib import contextmanager

import pandas as pd
import pytest

import mirtbayes as mb
from mirtbayes.cli import main

resource = pytest.importorskip("resource")
OPTIONS = ["--save", "--save-model", "--scores", "--scored", "--parameters", "--report"]


@contextmanager
def files_no_larger_than(n_bytes):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def assess(*options):
    return main(["assess", "--example", "lsat7", "--no-check", "--no-indices", *map(str, options)])


@pytest.mark.parametrize("option", OPTIONS)
def test_permissions_are_kept_and_a_failed_write_changes_nothing(option, tmp_path, capsys):
    path = tmp_path / "output"
    path.write_text("old")
    path.chmod(0o604)
    assert assess(option, path) == 0
    written = path.read_bytes()
    assert written != b"old" and stat.S_IMODE(path.stat().st_mode) == 0o604

    with files_no_larger_than(100):
        code = assess(option, path)
    gc.collect()  # what the error held on to must be safe to free
    assert code == 2
    assert f"{path} can't be written: File too large" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == written


def test_a_new_file_follows_the_umask(tmp_path):
    before = os.umask(0o027)
    try:
        path = mb.fit(mb.example()).save(tmp_path / "a.nc")
    finally:
        os.umask(before)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


def test_a_study_names_the_rows_that_it_cannot_write_and_resumes(tmp_path):
    def study():
        return mb.study(pd.DataFrame({"n_items": [6], "n_persons": [100]}), 1, tmp_path / "rows.jsonl", workers=1)

    with pytest.raises(OSError, match="rows.jsonl can't be written"), files_no_larger_than(100):
        study()
    assert len(study().rows) == 1
