"""What all plots share. Figures are made without pyplot, so nothing global is touched."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.text import Text

from mirtbayes.report.fonts import can_be_drawn, further_families

INK, ACCENT, WARNING, MUTED = "#1f2933", "#1b6ca8", "#c8501e", "#9aa5b1"
PALETTE = (ACCENT, WARNING, "#2e8b57", "#8e5ea2", "#b8860b", "#0f9aa5", "#c2417c", "#6b4f2a", INK, MUTED)
_MOST_LABELS = 60


class _FigureInAnyScript(Figure):
    def draw(self, renderer: RendererBase) -> None:
        for text in self.findobj(Text):
            if further := further_families(text.get_text()):
                text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *further])))
        super().draw(renderer)


def figure(
    width: float = 6.4, height: float = 3.8, rows: int = 1, columns: int = 1, **options: Any
) -> tuple[Figure, Any]:
    made = _FigureInAnyScript(figsize=(width, height), layout="constrained")
    axes = made.subplots(rows, columns, **options)
    for each in np.ravel(axes):
        each.tick_params(labelsize=9)
        if each.name == "rectilinear":
            each.spines[["top", "right"]].set_visible(False)
    return made, axes


def plain(name: object, most: int = 22) -> str:
    """A user's text, short enough to fit, and never read as mathematics."""
    text = str(name)
    if any(unicodedata.east_asian_width(character) in "WF" for character in text):
        most = max(most * 2 // 3, 10)
    text = text if len(text) <= most else f"{text[: most - 8]}…{text[-7:]}"
    return text.replace("$", r"\$")


def item_label(item: str, everyone: Sequence[str], most: int = 22) -> str:
    """Its name or, where no installed font can draw that, its place in the test."""
    return plain(item, most) if can_be_drawn(item) else f"no. {everyone.index(item) + 1}"


def label_items(
    axis: Any, items: Sequence[str], everyone: Sequence[str], most: int = _MOST_LABELS, **options: Any
) -> None:
    """Every name where they fit, and evenly spaced ones where they don't."""
    places = range(0, len(items), -(-len(items) // most))
    labels = [item_label(items[place], everyone) for place in places]
    axis.set_ticks(places, labels, fontsize=9 if len(places) <= 25 else 8, **options)
