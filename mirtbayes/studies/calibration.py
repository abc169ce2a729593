"""Fitting the regression bounds' coefficients to saved study rows."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, stats

from mirtbayes.dimensionality import regression

_ALPHAS = (0.1, 0.07, 0.05, 0.035, 0.02, 0.01, 0.005, 0.002, 0.001)
_SPREAD_TERMS = (
    "one",
    "log_df",
    "short",
    "short^2",
    "dims",
    "steep",
    "guessing",
    "estimated",
    "thin",
    "faint",
    "crowded",
    "misfit",
    "faint*short",
)
_DESIGNED = {"items": (5, 200), "persons": (200, regression.MOST_PERSONS), "dims": (1, 5), "missing_share": (0, 0.5)}


def fit_null(rows: pd.DataFrame) -> dict[str, Any]:
    """A normal regression of location and log spread, with a generalised Pareto tail for its residuals."""
    rows = rows[rows["error"].isna()]
    response = regression.scaled(rows["g2_diff"], rows).to_numpy()
    for_location = pd.DataFrame(regression.terms(rows))
    for_spread = for_location.assign(log_df=np.log(rows["items"] - rows["dims"]))[list(_SPREAD_TERMS)]
    x, w = for_location.to_numpy(), for_spread.to_numpy()

    def fitted(gamma: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        precision = np.exp(-w @ gamma)
        beta = np.linalg.lstsq(x * precision[:, None], response * precision)[0]
        return beta, (response - x @ beta) * precision

    def deviance(gamma: np.ndarray) -> tuple[float, np.ndarray]:
        squares = fitted(gamma)[1] ** 2
        return np.mean(w @ gamma + squares / 2), w.T @ (1 - squares) / len(w)

    gamma = optimize.minimize(deviance, np.zeros(w.shape[1]), jac=True).x
    beta, residuals = fitted(gamma)
    threshold = np.quantile(residuals, 0.9)
    tail = stats.genpareto(*stats.genpareto.fit(residuals[residuals > threshold], floc=threshold))
    observed = {
        name: (
            0.0 if name in ("intercept_spread", "mean_guessing", "thin_share") else rows[name].min(),
            rows[name].max(),
        )
        for name in ("discrimination", "intercept_spread", "mean_guessing", "thin_share")
    }
    return {
        "n_samples": len(rows),
        "location": dict(zip(for_location, beta.round(5).tolist())),
        "log_spread": dict(zip(for_spread, gamma.round(5).tolist())),
        "alphas": _ALPHAS,
        "quantiles": tail.isf(np.array(_ALPHAS) / 0.1).round(4).tolist(),
        "ranges": _DESIGNED | {name: np.round(limits, 3).tolist() for name, limits in observed.items()},
    }


def fit_kao(rows: pd.DataFrame) -> dict[str, Any]:
    """`rows` are from Kao's two studies; each gives RLR and the predictors at its true dimensionality."""
    models = {}
    for n_dims in regression.KAO_FORMS:
        null = rows[(rows["true_dims"] == n_dims) & rows["error"].isna()]
        terms = pd.DataFrame(regression.kao_terms(null, n_dims))
        beta = np.linalg.lstsq(terms, null[f"rlr{n_dims}"])[0]
        spread = (null[f"rlr{n_dims}"] - terms @ beta).std(ddof=len(beta))
        models[str(n_dims)] = {
            "location": {name: float(f"{value:.7g}") for name, value in zip(terms, beta)},
            "spread": round(spread, 6),
        }
    return models
