"""Every plot, as ``mb.plot.<name>``. Each returns its Matplotlib figure."""

from mirtbayes.report.evidence_plots import guessing, loadings, predictive_check, residuals, rlr, scree
from mirtbayes.report.group_plots import item_differences
from mirtbayes.report.item_plots import category_curves, contour, information, item_vectors, surface
from mirtbayes.report.study_plots import study

__all__ = [
    "category_curves",
    "contour",
    "guessing",
    "information",
    "item_differences",
    "item_vectors",
    "loadings",
    "predictive_check",
    "residuals",
    "rlr",
    "scree",
    "study",
    "surface",
]
