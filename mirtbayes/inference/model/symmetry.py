"""Which turns, changes of sign and swaps of the abilities leave a model's posterior as it is.

The family settles that for the likelihood, but a prior can break any of them. So each is tried on the model itself,
as a change to the objective's vector that must keep the log prior, and keep the curves but for the abilities' axes.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from mirtbayes.data.background import Background
from mirtbayes.families.curves import Curves
from mirtbayes.families.population import as_entries, as_symmetric
from mirtbayes.inference.model.likelihood import Values
from mirtbayes.inference.model.specification import Specification

_ROUNDING = 2e-6  # enough for a prior in single precision
_MOST_PASSES = 4


class _Objective(Protocol):
    spec: Specification
    n_dims: int
    dims: dict[str, tuple[str, ...]]

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]: ...
    @property
    def spans(self) -> dict[str, slice]: ...
    @property
    def size(self) -> int: ...
    def log_prior(self, x: np.ndarray) -> float: ...
    def constrain(self, x: np.ndarray) -> Values: ...
    def curves(self, values: Values) -> Curves: ...


class Symmetry:
    def __init__(self, objective: _Objective) -> None:
        self._objective, self._n_dims = objective, objective.n_dims
        self._n_abilities = objective.n_dims + len(objective.spec.testlets)

    @cached_property
    def columns(self) -> list[np.ndarray]:
        """[row, dim]: the places in the vector of each variable that has a column for each dimension.

        Those with a row for each item come first.
        """
        objective, by_item = self._objective, (self._objective.spec.responses.n_items, self._n_dims)
        places = []
        for name, shape in objective.shapes.items():
            is_by_dim = objective.dims.get(name, ())[-1:] == ("dim",) and shape[-1] == self._n_dims
            if (is_by_dim or shape == by_item) and name != "group_log_spreads" and all(shape):
                span = objective.spans[name]
                places.append(np.arange(span.start, span.stop).reshape(-1, self._n_dims))
        return sorted(places, key=lambda each: each.shape != by_item)

    def turned(self, x: np.ndarray, turn: np.ndarray) -> np.ndarray:
        """With every variable in `columns` multiplied by `turn`. Rows of vectors may each have their own."""
        turned = x.copy()
        for places in self.columns:
            turned[..., places] = x[..., places] @ turn
        if span := self._objective.spans.get("group_log_spreads"):
            shape, each = self._objective.shapes["group_log_spreads"], turn[..., None, :, :]
            spreads = as_symmetric(x[..., span].reshape(*x.shape[:-1], *shape), self._n_dims)
            turned[..., span] = as_entries(each.mT @ spreads @ each).reshape(x[..., span].shape)
        return turned

    @cached_property
    def turns_freely(self) -> bool:
        """Under any rotation or reflection, which in one dimension is a change of sign."""
        spec = self._objective.spec
        if spec.is_built_in or not spec.family.rotatable:
            return spec.family.rotatable
        reflection = np.diag([-1.0] + [1.0] * (self._n_dims - 1))
        rotation = np.linalg.qr(np.random.default_rng(0).standard_normal(reflection.shape)).Q
        return self._allows_turn(reflection) and self._allows_turn(rotation)

    @cached_property
    def swaps_freely(self) -> bool:
        """Whether the dimensions can come in any order."""
        if self._n_dims == 1 or not self.columns:
            return False
        identity = np.eye(self._n_dims)
        first_two_swapped = identity[[1, 0, *range(2, self._n_dims)]]
        return self._allows_turn(first_two_swapped) and self._allows_turn(np.roll(identity, 1, axis=0))

    @cached_property
    def mirrors(self) -> dict[int, np.ndarray]:
        """By ability, testlets' last: the places whose change of sign reverses it in the likelihood.

        An ability has none if a transform keeps its slopes positive, or if `turns_freely` already covers it.
        """
        abilities = range(self._n_dims if self.turns_freely else 0, self._n_abilities)
        if not abilities:
            return {}
        rng, size = np.random.default_rng(0), self._objective.size
        x = rng.uniform(0.2, 0.4, size) * rng.choice([-1, 1], size)
        singly = np.array([self._passing(flipped(x, [place])) for place in range(size)])
        moves = (singly != self._passing(x)).any(axis=1)
        found = {ability: self._mirror(x, singly, moves, self._reversing(ability)) for ability in abilities}
        return {ability: places for ability, places in found.items() if places is not None}

    @cached_property
    def free_signs(self) -> dict[int, np.ndarray]:
        """The `mirrors` that the prior allows too."""
        return {
            ability: places
            for ability, places in self.mirrors.items()
            if self._allows(partial(flipped, places=places), self._reversing(ability))
        }

    def _mirror(self, x: np.ndarray, singly: np.ndarray, moves: np.ndarray, reversing: np.ndarray) -> np.ndarray | None:
        """A greedy search. `singly` has the curves with each place flipped, and `moves` the steps that it moves."""
        passing, wanted, log_prior = self._passing(x), self._passing(x, reversing), self._objective.log_prior
        # Only the items that load on this ability differ, so only the places that move those can help.
        useful = np.flatnonzero(moves[:, (passing != wanted).any(axis=0)].any(axis=1))
        candidates = useful[np.square(singly[useful] - wanted).sum(axis=(1, 2)).argsort()].tolist()
        mirrored = _flip_while_falling(x, candidates, lambda y: np.square(self._passing(y) - wanted).sum())
        if not np.allclose(self._passing(mirrored), wanted, rtol=0, atol=_ROUNDING):
            return None
        # A hyperparameter, such as the slopes' mean, may have to change its sign with them.
        mirrored = _flip_while_falling(
            mirrored, np.flatnonzero(~moves.any(axis=1)).tolist(), lambda y: abs(log_prior(y) - log_prior(x))
        )
        return np.flatnonzero(mirrored != x)

    def _reversing(self, ability: int) -> np.ndarray:
        return np.diag(np.where(np.arange(self._n_abilities) == ability, -1.0, 1.0))

    def _allows_turn(self, turn: np.ndarray) -> bool:
        of_abilities = np.eye(self._n_abilities)
        of_abilities[: self._n_dims, : self._n_dims] = turn
        return self._allows(lambda x: self.turned(x, turn), of_abilities)

    def _allows(self, change: Callable[[np.ndarray], np.ndarray], turn: np.ndarray) -> bool:
        """Whether `change` only turns the abilities by `turn`, and keeps the log prior."""
        before, after = np.array([list(map(self._objective.log_prior, (x, change(x)))) for x in self._trials()]).T
        if not np.isfinite(before).any() or not np.allclose(before, after, _ROUNDING, _ROUNDING, equal_nan=True):
            return False
        x = next(self._trials())
        return np.allclose(self._passing(change(x), turn), self._passing(x), rtol=0, atol=10 * _ROUNDING)

    def _trials(self) -> Iterator[np.ndarray]:
        """Near and far, and of one sign too, since a potential may act only in some region."""
        rng = np.random.default_rng(1)
        for scale in 0.5, 1, 3:
            x = scale * rng.standard_normal(self._objective.size)
            yield from (x, np.abs(x), -np.abs(x))

    @cached_property
    def _probes(self) -> np.ndarray:
        background = self._objective.spec.responses.background
        n_probes = (2 * self._n_dims + 4) * (background.n_groups if background else 1)
        return np.random.default_rng(2).standard_normal((n_probes, self._n_abilities))

    def _passing(self, x: np.ndarray, turn: np.ndarray | None = None) -> np.ndarray:
        curves = self._objective.curves(self._objective.constrain(x))
        standard = self._probes if turn is None else self._probes @ turn
        return curves.passing(curves.abilities_of(self._probe_persons, standard))

    @cached_property
    def _probe_persons(self) -> Background | None:
        """Of each group in turn, with covariates of the usual size."""
        spec, n_probes = self._objective.spec, len(self._probes)
        if spec.responses.background is None or spec.composition is None:
            return None
        spreads, background = spec.composition.term_spreads, spec.responses.background
        covariates = np.random.default_rng(3).standard_normal((n_probes, len(spreads))) * spreads
        return replace(background, group=np.arange(n_probes) % background.n_groups, covariates=covariates)


def flipped(x: np.ndarray, places: np.ndarray | list[int]) -> np.ndarray:
    changed = x.copy()
    changed[places] *= -1
    return changed


def _flip_while_falling(x: np.ndarray, places: list[int], distance: Callable[[np.ndarray], float]) -> np.ndarray:
    least = distance(x)
    for _ in range(_MOST_PASSES):
        before = least
        for place in places:
            if least > 0 and (found := distance(trial := flipped(x, [place]))) < least:
                x, least = trial, found
        if least in (0, before):
            break
    return x
