"""A PyMC model's compiled functions, kept for the life of the process."""

import threading
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np

from mirtbayes.inference.specification import Specification
from mirtbayes.likelihood.patterns import Patterns
from mirtbayes.likelihood.rules import Rule

DATA_NAMES = ("fixed_guessing", "guessing_alpha", "guessing_beta", *Patterns._fields, *Rule._fields)


def data_arrays(spec: Specification, rule: Rule) -> list[np.ndarray]:
    return [spec.guessing, *spec.guessing_prior, *spec.patterns, *rule]


@dataclass(frozen=True)
class Program:
    """All functions but `knowing` end their arguments with the dimensions' lengths and the data."""

    free_names: list[str]
    unchanged: set[str]  # free variables without a transform
    own_names: list[str]  # the family's parameters
    dims: dict[str, tuple[str, ...]]  # of everything that `constrain` returns
    length_names: list[str]
    density: Any
    constrain: Any
    unconstrain: Any
    centres: Any
    knowing: Any


_programs: dict[Any, Program] = {}
_MOST_PROGRAMS = 32
_lock = threading.RLock()


def program_for(spec: Specification, n_dims: int) -> Program:
    family = spec.family
    key = type(family), cloudpickle.dumps(vars(family)), spec.estimates_guessing, tuple(spec.priors.items())
    with _lock:
        if key not in _programs:
            from mirtbayes.inference.model import compile_program

            if len(_programs) >= _MOST_PROGRAMS:
                del _programs[next(iter(_programs))]
            _programs[key] = compile_program(spec, n_dims)
        return _programs[key]


def call(function: Any, *arguments: np.ndarray) -> Any:
    """PyTensor functions keep their arguments in cells that threads would share."""
    with _lock:
        return function(*arguments)
