"""The fitted model from which the advised scores come."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from mirtbayes.dimensionality.scores.advice import ScoreAdvice
from mirtbayes.dimensionality.scores.parts import Factors
from mirtbayes.dimensionality.speededness import Speededness
from mirtbayes.families.builtin import Confirmatory
from mirtbayes.inference.fit import Fit
from mirtbayes.inference.fitting import map_fit
from mirtbayes.inference.mode.ladder import Ladder

_MOSTLY = 0.7  # of a score's items must load most on its factor


def in_order_of_factors(advice: ScoreAdvice, fits: Mapping[int, Fit]) -> ScoreAdvice:
    """With each score numbered as its factor is in the model with that many dimensions, if they correspond.

    They needn't: a dimension without a score may be larger than one with a score.
    """
    if advice.n_scores < 2:
        return advice
    if advice.blueprint and advice.blueprint.is_advised:
        return replace(advice, follows_rotation=False)
    fit = fits[advice.n_scores]
    home = pd.Series(Factors.of(fit.spec, fit.values, fit.curves).home, fit.responses.items)
    shares = np.array([np.bincount(home[list(own)], minlength=fit.n_dims) / len(own) for own in advice.scores.values()])
    scores, factors = linear_sum_assignment(shares, maximize=True)
    if shares[scores, factors].min() < _MOSTLY:
        return replace(advice, follows_rotation=False)
    renamed = {list(advice.scores)[score]: str(factors[score] + 1) for score in factors.argsort()}
    return replace(
        advice,
        scores={new: advice.scores[old] for old, new in renamed.items()},
        reliabilities={new: advice.reliabilities[old] for old, new in renamed.items()},
        subscores=advice.subscores if advice.blueprint else advice.subscores.loc[list(renamed)].rename(renamed),
    )


def scoring_fit(fits: Mapping[int, Fit], advice: ScoreAdvice, speededness: Speededness | None) -> Fit:
    """The exploratory fit where it serves, and otherwise a confirmatory one of the scores' items."""
    n_scores, spec = max(advice.n_scores, 1), fits[1].spec
    if speededness is None and advice.follows_rotation:
        return fits[n_scores]
    if speededness:
        spec = spec.on(speededness.as_scored(spec.responses))
    if n_scores > 1 and (spec.is_built_in_ladder or n_scores not in fits):
        scored = {item for items in advice.scores.values() for item in items}
        spec = spec.on(spec.responses.take(items=np.isin(spec.responses.items, list(scored))))
        family = Confirmatory(advice.scores).for_items(spec.responses.items, spec.responses.columns)
        spec = replace(spec, family=family, priors={})
    return map_fit(Ladder(spec), spec.check_dims(n_scores))
