"""Which items have a lower asymptote, and whether it is fixed or estimated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from mirtbayes.data.errors import DataError, listed, require_choice
from mirtbayes.data.responses import Responses

type ItemGuessing = float | Literal["estimate"]
type GuessingChoice = (
    Literal["auto"] | ItemGuessing | Sequence[ItemGuessing] | Mapping[str, ItemGuessing] | np.ndarray | pd.Series
)

PRIOR_WORTH = 5.0  # in answers from persons who know nothing
_USUAL = 0.2


@dataclass(frozen=True, eq=False)
class Guessing:
    values: np.ndarray  # of each item: fixed, or the mode of its prior
    estimated: np.ndarray

    @classmethod
    def none(cls, n_items: int) -> Self:
        return cls(np.zeros(n_items), np.zeros(n_items, bool))

    @property
    def kind(self) -> Literal["none", "fixed", "estimated"]:
        if self.estimated.any():
            return "estimated"
        return "fixed" if self.values.any() else "none"

    @property
    def prior_shapes(self) -> tuple[np.ndarray, np.ndarray]:
        """Of each estimated item's beta prior."""
        modes = self.values[self.estimated]
        return 1 + PRIOR_WORTH * modes, 1 + PRIOR_WORTH * (1 - modes)

    def by_item(self, estimates: np.ndarray | None) -> np.ndarray:
        values = self.values.copy()
        if estimates is not None:
            values[self.estimated] = estimates
        return values

    def take(self, items: Sequence[int]) -> Self:
        return type(self)(self.values[list(items)], self.estimated[list(items)])


def can_be_guessed(responses: Responses) -> np.ndarray:
    """Right-or-wrong items, unless the item table says that their answers are constructed."""
    info = responses.item_info
    if info is None or "format" not in info:
        return responses.right_or_wrong
    constructed = info["format"].reindex(responses.items).isin(["constructed"]).to_numpy()
    return responses.right_or_wrong & ~constructed


def guessing_for(responses: Responses, given: GuessingChoice) -> Guessing:
    """One choice goes to every item that can be guessed. Choices by item are taken as they are."""
    if isinstance(given, str):
        require_choice("guessing, when not a number,", given, ("estimate", "auto"))
        choices: list[Any] = ["estimate" if can else 0 for can in can_be_guessed(responses)]
    elif isinstance(given, Mapping) or np.ndim(np.asarray(given, object)):
        choices = _by_item(responses, given)
    else:
        choices = [given if can else 0 for can in can_be_guessed(responses)]
    estimated = np.array([isinstance(choice, str) and choice == "estimate" for choice in choices])
    options = np.array(responses.n_options or [0] * responses.n_items)
    values = np.where(options > 1, 1 / np.maximum(options, 1), _USUAL)
    try:
        values[~estimated] = [float(choice) for choice, is_estimated in zip(choices, estimated) if not is_estimated]
    except (TypeError, ValueError) as error:
        raise DataError("Each item's guessing must be a number or 'estimate'.") from error
    if not ((values >= 0) & (values < 1)).all():
        raise DataError("guessing must be at least 0 and below 1: .25 for four options, say.")
    if (ordered := (values > 0) & ~responses.right_or_wrong).any():
        names = listed(np.array(responses.items)[ordered])
        raise DataError(f"Only right-or-wrong items can be guessed. Give {names} a guessing of 0.")
    return Guessing(values, estimated)


def _by_item(responses: Responses, given: Any) -> list[Any]:
    """From a mapping by name, in which an absent item has none, or a list for the items as read or as kept."""
    if isinstance(given, pd.Series) and set(responses.items) <= set(map(str, given.index)):
        given = given.to_dict()
    if isinstance(given, Mapping):
        by_name = {str(item): choice for item, choice in given.items()}
        strangers = set(by_name) - set(responses.columns)
        if strangers and not set(responses.items) <= set(by_name):
            raise DataError(f"guessing names {listed(sorted(strangers))}, which the data don't have.")
        return [by_name.get(item, 0) for item in responses.items]
    choices = list(np.asarray(given, object))
    if len(choices) == len(responses.columns):
        return [choices[position] for position in pd.Index(responses.columns).get_indexer(responses.items)]
    if len(choices) != responses.n_items:
        raise DataError(
            f"guessing has {len(choices)} values for {len(responses.columns)} items. Give one, or one each."
        )
    return choices
