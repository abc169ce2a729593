"""Which items work differently in which groups: first in shape, then in place. Arrays are [group, item]."""

from dataclasses import dataclass

import numpy as np

from mirtbayes.dimensionality.invariance.groups import Group
from mirtbayes.dimensionality.invariance.item_model import ItemModel
from mirtbayes.dimensionality.invariance.linking import Link
from mirtbayes.dimensionality.invariance.shared_slopes import GroupItems
from mirtbayes.families.curves import LinearCurves
from mirtbayes.inference.model.specification import Specification

_MOST_REFITS = 4


@dataclass(frozen=True, eq=False)
class ItemDifferences:
    model: ItemModel
    link: Link

    @property
    def named(self) -> np.ndarray:
        return self.link.differs | self.model.own_shapes

    def elsewhere(self, number: int, group: Group) -> LinearCurves:
        """A group's items, had they worked as they do in the others."""
        places = self.model.places.logits[number] - np.nan_to_num(self.link.differences[number])
        return self.model.standards[number].shifted(places[group.items])


def item_differences(
    whole: Specification, groups: list[Group], start: list[GroupItems], scored: np.ndarray
) -> ItemDifferences:
    """`scored` is [score, item]: which items make up each score."""
    same_score = (scored.T[:, None] == scored.T).all(axis=2)
    model = ItemModel(whole, groups, np.zeros((len(groups), whole.responses.n_items), bool), start)
    for _ in range(_MOST_REFITS):
        freed = model.shapes_to_free(same_score)
        if not freed.any():
            break
        model = ItemModel(whole, groups, model.own_shapes | freed, model.estimates)
    return ItemDifferences(model, model.places.purified(model.sharing, same_score))
