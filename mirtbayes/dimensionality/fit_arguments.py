"""Checking arguments that should be a fit or a result."""

from mirtbayes.data.errors import DataError
from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.inference.fit import Fit


def as_fit(given: object) -> Fit:
    """A result stands for its model with `n_dims` dimensions."""
    if isinstance(given, Assessment):
        return given.fit
    if not isinstance(given, Fit):
        raise DataError(f"This takes a fit from mb.fit or a result from mb.assess, not {type(given).__name__}.")
    return given


def require_result(given: object) -> None:
    if not isinstance(given, Assessment):
        raise DataError(f"This takes a result from mb.assess, not {type(given).__name__}.")
