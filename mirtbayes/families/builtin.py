"""The families that ship. PyMC is imported only when a model has to be built, so bad input is refused sooner."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from mirtbayes.data.door import public
from mirtbayes.data.errors import DataError, listed, require_choice
from mirtbayes.families.base import Compensatory, Family, Parameter

# Weak enough to leave the log-likelihood alone, and the same in every rotation.
SLOPE_SD, INTERCEPT_SD = 3.0, 6.0


def normal(sd: float, *dims: str) -> Parameter:
    import pymc as pm

    return Parameter(pm.Normal.dist(0, sd), dims)


def _graded_intercepts() -> Parameter:
    return replace(normal(INTERCEPT_SD, "item_step"), falling=True)


def _summed_intercepts() -> Parameter:
    import pymc as pm

    def prior(name: str, dims: tuple[str, ...]) -> Any:
        # A partial credit intercept is the sum of the steps up to it.
        return pm.Normal(name, 0, INTERCEPT_SD * pm.modelcontext(None)["number_of_step"], dims=dims)

    return Parameter(prior, ("item_step",))


class Logistic(Compensatory):
    """The exploratory compensatory logistic model, which for ordered items is Samejima's graded model."""

    ladder = rotatable = takes_ordered_items = True

    def parameters(self) -> dict[str, Parameter]:
        return {"slopes": normal(SLOPE_SD, "item", "dim"), "intercepts": _graded_intercepts()}

    def coefficients(self, slopes: Any, intercepts: Any) -> tuple[Any, Any]:
        return slopes, intercepts


class PartialCredit(Logistic):
    """Muraki's generalised partial credit model."""

    form = "partial_credit"

    def parameters(self) -> dict[str, Parameter]:
        return super().parameters() | {"intercepts": _summed_intercepts()}


class Rasch(Compensatory):
    """One dimension, and one slope for all items. For ordered items it is Masters's partial credit model."""

    n_dims = 1
    form = "partial_credit"

    def parameters(self) -> dict[str, Parameter]:
        import pymc as pm

        return {"slope": Parameter(pm.HalfNormal.dist(SLOPE_SD)), "intercepts": _summed_intercepts()}

    def coefficients(self, slope: Any, intercepts: Any) -> tuple[Any, Any]:
        import pymc as pm

        return slope * pm.math.ones((pm.modelcontext(None).dim_lengths["item"], 1)), intercepts

    def start(self, slopes: np.ndarray, intercepts: np.ndarray) -> Mapping[str, Any]:
        return {"slope": max(abs(slopes.mean()), 0.1), "intercepts": intercepts}


class PartiallyCompensatory(Family):
    """Sympson's model: a right answer needs every ability, so their logistic curves multiply."""

    def parameters(self) -> dict[str, Parameter]:
        import pymc as pm

        # An item that doesn't need an ability has a very low difficulty on it, and then only the prior
        # holds that slope.
        return {
            "slopes": Parameter(pm.LogNormal.dist(0.3, 0.6), ("item", "dim")),
            "difficulties": Parameter(pm.Normal.dist(-1, 2), ("item", "dim")),
        }

    def probability(self, theta: Any, slopes: Any, difficulties: Any) -> Any:
        import pytensor.tensor as pt

        return pt.exp(-pt.softplus(slopes * (difficulties - theta[:, None, :])).sum(axis=2))

    def start(self, slopes: np.ndarray, intercepts: np.ndarray) -> Mapping[str, Any]:
        need = np.maximum(slopes, 0.05) ** 2
        share = need / need.sum(axis=1, keepdims=True)
        passing = np.clip(1 / (1 + np.exp(-intercepts[:, None])), 0.02, 0.98) ** share
        steepness = np.clip(slopes, 0.8, 3)
        return {"slopes": steepness, "difficulties": np.clip(np.log(1 / passing - 1) / steepness, -3, 3)}


