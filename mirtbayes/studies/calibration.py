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

# Chosen among products of `regression.wide_terms`'s factors: each lowers the calibration's deviance by 10 or more.
_WIDE_LOCATION_TERMS = (
    "one",
    "group_parameters",
    "long*few_persons",
    "large*leverage",
    "ordered*large*steep",
    "root_contrasts",
    "ordered*dims",
    "ordered*faint",
    "leverage*faint",
    "leverage*crowding",
    "large*standardised",
    "few_partners*dims",
    "crowding*estimated",
    "long*estimated",
    "group_parameters*group_parameters",
    "long*thin",
    "root_contrasts*faint",
    "standardised*steep",
    "leverage*dims",
)
_WIDE_SPREAD_TERMS = (
    "one",
    "leverage*leverage",
    "few_partners*few_partners",
    "large*leverage",
    "ordered*large",
    "standardised*estimated",
)
_WIDE_DESIGNED = {
    "items": (5, 600),
    "persons": (30, regression.MOST_WIDE_PERSONS),
    "dims": (1, 9),
    "mean_categories": (2, 11),
    "longest_testlet": (0, 30),
    "missing_share": (0, 0.89),
    "weight_leverage": (0, 8),  # beyond, the gain turns on one person's answers
    "groups": (1, 40),
    "covariates": (0, 8),
}


def fit_null(rows: pd.DataFrame) -> dict[str, Any]:
    """A normal regression of location and log spread, with a generalised Pareto tail for its residuals."""
    rows = rows[rows["error"].isna()]
    for_spread = pd.DataFrame(regression.spread_terms(rows))[list(_SPREAD_TERMS)]
    model = _regress(regression.scaled(rows["g2_diff"], rows), pd.DataFrame(regression.terms(rows)), for_spread)
    observed = {"discrimination": _span(rows["discrimination"])}
    observed |= {name: _from_zero(rows[name]) for name in ("intercept_spread", "mean_guessing", "thin_share")}
    return model | {"ranges": _DESIGNED | observed}


def fit_wide(rows: pd.DataFrame, plain: dict[str, Any]) -> dict[str, Any]:
    """The same regression, of what the `plain` one leaves, in units of its spread."""
    rows = rows[rows["error"].isna()]
    rows = rows[pd.DataFrame(regression.within(rows, _WIDE_DESIGNED)).all(axis=1)]
    location, spread = regression.location_and_spread(rows, plain)
    found = pd.DataFrame(regression.wide_terms(rows, [*_WIDE_LOCATION_TERMS, *_WIDE_SPREAD_TERMS]))
    model = _regress(
        (regression.scaled(rows["g2_diff"], rows) - location) / spread,
        found[list(_WIDE_LOCATION_TERMS)].div(spread, axis=0),
        found[list(_WIDE_SPREAD_TERMS)],
    )
    observed = {"discrimination": _span(rows["discrimination"])}
    for name in "intercept_spread", "mean_guessing", "thin_share", "crowding", "items_times_dimensions":
        observed[name] = _from_zero(rows[name])
    observed["partner_items"] = [_span(rows["partner_items"])[0], _WIDE_DESIGNED["items"][1]]
    return model | {"ranges": _WIDE_DESIGNED | observed}


def _span(values: pd.Series) -> list[float]:
    return np.round([values.min(), values.max()], 3).tolist()


def _from_zero(values: pd.Series) -> list[float]:
    return [0.0, _span(values)[1]]


def _regress(outcome: pd.Series, for_location: pd.DataFrame, for_spread: pd.DataFrame) -> dict[str, Any]:
    response, x, w = outcome.to_numpy(), for_location.to_numpy(), for_spread.to_numpy()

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
    return {
        "n_samples": len(response),
        "location": dict(zip(for_location, beta.round(5).tolist())),
        "log_spread": dict(zip(for_spread, gamma.round(5).tolist())),
        "alphas": _ALPHAS,
        "quantiles": tail.isf(np.array(_ALPHAS) / 0.1).round(4).tolist(),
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
