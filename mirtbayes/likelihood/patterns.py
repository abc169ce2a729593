"""Responses in the form that the kernels read.

Items are cut into runs of a few. A *fragment* is one way of answering a run, and a person is a short
list of fragments. A kernel sums each fragment's log-probability once and then needs one addition a
fragment, not one an item. Runs that a person never saw are absent, so booklets cost what they hold.
"""

from typing import NamedTuple

import numpy as np

from mirtbayes.data.counting import tallies
from mirtbayes.runtime.compilation import kernel

BLOCK = 4096  # persons whose fragment sums are built together
_RUN_LENGTHS = (2, 3, 4, 5, 6)


class Patterns(NamedTuple):
    starts: np.ndarray  # person i owns fragments[starts[i]:starts[i + 1]]
    fragments: np.ndarray
    cells: np.ndarray  # [fragment, position]: 2 * item + response, then -1
    weights: np.ndarray
    exposure: np.ndarray  # the weighted share of persons who answered each item


def encode(values: np.ndarray, weights: np.ndarray) -> Patterns:
    """`values` holds 0, 1 and -1 for missing."""
    values, weights = np.ascontiguousarray(values, np.int8), np.ascontiguousarray(weights, float)
    sample = np.ascontiguousarray(values[:: -(-len(values) // BLOCK)])
    # Of lengths that give as many runs, the shortest has the fewest fragments.
    lengths = {-(-values.shape[1] // length): length for length in reversed(_RUN_LENGTHS)}
    cut = min((_cut(sample, length) for length in lengths.values()), key=lambda cut: len(cut[1]) + cut[2].size)
    starts, fragments, cells = cut if len(sample) == len(values) else _cut(values, cut[2].shape[1])
    counts = tallies(values, weights)
    return Patterns(starts, fragments, cells, weights, (counts[0] + counts[1]) / weights.sum())


@kernel
def _cut(values: np.ndarray, run_length: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n_persons, n_items = values.shape
    n_runs = -(-n_items // run_length)
    known = np.full((n_runs, 3**run_length), -1, np.int32)
    cells = np.full((min(known.size, n_persons * n_runs), run_length), -1, np.int32)
    starts = np.zeros(n_persons + 1, np.int64)
    fragments = np.empty(n_persons * n_runs, np.int32)
    n_known = used = 0
    for person in range(n_persons):
        for run in range(n_runs):
            items = range(run * run_length, min(n_items, (run + 1) * run_length))
            code = 0
            for item in items:
                code = 3 * code + values[person, item] + 1
            if code == 0:
                continue
            if known[run, code] < 0:
                known[run, code] = n_known
                position = 0
                for item in items:
                    if values[person, item] >= 0:
                        cells[n_known, position] = 2 * item + values[person, item]
                        position += 1
                n_known += 1
            fragments[used] = known[run, code]
            used += 1
        starts[person + 1] = used
    return starts, fragments[:used].copy(), cells[:n_known].copy()
