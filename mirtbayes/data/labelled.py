"""Arrays with their labels, as xarray holds them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

type Arrays = Mapping[str, tuple[tuple[str, ...], np.ndarray]]


def dataset(arrays: Arrays, labels: Mapping[str, Any]) -> xr.Dataset:
    """With only those of `labels` that the arrays use."""
    used = {dim for dims, _ in arrays.values() for dim in dims}
    return xr.Dataset(arrays, {dim: np.asarray(names) for dim, names in labels.items() if dim in used})


def by_item(arrays: xr.Dataset) -> pd.DataFrame:
    """A row for each item. An array with a second dimension gets a column for each label, as ``slopes_2``."""
    columns: dict[str, np.ndarray] = {}
    for name, array in arrays.items():
        if array.ndim == 1:
            columns[str(name)] = array.values
        else:
            columns |= {f"{name}_{number}": column.values for number, column in array.to_pandas().items()}
    return pd.DataFrame(columns, arrays.indexes["item"])
