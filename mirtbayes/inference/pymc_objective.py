"""The objective of any family under any priors, from its compiled PyMC model."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mirtbayes.inference.objective import Evaluation, Objective, Values
from mirtbayes.inference.program import call, data_arrays, program_for
from mirtbayes.inference.specification import Specification
from mirtbayes.likelihood.rules import AUTOMATIC, Rule


class PymcObjective(Objective):
    def __init__(self, spec: Specification, n_dims: int) -> None:
        self.spec, self.n_dims, self._program = spec, n_dims, program_for(spec, n_dims)
        self.unchanged, self.dims = self._program.unchanged, self._program.dims
        coords = spec.coords(n_dims)
        lengths = [np.array(len(coords[name])) for name in self._program.length_names]
        self._data = [*lengths, *data_arrays(spec, AUTOMATIC).values()][: -len(AUTOMATIC)]
        self._own_data = [shared.get_value() for shared in self._program.density.get_shared()]  # a user's pm.Data
        self._centres = dict(zip(self._program.free_names, self._call(self._program.centres)))
        parts = self._call(self._program.unconstrain, *self._centres.values())
        ends = np.cumsum([part.size for part in parts])
        self._shapes = [part.shape for part in parts]
        self.spans = {name: slice(end - part.size, end) for name, part, end in zip(self._centres, parts, ends.tolist())}
        self.size = int(ends[-1])

    def _call(self, function: Any, *arguments: np.ndarray) -> list[np.ndarray]:
        return call(function, *arguments, *self._data, *AUTOMATIC)

    def _split(self, x: np.ndarray) -> list[np.ndarray]:
        return [x[span].reshape(shape) for span, shape in zip(self.spans.values(), self._shapes)]

    def __call__(self, x: np.ndarray, rule: Rule, jacobian: bool = False) -> Evaluation:
        # The compiled function itself, as nutpie calls it: no shared cells, so threads are safe.
        compiled = self._program.density.vm.jit_fn
        value, gradient, pointwise = compiled(
            np.array(float(jacobian)), *self._split(x), *self._data, *rule, *self._own_data
        )
        return Evaluation(float(value), gradient, pointwise)

    def constrain(self, x: np.ndarray) -> Values:
        values = self._call(self._program.constrain, *self._split(x))
        return {name: np.array(value) for name, value in zip(self.dims, values)}

    def unconstrain(self, values: Mapping[str, Any]) -> np.ndarray:
        """Free variables that `values` lacks are put at their prior's centre."""
        free = [
            np.broadcast_to(values.get(name, centre), centre.shape).astype(float)
            for name, centre in self._centres.items()
        ]
        return np.concatenate([part.ravel() for part in self._call(self._program.unconstrain, *free)])
