"""Setting aside what a model can't use, and pointing out what looks wrong."""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.responses import Finding, Responses
from mirtbayes.runtime.compilation import kernel

_SURE_DUPLICATE = 5  # persons on each side, so that two items don't agree by chance
# By whether an item has wrong answers, and right ones.
_CONSTANT = {
    (False, False): "nobody answered",
    (False, True): "everyone got right",
    (True, False): "everyone got wrong",
}
_DOUBTS = (
    "Unrelated to the rest, so perhaps not an item (leave it out with --drop)",
    "Runs against the rest, so perhaps reversed or miskeyed",
)


def screen(responses: Responses) -> Responses:
    """Without items that are constant or copies, and without persons who answered nothing."""
    counts, items = responses.pair_counts, responses.items
    if responses.weight_kind != "frequency":
        counts = counts / responses.weights.mean()
    seen = [(wrong > 0, right > 0) for wrong, right in zip(*responses.tallies.tolist())]
    findings = []
    for answers, why in _CONSTANT.items():
        if answers in seen:
            names = listed([item for item, found in zip(items, seen) if found == answers], 40)
            findings.append(Finding("set aside", names, f"Set aside, without variance, as {why}: {names}."))
    kept = list(map(all, seen))

    # A copy would pass for a dimension of its own.
    for mirrored, first, second in zip(*_copies(counts).nonzero()):
        if kept[first] and kept[second]:
            kept[second], word = False, "mirrors" if mirrored else "repeats"
            message = f"Set aside as a duplicate: {items[second]} {word} {items[first]} for every person."
            findings.append(Finding("duplicate", items[second], message))
    if sum(kept) < 2:
        causes = " ".join(finding.message for finding in findings)
        raise DataError(
            f"Only {sum(kept)} item(s) have variance, which is too few. Add items or persons. {causes}".strip()
        )

    screened = responses
    if not all(kept):
        screened, counts = responses.take(items=np.array(kept)), counts.compress(kept, 2).compress(kept, 3)
    if not (present := _present(screened.values, screened.weights)).all():
        labels = listed(screened.persons[~present], 5)
        findings.append(
            Finding("persons", labels, f"Set aside {(~present).sum():,} row(s) with no answer or no weight: {labels}.")
        )
        screened = screened.take(present)
    findings += _unrelated(counts, screened.items)
    return replace(screened, findings=tuple(dict.fromkeys([*responses.findings, *findings]))) if findings else screened


@kernel
def _copies(counts: np.ndarray) -> np.ndarray:
    """[mirrored, first, second]: whether the second item's answers follow from the first's, for all of either."""
    n_items = counts.shape[2]
    found = np.zeros((2, n_items, n_items), np.bool_)
    for mirrored in range(2):
        for i in range(n_items):
            for j in range(i + 1, n_items):
                one, other = counts[0, mirrored, i, j], counts[1, 1 - mirrored, i, j]
                answered = max(counts[0, 0, i, i] + counts[1, 1, i, i], counts[0, 0, j, j] + counts[1, 1, j, j])
                found[mirrored, i, j] = min(one, other) >= _SURE_DUPLICATE and one + other >= answered * (1 - 1e-9)
    return found


@kernel
def _present(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    present = np.zeros(len(values), np.bool_)
    for person in range(len(values)):
        for item in range(values.shape[1]):
            if values[person, item] >= 0:
                present[person] = weights[person] > 0
                break
    return present


def _unrelated(counts: np.ndarray, items: tuple[str, ...]) -> list[Finding]:
    covariance, overlap = _moments(counts)
    correlations, doubts = _with_the_rest(counts, covariance, overlap, overlap.dot(covariance)).tolist()
    doubted = [(item, r, r <= -doubt) for item, r, doubt in zip(items, correlations, doubts) if r < doubt]
    findings = []
    for runs_against, what in enumerate(_DOUBTS):
        if found := {item: r for item, r, against in doubted if against == runs_against}:
            described = listed((f"{item} (r = {r:.2f})" for item, r in found.items()), 12)
            findings.append(Finding("unrelated", listed(found, 12), f"{what}: {described}."))
    return findings


@kernel
def _moments(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The items' covariances and, of each item's persons, the share who saw each other item."""
    covariance, overlap = np.empty(counts.shape[2:]), np.empty(counts.shape[2:])
    for i in range(len(overlap)):
        for j in range(len(overlap)):
            (a, b), (c, d) = counts[0, :, i, j], counts[1, :, i, j]
            together = max(a + b + c + d, 1e-9)
            covariance[i, j] = (a * d - b * c) / together**2
            overlap[i, j] = together / (counts[0, 0, i, i] + counts[1, 1, i, i])
    return covariance, overlap


@kernel
def _with_the_rest(counts: np.ndarray, covariance: np.ndarray, overlap: np.ndarray, product: np.ndarray) -> np.ndarray:
    """Each item's correlation with the sum of the others, and the size under which that may be chance."""
    found = np.empty((2, len(overlap)))
    for i in range(len(overlap)):
        variance, with_total, total_variance = covariance[i, i], product[i, i], 0.0
        for j in range(len(overlap)):
            total_variance += overlap[i, j] * (product[i, j] + (1 - overlap[i, j]) * covariance[j, j])
        rest_variance = max(total_variance - 2 * with_total + variance, 1e-12)
        found[0, i] = (with_total - variance) / np.sqrt(variance * rest_variance)
        found[1, i] = max(0.03, 2 / np.sqrt(counts[0, 0, i, i] + counts[1, 1, i, i]))
    return found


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
