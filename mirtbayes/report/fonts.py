"""Fonts for labels in scripts that Matplotlib's own lack."""

from functools import cache

import matplotlib
from matplotlib.font_manager import FontProperties, findfont, fontManager
from matplotlib.ft2font import FT2Font


def further_families(text: str) -> list[str]:
    """The installed families that `text` needs, besides the default one."""
    return list(dict.fromkeys(filter(None, map(_family_with, _unusual(text)))))


def can_be_drawn(text: str) -> bool:
    """An SVG that keeps its text as text leaves the drawing to the reader's browser."""
    return matplotlib.rcParams["svg.fonttype"] == "none" or all(map(_family_with, _unusual(text)))


def _unusual(text: str) -> list[str]:
    if text.isascii():
        return []
    default = str(findfont(FontProperties()))
    return [character for character in text if character.isprintable() and not _has(default, character)]


@cache
def _family_with(character: str) -> str | None:
    # Last Resort has a box for every character.
    upright = [font for font in fontManager.ttflist if font.style == "normal" and "Last Resort" not in font.name]
    upright.sort(key=lambda font: ("Sans" not in font.name, font.name))
    return next((font.name for font in upright if _has(font.fname, character)), None)


def _has(path: str, character: str) -> bool:
    return ord(character) in _characters(path)


@cache
def _characters(path: str) -> frozenset[int]:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):  # removed since Matplotlib listed it, or of a kind that it can't draw
        return frozenset()
    return frozenset(font.get_charmap() if font.scalable else ())
