"""Integration rules that fit themselves to the items.

A rule has a level. Level 0 is for rough fits; each further one cuts the error several times over. At each
level the cheaper of two kinds is taken: a lattice that all persons share, or points around each person.
Either carries a `TestletRule` for the testlets' own abilities.
"""

import math
from typing import Protocol

import numpy as np
from scipy import special

from mirtbayes.data.cells import RATING_CATEGORIES
from mirtbayes.data.errors import DataError
from mirtbayes.families.builtin import SLOPE_SD
from mirtbayes.families.curves import Curves, LinearCurves
from mirtbayes.likelihood import tuning
from mirtbayes.likelihood.frames import Frame
from mirtbayes.likelihood.lanes import WIDTH
from mirtbayes.likelihood.lattice_rule import LatticeRule
from mirtbayes.likelihood.lattices import lattice
from mirtbayes.likelihood.moments import NO_SUMMARY, Abilities, blank_summary, read_summary
from mirtbayes.likelihood.patterns import BLOCK, Patterns
from mirtbayes.likelihood.personal_rule import PersonalRule
from mirtbayes.likelihood.precision import precision_to_resolve
from mirtbayes.likelihood.testlet_rule import TestletRule


class Rule(Protocol):
    @property
    def testlets(self) -> TestletRule: ...

    @property
    def n_points(self) -> int:
        """Around each person, or 0 where all share their nodes."""

    @property
    def noise(self) -> float:
        """How far the value may fall, at the usual sample size, in a step that the gradients say is uphill."""

    def reaches(self, curves: Curves) -> bool:
        """Whether it still covers all of their population."""

    def integrate(self, curves: Curves, patterns: Patterns, summary: np.ndarray = NO_SUMMARY) -> np.ndarray:
        """Each pattern's log-likelihood. Fills `summary` with their abilities, unless it is empty."""

    def differentiate(self, curves: Curves, patterns: Patterns) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Each pattern's log-likelihood, and the gradient of their weighted sum by each part of the curves."""


def abilities(curves: Curves, patterns: Patterns, rule: Rule, rng: np.random.Generator | None = None) -> Abilities:
    """Each pattern's posterior mean and covariance on the broad dimensions and, given `rng`, a draw."""
    n_patterns = len(patterns.weights)
    summary = blank_summary(rng.random(n_patterns) if rng else np.zeros(n_patterns), curves.n_dims)
    rule.integrate(curves, patterns, summary)
    return read_summary(summary)


