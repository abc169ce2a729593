"""The closed-form objective of the standard model, against the one that PyMC compiles."""

import subprocess
import sys

import numpy as np
import pymc as pm
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import answers

import mirtbayes as mb
from mirtbayes.inference.pymc_objective import PymcObjective
from mirtbayes.inference.specification import specify
from mirtbayes.inference.standard_objective import StandardObjective
from mirtbayes.likelihood.rules import choose_rule


@given(st.integers(0, 10_000), st.integers(1, 3), st.sampled_from([0, 0.2, "estimate"]), st.booleans())
def test_both_are_one_function(seed, n_dims, guessing, jacobian):
    spec = specify(mb.read_responses(answers(9, 2, 60, missing=0.1, seed=seed)), guessing)
    closed, compiled = StandardObjective(spec, n_dims), PymcObjective(spec, n_dims)
    for name in ("size", "spans", "unchanged", "dims"):
        assert getattr(closed, name) == getattr(compiled, name)
    x = np.random.default_rng(seed).normal(size=closed.size)
    values = compiled.constrain(x)
    for name, found in closed.constrain(x).items():
        np.testing.assert_allclose(found, values[name])
    np.testing.assert_allclose(closed.unconstrain(values), x)
    rule = choose_rule(closed.curves(values), spec.patterns, 1)
    for found, expected in zip(closed(x, rule, jacobian), compiled(x, rule, jacobian)):
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_stating_the_default_prior_changes_nothing():
    table = answers(12, 2)
    plain, stated = mb.fit(table, 2), mb.fit(table, 2, priors={"slopes": pm.Normal.dist(0, 3)})
    assert stated.loglik == pytest.approx(plain.loglik, abs=1e-3)
    np.testing.assert_allclose(stated.slopes, plain.slopes, atol=1e-3)


def test_the_standard_model_is_assessed_without_importing_pymc():
    script = "import sys, mirtbayes as mb; print(mb.assess(mb.example()).n_dims, 'pytensor' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "1 False\n"
