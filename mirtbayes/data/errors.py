"""The error for input that can't be used."""

from collections.abc import Collection, Iterable


class DataError(ValueError):
    """Input that can't be used. The message names the cause and the mend."""


def listed(names: Iterable[object], most: int = 8) -> str:
    """Names for a message, cut short when there are many."""
    words = [str(name) for name in names]
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if len(words) > most else "")


def require_choice(setting: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise DataError(f"{setting} is {value!r}; choose from {listed(map(repr, choices))}.")
