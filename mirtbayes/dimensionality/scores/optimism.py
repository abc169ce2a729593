"""Parts picked from a sample's own loadings look more distinct there than they would in the next sample."""

from dataclasses import replace

import numpy as np

from mirtbayes.data.responses import Responses
from mirtbayes.dimensionality.scores.parts import Factors
from mirtbayes.families.true_scores import ScoreMoments


def in_a_new_sample(moments: ScoreMoments, responses: Responses, factors: Factors) -> ScoreMoments:
    """With each contrast between items cut down to the variance that other persons would show along it.

    The first axis is left alone, as the total isn't picked. What the others lose becomes error. They lose it only as
    far as the loadings are blurred: where the parts are plain, noise doesn't move an item from one to another.
    """
    n_dims = factors.curves.n_dims
    scale = np.sqrt(moments.booklet_shares @ moments.booklets / np.maximum(moments.error, 1e-6)).clip(1e-6)
    scaled = moments.loadings * scale[:, None]
    sizes, axes = np.linalg.eigh(scaled.T @ scaled)
    contrasts, lost = slice(-n_dims, -1), np.zeros(len(sizes))
    lasting = lasting_variance(sizes[contrasts], responses.n_items / responses.size)
    lost[contrasts] = np.minimum(factors.blur * (1 - lasting / np.maximum(sizes[contrasts], 1e-300)), 1)
    loadings = moments.loadings @ axes
    return replace(moments, loadings=loadings * np.sqrt(1 - lost), error=moments.error + loadings**2 @ lost)


def lasting_variance(sizes: np.ndarray, ratio: float) -> np.ndarray:
    """Paul's (2007) spiked covariance, for this `ratio` of items to persons, with variances in units of error.

    A true variance v is estimated as v + ratio + ratio / v, along an axis that is only partly the true one.
    """
    excess = np.maximum(sizes - ratio, 2 * np.sqrt(ratio))
    true = (excess + np.sqrt(np.maximum(excess**2 - 4 * ratio, 0))) / 2
    return (true**2 - ratio) / (true + ratio)
