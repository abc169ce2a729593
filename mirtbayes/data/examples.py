"""Sections 6 and 7 of the Law School Admission Test, as published by Bock and Lieberman (1970)."""

from typing import Literal

import numpy as np
import pandas as pd

from mirtbayes.data.columns import numbered_items
from mirtbayes.data.door import public
from mirtbayes.data.errors import require_choice

# Persons with each pattern of five answers, from 00000 to 11111.
_COUNTS = {
    "lsat6": "3 6 2 11 1 1 3 4 1 8 0 16 0 3 2 15 10 29 14 81 3 28 15 80 16 56 21 173 11 61 28 298",
    "lsat7": "12 19 1 7 3 19 3 17 10 5 3 7 7 23 8 28 7 39 11 34 14 51 15 90 6 25 7 35 18 136 32 308",
}


@public
def example(name: Literal["lsat6", "lsat7"] = "lsat7") -> pd.DataFrame:
    """A small real data set: five items of the Law School Admission Test.

    Parameters
    ----------
    name
        The test's section.

    Returns
    -------
    pandas.DataFrame
        1000 persons x 5 items, of 0 and 1.
    """
    require_choice("The example", name, _COUNTS)
    patterns = np.arange(32)[:, None] >> np.arange(4, -1, -1) & 1
    counts = [int(count) for count in _COUNTS[name].split()]
    return pd.DataFrame(np.repeat(patterns, counts, axis=0), columns=numbered_items(5))
