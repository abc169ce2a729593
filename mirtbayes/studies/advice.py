"""The advice on one sample, beside the population's answer and two simpler rules."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from mirtbayes.classical import parallel, polychoric
from mirtbayes.classical.factoring import Factoring
from mirtbayes.dimensionality import regression
from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.dimensionality.conditions import conditions
from mirtbayes.dimensionality.statistics import independence_loglik, rlr
from mirtbayes.families.curves import Curves, LinearCurves
from mirtbayes.inference.mode.ladder import Ladder
from mirtbayes.inference.model.specification import Specification
from mirtbayes.studies.cell import Cell
from mirtbayes.studies.items import TrueItems
from mirtbayes.studies.population import population_of, true_scores

type Clusters = Mapping[str, Collection[str]]

_MAJOR_BELOW = 0.95
_MOST_TESTED_DIMS = 5
_N_PARALLEL_SAMPLES = 20


def advice_outcomes(cell: Cell, items: TrueItems, spec: Specification, result: Assessment) -> dict[str, Any]:
    truth = true_scores(population_of(cell, items), items.subtest)
    plain = spec.with_testlets({})
    if result.guessing == "none":
        plain = plain.without_guessing()
    return {
        "true_major": truth.n_scores,
        "margin": truth.margin,
        "found": result.n_dims,
        "found_major": result.n_major,
        "found_guessing": result.guessing,
        "by_rlr": _scores_by_rlr(plain, result),
        "by_parallel": _scores_by_parallel_analysis(result),
        "named": share_named(items.testlets, result.testlets),
        "false_cluster": has_false_cluster(items.testlets, result.testlets),
        "undecided": result.undecided,
        "speededness_named": result.speededness is not None,
        "converged": all(fit.converged for fit in result.fits.values()),
    }


def _names(found: Collection[str], planted: Collection[str]) -> bool:
    return len(set(found) & set(planted)) >= max(2, len(planted) / 2)


def share_named(planted: Clusters, found: Clusters) -> float:
    """A planted cluster is named by a found one that has two of its items or more, and at least half of them."""
    named = [any(_names(cluster, items) for cluster in found.values()) for items in planted.values()]
    return float(np.mean(named)) if named else np.nan


def has_false_cluster(planted: Clusters, found: Clusters) -> bool:
    """Whether a cluster was found of which no two items share a planted one."""
    return any(all(len(set(cluster) & set(items)) < 2 for items in planted.values()) for cluster in found.values())


def _scores_by_rlr(spec: Specification, result: Assessment) -> int:
    """One, and one more for each dimension that Kao's plain ladder admits with an RLR below .95.

    The ladder stops after two minor dimensions in a row. Rough fits serve where the assessment has none to lend.
    """
    ladder, independence, alpha = Ladder(spec), independence_loglik(spec.responses), result.settings.alpha

    def fitted(n_dims: int) -> tuple[float, Curves]:
        fit = result.fits.get(n_dims)
        if fit and not fit.spec.testlets and np.array_equal(fit.responses.values, spec.responses.values):
            return fit.loglik, fit.curves
        search = ladder.search(n_dims)
        return search.rough_loglik, search.rough_curves

    is_major: list[bool] = []
    for n_dims in range(1, min(_MOST_TESTED_DIMS, spec.most_dims() - 1) + 1):
        loglik, curves = fitted(n_dims)
        assert isinstance(curves, LinearCurves)
        gain = 2 * (fitted(n_dims + 1)[0] - loglik)
        if gain <= regression.null_cut(conditions(spec, curves), alpha):
            break
        is_major.append(bool(rlr(loglik, gain, independence) < _MAJOR_BELOW))
        if is_major[-2:] == [False, False]:
            break
    return 1 + sum(is_major)


def _scores_by_parallel_analysis(result: Assessment) -> int:
    """Horn's plain form, on polychorics that allow for the fitted guessing."""
    factoring = Factoring(polychoric.estimate(result.responses, result.fit.curves.guessing))
    return parallel.plain(factoring, _N_PARALLEL_SAMPLES, result.settings.seed).n_dims
