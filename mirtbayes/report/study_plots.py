"""A study's summary as one figure."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mirtbayes.data.errors import DataError
from mirtbayes.report.style import ACCENT, INK, MUTED, WARNING, figure, plain
from mirtbayes.studies.summaries import Study

_YEH_NAMES = {"variance": "Variance", "parallel": "Parallel", "rmsr": "RMSR", "chisq": "χ² diff."}
_DOT: dict[str, Any] = {"marker": "o", "ms": 4, "color": ACCENT, "zorder": 3}
_CROSS = {"marker": "x", "ms": 7, "color": WARNING}
_RING = {"marker": "o", "ms": 9, "color": MUTED, "fillstyle": "none"}
_BAR = {"marker": "|", "ms": 9, "color": INK}
_ADVICE_PANELS: dict[str, dict[str, tuple[str, Any]]] = {
    "Share with the right number of scores": {
        "right": ("mirtbayes", _DOT),
        "rlr_right": ("RLR below .95", _CROSS),
        "parallel_right": ("Parallel analysis", _RING),
    },
    "Share in which the verdict says so": {
        "named": ("Planted cluster", _DOT),
        "false_cluster": ("False cluster", _CROSS),
        "speededness_named": ("Speededness", _RING),
        "undecided": ("Can't tell", _BAR),
    },
}


def study(found: Study) -> Figure:
    """How often the answer was right, beside the published figures or Yeh's indices where there are any.

    Parameters
    ----------
    found
        What `study` returned.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if not isinstance(found, Study):
        raise DataError(f"This takes a study from mb.study, not {type(found).__name__}.")
    table = found.summary
    if "right" not in table:
        made, axes = figure(6.4, 1.5 + 0.25 * len(table))
        rates = table["at 0.05"] if "at 0.05" in table else table.sum(axis=1)
        axes.barh([" ".join(map(str, np.atleast_1d(name))) for name in table.index][::-1], rates[::-1], color=ACCENT)
        axes.set_xlabel("False rejections at α = .05" if "at 0.05" in table else "Samples")
        return made
    if "left_out" in table:
        return _advice(found)
    made, (left, right) = figure(9.5, 3.9, 1, 2)
    _share_right(right, table)
    if "kao_rlr1" in table:
        _beside_kao(left, table)
    elif "variance_corrected_right" in table:
        _yeh_indices(left, found.rows)
    elif "reliability_cut" in table:
        _reliability_lost(left, table)
    else:
        left.plot(table.index + 1, table["bias"], "o", color=ACCENT)
        left.set(xlabel="Cell", ylabel="Found minus true dimensions")
    made.suptitle(plain(found.name, 60), fontsize=11)
    return made


def _share_right(axes: Any, table: pd.DataFrame) -> None:
    if "kao_right" in table:
        axes.plot(table.index + 1, table["kao_right"], "x", color=WARNING, label="Kao's rule, as published")
    if "right_cut" in table:
        axes.plot(table.index + 1, table["right_cut"], "x", color=WARNING, label="After cutting at the medians")
    axes.errorbar(
        table.index + 1, table["right"], table.get("right_se"), fmt="o", ms=4, color=ACCENT, label="mirtbayes, ± 1 SE"
    )
    axes.set(xlabel="Cell", ylabel="Share with the right dimensionality", ylim=(-0.04, 1.04))
    axes.legend(frameon=False, fontsize=9, loc="best")


def _reliability_lost(axes: Any, table: pd.DataFrame) -> None:
    cells = table.index + 1
    axes.vlines(cells, table["reliability_cut"], table["reliability"], color=MUTED, lw=0.8)
    axes.plot(cells, table["reliability"], "o", ms=4, color=ACCENT)
    axes.plot(cells, table["reliability_cut"], "x", color=WARNING)
    axes.set(xlabel="Cell", ylabel="Reliability of the scores")


def _advice(found: Study) -> Figure:
    """A line for each cell: how often each rule was right, and what the verdict named."""
    table = found.summary
    made, panels = figure(10.5, 2.2 + 0.2 * len(table), 1, 2, sharey=True)
    for axes, (title, marks) in zip(panels, _ADVICE_PANELS.items()):
        for column, (label, style) in marks.items():
            if column in table:
                axes.plot(table[column], table.index, linestyle="", label=label, **style)
        axes.set(xlabel=title, xlim=(-0.04, 1.04), ylim=(len(table) - 0.5, -0.5))
        axes.grid(axis="y", color=MUTED, lw=0.3)
        axes.legend(frameon=False, fontsize=9, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    labels = table["label"] if "label" in table else table.index + 1
    panels[0].set_yticks(table.index, [plain(label, 40) for label in labels])
    made.suptitle(plain(found.name, 60), fontsize=11)
    return made


def _beside_kao(axes: Any, table: pd.DataFrame) -> None:
    spread = 2 * table["kao_rlr1_sd"] if "kao_rlr1_sd" in table else None
    axes.axline((1, 1), slope=1, color=MUTED, lw=0.8)
    axes.errorbar(table["kao_rlr1"], table["rlr1"], xerr=spread, fmt="o", ms=4, color=ACCENT, elinewidth=0.7)
    published = "Mean RLR₁, as published" if spread is None else "Mean RLR₁, as published (± 2 SD)"
    axes.set(xlabel=published, ylabel="Mean RLR₁, mirtbayes")


def _yeh_indices(axes: Any, rows: pd.DataFrame) -> None:
    rows = rows[rows["guessing"] > 0] if (rows["guessing"] > 0).any() else rows
    places = np.arange(len(_YEH_NAMES))
    for shift, side, colour in (-0.2, "uncorrected", MUTED), (0.2, "corrected", WARNING):
        axes.bar(
            places + shift,
            [(rows[f"{name}_{side}"] == rows["true_dims"]).mean() for name in _YEH_NAMES],
            0.4,
            color=colour,
            label=side,
        )
    axes.bar(len(places), (rows["found"] == rows["true_dims"]).mean(), 0.4, color=ACCENT)
    axes.set_xticks(range(len(places) + 1), [*_YEH_NAMES.values(), "RLR"])
    axes.set(ylabel="Share right, cells with guessing" if rows["guessing"].any() else "Share right", ylim=(0, 1.15))
    axes.legend(frameon=False, fontsize=9, ncols=2, loc="upper left")
