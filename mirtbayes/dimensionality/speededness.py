"""Persons who ran out of time, and whose last answers are wrong for that reason alone.

Each person either finishes, or stops some items before the end and scores 0 on those. The stopping points' shares are
estimated with the items, by stochastic EM. Given a draw of them, the other answers follow the plain model.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mirtbayes.data.responses import MISSING, Responses
from mirtbayes.dimensionality.exploration import Exploration
from mirtbayes.families.curves import Curves
from mirtbayes.inference.mode.ladder import Ladder
from mirtbayes.inference.mode.search import Search
from mirtbayes.inference.model.specification import Specification
from mirtbayes.likelihood.patterns import encode
from mirtbayes.likelihood.rules import choose_rule

_FEWEST_ITEMS = 15  # in a shorter test, a run of any telling length is also a whole passage
_MOST_UNREACHED = 2 / 3  # of a person's items; beyond that it is a blank sheet
_N_ROUNDS, _SETTLED = 3, 0.1  # the rounds end when the answers not reached change by less than this share
_SUSPICIOUS, _CONVINCING = 5.0, 10.0  # gains in log-likelihood that call for the whole analysis, and that settle it
_LEAST_SHARE, _LEAST_GAIN = 0.02, 0.02  # of persons, and in log-likelihood for each person
_FIRST_LOOK = 5000  # persons
_CHUNK = 20_000


@dataclass(frozen=True, eq=False)
class Speededness:
    """How many persons ran out of time.

    Attributes
    ----------
    share
        Of the persons who didn't finish.
    mean_unreached
        How many items those persons left, on average.
    unreached
        [person, item]: the answers that were left out in judging the dimensions.
    """

    share: float
    mean_unreached: float
    unreached: np.ndarray

    def as_scored(self, judged: Responses) -> Responses:
        """With those answers wrong again."""
        return replace(judged, values=np.where(self.unreached, np.int8(0), judged.values))


@dataclass(frozen=True, eq=False)
class _Stopping:
    """The stopping points' fit to the answers, for given items."""

    posterior: np.ndarray  # [person, number of items not reached]
    loglik: float
    gain: float  # over everyone finishing
    n_params: int

    @classmethod
    def fit(cls, responses: Responses, curves: Curves) -> Self:
        logs = _loglik_by_stop(responses, curves)
        ratios = np.exp(logs - logs.max(axis=1, keepdims=True))
        stretches, weights = _stretches(responses), responses.weights
        by_stretch = ratios @ stretches[:, : ratios.shape[1]].T
        shares = np.append(0.9, np.full(len(stretches) - 1, 0.1 / (len(stretches) - 1)))
        for _ in range(60):
            shares *= (weights / (by_stretch @ shares)) @ by_stretch / weights.sum()
        joint = ratios * (shares @ stretches[:, : ratios.shape[1]])
        loglik = float((np.log(joint.sum(axis=1)) + logs.max(axis=1)) @ weights)
        return cls(
            joint / joint.sum(axis=1, keepdims=True), loglik, loglik - float(logs[:, 0] @ weights), len(shares) - 1
        )

    @property
    def unreached(self) -> float:
        """The answers of an average person."""
        return float(self.posterior.mean(axis=0) @ np.arange(self.posterior.shape[1]))

    def is_near(self, unreached: float) -> bool:
        return abs(self.unreached - unreached) <= _SETTLED * self.unreached

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return (self.posterior.cumsum(axis=1)[:, :-1] < rng.random((len(self.posterior), 1))).sum(axis=1)


