"""What is lost when ordered items are cut to right or wrong."""

from dataclasses import replace

import numpy as np

from mirtbayes.data.responses import MISSING, RIGHT_OR_WRONG, Responses
from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.inference.fitting import map_fit
from mirtbayes.inference.mode.ladder import Ladder


def cut_at_medians(responses: Responses) -> Responses:
    """Each item at the step that splits its answers most evenly, which is the cut that loses least."""
    from_half = responses.cells.padded(np.abs(responses.passing_shares - 0.5))
    above = responses.values > np.nanargmin(from_half, axis=1)
    values = np.where(responses.observed, above, MISSING).astype(np.int8)
    return replace(responses, values=values, scales=(RIGHT_OR_WRONG,) * responses.n_items)


def score_reliability(result: Assessment, abilities: np.ndarray, true_dims: int) -> float:
    """The mean share of a true ability's variance that the EAP scores explain, in whatever axes suit it best."""
    fit = result.fits.get(true_dims) or map_fit(Ladder(result.fit.spec), true_dims)
    scores, true = fit.scores("none")["score"].to_numpy(), abilities[fit.responses.persons]
    predictors = np.column_stack([np.ones(len(scores)), scores])
    errors = true - predictors @ np.linalg.lstsq(predictors, true)[0]
    return float(np.mean(1 - errors.var(axis=0) / true.var(axis=0)))
