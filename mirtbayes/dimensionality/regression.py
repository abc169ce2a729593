"""Bounds predicted by regression, from the coefficients that `mirtbayes calibrate` writes."""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from mirtbayes.data.responses import Responses

MOST_PERSONS = 20_000  # larger samples are given this one's bound
_LEAST_OVERLAP = 0.15  # the share of persons who saw the rarest pair; booklets have less

# Equations 41 to 43 of Kao (2007).
KAO_FORMS = {
    1: "S T ED EA1 EA1*S EA1*T EA1*ED EA1*S*T",
    2: "EA1 EA2 ES PI1 EA1*PI1 EA2*PI2 EA1*ES EA2*ES PI1*ES EA1*PI1*ES EA2*PI2*ES",
    3: "EA1 EA2 EA3 PI1 PI2 EA1*ES EA2*ES EA3*ES EA1*PI1 EA2*PI2 EA3*PI3 PI1*ES PI2*ES PI3*ES "
    "EA1*PI1*ES EA2*PI2*ES EA3*PI3*ES",
}


@cache
def coefficients() -> dict[str, Any]:
    return json.loads(files(__package__).joinpath("coefficients.json").read_text())


def terms(features: Mapping[str, Any]) -> dict[str, Any]:
    """The regressors, for one test or for columns of them. Each stays bounded as tests grow."""
    df = features["items"] - features["dims"]
    short = df**-0.5
    size = np.minimum(features["persons"], MOST_PERSONS) * (1 - features["missing_share"])
    steep = features["discrimination"] / 3
    # How near the weakest fitted dimension is to noise, in which case it has taken the best spare direction.
    faint = 1 / (1 + features["weakest_information"] * np.sqrt(size / features["items"]) / 3) ** 2
    plain = {
        "dims": np.log(features["dims"]),
        "fifth": features["dims"] // 5,  # its alternative, six dimensions, is fitted to a looser tolerance
        "steep": steep,
        "spread": features["intercept_spread"] / 3,
        "guessing": features["mean_guessing"],
        "estimated": features["estimated"],
        "missing": features["missing_share"],
        "thin": features["thin_share"],
        "faint": faint,
        "crowded": np.sqrt(features["items"] / size),
        "misfit": size / MOST_PERSONS * steep**2 / features["dims"] * np.exp(-8 * features["mean_guessing"]),
    }
    return (
        {"one": short**0, "short": short, "short^2": short**2, "short^3": short**3}
        | plain
        | {f"{name}*short": term * short for name, term in plain.items()}
    )


def scaled(g2_diff: Any, features: Mapping[str, Any]) -> Any:
    """What is regressed: near normal, and near 1.2 for any test."""
    return np.cbrt(g2_diff / (features["items"] - features["dims"]))


def location_and_spread(features: Mapping[str, Any], model: Mapping[str, Any]) -> tuple[Any, Any]:
    found = terms(features) | {"log_df": np.log(features["items"] - features["dims"])}
    location, log_spread = (
        sum(weight * found[name] for name, weight in model[part].items()) for part in ("location", "log_spread")
    )
    return location, np.exp(log_spread)


def null_cut(features: Mapping[str, Any], alpha: float) -> Any:
    """The upper `alpha` quantile of the G² difference when the k dimensions are all there is."""
    model = coefficients()["null"]
    location, spread = location_and_spread(features, model)
    z = np.interp(-np.log(alpha), -np.log(model["alphas"]), model["quantiles"])
    return (location + z * spread) ** 3 * (features["items"] - features["dims"])


def out_of_range(responses: Responses, features: Mapping[str, float], alpha: float) -> str:
    """What about this test the calibration doesn't cover, or nothing."""
    if not responses.cells.all_binary:
        return "ordered items"
    for name, (low, high) in coefficients()["null"]["ranges"].items():
        if not low <= (min(features[name], MOST_PERSONS) if name == "persons" else features[name]) <= high:
            return f"{name.replace('_', ' ')} = {features[name]:.3g}"
    if responses.weight_kind == "sampling":
        return "sampling weights"
    if features["missing_share"] > 0 and responses.seen_together.min() < _LEAST_OVERLAP * responses.size:
        return "booklets"
    return "" if 0.001 <= alpha <= 0.1 else f"α = {alpha:g}"


def kao_terms(predictors: Mapping[str, Any], n_dims: int) -> dict[str, Any]:
    products = {
        term: np.prod([predictors[name] for name in term.split("*")], axis=0) for term in KAO_FORMS[n_dims].split()
    }
    return {"one": predictors["EA1"] ** 0} | products


def kao_bound(predictors: Mapping[str, float], n_dims: int) -> float:
    """Kao's own 5% bound: RLR regressed directly, refitted on Kao's designs."""
    model = coefficients()["kao"][str(n_dims)]
    found = kao_terms(predictors, n_dims)
    return float(sum(weight * found[name] for name, weight in model["location"].items()) - 1.645 * model["spread"])
