"""Rank models by leave-one-person-out cross-validation, and check the winner."""

import numpy as np

import mirtbayes as mb

slopes = np.kron(np.eye(2), np.linspace(1, 2, 8)[:, None])
data = mb.simulate(slopes, np.linspace(-1, 1, 16), n_persons=1000, correlation=0.5)

fits = {
    "Rasch": mb.fit(data, family="rasch", method="laplace"),
    "one dimension": mb.fit(data, 1, method="laplace"),
    "two dimensions": mb.fit(data, 2, method="laplace"),
}
ranking = mb.compare(fits)
print(ranking[["elpd", "elpd_diff", "dse"]].round(1))
print(mb.predictive_check(fits[ranking.index[0]]))
