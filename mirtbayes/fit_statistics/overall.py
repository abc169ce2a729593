"""M2 (Maydeu-Olivares and Joe, 2005), C2 (Cai and Monroe, 2014), and the indices that go with them."""

from dataclasses import dataclass, replace
from math import isnan, nan
from typing import Literal, NamedTuple

import numpy as np
from scipy import linalg, special

from mirtbayes.classical.factoring import rmsea
from mirtbayes.data.errors import DataError
from mirtbayes.data.item_correlations import category_correlations
from mirtbayes.data.limits import MAX_PAIRED_ITEMS
from mirtbayes.fit_statistics.margins import COVARIANCE_NODES, DERIVATIVE_NODES, Margins, StratumMargins
from mirtbayes.fit_statistics.nodes import Nodes, nodes_for
from mirtbayes.fit_statistics.nudges import Nudges, nudges_of
from mirtbayes.fit_statistics.obstacles import SELECTED_ANSWERERS, obstacle_to_tests
from mirtbayes.fit_statistics.strata import Stratum, n_population_parameters, strata_of
from mirtbayes.inference.estimate import Estimate
from mirtbayes.runtime.threads import quiet_blas

_FEWEST_FOR_A_MARGIN = 20  # persons
_FEWEST_FOR_A_GROUP, _MOST_GROUPS_APART = 200, 12
_FEWEST_PERSONS_AN_ITEM = 10
_NOTABLE_SRMSR = 0.04
_MOST_WORK = 1.2e11  # floating-point operations: about 3 s
_WORK_OF_A_CHANCE = 1000  # to compute one item's chance at one node, in the same unit
_MOST_CHANCES = 2**23
_UNIDENTIFIED = 1e-11  # an eigenvalue of the parameters' information, scaled to a unit diagonal


@dataclass(frozen=True, repr=False)
class Goodness:
    """How well a model reproduces the items' margins and their pairs. A figure that was left out is NaN.

    Attributes
    ----------
    statistic
        ``"M2"``, or ``"C2"`` if any item has more than two categories.
    m2, df, p
        That statistic, and its χ² test.
    rmsea, rmsea_interval
        With its 90% confidence interval.
    srmsr
        The root mean square of the items' residual correlations.
    cfi, tli
        Against independent items.
    left_out
        Why the statistic and what follows from it were left out, or empty if they weren't.
    notes
        Sentences on how missing answers, groups and weights were treated.
    """

    statistic: Literal["M2", "C2"]
    m2: float = nan
    df: float = nan
    p: float = nan
    rmsea: float = nan
    rmsea_interval: tuple[float, float] = (nan, nan)
    srmsr: float = nan
    cfi: float = nan
    tli: float = nan
    left_out: str = ""
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        indices = {"SRMSR": self.srmsr, "CFI": self.cfi, "TLI": self.tli}
        figures = [f"{name} {value:.3f}" for name, value in indices.items() if not isnan(value)]
        if self.left_out:
            test = f"{self.statistic}, RMSEA, CFI and TLI are left out: {self.left_out}."
        else:
            p = "p < 0.001" if self.p < 0.001 else f"p = {self.p:.3f}"
            test = f"{self.statistic} {self.m2:,.1f} on {self.df:,} df, {p}"
            low, high = self.rmsea_interval
            figures.insert(0, f"RMSEA {self.rmsea:.3f} (90% interval {low:.3f} to {high:.3f})")
        return "\n".join(filter(None, [test, ", ".join(figures), *self.notes]))


class Sample(NamedTuple):
    """Persons whose margins are summed: one group, or everyone."""

    strata: list[Stratum]
    margins: Margins
    pair_sizes: np.ndarray  # the weight of those who answered each pair of `margins`
    correlations: np.ndarray  # of each pair, as observed


