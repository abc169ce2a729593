"""A first guess at each person's posterior, from right-or-wrong items that stand in for the real ones.

A graded answer is, up to a constant, a right answer to the step below it and a wrong one to the step above. A partial
credit answer is nearly a right answer to every step below it, and a wrong one to the rest. Pilot points correct
what this leaves out, so it costs time if it is poor, and no accuracy.
"""

from typing import NamedTuple

import numpy as np

from mirtbayes.families.curves import LinearCurves
from mirtbayes.likelihood import lanes
from mirtbayes.likelihood.lanes import WIDTH, load, spread, store
from mirtbayes.likelihood.small_matrices import cholesky, solve
from mirtbayes.runtime.compilation import helper, kernel

# The columns of a stand-in, counted from the last slope.
_INTERCEPT, _GUESSING, _WEIGHT, _ANSWER = range(4)


class Guide(NamedTuple):
    stand_ins: np.ndarray  # [step, slopes + intercept + guessing + weight]
    steps: np.ndarray  # [cell, 3]: the steps passed run from the first to before the second, the failed to the third
    mean_guessing: float


class Normal(NamedTuple):
    """One person's population."""

    mean: np.ndarray
    precision: np.ndarray
    whitening: np.ndarray  # lower triangular; it takes θ less the mean to a standard normal


def guide_for(curves: LinearCurves) -> Guide:
    cells, plain = curves.cells, curves.without_testlets()
    weights = np.ones(cells.n_items)
    for items in curves.structure.testlets.positions:
        # Answers that share an ability tell less than as many independent ones.
        shared = np.mean(1 - curves.testlet_damping[items] ** -2)
        weights[items] = 1 / (1 + 0.6 * shared * (len(items) - 1))
    item = cells.item_of_step
    stand_ins = np.column_stack([plain.slopes[item], plain.step_logits, plain.guessing[item], weights[item]])
    first, last = cells.step_offsets[cells.item_of_cell], cells.step_offsets[cells.item_of_cell + 1]
    failed = first + cells.category_of_cell
    if curves.form == "graded":
        first, last = np.maximum(failed - 1, first), np.minimum(failed + 1, last)
    return Guide(stand_ins.astype(np.float32), np.column_stack([first, failed, last]), float(curves.guessing.mean()))


@helper
def _gather(guide: Guide, answers: np.ndarray, across: np.ndarray) -> int:
    """Lay a person's stand-ins across the lanes: their columns, then the answer. Returns the tiles used."""
    n_rows, count = guide.stand_ins.shape[1] + 1, 0
    for cell in answers:
        for step in range(guide.steps[cell, 0], guide.steps[cell, 2]):
            first, lane = count // WIDTH * n_rows, count % WIDTH
            if lane == 0:
                for row in range(n_rows):
                    store(across, first + row, spread(0.0))
            for column in range(n_rows - 1):
                across[first + column, lane] = guide.stand_ins[step, column]
            across[first + n_rows - 1, lane] = step < guide.steps[cell, 1]
            count += 1
    return (count + WIDTH - 1) // WIDTH


@kernel
def find_mode(
    guide: Guide,
    prior: Normal,
    answers: np.ndarray,
    across: np.ndarray,
    mode: np.ndarray,
    covariance: np.ndarray,
    work: np.ndarray,
) -> None:
    """Fisher scoring from the prior's mean, with steps cut to what a logistic curve can be trusted for."""
    n_dims, n_tiles = len(mode), _gather(guide, answers, across)
    information, step = work[:n_dims], work[n_dims]
    for m in range(n_dims):
        mode[m] = prior.mean[m]
    # The square of the longest step, in posterior SDs. Those shrink as a test grows, and a logit doesn't.
    longest = 16 * max(len(answers) / (40 * n_dims), 1)
    for _ in range(8 if len(answers) <= 40 * n_dims else 24):
        for m in range(n_dims):
            step[m] = 0
            for n in range(n_dims):
                step[m] += prior.precision[m, n] * (prior.mean[n] - mode[n])
                information[m, n] = prior.precision[m, n]
        for tile in range(n_tiles):
            first = tile * (n_dims + _ANSWER + 1)
            logit = load(across, first + n_dims + _INTERCEPT)
            for m in range(n_dims):
                logit += load(across, first + m) * mode[m]
            odds = lanes.exp(lanes.maximum(lanes.minimum(logit, 40.0), -40.0))
            p_star = odds / (1.0 + odds)
            right = p_star + (1.0 - p_star) * load(across, first + n_dims + _GUESSING)
            earned = p_star / right * load(across, first + n_dims + _WEIGHT)
            residual = (load(across, first + n_dims + _ANSWER) - right) * earned
            weight = (1.0 - right) * p_star * earned
            for m in range(n_dims):
                step[m] += lanes.total(residual * load(across, first + m))
                for n in range(m + 1):
                    information[m, n] += lanes.total(weight * load(across, first + m) * load(across, first + n))
        cholesky(information)
        solve(information, step)
        length = 0.0
        for m in range(n_dims):
            length += (step[m] * information[m, m]) ** 2
        for m in range(n_dims):
            mode[m] += step[m] / np.sqrt(1 + length / longest)
        if length < 1e-2:
            break
    for m in range(n_dims):
        for n in range(n_dims):
            covariance[m, n] = m == n
        solve(information, covariance[m])
