"""What each argument of the public functions may be. A name means the same in every function that has it.

These rules need no data. Whether a value suits the data, or names something in them, is checked where it is used.
"""

import math
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Set
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mirtbayes.data.errors import listed


class Rule(NamedTuple):
    wanted: str  # ends the sentence "It must be ..."
    accepts: Callable[[Any], object]


def one_of(choices: tuple[str, ...]) -> Rule:
    return Rule(f"one of {listed(map(repr, choices))}", lambda value: isinstance(value, str) and value in choices)


def _whole_from(least: int) -> Rule:
    return Rule(f"a whole number of at least {least}", lambda value: _is_whole(value) and value >= least)


def _any_of(wanted: str, *tests: Callable[[Any], object]) -> Rule:
    return Rule(wanted, lambda value: any(test(value) for test in tests))


def _is_a(kind: Any) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kind)


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _is_name(value: Any) -> bool:
    return isinstance(value, str) or _is_whole(value)


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_several(value: Any) -> bool:
    """A list, an array, a mapping or a table of any library."""
    if getattr(value, "ndim", 1) == 0 or isinstance(value, str | bytes | type):
        return False
    return isinstance(value, Iterable) or hasattr(value, "to_pandas")


def _is_list(value: Any) -> bool:
    """Of single values."""
    if isinstance(value, list | tuple):
        return not any(issubclass(kind, list | tuple | dict | np.ndarray) for kind in set(map(type, value)))
    return _is_several(value) and not isinstance(value, Mapping) and len(getattr(value, "shape", [0])) == 1


def _is_table(value: Any) -> bool:
    """Rows, or columns by name."""
    if isinstance(value, Mapping):
        return all(map(_is_several, value.values()))
    return _is_several(value) and getattr(value, "ndim", 2) <= 2


def _has_named_columns(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(isinstance(cell, Mapping) for cell in value)
    return isinstance(value, pd.DataFrame) or (isinstance(value, Mapping) and any(map(_is_several, value.values())))


def _is_numeric(value: Any) -> bool:
    """A number or an array of them. NaN has a meaning in some, and infinity in none."""
    if value is None or isinstance(value, bool | str):
        return False
    try:
        return not np.isinf(np.asarray(value, float)).any()
    except (TypeError, ValueError):
        return False


def _is_guessing(value: Any) -> bool:
    return isinstance(value, str) or _is_several(value) or _is_numeric(value)


def _is_plane(value: Any) -> bool:
    return _is_list(value) and isinstance(value, Collection) and len(value) == 2 and all(map(_is_whole, value))


def _maps_to_functions(value: Any) -> bool:
    return isinstance(value, Mapping) and all(isinstance(name, str) and callable(value[name]) for name in value)


_SWITCH = Rule("True or False", _is_a(bool | np.bool_))
_TEXT = Rule("text", _is_a(str))
_PATH = Rule("a file's name", _is_path)
_NAME = Rule("a name or a whole number", _is_name)
_NAMES = _any_of("a name, or a list of names", _is_name, _is_list)
_CODES = _any_of("a code, or a list of codes", _is_a(str | Real | np.bool_), _is_list)
_COLUMN = _any_of(
    "a column's name, or a value for each person",
    _is_name,
    lambda value: _is_list(value) and not isinstance(value, Set),
)
_NUMBERS = Rule("a finite number, or an array of them", _is_numeric)
_SEED = _whole_from(0)
_SEED_OR_GENERATOR = _any_of(f"{_SEED.wanted}, or a NumPy generator", _SEED.accepts, _is_a(np.random.Generator))
_SETS = _any_of("{name: items}, a list of patterns, a table or a file", _is_path, _is_several)
_COUNTS = (
    "n_dims max_dims n_persons n_samples n_draws n_values n_columns at_most draws tune chains replications workers"
)
_SWITCHES = (
    "answers correlated falling log_likelihood not_reached predictive progress sequential smooth standard_errors"
)

# By the argument's name, or by "function.name" where one function differs. A Literal needs no entry.
RULES: dict[str, Rule] = {
    **dict.fromkeys(_COUNTS.split(), _whole_from(1)),
    **dict.fromkeys(_SWITCHES.split(), _SWITCH),
    **dict.fromkeys(("path", "out"), _PATH),
    **dict.fromkeys(("sheet", "encoding"), _TEXT),
    **dict.fromkeys(("item", "factor", "key_row"), _NAME),
    **dict.fromkeys(("items", "drop", "reverse", "categorical", "person"), _NAMES),
    **dict.fromkeys(("missing", "omit"), _CODES),
    **dict.fromkeys(("weights", "group"), _COLUMN),
    **dict.fromkeys(("slopes", "intercepts", "correlation", "abilities", "target", "simulate.guessing"), _NUMBERS),
    **dict.fromkeys(("testlets", "subscales", "clusters"), _SETS),
    **dict.fromkeys(("simulate.seed", "Estimate.simulate.seed"), _SEED_OR_GENERATOR),
    "alpha": Rule("a number above 0 and at most .5", _is_number),
    "assess.testlets": _any_of(f"'auto', 'none', {_SETS.wanted}", _SETS.accepts, _is_a(type(None))),
    "assess.check": _SWITCH,
    "client": Rule("a Dask client", lambda value: hasattr(value, "submit")),
    "covariates": _any_of("names of columns, or a table of values", _is_name, _is_several),
    "cut": Rule("a number", _is_number),
    "design": _any_of("a design's name, a file, or a table with a row for each cell", _is_path, _has_named_columns),
    "dims": Rule("two different dimensions, such as (1, 2)", _is_plane),
    "discrepancies": Rule("{name: function}", _maps_to_functions),
    "guessing": Rule("'auto', 'estimate', a number, or a list or a mapping by item", _is_guessing),
    "id_width": _whole_from(0),
    "item_info": _any_of("a file or a table", _is_path, _has_named_columns),
    "key": _any_of("a file, a string, a list or a mapping of the right options", _is_path, _is_whole, _is_several),
    "long": Rule("the names of the person, item and response columns", _is_list),
    "ordered": _any_of("True, names, or {name: (lowest, highest)}", _SWITCH.accepts, _NAMES.accepts, _is_a(Mapping)),
    "Parameter.dims": Rule("a tuple of names, such as ('item', 'dim')", _is_list),
    "parts": _whole_from(2),
    "pattern": Rule("{factor: items}, or a table of items x factors", _is_table),
    "priors": Rule("{parameter: prior}", _is_a(Mapping)),
    "probability": Rule("a number above 0 and below 1", lambda value: _is_number(value) and 0 < value < 1),
    "seed": _SEED,
    "where": Rule("{column: value}", _is_a(Mapping)),
}
