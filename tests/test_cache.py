"""The cache of compiled code may be damaged, unwritable or shared, and the answer is still right."""

import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT

SCRIPT = """
import mirtbayes as mb
print(mb.tetrachoric([[0, 0]] * 20 + [[0, 1]] * 10 + [[1, 0]] * 10 + [[1, 1]] * 20).iloc[0, 1])
"""


def start(script=SCRIPT, cwd=None, **environment):
    return subprocess.Popen(
        [sys.executable, "-c", script],
        cwd=cwd,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def compiled(process):
    output, errors = process.communicate()
    assert float(output or "nan") == pytest.approx(0.5), errors  # sin(pi / 6), for two even splits
    return "Compiling" in errors


def test_two_at_once_then_warm_then_damaged(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert any([compiled(process) for process in (start(**cache), start(**cache))])  # noqa: C419
    assert not compiled(start(**cache))
    for path in tmp_path.rglob("*.nb?"):
        path.write_bytes(path.read_bytes()[:40])
    assert compiled(start(**cache))
    assert not compiled(start(**cache))


def test_an_update_to_another_file_of_kernels_empties_the_cache(tmp_path):
    package = shutil.copytree(ROOT / "mirtbayes", tmp_path / "mirtbayes", ignore=shutil.ignore_patterns("__pycache__"))
    assert compiled(start(cwd=tmp_path))
    assert not compiled(start(cwd=tmp_path))
    with (package / "likelihood/lanes.py").open("a") as file:
        file.write("# updated\n")
    assert compiled(start(cwd=tmp_path))


def test_a_home_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    assert not compiled(
        start(
            "import mirtbayes.api.fitting, pytensor.link.numba.cache; print(0.5)",
            HOME=str(tmp_path / "file"),
            PYTENSOR_FLAGS="",
        )
    )
