"""Bounds predicted by regression, from the coefficients that `mirtbayes calibrate` writes.

There are two calibrations. The first is for plain tests: right-or-wrong items without testlets, booklets or weights,
in the ranges that it names. The wide one corrects the first's location and spread for all the other tests it covers.
"""

import json
import math
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from mirtbayes.data.responses import Responses
from mirtbayes.likelihood.tuning import FEWEST_TO_OUTWEIGH, ITEMS_TO_OUTWEIGH

MOST_PERSONS = 20_000  # in the first calibration
MOST_WIDE_PERSONS = 100_000  # larger samples are given this one's bound
_MOST_WIDENING = 8  # a bound that is vaguer than this would hide real dimensions
LEAST_OVERLAP = 0.15  # the share of persons who saw the rarest pair; booklets have less
_PLAIN_KIND = {
    "mean_categories": (2, 2),
    "testlet_share": (0, 0),
    "weighted": (0, 0),
    "groups": (1, 1),
    "covariates": (0, 0),
    "least_overlap": (LEAST_OVERLAP, np.inf),
}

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


def spread_terms(features: Mapping[str, Any]) -> dict[str, Any]:
    return terms(features) | {"log_df": np.log(features["items"] - features["dims"])}


def wide_terms(features: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """The wide calibration's regressors. Each is a product, such as "long*thin", of these and the plain `terms`."""
    df = features["items"] - features["dims"]
    size = np.minimum(features["persons"], MOST_WIDE_PERSONS) * (1 - features["missing_share"])
    group_parameters = (features["groups"] - 1) * (features["dims"] + 2) + features["covariates"]
    has_few_persons = features["items"] > np.maximum(FEWEST_TO_OUTWEIGH, ITEMS_TO_OUTWEIGH * features["persons"])
    is_rescaled = has_few_persons & (group_parameters == 0)
    factors = terms(features) | {
        # Many categories and many persons show the curves' shape, and a spare dimension gains from any misfit in it.
        "ordered": 1 - 2 / features["mean_categories"],
        "large": np.sqrt(size / MOST_PERSONS),
        "few_persons": np.sqrt(30 / size),
        "long": np.log(np.maximum(features["items"] / 100, 1)),
        "standardised": is_rescaled * np.log1p(features["items"] / features["persons"]),
        "crowding": np.log1p(features["crowding"] ** 2),
        "few_partners": features["partner_items"] ** -0.5 - (features["items"] - 1) ** -0.5,
        "leverage": np.log1p(features["weight_leverage"] ** 2),
        "group_parameters": np.cbrt(1 + group_parameters / (1.7 * df)) - 1,  # an item's slope gains about 1.7
        "root_contrasts": np.sqrt(features["item_contrasts"] / (df + features["item_contrasts"])),
    }
    return {name: math.prod(factors[factor] for factor in name.split("*")) for name in names}


def _predicted(found: Mapping[str, Any], model: Mapping[str, Any]) -> tuple[Any, Any]:
    location, log_spread = (
        sum(weight * found[name] for name, weight in model[part].items()) for part in ("location", "log_spread")
    )
    return location, np.exp(log_spread)


def location_and_spread(features: Mapping[str, Any], model: Mapping[str, Any]) -> tuple[Any, Any]:
    return _predicted(spread_terms(features), model)


def _quantile(model: Mapping[str, Any], alpha: float) -> float:
    return float(np.interp(-np.log(alpha), -np.log(model["alphas"]), model["quantiles"]))


def _wide_correction(features: Mapping[str, Any]) -> tuple[Any, Any]:
    """What is added to the plain calibration's location, and what multiplies its spread."""
    wide = coefficients()["wide"]
    return _predicted(wide_terms(features, [*wide["location"], *wide["log_spread"]]), wide)


def null_cut(features: Mapping[str, Any], alpha: float) -> Any:
    """The upper `alpha` quantile of the G² difference when the k dimensions are all there is."""
    plain, wide = coefficients()["null"], coefficients()["wide"]
    location, spread = location_and_spread(features, plain)
    shift, widening = _wide_correction(features)
    root = np.where(
        is_plain(features),
        location + _quantile(plain, alpha) * spread,
        location + shift + _quantile(wide, alpha) * spread * widening,
    )
    return root**3 * (features["items"] - features["dims"])


def rough_cut(df: int) -> float:
    """From the null's usual mean and spread, for `df` further parameters."""
    return float(1.9 * df + 3.5 * np.sqrt(df) + 5)


def within(features: Mapping[str, Any], ranges: Mapping[str, Any]) -> dict[str, Any]:
    """Whether each feature is in its range."""
    capped = {name: features[name] for name in ranges} | {"persons": np.minimum(features["persons"], MOST_WIDE_PERSONS)}
    return {name: (low <= capped[name]) & (capped[name] <= high) for name, (low, high) in ranges.items()}


def is_plain(features: Mapping[str, Any]) -> Any:
    return np.all(list(within(features, coefficients()["null"]["ranges"] | _PLAIN_KIND).values()), axis=0)


def is_covered(features: Mapping[str, Any]) -> Any:
    is_within = np.all(list(within(features, coefficients()["wide"]["ranges"]).values()), axis=0)
    return is_plain(features) | (is_within & (_wide_correction(features)[1] <= _MOST_WIDENING))


def out_of_range(responses: Responses, features: Mapping[str, float], alpha: float) -> str:
    """What about this test neither calibration covers, or nothing."""
    if not is_covered(features):
        for name, holds in within(features, coefficients()["wide"]["ranges"]).items():
            if not holds:
                return f"{name.replace('_', ' ')} = {features[name]:.4g}"
        return "such weights or categories in a sample of this size"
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
