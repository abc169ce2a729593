"""Priors of the user's: what they hold counts, none goes stale, and they decide which signs and turns are free."""

import numpy as np
import pymc as pm
import pytensor
import pytest
import reference
from bifactor import Bifactor
from scipy import optimize, stats
from support import answers, items

import mirtbayes as mb
from mirtbayes.inference.model import compiling
from mirtbayes.inference.model.objective import Objective
from mirtbayes.inference.model.specification import specify

ONE, TWO = answers(6, 1, 300), answers(8, 2, 500, correlation=0.2)
LOG_NORMAL = {"slopes": pm.LogNormal.dist(0, 0.5)}
CENTRE = np.zeros(1)


def test_potentials_and_observed_variables_count():
    def prior(name, dims):
        slopes = pm.Normal(name, 0, 3, dims=dims)
        pm.Potential("anchor", pm.logp(pm.Normal.dist(-2, 0.2), slopes[0, 0]))
        pm.Normal("earlier", slopes[1, 0], 0.1, observed=[-0.5, -0.7])
        return slopes

    def cost(x):
        loglik = reference.by_product_rule(ONE, reference.logistic(x[:6, None], x[6:]), 1).sum()
        terms = (x[:6], 0, 3), (x[6:], 0, 6), (x[0], -2, 0.2), ([-0.5, -0.7], x[1], 0.1)
        return -loglik - sum(stats.norm.logpdf(*term).sum() for term in terms)

    fit, exact = mb.fit(ONE, priors={"slopes": prior}), optimize.minimize(cost, np.repeat([-1.0, 0], 6)).x
    np.testing.assert_allclose(np.append(fit.slopes, fit.intercepts), exact, atol=0.01)
    np.testing.assert_array_equal(fit.solution().slopes, fit.slopes)
    assert np.corrcoef(fit.scores()["score"][:, 0], ONE.sum(axis=1))[0, 1] < -0.8


def test_a_prior_that_reads_a_changed_array_is_read_again():
    def prior(name, dims):
        return pm.Normal(name, CENTRE, 0.001, dims=dims)

    for centre in 0.5, 1.5:
        CENTRE[0] = centre
        np.testing.assert_allclose(mb.fit(ONE, priors={"slopes": prior}).slopes, centre, atol=0.01)


def test_a_family_that_reads_a_changed_value_is_read_again_and_a_fit_keeps_its_own():
    class Scaled(mb.Family):
        def parameters(self):
            return {"intercepts": mb.Parameter(pm.Normal.dist(0, 3), ("item",))}

        def probability(self, theta, intercepts):
            return pm.math.sigmoid(pm.Data("slope", CENTRE[0]) * theta[:, 0, None] + intercepts)

    fits = {}
    for slope in 0.5, 1.5:
        CENTRE[0] = slope
        fits[slope] = mb.fit(ONE, family=Scaled())
    theta = np.array([[1.0]])
    for slope, fit in fits.items():
        curves = reference.logistic(np.full((6, 1), slope), fit.values["intercepts"])
        np.testing.assert_allclose(fit.curves(theta), curves(theta))


def test_models_are_built_and_compiled_no_more_than_needed(monkeypatch):
    mb.fit(ONE), mb.fit(ONE, priors=LOG_NORMAL)
    built, assemble = [], compiling.assemble
    monkeypatch.setattr(compiling.Expressions, "compile", lambda _: pytest.fail("compiled anew"))
    monkeypatch.setattr(compiling, "assemble", lambda spec, k, *a, **b: built.append(k) or assemble(spec, k, *a, **b))
    mb.fit(TWO, 2)
    assert built == []
    result = mb.assess(TWO, guessing=0, priors={"slopes": pm.LogNormal.dist(0, 0.5)}, check=False)
    assert result.n_dims == 2 and result.table["replicates"].max() >= 10
    assert sorted(built) == [1, 2, 3]


def test_multivariate_priors():
    covariance = 0.04 * (np.eye(6) + 1)
    priors = {"intercepts": pm.MvNormal.dist(np.ones(6), covariance)}
    fit = mb.fit(ONE, priors=priors)

    def cost(intercepts):
        loglik = reference.by_product_rule(ONE, reference.logistic(fit.values["slopes"], intercepts), 1).sum()
        return -loglik - stats.multivariate_normal.logpdf(intercepts, np.ones(6), covariance)

    np.testing.assert_allclose(fit.intercepts, optimize.minimize(cost, np.zeros(6)).x, atol=0.01)
    with pytest.raises(mb.DataError, match="has the shape"):
        mb.fit(TWO, priors=priors)

    priors = {"intercepts": lambda name, dims: pm.ZeroSumNormal(name, 2, dims=dims)}
    fit = mb.fit(ONE, priors=priors, method="laplace")
    assert fit.converged and fit.n_params == 11
    np.testing.assert_allclose(fit.idata["posterior"]["intercepts"].sum("item"), 0, atol=1e-9)


