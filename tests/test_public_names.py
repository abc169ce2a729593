"""What users' editors show: every public name is typed and documented."""

import ast
import inspect
import re
from pathlib import Path

import numpy as np
import pytest
from mypy import api as mypy
from support import answers

import mirtbayes as mb

ROOT = Path(mb.__file__).parents[1]
FUNCTIONS = {name: getattr(mb, name) for name in mb.__all__ if inspect.isfunction(getattr(mb, name))}
FUNCTIONS |= {f"plot.{name}": getattr(mb.plot, name) for name in mb.plot.__all__}
FOR_THE_PACKAGE = {
    "Fit.rule",
    "Fit.labelled",
    "Fit.draws",
    "Fit.of",
    "Fit.position_of",
    "Fit.persons_in",
    "Steps.arrays",
}
FUNCTIONS |= {
    f"{kind.__name__}.{name}": method
    for kind in (mb.Result, mb.Fit, mb.Solution, mb.FactorAnalysis, mb.Steps, mb.Family, mb.Compensatory)
    for name, method in inspect.getmembers(kind, inspect.isfunction)
    if not name.startswith("_") and f"{kind.__name__}.{name}" not in FOR_THE_PACKAGE
}


def section(function, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\S+\n-+\n|\Z)", inspect.getdoc(function) or "", re.S | re.M)
    return found[1] if found else ""


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_and_result_is_documented(name):
    function = FUNCTIONS[name]
    headings = re.findall(r"^\S[^:\n]*", section(function, "Parameters"), re.M)
    documented = {word.strip(" *") for heading in headings for word in heading.split(",")}
    assert documented == set(inspect.signature(function).parameters) - {"self"}
    assert section(function, "Returns").strip()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_our_types_that_are_returned_are_exported(name):
    returned = str(inspect.signature(FUNCTIONS[name]).return_annotation)
    ours = re.findall(r"mirtbayes\.[\w.]+\.(\w+)", returned) + re.findall(r"^[A-Z]\w+$", returned)
    assert set(ours) <= set(mb.__all__)


def test_editors_are_told_the_names_that_exist():
    tree = ast.parse(Path(mb.__file__).read_text())
    (block,) = [node for node in tree.body if isinstance(node, ast.If)]
    imports = [node for node in block.body if isinstance(node, ast.ImportFrom)]
    assert sorted(alias.asname for node in imports for alias in node.names) == mb.__all__


def test_a_type_checker_knows_results_and_choices(monkeypatch):
    monkeypatch.chdir(ROOT)
    program = """import mirtbayes as mb
reveal_type(mb.assess(mb.example(), guessing=["estimate", 0.2]).fit.rotate("varimax"))
reveal_type(mb.plot.loadings(mb.fit("a.csv", family="partial_credit")))
mb.fit("a.csv", method="mcmc")
mb.asses
"""
    # Only our own modules are followed: the others' types would take most of a minute.
    found = mypy.run(
        [
            "--config-file=",
            "--no-site-packages",
            "--ignore-missing-imports",
            "--follow-imports=silent",
            "--cache-dir=/dev/null",
            "-c",
            program,
        ]
    )[0].splitlines()
    assert found[0].startswith("<string>:2: note") and "solution.Solution" in found[0]
    errors = [line for line in found if ": error:" in line]
    assert len(errors) == 2
    assert errors[0].startswith("<string>:4") and "Literal['map', 'laplace', 'advi', 'nuts']" in errors[0]
    assert errors[1].startswith("<string>:5") and "asses" in errors[1]


@pytest.mark.usefixtures("interpreted")
def test_guessing_may_be_any_array_and_may_mix_estimates_with_numbers():
    table = answers(10, 1, 2000, slope=2, guessing=0.2)
    mixed = ["estimate"] * 5 + [0.2] * 5
    fitted = mb.assess(table, guessing=np.array(mixed, object), check=False).fit.guessing
    assert (fitted[5:] == 0.2).all() and (fitted[:5] != 0.2).all()
    for array in fitted, fitted.to_numpy(), fitted.to_series()[::-1]:
        assert np.array_equal(mb.assess(table, guessing=array, check=False).fit.guessing, fitted)
    assert np.allclose(mb.tetrachoric(table, mixed), mb.polychoric(table, fitted.to_numpy()))
