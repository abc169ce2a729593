"""When an item counts as different in a group. Arrays are [group, item]."""

import numpy as np

# Together they name about 4 sound items in 100, however many groups there are.
PLACE_ALPHA, SHAPE_ALPHA = 0.035, 0.005
LEAST_LOGITS = 0.25
_MOST_BINARY_INFORMATION = 0.25


def adjusted(p: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """By Bonferroni, for the groups that saw the item. Two groups make only one comparison."""
    n_groups = seen.sum(axis=0)
    return np.minimum(p * np.where(n_groups > 2, n_groups, 1), 1)


def is_sizeable(logits: np.ndarray, information: np.ndarray) -> np.ndarray:
    """A logit means more on an item that tells more than a right-or-wrong one can."""
    return np.abs(logits) * np.sqrt(np.maximum(information / _MOST_BINARY_INFORMATION, 1)) >= LEAST_LOGITS


def is_sizeable_in_shares(cohens_w: np.ndarray) -> np.ndarray:
    """For the categories' shares: what the least logits do to a right-or-wrong item that half pass."""
    return cohens_w >= LEAST_LOGITS * np.sqrt(_MOST_BINARY_INFORMATION)


def comparable(alike: np.ndarray) -> np.ndarray:
    """Where a group can be set against others that are `alike`. Of just two, the first is the standard."""
    n_alike, is_first = alike.sum(axis=0), alike.cumsum(axis=0) == 1
    return alike & ((n_alike > 2) | ~is_first)


def can_spare(alike: np.ndarray, seen: np.ndarray, same_score: np.ndarray) -> np.ndarray:
    """How many more items of each one's score may count as different, as a scale must rest on at least half.

    `same_score` is [item, item].
    """
    n_alike, n_common = ((each & (each.sum(axis=0) > 1)).astype(int) @ same_score for each in (alike, seen))
    return n_alike - (n_common + 1) // 2
