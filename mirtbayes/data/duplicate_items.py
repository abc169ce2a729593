"""Items that copy another. Left in, each would pass for a dimension."""

import numpy as np

from mirtbayes.data.responses import Finding, Responses

_SURE_DUPLICATE = 5  # persons outside the commonest category, so that two items don't agree by chance


def duplicate_items(responses: Responses) -> dict[int, Finding]:
    """The later of two items that the same persons answered, and all alike or all in mirror image.

    The keys are the numbers of the items to set aside. Every category must be in use.
    """
    cells, items = responses.cells, responses.items
    commonest = np.maximum.reduceat(responses.cell_counts, cells.offsets[:-1])
    needed = max(_SURE_DUPLICATE, np.log(len(items) ** 2 / 2))  # among more pairs, chance goes further
    telling = (responses.answered - commonest) / responses.person_weight >= needed
    # Two items' first categories, or one's first and the other's last, must hold the same persons.
    lowest, highest = cells.offsets[:-1], cells.offsets[1:] - 1
    found: dict[int, Finding] = {}
    for word, direction, ends in ("repeats", 1, lowest), ("mirrors", -1, highest):
        larger = np.maximum.outer(responses.cell_counts[lowest], responses.cell_counts[ends])
        candidates = telling & (responses.cell_pairs[np.ix_(lowest, ends)] >= larger * (1 - 1e-9))
        for first, second in np.argwhere(np.triu(candidates, 1)).tolist():
            if first in found or second in found:
                continue
            table = responses.cell_pairs[np.ix_(cells.item_of_cell == first, cells.item_of_cell == second)]
            if np.trace(table[:, ::direction]) >= responses.answered[[first, second]].max() * (1 - 1e-9):
                message = f"Set aside as a duplicate: {items[second]} {word} {items[first]} for every person."
                found[second] = Finding("duplicate", items[second], message)
    return found