def choose_rule(
    curves: Curves,
    patterns: Patterns,
    level: float,
    precision: np.ndarray | None = None,
    testlets: TestletRule | None = None,
) -> Rule:
    """`precision` is what the rule must resolve, and by default what the curves need."""
    if precision is None:
        precision = precision_to_resolve(curves, patterns.response_rate)
    testlets = testlets or TestletRule.for_items(curves, level)
    frame = Frame.around(curves.population) if curves.population else None
    root = np.linalg.cholesky(frame.covariance) if frame else np.eye(curves.n_dims)
    sharpness, axes = np.linalg.eigh(root.T @ precision @ root)
    spacing, radius, n_nodes = _lattice_size(sharpness, float(patterns.weights.sum()), level)
    if patterns.has_few_persons and isinstance(curves, LinearCurves):
        # The abilities spread until their prior pulls as hard as the slopes' does.
        spread = math.sqrt(1 + np.linalg.norm(curves.slopes, 2) ** 2 / SLOPE_SD**2 / patterns.weights.sum())
        radius, n_nodes = radius * spread, n_nodes * spread**curves.n_dims
    table_size = n_nodes * len(testlets.cell_of_row)
    if isinstance(curves, LinearCurves):
        n_points = tuning.POINTS_BY_LEVEL[min(math.ceil(level), tuning.TOP_LEVEL)]
        if is_normal := _is_nearly_normal(curves, patterns):
            n_points = max(n_points // tuning.NORMAL_SAVING, WIDTH)
        personal = PersonalRule(n_points, testlets)
        if table_size > tuning.LARGEST_TABLE or patterns.response_rate.sum() > tuning.LONGEST_SUM:
            return personal
        if curves.n_dims > (1 if is_normal else 2) and _is_cheaper(personal, n_nodes, curves, patterns):
            return personal
    if table_size > 2 * tuning.LARGEST_TABLE:
        raise DataError(
            f"This family needs about {n_nodes:,.0f} nodes for {curves.n_dims} dimensions, too many for "
            f"{curves.cells.n_items} items. Fit fewer dimensions, or derive the family from mb.Compensatory, "
            "which reaches 10."
        )
    return LatticeRule(*lattice(spacing, radius, root @ axes, frame.centre if frame else 0.0), testlets, frame)


def rule_for_any_rotation(curves: Curves, patterns: Patterns) -> Rule:
    """One that stays accurate while a sampler turns the slopes."""
    sharpest = np.linalg.eigvalsh(precision_to_resolve(curves, patterns.response_rate))[-1]
    return choose_rule(curves, patterns, 1.5, sharpest * np.eye(curves.n_dims))


def _lattice_size(sharpness: np.ndarray, n_persons: float, level: float) -> tuple[np.ndarray, float, float]:
    """The spacing on each principal axis, the radius, and about how many nodes that makes."""
    n_dims = len(sharpness)
    # Persons' errors add like noise, so a larger sample needs a little more of everything.
    size = max(n_persons, tuning.USUAL_SIZE)
    resolution = math.sqrt(tuning.RESOLUTION**2 + math.log(size / tuning.USUAL_SIZE) / (4 * np.pi**2))
    spacing = np.sqrt(2 / sharpness) / (resolution * tuning.RESOLUTION_GROWTH**level)
    radius = math.sqrt(special.chdtri(n_dims, tuning.PERSONS_OUTSIDE / (size * tuning.OUTSIDE_SHRINKAGE**level)))
    radius += tuning.OUTLIER_REACH * max(level - tuning.OUTLIER_LEVEL, 0)
    volume = np.pi ** (n_dims / 2) / math.gamma(n_dims / 2 + 1) * radius**n_dims
    n_nodes = 2 * volume / math.prod(spacing.tolist())
    # In one dimension, level 1 just fills a tile.
    fewest = tuning.FEWEST_NODES * 1.5**level if n_dims > 1 else 0.9 * WIDTH * 1.5 ** (level - 1)
    if n_nodes >= fewest:
        return spacing, radius, n_nodes
    growth = (fewest / n_nodes) ** (1 / n_dims)
    return spacing / growth**0.8, radius * growth**0.2, fewest


def _is_nearly_normal(curves: LinearCurves, patterns: Patterns) -> bool:
    """Whether a usual person's posterior is. Guessing leaves a long lower tail in all but the longest tests."""
    needed = tuning.NEARLY_NORMAL_WITH_GUESSING if curves.guessing.any() else tuning.NEARLY_NORMAL
    return patterns.response_rate.sum() >= needed * curves.n_dims


def _is_cheaper(personal: PersonalRule, n_nodes: float, curves: LinearCurves, patterns: Patterns) -> bool:
    """Than a lattice of `n_nodes`, by enough to give up the surer rule."""
    _, fragments, fragment_cells, weights = patterns.everyone
    cells, nodes_by_cell = curves.cells, personal.testlets.nodes_by_cell
    testlet_nodes = nodes_by_cell[fragment_cells[:, 0]]
    # A testlet's fragment takes an exponential at each of its nodes, and every row of the table a logarithm.
    by_fragment = testlet_nodes * ((fragment_cells >= 0).sum(axis=1) + 4 * (testlet_nodes > 1))
    shared = by_fragment.sum() + tuning.TABLE_COST * nodes_by_cell.sum() * math.ceil(len(weights) / BLOCK)
    lattice_cost = tuning.NODE_COST * n_nodes * ((len(fragments) + shared) / len(weights) + 4)

    by_answer = 1 + tuning.TESTLET_NODE_COST * (nodes_by_cell[cells.offsets[:-1]] - 1)
    if curves.form == "partial_credit":
        by_answer = by_answer * cells.n_categories / 2
    personal_cost = patterns.response_rate @ by_answer * (tuning.POINT_COST * personal.n_points + tuning.ANSWER_COST)
    if n_nodes * nodes_by_cell.sum() > tuning.CACHED_TABLE or _is_nearly_normal(curves, patterns):
        return bool(lattice_cost > personal_cost)
    return bool(lattice_cost > _lattice_favour(curves) * personal_cost)


def _lattice_favour(curves: LinearCurves) -> float:
    if curves.guessing.any():
        return tuning.LATTICE_FAVOUR_WITH_GUESSING
    has_ratings = curves.cells.n_categories.mean() >= RATING_CATEGORIES
    return tuning.LATTICE_FAVOUR_WITH_RATINGS if has_ratings else tuning.LATTICE_FAVOUR
