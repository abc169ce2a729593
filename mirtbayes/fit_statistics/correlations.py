"""The items' correlations, observed and under the model, each among the persons who answered both items."""

import numpy as np

from mirtbayes.families.curves import Curves
from mirtbayes.fit_statistics.nodes import Nodes
from mirtbayes.fit_statistics.strata import Stratum


def observed_correlations(strata: list[Stratum]) -> np.ndarray:
    """[item, item], of the strata together."""
    cells = strata[0].responses.cells
    counts, category = sum(stratum.responses.cell_pairs for stratum in strata), cells.category_of_cell

    def sums(own_power: int, other_power: int) -> np.ndarray:
        weighted = counts * np.outer(category**own_power, category**other_power)
        return cells.sum_by_item(cells.sum_by_item(weighted), axis=0)

    return _correlations(sums(0, 0), sums(1, 0), sums(2, 0), sums(1, 1))


def expected_correlations(strata: list[Stratum], curves: Curves, nodes: Nodes) -> np.ndarray:
    """As `observed_correlations`."""
    cells, sums = curves.cells, np.zeros((4, curves.cells.n_items, curves.cells.n_items))
    for stratum in strata:
        passing, counts = stratum.passing(curves, nodes), stratum.responses.seen_together
        expected, shares = cells.sum_steps(passing), nodes.weights @ passing
        sums[0] += counts
        sums[1] += counts * cells.sum_steps(shares)[:, None]
        sums[2] += counts * cells.sum_steps(shares * (2 * cells.number_of_step - 1))[:, None]
        sums[3] += counts * (expected.T * nodes.weights @ expected)
    return _correlations(*sums)


def _correlations(counts: np.ndarray, totals: np.ndarray, squares: np.ndarray, products: np.ndarray) -> np.ndarray:
    """`totals` and `squares` are of the row's item. NaN where either item doesn't vary."""
    variances = counts * squares - totals**2
    variances[variances <= 1e-10 * counts**2] = np.nan
    return (counts * products - totals * totals.T) / np.sqrt(variances * variances.T)
