"""An assessment with the further evidence that is computed when first asked for."""

from functools import cached_property

import pandas as pd

from mirtbayes.data.door import public
from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.dimensionality.guessing import diagnostic_table
from mirtbayes.dimensionality.indices import wording
from mirtbayes.dimensionality.indices.evidence import Evidence
from mirtbayes.dimensionality.indices.rules import decide
from mirtbayes.inference.model.guessing import can_be_guessed


class IndexedAssessment(Assessment):
    @property
    def could_be_guessed(self) -> bool:
        """Whether guessing is a question for these items at all."""
        return self.guessing != "none" or bool(can_be_guessed(self.responses).any())

    @cached_property
    def evidence(self) -> tuple[Evidence, ...]:
        """Without the correction for guessing and, where it could matter, with it."""
        if not self.could_be_guessed:
            return (Evidence(self, corrected=False),)
        return Evidence(self, corrected=False), Evidence(self, corrected=True)

    @cached_property
    @public
    def indices(self) -> pd.DataFrame:
        """What each other index decides. Computed on first use, so the verdict never waits for it.

        The columns ``corrected`` and ``corrected_at_least`` are there only if some item could be guessed.
        """
        return decide(self.evidence)

    @property
    def verdict_evidence(self) -> Evidence:
        """The side of `evidence` that treats guessing as the verdict does. It needs no further fit."""
        return self.evidence[self.guessing != "none"]

    @cached_property
    @public
    def verdict_indices(self) -> pd.DataFrame:
        """`indices` on that side alone."""
        return decide([self.verdict_evidence])

    @property
    def agreement(self) -> str:
        """One sentence on how many of the indices find as many dimensions as there are scores, and which don't."""
        return wording.agreement(self.verdict_indices, self)

    @cached_property
    def guessing_table(self) -> pd.DataFrame:
        """Yeh's diagnostic: each right-or-wrong item's proportion correct among low scorers and by total score."""
        return diagnostic_table(self.responses)
