"""How many dimensions a test has."""

import inspect
from typing import Any, Literal

from mirtbayes.api.arguments import (
    Data,
    FamilyChoice,
    ItemSets,
    Priors,
    Weights,
    as_responses,
    is_auto,
    testlet_members,
)
from mirtbayes.api.result import Result
from mirtbayes.data.door import public, require_known_arguments
from mirtbayes.data.item_sets import resolve_item_sets, sets_in_item_table
from mirtbayes.data.reading import Covariates, Group
from mirtbayes.data.screening import screen, without_blank_sheets
from mirtbayes.dimensionality import assessment, splitting
from mirtbayes.dimensionality.settings import Settings
from mirtbayes.dimensionality.splitting import SplitSample
from mirtbayes.inference.fitting import Method
from mirtbayes.inference.model.guessing import GuessingChoice
from mirtbayes.inference.model.specification import specify
from mirtbayes.runtime.progress import showing, step
from mirtbayes.runtime.threads import quiet_blas


@public
def assess(
    data: Data,
    max_dims: int = 10,
    guessing: GuessingChoice = "auto",
    method: Method = "map",
    bound: Literal["auto", "regression", "bootstrap"] = "auto",
    alpha: float = 0.01,
    seed: int = 0,
    *,
    family: FamilyChoice = "logistic",
    priors: Priors = None,
    testlets: Literal["auto", "none"] | ItemSets = "auto",
    subscales: ItemSets | None = None,
    weights: Weights = None,
    group: Group = None,
    covariates: Covariates = None,
    check: bool | None = None,
    progress: bool | None = None,
) -> Result:
    """Find how many dimensions a test has, and which scores to report.

    Parameters
    ----------
    data
        `Responses`, or a table or file of 0, 1 and missing.
    max_dims
        The largest k tested. Testing k fits k + 1, up to 10. The climb stops sooner once no further dimension
        could earn a score.
    guessing
        For the right-or-wrong items: ``"auto"`` lets the data choose between none and ``"estimate"``. Or a number;
        or a list or a mapping by item, which may mix numbers and ``"estimate"``.
    method
        ``"map"`` or ``"advi"`` give the point estimates. ``"laplace"`` and ``"nuts"`` decide by the MAP, then
        give the chosen model a posterior.
    bound
        Where RLR's lower bound comes from. ``"auto"`` takes the regression where it is calibrated, and otherwise
        the bootstrap.
    alpha
        The chance of keeping a dimension that isn't there.
    seed
        For the bootstrap, the samplers and the checks.
    family
        ``"logistic"``, which for ordered items is the graded model; ``"partial_credit"``; or a `Family` whose
        dimensions are nested.
    priors
        Priors to replace the family's own, such as ``{"slopes": pm.Normal.dist(0, 1)}``.
    testlets
        ``"auto"`` finds narrow clusters of items, beside any that the item table declares, and speededness.
        ``"none"`` is Kao's plain ladder. Or declare passages as ``{name: items}``, as a list of patterns such as
        ``["A*", "B1:B6"]``, or by a file; the search then goes on among the other items.
    subscales
        Your own blueprint, to be judged: ``{name: items}``, a 0/1 matrix of items x subscales, or a file. By default
        the item table's, if it has one.
    weights, group, covariates
        As for `read_responses`. Each group has its own means and covariances, and covariates move the means.
    check
        Run posterior predictive checks. By default they run where they take about a second.
    progress
        Show the present step on stderr: in a terminal after a second, and elsewhere as plain lines after ten. True
        starts those lines after a second, and False shows nothing.

    Returns
    -------
    Result
        The verdict, the evidence for it, and each fitted model.

    Examples
    --------
    >>> import mirtbayes as mb
    >>> mb.assess(mb.example("lsat7")).verdict
    'The test has one dimension. Report one total score.'
    """
    with showing("Assessing", progress):
        keyword = testlets if isinstance(testlets, str) and testlets in ("auto", "none") else None
        settings = Settings(
            max_dims, method, bound, alpha, seed, check, find_testlets=keyword != "none" and testlets is not None
        )
        responses = screen(without_blank_sheets(as_responses(data, weights, group, covariates)))
        declared = (
            sets_in_item_table(responses, "testlet") if keyword == "auto" else testlet_members(testlets, responses)
        )
        spec = specify(responses, guessing, family, priors, declared)
        if subscales is None:
            blueprint = sets_in_item_table(responses, "subscale")
        else:
            blueprint = resolve_item_sets(subscales, responses, "subscales")
        with quiet_blas():
            return Result(**vars(assessment.assess(spec, is_auto(guessing), settings, step, blueprint)))


@public
def split_sample(data: Data, parts: int = 5, seed: int = 0, **settings: Any) -> SplitSample:
    """Assess random parts of the sample, and report how they agree.

    Parameters
    ----------
    data
        As for `assess`.
    parts
        How many parts of equal size to make.
    seed
        For the split, and for each assessment.
    **settings
        Any other arguments of `assess`.

    Returns
    -------
    SplitSample
        Each part's verdict in ``table``, and their ``agreement``.
    """
    require_known_arguments("split_sample", settings, inspect.signature(assess).parameters)
    settings = {"check": False, "seed": seed} | settings
    responses = as_responses(data, *(settings.pop(name, None) for name in ("weights", "group", "covariates")))
    with showing("Splitting the sample", settings.get("progress")):
        return splitting.split_sample(responses, parts, seed, lambda part: assess(part, **settings))