def goodness(fit: Estimate) -> Goodness:
    """It raises nothing: what can't be computed is told in `left_out`."""
    found = Goodness("M2" if fit.responses.cells.all_binary else "C2")
    if fit.responses.cells.n_cells > 2 * MAX_PAIRED_ITEMS:
        return replace(found, left_out=f"{fit.responses.n_items:,} items have too many pairs")
    with quiet_blas():
        if (obstacle := obstacle_to_tests(fit)) == SELECTED_ANSWERERS:
            return replace(found, left_out=obstacle)
        samples = _samples(fit)
        n_strata = sum(len(sample.strata) for sample in samples)
        # With ten nodes a person, the error of integration is far below that of sampling.
        wanted = max(10 * fit.responses.size, 2**13)
        nodes = nodes_for(fit.curves, min(wanted, max(_MOST_CHANCES / fit.responses.cells.n_steps / n_strata, 2**12)))
        size = float(np.concatenate([sample.pair_sizes for sample in samples]).mean())
        found = replace(found, srmsr=_srmsr(fit, samples, nodes), notes=_notes_on_srmsr(size))
        if obstacle:
            return replace(found, left_out=obstacle)
        try:
            statistic, df = _statistic(fit, samples, nodes)
        except DataError as reason:
            return replace(found, left_out=str(reason))
    cfi, tli = _against_independence(statistic, df, samples)
    return replace(
        found,
        m2=statistic,
        df=df,
        p=float(special.chdtrc(df, statistic)),
        rmsea=rmsea(statistic, df, size),
        rmsea_interval=(_rmsea_limit(statistic, df, size, 0.95), _rmsea_limit(statistic, df, size, 0.05)),
        cfi=cfi,
        tli=tli,
        notes=_notes_on_test(fit, samples, size) + found.notes,
    )


def _samples(fit: Estimate) -> list[Sample]:
    """Each group has its own margins, unless groups are too small or too many for that."""
    responses, background = fit.responses, fit.responses.background
    groups: list[int | None] = [None]
    if background and background.n_groups <= _MOST_GROUPS_APART:
        sizes = np.bincount(background.group, responses.weights, background.n_groups)
        if sizes.min() >= _FEWEST_FOR_A_GROUP:
            groups = list(range(background.n_groups))
    return [_sample(strata_of(responses, fit.curves, group)) for group in groups]


def _sample(strata: list[Stratum]) -> Sample:
    cells, together = strata[0].responses.cells, np.sum([each.responses.seen_together for each in strata], axis=0)
    enough = together >= min(_FEWEST_FOR_A_MARGIN, together.max() / 2)
    first, second = np.nonzero(np.triu(enough, 1))
    margins = Margins(cells, np.flatnonzero(np.diag(enough)[cells.item_of_step]), first, second)
    correlations = category_correlations(np.sum([each.responses.cell_pairs for each in strata], axis=0), cells)
    return Sample(strata, margins, together[first, second], correlations[first, second])


def _srmsr(fit: Estimate, samples: list[Sample], nodes: Nodes) -> float:
    """Each pair counts by the number who answered it."""
    expected = []
    for strata, margins, *_ in samples:
        cell_pairs = np.sum([stratum.expected_cell_pairs(fit.curves, nodes) for stratum in strata], axis=0)
        expected.append(category_correlations(cell_pairs, margins.cells)[margins.first, margins.second])
    residuals = np.concatenate([sample.correlations for sample in samples]) - np.concatenate(expected)
    sizes, known = np.concatenate([sample.pair_sizes for sample in samples]), ~np.isnan(residuals)
    return float(np.sqrt(np.average(residuals[known] ** 2, weights=sizes[known]))) if known.any() else nan


def _statistic(fit: Estimate, samples: list[Sample], nodes: Nodes) -> tuple[float, int]:
    """What is left of the standardised residuals once the parameters have explained all that they can."""
    n_margins = sum(len(sample.margins) for sample in samples)
    saturated = DataError(f"there are no degrees of freedom, with {fit.n_params} parameters for {n_margins} margins")
    # Pooled margins identify only a few of the population's parameters, and only those few cost a degree.
    if n_margins <= fit.n_params - n_population_parameters(fit.responses, fit.n_dims):
        raise saturated
    _afford(fit, samples, n_nudges=0)
    try:
        nudges = nudges_of(fit)
    except DataError as error:
        raise DataError("the model has priors of its own, which a saved file doesn't hold") from error
    _afford(fit, samples, len(nudges.moved))
    products = np.sum([_standardised_products(fit, sample, nodes, nudges) for sample in samples], axis=0)
    information, scores, total = products[1:, 1:], products[0, 1:], products[0, 0]
    scales = np.sqrt(np.maximum(np.diag(information), 1e-300))
    sizes, axes = np.linalg.eigh(information / np.outer(scales, scales))
    # Rotations and hyperparameters move nothing, so they come first in this order.
    identified = np.flatnonzero(sizes > _UNIDENTIFIED)[-fit.n_params :]
    if n_margins <= len(identified):
        raise saturated
    explained = ((scores / scales @ axes[:, identified]) ** 2 / sizes[identified]).sum()
    return max(float(total - explained), 0.0), n_margins - len(identified)


