import numpy as np
import pymc as pm
import pytest
import reference
from bifactor import Bifactor
from four_parameter import FourParameter
from normal_ogive import NormalOgive
from scipy import special
from support import answers, items

import mirtbayes as mb
from mirtbayes.inference.model.program import built_model


def test_normal_ogive_recovers_and_does_everything(tmp_path):
    table, (slopes, intercepts) = answers(12, 2, 4000, slope=1, link="probit"), items(12, 2, 1)
    result = mb.assess(table, guessing=0, family=NormalOgive(), max_dims=1)
    fit = result.fits[2]
    assert result.n_dims == 2
    np.testing.assert_allclose(fit.parameters["intercepts"], intercepts, atol=0.15)
    np.testing.assert_allclose(
        fit.rotate("target", np.where(slopes == 0, 0, np.nan), "normal").slopes, slopes, atol=0.2
    )
    found = fit.values
    exact = reference.by_product_rule(
        table, lambda theta: special.ndtr(theta @ found["slopes"].T + found["intercepts"]), 2
    )
    assert fit.loglik == pytest.approx(exact.sum(), abs=0.05)
    np.testing.assert_allclose(fit.simulate(20_000).mean(), table.mean(), atol=0.015)
    assert mb.predictive_check(fit, 40).p_values["sgddm"] > 0.05

    result.save(tmp_path / "a.nc")
    with pytest.raises(mb.DataError, match="family=NormalOgive"):
        mb.load(tmp_path / "a.nc")
    assert mb.load(tmp_path / "a.nc", family=NormalOgive()).fit.scores().equals(fit.scores())


@pytest.mark.parametrize("method", ["laplace", "advi", "nuts"])
def test_a_family_of_your_own_is_fitted_by_every_method(method):
    fit = mb.fit(answers(6, 1, 1500, slope=1, link="probit"), family=NormalOgive(), method=method, draws=200, chains=2)
    assert (abs(fit.parameters["slopes"] - items(6, 1, 1)[0]) < 3.5 * fit.standard_errors["slopes"]).all()
    assert fit.standard_errors["slopes"].max() < 0.2


@pytest.mark.usefixtures("interpreted")
def test_four_parameter_recovery():
    rng, (slopes, intercepts) = np.random.default_rng(0), items(20, 1, 2.5)
    right = 0.2 + 0.8 * 0.9 * special.expit(rng.normal(size=(40_000, 1)) @ slopes.T + intercepts)
    fit = mb.fit(rng.random(right.shape) < right, family=FourParameter(), guessing="estimate")
    np.testing.assert_allclose(fit.parameters["slipping"][intercepts > 0], 0.1, atol=0.025)
    np.testing.assert_allclose(fit.guessing[intercepts < 0], 0.2, atol=0.025)


def test_bifactor_recovery():
    specific, intercepts = items(18, 3, 1)
    slopes = np.column_stack([np.full(18, 1.5), specific])
    fit = mb.fit(mb.simulate(slopes, intercepts, 8000), family=Bifactor(list("abc") * 6))
    assert fit.n_params == 54
    np.testing.assert_allclose(fit.slopes, slopes, atol=0.25)


def test_rasch_recovery_and_refusal():
    table = mb.simulate(np.full(10, 1.3), np.linspace(-1, 1, 10), 4000)
    fit = mb.fit(table, family="rasch")
    assert fit.n_params == 11
    np.testing.assert_allclose(fit.slopes, 1.3, atol=0.06)
    with pytest.raises(mb.DataError, match="mb.compare"):
        mb.assess(table, family="rasch")


def test_partially_compensatory_recovery():
    rng = np.random.default_rng(0)
    difficulties = np.where(items(16, 2)[0] > 0, rng.uniform(-1, 0.5, (16, 2)), rng.uniform(-3, -1, (16, 2)))

    def truth(theta):
        return special.expit(1.8 * (theta[:, None] - difficulties)).prod(axis=2)

    table = rng.random((8000, 16)) < truth(rng.normal(size=(8000, 2)))
    fit, theta = mb.fit(table, 2, family="partially_compensatory"), rng.normal(size=(500, 2))
    assert min(np.abs(fit.curves(axes) - truth(theta)).mean() for axes in (theta, theta[:, ::-1])) < 0.02
    assert fit.loglik > mb.fit(table, 2).loglik
    assert fit.scores()["reliability"].min() > 0.6


def test_confirmatory_recovery():
    table, (slopes, _) = answers(12, 2, 5000, correlation=0.6), items(12, 2)
    fit = mb.fit(
        table, family=mb.Confirmatory({"odd": table.columns[::2], "even": table.columns[1::2]}), method="laplace"
    )
    solution = fit.solution()
    assert fit.n_params == 25
    np.testing.assert_allclose(solution.slopes, slopes, atol=0.25)
    low, high = solution.interval(0.99)["correlation"].sel(dim="odd", other_dim="even")
    assert 0.5 < low < 0.6 < high < 0.7
    with pytest.raises(mb.DataError, match="can't be rotated"):
        fit.rotate("varimax")


def test_patterns_share_a_compilation_and_keep_their_own_zeros():
    programs = set()
    for n_items, seed in (8, 0), (8, 1), (11, 2):
        table, pattern = answers(n_items, 2, 400), np.eye(2)[np.arange(n_items) % 2]
        pattern[seed] = 1
        fit = mb.fit(table, family=mb.Confirmatory(pattern))
        np.testing.assert_array_equal(abs(fit.solution().slopes) > 1e-9, pattern)
        curves = reference.logistic(fit.slopes.values, fit.intercepts.values)
        assert fit.loglik == pytest.approx(reference.by_product_rule(table, curves, 2).sum(), abs=0.05)
        programs.add(id(built_model(fit.spec, 2).program))
    assert len(programs) == 1


def test_a_prior_may_hold_data_of_its_own():
    def prior(name, dims):
        return pm.Normal(name, pm.Data("earlier", np.linspace(0.5, 1.3, 5)), 0.005, dims=dims[0])

    fit = mb.fit(mb.example(), priors={"intercepts": prior})
    np.testing.assert_allclose(fit.intercepts, np.linspace(0.5, 1.3, 5), atol=0.01)


def test_a_prior_can_be_changed_without_a_subclass():
    fit = mb.fit(mb.example(), priors={"slopes": pm.Normal.dist(0.5, 0.005)})
    np.testing.assert_allclose(fit.slopes, 0.5, atol=0.01)
