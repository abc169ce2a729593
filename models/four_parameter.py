"""The four-parameter logistic model: even the ablest slip. Fit it with guessing="estimate"."""

import pymc as pm

import mirtbayes as mb


class FourParameter(mb.Family):
    ladder = rotatable = True

    def parameters(self) -> dict[str, mb.Parameter]:
        return {
            "slopes": mb.Parameter(pm.Normal.dist(0, 3), ("item", "dim")),
            "intercepts": mb.Parameter(pm.Normal.dist(0, 5), ("item",)),
            "slipping": mb.Parameter(pm.Beta.dist(1.5, 10), ("item",)),
        }

    def probability(self, theta, slopes, intercepts, slipping):
        # Guessing c is added on top of this, so the upper asymptote is 1 - (1 - c) * slipping.
        return (1 - slipping) * pm.math.sigmoid(theta @ slopes.T + intercepts)