def _standardised_products(fit: Estimate, sample: Sample, nodes: Nodes, nudges: Nudges) -> np.ndarray:
    """X' V⁻¹ X, where V is the margins' covariance and X has their residuals, then their derivatives."""
    table, covariance = np.zeros((len(sample.margins), 1 + nudges.n_parameters)), None
    for stratum in sample.strata:
        part = StratumMargins(sample.margins, stratum, fit.curves, nodes)
        table += np.column_stack([part.residuals(), part.derivatives(nudges)])
        covariance = part.covariance() if covariance is None else covariance + part.covariance()
    assert covariance is not None
    try:  # in single precision, as the covariance is
        root = linalg.cho_factor(covariance.T, lower=True, overwrite_a=True, check_finite=False)[0]
    except linalg.LinAlgError as error:
        raise DataError("the model makes some answers all but certain, given the others") from error
    standardised = linalg.solve_triangular(root, table.astype(root.dtype), lower=True, check_finite=False)
    standardised = standardised.astype(float)
    return standardised.T @ standardised


def _afford(fit: Estimate, samples: list[Sample], n_nudges: int) -> None:
    n_nodes, n_moved = (len(nodes_for(fit.curves, most).weights) for most in (COVARIANCE_NODES, DERIVATIVE_NODES))
    work = 0.0
    for sample in samples:
        size = len(sample.margins)
        work += size**3 / 3 + size**2 * fit.n_params + size * fit.n_params**2
        for stratum in sample.strata:
            work += size**2 * (400 + (n_nodes + len(stratum.booklets.seen)) / 2)
            work += n_nudges * n_moved * fit.responses.cells.n_steps * _WORK_OF_A_CHANCE
    if work > _MOST_WORK:
        n_pairs = sum(len(sample.pair_sizes) for sample in samples)
        raise DataError(f"with {n_pairs:,} pairs of items, the computation would take too long")


def _against_independence(statistic: float, df: int, samples: list[Sample]) -> tuple[float, float]:
    """CFI and TLI. For independent items, the statistic is the sum over pairs of N r²."""
    baseline = sum(float(np.nansum(sample.pair_sizes * sample.correlations**2)) for sample in samples)
    baseline_df = sum(int((~np.isnan(sample.correlations)).sum()) for sample in samples)
    if baseline <= baseline_df:
        return nan, nan
    excess = max(statistic - df, 0)
    tli = 1 - (statistic / df - 1) / (baseline / baseline_df - 1)
    return 1 - excess / max(baseline - baseline_df, excess), tli


def _rmsea_limit(statistic: float, df: int, size: float, share_below: float) -> float:
    """The RMSEA under which that share of samples would have a smaller statistic."""
    if special.chdtr(df, statistic) <= share_below:
        return 0.0
    return rmsea(df + special.chndtrinc(statistic, df, share_below), df, size)


def _notes_on_srmsr(size: float) -> tuple[str, ...]:
    if (by_chance := 1 / np.sqrt(size)) < _NOTABLE_SRMSR:
        return ()
    return (f"With {size:.0f} persons to a pair, chance alone gives an SRMSR of up to about {by_chance:.2f}.",)


def _notes_on_test(fit: Estimate, samples: list[Sample], size: float) -> tuple[str, ...]:
    responses, notes = fit.responses, []
    n_pairs = len(samples) * responses.n_items * (responses.n_items - 1) // 2
    n_tested = sum(len(sample.pair_sizes) for sample in samples)
    if not responses.observed.all():
        notes.append(
            "Each item and pair is judged on the persons who answered it, which assumes that gaps don't depend on "
            "ability."
        )
    if n_tested < n_pairs:
        notes.append(f"{n_pairs - n_tested:,} of {n_pairs:,} pairs were answered by too few persons to count.")
    if len(samples) > 1:
        notes.append("Each group has its own margins, so items that work differently between groups count as misfit.")
    elif responses.background and responses.background.n_groups > 1:
        notes.append("The groups' margins are pooled, so items that work differently between groups may not show.")
    if responses.weight_kind == "sampling":
        notes.append("The test allows for the sampling weights, but not for any clusters in the sample.")
    if size < _FEWEST_PERSONS_AN_ITEM * np.sqrt(2 * n_tested / len(samples)):
        notes.append("With so few persons for this many items, p is rough.")
    return tuple(notes)
