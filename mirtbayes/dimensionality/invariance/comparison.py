"""A whole comparison of groups, from the model in which they share every item."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.dimensionality.invariance import structure
from mirtbayes.dimensionality.invariance.effect_sizes import GroupEffects, Keys
from mirtbayes.dimensionality.invariance.groups import background_of, limitations, split
from mirtbayes.dimensionality.invariance.item_differences import item_differences
from mirtbayes.dimensionality.invariance.nested_models import model_table, own_fit
from mirtbayes.dimensionality.invariance.shared_slopes import GroupItems, SharedSlopes, require_shareable_slopes
from mirtbayes.dimensionality.invariance.ties import Ties
from mirtbayes.dimensionality.scores.parts import Factors
from mirtbayes.dimensionality.settings import Settings
from mirtbayes.families.builtin import Confirmatory
from mirtbayes.families.true_scores import ScoreMoments
from mirtbayes.inference.fit import Fit
from mirtbayes.inference.fitting import map_fit
from mirtbayes.inference.mode.ladder import Ladder
from mirtbayes.runtime.progress import step

type Scores = Mapping[str, Sequence[str]]

_TESTED_AT_LEAST = 3


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    fit: Fit
    table: pd.DataFrame
    groups: pd.DataFrame
    congruence: pd.DataFrame
    scores: pd.DataFrame
    items: pd.DataFrame
    score_items: dict[str, tuple[str, ...]]
    notes: tuple[str, ...]

    @property
    def differing_items(self) -> tuple[str, ...]:
        """Those that differ in any group, the largest difference first."""
        return tuple(self.items.query("differs").index.unique("item"))


def compare_scores(result: Assessment, assesses_groups: bool = True) -> Comparison:
    """With a dimension for each score that is advised, since it is those scores that groups are compared on."""
    fit = result.fits[max(result.n_major, 1)] if result.advice.follows_rotation else result.major_fit
    # The whole sample was searched for testlets already.
    return compare_groups(fit, replace(result.settings, find_testlets=False), result.advice.scores, assesses_groups)


def compare_each_score(result: Assessment) -> dict[str, Comparison]:
    """In one dimension each, on the score's own items. With many scores that is far quicker than `compare_scores`."""
    whole, comparisons = result.fit.spec, {}
    for name, items in result.advice.scores.items():
        responses = whole.responses.take(items=np.isin(whole.responses.items, items))
        spec = whole.on(responses.take(responses.observed.any(axis=1)))
        fit = map_fit(Ladder(spec), spec.check_dims(1))
        comparisons[name] = compare_groups(fit, scores={name: items}, assesses_groups=False)
    return comparisons


def compare_groups(
    fit: Fit, settings: Settings | None = None, scores: Scores | None = None, assesses_groups: bool = True
) -> Comparison:
    """`settings` are for each group's own assessment, which is most of the cost."""
    step("fitting the scalar model")
    scalar, notes = _scalar_model(fit)
    whole, groups = scalar.spec, split(scalar.spec, scalar.n_dims)
    on_one_scale = [group.weighted_as_in_the_whole() for group in groups]
    start = [GroupItems.under(scalar, number, group) for number, group in enumerate(groups)]
    step("fitting the metric model")
    metric = SharedSlopes(on_one_scale, Ties(whole), start, scalar.level)
    step("fitting each group alone")
    own_fits = [own_fit(group, items) for group, items in zip(on_one_scale, metric.estimates)]
    table = model_table(own_fits, metric, scalar)

    step("measuring the items' differences")
    keys = _keys(scalar, scores or _scores_of(scalar))
    found = item_differences(whole, groups, metric.estimates, np.array(list(keys.values())) != 0)
    effects = [GroupEffects(found, number, group) for number, group in enumerate(groups)]
    items = pd.concat([each.by_item() for each in effects]).set_index(["item", "group"])
    by_score = pd.concat([each.by_score(keys, scalar) for each in effects]).set_index(["group", "score"])

    notes += limitations(groups)
    notes += [f"The {name} model did not converge." for name in table.index[~table["converged"]]]
    if not found.model.converged:
        notes.append("The model from which the items' differences come did not converge.")
    if not assesses_groups:
        notes.append("Each group's own number of dimensions is left out, to save time.")
    step("finding each group's dimensions")
    # Testing k fits k + 1, which shows whether a group departs from the model. Climbing further would be slow.
    most = max(scalar.n_dims, _TESTED_AT_LEAST)
    settings = replace(settings or Settings(), max_dims=most, method="map", check=False)
    return Comparison(
        fit=scalar,
        table=table,
        groups=structure.own_dimensions(groups, settings if assesses_groups else None),
        congruence=structure.congruence(groups, own_fits, scalar),
        scores=by_score,
        items=items.sort_values("unsigned", ascending=False),
        score_items={name: tuple(np.array(whole.responses.items)[key != 0].tolist()) for name, key in keys.items()},
        notes=tuple(notes),
    )


def _scalar_model(fit: Fit) -> tuple[Fit, list[str]]:
    """The mode under the default priors and with groups alone, as the models that it is compared with are."""
    responses, background = fit.responses, background_of(fit.responses)
    responses.require_known_weights()
    require_shareable_slopes(fit.spec)
    notes = []
    if fit.spec.priors:
        notes.append("These models have the default priors, not yours.")
    if responses.background and responses.background.terms:
        notes.append("These models leave the covariates out.")
    if fit.method == "map" and not fit.spec.priors and background is responses.background:
        return fit, notes
    spec = replace(fit.spec, responses=replace(responses, background=background), priors={})
    return map_fit(Ladder(spec), fit.n_dims), notes


def _scores_of(fit: Fit) -> Scores:
    """A score for each factor, of the items that load most on it."""
    items, family = np.array(fit.responses.items), fit.spec.family
    if fit.n_dims == 1:
        return {"total": list(items)}
    if isinstance(family, Confirmatory):
        return {name: list(items[free]) for name, free in zip(family.factors, np.transpose(family.free))}
    home = Factors.of(fit.spec, fit.values, fit.curves).home
    return {str(factor + 1): list(items[home == factor]) for factor in np.unique(home)}


def _keys(fit: Fit, scores: Scores) -> Keys:
    moments, keys = ScoreMoments.of(fit.curves, fit.responses), {}
    for name, items in scores.items():
        part = np.flatnonzero(np.isin(fit.responses.items, list(items)))
        keys[name] = np.zeros(fit.responses.n_items)
        keys[name][part] = moments.directions(part)
    return keys
