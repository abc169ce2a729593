"""A model's compiled functions, kept for the life of the process."""

from dataclasses import dataclass
from typing import Any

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
    unchanged: list[str]  # free variables without a transform
    own_names: list[str]  # the family's parameters
    dims: dict[str, tuple[str, ...]]  # of everything that `constrain` returns
    length_names: list[str]
    density: Any
    constrain: Any
    unconstrain: Any
    centres: Any
    knowing: Any
