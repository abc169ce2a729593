"""The features of a test and its k-dimensional fit from which the bounds are regressed."""

import numpy as np

from mirtbayes.classical.rotation import find_rotation, to_loadings
from mirtbayes.families.curves import NORMAL_METRIC, LinearCurves
from mirtbayes.inference.model.specification import Specification
from mirtbayes.likelihood.precision import posterior_precision


def conditions(spec: Specification, curves: LinearCurves) -> dict[str, float]:
    responses, curves = spec.responses, curves.without_testlets()
    slopes = curves.slopes
    discrimination = np.linalg.norm(slopes, axis=1)
    precision = posterior_precision(curves, spec.patterns.response_rate)
    correct = responses.proportion_correct
    not_modal = responses.answered - np.maximum.reduceat(responses.cell_counts, responses.cells.offsets[:-1])
    return {
        "items": responses.n_items,
        "persons": responses.size,
        "dims": slopes.shape[1],
        "discrimination": float(discrimination.mean()),
        "intercept_spread": float(curves.step_logits.std()),
        "mean_guessing": float(curves.guessing.mean()),
        "estimated": int(spec.estimates_guessing),
        "missing_share": responses.missing_share,
        "weakest_information": float(np.linalg.eigvalsh(precision)[0] - 1),
        # An item with few of its rarer answer adds less than its share to the gain of a spare dimension.
        "thin_share": float(np.mean(1 / (1 + not_modal / 20))),
        "item_variance": float(np.mean(correct * (1 - correct))),
    }


def kao_predictors(slopes: np.ndarray, intercepts: np.ndarray) -> dict[str, float]:
    """Kao's EA, ED, ES and PI, in the normal-ogive metric and promax axes."""
    n_dims = slopes.shape[1]
    rotation = find_rotation(to_loadings(slopes), "promax")
    pattern = slopes @ np.linalg.inv(rotation) / NORMAL_METRIC
    eigenvalues = np.linalg.eigvalsh(rotation @ rotation.T)
    shares = np.bincount(np.abs(pattern).argmax(axis=1), minlength=n_dims) / len(slopes)
    found = {"ED": intercepts.std() / NORMAL_METRIC, "ES": np.ptp(eigenvalues) / max(n_dims - 1, 1)}
    for axis in range(n_dims):
        found |= {f"EA{axis + 1}": pattern[:, axis].mean(), f"PI{axis + 1}": shares[axis]}
    return {name: float(value) for name, value in found.items()}
