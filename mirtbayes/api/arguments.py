"""The arguments that several public functions share."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from mirtbayes.data.errors import DataError
from mirtbayes.data.item_sets import resolve_item_sets
from mirtbayes.data.reading import Covariates, Group, read_responses
from mirtbayes.data.responses import Responses
from mirtbayes.families.base import Family
from mirtbayes.families.builtin import FamilyName
from mirtbayes.inference.model.guessing import GuessingChoice

type FilePath = str | os.PathLike[str]
type Data = Responses | FilePath | pd.DataFrame | ArrayLike | Mapping[str, Any]
type Weights = str | ArrayLike | None
type FamilyChoice = FamilyName | Family | type[Family]
type Priors = Mapping[str, Any] | None
type ItemSets = Mapping[str, Any] | Sequence[Any] | pd.DataFrame | pd.Series | ArrayLike | FilePath
type TestletChoice = ItemSets | None


def as_responses(data: Data, weights: Weights = None, group: Group = None, covariates: Covariates = None) -> Responses:
    if not isinstance(data, Responses):
        return read_responses(data, weights=weights, group=group, covariates=covariates)
    for name, given in ("weights", weights), ("group", group), ("covariates", covariates):
        if given is not None:
            raise DataError(f"These responses are already read. Give the {name} to read_responses.")
    return data


def is_auto(guessing: GuessingChoice) -> bool:
    """An array can't be compared with a word."""
    return isinstance(guessing, str) and guessing == "auto"


def testlet_members(given: TestletChoice, responses: Responses) -> Mapping[str, Sequence[str]]:
    """Each testlet's items by name. Every public function's `testlets` passes through here."""
    if given is None or (isinstance(given, str) and given == "none") or (isinstance(given, Mapping) and not given):
        return {}
    if isinstance(given, str) and given == "auto":
        raise DataError("Only assess finds testlets. Pass what it found: testlets=result.testlets.")
    return resolve_item_sets(given, responses, "testlets")
