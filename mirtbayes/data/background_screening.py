"""Setting aside the groups and covariates that a model can't use, and pointing out those that it barely can."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from mirtbayes.data.background import Background
from mirtbayes.data.background_reading import one_group
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.notes import naming
from mirtbayes.data.responses import Finding, Responses

_SMALL_GROUP = 30  # persons
_LEAST_REFERENCE = 10  # persons, whose mean and variance set the scale
# The share of a term's variance that the groups and the earlier terms leave unexplained.
_COLLINEAR, _NEARLY_COLLINEAR = 1e-9, 1e-3

type Screened = tuple[Background, list[Finding]]


def screen_background(responses: Responses) -> tuple[Responses, list[Finding]]:
    """Without empty groups and collinear terms, and without a background if nothing is left of it.

    Every person must have an answer and a weight.
    """
    background, findings = responses.background, []
    if background is None:
        return responses, []
    persons = responses.weights / responses.person_weight
    for step in _without_empty_groups, _with_a_firm_reference, _without_collinear_terms:
        background, found = step(background, persons)
        findings += found
    if background.n_groups == 1 and not background.terms:
        return replace(responses, background=None), findings
    _require_linked_groups(background, responses.values)
    findings += _small_groups(background, persons)
    return responses if background is responses.background else replace(responses, background=background), findings


def _sizes(background: Background, persons: np.ndarray) -> np.ndarray:
    return np.bincount(background.group, persons, background.n_groups)


def _with_groups(background: Background, kept: list[int]) -> Background:
    """In that order. Nobody may be in any other."""
    number = np.zeros(background.n_groups, int)
    number[kept] = range(len(kept))
    names = tuple(background.group_names[group] for group in kept)
    return replace(background, group=number[background.group], group_names=names)


def _without_empty_groups(background: Background, persons: np.ndarray) -> Screened:
    column, is_empty = background.group_column, _sizes(background, persons) == 0
    empty = [name for name, chosen in zip(background.group_names, is_empty) if chosen]
    findings = naming("group", empty, f"Set aside, as nobody with an answer and a weight is left in them, {column}")
    if empty:
        background = _with_groups(background, np.flatnonzero(~is_empty).tolist())
    if column and background.n_groups == 1:
        message = f"Everyone's {column} is {background.group_names[0]}, so there are no groups to compare."
        findings.append(Finding("group", column, message))
        background = replace(one_group(len(persons)), covariates=background.covariates, terms=background.terms)
    return background, findings


def _with_a_firm_reference(background: Background, persons: np.ndarray) -> Screened:
    sizes, names = _sizes(background, persons).round(), background.group_names
    if background.n_groups == 1 or sizes[0] >= _LEAST_REFERENCE:
        return background, []
    if sizes.max() < _LEAST_REFERENCE:
        raise DataError(
            f"No group of {background.group_column!r} has {_LEAST_REFERENCE} persons, the least that can set the scale "
            "for the others. Join the groups into larger ones, or leave out group= (--group)."
        )
    reference = int(np.minimum(sizes, _SMALL_GROUP).argmax())  # the first that isn't small, or else the largest
    message = (
        f"The reference group is {background.group_column} {names[reference]}, since the first, {names[0]}, has too "
        f"few persons ({sizes[0]:.0f}) to set the scale."
    )
    order = sorted(range(len(names)), key=lambda group: group != reference)
    return _with_groups(background, order), [Finding("group", names[0], message)]


def _small_groups(background: Background, persons: np.ndarray) -> list[Finding]:
    sizes = _sizes(background, persons).round()
    small = [f"{name} ({size:.0f})" for name, size in zip(background.group_names, sizes) if size < _SMALL_GROUP]
    counted = "persons" if (persons == 1).all() else "persons by weight"
    message = (
        f"These groups of {background.group_column} have fewer than {_SMALL_GROUP} {counted}, so their means and "
        "variances are rough, and are drawn towards the reference group's"
    )
    return naming("small group", small, message) if background.n_groups > 1 else []


def _require_linked_groups(background: Background, values: np.ndarray) -> None:
    if background.n_groups == 1 or values.min() >= 0:
        return
    saw = (pd.DataFrame(values).groupby(background.group).max() >= 0).to_numpy(np.float32)
    n_sets, linked_set = connected_components(saw @ saw.T > 0)
    if n_sets > 1:
        names, is_main = np.array(background.group_names), linked_set == np.bincount(linked_set).argmax()
        raise DataError(
            f"{background.group_column} {listed(names[~is_main])} has no item in common with {listed(names[is_main])}, "
            "even through other groups, so abler persons can't be told from easier items. Give anchor items the same "
            "column in every group, or fit the groups apart with where= (--where)."
        )


def _without_collinear_terms(background: Background, persons: np.ndarray) -> Screened:
    """Of terms that say the same, the earlier are kept. The groups come before them all."""
    if not background.terms:
        return background, []
    varies = np.ptp(background.covariates, axis=0) > 0
    constant = [term.name for term, chosen in zip(background.terms, varies) if not chosen]
    findings = naming("covariate", constant, "Set aside, as the same for everyone who is left, the covariate(s)")
    within = _within_groups(background, persons)
    kept: list[int] = []
    for term in np.flatnonzero(varies).tolist():
        coefficients = np.linalg.solve(within[np.ix_(kept, kept)], within[kept, term])
        unexplained = within[term, term] - within[kept, term] @ coefficients
        if unexplained < _NEARLY_COLLINEAR:
            involved = [other for other, size in zip(kept, np.abs(coefficients)) if size > np.sqrt(_NEARLY_COLLINEAR)]
            findings.append(_collinearity(background, persons, term, involved, unexplained < _COLLINEAR))
        if unexplained >= _COLLINEAR:
            kept.append(term)
    if len(kept) == len(background.terms):
        return background, findings
    terms = tuple(background.terms[term] for term in kept)
    return replace(background, covariates=np.ascontiguousarray(background.covariates[:, kept]), terms=terms), findings


def _within_groups(background: Background, persons: np.ndarray) -> np.ndarray:
    """[term, term]: the covariances within groups, of terms whose whole variance is 1."""
    share = persons / persons.sum()
    centred = background.covariates - share @ background.covariates
    spread = np.sqrt(share @ centred**2)
    sums = np.column_stack([np.bincount(background.group, share * column) for column in centred.T])
    means = sums / _sizes(background, share)[:, None]
    deviations = (centred - means[background.group]) / np.where(spread > 0, spread, 1)
    return deviations.T @ (share[:, None] * deviations)


def _collinearity(
    background: Background, persons: np.ndarray, term: int, involved: list[int], is_exact: bool
) -> Finding:
    name, causes = background.terms[term].name, [background.terms[other].name for other in involved]
    if background.n_groups > 1:
        ungrouped = replace(one_group(len(persons)), covariates=background.covariates[:, [*involved, term]])
        if np.linalg.eigvalsh(_within_groups(ungrouped, persons))[0] >= _NEARLY_COLLINEAR:
            causes.insert(0, f"the groups of {background.group_column}")
    if is_exact:
        return Finding("covariate", name, f"Set aside the covariate {name}, which is collinear with {listed(causes)}.")
    message = f"The covariate {name} is nearly collinear with {listed(causes)}, so their effects are hard to part."
    return Finding("nearly collinear", name, message)
