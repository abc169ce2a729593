"""What makes every test of fit meaningless, in words for a report."""

from mirtbayes.fit_statistics.strata import gaps_follow_ability
from mirtbayes.inference.estimate import Estimate

UNKNOWN_WEIGHTS = "it isn't known whether the weights count persons or come from a sampling design"
SELECTED_ANSWERERS = "which items a person answered depends on their ability, as in an adaptive test"


def obstacle_to_tests(fit: Estimate) -> str:
    """Empty if there is none."""
    # A user's model may miss the items' means for reasons of its own.
    if fit.spec.is_built_in and gaps_follow_ability(fit.responses, fit.curves):
        return SELECTED_ANSWERERS
    return UNKNOWN_WEIGHTS if fit.responses.weight_kind == "unknown" else ""
