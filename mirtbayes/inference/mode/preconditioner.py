"""A cheap stand-in for the inverse Hessian, from each item's information."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mirtbayes.families.builtin import INTERCEPT_SD, SLOPE_SD
from mirtbayes.families.curves import NORMAL_METRIC, Curves, LinearCurves, linear_curves
from mirtbayes.inference.mode.population_steps import PopulationSteps
from mirtbayes.inference.model.likelihood import Values
from mirtbayes.inference.model.objective import Objective
from mirtbayes.likelihood.precision import item_information, posterior_precision, probes

type Preconditioner = Callable[[np.ndarray], np.ndarray]  # from a gradient to a step

_USUAL_INFORMATION = 0.15  # of one answer about one parameter


@dataclass(frozen=True)
class _ByItem:
    """An item's columns are its slopes, its steps and its guessing. Those that it lacks point past the vector's end."""

    scales: np.ndarray  # for the parameters that belong to no item
    places: np.ndarray  # [item, column], in the vector
    inverses: np.ndarray  # [item, column, column], of the information
    # Some moves change all of an item's parameters at once, and cost far less than the information says.
    slopes: np.ndarray  # over the root of the sample size
    shifts: np.ndarray  # [item, column]: when the weighted sum grows by 1
    ridges: np.ndarray  # [item, column]: when the testlet slope grows by 1 and the marginal curve stays
    testlet_places: np.ndarray  # [item]
    stretches: bool = True

    def __call__(self, gradient: np.ndarray) -> np.ndarray:
        n_dims, padded = self.slopes.shape[1], np.append(gradient, 0.0)
        by_item = padded[self.places]
        moves = (self.inverses @ by_item[:, :, None])[:, :, 0]
        # Shifting or stretching the ability scale costs only the prior.
        if self.stretches:
            stretch = self.slopes.T @ by_item[:, :n_dims]
            moves[:, :n_dims] += self.slopes @ (stretch + stretch.T) / 4
        moves += self.shifts * (self.slopes @ (np.vecdot(self.shifts, by_item) @ self.slopes))[:, None]
        along_ridges = np.bincount(self.testlet_places, np.vecdot(self.ridges, by_item), len(padded))
        step = self.scales * (padded + along_ridges)
        step[self.places] = moves + self.ridges * step[self.testlet_places, None]
        return step[:-1]


def preconditioner(objective: Objective, values: Values, curves: Curves, precision: np.ndarray) -> Preconditioner:
    """`precision` is that of a central person's ability."""
    if curves.population is None:
        return _for_items(objective, values, curves, precision)
    spec, local = objective.spec, curves.within_groups
    if "slopes" in spec.local_parameters:
        values = values | {"slopes": values[spec.free_name("slopes")]}
        local = replace(local, slopes=values["slopes"])  # type: ignore[call-arg]
    local_precision = posterior_precision(local, spec.patterns.response_rate)
    for_items = _for_items(objective, values, local, local_precision, curves.population.predicted)
    if not PopulationSteps.suit(objective):
        return for_items
    steps = PopulationSteps(objective, curves.population, precision)
    if isinstance(for_items, _ByItem):
        steps.stretch_with(for_items.places[:, : objective.n_dims], values["slopes"])
        for_items = replace(for_items, stretches=False)
    return lambda gradient: steps.fill(for_items(gradient), gradient)


def _for_items(
    objective: Objective, values: Values, curves: Curves, precision: np.ndarray, predicted: np.ndarray | float = 0.0
) -> Preconditioner:
    """`predicted` is the covariance of abilities that is known without the answers."""
    spec, n_dims = objective.spec, objective.n_dims
    responses, cells = spec.responses, spec.responses.cells
    scale = 1 / (1 + _USUAL_INFORMATION * responses.answered.mean())
    if (places := item_places(objective)) is None:
        scales = 1 / (1 + _USUAL_INFORMATION * responses.answered.mean() * _rates(objective, values) ** 2)
        return lambda gradient: scales * gradient
    metric, slopes = spec.family.slope_metric, values["slopes"].reshape(-1, n_dims)
    if not isinstance(curves, LinearCurves):
        intercepts = metric * values["intercepts"]
        curves = linear_curves(metric * slopes, intercepts, curves.guessing, cells=cells, form=spec.family.form)

    falls = _falls(curves) if objective.transforms[spec.free_name("intercepts")] == "falling" else None
    derivatives = _derivatives(curves, precision, predicted, falls)
    derivatives[:, :, :-1] *= metric
    information = derivatives.mT @ derivatives * responses.answered[:, None, None]
    priors = np.array([SLOPE_SD**-2] * n_dims + [INTERCEPT_SD**-2] * (places.shape[1] - n_dims - 1) + [1.0])
    inverses = np.linalg.inv(information + np.diag(priors))

    steps = np.nan_to_num(cells.padded(curves.intercepts))
    numbers = np.arange(1, steps.shape[1] + 1)
    shifts, ridges = np.zeros((2, *places.shape))
    shifts[:, n_dims:-1] = numbers if curves.form == "partial_credit" else numbers == 1
    scales, testlet_places = np.full(objective.size + 1, scale), np.full(cells.n_items, objective.size)
    if spec.testlets and objective.transforms.get("testlet_slopes", "absent") is None:
        paths, span = spec.testlets.path_of_item, objective.spans["testlet_slopes"]
        testlet_places = np.where(paths >= 0, span.start + paths, objective.size)
        # A log fall grows by the same share as the intercepts do.
        sizes = np.column_stack([curves.slopes, steps if falls is None else np.where(numbers == 1, steps, 1)])
        growth = np.append(values["testlet_slopes"], 0)[paths] / (NORMAL_METRIC * curves.testlet_damping) ** 2
        ridges[:, :-1] = sizes * growth[:, None]
        by_item = _testlet_information(curves) * responses.answered + ridges**2 @ priors
        scales[span] = 1 / (SLOPE_SD**-2 + np.bincount(paths + 1, by_item)[1:])
    scales[-1] = 0
    return _ByItem(scales, places, inverses, slopes / responses.size**0.5, shifts, ridges, testlet_places)


