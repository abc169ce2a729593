"""A PyMC model's compiled functions, kept for the life of the process."""

import threading
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np

from mirtbayes.families.base import Compensatory
from mirtbayes.inference.specification import Specification
from mirtbayes.likelihood.rules import Rule


def data_arrays(spec: Specification, rule: Rule) -> dict[str, np.ndarray]:
    alpha, beta = spec.guessing_prior
    guessing = {"fixed_guessing": spec.guessing, "guessing_alpha": alpha, "guessing_beta": beta}
    arrays = spec.family.arrays() if isinstance(spec.family, Compensatory) else {}
    own = {f"own_{name}": array for name, array in arrays.items()}
    return own | guessing | spec.patterns._asdict() | rule._asdict()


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
    key = type(family), cloudpickle.dumps(family.structure()), spec.estimates_guessing, tuple(spec.priors.items())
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
