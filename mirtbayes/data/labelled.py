"""Arrays with their labels, as xarray holds them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

type Arrays = Mapping[str, tuple[tuple[str, ...], np.ndarray]]


def dataset(arrays: Arrays, labels: Mapping[str, Any]) -> xr.Dataset:
    """With only those of `labels` that the arrays use."""
    used = {dim for dims, _ in arrays.values() for dim in dims}
    return xr.Dataset(arrays, {dim: np.asarray(names) for dim, names in labels.items() if dim in used})
