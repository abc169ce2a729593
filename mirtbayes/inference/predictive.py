"""Per-draw quantities for persons: pointwise log-likelihoods and replicated answers."""

from collections.abc import Callable, Sequence

import numpy as np

from mirtbayes.data.errors import DataError
from mirtbayes.data.responses import Responses
from mirtbayes.families.curves import Curves
from mirtbayes.likelihood.integration import abilities, pointwise_loglik
from mirtbayes.likelihood.patterns import encode
from mirtbayes.likelihood.rules import Rule
from mirtbayes.runtime.threads import map_over_data, quiet_blas

_MOST_BYTES = 4 * 2**30


def _require_room(what: str, n_bytes: int) -> None:
    if n_bytes > _MOST_BYTES:
        raise DataError(f"{what} would take {n_bytes / 2**30:.0f} GB. Use fewer draws, or a sample of the persons.")


def log_likelihoods(responses: Responses, draws: Sequence[Curves], rule: Rule) -> np.ndarray:
    """[draw, person], with abilities integrated out."""
    _require_room("The log-likelihood of each person at each draw", 8 * len(draws) * len(responses.values))
    values, weights, rows = responses.collapsed
    patterns = encode(values, weights)
    with quiet_blas():
        each = map_over_data(
            lambda curves: pointwise_loglik(curves, patterns, rule)[rows], draws, responses.values.size, draws[0].n_dims
        )
    return np.array(each) * responses.weights


def replicate[T](
    responses: Responses, draws: Sequence[Curves], rule: Rule, seed: int, use: Callable[[np.ndarray, np.ndarray], T]
) -> list[T]:
    """`use(replicated answers, probabilities)` at each draw, with abilities drawn from each person's posterior."""
    patterns, unseen = encode(responses.values, responses.weights), ~responses.observed

    def run(task: tuple[Curves, np.random.Generator]) -> T:
        curves, rng = task
        probabilities = curves(abilities(curves, patterns, rule, rng).draw)
        answers = (rng.random(probabilities.shape) < probabilities).view(np.int8)
        answers[unseen] = -1
        return use(answers, probabilities)

    tasks = list(zip(draws, np.random.default_rng(seed).spawn(len(draws))))
    with quiet_blas():
        return map_over_data(run, tasks, responses.values.size, draws[0].n_dims)


def replicated_answers(responses: Responses, draws: Sequence[Curves], rule: Rule, seed: int) -> np.ndarray:
    _require_room("Replicated answers at each draw", 5 * len(draws) * responses.values.size)
    return as_observed(np.array(replicate(responses, draws, rule, seed, lambda answers, _: answers)))


def as_observed(values: np.ndarray) -> np.ndarray:
    """As ArviZ wants answers: integers, or floats with NaN where any is missing."""
    return values if values.min() >= 0 else np.where(values >= 0, values, np.float32(np.nan))
