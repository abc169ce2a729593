"""Whether random parts of the sample reach the same verdict."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mirtbayes.data.errors import DataError
from mirtbayes.data.responses import Responses
from mirtbayes.dimensionality.assessment import Assessment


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


def split_sample(
    responses: Responses, n_parts: int, seed: int, assess: Callable[[Responses], Assessment]
) -> SplitSample:
    everyone = responses.one_row_each()
    if not 2 <= n_parts <= len(everyone.values):
        raise DataError(f"parts is {n_parts}. It must be at least 2, and leave persons in each part.")
    rows = []
    for part in np.array_split(np.random.default_rng(seed).permutation(len(everyone.values)), n_parts):
        result = assess(everyone.take(np.sort(part)))
        row = {name: getattr(result, name) for name in ("n_persons", "n_dims", "n_major", "capped", "guessing")}
        rows.append(row | {f"rlr{k}": test.rlr for k, test in result.tests.items()})
    return SplitSample(pd.DataFrame(rows, pd.RangeIndex(1, n_parts + 1, name="part")))
