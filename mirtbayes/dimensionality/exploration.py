"""A climb on rough fits, which settles what the model holds besides its dimensions before any exact test is made.

At each rung it adds the narrow clusters that the residuals show, so that no dimension is spent on one. Once the
large dimensions are all in the model it reviews them, and climbs on if any changed. Beside minor dimensions the
testlets stay as they are: those two can stand in for each other, and neither earns a score.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np

from mirtbayes.data.item_correlations import ItemCorrelations
from mirtbayes.data.item_sets import name_for
from mirtbayes.data.limits import MAX_PAIRED_ITEMS
from mirtbayes.dimensionality import regression
from mirtbayes.dimensionality.conditions import conditions
from mirtbayes.dimensionality.prospects import FEWEST_FOR_A_SECOND, Prospects
from mirtbayes.dimensionality.scores.advice import advise
from mirtbayes.dimensionality.scores.parts import NARROW, Factors
from mirtbayes.dimensionality.settings import Settings
from mirtbayes.dimensionality.testlets.clusters import Cluster, Clusters
from mirtbayes.dimensionality.testlets.dependence import Dependence
from mirtbayes.dimensionality.testlets.subtests import may_be_a_scale, stands_apart
from mirtbayes.families.curves import LinearCurves
from mirtbayes.inference.mode import starts
from mirtbayes.inference.mode.ladder import Ladder
from mirtbayes.inference.mode.search import Search
from mirtbayes.inference.model.specification import Specification

_NARROW_SHARE = 0.1  # a found cluster has at most NARROW items, or this share of a person's
_LONGEST_FOUND = 30  # items, however long the test
_SALIENT_SHARE = 0.4  # of a factor's largest loading
_NEARLY_ALL = 0.85
_MOST_CHANGES = 16


def highest_rung(spec: Specification, settings: Settings) -> int:
    """The most dimensions that may be fitted."""
    if spec.responses.size < FEWEST_FOR_A_SECOND:
        return 1
    return min(settings.max_dims + 1, spec.most_dims())


def count_scores(ladder: Ladder) -> Callable[[int], int]:
    """By the number of dimensions, from rough fits."""

    @cache
    def factors(n_dims: int) -> Factors:
        search = ladder.search(n_dims)
        return Factors.of(ladder.spec, search.rough, search.rough_curves)

    def n_scores(n_dims: int) -> int:
        if n_dims == 1 or not factors(n_dims).is_simple:
            return 1
        return advise(ladder.spec, [factors(n_dims)]).n_scores

    return n_scores


def rough_margin(ladder: Ladder, n_dims: int, settings: Settings) -> float:
    """By how much one more dimension's rough log-likelihood exceeds what chance could give it.

    No bootstrap is spent here: where the regression doesn't reach, the null's usual mean and spread serve.
    """
    spec, null, alpha = ladder.spec, ladder.search(n_dims), float(np.clip(settings.alpha, 0.001, 0.1))
    cut = regression.rough_cut(spec.added_parameters(n_dims))
    if spec.is_built_in_ladder and isinstance(null.rough_curves, LinearCurves):
        features = conditions(spec, null.rough_curves)
        if not regression.out_of_range(spec.responses, features, alpha):
            cut = regression.null_cut(features, alpha)
    return float(ladder.search(n_dims + 1).rough_loglik - null.rough_loglik - cut / 2)


@dataclass
class Exploration:
    """`ladder` starts with the declared testlets, and ends with the found ones too."""

    ladder: Ladder
    settings: Settings
    subscales: Mapping[str, Sequence[str]]
    status: Callable[[str], object]
    n_dims: int = 1
    _found: list[Cluster] = field(default_factory=list)
    _refused: set[Cluster] = field(default_factory=set)
    _subtests: list[set[int]] = field(default_factory=list)  # the user's, and clusters that proved to be dimensions
    _n_changes: int = 0

    def run(self) -> "Exploration":
        self._declared, self.first = self.ladder.spec, self.ladder.search(1)
        responses = self._declared.responses
        self._subtests = [set(map(responses.items.index, items)) for items in self.subscales.values()]
        self._rng = np.random.default_rng(self.settings.seed)
        self._prospects = Prospects(responses.size, responses.n_items)
        while self._may_search:
            clusters = self._clusters()
            if self._add(clusters):
                continue
            if not self._admits_another() or self._prospects.is_small(self.n_dims + 1):
                if not self._review(clusters):
                    break
            elif not self._takes_narrow_dimension(clusters):
                self.n_dims += 1
        while self._admits_another():
            self.n_dims += 1
        return self

    @property
    def top(self) -> Search:
        return self.ladder.search(self.n_dims)

    @property
    def _may_search(self) -> bool:
        """A prior of the user's on the testlets' slopes is for those that they declared."""
        spec = self.ladder.spec
        is_possible = isinstance(self.top.rough_curves, LinearCurves) and "testlet_slopes" not in spec.priors
        has_room = self._largest > 1 and self._n_changes < _MOST_CHANGES and highest_rung(spec, self.settings) > 1
        return self.settings.find_testlets and is_possible and has_room and spec.responses.n_items <= MAX_PAIRED_ITEMS

    @cached_property
    def _largest(self) -> int:
        spec = self._declared
        narrow = max(NARROW, int(_NARROW_SHARE * spec.patterns.response_rate.sum() + 1e-6))
        return min(narrow, spec.responses.n_items // 3, _LONGEST_FOUND)

    @cached_property
    def _association(self) -> np.ndarray:
        return ItemCorrelations.of(self._declared.responses).matrix

    @property
    def _curves(self) -> LinearCurves:
        assert isinstance(self.top.rough_curves, LinearCurves)
        return self.top.rough_curves

    def _clusters(self) -> Clusters:
        dependence = Dependence.under(self.ladder.spec, self._curves, self._rng)
        discriminations = np.linalg.norm(self._curves.within_groups.without_testlets().slopes, axis=1)
        return Clusters(dependence, self._association, discriminations, self._largest)

    def _admits_another(self) -> bool:
        spec, k = self.ladder.spec, self.n_dims
        if k >= highest_rung(spec, self.settings) or self._prospects.are_spent(k):
            return False
        self.status(f"exploring {k + 1} dimensions")
        if rough_margin(self.ladder, k, self.settings) <= 0:
            return False
        gain = 2 * (self.ladder.search(k + 1).rough_loglik - self.top.rough_loglik)
        self._prospects.admit(k + 1, gain, count_scores(self.ladder))
        return True

    def _add(self, clusters: Clusters) -> bool:
        new = [cluster for cluster in clusters.new(self.ladder.spec.testlets.of_item < 0) if self._may_try(cluster)]
        found = [*self._found, *(cluster for cluster in new if not self._is_most_of_a_scale(cluster))]
        return self._change_to(found, self._ladder_with(found, clusters))

    def _is_most_of_a_scale(self, cluster: Cluster) -> bool:
        """Of one that the next rung shows. As a testlet it would keep that scale from getting its dimension."""
        spec = self.ladder.spec
        if not may_be_a_scale(cluster, self._curves) or self.n_dims >= highest_rung(spec, self.settings):
            return False
        wider = self.ladder.search(self.n_dims + 1)
        factor_of = np.abs(Factors.of(spec, wider.rough, wider.rough_curves).pattern).argmax(axis=1)
        factors = np.unique(factor_of[list(cluster)])
        return len(factors) == 1 and self._largest < (factor_of == factors[0]).sum() <= 2 * len(cluster)

    def _review(self, clusters: Clusters) -> bool:
        # A cluster may take another's items, as the two may be halves of one task or of one dimension.
        free, kept = self._declared.testlets.of_item < 0, []
        for cluster in self._found:
            if not free[list(cluster)].all():
                continue
            reviewed = clusters.reviewed(cluster, free)
            if reviewed is None or stands_apart(cluster, self._curves):
                self._subtests.append(set(cluster))
                reviewed = ()
            elif reviewed and not self._may_try(reviewed):
                reviewed = cluster
            if reviewed != cluster:
                self._refused.add(cluster)
            if reviewed:
                kept.append(reviewed)
                free[list(reviewed)] = False
        return self._change_to(kept, self._ladder_with(kept, clusters))

    def _takes_narrow_dimension(self, clusters: Clusters) -> bool:
        """A cluster strong enough to capture a dimension leaves no residuals. It shows as a factor of few items.

        It becomes a testlet if that does nearly all that the next dimension would.
        """
        spec, wider = self.ladder.spec, self.ladder.search(self.n_dims + 1)
        needed = self.top.rough_loglik + _NEARLY_ALL * (wider.rough_loglik - self.top.rough_loglik)
        needed -= (spec.responses.n_items - self.n_dims) / 2  # what the dimension's further slopes gain by chance
        for sizes in np.abs(Factors.of(spec, wider.rough, wider.rough_curves).pattern).T:
            cluster = tuple(np.flatnonzero(sizes >= _SALIENT_SHARE * sizes.max()).tolist())
            is_free = (spec.testlets.of_item[list(cluster)] < 0).all()
            if 1 < len(cluster) <= self._largest and is_free and self._may_try(cluster):
                found = [*self._found, cluster]
                ladder = self._ladder_with(found, clusters)
                if ladder and ladder.search(self.n_dims).rough_loglik >= needed:
                    return self._change_to(found, ladder)
        return False

    def _may_try(self, cluster: Cluster) -> bool:
        """Not if it failed a review, or is most of a subtest."""
        is_subtest = any(len(items.intersection(cluster)) > max(len(items) / 2, 2) for items in self._subtests)
        return cluster not in self._refused and not is_subtest

    def _ladder_with(self, found: list[Cluster], clusters: Clusters) -> Ladder | None:
        """One that goes on from this rung's fit. None if nothing changes, or if the items can't identify it."""
        if found == self._found:
            return None
        responses, members = self._declared.responses, dict(self._declared.testlets.members)
        for cluster in sorted(found):
            items = [responses.items[item] for item in cluster]
            name = name_for(items, responses.items)
            members["+".join(items) if name in members else name] = tuple(items)
        spec = self._declared.with_testlets(members)
        if spec.most_dims() < max(self.n_dims, 2):
            return None
        if self.n_dims == 1 or not spec.is_built_in_ladder:
            return Ladder(spec)
        new = clusters.slopes(cluster for cluster in found if cluster not in self._found)
        slopes = np.where(new != 0, new, self._curves.testlet_slopes)
        start = starts.with_other_testlets(spec, self._curves, slopes) | starts.population_of(
            self.top.rough, self.n_dims
        )
        return Ladder(spec, {self.n_dims: start})

    def _change_to(self, found: list[Cluster], ladder: Ladder | None) -> bool:
        if ladder:
            self.ladder, self._found, self._n_changes = ladder, found, self._n_changes + 1
        return ladder is not None
