import json
import subprocess
import sys
import time
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from support import shared

import mirtbayes as mb
from mirtbayes.dimensionality import regression
from mirtbayes.studies import calibration, designs, runner
from mirtbayes.studies.cell import Cell
from mirtbayes.studies.summaries import Study

DESIGN = pd.DataFrame({"n_items": [10, 12], "n_persons": 400, "n_dims": [1, 2], "correlation": 0.3})


def results(study):
    return study.rows.drop(columns="seconds")


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return mb.study(DESIGN, 3, tmp_path_factory.mktemp("study") / "rows.jsonl", workers=1)


def test_summary_and_plot_come_from_the_rows(alone):
    assert alone.summary[["true_dims", "replications", "failed", "right"]].to_numpy().tolist() == [
        [1, 3, 0, 1],
        [2, 3, 0, 1],
    ]
    assert alone.summary["rlr1"][1] == pytest.approx(alone.rows.query("n_dims == 2")["rlr1"].mean())
    assert len(mb.plot.study(alone).axes) == 2


def test_workers_change_nothing(alone, tmp_path):
    pd.testing.assert_frame_equal(results(mb.study(DESIGN, 3, tmp_path / "rows", workers=2)), results(alone))


def test_a_dask_cluster_changes_nothing(alone, tmp_path):
    with (
        LocalCluster(host="127.0.0.1", n_workers=1, threads_per_worker=2, dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        pd.testing.assert_frame_equal(results(mb.study(DESIGN, 3, tmp_path / "rows", client=client)), results(alone))


def test_it_resumes_after_a_kill(alone, tmp_path):
    design, rows = tmp_path / "design.csv", tmp_path / "rows"
    DESIGN.to_csv(design, index=False)
    command = [
        sys.executable,
        "-m",
        "mirtbayes",
        "study",
        design,
        "--out",
        rows,
        "--workers",
        "1",
        "--replications",
        "5000",
    ]
    with subprocess.Popen(command) as process:
        while process.poll() is None and not (rows.exists() and rows.read_bytes().count(b"\n") >= 2):
            time.sleep(0.01)
        process.kill()
    before = rows.read_bytes()
    rows.write_bytes(before + b'{"key": "torn')
    replications = before.count(b"\n") // 2 + 3
    resumed = mb.study(design, replications, rows, workers=1)
    keys = [json.loads(line)["key"] for line in rows.read_text().splitlines()]
    assert len(keys) == len(set(keys)) == 2 * replications
    assert rows.read_bytes().startswith(before)
    pd.testing.assert_frame_equal(
        results(resumed).head(6)[["key", "rlr1", "found"]], results(alone)[["key", "rlr1", "found"]]
    )


def test_a_failure_is_a_row_and_other_files_are_safe(tmp_path):
    study = mb.study({"n_items": [3, 8], "n_persons": 300}, 1, tmp_path / "rows", workers=1)
    assert study.n_failed == 1
    assert "too few" in study.rows["error"][0]
    (tmp_path / "thesis").write_text("precious")
    with pytest.raises(mb.DataError, match="something other"):
        mb.study(DESIGN, 1, tmp_path / "thesis")
    assert (tmp_path / "thesis").read_text() == "precious"
    with pytest.raises(mb.DataError, match="no column items"):
        mb.study({"items": [5]}, 1, tmp_path / "rows")


def test_the_designs_have_the_published_shape():
    assert [len(designs.resolve(name)[1]) for name in ("kao1", "kao2", "yeh")] == [48, 36, 30]
    assert [cell.true_dims for cell in designs.kao2()] == pd.read_csv(shared("reference/kao_study2.csv"))[
        "true_dims"
    ].tolist()


@pytest.mark.parametrize(
    ("label", "mean", "sd"), [("111", 0.8713, 0.0224), ("221", 0.9783, 0.0039), ("431", 0.9942, 0.001)]
)
def test_kao_study_one_is_reproduced(label, mean, sd):
    cell = next(cell for cell in designs.kao1() if (cell.label, cell.n_persons) == (label, 2000))
    assert np.mean([runner.replicate(cell, number, 0)["rlr1"] for number in range(6)]) == pytest.approx(
        mean, abs=2 * sd
    )


def test_yehs_outcomes(tmp_path):
    design = {
        "n_items": [60],  # in a shorter test, noise in corrected tetrachorics reaches 5% of the variance
        "n_dims": 2,
        "slope": 1.5,
        "difficulty_range": 1.5,
        "guessing": 0.33,
        "correlation": 0.3,
        "task": "indices",
    }
    summary = mb.study(design, 2, tmp_path / "rows", workers=1).summary.iloc[0]
    assert summary["rmsd_slopes_corrected"] < summary["rmsd_slopes_uncorrected"]
    assert summary["variance_corrected_right"] == summary["parallel_corrected_right"] == 1
    assert summary["rmsr_uncorrected_bias"] > 0


def test_calibration_recovers_a_known_null():
    rng, shipped = np.random.default_rng(0), regression.coefficients()["null"]
    names = [
        "discrimination",
        "intercept_spread",
        "mean_guessing",
        "missing_share",
        "thin_share",
        "weakest_information",
    ]
    rows = pd.DataFrame(rng.uniform(0.1, 0.4, (4000, 6)) * [7, 5, 1, 1, 1, 9], columns=names)
    rows = rows.assign(
        items=rng.integers(15, 100, 4000),
        persons=rng.integers(300, 9000, 4000),
        dims=rng.integers(1, 6, 4000),
        estimated=rng.integers(2, size=4000),
        error=None,
    )
    location, spread = regression.location_and_spread(rows, shipped)
    model = calibration.fit_null(
        rows.assign(g2_diff=rng.normal(location, spread) ** 3 * (rows["items"] - rows["dims"]))
    )
    found = regression.location_and_spread(rows, model)
    assert np.abs((found[0] - location) / spread).mean() < 0.1
    assert model["quantiles"][model["alphas"].index(0.05)] == pytest.approx(1.645, abs=0.08)


def test_rows_saved_without_the_later_columns_resume(alone, tmp_path):
    later = list(alone.rows.loc[:, "categories":"blank_sheets"])
    old = alone.rows.drop(columns=later).assign(seconds=-1.0).to_dict("records")
    (tmp_path / "rows").write_text("".join(json.dumps(row) + "\n" for row in old))
    resumed = mb.study(DESIGN, 3, tmp_path / "rows", workers=1)
    assert (resumed.rows["seconds"] == -1).all()
    pd.testing.assert_frame_equal(resumed.summary, alone.summary)


@pytest.mark.parametrize("name", ["ordered", "advice", "wide_validation"])
def test_built_in_cells_pass_the_checks_on_a_users_own(name):
    for cell in designs.resolve(name)[1]:
        assert Cell.from_row({column: str(value) for column, value in asdict(cell).items()}) == cell


def test_cutting_loses_reliability(tmp_path):
    design = {"n_items": [8], "n_persons": 500, "categories": 5, "intercept_sd": 0.3, "task": "cutting"}
    study = mb.study(design, 2, tmp_path / "rows", workers=1)
    summary = study.summary.iloc[0]
    assert summary["right"] == summary["right_cut"] == 1
    # Uncut, continuous responses with these slopes would give 8/9.
    assert summary["reliability_cut"] + 0.05 < summary["reliability"] < 8 / 9
    assert "100.0% after cutting" in repr(study)
    assert mb.plot.study(study).axes[0].get_ylabel() == "Reliability of the scores"


def test_advice_is_judged_against_the_population(tmp_path):
    design = {"label": ["apart", "alike"], "correlation": [0.4, 0.88], "n_items": 16, "n_dims": 2, "task": "advice"}
    study = mb.study(design | {"model_guessing": 0}, 1, tmp_path / "rows", workers=1)
    outcomes = study.rows[["true_major", "found_major", "found", "by_rlr", "by_parallel"]]
    assert outcomes.to_numpy().tolist() == [[2, 2, 2, 2, 2], [1, 1, 2, 1, 1]]
    assert [label.get_text() for label in mb.plot.study(study).axes[0].get_yticklabels()] == ["apart", "alike"]

    # A wrong answer counts only where the population's is clear, and an error counts as wrong.
    rows = pd.concat([study.rows.head(1)] * 4, ignore_index=True)
    rows = rows.assign(found_major=[2, 1, 1, np.nan], margin=[0.2, 0.2, 0.05, np.nan], error=[None] * 3 + ["Error"])
    mixed = Study("mixed", rows)
    assert mixed.summary.loc[0, ["right", "left_out", "failed"]].tolist() == [1 / 3, 1 / 4, 1]
    assert "Number of scores right: 33.3% of 3 samples" in repr(mixed)
