"""Item parameters in chosen axes, in every form that psychometricians read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from mirtbayes.classical.rotation import find_rotation, follow_rotation
from mirtbayes.data.door import public
from mirtbayes.data.errors import DataError, require_choice
from mirtbayes.data.labelled import Arrays, by_item, dataset
from mirtbayes.families.curves import NORMAL_METRIC

type Rotation = Literal["promax", "varimax", "oblimin", "geomin", "target", "none"]
type Metric = Literal["logistic", "normal"]

METRICS = {"logistic": 1.0, "normal": NORMAL_METRIC}


@dataclass(frozen=True)
class Unrotated:
    """Items for uncorrelated abilities, in the logistic metric. Aligned draws have the leading axes [chain, draw]."""

    slopes: np.ndarray
    intercepts: np.ndarray  # [item], or [item, step] padded with NaN
    testlet_slopes: np.ndarray | None = None

    @property
    def scale(self) -> np.ndarray:
        """[item, 1]: the SD of the variable that underlies the answers."""
        variance = NORMAL_METRIC**2 + (self.slopes**2).sum(axis=-1)
        if self.testlet_slopes is not None:
            variance += self.testlet_slopes**2
        return np.sqrt(variance)[..., None]

    @property
    def loadings(self) -> np.ndarray:
        return self.slopes / self.scale


def _describe(items: Unrotated, rotation: np.ndarray, metric: str, cumulative: bool) -> Arrays:
    """For one solution, or with leading axes of draws."""
    slopes, intercepts, scale = items.slopes, items.intercepts, items.scale
    length = np.linalg.norm(slopes, axis=-1, keepdims=True)
    safe_length = np.where(length > 0, length, np.nan)
    pattern = slopes @ np.linalg.inv(rotation)
    has_steps = intercepts.ndim == slopes.ndim
    intercepts = intercepts if has_steps else intercepts[..., None]
    step_intercepts = np.diff(intercepts, prepend=0) if cumulative else intercepts

    def by_step(array: np.ndarray) -> tuple[tuple[str, ...], np.ndarray]:
        return (("item", "step"), array) if has_steps else (("item",), array[..., 0])

    described: dict[str, tuple[tuple[str, ...], np.ndarray]] = {
        "loadings": (("item", "dim"), pattern / scale),
        "slopes": (("item", "dim"), pattern / METRICS[metric]),
        "direction_cosines": (("item", "dim"), slopes @ rotation.mT / safe_length),
        "intercepts": by_step(intercepts / METRICS[metric]),
        "thresholds": by_step(-step_intercepts / scale),
        "communalities": (("item",), (length / scale)[..., 0] ** 2),
        "mdisc": (("item",), length[..., 0] / METRICS[metric]),
        "mdiff": by_step(-step_intercepts / safe_length),
        "correlation": (("dim", "other_dim"), rotation @ rotation.mT),
    }
    if items.testlet_slopes is not None:
        described["testlet_slopes"] = ("item",), items.testlet_slopes / METRICS[metric]
        described["testlet_loadings"] = ("item",), items.testlet_slopes / scale[..., 0]
    return described


@dataclass(frozen=True)
class Draws:
    """Aligned draws and, where the family sets the axes, each draw's."""

    items: Unrotated
    axes: np.ndarray | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """A fit in rotated axes.

    Where any item has more than two categories, `intercepts`, `thresholds` and `mdiff` have a dimension ``step``,
    numbered from 1, with NaN for the steps that an item lacks.

    Attributes
    ----------
    loadings, slopes, direction_cosines : xarray.DataArray
        [item, dim].
    intercepts, thresholds, mdiff : xarray.DataArray
        [item], or [item, step].
    communalities, mdisc : xarray.DataArray
        [item].
    correlation : xarray.DataArray
        [dim, other_dim]: the factors' correlations.
    estimates : xarray.Dataset
        All of these together and, for a fit with testlets, ``testlet_slopes`` and ``testlet_loadings``.
    posterior : xarray.Dataset or None
        The same for every draw, if the fit has draws.
    method, metric : str
        The rotation's name, and ``"logistic"`` or ``"normal"`` for `slopes`, `intercepts` and `mdisc`.
    rotation : numpy.ndarray
        The matrix that takes uncorrelated abilities to these factors.
    cumulative : bool
        Whether each intercept is the sum of the steps up to it, as in the partial credit model. `thresholds` and
        `mdiff` are then those of the single steps, where neighbouring categories are equally likely.
    """

    method: str
    metric: str
    rotation: np.ndarray
    _items: Sequence[str]
    _factors: Sequence[Any]
    _estimate: Unrotated
    _draws: Draws | None
    cumulative: bool = False

    def __post_init__(self) -> None:
        require_choice("metric", self.metric, METRICS)

    @cached_property
    def estimates(self) -> xr.Dataset:
        described = _describe(self._estimate, self.rotation, self.metric, self.cumulative)
        return dataset(described, self._labels)

    @cached_property
    def posterior(self) -> xr.Dataset | None:
        if (draws := self._draws) is None:
            return None
        n_chains, n_draws = draws.items.slopes.shape[:2]
        axes = np.broadcast_to(
            self.rotation if draws.axes is None else draws.axes, (n_chains, n_draws, *self.rotation.shape)
        )
        described = _describe(draws.items, axes, self.metric, self.cumulative)
        return dataset(
            {name: (("chain", "draw", *dims), array) for name, (dims, array) in described.items()},
            self._labels | {"chain": np.arange(n_chains), "draw": np.arange(n_draws)},
        )

    @property
    def _labels(self) -> dict[str, Any]:
        steps = np.arange(1, self._estimate.intercepts.shape[-1] + 1)
        return {"item": self._items, "dim": self._factors, "other_dim": self._factors, "step": steps}

    @property
    def loadings(self) -> xr.DataArray:
        """The standardised pattern: slopes over √(1.702² + MDISC² + any testlet slope²)."""
        return self.estimates["loadings"]

    @property
    def slopes(self) -> xr.DataArray:
        """The factors' slopes, in `metric`."""
        return self.estimates["slopes"]

    @property
    def direction_cosines(self) -> xr.DataArray:
        """The cosine of the angle between each item and each factor."""
        return self.estimates["direction_cosines"]

    @property
    def intercepts(self) -> xr.DataArray:
        """In `metric`. Rotation leaves them as they are."""
        return self.estimates["intercepts"]

    @property
    def thresholds(self) -> xr.DataArray:
        """On the standardised scale of `loadings`."""
        return self.estimates["thresholds"]

    @property
    def communalities(self) -> xr.DataArray:
        """The share of each item's latent variance that the factors explain."""
        return self.estimates["communalities"]

    @property
    def mdisc(self) -> xr.DataArray:
        """Multidimensional discrimination: the length of an item's slopes on uncorrelated abilities."""
        return self.estimates["mdisc"]

    @property
    def mdiff(self) -> xr.DataArray:
        """Multidimensional difficulty: the signed distance from the origin to where the item is steepest."""
        return self.estimates["mdiff"]

    @property
    def correlation(self) -> xr.DataArray:
        """The factors' correlations."""
        return self.estimates["correlation"]

    def to_frame(self) -> pd.DataFrame:
        """The items' parameters as one table.

        Returns
        -------
        pandas.DataFrame
            A row for each item. Columns end in their factor or step, as ``loadings_2`` and ``mdiff_1`` do.
        """
        return by_item(self.estimates.drop_dims("other_dim"))

    @public
    def interval(self, probability: float = 0.9) -> xr.Dataset:
        """Equal-tailed posterior intervals.

        Parameters
        ----------
        probability
            The posterior mass between the two ends.

        Returns
        -------
        xarray.Dataset
            Every array of `estimates`, with the ends along the dimension ``quantile``.
        """
        if self.posterior is None:
            raise DataError("Intervals need draws: fit with method='laplace', 'advi' or 'nuts'.")
        ends = [(1 - probability) / 2, (1 + probability) / 2]
        return self.posterior.quantile(ends, ("chain", "draw"), skipna=False)

    def __repr__(self) -> str:
        loadings, correlation = (self.estimates[name].to_pandas().round(3) for name in ("loadings", "correlation"))
        return f"Loadings (rotation: {self.method})\n{loadings}\n\nFactor correlations\n{correlation}"


def rotated_solution(
    items: Sequence[str],
    estimate: Unrotated,
    draws: Draws | None,
    method: str,
    target: Any = None,
    metric: str = "logistic",
    *,
    cumulative: bool = False,
) -> Solution:
    if isinstance(target, pd.DataFrame) and set(items) <= set(target.index):
        target = target.loc[list(items)]
    target = None if target is None else np.asarray(target, float)
    rotation = find_rotation(estimate.loadings, method, target)
    if draws is not None:
        stack = draws.items.loadings.reshape(-1, *estimate.slopes.shape)
        axes = follow_rotation(stack, rotation, method, target).reshape(*draws.items.slopes.shape[:2], *rotation.shape)
        draws = Draws(draws.items, axes)
    factors = range(1, len(rotation) + 1)
    return Solution(method, metric, rotation, items, factors, estimate, draws, cumulative)
