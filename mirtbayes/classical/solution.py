"""Item parameters in chosen axes, in every form that psychometricians read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mirtbayes.classical.rotation import find_rotation, follow_rotation, to_loadings
from mirtbayes.data.errors import require_choice
from mirtbayes.data.labelled import Arrays, dataset
from mirtbayes.families.curves import NORMAL_METRIC

METRICS = {"logistic": 1.0, "normal": NORMAL_METRIC}


def _describe(slopes: np.ndarray, intercepts: np.ndarray, rotation: np.ndarray, metric: str) -> Arrays:
    """For one solution, or with leading axes of draws."""
    length = np.linalg.norm(slopes, axis=-1)
    scale, safe_length = np.hypot(NORMAL_METRIC, length), np.where(length > 0, length, np.nan)
    pattern = slopes @ np.linalg.inv(rotation)
    return {
        "loadings": (("item", "dim"), pattern / scale[..., None]),
        "slopes": (("item", "dim"), pattern / METRICS[metric]),
        "direction_cosines": (("item", "dim"), slopes @ rotation.mT / safe_length[..., None]),
        "intercepts": (("item",), intercepts / METRICS[metric]),
        "thresholds": (("item",), -intercepts / scale),
        "communalities": (("item",), (length / scale) ** 2),
        "mdisc": (("item",), length / METRICS[metric]),
        "mdiff": (("item",), -intercepts / safe_length),
        "correlation": (("dim", "other_dim"), rotation @ rotation.mT),
    }


@dataclass(frozen=True)
class Draws:
    """Aligned draws [chain, draw, ...] and, where the family sets the axes, each draw's."""

    slopes: np.ndarray
    intercepts: np.ndarray
    axes: np.ndarray | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """A fit in rotated axes.

    Its labelled arrays are `loadings`, `slopes`, `direction_cosines`, `intercepts`, `thresholds`,
    `communalities`, `mdisc`, `mdiff` and `correlation`. `posterior` holds the same for every draw.
    """

    method: str
    metric: str
    rotation: np.ndarray  # from uncorrelated abilities to these factors
    _items: Sequence[str]
    _factors: Sequence[Any]
    _slopes: np.ndarray  # for uncorrelated abilities
    _intercepts: np.ndarray
    _draws: Draws | None

    def __post_init__(self) -> None:
        require_choice("metric", self.metric, METRICS)

    @cached_property
    def estimates(self) -> xr.Dataset:
        return dataset(_describe(self._slopes, self._intercepts, self.rotation, self.metric), self._labels)

    @cached_property
    def posterior(self) -> xr.Dataset | None:
        if (draws := self._draws) is None:
            return None
        n_chains, n_draws = draws.slopes.shape[:2]
        axes = np.broadcast_to(
            self.rotation if draws.axes is None else draws.axes, (n_chains, n_draws, *self.rotation.shape)
        )
        described = _describe(draws.slopes, draws.intercepts, axes, self.metric)
        return dataset(
            {name: (("chain", "draw", *dims), array) for name, (dims, array) in described.items()},
            self._labels | {"chain": np.arange(n_chains), "draw": np.arange(n_draws)},
        )

    @property
    def _labels(self) -> dict[str, Any]:
        return {"item": self._items, "dim": self._factors, "other_dim": self._factors}

    def __getattr__(self, name: str) -> xr.DataArray:
        if name != "estimates" and not name.startswith("_") and name in self.estimates:
            return self.estimates[name]
        raise AttributeError(f"A solution has no {name!r}.")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *map(str, self.estimates)]

    def to_frame(self) -> pd.DataFrame:
        """One row an item."""
        columns: dict[str, np.ndarray] = {}
        for name, array in self.estimates.items():
            if array.dims == ("item", "dim"):
                columns |= {f"{name}_{dim}": array.sel(dim=dim).values for dim in array["dim"].values}
            elif array.dims == ("item",):
                columns[str(name)] = array.values
        return pd.DataFrame(columns, self.estimates.indexes["item"])

    def interval(self, probability: float = 0.9) -> xr.Dataset:
        """Equal-tailed posterior intervals, along the dimension ``quantile``."""
        if self.posterior is None:
            raise ValueError("Intervals need draws: fit with method='laplace', 'advi' or 'nuts'.")
        return self.posterior.quantile([(1 - probability) / 2, (1 + probability) / 2], ("chain", "draw"))

    def __repr__(self) -> str:
        loadings, correlation = (self.estimates[name].to_pandas().round(3) for name in ("loadings", "correlation"))
        return f"Loadings (rotation: {self.method})\n{loadings}\n\nFactor correlations\n{correlation}"


def rotated_solution(
    items: Sequence[str],
    slopes: np.ndarray,
    intercepts: np.ndarray,
    draws: Draws | None,
    method: str,
    target: Any = None,
    metric: str = "logistic",
) -> Solution:
    if isinstance(target, pd.DataFrame) and set(items) <= set(target.index):
        target = target.loc[list(items)]
    target = None if target is None else np.asarray(target, float)
    rotation = find_rotation(to_loadings(slopes), method, target)
    if draws is not None:
        stack = to_loadings(draws.slopes).reshape(-1, *slopes.shape)
        axes = follow_rotation(stack, rotation, method, target).reshape(*draws.slopes.shape[:2], *rotation.shape)
        draws = Draws(draws.slopes, draws.intercepts, axes)
    return Solution(method, metric, rotation, items, range(1, len(rotation) + 1), slopes, intercepts, draws)
