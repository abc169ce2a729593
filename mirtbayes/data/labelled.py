"""Arrays with their labels, as xarray holds them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from xarray.indexes import PandasIndex

type Arrays = Mapping[str, tuple[tuple[str, ...], np.ndarray]]


def dataset(arrays: Arrays, labels: Mapping[str, Any]) -> xr.Dataset:
    """`xr.Dataset(arrays, labels)`, with only the labels that are used.

    That constructor's merging and aligning would cost more than a small fit's scores.
    """
    variables: dict[Any, Any] = {
        name: xr.Variable(dims, array, fastpath=True) for name, (dims, array) in arrays.items()
    }
    used = {dim for dims, _ in arrays.values() for dim in dims}
    indexes: dict[Any, Any] = {}
    for dim in filter(used.__contains__, labels):
        values = np.asarray(labels[dim])
        indexes[dim] = PandasIndex(pd.Index(values, name=dim), dim, values.dtype, fastpath=True)
        variables |= indexes[dim].create_variables()
    return xr.Dataset._construct_direct(variables, set(indexes), indexes=indexes)
