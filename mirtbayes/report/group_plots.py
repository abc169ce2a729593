"""Plots of how groups differ."""

import numpy as np
from matplotlib.figure import Figure

from mirtbayes.data.errors import DataError
from mirtbayes.dimensionality.invariance.comparison import Comparison
from mirtbayes.report.style import INK, MUTED, WARNING, figure, label_items, plain

_MOST_ITEMS = 40
_MOST_GROUP_LABELS = 25


def item_differences(comparison: Comparison) -> Figure:
    """How far each item lies from where it does in the other groups, at the same ability.

    Parameters
    ----------
    comparison
        From `invariance`.

    Returns
    -------
    matplotlib.figure.Figure
        A point for each item and group, with a 95% interval if there are two groups. Of a long test it shows the 40
        items that differ most.
    """
    if not isinstance(comparison, Comparison):
        raise DataError(f"This takes what mb.invariance returns, not {type(comparison).__name__}.")
    table = comparison.items.reset_index()
    largest = set(table.sort_values("differs", ascending=False, kind="stable")["item"].unique()[:_MOST_ITEMS])
    items = [item for item in comparison.fit.responses.items if item in largest]
    table = table[table["item"].isin(items)].assign(row=lambda shown: shown["item"].map(items.index))
    has_two_groups = len(comparison.groups) == 2

    made, axes = figure(5.4, 1.4 + 0.19 * len(items))
    axes.axvline(0, color=INK, lw=0.8)
    marks = {"": (MUTED, "o", "alike"), "difficulty": (WARNING, "o", "differs")}
    marks |= {"shape": (WARNING, "x", "differs in shape"), "both": (WARNING, "D", "differs, also in shape")}
    for kind, (colour, marker, name) in marks.items():
        if len(shown := table[table["kind"] == kind]):
            errors = 1.96 * shown["se"] if has_two_groups else None
            axes.errorbar(shown["logits"], shown["row"], xerr=errors, fmt=marker, ms=4, lw=1, color=colour, label=name)
    if not has_two_groups:
        for _, point in table[table["differs"]].drop_duplicates("item").head(_MOST_GROUP_LABELS).iterrows():
            place = point["logits"], point["row"]
            offset, side = (5, "left") if point["logits"] > 0 else (-5, "right")
            axes.annotate(
                plain(point["group"], 14), place, (offset, 0), textcoords="offset points", ha=side, va="center", size=7
            )
    label_items(axes.yaxis, items, comparison.fit.responses.items)
    reach = 1.15 * np.max([0.6, *(table["logits"].abs() + 1.96 * table["se"] * has_two_groups)])
    first, second = map(plain, comparison.groups.index[:2])
    contrast = f"group {second} less group {first}" if has_two_groups else "each group less the others"
    axes.set(xlim=(-reach, reach), ylim=(len(items) - 0.5, -0.5), xlabel=f"Logits at the same ability:\n{contrast}")
    made.legend(frameon=False, fontsize=9, ncols=2, loc="outside upper center")
    return made
