"""Dimensions that are only differences between groups of persons."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mirtbayes.data.booklets import find_booklets
from mirtbayes.data.responses import Finding
from mirtbayes.dimensionality.exploration import Exploration
from mirtbayes.dimensionality.scores.parts import Factors
from mirtbayes.families.curves import LinearCurves
from mirtbayes.inference.fit import Fit
from mirtbayes.inference.mode.ladder import Ladder
from mirtbayes.inference.model.specification import Specification
from mirtbayes.likelihood.precision import posterior_precision

BOOKLETS = "booklets as groups"  # the kind of finding
_CLEARLY = 5  # log-likelihood for each booklet, of which chance gives about 1


def with_booklets_as_groups(
    spec: Specification, plain: Exploration, explore: Callable[[Specification], Exploration]
) -> tuple[Specification, Exploration] | None:
    """Where booklets went to persons of different ability, and that explains a dimension of `plain`.

    It is no default: in a multistage test the booklet follows from the answers, and one population is right.
    """
    responses = spec.responses
    if plain.n_dims == 1 or responses.background or not (booklets := find_booklets(responses)):
        return None
    message = (
        f"The persons sat {booklets.n_groups} booklets, and differ in ability from one to another. Each booklet's "
        "persons are modelled as a group."
    )
    findings = *responses.findings, Finding(BOOKLETS, "", message)
    grouped = replace(responses, background=booklets, findings=findings)
    gain = Ladder(plain.first.objective.spec.on(grouped)).search(1).rough_loglik - plain.first.rough_loglik
    if gain < _CLEARLY * booklets.n_groups:
        return None
    plain.status("taking the booklets as groups")
    explored = explore(spec.on(grouped))
    return (spec.on(grouped), explored) if explored.n_dims < plain.n_dims else None


def count_between_groups(fit: Fit, g2_cut: float) -> int:
    """How many of the dimensions set groups apart, and hardly vary within them.

    That is how shared items express a difference in their difficulty from one group to another.
    """
    return fit.n_dims - _axes_within_groups(fit, g2_cut).shape[1]


def factors_within_groups(fit: Fit, g2_cut: float) -> Factors:
    """The solution without those dimensions, which would blur the others."""
    axes, curves = _axes_within_groups(fit, g2_cut), fit.curves.within_groups
    if axes.shape[1] == fit.n_dims or not isinstance(curves, LinearCurves):
        return Factors.of(fit.spec, fit.values, fit.curves)
    curves = replace(curves, slopes=curves.slopes @ axes, structure=fit.spec.structure(axes.shape[1]))
    return Factors.of(fit.spec, {"slopes": curves.slopes, "intercepts": curves.intercepts}, curves)


def _axes_within_groups(fit: Fit, g2_cut: float) -> np.ndarray:
    """[dim, axis]: the principal axes of the information within groups, but for those that lie between them."""
    if (population := fit.curves.population) is None:
        return np.eye(fit.n_dims)
    precision = posterior_precision(fit.curves.within_groups, fit.spec.patterns.response_rate)
    information, axes = np.linalg.eigh(precision - np.eye(fit.n_dims))
    whitening = np.linalg.solve(population.within_root, axes)
    # What each axis adds to G², nearly.
    within = fit.responses.size * (information - np.log1p(information))
    between = fit.responses.size * information * np.diag(whitening.T @ population.predicted @ whitening)
    is_between = (within < g2_cut) & (between > 2 * within)
    is_between[-1] = False
    return axes[:, ~is_between]
