"""Setting aside what a model can't use, and pointing out what looks wrong."""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.responses import Finding, Responses

_SURE_DUPLICATE = 5  # persons on each side, so that two items don't agree by chance


def screen(responses: Responses) -> Responses:
    """Without items that are constant or copies, and without persons who answered nothing."""
    person = 1.0 if responses.weight_kind == "frequency" else responses.weights.mean()
    counts, items = responses.pair_counts / person, np.array(responses.items)
    n_wrong, n_right = np.diag(counts[0, 0]), np.diag(counts[1, 1])
    findings = []
    for flags, why in (
        ((n_wrong == 0) & (n_right == 0), "nobody answered"),
        ((n_wrong == 0) & (n_right > 0), "everyone got right"),
        ((n_wrong > 0) & (n_right == 0), "everyone got wrong"),
    ):
        if flags.any():
            names = listed(items[flags], 40)
            findings.append(Finding("set aside", names, f"Set aside, without variance, as {why}: {names}."))
    kept = (n_wrong > 0) & (n_right > 0)

    # A copy would pass for a dimension of its own.
    together, answered = counts.sum(axis=(0, 1)), n_wrong + n_right
    for word, one, other in ("repeats", counts[0, 0], counts[1, 1]), ("mirrors", counts[0, 1], counts[1, 0]):
        same = np.isclose(one + other, np.maximum.outer(answered, answered), rtol=1e-9) & (together > 0)
        for first, second in np.argwhere(np.triu(same & (np.minimum(one, other) >= _SURE_DUPLICATE), 1)):
            if kept[first] and kept[second]:
                kept[second] = False
                message = f"Set aside as a duplicate: {items[second]} {word} {items[first]} for every person."
                findings.append(Finding("duplicate", str(items[second]), message))
    if kept.sum() < 2:
        causes = " ".join(finding.message for finding in findings)
        raise DataError(
            f"Only {kept.sum()} item(s) have variance, which is too few. Add items or persons. {causes}".strip()
        )

    screened = responses if kept.all() else responses.take(items=kept)
    present = (screened.values.max(axis=1) >= 0) & (screened.weights > 0)
    if not present.all():
        labels = listed(screened.persons[~present], 5)
        findings.append(
            Finding("persons", labels, f"Set aside {(~present).sum():,} row(s) with no answer or no weight: {labels}.")
        )
        screened = screened.take(present)
    findings += _unrelated(counts[:, :, kept][:, :, :, kept], items[kept])
    return replace(screened, findings=tuple(dict.fromkeys(responses.findings + tuple(findings))))


def _unrelated(counts: np.ndarray, items: np.ndarray) -> list[Finding]:
    """From each item's correlation with the sum of the others."""
    together = np.maximum(counts.sum(axis=(0, 1)), 1e-9)
    covariance = (counts[0, 0] * counts[1, 1] - counts[0, 1] * counts[1, 0]) / together**2
    variance, n = np.diag(covariance), np.diag(together)
    overlap = together / n[:, None]  # of an item's persons, the share who saw each other item
    with_rest = (covariance * overlap).sum(axis=1) - variance
    rest_variance = ((overlap @ covariance) * overlap).sum(axis=1) - 2 * with_rest - variance
    rest_variance += (overlap * (1 - overlap)) @ variance
    correlation = with_rest / np.sqrt(variance * np.maximum(rest_variance, 1e-12))
    doubt = np.maximum(0.03, 2 / np.sqrt(n))
    findings = []
    for flags, what in (
        (np.abs(correlation) < doubt, "Unrelated to the rest, so perhaps not an item (leave it out with --drop)"),
        (correlation <= -doubt, "Runs against the rest, so perhaps reversed or miskeyed"),
    ):
        if flags.any():
            described = listed((f"{item} (r = {r:.2f})" for item, r in zip(items[flags], correlation[flags])), 12)
            findings.append(Finding("unrelated", listed(items[flags], 12), f"{what}: {described}."))
    return findings


def require_linked(responses: Responses) -> None:
    if responses.values.min() >= 0:
        return
    n_groups, group = connected_components(responses.pair_counts.sum(axis=(0, 1)) > 0)
    if n_groups > 1:
        firsts = listed(responses.items[np.argmax(group == number)] for number in range(n_groups))
        raise DataError(
            f"The items fall into {n_groups} booklets with no item or person in common (beginning with {firsts}), "
            "so the data can't say whether they measure the same thing. Assess each with items= (--items)."
        )
