"""Items that run against the rest of the test, or have nothing to do with it. Both are named only on evidence."""

import numpy as np
from scipy import linalg, special
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from mirtbayes.data.errors import listed
from mirtbayes.data.item_correlations import ItemCorrelations
from mirtbayes.data.responses import Finding, Responses

_LEVEL = 0.01  # the chance of any false finding in a family of tests
_NEGLIGIBLE = 0.05  # a correlation that says nothing, however many persons there are
_SAME_SCALE = 0.4  # the least mean cosine between two sets of items that form one scale
_LEAST_USEFUL = 0.25  # a biserial correlation: an item is called unrelated only if it is shown to be under this


def relations(
    responses: Responses, correlations: ItemCorrelations, n_tested: int
) -> tuple[dict[int, float], list[int]]:
    """The reversed items with their correlations, and the unrelated ones. These are some of `n_tested` items."""
    against = _reversed_items(responses, correlations, n_tested)
    return against, [item for item in _unrelated_items(responses, correlations) if item not in against]


def doubtful_items(responses: Responses, against: dict[int, float], unrelated: list[int]) -> list[Finding]:
    findings = []
    if against:
        names = listed((responses.items[item] for item in against), 20)
        described = listed((f"{responses.items[item]} (r = {r:.2f})" for item, r in against.items()), 20)
        message = (
            f"Running against the other items of their scale: {described}. Turn round those that are worded or "
            "scored the other way, with reverse= (--reverse), before taking a total."
        )
        if responses.right_or_wrong[list(against)].any():
            message += " A column that is miskeyed, or is no item, can look the same."
        findings.append(Finding("reversed", names, message))
    if unrelated:
        names = listed((responses.items[item] for item in unrelated), 12)
        message = f"Unrelated to the rest, so perhaps faulty or not an item (leave it out with --drop): {names}."
        findings.append(Finding("unrelated", names, message))
    return findings


def _beyond_chance(n_persons: np.ndarray, n_tests: int) -> np.ndarray:
    """The least correlation that counts, by Bonferroni's one-sided test."""
    return np.maximum(-special.ndtri(_LEVEL / n_tests) / np.sqrt(np.maximum(n_persons, 1)), _NEGLIGIBLE)


def _reversed_items(responses: Responses, correlations: ItemCorrelations, n_tested: int) -> dict[int, float]:
    """Each reversed item's number, and its correlation with the sum of those that it runs against."""
    if not (correlations.matrix * np.sqrt(correlations.together) < -1).any():
        return {}  # as in most tests of ability
    least = _beyond_chance(responses.answered, n_tested)
    found = {}
    for signs in _scales(responses, correlations):
        # An item takes a side only if it clearly goes with the rest, once they all point one way.
        signs[signs * correlations.with_sums(signs[:, None])[:, 0] < least] = 0
        if not signs.any():
            continue
        # The larger side is the right way round. On a tie, the side that comes first is.
        forward = signs == (np.sign(signs.sum()) or signs[signs != 0][0])
        with_forward = correlations.with_sums(forward[:, None].astype(float))[:, 0]
        for item in np.flatnonzero((signs != 0) & ~forward & (with_forward < -least)).tolist():
            found[item] = float(with_forward[item])
    return dict(sorted(found.items()))


def _scales(responses: Responses, correlations: ItemCorrelations) -> list[np.ndarray]:
    """For each set of items that measure much the same thing: 1 or -1 by an item's direction, and 0 for the others.

    A scale that is unrelated or mildly opposed to the rest is not reversed, so each is judged alone.
    """
    matrix = correlations.matrix * np.sqrt(correlations.overlap * correlations.overlap.T)
    noise = (1 + np.sqrt(responses.n_items / responses.size)) ** 2  # the largest eigenvalue of independent items
    sizes, axes = linalg.eigh(matrix, subset_by_value=(noise, np.inf))
    if len(sizes) == 0:
        return []
    loadings = axes * np.sqrt(sizes)
    directions = loadings / (np.linalg.norm(loadings, axis=1, keepdims=True) + 1e-12)
    distances = squareform(np.maximum(1 - np.abs(directions @ directions.T), 0), checks=False)
    labels = hierarchy.fcluster(hierarchy.linkage(distances, "average"), 1 - _SAME_SCALE, "distance")
    scales = []
    for label in np.unique(labels):
        members = labels == label
        main_axis = np.linalg.svd(loadings[members], full_matrices=False).Vh[0]
        scales.append(np.sign(loadings @ main_axis) * members)
    return scales


def _unrelated_items(responses: Responses, correlations: ItemCorrelations) -> list[int]:
    """Items that are shown to go with no dimension, however small.

    Each item stands for its own dimension, by the sum of all the items weighted by their correlations with it.
    """
    others = ~np.eye(responses.n_items, dtype=bool)
    least_pair = _beyond_chance(correlations.together, correlations.matrix.size)
    suspects = ~((np.abs(correlations.matrix) >= least_pair) & others).any(axis=1)
    if not suspects.any():
        return []
    with_dimensions = np.abs(correlations.with_sums(correlations.overlap.T * correlations.matrix))
    strongest = np.where(others & (correlations.together > 0), with_dimensions, 0).max(axis=1)
    suspects &= strongest < _beyond_chance(responses.answered, responses.n_items)
    attenuation = _attenuation(responses)
    upper_limit = (strongest + 2 / np.sqrt(responses.answered)) / attenuation
    # In a test of weak items, an item must also be weaker than most.
    useful = min(_LEAST_USEFUL, np.median(strongest / attenuation))
    return np.flatnonzero(suspects & (upper_limit < useful)).tolist()


def _attenuation(responses: Responses) -> np.ndarray:
    """Each item's correlation with a normal variable that it cuts up. It is low for a very easy or hard item."""
    cells, passing = responses.cells, responses.passing_shares
    densities = np.exp(-(special.ndtri(passing) ** 2) / 2) / np.sqrt(2 * np.pi)
    variance = cells.sum_steps((2 * cells.number_of_step - 1) * passing) - cells.sum_steps(passing) ** 2
    return cells.sum_steps(densities) / np.sqrt(variance)
