"""Omits: wrong, or not reached where they run to the end of a person's test."""

import numpy as np

from mirtbayes.data.responses import Finding
from mirtbayes.data.rubric import MISSING, OMITTED

_SHORTEST_RUN = 2  # one omit at the end is no more telling than one anywhere else
_NOTABLE_SHARE = 0.05


def settle_omits(values: np.ndarray, weights: np.ndarray, not_reached: bool) -> list[Finding]:
    """Give each omit in `values`, [item, person], its category. Items that a person wasn't shown don't end a run."""
    run, has_answered = np.zeros(values.shape[1], np.int16), np.zeros(values.shape[1], bool)
    for categories in values[::-1]:
        has_answered |= categories >= 0
        omitted = categories == OMITTED
        trailing = omitted & ~has_answered
        run += trailing
        categories[omitted] = 0
        if not_reached:
            categories[trailing] = MISSING

    findings = []
    if (unfinished := np.average(run >= _SHORTEST_RUN, weights=weights)) >= _NOTABLE_SHARE:
        message = f"{unfinished:.0%} of persons end in a run of omits, so they may not have finished. "
        if not_reached:
            message += "Those runs are left missing, by not_reached=True (--not-reached)."
        else:
            message += "Scored wrong, such runs can pass for a dimension. "
            message += "To leave them missing, give not_reached=True (--not-reached)."
        findings.append(Finding("unfinished", f"{unfinished:.0%}", message))
    if not_reached:
        share = np.average(run > 0, weights=weights)
        message = f"Left missing as not reached: the omits after the last answer, for {share:.0%} of persons."
        if not run.any():
            message += " Name the codes for an omit with omit= (--omit); '' is an empty cell."
        findings.append(Finding("not reached", f"{share:.0%}", message))
    return findings
