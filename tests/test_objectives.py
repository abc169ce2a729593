"""The objective is the PyMC model's density."""

import subprocess
import sys

import numpy as np
import pymc as pm
import pytest
from support import answers, ordered_answers

import mirtbayes as mb
from mirtbayes.data.screening import screen
from mirtbayes.inference.model.objective import Objective
from mirtbayes.inference.model.program import built_model
from mirtbayes.inference.model.specification import specify
from mirtbayes.likelihood.rules import choose_rule

TESTLETS = {"pair": ["item1", "item3"], "triple": ["item2", "item5", "item6"]}


@pytest.mark.parametrize(
    ("family", "categories", "guessing", "testlets"),
    [
        ("logistic", 2, 0.2, None),
        ("logistic", [2, 2, 3, 5] * 2, "estimate", TESTLETS),
        ("partial_credit", [2, 2, 3, 5] * 2, "estimate", None),
    ],
)
def test_it_is_the_density_of_the_model_that_users_get(family, categories, guessing, testlets):
    data = screen(ordered_answers(8, 2, 200, categories, missing=0.1))
    objective = Objective(specify(data, guessing, family, testlets=testlets), 2)
    model = mb.build_model(data, 2, guessing, family, testlets=testlets)
    x = np.random.default_rng(0).normal(0, 0.5, objective.size)
    values = objective.constrain(x)
    np.testing.assert_allclose(objective.unconstrain(values), x)
    point = {
        model.rvs_to_values[rv].name: x[objective.spans[rv.name]].reshape(values[rv.name].shape)
        for rv in model.free_RVs
    }
    rule = choose_rule(objective.curves(values), objective.spec.patterns, 2)
    for jacobian in False, True:
        logp = model.logp(jacobian=jacobian)
        outputs = [logp, pm.pytensorf.gradient(logp, model.value_vars)]
        value, gradient = model.compile_fn(outputs, mode="FAST_COMPILE")(point)
        found = objective(x, rule, jacobian)
        assert found.value == pytest.approx(value, abs=1e-6)
        np.testing.assert_allclose(found.gradient, gradient, atol=1e-6)
    direction = np.random.default_rng(1).normal(size=x.size)
    ahead, behind = (objective(x + step * direction, rule, True).value for step in (1e-3, -1e-3))
    assert found.gradient @ direction == pytest.approx((ahead - behind) / 2e-3, abs=0.1)


def test_one_compilation_serves_every_default_model():
    binary, mixed = screen(mb.read_responses(answers(8))), screen(ordered_answers(8, 1, 200, [2, 4] * 4))
    specs = specify(binary), specify(binary, "estimate"), specify(mixed, "estimate", testlets=TESTLETS)
    assert len({id(built_model(spec, n_dims).program) for spec in specs for n_dims in (1, 2)}) == 1


def test_stating_the_default_prior_changes_nothing():
    table = answers(12, 2)
    plain, stated = mb.fit(table, 2), mb.fit(table, 2, priors={"slopes": pm.Normal.dist(0, 3)})
    assert stated.loglik == pytest.approx(plain.loglik, abs=1e-3)
    np.testing.assert_allclose(stated.slopes, plain.slopes, atol=1e-3)


def test_other_packages_keep_numbas_own_cache():
    script = """
from numba.core.caching import Cache
before = dict(vars(Cache))
import mirtbayes.api.fitting
print(before == dict(vars(Cache)))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "True\n"