class Confirmatory(Compensatory):
    """Logistic or graded items that load on stated factors.

    Parameters
    ----------
    pattern
        ``{factor: [item, ...]}``, or an items x factors table whose nonzero cells are the free slopes.
    correlated
        Estimate the factor correlations.
    """

    @public
    def __init__(self, pattern: Any, correlated: bool = True) -> None:
        if isinstance(pattern, Mapping):
            pattern = pd.DataFrame({name: dict.fromkeys(items, 1) for name, items in pattern.items()})
        table = pd.DataFrame(pattern).fillna(0)
        numbered = isinstance(table.columns, pd.RangeIndex)
        self.free = (table != 0).to_numpy().tolist()
        self.items = None if isinstance(table.index, pd.RangeIndex) else [str(item) for item in table.index]
        self.factors = [f"F{name + 1}" if numbered else str(name) for name in table.columns]
        self.n_dims = len(self.factors)
        self.correlated = correlated and self.n_dims > 1

    def for_items(self, items: Sequence[str], columns: Sequence[str]) -> Self:
        if self.items is None and len(self.free) != len(columns):
            raise DataError(f"The pattern has {len(self.free)} rows for {len(columns)} items.")
        table = pd.DataFrame(self.free, self.items or list(columns), self.factors)
        if strangers := [item for item in table.index if item not in columns]:
            raise DataError(f"The pattern names {listed(strangers)}, which the data don't have.")
        if absent := [item for item in items if item not in table.index]:
            raise DataError(f"The pattern gives no factor for {listed(absent)}. Add them, or drop them.")
        table = table.loc[list(items)]
        if thin := list(table.columns[table.sum() < 2]):
            raise DataError(f"Factor {listed(thin)} needs at least two items with variance.")
        bound = object.__new__(type(self))
        vars(bound).update(vars(self), free=table.to_numpy().tolist(), items=list(items))
        return bound

    def coords(self) -> Mapping[str, Sequence[Any]]:
        assert self.items is not None
        paths = [f"{self.items[item]} on {self.factors[factor]}" for item, factor in np.argwhere(self.free)]
        return {"dim": self.factors, "other_dim": self.factors, "path": paths}

    def parameters(self) -> dict[str, Parameter]:
        import pymc as pm

        def correlation(name: str, dims: tuple[str, ...]) -> Any:
            lower = pm.LKJCorr("correlation_factor", n=self.n_dims, eta=2)
            return pm.Deterministic(name, lower @ lower.T, dims=dims)

        found = {"path_slopes": normal(SLOPE_SD, "path"), "intercepts": _graded_intercepts()}
        return found | ({"correlation": Parameter(correlation, ("dim", "other_dim"))} if self.correlated else {})

    def arrays(self) -> Mapping[str, np.ndarray]:
        return {"paths": np.ascontiguousarray(np.argwhere(self.free))}

    def coefficients(self, path_slopes: Any, intercepts: Any, paths: Any, correlation: Any = None) -> tuple[Any, Any]:
        import pymc as pm
        import pytensor.tensor as pt

        n_items = pm.modelcontext(None).dim_lengths["item"]
        slopes = pt.zeros((n_items, self.n_dims))[paths[:, 0], paths[:, 1]].set(path_slopes)
        if correlation is not None:
            slopes = slopes @ pt.linalg.cholesky(correlation)
        return slopes, intercepts

    def start(self, slopes: np.ndarray, intercepts: np.ndarray) -> Mapping[str, Any]:
        free = np.array(self.free)
        # An unrelated factor has no slope in a one-dimensional fit, and zero is a saddle.
        usable = np.where(slopes < -0.4, slopes, np.maximum(slopes, 0.8))
        shared = usable / np.sqrt(np.maximum(free.sum(axis=1, keepdims=True), 1))
        return {"path_slopes": (shared * free)[free], "intercepts": intercepts}

    def axes(self, parameters: Mapping[str, np.ndarray]) -> np.ndarray | None:
        return np.linalg.cholesky(parameters["correlation"]) if self.correlated else None


type FamilyName = Literal["logistic", "partial_credit", "rasch", "partially_compensatory"]
NAMED: dict[str, type[Family]] = {
    "logistic": Logistic,
    "partial_credit": PartialCredit,
    "rasch": Rasch,
    "partially_compensatory": PartiallyCompensatory,
}


def as_family(family: str | Family | type[Family]) -> Family:
    if isinstance(family, Family):
        return family
    if isinstance(family, type) and issubclass(family, Family):
        return family()
    if isinstance(family, str) and family == "confirmatory":
        raise DataError("A confirmatory model needs its pattern: family=mb.Confirmatory({'factor': [items]}).")
    require_choice("family", family, NAMED)
    return NAMED[family]()
