"""What every public function and method does before its work."""

import inspect
import reprlib
from collections.abc import Callable, Collection, Iterable
from functools import wraps
from typing import Any, Literal, TypeAliasType, get_args, get_origin

from mirtbayes.data.argument_rules import RULES, Rule, one_of
from mirtbayes.data.errors import DataError, listed
from mirtbayes.runtime.interrupts import interruptible


def public[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Refuse arguments that break their rules, and let Ctrl-C out as a KeyboardInterrupt."""
    parameters = inspect.signature(function).parameters
    rules = {name: rule for name, each in parameters.items() if (rule := _rule_for(function.__qualname__, each))}
    takes_any_name = any(each.kind is each.VAR_KEYWORD for each in parameters.values())

    @wraps(function)
    def door(*args: P.args, **kwargs: P.kwargs) -> R:
        if not takes_any_name:
            require_known_arguments(function.__name__, kwargs, parameters)
        for name, value in (*zip(parameters, args), *kwargs.items()):
            if name in rules and not (value is None and parameters[name].default is None):
                require(name, value, rules[name])
        with interruptible():
            return function(*args, **kwargs)

    return door


def require(name: str, value: object, rule: Rule) -> None:
    if not rule.accepts(value):
        shown = f"of type {type(value).__name__}" if getattr(value, "shape", ()) else reprlib.repr(value)
        raise DataError(f"{name} is {shown}; it must be {rule.wanted}.")


def require_known_arguments(function: str, given: Iterable[str], known: Collection[str]) -> None:
    if unknown := [name for name in given if name not in known]:
        choices = [name for name in known if name != "self"]
        raise DataError(f"{function} has no argument {listed(unknown)}. It takes {listed(choices, len(choices))}.")


def _rule_for(function: str, parameter: inspect.Parameter) -> Rule | None:
    if choices := _choices(parameter.annotation):
        return one_of(choices)
    return RULES.get(f"{function}.{parameter.name}", RULES.get(parameter.name))


def _choices(annotation: Any) -> tuple[str, ...]:
    """Of a Literal, which may be optional or have a name of its own."""
    if isinstance(annotation, TypeAliasType):
        return _choices(annotation.__value__)
    members = get_args(annotation)
    if get_origin(annotation) is Literal:
        return members
    return _choices(members[0]) if members[1:] == (type(None),) else ()
