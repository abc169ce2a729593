"""Responses in the form that the kernels read.

Items are cut into runs: each testlet is one, and the other items go a few at a time. A *fragment* is one way of
answering a run, and a person is a short list of fragments. A kernel works out each fragment's log-probability once
and then needs one addition a fragment, not one an item. Runs that a person never saw are absent, so booklets cost
what they hold.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mirtbayes.data.background import Background
from mirtbayes.data.cells import Cells
from mirtbayes.data.counting import cell_counts, distinct_rows
from mirtbayes.data.responses import Responses
from mirtbayes.likelihood import tuning

BLOCK = 4096  # persons whose fragments are worked out together
_RUN_LENGTHS = (1, 2, 3, 4, 5, 6)
_TRIAL_RUNS = 3


class Block(NamedTuple):
    """Some persons, as a kernel takes them."""

    starts: np.ndarray  # person i owns fragments[starts[i]:starts[i + 1]]
    fragments: np.ndarray
    cells: np.ndarray  # [fragment, position]: its answers' cells, then -1
    weights: np.ndarray


@dataclass(frozen=True, eq=False)
class Patterns:
    everyone: Block
    response_rate: np.ndarray  # the weighted share of persons who answered each item
    background: Background | None = None

    @property
    def weights(self) -> np.ndarray:
        return self.everyone.weights

    @property
    def has_few_persons(self) -> bool:
        """So few for the items that the slopes' prior, which shrinks them all, spreads the abilities out."""
        return len(self.response_rate) > max(tuning.FEWEST_TO_OUTWEIGH, tuning.ITEMS_TO_OUTWEIGH * self.weights.sum())

    @property
    def has_very_few_persons(self) -> bool:
        """So few for their answers that a spare dimension goes to a single person."""
        return bool(self.response_rate.sum() > tuning.ANSWERS_FOR_ONE_PERSON * self.weights.sum())

    def sum_by_group(self, by_pattern: np.ndarray) -> np.ndarray:
        """[group, 1 + term, column]: weighted sums of [pattern, column], times 1 and times each covariate."""
        assert self.background is not None
        return (self._summing @ by_pattern).reshape(self.background.n_groups, -1, by_pattern.shape[1])

    @cached_property
    def covariate_products(self) -> np.ndarray:
        """[group, 1 + term, 1 + term]."""
        return self.sum_by_group(self._one_and_covariates)

    @property
    def _one_and_covariates(self) -> np.ndarray:
        assert self.background is not None
        return np.column_stack([np.ones(len(self.weights)), self.background.covariates])

    @cached_property
    def _summing(self) -> sparse.csc_array:
        assert self.background is not None
        entries = self._one_and_covariates * self.weights[:, None]
        n_patterns, width = entries.shape
        rows = self.background.group[:, None] * width + np.arange(width)
        shape = self.background.n_groups * width, n_patterns
        return sparse.csc_array((entries.ravel(), rows.ravel(), width * np.arange(n_patterns + 1)), shape)

    def block(self, span: slice) -> Block:
        starts, fragments, cells, weights = self.everyone
        starts = starts[span.start : span.stop + 1]
        if len(cells) <= 4 * BLOCK:
            return Block(starts, fragments, cells, weights[span])
        # On a long testlet nearly everyone has a fragment of their own, and a block needs only its persons'.
        used, renumbered = np.unique(fragments[starts[0] : starts[-1]], return_inverse=True)
        return Block(starts - starts[0], renumbered.astype(np.int32), cells[used], weights[span])


def distinct_patterns(responses: Responses, testlets: Sequence[np.ndarray]) -> Patterns:
    """In the order of `responses.collapsed`."""
    values, weights, _ = responses.collapsed
    return encode(values, weights, responses.cells, testlets, responses.collapsed_background)


def person_patterns(responses: Responses, testlets: Sequence[np.ndarray]) -> Patterns:
    """One for each row, so that persons with the same answers get draws of their own."""
    return encode(responses.values, responses.weights, responses.cells, testlets, responses.background)


def encode(
    values: np.ndarray,
    weights: np.ndarray,
    cells: Cells,
    testlets: Sequence[np.ndarray] = (),
    background: Background | None = None,
) -> Patterns:
    """`values` holds categories, and -1 for missing. `testlets` has the positions of each one's items."""
    values, weights = np.ascontiguousarray(values, np.int8), np.ascontiguousarray(weights, float)
    single = np.setdiff1d(np.arange(cells.n_items), np.concatenate([[], *testlets]))
    sample = values[:: -(-len(values) // BLOCK)]
    length = min(_RUN_LENGTHS, key=lambda length: _work(sample, _runs(single, length)))
    runs = [*_runs(single, length), *testlets]

    fragment_of, tables = np.empty((len(values), len(runs)), np.int32), []
    width, n_fragments = max(map(len, runs)), 0
    for number, run in enumerate(runs):
        ways, way_of = _ways_of_answering(values, run)
        seen = (ways >= 0).any(axis=1)
        fragment_of[:, number] = np.where(seen, n_fragments + np.cumsum(seen) - 1, -1)[way_of]
        table = np.full((seen.sum(), width), -1, np.int32)
        table[:, : len(run)] = np.where(ways >= 0, cells.offsets[run] + ways, -1)[seen]
        tables.append(table)
        n_fragments += len(table)
    present = fragment_of >= 0
    starts = np.concatenate([[0], np.cumsum(present.sum(axis=1))])
    # In falling order, so that the gaps come last.
    fragment_cells = np.ascontiguousarray(np.sort(np.concatenate(tables), axis=1)[:, ::-1])
    answered = cells.sum_by_item(cell_counts(values, weights, cells.offsets))
    return Patterns(Block(starts, fragment_of[present], fragment_cells, weights), answered / weights.sum(), background)


def _runs(items: np.ndarray, length: int) -> list[np.ndarray]:
    return [items[first : first + length] for first in range(0, len(items), length)]


def _ways_of_answering(values: np.ndarray, run: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct answers to a run, and each person's row among them."""
    answers = values.take(run, axis=1)
    firsts, groups = distinct_rows(answers)
    return answers[firsts], groups


def _work(values: np.ndarray, runs: list[np.ndarray]) -> float:
    """Additions at a node, one for each person's run and for each answer in a fragment, judged from a few runs."""
    trials, additions = runs[:: len(runs) // _TRIAL_RUNS + 1], 0
    for run in trials:
        ways, way_of = _ways_of_answering(values, run)
        additions += (ways >= 0).any(axis=1)[way_of].sum() + ways.size
    return additions * len(runs) / max(len(trials), 1)
