"""Saved files: what goes in comes out, and every earlier format opens."""

import json
import resource
from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import ROOT, answers, ordered_answers

import mirtbayes as mb
from mirtbayes.storage.facts import facts_of, group
from mirtbayes.storage.migration import from_format_1

FIXTURES = ROOT / "tests" / "fixtures"
FORMAT_1 = FIXTURES / "release-0.1.0" / "saved"
EXPECTED = json.loads((FORMAT_1 / "expected.json").read_text())


@pytest.fixture(scope="module")
def fit():
    return mb.fit(answers(6, 1, 50))


def through_a_file(saved, folder, **own):
    return mb.load(mb.save(saved, folder / "saved.nc"), **own)


def fields(tree):
    """The names of all that is stored under ``mirtbayes``, but for a family's own parameters."""
    own = tree["mirtbayes"]
    found = {name: {*facts_of(own[name]), *own[name].data_vars} for name in ("responses", "model", "assessment")}
    assessment = facts_of(own["assessment"])
    return found | {
        "estimate": set(facts_of(own["fits/1/estimate"])),
        "settings": set(assessment["settings"]),
        "test": set(assessment["tests"][0]),
    }


def test_a_loaded_result_is_the_same(tmp_path):
    result = mb.assess(answers(10, 2, 600, slope=2, missing=0.05), method="laplace")
    path = result.save(tmp_path / "result.nc")
    loaded = mb.load(path)
    assert str(loaded) == str(result)
    pd.testing.assert_frame_equal(loaded.table, result.table)
    assert loaded.report(tmp_path / "a.html").read_bytes() == result.report(tmp_path / "b.html").read_bytes()
    pd.testing.assert_frame_equal(az.summary(az.from_netcdf(path)), az.summary(result.fit.idata))
    assert repr(through_a_file(result.fits[1], tmp_path)) == repr(result.fits[1])


def test_scales_guessing_testlets_and_the_item_table_are_kept(tmp_path):
    table = ordered_answers(9, 1, 400, [2] * 3 + [4] * 6, missing=0.05).to_frame()
    table["item4"] += 1
    table["item5"] /= 2
    info = pd.DataFrame({"item": table.columns, "subscale": ["a", None, "b"] * 3})
    responses = mb.read_responses(table, ordered=list(table.columns[3:]), item_info=info)
    testlets = {"pair": ["item4", "item5"], "passage": ["item7", "item8", "item9"]}
    fit = mb.fit(responses, guessing={"item1": "estimate", "item2": 0.2}, testlets=testlets)
    loaded = through_a_file(fit, tmp_path)
    pd.testing.assert_frame_equal(loaded.responses.to_frame(), fit.responses.to_frame())
    pd.testing.assert_frame_equal(loaded.responses.item_info, responses.item_info)
    assert loaded.responses.scales[3:5] == ((1, 2, 3, 4), (0, 0.5, 1, 1.5))
    assert loaded.spec.testlets.members == {name: tuple(items) for name, items in testlets.items()}
    assert loaded.spec.guessing.estimated.tolist() == [True] + [False] * 8
    xr.testing.assert_identical(loaded.guessing, fit.guessing)
    xr.testing.assert_identical(loaded.scores(), fit.scores())


@pytest.mark.parametrize(
    "labels",
    [
        pd.Index(["007", "", "NaN", "数学", "=1+1"] * 10, name="who"),
        pd.Index(np.arange(50) + 2**62, name=7),
        pd.Index(np.arange(50) / 4),
        pd.DatetimeIndex(pd.date_range("2020-01-01", periods=50, freq="h", unit="ns"), freq=None),
        pd.MultiIndex.from_product([["north", "south"], range(25)], names=["school", None]),
    ],
    ids=["text", "large numbers", "fractions", "dates", "levels"],
)
def test_person_labels_come_back_as_they_were(labels, fit, tmp_path):
    labelled = replace(fit, spec=replace(fit.spec, responses=replace(fit.responses, persons=labels)))
    pd.testing.assert_index_equal(through_a_file(labelled, tmp_path).responses.persons, labels)


@pytest.mark.parametrize(
    "labels",
    [
        pd.Index([1, "b", None, 2.5, True] * 10),
        pd.CategoricalIndex(["a", "b"] * 25),
        pd.Index([1, None] * 25, "Int64"),
        pd.date_range("2020-01-01", periods=50, tz="UTC"),
    ],
    ids=["mixed", "categories", "gaps", "time zone"],
)
def test_other_person_labels_come_back_as_their_text(labels, fit, tmp_path):
    labelled = replace(fit, spec=replace(fit.spec, responses=replace(fit.responses, persons=labels)))
    xr.testing.assert_identical(through_a_file(labelled, tmp_path).scores(), labelled.scores())


@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.parametrize("saved_again", [False, True])
def test_what_the_first_release_saved_opens_whole(name, saved_again, tmp_path):
    loaded, expected = mb.load(FORMAT_1 / f"{name}.nc"), EXPECTED[name]
    if saved_again:
        loaded = through_a_file(loaded, tmp_path)
    fit = loaded if isinstance(loaded, mb.Fit) else loaded.fit
    loglik, bic = expected["loglik"], expected["bic"]
    if name == "weighted_rasch":  # its figures depended on the unit of its weights
        weights = np.random.default_rng(1).uniform(0.5, 2, 200)
        size = weights.sum() ** 2 / (weights**2).sum()
        loglik *= size / weights.sum()
        bic = fit.n_params * np.log(size) - 2 * loglik
    assert (fit.loglik, fit.bic) == pytest.approx((loglik, bic))
    assert sorted(fit.idata.children) == expected["groups"]
    assert [finding.message for finding in fit.responses.findings] == expected["findings"]
    assert fit.scores()["person"].values[:2].tolist() == expected["persons"]
    np.testing.assert_allclose(fit.scores()["score"][:2], expected["scores"], atol=1e-3)
    np.testing.assert_allclose(fit.guessing, expected["guessing"])
    np.testing.assert_allclose(fit.solution().loadings, expected["loadings"], atol=1e-4)
    if loaded is not fit:
        assert (loaded.n_dims, loaded.n_major) == (expected["n_dims"], expected["n_major"])
        assert loaded.table["rlr"].dropna().tolist() == expected["rlr"]
        assert {str(k): check.p_values for k, check in loaded.checks.items()} == expected["p_values"]


