"""Per-draw quantities for persons: pointwise log-likelihoods and replicated answers."""

from collections.abc import Callable, Sequence

import numpy as np

from mirtbayes.data.errors import DataError
from mirtbayes.data.responses import MISSING, Responses
from mirtbayes.families.curves import Curves, LinearCurves
from mirtbayes.likelihood.patterns import distinct_patterns, person_patterns
from mirtbayes.likelihood.rules import Rule, abilities
from mirtbayes.runtime.threads import map_over_data, quiet_blas

_MOST_BYTES = 4 * 2**30
_TESTLET_BLOCK = 8192  # answers
_TESTLET_NODES = np.arange(-4, 4, 0.5)


def require_room(what: str, n_bytes: int) -> None:
    if n_bytes > _MOST_BYTES:
        raise DataError(f"{what} would take {n_bytes / 2**30:.0f} GB. Use fewer draws, or a sample of the persons.")


def log_likelihoods(responses: Responses, draws: Sequence[Curves], rule: Rule) -> np.ndarray:
    """[draw, person], with abilities integrated out."""
    require_room("The log-likelihood of each person at each draw", 8 * len(draws) * len(responses.values))
    return pattern_log_likelihoods(responses, draws, rule)[:, responses.collapsed.pattern_of] * responses.weights


def pattern_log_likelihoods(responses: Responses, draws: Sequence[Curves], rule: Rule) -> np.ndarray:
    """[draw, pattern], for the distinct patterns of answers, without their weights."""
    n_patterns = len(responses.collapsed.weights)
    require_room("The log-likelihood of each answer pattern at each draw", 8 * len(draws) * n_patterns)
    patterns = distinct_patterns(responses, draws[0].structure.testlets.positions)
    with quiet_blas():
        each = map_over_data(
            lambda curves: rule.integrate(curves, patterns), draws, responses.values.size, draws[0].n_dims
        )
    return np.array(each)


def replicate[T](
    responses: Responses, draws: Sequence[Curves], rule: Rule, seed: int, use: Callable[[np.ndarray, np.ndarray], T]
) -> list[T]:
    """What `use` returns at each draw, with abilities drawn from each person's posterior.

    It gets the replicated categories [person, item], and the chances of passing each step [person, step].
    """
    patterns = person_patterns(responses, draws[0].structure.testlets.positions)
    unseen = ~responses.observed

    def run(task: tuple[Curves, np.random.Generator]) -> T:
        curves, rng = task
        theta = abilities(curves, patterns, rule, rng).draw
        if isinstance(curves, LinearCurves) and curves.structure.testlets:
            theta = np.hstack([theta, _testlet_draws(curves, responses.values, theta, rng)])
        passing = curves.passing(theta)
        answers = curves.draw_categories(passing, rng)
        answers[unseen] = MISSING
        return use(answers, passing)

    tasks = list(zip(draws, np.random.default_rng(seed).spawn(len(draws))))
    with quiet_blas():
        return map_over_data(run, tasks, responses.values.size, draws[0].n_dims)


def _testlet_draws(curves: LinearCurves, values: np.ndarray, theta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[person, testlet], given the broad abilities. Each is the node with the highest density plus Gumbel noise."""
    testlets = curves.structure.testlets
    members = np.concatenate(testlets.positions)
    curves, values = curves.take(members), values[:, members]
    firsts = np.cumsum([0, *map(len, testlets.positions[:-1])])
    answer_cells = curves.cells.offsets[:-1] + values
    nodes = _TESTLET_NODES + rng.uniform(0, _TESTLET_NODES[1] - _TESTLET_NODES[0])
    draws, size = np.empty((len(values), len(testlets))), _TESTLET_BLOCK // len(members) + 1
    for first in range(0, len(values), size):
        span = slice(first, first + size)
        sums = curves.weighted_sums(theta[span]) + nodes[:, None, None] * curves.testlet_slopes
        chances = curves.cells.between(curves.with_guessing(curves.p_star_at(sums.reshape(-1, len(members)))))
        chances = np.take_along_axis(chances.reshape(*sums.shape[:2], -1), answer_cells[None, span], axis=2)
        logs = np.add.reduceat(np.log(np.maximum(chances, 1e-300)) * (values[span] >= 0), firsts, axis=2)
        draws[span] = nodes[(logs - nodes[:, None, None] ** 2 / 2 + rng.gumbel(size=logs.shape)).argmax(axis=0)]
    return draws


def replicated_answers(responses: Responses, draws: Sequence[Curves], rule: Rule, seed: int) -> np.ndarray:
    require_room("Replicated answers at each draw", 5 * len(draws) * responses.values.size)
    return np.array(replicate(responses, draws, rule, seed, lambda answers, _: as_scores(responses, answers)))


def new_answers(responses: Responses, curves: Curves, rng: np.random.Generator) -> np.ndarray:
    """[person, item]: new persons' categories, with the same answers missing."""
    return responses.with_values(curves.simulate(len(responses.values), rng, responses.background)).values


def simulated_answers(responses: Responses, draws: Sequence[Curves], seed: int) -> np.ndarray:
    """[draw, person, item]: `new_answers` at each draw, as scores."""
    require_room("Simulated answers at each draw", 5 * len(draws) * responses.values.size)
    rng = np.random.default_rng(seed)
    return np.array([as_scores(responses, new_answers(responses, curves, rng)) for curves in draws])


def as_scores(responses: Responses, categories: np.ndarray) -> np.ndarray:
    """[person, item], as ArviZ wants answers: integers, or floats with NaN where any is missing."""
    scores = _compact(responses.score_of_cell)[responses.cells.offsets[:-1] + categories]
    return scores if categories.min() >= 0 else np.where(categories >= 0, scores, np.float32(np.nan))


def expected_scores(responses: Responses, passing: np.ndarray) -> np.ndarray:
    """[person, item], from the chances of passing each step."""
    cells, scores = responses.cells, responses.score_of_cell
    rises = scores[cells.cell_above_step] - scores[cells.cell_above_step - 1]
    return scores[cells.offsets[:-1]] + cells.sum_steps(passing * rises)


def _compact(scores: np.ndarray) -> np.ndarray:
    """In the smallest type that holds them exactly, since there is a table of answers for every draw."""
    for dtype in np.int8, np.int16, np.float32:
        if (scores.astype(dtype) == scores).all():
            return scores.astype(dtype)
    return scores
