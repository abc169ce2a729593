"""The configural, metric and scalar models, each tested against the one before."""

import numpy as np
import pandas as pd
from scipy import special

from mirtbayes.dimensionality.invariance.groups import Group
from mirtbayes.dimensionality.invariance.shared_slopes import GroupItems, SharedSlopes
from mirtbayes.dimensionality.statistics import independence_loglik
from mirtbayes.inference.fit import Fit
from mirtbayes.inference.fitting import map_fit
from mirtbayes.inference.mode.ladder import Ladder


def own_fit(group: Group, start: GroupItems) -> Fit:
    """Several dimensions can have several modes, and the group's own best may be far from the shared slopes."""
    n_dims, ladders = len(start.root), []
    if group.spec.family.rotatable:
        ladders.append(Ladder(group.spec, {n_dims: start.standardised}))
    if n_dims > 1 or not ladders:
        ladders.append(Ladder(group.spec))
    return map_fit(max(ladders, key=lambda ladder: ladder.search(n_dims).rough_loglik), n_dims)


def model_table(configural: list[Fit], metric: SharedSlopes, scalar: Fit) -> pd.DataFrame:
    table = pd.DataFrame(
        {
            "loglik": [sum(fit.loglik for fit in configural), metric.loglik(), scalar.loglik],
            "n_params": [sum(fit.n_params for fit in configural), metric.n_params, scalar.n_params],
        },
        pd.Index(["configural", "metric", "scalar"], name="model"),
    )
    # The priors' pull and the integration error can leave a nested model a little ahead.
    table["chi2"], table["df"] = (-2 * table["loglik"].diff()).clip(lower=0), -table["n_params"].diff()
    table["p"] = special.chdtrc(table["df"].where(table["df"] > 0), table["chi2"])
    independence = sum(independence_loglik(fit.responses) for fit in configural)
    explained = 2 * (table.loc["configural", "loglik"] - independence)
    table["fit_lost"] = (table["chi2"] - table["df"]).clip(lower=0) / explained
    table["aic"] = 2 * (table["n_params"] - table["loglik"])
    table["bic"] = table["n_params"] * np.log(scalar.responses.size) - 2 * table["loglik"]
    table["converged"] = [all(fit.found_mode for fit in configural), metric.converged, scalar.found_mode]
    return table
