"""What each classical index decides, with and without the correction for guessing."""

from mirtbayes.dimensionality.indices.evidence import Evidence
from mirtbayes.dimensionality.indices.indexed import IndexedAssessment
from mirtbayes.dimensionality.indices.rules import INDICES, VERDICT, decide
from mirtbayes.dimensionality.indices.wording import as_text, formatted, heading

__all__ = ["INDICES", "VERDICT", "Evidence", "IndexedAssessment", "as_text", "decide", "formatted", "heading"]