def _rates(objective: Objective, values: Values) -> np.ndarray:
    """How fast each value moves with its place in the vector. Near a bound it hardly does, and needs longer steps."""
    rates = np.ones(objective.size)
    if objective.users_bounds:
        moved = objective.constrain(objective.unconstrain(values) + 0.01)
        for name in objective.users_bounds:
            if objective.shapes[name] == values[name].shape:
                rates[objective.spans[name]] = np.ravel(moved[name] - values[name]) / 0.01
    return rates


def item_places(objective: Objective) -> np.ndarray | None:
    """None unless the items' slopes and intercepts stand in the vector as they do in the built-in ladders."""
    spec, transforms, cells = objective.spec, objective.transforms, objective.spec.responses.cells
    found = {name: np.arange(span.start, span.stop) for name, span in objective.spans.items()}
    usable = ["falling", None] if cells.all_binary else ["falling" if spec.family.form == "graded" else None]
    slopes, intercepts = spec.free_name("slopes"), spec.free_name("intercepts")
    if transforms.get(slopes, "absent") is not None or transforms.get(intercepts, "absent") not in usable:
        return None
    if (len(found[slopes]), len(found[intercepts])) != (cells.n_items * objective.n_dims, cells.n_steps):
        return None
    guessing = np.full(cells.n_items, objective.size)
    if "guessing" in found:
        guessing[spec.guessing.estimated] = found["guessing"]
    steps = np.nan_to_num(cells.padded(found[intercepts]), nan=objective.size).astype(int)
    return np.column_stack([found[slopes].reshape(cells.n_items, -1), steps, guessing])


def _falls(curves: LinearCurves) -> np.ndarray:
    """[item, step]: how each intercept and those after it move with its place in the vector."""
    falls = np.nan_to_num(np.diff(curves.cells.padded(curves.intercepts), prepend=0))
    falls[:, 0] = 1
    return falls


def _derivatives(
    curves: LinearCurves, precision: np.ndarray, predicted: np.ndarray | float, falls: np.ndarray | None
) -> np.ndarray:
    """[item, probe and category, column], scaled so that their cross-products are one answer's information."""
    cells, theta = curves.cells, probes(curves.n_dims)
    p_star = np.nan_to_num(cells.padded(curves.without_testlets().p_star(theta))).swapaxes(0, 1)  # [item, probe, step]
    guessing, n_steps = curves.guessing[:, None, None], p_star.shape[2]
    passing = p_star.copy()
    passing[:, :, :1] = guessing + (1 - guessing) * p_star[:, :, :1]
    chances = -np.diff(passing, prepend=1, append=0)  # [item, probe, category]

    above, below = np.eye(n_steps + 1, n_steps, -1), np.eye(n_steps + 1, n_steps)
    by_step = ((1 - guessing) * p_star * (1 - p_star))[:, :, None] * (above - below)
    by_sum = by_step.sum(axis=3)
    if curves.form == "partial_credit":
        ordered = cells.n_categories > 2
        by_step[ordered] = chances[ordered, :, :, None] * (above - chances[ordered, :, None, 1:])
        by_sum = by_step @ np.arange(1.0, n_steps + 1)
    if falls is not None:
        by_step = by_step @ np.tri(n_steps) * falls[:, None, None]

    # An axis informs about its slopes only as far as persons' places on it are known.
    sharpness, axes = np.linalg.eigh(precision)
    variances, axes = np.linalg.eigh(axes * np.maximum(1 - 1 / sharpness, 0.05) @ axes.T + predicted)
    known = theta @ (axes * np.sqrt(variances)) @ axes.T
    by_guessing = guessing * (1 - guessing) * (1 - p_star[:, :, :1]) * (above - below)[:, 0]
    damping = curves.testlet_damping[:, None, None, None]
    columns = [by_sum[..., None] * known[:, None] / damping, by_step / damping, by_guessing[..., None]]
    scaled = np.concatenate(columns, axis=3) / np.sqrt(len(theta) * np.maximum(chances, 1e-12))[..., None]
    return scaled.reshape(cells.n_items, -1, scaled.shape[3])


def _testlet_information(curves: LinearCurves) -> np.ndarray:
    """Of one answer about its testlet slope. It comes from what the testlet's other answers tell of that ability."""
    testlets, damping = curves.structure.testlets, curves.testlet_damping
    information = item_information(curves.without_testlets(), probes(curves.n_dims))
    own = information * (curves.testlet_slopes / damping) ** 2
    others = np.bincount(testlets.of_item + 1, own)[testlets.of_item + 1] - own
    in_pair = np.bincount(testlets.of_item + 1)[testlets.of_item + 1] == 2  # whose one slope moves both items
    return np.where(in_pair, 2, 1) * information / damping**6 * np.maximum(others / (1 + others), 0.01)
