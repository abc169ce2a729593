"""The one likelihood interface: curves, patterns and a rule in; values, gradients or abilities out."""

from collections.abc import Callable

import numpy as np

from mirtbayes.families.curves import Curves, LogisticCurves, compensatory
from mirtbayes.likelihood import grid_kernels, logistic_kernels, personal_kernels
from mirtbayes.likelihood.lanes import WIDTH
from mirtbayes.likelihood.moments import Abilities, blank_summary, read_summary
from mirtbayes.likelihood.patterns import BLOCK, Patterns
from mirtbayes.likelihood.rules import Rule, choose_rule, node_abilities, personal_points
from mirtbayes.runtime.threads import heed_cancellation, n_threads, thread_map

SMALLEST_PROBABILITY = 1e-15
_AUTOMATIC_LEVEL = 2
_NO_SUMMARY = np.empty((0, 0, 0))
_WORTH_A_THREAD = 1_500_000  # persons times nodes


def pointwise_loglik(curves: Curves, patterns: Patterns, rule: Rule) -> np.ndarray:
    return _integrate(curves, patterns, rule, _NO_SUMMARY)


def abilities(curves: Curves, patterns: Patterns, rule: Rule, rng: np.random.Generator | None = None) -> Abilities:
    """Each pattern's posterior mean and covariance and, given `rng`, a draw."""
    n_patterns = len(patterns.weights)
    summary = blank_summary(rng.random(n_patterns) if rng else np.zeros(n_patterns), curves.n_dims)
    _integrate(curves, patterns, rule, summary)
    return read_summary(summary)


def evaluate(logistic: bool, model: np.ndarray, *data: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What `MarginalLoglik` computes."""
    n_fields = len(Patterns._fields)
    patterns, rule = Patterns(*data[:n_fields]), Rule(*data[n_fields:])
    if not np.abs(model).max() < 1e6:  # a sampler's wild step, or NaN
        return np.array(-np.inf), np.zeros(model.shape), np.full(len(patterns.weights), -np.inf)
    if not (rule.n_points or len(rule.nodes)):
        rule = choose_rule(compensatory(model[:, :-2], model[:, -2], model[:, -1]), patterns, _AUTOMATIC_LEVEL)
    pointwise, gradient = (_logistic_gradient if logistic else _table_gradient)(model, patterns, rule)
    return (np.array(np.einsum("i,i", pointwise, patterns.weights)), np.ascontiguousarray(gradient, float), pointwise)


def _logistic_gradient(items: np.ndarray, patterns: Patterns, rule: Rule) -> tuple[np.ndarray, np.ndarray]:
    """Pointwise log-likelihoods, and their weighted sum's gradient by [slopes, intercept, guessing]."""
    items = _single(items)
    if rule.n_points:
        loglik, sums = _on_points(items, patterns, rule, True, _NO_SUMMARY)
    else:
        table = logistic_kernels.tabulate(items, rule.nodes)
        loglik, sums = _count(
            table, patterns, rule, lambda counts: logistic_kernels.pull_back(items, rule.nodes, counts)
        )
    return loglik, sums.sum(axis=1, dtype=float).reshape(items.shape)


def _table_gradient(probabilities: np.ndarray, patterns: Patterns, rule: Rule) -> tuple[np.ndarray, np.ndarray]:
    """The same by a table of probabilities [node, item]."""
    right = np.clip(probabilities, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    loglik, counts = _count(_tile(right), patterns, rule, lambda counts: counts)
    counts = counts.reshape(-1, right.shape[1], 2, WIDTH).transpose(2, 0, 3, 1).reshape(2, *right.shape)
    return loglik, counts[1] / right - counts[0] / (1 - right)


def _single(items: np.ndarray) -> np.ndarray:
    items = np.array(items, np.float32, order="C")
    items[:, -1] = np.minimum(items[:, -1], 0.9999)  # 1 would round a wrong answer's chance to 0
    return items


def _tile(probabilities: np.ndarray) -> np.ndarray:
    right = probabilities.reshape(-1, WIDTH, probabilities.shape[1]).swapaxes(1, 2)
    table = np.empty((*right.shape[:2], 2, WIDTH), np.float32)
    table[:, :, 0], table[:, :, 1] = 1 - right, right
    return np.log(np.maximum(table, SMALLEST_PROBABILITY, out=table), out=table).reshape(-1, WIDTH)


def _integrate(curves: Curves, patterns: Patterns, rule: Rule, summary: np.ndarray) -> np.ndarray:
    if isinstance(curves, LogisticCurves):
        items = _single(np.column_stack([curves.slopes, curves.intercepts, curves.guessing]))
        if rule.n_points:
            return _on_points(items, patterns, rule, False, summary)[0]
        table = logistic_kernels.tabulate(items, rule.nodes)
    else:
        table = _tile(curves(node_abilities(rule.nodes, curves.n_dims).astype(float)))

    def work(block: Patterns, span: slice) -> tuple[np.ndarray, np.ndarray]:
        loglik, peaks = grid_kernels.marginals(table, rule.log_weights, block)
        if len(summary):
            grid_kernels.describe_abilities(table, rule.log_weights, block, loglik, peaks, rule.nodes, summary[span])
        return loglik, np.zeros(0)

    return _over_blocks(work, patterns, len(rule.log_weights))[0]


def _count(
    table: np.ndarray, patterns: Patterns, rule: Rule, reduce: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    def work(block: Patterns, span: slice) -> tuple[np.ndarray, np.ndarray]:
        loglik, peaks = grid_kernels.marginals(table, rule.log_weights, block)
        return loglik, reduce(grid_kernels.expected_counts(table, rule.log_weights, block, loglik, peaks))

    return _over_blocks(work, patterns, len(rule.log_weights))


def _on_points(
    items: np.ndarray, patterns: Patterns, rule: Rule, differentiate: bool, summary: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    points = personal_points(items.shape[1] - 2, int(rule.n_points), bool(items[:, -1].any()), patterns.exposure.sum())
    mean_weight = patterns.weights.mean()

    def work(block: Patterns, span: slice) -> tuple[np.ndarray, np.ndarray]:
        return personal_kernels.integrate(items, points, block, span.start, mean_weight, differentiate, summary[span])

    return _over_blocks(work, patterns, int(rule.n_points * patterns.exposure.sum()) + 2000)


def _over_blocks(
    work: Callable[[Patterns, slice], tuple[np.ndarray, np.ndarray]], patterns: Patterns, effort: int
) -> tuple[np.ndarray, np.ndarray]:
    """Join the blocks' first results and add up their second. Blocks bound memory and the wait for Ctrl-C."""
    n_patterns = len(patterns.weights)
    threads = max(1, min(n_threads(), n_patterns * effort // _WORTH_A_THREAD))
    n_blocks = max(n_patterns / BLOCK, n_patterns * effort / 1e9)
    size = -(-n_patterns // (threads * int(np.ceil(n_blocks / threads))))
    starts, fragments, cells, weights, exposure = patterns

    def run(first: int) -> tuple[np.ndarray, np.ndarray]:
        heed_cancellation()
        span = slice(first, first + size)
        return work(Patterns(starts[first : first + size + 1], fragments, cells, weights[span], exposure), span)

    if size >= n_patterns:
        return run(0)
    pieces, total = [], np.zeros(())
    for piece, addend in (thread_map if threads > 1 else map)(run, range(0, n_patterns, size)):
        pieces.append(piece)
        total = total + addend
    return np.concatenate(pieces), total
