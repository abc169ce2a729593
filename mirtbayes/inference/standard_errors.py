"""Draws from which to take a fit's standard errors, where they can be had in about a minute."""

from mirtbayes.data.errors import DataError
from mirtbayes.inference.fit import Fit
from mirtbayes.inference.fitting import with_posterior
from mirtbayes.inference.posterior.samplers import SamplerSettings
from mirtbayes.likelihood import tuning

_MOST_SECONDS = 60
_MOST_PARAMETERS = 2000
_FEWEST_DRAWS = 2000
_PASSES = 2.5  # over the nodes, for a gradient


def with_draws(fit: Fit, at_any_cost: bool) -> tuple[Fit | None, str]:
    """The fit with a posterior, or None; and its method, or why there is none."""
    if "posterior" in fit.groups:
        return fit, fit.method
    if not fit.responses.has_answers:
        return None, "left out, as the model was saved without its answers"
    if not at_any_cost and (fit.n_params > _MOST_PARAMETERS or _seconds_for_laplace(fit) > _MOST_SECONDS):
        return None, "left out, as they would take minutes (ask with standard_errors=True or --standard-errors)"
    # With twice as many draws as coordinates, their covariance is exact.
    n_draws = max(_FEWEST_DRAWS, 2 * sum(array.size for array in fit.values.values()))
    try:
        found = with_posterior(fit, "laplace", 0, SamplerSettings(draws=n_draws))
    except DataError as error:
        return None, f"left out. {error}"
    return found, ". ".join(["laplace", *found.problems[len(fit.problems) :]])


def _seconds_for_laplace(fit: Fit) -> float:
    """Roughly. It is reckoned and not timed, so that every machine writes the same columns."""
    patterns, rule = fit.spec.patterns, fit.rule(fit.level)
    testlet_nodes = rule.testlets.nodes_by_cell[fit.responses.cells.offsets[:-1]]
    if rule.n_points:
        each = tuning.POINT_COST * rule.n_points * (patterns.response_rate @ testlet_nodes)
        nanoseconds = each * len(patterns.weights)
    else:
        _, fragments, cells, weights = patterns.everyone
        by_fragment = rule.testlets.nodes_by_cell[cells[:, 0]] @ (cells >= 0).sum(axis=1)
        additions = len(fragments) + by_fragment + 4 * len(weights)
        nanoseconds = tuning.NODE_COST * len(rule.log_weights) * additions  # type: ignore[attr-defined]
    return float(2 * fit.n_params * _PASSES * nanoseconds / 1e9)
