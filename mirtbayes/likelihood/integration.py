"""The one likelihood interface: curves, patterns and a rule in; values, gradients or abilities out."""

from collections.abc import Callable

import numpy as np

from mirtbayes.families.curves import Curves, LogisticCurves, compensatory
from mirtbayes.likelihood import grid_kernels, logistic_kernels, personal_kernels
from mirtbayes.likelihood.lanes import WIDTH
from mirtbayes.likelihood.moments import Abilities, blank_summary, read_summary
from mirtbayes.likelihood.patterns import BLOCK, Patterns
from mirtbayes.likelihood.rules import Rule, choose_rule, personal_points
from mirtbayes.likelihood.small_matrices import dot
from mirtbayes.likelihood.tables import SMALLEST_PROBABILITY, log_table, table_of
from mirtbayes.runtime.threads import heed_cancellation, n_threads, thread_map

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


def evaluate(logistic: bool, model: np.ndarray, patterns: Patterns, rule: Rule) -> tuple[float, np.ndarray, np.ndarray]:
    """The log-likelihood, its gradient by `model`, and each pattern's own value.

    `model` is [item, slopes + intercept + guessing] when `logistic`, else probabilities [node, item].
    """
    if not dot(model.ravel(), model.ravel()) < 1e12:  # a sampler's wild step, or NaN
        return -np.inf, np.zeros(model.shape), np.full(len(patterns.weights), -np.inf)
    if not (len(rule.nodes) or rule.n_points):
        rule = choose_rule(compensatory(model[:, :-2], model[:, -2], model[:, -1]), patterns, _AUTOMATIC_LEVEL)
    pointwise, gradient = (_logistic_gradient if logistic else _table_gradient)(model, patterns, rule)
    return dot(pointwise, patterns.weights), gradient, pointwise


def _logistic_gradient(model: np.ndarray, patterns: Patterns, rule: Rule) -> tuple[np.ndarray, np.ndarray]:
    """Pointwise log-likelihoods, and their weighted sum's gradient by [slopes, intercept, guessing]."""
    items = logistic_kernels.single(np.ascontiguousarray(model))
    if not len(rule.nodes):
        return _on_points(items, patterns, rule, True, _NO_SUMMARY)
    table = logistic_kernels.tabulate(items, rule.nodes)
    return _over_blocks(
        lambda block, _: logistic_kernels.differentiate(items, rule.nodes, table, rule.log_weights, block),
        patterns,
        len(rule.log_weights),
    )


def _table_gradient(probabilities: np.ndarray, patterns: Patterns, rule: Rule) -> tuple[np.ndarray, np.ndarray]:
    """The same by a table of probabilities [node, item]."""
    right = np.clip(probabilities, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    table = table_of(right)
    loglik, counts = _over_blocks(
        lambda block, _: grid_kernels.differentiate(table, rule.log_weights, block), patterns, len(rule.log_weights)
    )
    counts = counts.reshape(-1, right.shape[1], 2, WIDTH).transpose(2, 0, 3, 1).reshape(2, *right.shape)
    return loglik, np.ascontiguousarray(counts[1] / right - counts[0] / (1 - right))


def _integrate(curves: Curves, patterns: Patterns, rule: Rule, summary: np.ndarray) -> np.ndarray:
    if isinstance(curves, LogisticCurves) and rule.n_points:
        return _on_points(logistic_kernels.single(curves.items), patterns, rule, False, summary)[0]
    table = log_table(curves, rule.nodes)

    def work(block: Patterns, span: slice) -> tuple[np.ndarray, np.ndarray]:
        loglik, peaks = grid_kernels.marginals(table, rule.log_weights, block)
        if len(summary):
            grid_kernels.describe_abilities(table, rule.log_weights, block, loglik, peaks, rule.nodes, summary[span])
        return loglik, np.zeros(0)

    return _over_blocks(work, patterns, len(rule.log_weights))[0]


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
    if n_patterns <= BLOCK and n_patterns * effort < _WORTH_A_THREAD:
        heed_cancellation()
        return work(patterns, slice(0, n_patterns))
    threads = max(1, min(n_threads(), n_patterns * effort // _WORTH_A_THREAD))
    n_blocks = max(n_patterns / BLOCK, n_patterns * effort / 1e9)
    size = -(-n_patterns // (threads * int(np.ceil(n_blocks / threads))))
    starts, fragments, cells, weights, exposure = patterns

    def run(first: int) -> tuple[np.ndarray, np.ndarray]:
        heed_cancellation()
        span = slice(first, first + size)
        return work(Patterns(starts[first : first + size + 1], fragments, cells, weights[span], exposure), span)

    pieces, total = [], np.zeros(())
    for piece, addend in (thread_map if threads > 1 else map)(run, range(0, n_patterns, size)):
        pieces.append(piece)
        total = total + addend
    return np.concatenate(pieces), total
