"""Compiled models, kept for the life of the process.

A built-in model is known by its family's class. One with a user's code in it is built once for each call of ours,
since that code may read anything, and is known by the graph that comes out.
"""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from mirtbayes.inference.model.specification import Origin, Specification

if TYPE_CHECKING:
    from mirtbayes.inference.model.compiling import Program

_MOST_PROGRAMS = 32
lock = threading.RLock()  # for PyTensor, whose compiler and interpreted functions can't be shared by threads


@dataclass(frozen=True)
class BuiltModel:
    program: "Program"
    users_data: list[np.ndarray] = field(default_factory=list)  # as it was when the model was built
    users_code: Any = None  # held, so that nothing else can take the ids that this is filed under


_programs: dict[Hashable, "Program"] = {}
_built: WeakKeyDictionary[Origin, dict[Hashable, BuiltModel]] = WeakKeyDictionary()


def built_model(spec: Specification, n_dims: int) -> BuiltModel:
    import pytensor

    from mirtbayes.inference.model.compiling import Expressions

    family = spec.family
    with lock:
        if spec.is_built_in:
            kind = family.name, family.n_dims, getattr(family, "correlated", False), spec.composition is None
            if kind not in _programs:
                with pytensor.config.change_flags(floatX="float64"):
                    _keep(kind, Expressions(spec, n_dims).compile)
            return BuiltModel(_programs[kind])

        users_code = family, *spec.priors.values()
        labels = [tuple(labels) for labels in spec.coords(n_dims).values()]
        key, known = (*map(id, users_code), *spec.priors, *labels), _built.setdefault(spec.origin, {})
        if key not in known:
            with pytensor.config.change_flags(floatX="float64"):
                expressions = Expressions(spec, n_dims)
                program = _keep(expressions.fingerprint(), expressions.compile)
            known[key] = BuiltModel(program, expressions.users_data, users_code)
        return known[key]


def _keep(key: Hashable, compile_program: Callable[[], "Program"]) -> "Program":
    if key not in _programs:
        if len(_programs) >= _MOST_PROGRAMS:
            del _programs[next(iter(_programs))]
        _programs[key] = compile_program()
    return _programs[key]
