"""Which of the groups' parameters are one and the same.

The groups' own vectors are laid end to end. A tie is a pair of linear maps between that and the shorter vector of
distinct parameters.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mirtbayes.families.builtin import Confirmatory, Rasch
from mirtbayes.inference.model.objective import Objective
from mirtbayes.inference.model.specification import Specification

type Place = tuple[Hashable | None, int]  # a parameter's identity, or None where it is fixed at 0, and its item


@dataclass(frozen=True, eq=False)
class Ties:
    """Slopes, testlet slopes and guessing are shared, and where an item lies is each group's own."""

    whole: Specification
    shares_spacing: bool = False  # between an ordered item's steps
    own_shapes: frozenset[tuple[int, str]] = frozenset()  # groups and items that keep their own slopes and spacing

    def maps(self, objectives: list[Objective]) -> tuple[sparse.csr_array, sparse.csr_array]:
        """From the distinct parameters to the groups' vectors, and back by averaging over the answers."""
        numbers: dict[Hashable, int] = {}
        rows, columns, answered, size = [], [], [], 0
        for group, objective in enumerate(objectives):
            for place, (identity, item) in enumerate(self._places(group, objective)):
                if identity is not None:
                    rows.append(size + place)
                    columns.append(numbers.setdefault(identity, len(numbers)))
                    answered.append(objective.spec.responses.answered[item])
            size += objective.size
        spread = sparse.csr_array((np.ones(len(rows)), (rows, columns)), (size, len(numbers)))
        shares = np.array(answered) / np.bincount(columns, answered)[columns]
        gather = sparse.csr_array((shares, (columns, rows)), (len(numbers), size))
        carried = sparse.block_diag([_carried_by_first_step(objective) for objective in objectives], format="csr")
        return spread + carried @ spread, gather - gather @ carried

    def _places(self, group: int, objective: Objective) -> Iterator[Place]:
        spec = objective.spec
        items, cells = spec.responses.items, spec.responses.cells
        places: dict[str, list[Place]] = {
            "slopes": [
                (self._slope(group, name, dim), item)
                for item, name in enumerate(items)
                for dim in range(objective.n_dims)
            ],
            "intercepts": [
                (self._step(group, items[item], number), item)
                for item, number in zip(cells.item_of_step, cells.number_of_step)
            ],
            "guessing": [(("guessing", items[item]), item) for item in np.flatnonzero(spec.guessing.estimated)],
            "testlet_slopes": [
                (("testlet", name), path[0]) for name, path in zip(spec.testlets.path_labels, spec.testlets.paths)
            ],
        }
        for name, span in objective.spans.items():
            if span.stop > span.start:
                yield from places[name]

    def _step(self, group: int, item: str, number: int) -> Hashable:
        is_shared = self.shares_spacing and number > 1 and (group, item) not in self.own_shapes
        return "step", item, number, None if is_shared else group

    def _slope(self, group: int, item: str, dim: int) -> Hashable | None:
        family = self.whole.family
        if isinstance(family, Rasch):
            return "slope"
        if isinstance(family, Confirmatory) and not family.free[self.whole.responses.items.index(item)][dim]:
            return None
        return "slope", item, dim, group if (group, item) in self.own_shapes else None


def _carried_by_first_step(objective: Objective) -> sparse.csr_array:
    """Moving a partial credit item moves step t's intercept t times as far as the first.

    A graded item needs nothing, as the vector holds its first intercept and the falls from there.
    """
    cells, start = objective.spec.responses.cells, objective.spans["intercepts"].start
    later = np.flatnonzero((cells.number_of_step > 1) & (objective.spec.family.form == "partial_credit"))
    first = cells.step_offsets[cells.item_of_step[later]]
    return sparse.csr_array((cells.number_of_step[later], (start + later, start + first)), (objective.size,) * 2)
