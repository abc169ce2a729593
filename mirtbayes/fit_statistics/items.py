"""S-X² (Orlando and Thissen, 2000; for ordered items, Kang and Chen, 2008).

With gaps, each person is expected to answer as others with the same total on the same items would. Persons who earned
the same share of their possible points are then pooled. With complete answers that is the usual statistic.
"""

from dataclasses import replace
from math import ceil, nan
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from mirtbayes.classical.factoring import rmsea
from mirtbayes.data.errors import DataError
from mirtbayes.families.curves import Curves
from mirtbayes.fit_statistics import total_scores
from mirtbayes.fit_statistics.nodes import Nodes, nodes_for
from mirtbayes.fit_statistics.obstacles import obstacle_to_tests
from mirtbayes.fit_statistics.strata import Stratum, n_population_parameters, strata_of
from mirtbayes.inference.estimate import Estimate
from mirtbayes.runtime.threads import quiet_blas

LEVEL = 0.05  # for all the items together
MODERATE, LARGE = 0.05, 0.10  # RMSD
_FEWEST_EXPECTED = 1.0
_MOST_WORK = 2.5e9  # nanoseconds
_FEWEST_NODES, _USUAL_NODES, _FEWEST_SAMPLED = 1024, 4096, 500
_FIGURES = ["s_x2", "df", "p", "rmsea", "rmsd"]


class Tables(NamedTuple):
    """Weighted counts by level of the total."""

    observed: np.ndarray  # [level, cell]
    expected: np.ndarray
    variance_weights: np.ndarray  # [level, item]: the sum of `Stratum.variance_weights`


class Row(NamedTuple):
    """Of one item's table, once neighbouring levels have been pooled."""

    observed: list[float]  # [category]
    expected: list[float]
    variance_weight: float


def item_fit(fit: Estimate) -> pd.DataFrame:
    """A row for each item. It raises nothing: if the whole table is left out, ``attrs["left_out"]`` says why."""
    responses, index = fit.responses, pd.Index(fit.responses.items, name="item")
    try:
        with quiet_blas():
            if obstacle := obstacle_to_tests(fit):
                raise DataError(obstacle)
            strata, nodes = _affordable(strata_of(responses, fit.curves), fit.curves)
            n_levels = max(int((each.booklets.seen @ (responses.cells.n_categories - 1)).max()) for each in strata) + 1
            tables = Tables(*map(sum, zip(*(_tables(each, fit.curves, nodes, n_levels) for each in strata))))
    except DataError as reason:
        table = pd.DataFrame(nan, index, _FIGURES).assign(flag="", note=f"left out: {reason}")
        table.attrs = {"left_out": str(reason), "notes": []}
        return table
    offsets, figures = responses.cells.offsets, []
    for item, n_parameters in enumerate(_parameters_by_item(fit)):
        own = slice(offsets[item], offsets[item + 1])
        rows = _pooled(tables.observed[:, own], tables.expected[:, own], tables.variance_weights[:, item])
        figures.append(_figures(rows, n_parameters, sum(each.responses.answered[item] for each in strata)))
    columns = dict(zip(_FIGURES, np.array(figures).T))
    notes = np.where(np.isnan(columns["p"]), "left out: no degrees of freedom", "")
    table = pd.DataFrame(columns | {"flag": _flags(columns["p"], columns["rmsd"]), "note": notes}, index)
    left_out = "there are no degrees of freedom" if np.isnan(columns["p"]).all() else ""
    table.attrs = {"left_out": left_out, "notes": _notes(fit, strata)}
    return table


def _affordable(strata: list[Stratum], curves: Curves) -> tuple[list[Stratum], Nodes]:
    """Where time is short, fewer nodes, and then evenly spaced persons: gaps may give each a booklet of their own."""
    n_nodes = max(_USUAL_NODES, 2 * sum(each.responses.size for each in strata))
    n_nodes, kept, spacing = min(n_nodes, 2**16), strata, 1
    while True:
        nodes = nodes_for(curves, n_nodes)
        if (
            sum(total_scores.work_of(curves.cells, len(nodes.weights), each.booklets.seen) for each in kept)
            < _MOST_WORK
        ):
            return kept, nodes
        if n_nodes >= 2 * _FEWEST_NODES:
            n_nodes /= 2
            continue
        spacing *= 2
        kept = [_thinned(each, spacing) for each in strata]
        if sum(len(each.responses.values) for each in kept) < _FEWEST_SAMPLED:
            raise DataError(f"with {curves.cells.n_items} items, the computation would take too long for this model")


def _thinned(stratum: Stratum, spacing: int) -> Stratum:
    responses, rows = stratum.responses.one_row_each(), slice(None, None, spacing)
    return Stratum(replace(responses.take(rows), weights=responses.weights[rows]))


