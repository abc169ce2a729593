"""Whether a test works alike in several groups."""

from dataclasses import dataclass, replace
from typing import Any

from mirtbayes.api import fitting
from mirtbayes.api.arguments import Data, FamilyChoice, TestletChoice, Weights, as_responses
from mirtbayes.api.assessing import assess
from mirtbayes.api.fitted import Fit
from mirtbayes.api.result import Result
from mirtbayes.data.door import public
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.reading import Group
from mirtbayes.dimensionality.invariance import summary
from mirtbayes.dimensionality.invariance.comparison import Comparison, compare_groups, compare_scores
from mirtbayes.dimensionality.invariance.groups import background_of
from mirtbayes.families.builtin import as_family
from mirtbayes.inference.fitting import map_fit
from mirtbayes.inference.mode.ladder import Ladder
from mirtbayes.inference.model.guessing import GuessingChoice
from mirtbayes.runtime.progress import showing
from mirtbayes.runtime.threads import quiet_blas


@dataclass(frozen=True, eq=False, repr=False)
class Invariance(Comparison):
    """What `invariance` found. Printing it says whether scores can be compared, then gives the evidence.

    Attributes
    ----------
    table
        The configural, metric and scalar models. ``chi2``, ``df`` and ``p`` test each against the one above, and
        ``fit_lost`` is the share of the configural model's gain over independent items that this costs, beyond chance.
    groups, congruence
        Each group's own ``n_dims`` and ``n_major``; and Tucker's congruence with the others, [group, factor].
    items
        By item and group, against the other groups at the same ability: ``signed`` and ``unsigned`` score points,
        ``logits`` with their ``se`` and ``p``, the ``slope_ratio``, whether it ``differs``, and in what ``kind``.
    scores, score_items
        By group and score: the ability's ``mean`` and ``sd``, its ``mean_on_anchors``, the ``signed`` and
        ``unsigned`` points that the items' differences add, the ``link_error`` (how far those would move with
        other items like these) and the ``score_sd``. And each score's items.
    fit
        The scalar model.
    notes
        Sentences on what limits the comparison.
    """

    @property
    def verdict(self) -> str:
        """Whether the differences matter for scores, and what they are, in words."""
        return " ".join([summary.headline(self), *summary.sentences(self)])

    def __repr__(self) -> str:
        return summary.as_text(self)


@public
def invariance(
    data: Data | Fit | Result,
    n_dims: int | None = None,
    *,
    guessing: GuessingChoice | None = None,
    family: FamilyChoice | None = None,
    testlets: TestletChoice = None,
    weights: Weights = None,
    group: Group = None,
    progress: bool | None = None,
) -> Invariance:
    """Find whether a test works alike in each group, and how far any differences move scores.

    Parameters
    ----------
    data
        What ``read_responses(group=...)`` returns. Or a result or a fit of such data, whose guessing, family and
        testlets are then used.
    n_dims
        By default a fit's own, or one for each score that a result advises. Data are assessed first, to find those.
    guessing, family, testlets
        For data: as for `fit` if `n_dims` is given or the family fixes it, and otherwise as for `assess`.
    weights, group
        As for `read_responses`.
    progress
        As for `assess`.

    Returns
    -------
    Invariance
        The verdict, the items that differ, each group's dimensions, and the nested models in ``table``.
    """
    with showing("Comparing groups", progress):
        choices = {"guessing": guessing, "family": family, "testlets": testlets}
        reading: dict[str, Any] = {"weights": weights, "group": group}
        given: dict[str, Any] = {name: choice for name, choice in choices.items() if choice is not None}
        if isinstance(data, Fit | Result):
            if names := [name for name, choice in (choices | reading).items() if choice is not None]:
                raise DataError(f"A fit or a result has its own {listed(names)}. Pass the data to choose another.")
            model = data
        else:
            responses = as_responses(data, **reading)
            background_of(responses)  # refused before any fitting
            if n_dims is None and as_family(family or "logistic").ladder:
                model = assess(responses, check=False, **given)
            else:
                model = fitting.fit(responses, n_dims, **given)
        with quiet_blas():
            found = _compare(model, n_dims)
        return Invariance(**vars(replace(found, fit=Fit.of(found.fit))))


def _compare(model: Fit | Result, n_dims: int | None) -> Comparison:
    if isinstance(model, Result) and n_dims in (None, model.n_major):
        return compare_scores(model)
    fit, settings = (model.fit, model.settings) if isinstance(model, Result) else (model, None)
    if n_dims in (None, fit.n_dims):
        return compare_groups(fit, settings)
    return compare_groups(map_fit(Ladder(fit.spec), fit.spec.check_dims(n_dims)), settings)
