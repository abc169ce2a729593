import os
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from support import answers

import mirtbayes as mb

HOSTILE = {"item1": "<script>alert(1)</script>", "item2": "=1+1", "item3": r"$\bad{$", "item4": "数学"}


@pytest.fixture(scope="module")
def result():
    table = answers(10, 2, 600, slope=2, missing=0.05).rename(columns=HOSTILE, index="@p{}".format)
    return mb.assess(table, method="laplace")


def test_the_report_in_a_browser(result, tmp_path):
    browser_path = shutil.which("chromium")
    if not browser_path and not os.environ.get("CI"):
        pytest.skip("chromium is not installed")
    path, requests, complaints = result.report(tmp_path / "report.html"), [], []
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=browser_path) as browser:
        page = browser.new_page()
        page.on("request", lambda request: requests.append(request.url))
        for event in "console", "pageerror", "dialog":
            page.on(event, lambda message: complaints.append(message))
        page.goto(path.as_uri())
        assert page.inner_text("h1") == "The test has two dimensions."
        assert HOSTILE["item1"] in page.inner_text("#scores")
        assert page.locator("script").count() == 0
        assert page.evaluate("[...document.images].filter(image => image.naturalWidth > 0).length") == 8
        for width in 360, 1400:
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert not complaints


def test_notebook_display(result):
    assert "<h3>The test has two dimensions.</h3>" in result._repr_html_()


def test_exports_are_safe_in_a_spreadsheet(result, tmp_path):
    scores, parameters = (
        pd.read_csv(write(tmp_path / write.__name__)) for write in (result.write_scores, result.write_parameters)
    )
    assert (scores["person"][0], parameters["item"][1]) == ("'@p0", "'=1+1")
    np.testing.assert_allclose(scores[["score_1", "score_2"]], result.fit.scores()["score"], atol=1e-5)
    np.testing.assert_allclose(parameters["intercepts"], result.fit.intercepts, atol=1e-5)


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("name", ["surface", "contour", "item_vectors", "information"])
def test_item_plots_draw(name, result, tmp_path):
    figure = getattr(mb.plot, name)(result.fit)
    figure.savefig(tmp_path / "plot.png")
    assert figure.axes[0].has_data()
    with pytest.raises(mb.DataError, match="two different dimensions"):
        getattr(mb.plot, name)(result.fit, dims=(1, 3))
    if name != "information":  # which has curves for one dimension
        with pytest.raises(mb.DataError, match="two different dimensions"):
            getattr(mb.plot, name)(result.fits[1])


def test_the_rlr_plot_shows_the_table(result):
    np.testing.assert_allclose(1 - mb.plot.rlr(result).axes[0].lines[0].get_ydata(), result.table["rlr"].dropna())


def test_the_input_is_never_overwritten(tmp_path):
    mb.example().to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "link.csv").symlink_to(tmp_path / "a.csv")
    with pytest.raises(mb.DataError, match="input file"):
        mb.assess(tmp_path / "a.csv", check=False).write_scores(tmp_path / "link.csv")