def find_speededness(
    spec: Specification, plain: Exploration, explore: Callable[[Specification], Exploration]
) -> tuple[Speededness, Exploration] | None:
    """With the exploration of the answers that were reached. `plain` is that of all answers.

    A real last section also makes long runs of wrong answers. So stopping must explain the answers better than all
    the dimensions and testlets of `plain` do.
    """
    responses, rng = spec.responses, np.random.default_rng(plain.settings.seed)
    if spec.patterns.response_rate.sum() < _FEWEST_ITEMS or any(scale[0] != 0 for scale in responses.scales):
        return None
    # Further dimensions and testlets take up most of the long runs, so the first look is without them.
    some = responses.sample(_FIRST_LOOK, rng)
    stopping = _Stopping.fit(some, plain.first.rough_curves)
    if stopping.gain < _SUSPICIOUS:
        return None
    plain.status("looking for persons who didn't finish")

    def reached(stopping: _Stopping) -> Responses:
        left_out = replace(responses, values=_without_last(responses.values, stopping.draw(rng)))
        return left_out if (left_out.cell_counts > 0).all() else responses

    def refit(search: Search, stopping: _Stopping) -> tuple[Search, _Stopping]:
        n_dims = search.objective.n_dims
        search = Ladder(search.objective.spec.on(reached(stopping)), {n_dims: search.rough}).search(n_dims)
        return search, _Stopping.fit(responses, search.rough_curves)

    def lead(search: Search, stopping: _Stopping) -> float:
        """Over `plain`, by Akaike's criterion."""
        extra_params = search.objective.n_params + stopping.n_params - plain.top.objective.n_params
        return stopping.loglik - plain.top.rough_loglik - extra_params

    if some is not responses:
        stopping = _Stopping.fit(responses, plain.first.rough_curves)
    _, stopping = refit(plain.first, stopping)
    search, stopping = refit(plain.top, stopping)
    if lead(search, stopping) < -stopping.n_params:
        return None
    explored = explore(spec.on(reached(stopping)))
    search, first_unreached = explored.top, stopping.unreached
    stopping = _Stopping.fit(responses, search.rough_curves)
    for _ in range(_N_ROUNDS):
        search, stopping, before = *refit(search, stopping), stopping
        if stopping.is_near(before.unreached):
            break

    by_length = responses.weights @ stopping.posterior / responses.size
    share, is_sizeable = float(1 - by_length[0]), stopping.gain >= _LEAST_GAIN * responses.size
    if lead(search, stopping) < _CONVINCING or share < _LEAST_SHARE or not is_sizeable:
        return None
    if not stopping.is_near(first_unreached):
        explored = explore(spec.on(reached(stopping)))
    unreached = explored.ladder.spec.responses.values != responses.values
    return Speededness(share, float(by_length @ np.arange(len(by_length)) / share), unreached), explored


def _from_the_end(values: np.ndarray) -> np.ndarray:
    """[person, item]: 1 for a person's last answer, 2 for the one before, and so on."""
    return (values >= 0)[:, ::-1].cumsum(axis=1, dtype=np.int16)[:, ::-1]


def _runs(values: np.ndarray) -> np.ndarray:
    """How many of each person's last answers could be unreached."""
    places = _from_the_end(values)
    run = np.where(values > 0, places - 1, places[:, :1]).min(axis=1)
    return np.minimum(run, (_MOST_UNREACHED * places[:, 0]).astype(int))


def _without_last(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.where(_from_the_end(values) <= counts[:, None], np.int8(MISSING), values)


def _stretches(responses: Responses) -> np.ndarray:
    """[stretch, number of items not reached]: first finishing, then even shares within ever wider stretches.

    A stop just before the end can't be told from a hard last item, so the first stretch is some items wide.
    """
    n_answers = int(responses.observed.sum(axis=1).max())
    most, edges = int(_MOST_UNREACHED * n_answers), [0, 1, max(5, n_answers // 10 + 1)]
    while edges[-1] <= most:
        edges.append(round(1.6 * edges[-1]))
    inside = np.digitize(np.arange(most + 1), edges) == np.arange(1, len(edges))[:, None]
    return inside / inside.sum(axis=1, keepdims=True)


def _loglik_by_stop(responses: Responses, curves: Curves) -> np.ndarray:
    """[person, r]: of the answers but the last r, or -inf if any of those earned credit."""
    runs = _runs(responses.values)
    logs = np.full((len(runs), runs.max() + 1), -np.inf)
    for first in range(0, len(runs), _CHUNK):
        persons, stops = np.nonzero(np.arange(logs.shape[1]) <= runs[first : first + _CHUNK, None])
        values = _without_last(responses.values[first + persons], stops)
        background = responses.background and responses.background.take(first + persons)
        patterns = encode(
            values, np.ones(len(values)), responses.cells, curves.structure.testlets.positions, background
        )
        logs[first + persons, stops] = choose_rule(curves, patterns, 0).integrate(curves, patterns)
    return logs
