"""How well a fitted model fits, as a whole and item by item, and how precisely it measures."""

from mirtbayes.fit_statistics.items import item_fit
from mirtbayes.fit_statistics.overall import Goodness, goodness
from mirtbayes.fit_statistics.precision import information

__all__ = ["Goodness", "goodness", "information", "item_fit"]
