"""The bifactor model: one general ability, and one more for each group of items.

The built-in way is ``mb.fit(data, 1, testlets={group: items})``, which takes ordered items and any number of groups,
and is faster. This family shows how to put a pattern of your own on the slopes. It scores the groups too, and takes at
most nine.
"""

import numpy as np
import pymc as pm

import mirtbayes as mb


class Bifactor(mb.Compensatory):
    def __init__(self, groups: list[str]) -> None:
        """`groups` names the group of each item, in the order of the columns."""
        self.groups = list(groups)
        self.names = sorted(set(groups))
        self.n_dims = 1 + len(self.names)

    def for_items(self, items, columns):
        return Bifactor([self.groups[columns.index(item)] for item in items])

    def coords(self):
        return {"dim": ["general", *self.names]}

    def parameters(self) -> dict[str, mb.Parameter]:
        priors = {"general": pm.Normal.dist(0, 3), "specific": pm.Normal.dist(0, 2), "intercepts": pm.Normal.dist(0, 5)}
        return {name: mb.Parameter(prior, ("item",)) for name, prior in priors.items()}

    def coefficients(self, general, specific, intercepts):
        member = np.equal.outer(self.groups, self.names).astype(float)
        return pm.math.concatenate([general[:, None], specific[:, None] * member], axis=1), intercepts

    def start(self, slopes, intercepts):
        return {"general": slopes[:, 0], "specific": 0.7, "intercepts": intercepts}
