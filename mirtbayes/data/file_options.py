"""What the user says about how a file is laid out."""

from dataclasses import dataclass

from mirtbayes.data.errors import DataError, require_choice


@dataclass(frozen=True)
class FileOptions:
    sheet: str | None = None
    encoding: str | None = None
    layout: str | None = None
    id_width: int | None = None
    uses_everything: bool = False  # every row and column, so the limits can be applied before parsing
    known_names: frozenset[str] = frozenset()  # of the columns, where a model's new persons are read

    def __post_init__(self) -> None:
        require_choice("layout", self.layout or "fixed", ("fixed", "delimited"))
        if self.id_width is not None and (self.id_width < 0 or self.layout == "delimited"):
            raise DataError(
                "id_width counts the characters before the answers in a fixed-width file, so it must be 0 or more, "
                "and can't go with layout='delimited'."
            )
