"""The examples and the manual's code run, and print what they should."""

import re
import runpy
import shlex
import sys

import pytest
from support import ROOT, shared

from mirtbayes.cli.arguments import parser

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("model_comparison", r"dse\ntwo dimensions"),
        ("arviz_diagnostics", r"factor correlation: \[0\.[23]\d* +0\.[45]"),
        ("arviz_workflow", r"prior +likelihood +diagnosis\nintercepts\[item1\] +0\.0"),
        ("own_model", "Asymmetric model.*converged"),
        ("hierarchical_prior", r"intercept_mean +0\.[3-6]"),
    ],
)
def test_examples(name, printed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    assert re.search(printed, capsys.readouterr().out, re.S)


def test_the_timss_example(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["timss.py", str(shared("data/timss2007_rus.csv")), "one"])
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / "timss.py"))
    assert re.search(r"true scores correlate \.[789].*M042302.*Scores: 1", capsys.readouterr().out, re.S)
    assert (tmp_path / "timss_one_booklet.html").stat().st_size > 10_000


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_in_the_manual(page, tmp_path, monkeypatch, capsys):
    """A comment that starts with ``# ->`` gives text that the code must print."""
    monkeypatch.chdir(tmp_path)
    code = "\n".join(blocks(page, "python"))
    exec(compile(code, page.name, "exec"), {"__name__": "manual"})
    output, promised = capsys.readouterr().out, re.findall(r"# -> (.*)", code)
    assert promised and all(text in output for text in promised), output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_links_in_the_manual(page):
    for command in re.findall(
        r"^(?:mirtbayes|\./run) ((?:assess|score|invariance|study|calibrate).*)", "".join(blocks(page, "sh")), re.M
    ):
        assert parser().parse_args(shlex.split(command, comments=True)).command
    for link in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists(), link
