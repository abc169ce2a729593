"""How a file's cells were scored, settled so that another file's can be scored alike."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

from mirtbayes.data.tokens import TRUTHS, USUAL_CODE, USUALLY_MISSING, label

MISSING, OMITTED = -1, -2

type Scale = tuple[float, ...]
type Others = Literal["refused", "wrong", "wrong unless a code"]


@dataclass(frozen=True)
class ItemRubric:
    """One item's scoring, with any key, reversal and cut already applied.

    Attributes
    ----------
    scale
        The score that each category stands for, before any was closed up as unused.
    categories
        By token: the category, or `MISSING` or `OMITTED`.
    others
        What any other answer is. Where answers are typed, the wrong ones can't be listed.
    """

    scale: Scale
    categories: Mapping[str, int]
    others: Others = "refused"
    is_reversed: bool = False

    @classmethod
    def as_scored(cls, scale: Scale) -> Self:
        """For cells that hold the scores themselves."""
        return cls(scale, {label(score): category for category, score in enumerate(scale)})

    def category(self, token: str) -> int | None:
        """None for an answer that the item doesn't have."""
        if token in self.categories:
            return self.categories[token]
        if token in USUALLY_MISSING:
            return MISSING
        if TRUTHS.get(token) in self.categories:
            return self.categories[TRUTHS[token]]
        if self.others == "refused" or (self.others == "wrong unless a code" and USUAL_CODE.fullmatch(token)):
            return None
        return int(self.is_reversed)

    @property
    def scores(self) -> dict[str, float]:
        """Of the listed answers, by token."""
        return {token: self.scale[category] for token, category in self.categories.items() if category >= 0}


class CovariateRubric(NamedTuple):
    """`levels` begin with the reference, and a quantity has none. `missing` has the codes for no value, as tokens."""

    levels: tuple[str, ...] = ()
    missing: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Layout:
    """Where the answers lay in the file. The last three fields hold only for files with the same `suffix`.

    Attributes
    ----------
    other_columns
        Those that were not items.
    person, long
        The columns that labelled the persons, and a long table's three.
    points_headings
        What stood above the points in a quiz export, where each follows its question.
    """

    other_columns: tuple[str, ...] = ()
    person: tuple[str, ...] = ()
    long: tuple[str, ...] = ()
    points_headings: tuple[str, ...] = ()
    suffix: str | None = None
    text_layout: str | None = None
    id_width: int | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Rubric:
    """It has every item that was read, in the file's order, and nothing about any person."""

    items: Mapping[str, ItemRubric]
    covariates: Mapping[str, CovariateRubric] = field(default_factory=dict)
    layout: Layout = Layout()
    not_reached: bool = False