def test_single_precision():
    double = mb.fit(ONE, priors=LOG_NORMAL)
    with pytensor.config.change_flags(floatX="float32"):
        priors = {"slopes": pm.LogNormal.dist(0, 0.5), "intercepts": pm.Normal.dist(0, 6)}
        single, model = mb.fit(ONE, priors=priors, method="laplace"), mb.build_model(ONE, priors=priors)
        loglik = model.compile_logp(model.observed_RVs, mode="FAST_COMPILE")(model.initial_point())
    np.testing.assert_allclose(single.slopes, double.slopes, atol=0.01)
    assert loglik == pytest.approx(double.loglik, abs=0.1)


@pytest.mark.usefixtures("interpreted")
def test_a_non_centred_prior_leaves_the_slopes_free_to_turn():
    def prior(name, dims):
        return pm.Deterministic(name, pm.LogNormal("spread", 1, 0.01) * pm.Normal("z", dims=dims), dims=dims)

    fit, plain = mb.fit(TWO, 2, priors={"slopes": prior}), mb.fit(TWO, 2)
    assert fit.n_params == plain.n_params == 23
    np.testing.assert_allclose(fit.slopes, plain.slopes, atol=0.1)


@pytest.mark.parametrize("prior", [LOG_NORMAL["slopes"], pm.Normal.dist(1, 0.3)], ids=["log-normal", "normal"])
def test_a_prior_for_positive_slopes_keeps_its_axes(prior, tmp_path):
    fit = mb.fit(TWO, 2, priors={"slopes": prior}, method="laplace")
    assert fit.converged and fit.n_params == 24 and (fit.solution().slopes > 0).all()
    homes = fit.values["slopes"].argmax(axis=1)
    assert set(homes[::2]) == {homes[0]} and set(homes[1::2]) == {1 - homes[0]}
    np.testing.assert_allclose(fit.idata["posterior"]["slopes"].median(("chain", "draw")), fit.slopes, atol=0.15)
    assert fit.rotate("promax").correlation[0, 1] > 0.2
    fit.save(tmp_path / "fit.nc")
    assert mb.load(tmp_path / "fit.nc").scores().equals(fit.scores())


@pytest.mark.usefixtures("interpreted")
def test_a_fit_that_loses_a_column_says_so():
    fit = mb.fit(ONE, 2, priors={"slopes": pm.Normal.dist(1, 0.05)})
    assert not fit.converged and "span only 1" in fit.problems[0]


@pytest.mark.parametrize(
    ("options", "n_dims", "free"),
    [
        ({"testlets": {"a": ["item1", "item2", "item3"], "pair": ["item4", "item5"]}}, 1, [1]),
        ({"family": Bifactor(list("aaaabbbb"))}, 3, [0, 1, 2]),
        ({"family": mb.Confirmatory(np.eye(2)[np.arange(8) % 2])}, 2, [0, 1]),
        ({"priors": LOG_NORMAL}, 2, []),
    ],
    ids=["testlets", "bifactor", "confirmatory", "log-normal"],
)
@pytest.mark.usefixtures("interpreted")
def test_free_signs_are_found(options, n_dims, free):
    objective = Objective(specify(mb.read_responses(TWO), **options), n_dims)
    assert list(objective.symmetry.free_signs) == free


def test_a_weak_factors_draws_are_aligned():
    slopes, intercepts = items(8, 2)
    table = mb.simulate(slopes * [1, 0.3], intercepts, 300)
    fit = mb.fit(table, family=mb.Confirmatory(slopes), method="nuts", chains=2, draws=300)
    mode = mb.fit(table, family=mb.Confirmatory(slopes)).values["path_slopes"]
    assert (fit.idata["posterior"]["path_slopes"].to_numpy()[..., 1::2] @ mode[1::2]).min() > 0


def test_a_bifactor_with_a_weak_testlet_mixes():
    general, intercepts = items(8, 1, 1.4)
    table = mb.simulate(np.column_stack([general, np.repeat(np.diag([1.2, 0.2]), 4, axis=0)]), intercepts, 400)
    fit = mb.fit(table, testlets={"strong": table.columns[:4], "weak": table.columns[4:]}, method="nuts", chains=2)
    assert not [problem for problem in fit.problems if "R-hat" in problem]
    assert fit.loglik > mb.fit(table).loglik


def test_sampling_changes_neither_the_table_nor_the_advice():
    plain, sampled = (mb.assess(ONE, guessing=0, check=False, method=method) for method in ("map", "nuts"))
    assert sampled.table.equals(plain.table) and sampled.subscores.equals(plain.subscores)
    assert sampled.verdict == plain.verdict
