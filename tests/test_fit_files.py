"""A fit writes what a result does, and a result serves where a fit is meant."""

import numpy as np
import pandas as pd
import pytest
from support import answers, ordered_answers

import mirtbayes as mb

TABLE = answers(10, 2, 800, slope=2, correlation=0.2)


@pytest.fixture(scope="module")
def result():
    return mb.assess(TABLE, guessing=0, check=False)


def test_every_fit_that_a_user_meets_is_a_whole_one(result, tmp_path):
    loaded = mb.load(result.save(tmp_path / "result.nc"))
    alone = mb.load(result.fits[1].save(tmp_path / "fit.nc"))
    for fit in *result.fits.values(), result.fit, result.major_fit, loaded.fit, loaded.major_fit, alone:
        assert isinstance(fit, mb.Fit)
    assert result.fit is result.fits[2] is result.major_fit
    assert alone.loglik == result.fits[1].loglik


@pytest.mark.parametrize(
    ("data", "options", "headline", "column"),
    [
        (TABLE, {"n_dims": 2, "method": "laplace"}, "Logistic model with two dimensions", "slopes_2"),
        (TABLE, {"guessing": 0.1}, "one dimension and fixed guessing", "guessing"),
        (ordered_answers(5, categories=[2, 3, 4, 4, 4], missing=0.1), {}, "Graded model", "intercepts_3"),
        (TABLE, {"testlets": {"odd": ["item1", "item3", "item5"]}}, "and one testlet", "testlet_slopes"),
        (TABLE, {"n_dims": 2, "family": "partially_compensatory"}, "PartiallyCompensatory", "difficulties_2"),
    ],
)
@pytest.mark.usefixtures("interpreted")
def test_a_fit_writes_its_files(data, options, headline, column, tmp_path):
    fit = mb.fit(data, **options)
    parameters = pd.read_csv(fit.write_parameters(tmp_path / "items.csv"), index_col=0)
    scores = pd.read_csv(fit.write_scores(tmp_path / "scores.csv"), index_col=0)
    page = fit.report(tmp_path / "fit.html").read_text(encoding="utf-8")
    np.testing.assert_allclose(scores["score_1"], fit.scores()["score"][:, 0], atol=1e-5)
    assert list(parameters.index) == list(fit.responses.items)
    assert headline in page and f"BIC {fit.bic:.1f}" in page
    assert f"<td>{parameters[column].iloc[2]:.2f}" in page
    if fit.method == "laplace":
        assert f"{fit.intercepts[0]:.2f} ({fit.standard_errors['intercepts'][0]:.2f})" in page


def test_names_stay_text_and_the_input_is_kept(tmp_path):
    source = tmp_path / "answers.csv"
    TABLE.rename(columns={"item1": "<b>x</b>", "item2": "=1+1"}).to_csv(source, index=False)
    fit = mb.fit(source, testlets={"<i>t": ["item3", "item5", "item7"]})
    page = fit.report(tmp_path / "fit.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;x" in page and "<b>" not in page and "<i>" not in page
    assert "'=1+1" in fit.write_parameters(tmp_path / "items.csv").read_text(encoding="utf-8")
    for write in fit.report, fit.write_scores, fit.write_parameters, fit.save:
        with pytest.raises(mb.DataError, match="input file"):
            write(source)


def test_a_result_stands_for_its_fit(result):
    assert mb.predictive_check(result, 20).p_values == mb.predictive_check(result.fit, 20).p_values
    np.testing.assert_array_equal(
        *(mb.plot.loadings(each).axes[0].images[0].get_array() for each in (result, result.fit))
    )


@pytest.mark.parametrize("name", sorted(set(mb.plot.__all__) - {"study", "item_differences"}))
def test_plots_take_a_result_and_refuse_a_table(name, result):
    plot = getattr(mb.plot, name)
    if name not in ("rlr", "scree", "guessing"):
        assert plot(result).axes
    with pytest.raises(mb.DataError, match="result from mb.assess, not DataFrame"):
        plot(TABLE)


def test_other_wrong_arguments_get_our_message(result, tmp_path):
    for call in (
        lambda: mb.predictive_check(TABLE),
        lambda: mb.save(TABLE, tmp_path / "a.nc"),
        lambda: mb.plot.rlr(result.fit),
    ):
        with pytest.raises(mb.DataError, match="takes a"):
            call()
