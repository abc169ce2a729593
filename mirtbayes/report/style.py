"""What all plots share. Figures are made without pyplot, so nothing global is touched."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

INK, ACCENT, WARNING, MUTED = "#1f2933", "#1b6ca8", "#c8501e", "#9aa5b1"
PALETTE = (ACCENT, WARNING, "#2e8b57", "#8e5ea2", "#b8860b", "#0f9aa5", "#c2417c", "#6b4f2a", INK, MUTED)
_MOST_LABELS = 60


def figure(
    width: float = 6.4, height: float = 3.8, rows: int = 1, columns: int = 1, **options: Any
) -> tuple[Figure, Any]:
    made = Figure(figsize=(width, height), layout="constrained")
    axes = made.subplots(rows, columns, **options)
    for each in np.ravel(axes):
        each.tick_params(labelsize=9)
        if each.name == "rectilinear":
            each.spines[["top", "right"]].set_visible(False)
    return made, axes


def plain(name: object, most: int = 22) -> str:
    """A user's text, short enough to fit, and never read as mathematics."""
    text = str(name)
    text = text if len(text) <= most else f"{text[: most - 8]}…{text[-7:]}"
    return text.replace("$", r"\$")


def label_items(axis: Any, items: Sequence[str], most: int = _MOST_LABELS, **options: Any) -> None:
    """Every name where they fit, and evenly spaced ones where they don't."""
    places = range(0, len(items), -(-len(items) // most))
    axis.set_ticks(places, [plain(items[place]) for place in places], fontsize=9 if len(places) <= 25 else 7, **options)
