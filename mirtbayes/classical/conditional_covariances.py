"""Each pair's covariance among persons with the same score on the test (Zhang and Stout, 1999).

Given the total it is biased down, and given the total of the other items it is biased up, so the two are averaged.
"""

from functools import lru_cache

import numpy as np


def conditional_covariances(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[item, item], from categories with -1 for a gap. NaN on the diagonal, and for pairs never seen together."""
    highest = values.max(axis=0)
    order = np.argsort(-highest, kind="stable")  # so the items that have a category come first
    values = values[:, order]
    n_with = [int((highest >= category).sum()) for category in range(highest.max() + 1)]
    starts, totals = np.cumsum([0, *n_with]), _totals(values, weights)
    most_of_a_pair, n_items = 2 * (len(n_with) - 1), len(order)

    @lru_cache(maxsize=most_of_a_pair + 1)
    def cross_table(total: int) -> np.ndarray | None:
        """Of the persons with that total. Its rows and columns are all the items' category 0, then 1, and so on."""
        (persons,) = np.nonzero(totals == total)
        if len(persons) == 0:
            return None
        answers = values[persons]
        flags = np.hstack([answers[:, :count] == category for category, count in enumerate(n_with)])
        weighted = (flags * np.sqrt(weights[persons, None])).astype(np.float32)
        return weighted.T @ weighted

    def within(score: int, without_the_pair: bool) -> tuple[np.ndarray, np.ndarray]:
        """The sums of products about the means of those with that score, and their weight."""
        counts, sums, products = np.zeros((3, n_items, n_items), np.float32)
        for own, other in np.ndindex(len(n_with), len(n_with)):
            if (table := cross_table(score + without_the_pair * (own + other))) is None:
                continue
            block = table[starts[own] : starts[own + 1], starts[other] : starts[other + 1]]
            pairs = slice(n_with[own]), slice(n_with[other])
            counts[pairs] += block
            if own:
                sums[pairs] += own * block
            if own and other:
                products[pairs] += own * other * block
        return products - sums * sums.T / np.maximum(counts, 1e-30), counts

    both, together = np.zeros((2, n_items, n_items))
    for score in range(totals.min() - most_of_a_pair, totals.max() + 1):
        for without_the_pair in False, True:
            products, counts = within(score, without_the_pair)
            both += products
            together += counts
    together[np.eye(n_items, dtype=bool) | (together == 0)] = np.nan
    return (both / together)[np.ix_(order.argsort(), order.argsort())]


def _totals(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A gap counts as its item's mean, which lines up easy booklets with hard ones."""
    points, gaps = np.maximum(values, 0), values < 0
    means = np.einsum("p,pi->i", weights, points) / np.maximum(np.einsum("p,pi->i", weights, ~gaps), 1e-300)
    return points.sum(axis=1, dtype=int) + np.rint(np.einsum("pi,i->p", gaps, means)).astype(int)
