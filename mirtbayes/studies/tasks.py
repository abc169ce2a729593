"""What one replication measures."""
from mirtbayes.dimensionality.conditions import conditions, kao_predictors
from mirtbayes.dimensionality.statistics import independence_loglik, rlr
from mirtbayes.inference.ladder import Ladder
from mirtbayes.inference.specification import specify
import numpy as np
def perform(cell, rng):
    responses = cell.generate(rng)[0]
    responses = responses.take(responses.observed.any(axis=1), responses.tallies.min(axis=0) > 0)
    g = cell.model_guessing
    ladder = Ladder(specify(responses, g if g.isalpha() else float(g)))
    null, wider = ladder.mode(cell.n_dims), ladder.mode(cell.n_dims + 1)
    gain = 2 * (wider.loglik - null.loglik)
    return conditions(ladder.spec, null.values) | kao_predictors(null.values) | {"g2_diff": gain,
       "rlr": float(rlr(null.loglik, gain, independence_loglik(responses))), "converged": null.converged and wider.converged}
