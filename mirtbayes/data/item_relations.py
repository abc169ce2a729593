"""Items that have nothing to do with the rest of the test, or that run against it."""

import numpy as np

from mirtbayes.data.errors import listed
from mirtbayes.data.responses import Finding, Responses


def doubtful_items(responses: Responses) -> list[Finding]:
    correlations = _with_the_rest(responses)
    chance = np.maximum(0.03, 2 / np.sqrt(responses.answered / responses.person_weight))
    doubts = {
        "Unrelated to the rest, so perhaps not an item (leave it out with --drop)": np.abs(correlations) < chance,
        "Runs against the rest, so perhaps reversed or miskeyed": correlations <= -chance,
    }
    findings = []
    for doubt, flags in doubts.items():
        if found := {responses.items[item]: correlations[item] for item in np.flatnonzero(flags)}:
            described = listed((f"{item} (r = {r:.2f})" for item, r in found.items()), 12)
            findings.append(Finding("unrelated", listed(found, 12), f"{doubt}: {described}."))
    return findings


def _with_the_rest(responses: Responses) -> np.ndarray:
    """Each item's correlation with the sum of the others."""
    cells, together = responses.cells, np.maximum(responses.seen_together, 1e-9)
    sums = cells.sum_by_item(responses.cell_pairs * cells.category_of_cell[:, None], axis=0)
    means = cells.sum_by_item(sums) / together
    covariance = cells.sum_by_item(sums * cells.category_of_cell) / together - means * means.T
    overlap, variance = together / responses.answered[:, None], np.diag(covariance)
    product = overlap @ covariance
    total_variance = (overlap * (product + (1 - overlap) * variance)).sum(axis=1)
    rest_variance = np.maximum(total_variance - 2 * np.diag(product) + variance, 1e-12)
    return (np.diag(product) - variance) / np.sqrt(variance * rest_variance)
