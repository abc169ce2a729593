"""What each classical index decides, with and without the correction for guessing."""

from mirtbayes.dimensionality.indices.evidence import Evidence
from mirtbayes.dimensionality.indices.indexed import IndexedAssessment
from mirtbayes.dimensionality.indices.rules import INDICES, VERDICT, decide
from mirtbayes.dimensionality.indices.wording import agreement, as_text, formatted, heading, left_out

__all__ = [
    "INDICES",
    "VERDICT",
    "Evidence",
    "IndexedAssessment",
    "agreement",
    "as_text",
    "decide",
    "formatted",
    "heading",
    "left_out",
]
