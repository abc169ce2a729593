"""Plots of the evidence for a verdict."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mirtbayes.classical.solution import Solution
from mirtbayes.data.door import public
from mirtbayes.data.errors import DataError
from mirtbayes.data.limits import MAX_PAIRED_ITEMS
from mirtbayes.dimensionality import checks
from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.dimensionality.checks import PredictiveCheck, residual_correlations
from mirtbayes.dimensionality.fit_arguments import as_fit, require_result
from mirtbayes.dimensionality.indices import IndexedAssessment
from mirtbayes.dimensionality.wording import LONG_TEST
from mirtbayes.inference.fit import Fit
from mirtbayes.report.style import ACCENT, INK, MUTED, PALETTE, WARNING, figure, item_label, label_items, plain

_PANEL_ITEMS, _LEADING_ITEMS = 50, 36
_TITLES = {
    "sgddm": "SGDDM",
    "q3": "Mean |Q3|",
    "covariance": "Mean |covariance|",
    "odds_ratio": "Odds ratios",
    "mantel_haenszel": "Mantel-Haenszel",
}


@public
def rlr(result: Assessment) -> Figure:
    """RLR against its lower bound, on a scale that opens up near 1.

    Parameters
    ----------
    result
        From `assess`.

    Returns
    -------
    matplotlib.figure.Figure
        A point and a bar for each number of dimensions that was tested.
    """
    require_result(result)
    made, axes = figure()
    table = result.table.dropna(subset="rlr")
    gap, allowed = (np.maximum(1 - table[name], 1e-6) for name in ("rlr", "rlr_bound"))
    axes.hlines(allowed, table.index - 0.3, table.index + 0.3, WARNING, lw=2, label="lower bound")
    axes.plot(table.index, gap, "o-", color=ACCENT, label="RLR")
    for k, outcome in table["next_dim"].items():
        offset = 7 if outcome == "not needed" else -24
        axes.annotate(
            f"dimension {k + 1}\n{outcome}",
            (k, gap[k]),
            (0, offset),
            textcoords="offset points",
            ha="center",
            fontsize=8,
            bbox={"fc": "white", "ec": "none", "pad": 0.5, "alpha": 0.8},
        )
    top, bottom = min([*gap, *allowed]) / 2.5, min(1.0, 2.5 * max([*gap, *allowed]))
    ticks = [tick for power in range(7) for tick in np.array([5, 2, 1]) / 10 ** (power + 1) if top <= tick <= bottom]
    axes.set(
        yscale="log",
        ylim=(bottom, top),
        xlim=(0.4, len(table) + 0.65),
        xticks=table.index,
        xlabel="Dimensions tested, k",
        ylabel="RLR",
    )
    axes.minorticks_off()
    axes.set_yticks(ticks, [f"{1 - tick:.7g}" for tick in ticks])
    made.legend(frameon=False, fontsize=9, ncols=3, loc="outside upper center")
    return made


@public
def scree(result: IndexedAssessment) -> Figure:
    """Eigenvalues of the polychorics with parallel analysis, corrected for guessing where the verdict is.

    Parameters
    ----------
    result
        From `assess`.

    Returns
    -------
    matplotlib.figure.Figure
        The first 15 eigenvalues.
    """
    require_result(result)
    evidence = result.verdict_evidence
    eigenvalues = evidence.factoring.polychorics.eigenvalues[:15]
    factors = np.arange(1, len(eigenvalues) + 1)
    made, axes = figure()
    axes.plot(factors, eigenvalues, "o-", color=ACCENT, label="eigenvalue")
    try:
        axes.plot(
            factors,
            evidence.plain_parallel.table["threshold"].iloc[:15],
            "--",
            color=WARNING,
            label="parallel analysis, 95%",
        )
    except DataError:
        axes.plot([], [], " ", label="parallel analysis left out")
    axes.axhline(1, color=MUTED, ls=":")
    axes.set(xticks=factors, xlabel="Factor", ylabel="Eigenvalue", ylim=(min(0, eigenvalues.min()), None))
    made.legend(frameon=False, fontsize=9, ncols=3, loc="outside upper center")
    return made


def by_dimension(solution: Solution) -> pd.DataFrame:
    """The loadings, with items grouped by the factor they load on most, strongest first."""
    table = solution.loadings.to_pandas()
    size = table.abs().to_numpy()
    return table.iloc[np.lexsort((-size.max(axis=1), size.argmax(axis=1)))]


@public
def loadings(source: Fit | Assessment | Solution) -> Figure:
    """Rotated loadings, with every item named. Of more than 150 items, only those that lead each dimension.

    Parameters
    ----------
    source
        A fit or a result's ``fit``, which is shown in its default axes, or a solution from ``fit.rotate``.

    Returns
    -------
    matplotlib.figure.Figure
        Items x dimensions, with the items grouped by dimension.
    """
    solution = source if isinstance(source, Solution) else as_fit(source).solution()
    table, everyone = by_dimension(solution), solution.loadings["item"].values.tolist()
    if len(table) > LONG_TEST:
        table = table.groupby(table.abs().to_numpy().argmax(axis=1)).head(_LEADING_ITEMS // table.shape[1])
    n_items, n_dims = table.shape
    n_panels = max(min(4, -(-n_items // _PANEL_ITEMS)), 1 + (n_items > 36 and n_dims < 6))
    rows = -(-n_items // n_panels)
    made, panels = figure(
        max(4.2, 1 + n_panels * (1.2 + 0.45 * n_dims)), 1.2 + 0.2 * max(rows, 8), 1, n_panels, squeeze=False
    )
    for number, axes in enumerate(panels[0]):
        part = table.iloc[number * rows : (number + 1) * rows]
        image = axes.imshow(part, cmap="RdBu", vmin=-1, vmax=1, aspect="auto")
        axes.set_xticks(range(n_dims), [plain(name, 10) for name in table.columns])
        axes.set(xlabel="Dimension", ylim=(rows - 0.5, -0.5))
        axes.spines[:].set_visible(False)
        label_items(axes.yaxis, list(part.index), everyone, rows)
        if n_items <= 100:
            for (row, column), value in np.ndenumerate(part.to_numpy()):
                if abs(value) >= 0.2:
                    axes.text(
                        column,
                        row,
                        f"{value:.2f}",
                        ha="center",
                        va="center",
                        fontsize=8,
                        color="white" if abs(value) > 0.6 else INK,
                    )
    made.colorbar(image, ax=panels, label="Loading", shrink=min(1, 12 / rows), aspect=15)
    return made


@public
def residuals(fit: Fit | Assessment) -> Figure:
    """Correlations that the model leaves between items (Q3). A block of one colour is a missed dimension.

    Parameters
    ----------
    fit
        A fit, or a result, which stands for its ``fit``.

    Returns
    -------
    matplotlib.figure.Figure
        Items x items, blank for a pair that nobody took.
    """
    fit = as_fit(fit)
    if fit.responses.n_items > MAX_PAIRED_ITEMS:
        raise DataError(f"A map of item pairs takes at most {MAX_PAIRED_ITEMS:,} items. Fit a part of the test.")
    matrix = residual_correlations(fit)
    limit = max(0.15, float(np.nanmax(np.abs(matrix))))
    side = float(np.clip(2.6 + 0.075 * len(matrix), 3.6, 5.4))
    made, axes = figure(side + 0.8, side)
    made.colorbar(
        axes.imshow(matrix, cmap="RdBu", vmin=-limit, vmax=limit, interpolation="nearest"),
        label="Residual correlation (Q3)",
        shrink=0.6,
    )
    label_items(axes.xaxis, fit.responses.items, fit.responses.items, 36, rotation=90)
    label_items(axes.yaxis, fit.responses.items, fit.responses.items, 36)
    return made


@public
def predictive_check(check: PredictiveCheck | Fit | Assessment, n_columns: int = 3) -> Figure:
    """Each measure on replicated data against its value on the real data, and the score distribution.

    Parameters
    ----------
    check
        From `predictive_check`, or one of ``result.checks``. A fit, or a result's ``fit``, is checked first.
    n_columns
        Of panels.

    Returns
    -------
    matplotlib.figure.Figure
        A panel for each measure. Total scores count each item's categories from 0.
    """
    if not isinstance(check, PredictiveCheck):
        check = checks.check(as_fit(check))
    data, p_values = check.data, check.p_values
    names = [name for name in p_values if name != "score_distribution"]
    n_rows = len(names) // n_columns + 1
    made, grid = figure(2.6 * n_columns, 0.5 + 1.7 * n_rows, n_rows, n_columns)
    for axes, name in zip(grid.flat, names):
        real, replicated = (data[side].sel(measure=name).to_numpy() for side in ("realized", "replicated"))
        edges = np.histogram_bin_edges([real, replicated], 30)
        axes.hist(replicated, edges, color=MUTED, label="replicated")
        if np.ptp(real) > 0:
            axes.hist(real, edges, color=ACCENT, alpha=0.7, label="real")
        else:
            axes.axvline(real[0], color=ACCENT, lw=2)
        axes.set_title(f"{_TITLES.get(name, plain(name))}, p = {p_values[name]:.2f}", fontsize=10)
        axes.set_yticks([])
        axes.xaxis.set_major_locator(MaxNLocator(3))
    axes = grid.flat[len(names)]
    totals = np.arange(data.sizes["total"])
    axes.fill_between(totals, *np.quantile(data["replicated_scores"], [0.05, 0.95], axis=0), color=MUTED)
    axes.plot(totals, data["observed_scores"], color=ACCENT)
    axes.set_xlabel("points above the least", fontsize=9)
    axes.set_title(f"Total scores, p = {p_values['score_distribution']:.2f}", fontsize=10)
    for unused in grid.flat[len(names) + 1 :]:
        unused.set_visible(False)
    made.legend(*grid.flat[0].get_legend_handles_labels(), frameon=False, ncols=2, loc="outside upper center")
    return made


@public
def guessing(result: IndexedAssessment) -> Figure:
    """Yeh's curves. With guessing, hard items level off above zero for low scorers.

    Parameters
    ----------
    result
        From `assess`, of a test with right-or-wrong items.

    Returns
    -------
    matplotlib.figure.Figure
        A line for each right-or-wrong item, with the five hardest named.
    """
    require_result(result)
    table = result.guessing_table
    curves = table.filter(like="score ")
    scores = [float(name.removeprefix("score ").removesuffix("%")) for name in curves]
    made, axes = figure()
    axes.plot(scores, curves.T, color=MUTED, lw=0.7, alpha=min(0.8, 0.1 + 10 / len(table)))
    for item, colour in zip(table["proportion_correct"].nsmallest(5).index, PALETTE):
        axes.plot(
            scores, curves.loc[item], "o-", color=colour, ms=3, label=" " + item_label(item, result.responses.items, 16)
        )
    axes.set(xlabel="Total score, % of the points", ylabel="Proportion correct on the item", ylim=(0, 1))
    made.legend(frameon=False, fontsize=9, title="Hardest items", loc="outside right upper")
    return made
