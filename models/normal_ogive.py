"""The normal-ogive model, which both dissertations use."""

import pymc as pm

import mirtbayes as mb


class NormalOgive(mb.Family):
    ladder = rotatable = True
    slope_metric = 1.702

    def parameters(self) -> dict[str, mb.Parameter]:
        return {
            "slopes": mb.Parameter(pm.Normal.dist(0, 2), ("item", "dim")),
            "intercepts": mb.Parameter(pm.Normal.dist(0, 3), ("item",)),
        }

    def probability(self, theta, slopes, intercepts):
        return pm.math.invprobit(theta @ slopes.T + intercepts)
