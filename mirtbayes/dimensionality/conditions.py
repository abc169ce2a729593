"""The features of a test and its k-dimensional fit from which the bounds are regressed."""

import numpy as np

from mirtbayes.classical.rotation import find_rotation, to_loadings
from mirtbayes.data.limits import MAX_PAIRED_ITEMS
from mirtbayes.data.responses import Responses
from mirtbayes.families.curves import NORMAL_METRIC, LinearCurves
from mirtbayes.inference.model.specification import Specification
from mirtbayes.likelihood.precision import posterior_precision


def conditions(spec: Specification, curves: LinearCurves) -> dict[str, float]:
    responses, broad = spec.responses, curves.within_groups.without_testlets()
    cells = responses.cells
    precision = posterior_precision(broad, spec.patterns.response_rate)
    correct = responses.proportion_correct
    not_modal = responses.answered - np.maximum.reduceat(responses.cell_counts, cells.offsets[:-1])
    return {
        "items": responses.n_items,
        "persons": responses.size,
        "dims": broad.n_dims,
        "discrimination": float(np.linalg.norm(broad.slopes, axis=1).mean()),
        "intercept_spread": float((cells.sum_steps(broad.step_logits) / (cells.n_categories - 1)).std()),
        "mean_guessing": float(curves.guessing.mean()),
        "estimated": int(spec.estimates_guessing),
        "missing_share": responses.missing_share,
        "weakest_information": float(np.linalg.eigvalsh(precision)[0] - 1),
        # An item with few of its rarer answer adds less than its share to the gain of a spare dimension.
        "thin_share": float(np.mean(1 / (1 + not_modal / 20))),
        "item_variance": float(np.mean(correct * (1 - correct))),
        "mean_categories": float(cells.n_categories.mean()),
        "testlet_share": sum(map(len, spec.testlets.positions)) / responses.n_items,
        "longest_testlet": max(map(len, spec.testlets.positions), default=0),
        "items_times_dimensions": responses.n_items * broad.n_dims,
        **_population(spec),
        **_sampling(responses),
    }


def _population(spec: Specification) -> dict[str, float]:
    """A spare dimension also gains from chance differences in an item's difficulty between groups."""
    if (sample := spec.composition) is None:
        return {"groups": 1, "covariates": 0, "item_contrasts": 0.0}
    n_groups, n_terms = sample.group_covariates.shape
    groups_by_item = (sample.answerers[:, :n_groups] > 0).sum(axis=1)
    return {"groups": n_groups, "covariates": n_terms, "item_contrasts": float(groups_by_item.mean() - 1 + n_terms)}


def _sampling(responses: Responses) -> dict[str, float]:
    """A spare dimension gains from pairs of items, each through the persons who saw both."""
    n_items, is_weighted = responses.n_items, responses.weight_kind == "sampling"
    together = np.array([responses.size])
    if not responses.observed.all():
        some = responses if n_items <= MAX_PAIRED_ITEMS else responses.take(items=slice(None, None, n_items // 500))
        together = some.seen_together[~np.eye(some.n_items, dtype=bool)]
    pair_persons = together @ together / together.sum()
    partners = (n_items - 1) * together.mean() / pair_persons
    # What one person's answers add to the residual correlations, against the noise from everyone's.
    crowding = n_items * (1 - responses.missing_share) / np.sqrt(partners * pair_persons)
    return {
        "least_overlap": float(together.min() / responses.size),
        "partner_items": float(partners),  # that an item is seen with, counted as Kish counts persons
        "crowding": float(crowding),
        "weighted": int(is_weighted),
        # When this is large, a spare dimension gains most by fitting the heaviest person alone.
        "weight_leverage": float(max(responses.weights.max() - 1, 0) * crowding) if is_weighted else 0.0,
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
