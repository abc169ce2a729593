"""Limited-information factor analysis: four losses on the item pairs, one optimiser."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, optimize, special

from mirtbayes.classical import asymptotics
from mirtbayes.classical.polychoric import Polychorics, normal_density
from mirtbayes.classical.rotation import n_slopes, principal_axes
from mirtbayes.classical.solution import Rotation, Solution, Unrotated, rotated_solution
from mirtbayes.data.door import public
from mirtbayes.data.errors import DataError, listed, require_choice
from mirtbayes.families.curves import NORMAL_METRIC

METHODS = ("minres", "wls", "wlsmv", "noharm")
MOST_PAIRS = 8000  # the covariance of 127 items' correlations takes half a gigabyte
_PERSONS_PER_PAIR = 10
_HEYWOOD = 0.995

type Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]


@dataclass(frozen=True, eq=False)
class FactorAnalysis:
    """A limited-information factor analysis, in principal axes.

    Attributes
    ----------
    method : str
        ``"minres"``, ``"wls"``, ``"wlsmv"`` or ``"noharm"``.
    loadings : pandas.DataFrame
        Items x factors, unrotated.
    thresholds : pandas.Series or pandas.DataFrame
        One for each item. Where any item has more than two categories, items x steps, with NaN for the steps that
        an item lacks.
    statistics : dict
        ``rmsr``; except for MINRES, ``chisq``, ``df``, ``p_value`` and ``rmsea``; and the method's own.
    converged : bool
        Whether the optimiser came to rest.
    """

    method: str
    loadings: pd.DataFrame
    thresholds: pd.Series | pd.DataFrame
    statistics: dict[str, float]
    converged: bool

    @property
    def communalities(self) -> pd.Series:
        """The share of each item's latent variance that the factors explain."""
        return (self.loadings**2).sum(axis=1)

    @property
    def heywood(self) -> list[str]:
        """Items whose communality reached its bound of 1."""
        return list(self.loadings.index[self.communalities > _HEYWOOD - 0.005])

    @public
    def rotate(self, method: Rotation = "promax", target: Any = None) -> Solution:
        """The solution in rotated axes.

        Parameters
        ----------
        method
            ``"promax"``, ``"varimax"``, ``"oblimin"``, ``"geomin"``, ``"target"`` or ``"none"``.
        target
            For ``"target"``: items x factors, with NaN for a loading that is free.

        Returns
        -------
        Solution
            Loadings and factor correlations, with the equivalent slopes and intercepts.
        """
        scale = NORMAL_METRIC / np.sqrt(1 - self.communalities)
        slopes, intercepts = self.loadings.mul(scale, axis=0).to_numpy(), -self.thresholds.mul(scale, axis=0).to_numpy()
        return rotated_solution(list(self.loadings.index), Unrotated(slopes, intercepts), None, method, target)

    def __repr__(self) -> str:
        figures = ", ".join(f"{name} {value:.5g}" for name, value in self.statistics.items())
        lines = [f"{self.method.upper()}, {self.loadings.shape[1]} factor(s): {figures}", str(self.loadings.round(3))]
        if self.heywood:
            lines.append(f"Heywood cases, held just under a communality of 1: {listed(self.heywood)}.")
        if not self.converged:
            lines.append("It did not converge.")
        return "\n".join(lines)


