"""How far the items' differences move scores: a group's expected score less other groups' at the same ability.

That is averaged over the group's abilities, with its sign and without.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from mirtbayes.dimensionality.invariance.groups import Group
from mirtbayes.dimensionality.invariance.information import category_chances
from mirtbayes.dimensionality.invariance.item_differences import ItemDifferences
from mirtbayes.families.curves import LinearCurves
from mirtbayes.families.true_scores import ScoreMoments, even_abilities
from mirtbayes.inference.fit import Fit

type Keys = Mapping[str, np.ndarray]  # each score's weight on each item: 1, 0, or -1 where it is reversed

_KINDS = np.array(["", "difficulty", "shape", "both"])


class GroupEffects:
    """On the items that one group saw."""

    def __init__(self, found: ItemDifferences, number: int, group: Group) -> None:
        self._found, self._number, self._group = found, number, group
        estimates = found.model.estimates[number]
        self._curves = estimates.curves(group)
        self._elsewhere = found.elsewhere(number, group)
        self._logits = found.link.differences[number, group.items]
        abilities = even_abilities(self._curves.n_dims)
        self._points = self._expected_scores(self._curves, abilities) - self._expected_scores(
            self._elsewhere, abilities
        )

    def by_item(self) -> pd.DataFrame:
        """Those that can be set against another group's."""
        found, place = self._found, (self._number, self._group.items)
        lengths = np.linalg.norm([self._curves.slopes, self._elsewhere.slopes], axis=2)
        table = pd.DataFrame(
            {
                "item": self._group.responses.items,
                "group": self._group.name,
                "signed": self._points.mean(axis=0),
                "unsigned": np.abs(self._points).mean(axis=0),
                "logits": self._logits,
                "se": found.link.errors[place],
                "p": found.link.p[place],
                "slope_ratio": lengths[0] / lengths[1],
                "differs": found.named[place],
                "kind": _KINDS[found.link.differs[place] + 2 * found.model.own_shapes[place]],
            }
        )
        return table.dropna(subset="logits")

    def by_score(self, keys: Keys, scalar: Fit) -> pd.DataFrame:
        """For a person who takes the usual share of each score's items."""
        group, rows = self._group, []
        moments = ScoreMoments.of(self._curves, group.responses)
        for name, key in keys.items():
            booklets = moments.booklets * key[group.items]
            shares = moments.booklet_shares * booklets.any(axis=1)
            if not shares.any():
                continue
            usual = np.average(booklets, axis=0, weights=shares)
            points = self._points @ usual
            by_differing_item = (self._points.mean(axis=0) * usual)[self._found.named[self._number, group.items]]
            spread = np.sqrt(np.average(np.vecdot(moments.with_observed(booklets), booklets), weights=shares))
            rows.append(
                {"group": group.name, "score": name}
                | self._ability(key, scalar)
                | {"signed": points.mean(), "unsigned": np.abs(points).mean()}
                | {"link_error": np.linalg.norm(by_differing_item), "score_sd": spread}
            )
        return pd.DataFrame(rows)

    def _ability(self, key: np.ndarray, scalar: Fit) -> dict[str, float]:
        """The one that the score measures, in the first group's standard deviations."""
        curves, found = scalar.curves, self._found
        assert isinstance(curves, LinearCurves) and curves.population is not None
        direction = key @ curves.slopes / np.linalg.norm(key @ curves.slopes)
        on_anchors = key @ found.model.shared_slopes
        return {
            "mean": direction @ curves.population.means[self._number],
            "sd": np.sqrt(direction @ curves.population.covariances[self._number] @ direction),
            "mean_on_anchors": on_anchors
            @ found.link.means[self._number]
            / np.linalg.norm(on_anchors @ found.model.estimates[0].root),
        }

    def _expected_scores(self, curves: LinearCurves, abilities: np.ndarray) -> np.ndarray:
        chances = category_chances(curves, curves.weighted_sums(abilities), curves.testlet_slopes)
        return curves.cells.sum_by_item(chances * self._group.responses.score_of_cell)
