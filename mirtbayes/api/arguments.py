"""The arguments that several public functions share."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from mirtbayes.data.errors import DataError
from mirtbayes.data.reading import read_responses
from mirtbayes.data.responses import Responses
from mirtbayes.families.base import Family
from mirtbayes.families.builtin import FamilyName
from mirtbayes.inference.model.guessing import GuessingChoice

type FilePath = str | os.PathLike[str]
type Data = Responses | FilePath | pd.DataFrame | ArrayLike | Mapping[str, Any]
type Weights = str | ArrayLike | None
type FamilyChoice = FamilyName | Family | type[Family]
type Priors = Mapping[str, Any] | None
type TestletChoice = Mapping[str, Sequence[str]] | None


def as_responses(data: Data, weights: Weights = None) -> Responses:
    if not isinstance(data, Responses):
        return read_responses(data, weights=weights)
    if weights is not None:
        raise DataError("These responses are already read. Give the weights to read_responses.")
    return data


def is_auto(guessing: GuessingChoice) -> bool:
    """An array can't be compared with a word."""
    return isinstance(guessing, str) and guessing == "auto"


def testlet_members(given: TestletChoice, responses: Responses) -> Mapping[str, Sequence[str]]:
    """Each testlet's items by name. Every public function's `testlets` passes through here."""
    return given or {}
