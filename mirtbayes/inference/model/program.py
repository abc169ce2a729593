"""Compiled models, kept for the life of the process."""

import threading
from typing import TYPE_CHECKING, Any

import cloudpickle

from mirtbayes.inference.model.specification import Specification

if TYPE_CHECKING:
    from mirtbayes.inference.model.compiling import Program

_programs: dict[Any, "Program"] = {}
_MOST_PROGRAMS = 32
lock = threading.RLock()  # for PyTensor, whose compiler and interpreted functions can't be shared by threads


def program_for(spec: Specification, n_dims: int) -> "Program":
    family = spec.family
    key = type(family), cloudpickle.dumps(family.structure()), tuple(spec.priors.items())
    with lock:
        if key not in _programs:
            from mirtbayes.inference.model.compiling import compile_program

            if len(_programs) >= _MOST_PROGRAMS:
                del _programs[next(iter(_programs))]
            _programs[key] = compile_program(spec, n_dims)
        return _programs[key]
