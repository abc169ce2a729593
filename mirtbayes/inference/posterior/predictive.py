"""Per-draw quantities for persons: pointwise log-likelihoods and replicated answers."""

from collections.abc import Callable, Sequence

import numpy as np

from mirtbayes.data.errors import DataError
from mirtbayes.data.responses import MISSING, Responses
from mirtbayes.families.curves import Curves, LinearCurves
from mirtbayes.likelihood.patterns import encode
from mirtbayes.likelihood.rules import Rule, abilities
from mirtbayes.runtime.threads import map_over_data, quiet_blas

_MOST_BYTES = 4 * 2**30
_TESTLET_NODES = np.arange(-4, 4, 0.5)


def _require_room(what: str, n_bytes: int) -> None:
    if n_bytes > _MOST_BYTES:
        raise DataError(f"{what} would take {n_bytes / 2**30:.0f} GB. Use fewer draws, or a sample of the persons.")


def log_likelihoods(responses: Responses, draws: Sequence[Curves], rule: Rule) -> np.ndarray:
    """[draw, person], with abilities integrated out."""
    _require_room("The log-likelihood of each person at each draw", 8 * len(draws) * len(responses.values))
    values, weights, rows = responses.collapsed
    patterns = encode(values, weights, responses.cells, draws[0].structure.testlets.positions)
    with quiet_blas():
        each = map_over_data(
            lambda curves: rule.integrate(curves, patterns)[rows], draws, responses.values.size, draws[0].n_dims
        )
    return np.array(each) * responses.weights


def replicate[T](
    responses: Responses, draws: Sequence[Curves], rule: Rule, seed: int, use: Callable[[np.ndarray, np.ndarray], T]
) -> list[T]:
    """`use(replicated answers, expected ones)` at each draw, with abilities drawn from each person's posterior."""
    patterns = encode(responses.values, responses.weights, responses.cells, draws[0].structure.testlets.positions)
    unseen = ~responses.observed

    def run(task: tuple[Curves, np.random.Generator]) -> T:
        curves, rng = task
        theta = abilities(curves, patterns, rule, rng).draw
        if isinstance(curves, LinearCurves) and curves.structure.testlets:
            theta = np.hstack([theta, _testlet_draws(curves, responses.values, theta, rng)])
        passing = curves.passing(theta)
        answers = curves.draw_categories(passing, rng)
        answers[unseen] = MISSING
        return use(answers, curves.cells.sum_steps(passing))

    tasks = list(zip(draws, np.random.default_rng(seed).spawn(len(draws))))
    with quiet_blas():
        return map_over_data(run, tasks, responses.values.size, draws[0].n_dims)


def _testlet_draws(curves: LinearCurves, values: np.ndarray, theta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[person, testlet], given the broad abilities. Each is the node with the highest density plus Gumbel noise."""
    testlets, cells = curves.structure.testlets, curves.cells
    members = np.concatenate(testlets.positions)
    firsts = np.cumsum([0, *map(len, testlets.positions[:-1])])
    answer_cells, answered = cells.offsets[members] + values[:, members], values[:, members] >= 0
    draws, best = np.zeros((len(values), len(testlets))), np.full((len(values), len(testlets)), -np.inf)
    for node in _TESTLET_NODES + rng.uniform(0, _TESTLET_NODES[1] - _TESTLET_NODES[0]):
        probabilities = curves.probabilities(np.hstack([theta, np.full(draws.shape, node)]))
        logs = np.log(np.take_along_axis(probabilities, answer_cells, axis=1) + 1e-300) * answered
        noisy = np.add.reduceat(logs, firsts, axis=1) - node**2 / 2 + rng.gumbel(size=draws.shape)
        draws[noisy > best], best = node, np.maximum(noisy, best)
    return draws


def replicated_answers(responses: Responses, draws: Sequence[Curves], rule: Rule, seed: int) -> np.ndarray:
    _require_room("Replicated answers at each draw", 5 * len(draws) * responses.values.size)
    return as_observed(np.array(replicate(responses, draws, rule, seed, lambda answers, _: answers)))


def as_observed(values: np.ndarray) -> np.ndarray:
    """As ArviZ wants answers: integers, or floats with NaN where any is missing."""
    return values if values.min() >= 0 else np.where(values >= 0, values, np.float32(np.nan))