def _tables(stratum: Stratum, curves: Curves, nodes: Nodes, n_levels: int) -> Tables:
    cells, values, (seen, booklet_of) = curves.cells, stratum.responses.values, stratum.booklets
    totals, possible = np.maximum(values, 0).sum(axis=1), (seen @ (cells.n_categories - 1))[booklet_of]
    # A total of none or all of the points, or on one item, settles the answers, and so tests nothing.
    telling = (totals > 0) & (totals < possible) & (seen.sum(axis=1) > 1)[booklet_of]
    weights, variance_weights = stratum.responses.weights * telling, stratum.variance_weights * telling
    levels = np.rint(totals * (n_levels - 1) / np.maximum(possible, 1)).astype(int)
    _, firsts, row_of = np.unique(booklet_of * n_levels + totals, return_index=True, return_inverse=True)

    def by_level(by_person: np.ndarray, columns: np.ndarray, n_columns: int) -> sparse.csr_array:
        return sparse.csr_array((by_person, (levels, columns)), shape=(n_levels, n_columns))

    chances = total_scores.chances_given_totals(
        cells, stratum.passing(curves, nodes), nodes.weights, seen, booklet_of[firsts], totals[firsts]
    )
    observed = [
        np.bincount(levels * (count + 1) + answers + 1, weights, n_levels * (count + 1)).reshape(n_levels, -1)[:, 1:]
        for answers, count in zip(values.T, cells.n_categories)
    ]
    return Tables(
        np.hstack(observed),
        by_level(weights, row_of, len(firsts)) @ chances,
        by_level(variance_weights, booklet_of, len(seen)) @ seen.astype(float),
    )


def _parameters_by_item(fit: Estimate) -> np.ndarray:
    """Those that bend an item's curve along the total score. Of its slopes on several abilities, one does."""
    spec, cells = fit.spec, fit.responses.cells
    n_others = fit.n_params - cells.n_steps - spec.guessing.estimated.sum() - len(spec.testlets.paths)
    n_others -= n_population_parameters(fit.responses, fit.n_dims)
    n_slopes = ceil(round(n_others / cells.n_items) / fit.n_dims)
    return np.maximum(cells.n_categories - 1 + spec.guessing.estimated + n_slopes, 0)


def _pooled(observed: np.ndarray, expected: np.ndarray, variance_weights: np.ndarray) -> list[Row]:
    """From the lowest level up, a row takes in levels until it expects enough answers on both sides of some step.

    The first and last rows also reach far enough from the ends for every category to be possible.
    """
    sums = np.column_stack([observed, expected, variance_weights]).cumsum(axis=0)
    n_categories, ends = observed.shape[1], []
    below = expected.cumsum(axis=1).cumsum(axis=0).tolist()  # [level][category]: up to both
    before = [0.0] * n_categories
    highest = n_categories - 1
    for level in [*range(highest, len(below) - 1 - highest), len(below) - 1]:
        upto = below[level]
        size = upto[-1] - before[-1]
        if any(_FEWEST_EXPECTED <= now - then <= size - _FEWEST_EXPECTED for now, then in zip(upto, before)):
            ends.append(level)
            before = upto
    if not ends:
        return []
    ends[-1] = len(below) - 1
    pooled = np.diff(sums[ends], axis=0, prepend=0).tolist()
    return [Row(row[:n_categories], row[n_categories:-1], row[-1]) for row in pooled]


def _figures(rows: list[Row], n_parameters: int, n_answers: float) -> list[float]:
    """In the order of `_FIGURES`."""
    statistic, df = 0.0, -n_parameters
    for row in rows:
        pearson, n_cells = _pearson(row)
        statistic += pearson * sum(row.observed) / row.variance_weight
        df += n_cells - 1
    if df < 1:
        return [nan] * len(_FIGURES)
    return [statistic, df, special.chdtrc(df, statistic), rmsea(statistic, df, n_answers), _rmsd(rows)]


def _pearson(row: Row) -> tuple[float, int]:
    """Pearson's statistic and its number of cells, with neighbouring categories joined until each expects enough."""
    statistic, n_cells, observed, expected, remaining = 0.0, 0, 0.0, 0.0, sum(row.expected)
    for count, expectation in zip(row.observed[:-1], row.expected):
        observed, expected = observed + count, expected + expectation
        if _FEWEST_EXPECTED <= expected <= remaining - _FEWEST_EXPECTED:
            statistic += (observed - expected) ** 2 / expected
            n_cells, remaining, observed, expected = n_cells + 1, remaining - expected, 0.0, 0.0
    return statistic + (observed + row.observed[-1] - remaining) ** 2 / remaining, n_cells + 1


def _rmsd(rows: list[Row]) -> float:
    """The root mean square gap between the observed and expected shares who pass a step, less what chance adds."""
    observed, expected, variance_weights = (np.array(part) for part in zip(*rows))
    sizes = observed.sum(axis=1, keepdims=True)
    found, due = (counts.cumsum(axis=1)[:, :-1] / sizes for counts in (observed, expected))
    by_chance = due * (1 - due) * variance_weights[:, None] / sizes**2
    return float(np.sqrt(max((sizes * ((found - due) ** 2 - by_chance)).sum(axis=0).mean() / sizes.sum(), 0)))


def _flags(p: np.ndarray, rmsd: np.ndarray) -> np.ndarray:
    """By size, among the items that Holm's procedure finds beyond chance."""
    order = np.argsort(p)[: (~np.isnan(p)).sum()]
    beyond_chance = np.zeros(len(p), bool)
    beyond_chance[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)) < LEVEL
    return np.select([beyond_chance & (rmsd >= LARGE), beyond_chance & (rmsd >= MODERATE)], ["large", "moderate"], "")


def _notes(fit: Estimate, strata: list[Stratum]) -> list[str]:
    responses, notes = fit.responses, []
    if not responses.observed.all():
        notes.append("With missing answers, each person is judged by their total on the items that they answered.")
    if (share := sum(each.responses.size for each in strata) / responses.size) < 0.99:
        notes.append(f"To save time, only one person in {1 / share:.0f} was used.")
    if responses.background and responses.background.n_groups > 1:
        notes.append("The groups are pooled, so items that work differently between groups may not show.")
    if responses.weight_kind == "sampling":
        notes.append("The tests allow for the sampling weights, but not for any clusters in the sample.")
    return notes
