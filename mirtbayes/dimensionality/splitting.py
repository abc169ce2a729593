"""Whether random parts of the sample reach the same verdict."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mirtbayes.data.errors import DataError
from mirtbayes.data.responses import Responses
from mirtbayes.dimensionality.assessment import FEWEST_PERSONS, Assessment
from mirtbayes.runtime.progress import part


@dataclass(frozen=True, eq=False)
class SplitSample:
    table: pd.DataFrame  # a row for each part

    @property
    def agreement(self) -> float:
        """The share of parts with the commonest number of major dimensions."""
        return float(self.table["n_major"].value_counts(normalize=True).max())

    def __repr__(self) -> str:
        def tally(column: str) -> str:
            counts = self.table[column].value_counts()
            return f"{counts.max()} of {len(self.table)} parts find {counts.idxmax()}"

        table = self.table.round(4).to_string()
        return f"Major dimensions: {tally('n_major')}. All dimensions: {tally('n_dims')}.\n{table}"


def require_splittable(responses: Responses, n_parts: int) -> None:
    responses.require_known_weights()
    if not 2 <= n_parts <= responses.size / FEWEST_PERSONS:
        raise DataError(
            f"{responses.n_persons:,} persons can't be split into {n_parts} part(s). "
            f"There must be at least 2, with {FEWEST_PERSONS} persons in each."
        )


def split_sample(
    responses: Responses, n_parts: int, seed: int, assess: Callable[[Responses], Assessment]
) -> SplitSample:
    require_splittable(responses, n_parts)
    everyone = responses.one_row_each()
    rows = []
    shuffled = np.random.default_rng(seed).permutation(len(everyone.values))
    for number, persons in enumerate(np.array_split(shuffled, n_parts), 1):
        with part(f"part {number} of {n_parts}"):
            result = assess(everyone.take(np.sort(persons)))
        row = {name: getattr(result, name) for name in ("n_persons", "n_dims", "n_major", "capped", "guessing")}
        rows.append(row | {f"rlr{k}": test.rlr for k, test in result.tests.items()})
    return SplitSample(pd.DataFrame(rows, pd.RangeIndex(1, n_parts + 1, name="part")))
