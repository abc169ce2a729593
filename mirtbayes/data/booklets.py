"""Finding the booklets of a test from which items each person answered."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mirtbayes.data.background import Background
from mirtbayes.data.responses import Responses

MAX_BOOKLETS = 40
MIN_PERSONS = 30

_SAMPLE = 10_000  # persons among whom the booklets are sought
_MAX_TRIES = 150
_NEIGHBOURS = 15
_IN_BOOKLET = 1 / 3  # an item is in a booklet if this share of its persons answered it
_MOSTLY = 0.7  # the share of a booklet that is still answered after omits
_MUST_FIT = 0.8  # the share of persons who must keep within a booklet, for the design to be one of booklets
_MUST_SIT = 0.25  # and the share who must also have answered most of it
_LEAST_ITEMS = 3
_LEAST_GAP = 0.25  # the share of its items by which a booklet must exceed one that it contains
_SHARP_END = 3  # the persons who stop with the shorter of the two, for each who goes a little further
# What counts against a person's having sat a booklet: an answer outside it, an omit, an item after their last answer.
_COST_OUTSIDE, _COST_OMITTED, _COST_UNREACHED = 20, 4, 1
_BLOCK = 16_384


def find_booklets(responses: Responses) -> Background | None:
    """The persons grouped by the items that they were given, or None if the test doesn't come in booklets.

    Omits and unreached items only take answers away, so a booklet is a set of items that many persons keep within
    and mostly answer. Those who belong to none join the nearest.
    """
    if responses.values.min() >= 0:
        return None
    sample = _Answered.of(responses.sample(_SAMPLE, np.random.default_rng(0)).observed)
    booklets = _without_unfinished(_candidates(sample), sample)
    if len(booklets) < 2 or not _describe_the_design(booklets, sample):
        return None

    everyone = _Answered.of(responses.observed)
    persons = responses.weights if responses.weight_kind == "frequency" else responses.weights > 0
    booklets.sort(key=lambda items: np.flatnonzero(items).tolist())
    nearest = everyone.nearest(booklets)
    sizes = np.bincount(nearest, persons, len(booklets))
    largest = np.argsort(-sizes, kind="stable")[:MAX_BOOKLETS]
    kept = np.sort(largest[sizes[largest] >= MIN_PERSONS])
    if len(kept) < 2:
        return None
    if len(kept) < len(booklets):
        nearest = everyone.nearest([booklets[number] for number in kept])
    items = np.array(responses.items)
    members = {str(number): tuple(items[booklets[place]].tolist()) for number, place in enumerate(kept, 1)}
    return replace(Background.of_groups(nearest, tuple(members), "booklet"), booklets=members)


def nearest_booklets(responses: Responses, booklets: Sequence[Sequence[str]]) -> np.ndarray:
    """Each person's place among booklets that are known."""
    return _Answered.of(responses.observed).nearest([np.isin(responses.items, items) for items in booklets])


@dataclass(frozen=True, eq=False)
class _Answered:
    """Which items each person answered. A set of items is a boolean vector."""

    observed: np.ndarray
    bits: np.ndarray  # [word, person], 64 items to a word
    counts: np.ndarray

    @classmethod
    def of(cls, observed: np.ndarray) -> Self:
        bits = _as_bits(observed)
        return cls(observed, bits, np.bitwise_count(bits).sum(axis=0, dtype=np.int32))

    def within(self, items: np.ndarray, persons: slice = slice(None)) -> np.ndarray:
        """How many of the items each person answered."""
        return np.bitwise_count(self.bits[:, persons] & _as_bits(items[None])).sum(axis=0, dtype=np.int32)

    def keep_within(self, items: np.ndarray) -> np.ndarray:
        return self.counts - self.within(items) <= _slack(items)

    def sat(self, items: np.ndarray) -> np.ndarray:
        """Who keeps within the items, and answered most of them."""
        return self.keep_within(items) & (self.counts >= _MOSTLY * items.sum())

    def common_items(self, persons: np.ndarray) -> np.ndarray:
        return self.observed[persons].sum(axis=0) > _IN_BOOKLET * len(persons)

    def nearest(self, booklets: list[np.ndarray]) -> np.ndarray:
        nearest = np.empty(len(self.counts), int)
        up_to = np.cumsum(booklets, axis=1, dtype=np.int32)
        for first in range(0, len(nearest), _BLOCK):
            persons = slice(first, first + _BLOCK)
            within = np.array([self.within(items, persons) for items in booklets])
            reached = up_to[:, -1 - self.observed[persons, ::-1].argmax(axis=1)]
            outside, omitted, unreached = self.counts[persons] - within, reached - within, up_to[:, -1:] - reached
            cost = _COST_OUTSIDE * outside + _COST_OMITTED * omitted + _COST_UNREACHED * unreached
            nearest[persons] = cost.argmin(axis=0)
        return nearest