class Factoring:
    """Factor analyses of one matrix, which share their costly parts."""

    def __init__(self, polychorics: Polychorics) -> None:
        polychorics.responses.require_known_weights()
        self.polychorics, self.size = polychorics, polychorics.responses.size
        self.pairs = asymptotics.seen_pairs(polychorics)
        self._observed = polychorics.matrix[self.pairs]
        self._done: dict[tuple[str, int], FactorAnalysis] = {}

    def df(self, n_dims: int) -> int:
        return len(self._observed) - n_slopes(len(self.polychorics.matrix), n_dims)

    def fit(self, method: str, n_dims: int) -> FactorAnalysis:
        require_choice("method", method, METHODS)
        if not 1 <= n_dims < len(self.polychorics.matrix) or self.df(n_dims) < 0:
            raise DataError(f"{len(self._observed)} item pairs can't identify {n_dims} factor(s).")
        if (method, n_dims) not in self._done:
            self._done[method, n_dims] = getattr(self, f"_{method}")(n_dims)
        return self._done[method, n_dims]

    def wlsmv_difference(self, n_dims: int) -> float:
        """The p-value of the scaled and shifted difference between `n_dims` factors and one more."""
        smaller, larger = self.fit("wlsmv", n_dims), self.fit("wlsmv", n_dims + 1)
        traces = asymptotics.added_traces(
            self._scaled, *(self._tangent(fit.loadings.to_numpy()) for fit in (smaller, larger))
        )
        df = self.df(n_dims) - self.df(n_dims + 1)
        gain = smaller.statistics["chisq_unscaled"] - larger.statistics["chisq_unscaled"]
        return float(special.chdtrc(df, max(asymptotics.scale_and_shift(gain, df, traces), 0)))

    def _minres(self, n_dims: int) -> FactorAnalysis:
        loadings, converged = self._minimise(self._quadratic(lambda residuals: residuals), self._principal(n_dims))
        return self._result("minres", loadings, converged, {})

    def _wls(self, n_dims: int) -> FactorAnalysis:
        if self.size < (needed := _PERSONS_PER_PAIR * len(self._observed)):
            raise DataError(
                f"Full WLS needs {needed:,} persons for its weight matrix, not {self.size:,.0f}. Use 'wlsmv'."
            )
        try:
            weights = linalg.cho_solve(linalg.cho_factor(self._covariance), np.eye(len(self._observed)))
        except linalg.LinAlgError as error:
            raise DataError("Full WLS's weight matrix is singular, as empty cells make it. Use 'wlsmv'.") from error
        loss = self._quadratic(weights.dot)
        loadings, converged = self._minimise(loss, self._from_minres(n_dims))
        return self._result(
            "wls", loadings, converged, self._test(loss(self._implied(loadings))[0] * (self.size - 1), n_dims)
        )

    def _wlsmv(self, n_dims: int) -> FactorAnalysis:
        variances = np.diag(self._covariance)
        loss = self._quadratic(lambda residuals: residuals / variances)
        loadings, converged = self._minimise(loss, self._from_minres(n_dims))
        plain = loss(self._implied(loadings))[0] * (self.size - 1)
        traces = asymptotics.residual_traces(self._scaled, self._tangent(loadings))
        test = self._test(asymptotics.scale_and_shift(plain, self.df(n_dims), traces), n_dims)
        return self._result("wlsmv", loadings, converged, test | {"chisq_unscaled": plain})

    def _noharm(self, n_dims: int) -> FactorAnalysis:
        responses, (i, j) = self.polychorics.responses, self.pairs
        if not responses.cells.all_binary:
            raise DataError("NOHARM is defined only for right-or-wrong items. Use 'minres' or 'wlsmv'.")
        thresholds, wrong = self.polychorics.thresholds, self.polychorics.failing_shares
        together, observed = responses.seen_together[i, j], self._answer_covariances()
        # McDonald's cubic: the first three terms of the covariance's series in the correlation.
        hermite = np.array([np.ones_like(thresholds), thresholds, thresholds**2 - 1])
        terms = (1 - self.polychorics.guessing) * normal_density(thresholds) * hermite
        first, second, third = terms[:, i] * terms[:, j] / [[1], [2], [6]]
        scale = 1 / np.mean(first**2)

        def residuals_of(rho: np.ndarray) -> np.ndarray:
            return observed - rho * (first + rho * (second + rho * third))

        def loss(rho: np.ndarray) -> tuple[float, np.ndarray]:
            residuals = residuals_of(rho)
            slope = first + rho * (2 * second + 3 * rho * third)
            return scale * residuals @ residuals, -2 * scale * residuals * slope

        loadings, converged = self._minimise(loss, self._from_minres(n_dims))
        residuals, right = residuals_of(self._implied(loadings)), 1 - wrong
        squares, joint = residuals @ residuals, observed + right[i] * right[j]
        fisher = np.arctanh(np.clip(residuals / np.sqrt((right * wrong)[i] * (right * wrong)[j]), -0.999, 0.999))
        statistics = self._test(np.maximum(together - 3, 0) @ fisher**2, n_dims) | {
            "rmsr": np.sqrt(squares / len(i)),
            "sum_of_squares": squares,
            "mean_squared_residual": squares / len(i),
            "mean_absolute_residual": np.abs(residuals).mean(),
            "tanaka": 1 - 2 * squares / (2 * joint @ joint + right @ right),
        }
        return self._result("noharm", loadings, converged, statistics)

    def _answer_covariances(self) -> np.ndarray:
        """Of right-or-wrong items. A tetrachoric fits its pair's exactly, unless it is held at its bound."""
        responses, (i, j) = self.polychorics.responses, self.pairs
        counts = responses.cell_pairs
        concordant = counts[2 * i, 2 * j] * counts[2 * i + 1, 2 * j + 1]
        discordant = counts[2 * i, 2 * j + 1] * counts[2 * i + 1, 2 * j]
        in_table = (concordant - discordant) / responses.seen_together[i, j] ** 2
        return np.where(self.polychorics.at_bound[i, j], in_table, self.polychorics.step_covariances[i, j])

    @cached_property
    def _covariance(self) -> np.ndarray:
        if len(self._observed) > MOST_PAIRS:
            raise DataError(f"WLS and WLSMV take at most {MOST_PAIRS:,} item pairs. Use 'minres' or 'noharm'.")
        return asymptotics.covariance(self.polychorics) + 1e-12 * np.eye(len(self._observed))

    @cached_property
    def _scaled(self) -> np.ndarray:
        scale = np.diag(self._covariance) ** -0.5
        return self._covariance * scale * scale[:, None]

    def _tangent(self, loadings: np.ndarray) -> np.ndarray:
        return asymptotics.tangent_space(loadings, self.pairs, np.diag(self._covariance) ** -0.5)

    def _implied(self, loadings: np.ndarray) -> np.ndarray:
        return (loadings @ loadings.T)[self.pairs]

    def _quadratic(self, weigh: Callable[[np.ndarray], np.ndarray]) -> Loss:
        def loss(implied: np.ndarray) -> tuple[float, np.ndarray]:
            weighted = weigh(implied - self._observed)
            return weighted @ (implied - self._observed), 2 * weighted

        return loss

    def _principal(self, n_dims: int) -> np.ndarray:
        matrix = self.polychorics.filled - np.eye(len(self.polychorics.filled))
        sizes, axes = np.linalg.eigh(matrix + np.diag(np.abs(matrix).max(axis=0)))
        return axes[:, -n_dims:] * np.sqrt(np.maximum(sizes[-n_dims:], 0.01))

    def _from_minres(self, n_dims: int) -> np.ndarray:
        return self.fit("minres", n_dims).loadings.to_numpy()

    def _minimise(self, loss: Loss, start: np.ndarray) -> tuple[np.ndarray, bool]:
        stiffness = 10.0 * len(start)

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            loadings = flat.reshape(start.shape)
            value, by_pair = loss(self._implied(loadings))
            excess = np.maximum((loadings**2).sum(axis=1) - _HEYWOOD, 0)
            matrix = np.diag(2 * stiffness * excess)
            matrix[self.pairs] = by_pair
            return value + stiffness * excess @ excess, ((matrix + matrix.T) @ loadings).ravel()

        options = {"maxiter": 2000, "ftol": 1e-13, "gtol": 1e-7}
        found = optimize.minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=options)
        loadings = found.x.reshape(start.shape)
        loadings /= np.sqrt(np.maximum((loadings**2).sum(axis=1, keepdims=True) / _HEYWOOD, 1))
        return loadings, bool(found.success or np.abs(found.jac).max() < 1e-4)

    def _test(self, chisq: float, n_dims: int) -> dict[str, float]:
        df = self.df(n_dims)
        p_value = special.chdtrc(df, max(chisq, 0)) if df else 1.0
        return {"chisq": chisq, "df": df, "p_value": p_value, "rmsea": rmsea(chisq, df, self.size)}

    def _result(
        self, method: str, loadings: np.ndarray, converged: bool, statistics: dict[str, float]
    ) -> FactorAnalysis:
        items = pd.Index(self.polychorics.responses.items, name="item")
        residuals = self._observed - self._implied(loadings)
        statistics = {"rmsr": np.sqrt(np.mean(residuals**2))} | statistics
        return FactorAnalysis(
            method,
            pd.DataFrame(
                loadings @ principal_axes(loadings).T, items, pd.RangeIndex(1, loadings.shape[1] + 1, name="dim")
            ),
            self._labelled_thresholds(items),
            {name: float(value) for name, value in statistics.items()},
            converged,
        )

    def _labelled_thresholds(self, items: pd.Index) -> pd.Series | pd.DataFrame:
        cells = self.polychorics.responses.cells
        if cells.all_binary:
            return pd.Series(self.polychorics.thresholds, items)
        table = cells.padded(self.polychorics.thresholds)
        return pd.DataFrame(table, items, pd.RangeIndex(1, table.shape[1] + 1, name="step"))


def rmsea(chisq: float, df: float, size: float) -> float:
    return float(np.sqrt(max(chisq / df - 1, 0) / max(size - 1, 1))) if df > 0 else 0.0
