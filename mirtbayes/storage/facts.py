"""What isn't an array is kept as JSON, in a group's attribute ``facts``."""

import json
from typing import Any

import numpy as np
import xarray as xr

type Facts = dict[str, Any]


def group(facts: Facts, arrays: Any = None) -> xr.Dataset:
    dataset = arrays if isinstance(arrays, xr.Dataset) else xr.Dataset(arrays)
    return dataset.assign_attrs(facts=json.dumps(facts, default=_plain))


def facts_of(node: Any) -> Facts:
    return json.loads(node.attrs["facts"])


def _plain(value: object) -> object:
    """NumPy's numbers become Python's. A label of any other kind becomes its text."""
    return value.item() if isinstance(value, np.generic) else str(value)
