"""One model: fitting it, checking it, and comparing it with others."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from mirtbayes.api.arguments import (
    Data,
    FamilyChoice,
    Priors,
    TestletChoice,
    Weights,
    as_responses,
    is_auto,
    testlet_members,
)
from mirtbayes.api.fitted import Fit
from mirtbayes.api.result import Result
from mirtbayes.data.door import public
from mirtbayes.data.reading import Covariates, Group
from mirtbayes.data.responses import Responses
from mirtbayes.data.screening import screen
from mirtbayes.dimensionality import checks
from mirtbayes.dimensionality.checks import Discrepancy, PredictiveCheck
from mirtbayes.dimensionality.fit_arguments import as_fit
from mirtbayes.dimensionality.guessing import shows_guessing
from mirtbayes.inference.fitting import Method, map_fit, with_posterior
from mirtbayes.inference.mode.ladder import Ladder
from mirtbayes.inference.model.guessing import GuessingChoice
from mirtbayes.inference.model.specification import specify
from mirtbayes.inference.posterior.samplers import SamplerSettings
from mirtbayes.runtime.progress import showing, step

if TYPE_CHECKING:
    import pymc as pm


@public
def fit(
    data: Data,
    n_dims: int | None = None,
    guessing: GuessingChoice = 0,
    method: Method = "map",
    seed: int = 0,
    family: FamilyChoice = "logistic",
    priors: Priors = None,
    *,
    testlets: TestletChoice = None,
    weights: Weights = None,
    group: Group = None,
    covariates: Covariates = None,
    draws: int = SamplerSettings.draws,
    tune: int = SamplerSettings.tune,
    chains: int = SamplerSettings.chains,
    log_likelihood: bool = False,
    predictive: bool = False,
    progress: bool | None = None,
) -> Fit:
    """Fit one model, with abilities integrated out.

    Parameters
    ----------
    data
        `Responses`, or a table or file of 0, 1 and missing.
    n_dims
        From 1 to 10. By default 1, or the number that the family fixes.
    guessing
        For the right-or-wrong items: a number, ``"estimate"``, or ``"auto"`` to let the data choose between none
        and estimated. Or a list or a mapping by item, which may mix numbers and ``"estimate"``.
    method
        ``"map"`` gives a point estimate. ``"laplace"``, ``"advi"`` and ``"nuts"`` give a posterior.
    seed
        For the posterior's draws and the replicated answers.
    family
        ``"logistic"``, which for ordered items is the graded model; ``"partial_credit"``; ``"rasch"``;
        ``"partially_compensatory"``; a `Confirmatory` pattern; or a `Family` of your own.
    priors
        Priors to replace the family's own, such as ``{"slopes": pm.Normal.dist(0, 1)}``.
    testlets
        ``{name: items}``: sets of items that each share one more ability, independent of all the others.
    weights, group, covariates
        As for `read_responses`. Each group has its own means and covariances, and covariates move the means.
    draws, tune, chains
        For NUTS, the draws kept and discarded in each chain. Laplace and ADVI take `draws` alone.
    log_likelihood, predictive
        Add each person's log-likelihood, and replicated answers, to ``fit.idata``.
    progress
        As for `assess`.

    Returns
    -------
    Fit
        The estimates, their fit, and any posterior in ``idata``.

    Examples
    --------
    >>> import mirtbayes as mb
    >>> round(mb.fit(mb.example("lsat7")).loglik, 1)
    -2658.8
    """
    with showing("Fitting", progress):
        responses = as_responses(data, weights, group, covariates)
        ladder, n_dims = _ladder(responses, n_dims, guessing, family, priors, testlets)
        step(f"finding the mode in {n_dims} dimension(s)")
        found = with_posterior(map_fit(ladder, n_dims), method, seed, SamplerSettings(draws, tune, chains))
        if log_likelihood:
            step("each person's log-likelihood")
            found.add_log_likelihood()
        if predictive:
            step("replicating the answers")
            found.add_predictive(seed)
        return Fit.of(found)


@public
def build_model(
    data: Data,
    n_dims: int | None = None,
    guessing: GuessingChoice = 0,
    family: FamilyChoice = "logistic",
    priors: Priors = None,
    *,
    testlets: TestletChoice = None,
    weights: Weights = None,
    group: Group = None,
    covariates: Covariates = None,
) -> "pm.Model":
    """The plain PyMC model that `fit` fits.

    Parameters
    ----------
    data, n_dims, guessing, family, priors, testlets, weights, group, covariates
        As for `fit`.

    Returns
    -------
    pymc.Model
        Its observed variable is ``responses`` [person, item], with one log-likelihood for each person and the
        abilities integrated out. It starts from a rough mode, since slopes of zero are a saddle point.
    """
    from mirtbayes.inference.model import observed

    responses = as_responses(data, weights, group, covariates)
    responses.require_known_weights()
    ladder, n_dims = _ladder(responses, n_dims, guessing, family, priors, testlets)
    search = ladder.search(n_dims)
    return observed.build(search.objective.likelihood, search.rough, search.rough_curves)


def _ladder(
    responses: Responses,
    n_dims: int | None,
    guessing: GuessingChoice,
    family: FamilyChoice,
    priors: Priors,
    testlets: TestletChoice,
) -> tuple[Ladder, int]:
    """The ladder of the model that was asked for, and its checked number of dimensions."""
    responses = screen(responses)
    ladder = Ladder(specify(responses, guessing, family, priors, testlet_members(testlets, responses)))
    if is_auto(guessing) and ladder.spec.estimates_guessing:
        responses.require_known_weights()
        step("looking for guessing")
        plain = Ladder(ladder.spec.without_guessing())
        if not shows_guessing(plain, ladder, plain.spec.check_dims(n_dims)):
            ladder = plain
    return ladder, ladder.spec.check_dims(n_dims)


@public
def predictive_check(
    fit: Fit | Result,
    n_draws: int = 200,
    seed: int = 0,
    discrepancies: Mapping[str, Discrepancy] | None = None,
    *,
    progress: bool | None = None,
) -> PredictiveCheck:
    """Compare the data with replications from the posterior.

    Parameters
    ----------
    fit
        By any method, or a result, which stands for its ``fit``. A MAP gets its draws from Laplace.
    n_draws
        How many replications to make, at most one for each posterior draw.
    seed
        For the replications.
    discrepancies
        Measures of your own, by name. Each takes the answers and the model's expected answers, and returns a number
        that grows with misfit. Both are persons x items, in the data's own scores, and a missing answer is NaN. For
        a right-or-wrong item the expected answer is the chance of success.
    progress
        As for `assess`.

    Returns
    -------
    PredictiveCheck
        Each measure's p-value, and the item pairs that don't fit.
    """
    with showing("Checking", progress):
        return checks.check(as_fit(fit), n_draws, seed, discrepancies)
