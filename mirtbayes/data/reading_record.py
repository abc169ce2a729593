"""How a table of answers was read: the file, its checksum, and every choice that was given."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import pandas as pd

from mirtbayes.data.tokens import as_list, is_collection, label


class Choice(NamedTuple):
    """One argument of `read_responses`.

    Attributes
    ----------
    words
        Its value as the command takes it. A switch has none.
    in_memory
        True for a table or an array, which no command can repeat. `words` then only describe it.
    """

    name: str
    words: tuple[str, ...] = ()
    in_memory: bool = False

    @property
    def option(self) -> str:
        return "--" + self.name.replace("_", "-")


@dataclass(frozen=True)
class Reading:
    """How the answers were read.

    Attributes
    ----------
    file, sha256
        The file's name as it was typed, but without the folders of an absolute path, and the checksum of its bytes.
        Both are None for a table in memory.
    choices
        The arguments that were given.
    """

    file: str | None = None
    sha256: str | None = None
    choices: tuple[Choice, ...] = ()

    @classmethod
    def of(cls, source: Any, arguments: Mapping[str, Any]) -> Self:
        choices = tuple(_choice(name, value) for name, value in arguments.items() if _is_given(value))
        if not isinstance(source, str | os.PathLike):
            return cls(choices=choices)
        return cls(_file_name(source), _sha256(Path(source).expanduser()), choices)

    def of_example(self, name: str) -> Self:
        """Where the table in memory was a built-in one, which the command can name."""
        return replace(self, choices=(Choice("example", (name,)), *self.choices))

    @property
    def rows(self) -> list[tuple[str, str]]:
        """Each choice's name and its value as text."""
        rows = []
        for choice in self.choices:
            switched_on = "every item without a key" if choice.name == "ordered" else "yes"
            rows.append((choice.name, ", ".join(word or "(empty)" for word in choice.words) or switched_on))
        return rows

    @property
    def is_repeatable(self) -> bool:
        """Whether `command_words` say everything."""
        has_source = self.file is not None or any(choice.name == "example" for choice in self.choices)
        return has_source and not any(choice.in_memory for choice in self.choices)

    @property
    def command_words(self) -> list[str]:
        """What follows ``mirtbayes assess``, unquoted: the file, then each option that a command can take."""
        words = [self.file] if self.file else []
        for choice in self.choices:
            if choice.in_memory:
                continue
            if any(word.startswith("-") and word != "-" for word in choice.words):
                words += [f"{choice.option}={word}" for word in choice.words]  # or they would pass for options
            else:
                words += [choice.option, *choice.words]
        return words


def _is_given(value: Any) -> bool:
    return value is not None and value is not False and not (isinstance(value, list | tuple) and not value)


def _choice(name: str, value: Any) -> Choice:
    if value is True:
        return Choice(name)
    if name in ("key", "item_info") and isinstance(value, str | os.PathLike):
        return Choice(name, (_file_name(value),))
    if name == "key" and not isinstance(value, pd.DataFrame):
        return _key(value)
    if name == "where":
        return Choice(name, tuple(f"{column}={_joined(kept, ',')}" for column, kept in value.items()))
    if name == "ordered" and isinstance(value, Mapping):
        return Choice(name, tuple(_with_scale(items, as_list(scale)) for items, scale in value.items()))
    if name == "person":
        return Choice(name, (_joined(value, ","),))
    if _holds_values(name, value):
        return Choice(name, ("values given in Python",), in_memory=True)
    return Choice(name, tuple(map(label, as_list(value))))


def _holds_values(name: str, value: Any) -> bool:
    """As opposed to the names of columns."""
    if name == "covariates":
        return isinstance(value, Mapping | pd.DataFrame | pd.Series) or hasattr(value, "to_pandas")
    if name == "group" and isinstance(value, list | tuple) and len(value) == 1:
        return False
    return name in ("key", "item_info", "weights", "group") and is_collection(value)


def _key(key: Any) -> Choice:
    if isinstance(key, Mapping) or (isinstance(key, pd.Series) and not isinstance(key.index, pd.RangeIndex)):
        return Choice("key", tuple(f"{item}={_joined(right, '|')}" for item, right in key.items()), in_memory=True)
    return Choice("key", (",".join(_joined(right, "|") for right in as_list(key)),))


def _with_scale(items: Any, scale: list[Any]) -> str:
    return f"{items}={label(scale[0])}:{label(scale[-1])}" if scale else label(items)


def _joined(values: Any, separator: str) -> str:
    return separator.join(map(label, as_list(values)))


def _file_name(typed: str | os.PathLike[str]) -> str:
    path = Path(typed)
    return path.name if path.is_absolute() else os.fspath(typed)


def _sha256(path: Path) -> str:
    """Of a folder, that of its files one after another."""
    digest = hashlib.sha256()
    for part in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        with part.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()