def _as_bits(flags: np.ndarray) -> np.ndarray:
    packed = np.zeros((len(flags), -(-flags.shape[1] // 64) * 8), np.uint8)
    packed[:, : -(-flags.shape[1] // 8)] = np.packbits(flags, axis=1)
    return np.ascontiguousarray(packed.view(np.uint64).T)


def _slack(items: np.ndarray) -> int:
    """How many answers may lie outside a booklet: about one in twenty."""
    return round(items.sum() / 20)


def _candidates(sample: _Answered) -> list[np.ndarray]:
    """Each starts from whoever has the most answers among those not yet placed, as they omitted least."""
    unplaced, found = sample.counts > 0, []
    for _ in range(_MAX_TRIES):
        rows = np.flatnonzero(unplaced)
        if len(rows) < _NEIGHBOURS:
            break
        fullest = sample.observed[rows[sample.counts[rows].argmax()]]
        distances = (sample.counts - 2 * sample.within(fullest))[rows]
        neighbours = rows[np.argpartition(distances, _NEIGHBOURS - 1)[:_NEIGHBOURS]]
        items = sample.common_items(neighbours)
        # Neighbours share omits by chance, and the others who sat the booklet fill those in.
        items |= sample.common_items(np.flatnonzero(sample.sat(items)))
        members = sample.sat(items)
        if items.sum() >= _LEAST_ITEMS and (members & unplaced).sum() >= _NEIGHBOURS:
            found.append(items)
        unplaced[members] = unplaced[neighbours] = False
    return found


def _without_unfinished(candidates: list[np.ndarray], sample: _Answered) -> list[np.ndarray]:
    booklets: list[np.ndarray] = []
    for items in sorted(candidates, key=np.count_nonzero, reverse=True):
        containing = [longer for longer in booklets if (items & ~longer).sum() <= _slack(longer)]
        if all(_is_a_shorter_booklet(items, longer, sample) for longer in containing):
            booklets.append(items)
    return booklets


def _is_a_shorter_booklet(items: np.ndarray, longer: np.ndarray, sample: _Answered) -> bool:
    """As opposed to the longer one left unfinished, where persons stop at all sorts of places."""
    gap = longer & ~items
    if gap.sum() < _LEAST_GAP * longer.sum():
        return False
    into_gap = sample.within(gap)
    stop_there = sample.sat(items) & (into_gap == 0)
    go_further = sample.keep_within(longer) & (into_gap > 0) & (into_gap <= gap.sum() / 2)
    return bool(stop_there.sum() > _SHARP_END * go_further.sum())


def _describe_the_design(booklets: list[np.ndarray], sample: _Answered) -> bool:
    """In an adaptive test, or where answers are missing at random, only a few sets of items recur."""
    keep_within = np.any([sample.keep_within(items) for items in booklets], axis=0)
    sat = np.any([sample.sat(items) for items in booklets], axis=0)
    present = sample.counts > 0
    return bool(keep_within[present].mean() >= _MUST_FIT and sat[present].mean() >= _MUST_SIT)
