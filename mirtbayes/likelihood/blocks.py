"""Spreading persons over blocks and threads. Blocks bound memory and the wait for Ctrl-C."""

from collections.abc import Callable

import numpy as np

from mirtbayes.likelihood.patterns import BLOCK, Block, Patterns
from mirtbayes.runtime.threads import heed_cancellation, n_threads, thread_map

_WORTH_A_THREAD = 1_500_000  # persons times nodes
_LONGEST_BLOCK = 1e9


def over_blocks(
    work: Callable[[Block, slice], tuple[np.ndarray, np.ndarray]], patterns: Patterns, nodes_each: int
) -> tuple[np.ndarray, np.ndarray]:
    """Join the blocks' first results, which are by person, and add up their second."""
    n_patterns = len(patterns.weights)
    threads = max(1, min(n_threads(), n_patterns * nodes_each // _WORTH_A_THREAD))
    n_blocks = max(round(n_patterns / BLOCK), n_patterns * nodes_each / _LONGEST_BLOCK)
    size = -(-n_patterns // (threads * int(np.ceil(n_blocks / threads))))

    def run(first: int) -> tuple[np.ndarray, np.ndarray]:
        heed_cancellation()
        span = slice(first, first + size)
        return work(patterns.block(span), span)

    pieces, total = [], np.zeros(())
    for piece, addend in (thread_map if threads > 1 else map)(run, range(0, n_patterns, size)):
        pieces.append(piece)
        total = total + addend
    return np.concatenate(pieces), total
