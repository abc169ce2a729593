"""The items' curves with each free parameter moved a little, from which any family's derivatives follow."""

from typing import NamedTuple

import numpy as np

from mirtbayes.families.curves import Curves
from mirtbayes.inference.estimate import Estimate
from mirtbayes.inference.model.objective import Objective

STEP = 1e-6
_PROBING_STEP, _ROUNDING = 1e-2, 1e-13
_OF_THE_POPULATION = ("group_means", "group_log_spreads", "coefficients")


class Nudge(NamedTuple):
    """Several parameters that share no item, each moved by `STEP`. So a few nudges serve a whole test."""

    curves: Curves
    parameter_of_item: np.ndarray  # the one that moved it, or -1


class Nudges(NamedTuple):
    unmoved: Curves
    moved: list[Nudge]
    n_parameters: int  # with any that aren't identified, such as rotations


def nudges_of(fit: Estimate) -> Nudges:
    objective, cells = Objective(fit.spec, fit.n_dims), fit.responses.cells
    estimate = objective.unconstrain(fit.values)

    def curves_moved(parameters: list[int], step: float) -> Curves:
        moved = estimate.copy()
        moved[parameters] += step
        return objective.curves(objective.constrain(moved))

    unmoved = curves_moved([], 0)
    probes = np.random.default_rng(0).standard_normal((4, fit.n_dims + len(fit.spec.testlets)))
    at_probes = unmoved.passing(probes)

    item_of_row = {"item": np.arange(cells.n_items), "item_step": cells.item_of_step}

    def items_of(name: str, parameter: int) -> np.ndarray:
        """Those that it moves. In a built-in model its labels may tell, which is quicker than a trial."""
        if name in _OF_THE_POPULATION:
            return np.arange(cells.n_items)
        if fit.spec.is_built_in and (rows := next(iter(objective.dims.get(name, ())), "")) in item_of_row:
            row = np.unravel_index(parameter - objective.spans[name].start, objective.shapes[name])[0]
            return item_of_row[rows][[row]]
        change = np.abs(curves_moved([parameter], _PROBING_STEP).passing(probes) - at_probes).max(axis=0)
        return np.flatnonzero(cells.sum_steps(change) > _ROUNDING)

    owners: list[np.ndarray] = []
    for name, span in objective.spans.items():
        for parameter in range(span.start, span.stop):
            items = items_of(name, parameter)
            with_room = next((each for each in owners if (each[items] < 0).all()), None)
            if with_room is None:
                owners.append(with_room := np.full(cells.n_items, -1))
            with_room[items] = parameter
    moved = [Nudge(curves_moved(np.unique(each[each >= 0]).tolist(), STEP), each) for each in owners]
    return Nudges(unmoved, moved, objective.size)
