"""What a committee reads: the page's order, its record, its flags and its words."""

import hashlib
import html
import re
import shlex
import warnings

import numpy as np
import pandas as pd
import pytest
from support import ROOT, answers, items, ordered_answers, subtests

import mirtbayes as mb
from mirtbayes.cli import main
from mirtbayes.dimensionality import indices, verdict
from mirtbayes.report import fonts
from mirtbayes.report.command import reproducing_command
from mirtbayes.report.group_section import group_facts
from mirtbayes.report.item_table import ItemTable
from mirtbayes.report.page_parts import for_readers

PROGRAMMERS_TEXT = r"\w=(True|False|'| \()|'[a-z]+'|\d[eE][+-]\d|\b[a-z]+_[a-z]+\b|\(s\)|\bnan\b|\bNone\.|<NA>"


def text_of(path):
    page = re.sub(r"<style>.*</style>|<pre>.*</pre>", "", path.read_text(encoding="utf-8"), flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def command_in(path):
    command = re.search(r"<pre>(.*)</pre>", path.read_text(encoding="utf-8"), re.S)[1]
    return shlex.split(html.unescape(re.sub(r"</?span>", "", command)))


@pytest.mark.parametrize(
    ("options", "recorded"),
    [
        (
            "--cut 2 --omit 9 --drop age --guessing .1 --testlets 'my poem=item1:item3' --max-dims 2 --seed 3 "
            "--subscales a=item1:item5 b=item4,item6:item9 --alpha .05 --no-check",
            ["Least score counted as right 2", "Codes scored as wrong 9", "Subscale b item4, item6"],
        ),
        (
            "--ordered --missing 9 --items item1:item8 --reverse item2 --family partial_credit --testlets none "
            "--no-check --bound regression",
            ["Codes left missing 9", "Items turned round item2", "8 from 0 to 2"],
        ),
    ],
)
def test_the_pages_command_reproduces_it(options, recorded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, first = tmp_path / "my exam.csv", tmp_path / "first.html"
    ordered_answers(9, 1, 600, 3, missing=0.03).to_frame().fillna(9).assign(age=range(600)).to_csv(source, index=False)
    assert main(["assess", source.name, *shlex.split(options), "--report", first.name]) == 0
    text = text_of(first)
    for words in *recorded, "File my exam.csv", hashlib.sha256(source.read_bytes()).hexdigest():
        assert words in text
    assert not re.search(PROGRAMMERS_TEXT, text)
    assert main(command_in(first)[1:]) == 0
    assert (tmp_path / "report.html").read_bytes() == first.read_bytes()


def test_the_example_has_a_command_and_a_table_in_memory_has_none(tmp_path):
    assert main(["assess", "--example", "lsat6", "--no-check", "--report", str(tmp_path / "a.html")]) == 0
    assert command_in(tmp_path / "a.html")[2:5] == ["--example", "lsat6", "--no-check"]
    assert reproducing_command(mb.assess(mb.example(), check=False)) is None


def test_the_order_of_the_page(tmp_path):
    table = subtests([8, 8], 0.3, 800)
    table["item3"] = 1 - table["item3"]
    result = mb.assess(table, guessing=0, testlets={"poem": "item9:item11"}, check=False)
    text = text_of(result.report(tmp_path / "a.html"))
    reliability = f"{result.advice.reliabilities['1']:.2f}"[1:]
    parts = ["two dimensions", "First reverse item3", f"1 8 {reliability} item", "poem 3", "The items", "item3 reverse"]
    parts += ["Precision", "The evidence", "Methods", "Technical tables", "Item parameters"]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    assert not re.search(PROGRAMMERS_TEXT, text) and "(the verdict)" not in text
    assert "reverse= (--reverse)" in str(result)


@pytest.mark.parametrize(
    "name", ["checked_result", "minor_result", "confirmatory", "nuts_with_guessing", "weighted_rasch"]
)
def test_what_the_first_release_saved_has_a_page(name, tmp_path):
    loaded = mb.load(ROOT / "tests" / "fixtures" / "release-0.1.0" / "saved" / f"{name}.nc")
    text = text_of(loaded.report(tmp_path / "a.html"))
    assert "File not recorded" in text and not re.search(PROGRAMMERS_TEXT, text)
    assert f"{loaded.responses.n_persons:,} persons" in str(loaded)


def test_flags_and_item_rest_correlations():
    slopes, intercepts = items(12, 1)
    slopes[0], slopes[1], intercepts[2] = 0.1, -1.5, 5
    table = mb.simulate(slopes, intercepts, 3000)
    fit = mb.fit(table)
    shown = ItemTable(fit, fit.solution(), {}, {}).formatted()
    assert list(shown["flags"]) == ["weak", "negative", "very easy"] + [""] * 9
    turned = table.assign(item2=1 - table["item2"])
    expected = [table[item].corr(turned.drop(columns=item).sum(axis=1)) for item in table]
    np.testing.assert_allclose(shown["item-rest r"].astype(float), expected, atol=0.0051)


def test_dissent_is_counted_and_named():
    result = mb.assess(subtests([8, 8], 0.3, 800), guessing=0, check=False)
    found = {indices.VERDICT: 2, "AIC": 3, "BIC": 2, "MAP": 1, "G²": None, "WLS": 2}
    table = pd.DataFrame({"uncorrected": pd.Series(found, dtype="Int64")})
    table["uncorrected_at_least"] = table.index == "WLS"
    assert indices.agreement(table, result) == (
        "Of 4 other indices, 1 finds two dimensions, 1 finds more (AIC), 1 finds fewer (MAP) and "
        "1 finds only a lower limit (WLS)."
    )
    assert indices.agreement(table.drop(["AIC", "MAP", "WLS"]), result).startswith("Every other index")


def test_a_long_test_shows_its_flagged_items(tmp_path, monkeypatch):
    slopes, intercepts = items(400, 1)
    slopes[[10, 200]] = 0
    result = mb.assess(mb.simulate(slopes, intercepts, 300), 1, 0, bound="regression")
    text = text_of(result.report(tmp_path / "a.html"))
    assert "item11 weak" in text and "item201 weak" in text and len(set(re.findall(r"item\d+", text))) < 70
    assert "--parameters" in text and "residual correlations is left out" in text
    assert re.search(r"Left out: [^(]*Parallel analysis[^(]*\(too costly", text)
    monkeypatch.setattr(verdict, "MAX_PAIRED_ITEMS", 399)
    assert "Testlets were not searched for" in result.verdict


def test_with_many_scores_each_is_compared_on_its_own_items():
    table = subtests([6, 6, 6], 0.2, 2000, slope=2)
    land = np.arange(2000) % 2
    table.loc[(land == 1) & (np.random.default_rng(0).random(2000) < 0.4), "item8"] = 0
    result = mb.assess(table, 3, 0, bound="regression", group=land, check=False)
    facts = group_facts(result)
    assert list(facts["headlines"]) == list(result.advice.scores) and result.n_major == 3
    largest = facts["differing"].sort_values("unsigned").iloc[-1]
    assert largest["item"] == "item8" and "item8" in result.advice.scores[largest["score"]]


def test_messages_lose_their_keywords():
    message = "Set aside 1 row(s), 21 row(s) and 1,001 item(s). Give not_reached=True (--not-reached)."
    assert for_readers(message) == "Set aside 1 row, 21 rows and 1,001 items. Give the option --not-reached."


@pytest.mark.parametrize("has_the_font", [True, False])
def test_labels_in_another_script_are_never_boxes(has_the_font, tmp_path, monkeypatch):
    if not has_the_font:
        monkeypatch.setattr(fonts, "_family_with", lambda character: None)
    elif not fonts.can_be_drawn("数学"):
        pytest.skip("no Chinese font is installed")
    figure = mb.plot.residuals(mb.fit(answers(6, 1, 300).rename(columns={"item4": "数学"})))
    with warnings.catch_warnings(action="error"):
        figure.savefig(tmp_path / "a.png")
    assert figure.axes[0].get_yticklabels()[3].get_text() == ("数学" if has_the_font else "no. 4")


def test_independent_items_have_a_page_without_scores(tmp_path):
    result = mb.assess(np.random.default_rng(0).integers(2, size=(400, 10)), guessing=0, check=False)
    text = text_of(result.report(tmp_path / "a.html"))
    assert result.n_dims == 0 and "Don't report a score" in text and "Precision" not in text
    assert "at most one dimension" in result.agreement
