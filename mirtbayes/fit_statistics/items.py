"""S-X² (Orlando and Thissen, 2000; for ordered items, Kang and Chen, 2008).

With gaps, each person is expected to answer as others with the same total on the same items would. Persons who earned
the same share of their possible points are then pooled. With complete answers that is the usual statistic.
"""

from dataclasses import replace
from itertools import pairwise
from math import ceil, nan

import numpy as np
import pandas as pd
from scipy import sparse, special

from mirtbayes.classical.factoring import rmsea
from mirtbayes.data.counting import cell_counts
from mirtbayes.data.errors import DataError
from mirtbayes.families.curves import Curves
from mirtbayes.fit_statistics import pooling, total_scores
from mirtbayes.fit_statistics.nodes import Nodes, nodes_for
from mirtbayes.fit_statistics.obstacles import obstacle_to_tests
from mirtbayes.fit_statistics.pooling import Tables
from mirtbayes.fit_statistics.strata import Stratum, n_population_parameters, strata_of
from mirtbayes.inference.estimate import Estimate
from mirtbayes.runtime.threads import quiet_blas

LEVEL = 0.05  # for all the items together
MODERATE, LARGE = 0.05, 0.10  # RMSD
_MOST_WORK = 2.5e9  # nanoseconds
_FEWEST_NODES, _USUAL_NODES, _FEWEST_SAMPLED = 1024, 4096, 500
_FIGURES = ["s_x2", "df", "p", "rmsea", "rmsd"]


def item_fit(fit: Estimate, most_work: float = _MOST_WORK) -> pd.DataFrame:
    """A row for each item. It raises nothing: if the whole table is left out, ``attrs["left_out"]`` says why."""
    responses, index = fit.responses, pd.Index(fit.responses.items, name="item")
    try:
        with quiet_blas():
            if obstacle := obstacle_to_tests(fit):
                raise DataError(obstacle)
            strata, nodes = _affordable(strata_of(responses, fit.curves), fit.curves, most_work)
            n_levels = max(int((each.booklets.seen @ (responses.cells.n_categories - 1)).max()) for each in strata) + 1
            by_stratum = [_tables(each, fit.curves, nodes, n_levels) for each in strata]
            tables = Tables(*(np.sum(parts, axis=0) for parts in zip(*by_stratum)))
    except DataError as reason:
        table = pd.DataFrame(nan, index, _FIGURES).assign(flag="", note=f"left out: {reason}")
        table.attrs = {"left_out": str(reason), "notes": []}
        return table
    columns = _figures(fit, tables, np.sum([each.responses.answered for each in strata], axis=0))
    untested = np.isnan(columns["p"])
    columns["flag"] = _flags(columns["p"], columns["rmsd"])
    columns["note"] = np.where(untested, "left out: no degrees of freedom", "")
    table = pd.DataFrame(columns, index)
    left_out = "there are no degrees of freedom" if untested.all() else ""
    table.attrs = {"left_out": left_out, "notes": _notes(fit, strata)}
    return table


def _figures(fit: Estimate, tables: Tables, n_answers: np.ndarray) -> dict[str, np.ndarray]:
    """NaN for an item with no degrees of freedom."""
    tables = pooling.pool_levels(tables, fit.responses.cells)
    statistics, n_free = pooling.pearson(tables)
    df = n_free - _parameters_by_item(fit)
    rmseas = list(map(rmsea, statistics.tolist(), df.tolist(), n_answers.tolist()))
    figures = statistics, df, special.chdtrc(df, statistics), rmseas, pooling.rmsd(tables, fit.responses.cells)
    return dict(zip(_FIGURES, np.where(df > 0, np.array(figures), nan)))


def _affordable(strata: list[Stratum], curves: Curves, most_work: float) -> tuple[list[Stratum], Nodes]:
    """Where time is short, fewer nodes, and then evenly spaced persons: gaps may give each a booklet of their own."""
    n_nodes = max(_USUAL_NODES, 2 * sum(each.responses.size for each in strata))
    n_nodes, kept, spacing = min(n_nodes, 2**16), strata, 1
    while True:
        nodes = nodes_for(curves, n_nodes)
        if sum(total_scores.work_of(curves.cells, len(nodes.weights), each.booklets.seen) for each in kept) < most_work:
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
    totals, possible = np.maximum(values, 0).sum(axis=1, dtype=np.int32), (seen @ (cells.n_categories - 1))[booklet_of]
    # A total of none or all of the points, or on one item, settles the answers, and so tests nothing.
    telling = (totals > 0) & (totals < possible) & (seen.sum(axis=1) > 1)[booklet_of]
    weights, variance_weights = stratum.responses.weights * telling, stratum.variance_weights * telling
    levels = np.rint(totals * (n_levels - 1) / np.maximum(possible, 1)).astype(int)
    _, firsts, row_of = np.unique(booklet_of * n_levels + totals, return_index=True, return_inverse=True)

    def by_level(by_person: np.ndarray, by_row: np.ndarray) -> np.ndarray:
        """Sums over persons of what their rows have, weighted."""
        columns = levels[firsts], np.arange(len(firsts) + 1)
        return sparse.csc_array((np.bincount(row_of, by_person), *columns), (n_levels, len(firsts))) @ by_row

    passing = stratum.passing(curves, nodes)
    chances = total_scores.chances_given_totals(cells, passing, nodes.weights, seen, booklet_of[firsts], totals[firsts])
    order, starts = np.argsort(levels), np.append(0, np.bincount(levels, minlength=n_levels).cumsum()).tolist()
    rising, their_weights = values.take(order, axis=0), weights[order]
    observed = np.array([cell_counts(rising[a:b], their_weights[a:b], cells.offsets) for a, b in pairwise(starts)])
    return Tables(
        pooling.below_each_step(observed, cells),
        pooling.below_each_step(by_level(weights, chances), cells),
        by_level(variance_weights, seen[booklet_of[firsts]].astype(float)),
    )


def _parameters_by_item(fit: Estimate) -> np.ndarray:
    """Those that bend an item's curve along the total score. Of its slopes on several abilities, one does."""
    spec, cells = fit.spec, fit.responses.cells
    n_others = fit.n_params - cells.n_steps - spec.guessing.estimated.sum() - len(spec.testlets.paths)
    n_others -= n_population_parameters(fit.responses, fit.n_dims)
    n_slopes = ceil(round(n_others / cells.n_items) / fit.n_dims)
    return np.maximum(cells.n_categories - 1 + spec.guessing.estimated + n_slopes, 0)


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
