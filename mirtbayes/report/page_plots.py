"""Plots that only the pages have."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.figure import Figure

from mirtbayes import fit_statistics
from mirtbayes.classical.solution import Solution
from mirtbayes.inference.fit import Fit
from mirtbayes.report.item_table import ItemTable
from mirtbayes.report.style import MUTED, PALETTE, WARNING, figure, plain

_ABILITIES = np.linspace(-3, 3, 61)


def precision(fit: Fit, solution: Solution | None, names: Sequence[str]) -> tuple[Figure, Figure]:
    """Each dimension's information and standard error, for as many items as an average person answered."""
    curves = [fit_statistics.information(fit, k + 1, _ABILITIES, rotation=solution) for k in range(fit.n_dims)]
    figures = []
    for variable, label in ("average_information", "Test information"), ("average_se", "Standard error"):
        made, axes = figure(4.2, 3)
        for name, found, colour, dashes in zip(names, curves, cycle(PALETTE), cycle(["-", "--", "-.", ":"])):
            axes.plot(_ABILITIES, found[variable], dashes, color=colour, label=" " + plain(name, 16))
        axes.set(
            xlim=(-3, 3), ylim=(0, 1.08 * axes.dataLim.ymax), xlabel="Ability, in standard deviations", ylabel=label
        )
        if len(curves) > 1:
            made.legend(
                frameon=False, fontsize=9, loc="outside upper center", ncols=5 if len("".join(names)) < 12 else 2
            )
        figures.append(made)
    # Where a test tells next to nothing, its standard error would flatten the rest of the curve.
    highest = 4 * max(float(found["average_se"].min()) for found in curves)
    axes.set_ylim(0, min(axes.get_ylim()[1], highest))
    return figures[0], figures[1]


def item_map(items: ItemTable) -> Figure:
    """Every item of a test that is too long for a table."""
    easiness, is_flagged = items.fit.responses.proportion_correct, items.flags.any(axis=1).to_numpy()
    made, axes = figure(5, 3.4)
    for which, colour, label in (~is_flagged, MUTED, "no flag"), (is_flagged, WARNING, "flagged"):
        size = np.clip(60 / np.sqrt(len(which)), 1, 4)
        axes.plot(easiness[which], items.loadings[which], ".", color=colour, ms=size, label=label, rasterized=True)
    axes.set(xlim=(0, 1), xlabel="Mean score, as a share of the item's points", ylabel="Loading")
    made.legend(frameon=False, fontsize=9, loc="outside upper center", ncols=2, markerscale=9 / size)
    return made
