"""Add to the PyMC model: a hierarchical prior on the intercepts, and a derived quantity."""

import arviz as az
import numpy as np
import pymc as pm

import mirtbayes as mb


def pooled(name, dims):
    mean = pm.Normal("intercept_mean", 0, 2)
    spread = pm.Gamma("intercept_spread", 2, 1)
    return pm.Normal(name, mean, spread, dims=dims)


data = mb.simulate(np.linspace(1, 2, 12), np.linspace(-0.5, 1.5, 12), n_persons=500)

with mb.build_model(data, n_dims=1, priors={"intercepts": pooled}) as model:
    pm.Deterministic("difficulty", -model["intercepts"] / model["slopes"][:, 0], dims="item")
    idata = pm.sample(400, tune=300, chains=2, random_seed=0, progressbar=False)

print(az.summary(idata, var_names=["intercept_mean", "intercept_spread", "difficulty"]))
