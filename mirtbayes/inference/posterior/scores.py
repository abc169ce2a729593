"""Persons' abilities under a fitted model: those of its calibration, or new ones who have its items and terms."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from mirtbayes.data.background import Background
from mirtbayes.data.labelled import dataset
from mirtbayes.data.responses import Responses
from mirtbayes.families.curves import Curves, LinearCurves
from mirtbayes.families.population import Composition
from mirtbayes.inference.model.specification import Specification
from mirtbayes.likelihood import tuning
from mirtbayes.likelihood.patterns import Patterns, encode
from mirtbayes.likelihood.personal_rule import PersonalRule
from mirtbayes.likelihood.rules import Rule, abilities, choose_rule
from mirtbayes.likelihood.testlet_rule import TestletRule

_CHUNK = 2**16  # persons scored at once, which bounds the memory
_PLANNED_SIZE = 100_000  # persons, whose highest and lowest a lattice reaches
_LONGEST_SITTING = 200  # items that one person is expected to answer
_FINE_POINTS, _AFFORDABLE = 8192, 2e9  # around each person, where answers times points take only a second or two


def eap_scores(spec: Specification, curves: Curves, axes: np.ndarray, level: int, persons: Responses) -> xr.Dataset:
    is_calibration = persons is spec.responses
    curves = curves if is_calibration else _for_persons(curves, persons)
    rule = _scoring_rule(spec, curves, level + 1, persons)
    # Points around each person differ from row to row, so equal answers are scored once, to tie.
    rows: np.ndarray | slice = slice(None)
    if is_calibration or rule.n_points:
        values, _, rows = persons.collapsed
        is_ready = is_calibration and len(values) <= _CHUNK
        chunks = [spec.patterns] if is_ready else _chunks(spec, values, persons.collapsed_background)
    else:
        chunks = _chunks(spec, persons.values, persons.background)

    squares = (axes[:, None] * axes[:, :, None]).reshape(len(axes), -1).T
    means, variances = [], []
    for patterns in chunks:
        found = abilities(curves, patterns, rule)
        means.append(found.mean.dot(axes.T))
        variances.append(found.covariance.reshape(len(found.mean), -1).dot(squares).clip(0))
    mean, variance = np.concatenate(means)[rows], np.concatenate(variances)[rows]

    shares = persons.weights / persons.size
    error = shares.dot(variance)
    total = _variance(mean, shares) + error if is_calibration else _model_variance(curves, axes, persons)
    return dataset(
        {
            "score": (("person", "dim"), mean),
            "sd": (("person", "dim"), np.sqrt(variance)),
            "reliability": (("dim",), (1 - error / total).clip(0)),
        },
        {"person": persons.person_labels, "dim": spec.coords(curves.n_dims)["dim"]},
    )


def _variance(columns: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return shares.dot((columns - shares.dot(columns)) ** 2)


def _model_variance(curves: Curves, axes: np.ndarray, persons: Responses) -> np.ndarray:
    """Of the factors among persons like these. The scores' own variance would be 0 for one person."""
    if curves.population is None or persons.background is None:
        return (axes**2).sum(axis=1)
    population, shares = curves.population, persons.weights / persons.size
    within = np.diagonal(axes @ population.covariances @ axes.T, axis1=1, axis2=2)[persons.background.group]
    return shares.dot(within) + _variance(population.means_of(persons.background) @ axes.T, shares)


def _for_persons(curves: Curves, persons: Responses) -> Curves:
    """With a population that knows who is in it, so that a lattice reaches new covariates."""
    if curves.population is None or persons.background is None:
        return curves
    n_persons = len(persons.values)
    # One item that everyone answered stands for all.
    composition = Composition.of(persons.background, np.zeros((n_persons, 1)), np.ones(n_persons))
    return replace(curves, population=replace(curves.population, composition=composition))


def _scoring_rule(spec: Specification, curves: Curves, level: int, persons: Responses) -> Rule:
    """One that is made for the test, whoever sits it, so that a person scores the same alone as in a crowd."""
    calibration = spec.responses
    rate = np.maximum(calibration.answered / calibration.size, min(1, _LONGEST_SITTING / calibration.n_items))
    if curves.n_dims > 1:  # the kind of rule depends on how varied the answers are
        answers = curves.within_groups.simulate(tuning.USUAL_SIZE, np.random.default_rng(0))
        usual = encode(answers, np.ones(len(answers)), calibration.cells, spec.testlets.positions)
    elif persons is calibration:
        usual = spec.patterns
    else:
        usual = next(_chunks(spec, persons.values[:1], None))
    size = _PLANNED_SIZE if isinstance(curves, LinearCurves) else tuning.USUAL_SIZE
    weights = np.full(len(usual.weights), size / len(usual.weights))
    rule = choose_rule(curves, Patterns(usual.everyone._replace(weights=weights), rate), level)
    if 0 < rule.n_points < _FINE_POINTS and persons.values.size * _FINE_POINTS < _AFFORDABLE:
        return PersonalRule(_FINE_POINTS, rule.testlets)
    return rule


def _chunks(spec: Specification, values: np.ndarray, background: Background | None) -> Iterator[Patterns]:
    for first in range(0, len(values), _CHUNK):
        span = slice(first, first + _CHUNK)
        part = background.take(span) if background else None
        yield encode(values[span], np.ones(len(values[span])), spec.responses.cells, spec.testlets.positions, part)


def plausible_values(
    spec: Specification, draws: Sequence[Curves], axes: np.ndarray, rng: np.random.Generator, persons: Responses
) -> xr.DataArray:
    """One ability for each person at each of `draws`."""
    if persons is not spec.responses:
        draws = [_for_persons(curves, persons) for curves in draws]

    def rule_for(curves: Curves, patterns: Patterns) -> Rule:
        """A draw is one of the rule's points, and on a shared lattice many persons would tie."""
        if isinstance(curves, LinearCurves):
            return PersonalRule(tuning.POINTS_BY_LEVEL[1], TestletRule.for_items(curves, 1))
        return choose_rule(curves, patterns, 2)

    by_chunk = [
        [abilities(curves, patterns, rule_for(curves, patterns), rng).draw @ axes.T for curves in draws]
        for patterns in _chunks(spec, persons.values, persons.background)
    ]
    labels = {"draw": range(len(draws)), "person": persons.person_labels, "dim": spec.coords(len(axes))["dim"]}
    return dataset({"plausible_values": (tuple(labels), np.concatenate(by_chunk, axis=1))}, labels)["plausible_values"]
