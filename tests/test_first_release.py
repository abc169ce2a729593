"""Programs that follow release 0.1.0's manual keep working. Its code is kept, unchanged, in the fixtures.

Code that today's manual, examples or models still have is run by their own tests, so it is skipped here.
"""

import ast
import re
import runpy

import numpy as np
import pytest
import reference
from support import ROOT, items
from test_documents import PAGES, blocks

import mirtbayes as mb

RELEASE = ROOT / "tests" / "fixtures" / "release-0.1.0"


def statements(code):
    """Without comments or the opening docstring."""
    tree = ast.parse(code)
    return [ast.dump(node) for node in (tree.body[1:] if ast.get_docstring(tree) else tree.body)]


def promises(code):
    return re.findall(r"# -> (.*)", code)


def skip_if_still_run(old, today):
    """Today's may go on after the old code has ended."""
    kept = statements(old)
    if statements(today)[: len(kept)] == kept and set(promises(old)) <= set(promises(today)):
        pytest.skip("today's copy is the same, and has its own test")


def run_unless_unchanged(name):
    old, today = RELEASE / name, ROOT / name
    if today.exists():
        skip_if_still_run(old.read_text(encoding="utf-8"), today.read_text(encoding="utf-8"))
    return runpy.run_path(str(old))


@pytest.mark.parametrize("path", sorted((RELEASE / "manual").glob("*.py")), ids=lambda path: path.stem)
def test_its_manual(path, tmp_path, monkeypatch, capsys):
    code = path.read_text(encoding="utf-8")
    for page in PAGES:
        skip_if_still_run(code, "\n".join(blocks(page, "python")))
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(path))
    output = capsys.readouterr().out
    assert promises(code) and all(text in output for text in promises(code)), output


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("model_comparison", r"dse\ntwo dimensions"),
        ("arviz_diagnostics", r"factor correlation: \[0\.[23]\d* +0\.[45]"),
        ("own_model", "Asymmetric model.*converged"),
        ("hierarchical_prior", r"intercept_mean +0\.[3-6]"),
    ],
)
def test_its_examples(name, printed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_unless_unchanged(f"examples/{name}.py")
    assert re.search(printed, capsys.readouterr().out, re.S)


@pytest.mark.parametrize(
    ("name", "family", "arguments"),
    [
        ("normal_ogive", "NormalOgive", []),
        ("four_parameter", "FourParameter", []),
        ("bifactor", "Bifactor", ["ab" * 6]),
    ],
)
def test_its_models(name, family, arguments):
    family = run_unless_unchanged(f"models/{name}.py")[family](*arguments)
    table = mb.simulate(*items(12, 1), 3000)
    fit = mb.fit(table, family=family)
    assert fit.converged
    theta = np.linspace(-1.5, 1.5, 13)[:, None]
    fitted = fit.curves(np.pad(theta, ((0, 0), (0, fit.n_dims - 1))))
    assert np.abs(fitted - reference.logistic(*items(12, 1))(theta)).mean() < 0.02
