"""The model's log density over one flat vector, for one data set and number of dimensions."""

import threading
from collections.abc import Mapping
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from mirtbayes.families.base import Compensatory
from mirtbayes.families.curves import Curves, compensatory
from mirtbayes.inference.program import Program, data_arrays
from mirtbayes.inference.specification import Specification
from mirtbayes.likelihood.rules import AUTOMATIC, Rule

type Values = dict[str, np.ndarray]

_programs: dict[Any, Program] = {}
_MOST_PROGRAMS = 32
# PyTensor functions keep their arguments in cells that threads would share.
_lock = threading.RLock()


def _program(spec: Specification, n_dims: int) -> Program:
    family = spec.family
    key = type(family), cloudpickle.dumps(vars(family)), spec.estimates_guessing, tuple(spec.priors.items())
    with _lock:
        if key not in _programs:
            from mirtbayes.inference.model import compile_program

            if len(_programs) >= _MOST_PROGRAMS:
                del _programs[next(iter(_programs))]
            _programs[key] = compile_program(spec, n_dims)
        return _programs[key]


def curves_at(spec: Specification, n_dims: int, values: Values) -> Curves:
    guessing = values["guessing"] if spec.estimates_guessing else spec.guessing
    if isinstance(spec.family, Compensatory):
        return compensatory(values["slopes"], values["intercepts"], guessing)
    program = _program(spec, n_dims)
    own = [values[name] for name in program.own_names]

    def knowing(abilities: np.ndarray) -> np.ndarray:
        with _lock:
            return program.knowing(abilities, *own)

    return Curves(knowing, guessing, n_dims)


class Evaluation(NamedTuple):
    value: float
    gradient: np.ndarray
    pointwise: np.ndarray


class Objective:
    def __init__(self, spec: Specification, n_dims: int) -> None:
        self.spec, self.n_dims, self.program = spec, n_dims, _program(spec, n_dims)
        coords = spec.coords(n_dims)
        lengths = [np.array(len(coords[name])) for name in self.program.length_names]
        self._data = [*lengths, *data_arrays(spec, AUTOMATIC)[: -len(AUTOMATIC)]]
        self._centres = dict(zip(self.program.free_names, self._call(self.program.centres)))
        parts = self._call(self.program.unconstrain, *self._centres.values())
        ends = np.cumsum([part.size for part in parts])
        self._shapes = [part.shape for part in parts]
        self.spans = {name: slice(end - part.size, end) for name, part, end in zip(self._centres, parts, ends.tolist())}
        self.size = int(ends[-1])

    def _call(self, function: Any, *arguments: np.ndarray) -> list[np.ndarray]:
        with _lock:
            return function(*arguments, *self._data, *AUTOMATIC)

    def _split(self, x: np.ndarray) -> list[np.ndarray]:
        return [x[span].reshape(shape) for span, shape in zip(self.spans.values(), self._shapes)]

    def __call__(self, x: np.ndarray, rule: Rule, jacobian: bool = False) -> Evaluation:
        # The compiled function itself, as nutpie calls it: no shared cells, so threads are safe.
        compiled = self.program.density.vm.jit_fn
        value, gradient, pointwise = compiled(np.array(float(jacobian)), *self._split(x), *self._data, *rule)
        return Evaluation(float(value), gradient, pointwise)

    def constrain(self, x: np.ndarray) -> Values:
        values = self._call(self.program.constrain, *self._split(x))
        return {name: np.array(value) for name, value in zip(self.program.dims, values)}

    def unconstrain(self, values: Mapping[str, Any]) -> np.ndarray:
        """Free variables that `values` lacks are put at their prior's centre."""
        free = [
            np.broadcast_to(values.get(name, centre), centre.shape).astype(float)
            for name, centre in self._centres.items()
        ]
        return np.concatenate([part.ravel() for part in self._call(self.program.unconstrain, *free)])

    def curves(self, values: Values) -> Curves:
        return curves_at(self.spec, self.n_dims, values)

    def without_rotation(self, x: np.ndarray, vector: np.ndarray) -> np.ndarray:
        """Turning the slopes changes only the integration error, which an optimiser would chase."""
        if self.n_dims == 1 or not self.spec.family.rotatable:
            return vector
        span = self.spans["slopes"]
        slopes = x[span].reshape(-1, self.n_dims)
        sizes, axes = np.linalg.eigh(slopes.T @ slopes)
        principal = slopes @ axes
        overlap = principal.T @ vector[span].reshape(slopes.shape) @ axes
        kept = vector.copy()
        kept[span] -= (principal @ ((overlap - overlap.T) / (sizes + sizes[:, None] + 1e-12)) @ axes.T).ravel()
        return kept

    @property
    def n_params(self) -> int:
        return self.size - self.spec.family.rotatable * self.n_dims * (self.n_dims - 1) // 2