def test_a_fit_of_the_first_release_can_be_worked_on():
    fit = mb.load(FORMAT_1 / "weighted_rasch.nc")
    assert fit.responses.weight_kind == "sampling"
    assert mb.predictive_check(fit, 50).p_values["sgddm"] < 0.05  # the data have two dimensions


def test_format_1_still_opens():
    loaded = mb.load(FIXTURES / "format1.nc")
    assert (loaded.n_dims, loaded.n_persons, loaded.fit.method) == (1, 1000, "laplace")
    assert loaded.table["loglik"].tolist() == pytest.approx([-2658.81, -2653.64], abs=0.01)
    assert loaded.fit.idata["posterior"].sizes["draw"] == 1000
    assert "check agrees" in str(loaded)
    assert loaded.fit.scores().sizes["person"] == 1000


@pytest.mark.parametrize("name", ["checked_result", "minor_result"])
def test_the_migration_counts_scores_as_the_first_release_did(name):
    facts = facts_of(from_format_1(xr.load_datatree(FORMAT_1 / f"{name}.nc"))["mirtbayes/assessment"])
    assert (facts["n_major"], facts["score_rule"]) == (EXPECTED[name]["n_major"], "rlr")


def test_the_migration_gives_the_fields_that_are_written_and_documented(tmp_path):
    path = mb.save(mb.load(FIXTURES / "format1.nc"), tmp_path / "a.nc")
    written = fields(xr.load_datatree(path))
    assert fields(from_format_1(xr.load_datatree(FIXTURES / "format1.nc"))) == written
    manual = (ROOT / "docs" / "formats.md").read_text(encoding="utf-8").partition("### Saved results")[2]
    assert [name for names in written.values() for name in names if f"`{name}`" not in manual] == []


def test_a_family_of_ones_own_must_be_passed_again(tmp_path):
    tree = xr.load_datatree(FORMAT_1 / "weighted_rasch.nc")
    data = tree["mirtbayes/data"].to_dataset()
    tree["mirtbayes/data"] = group(facts_of(data) | {"family": "Mine", "family_state": None}, data)
    tree.to_netcdf(tmp_path / "own.nc")
    with pytest.raises(mb.DataError, match=r"family=Mine\(\)"):
        mb.load(tmp_path / "own.nc")
    mine = type("Mine", (mb.Compensatory,), {})
    assert type(through_a_file(mb.load(tmp_path / "own.nc", mine), tmp_path, family=mine).spec.family) is mine


def test_format_2_still_opens():
    loaded = mb.load(FIXTURES / "format2.nc")
    responses = loaded.responses
    assert (loaded.n_dims, loaded.n_major, list(loaded.checks)) == (1, 1, [1])
    assert responses.scales == ((0, 1),) * 9 + ((0, 1, 2, 3),) * 7
    assert (responses.persons.names, responses.persons[-1]) == (["school", "pupil"], ("south", 149))
    assert responses.item_info["subscale"].tolist() == ["quiz"] * 9 + ["essays"] * 7
    assert (loaded.testlets, list(loaded.subscores.index)) == ({"task": ("item1", "item2")}, ["quiz", "essays"])
    assert loaded.speededness.share == pytest.approx(0.3, abs=0.1)
    assert loaded.major_fit.responses.missing_share == 0
    again = mb.fit(responses, guessing={"item1": "estimate", "item2": 0.2}, testlets=loaded.testlets)
    assert loaded.fit.loglik == pytest.approx(again.loglik, abs=0.02)
    np.testing.assert_allclose(loaded.fit.scores()["score"], again.scores()["score"], atol=0.02)


def test_foreign_and_newer_files_are_refused(tmp_path):
    xr.Dataset(attrs={"mirtbayes_format": 99, "mirtbayes_version": "9.0"}).to_netcdf(tmp_path / "new.nc")
    xr.Dataset().to_netcdf(tmp_path / "other.nc")
    (tmp_path / "text.nc").write_text("hello")
    for name, message in ("new", "Upgrade"), ("other", "didn't save"), ("text", "can't be opened"):
        with pytest.raises(mb.DataError, match=message):
            mb.load(tmp_path / f"{name}.nc")


def test_a_full_disk_leaves_the_old_file_and_no_other(fit, tmp_path):
    (tmp_path / "a.nc").write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match="too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
        try:
            mb.save(fit, tmp_path / "a.nc")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.nc": "old"}


def test_an_interrupted_save_leaves_the_old_file(fit, tmp_path, monkeypatch):
    def interrupted(path, content):
        path.write_text("half")
        raise KeyboardInterrupt

    (tmp_path / "a.nc").write_text("old")
    monkeypatch.setattr(type(tmp_path), "write_bytes", interrupted)
    with pytest.raises(KeyboardInterrupt):
        mb.save(fit, tmp_path / "a.nc")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.nc": "old"}
