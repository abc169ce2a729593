"""Choosing the model to climb: its guessing, its testlets, its groups, and which answers were reached."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mirtbayes.data.screening import screen
from mirtbayes.dimensionality.exploration import Exploration
from mirtbayes.dimensionality.guessing import guessing_gain, needed_gain, shows_guessing
from mirtbayes.dimensionality.populations import with_booklets_as_groups
from mirtbayes.dimensionality.settings import Settings
from mirtbayes.dimensionality.speededness import Speededness, find_speededness
from mirtbayes.inference.mode.ladder import Ladder
from mirtbayes.inference.model.specification import Specification

_SAMPLED_PERSONS, _SAMPLED_ANSWERS = 20_000, 100
_SUGGESTIVE = 1.5  # times the gain that shows guessing; in one dimension, missing dimensions give some of that
_OUT_OF_REACH = 10  # times what guessing gains in one dimension
_SLIGHT_GUESSING = 0.05


@dataclass
class Preparation:
    """With `chooses_guessing`, the specifications estimate guessing, and the data decide whether to keep that."""

    chooses_guessing: bool
    settings: Settings
    subscales: Mapping[str, Sequence[str]]
    status: Callable[[str], object]
    _guessing_gains: dict[Ladder, float] = field(default_factory=dict)

    def run(self, spec: Specification) -> tuple[Ladder, float | None, Speededness | None]:
        """The ladder, the evidence for its guessing where that was chosen, and any speededness."""
        if not (self.chooses_guessing or self.settings.find_testlets):
            return Ladder(spec), None, None
        explored, speededness = self._explore_with_guessing(spec), None
        if self.settings.find_testlets and (
            grouped := with_booklets_as_groups(spec, explored, self._explore_with_guessing)
        ):
            spec, explored = grouped
        if self.settings.find_testlets and (found := find_speededness(spec, explored, self._explore_with_guessing)):
            speededness, explored = found
        return explored.ladder, self._guessing_gains.get(explored.ladder), speededness

    def _explore(self, ladder: Ladder) -> Exploration:
        return Exploration(ladder, self.settings, self.subscales, self.status).run()

    def _explore_with_guessing(self, spec: Specification) -> Exploration:
        if not self.chooses_guessing:
            return self._explore(Ladder(spec))
        self.status("looking for guessing")
        explored, gain = self._choose_on_a_sample(spec) or self._choose_guessing(spec)
        self._guessing_gains[explored.ladder] = gain
        return explored

    def _choose_on_a_sample(self, spec: Specification) -> tuple[Exploration, float] | None:
        """With very many persons or answers, the choice that some of them make, where it is sure to hold for all."""
        part, rng = spec.responses, np.random.default_rng(0)
        if len(part.values) > 2 * _SAMPLED_PERSONS:
            part = part.sample(_SAMPLED_PERSONS, rng)
        if (n_answers := part.answered.sum() / part.size) > 2 * _SAMPLED_ANSWERS and not spec.priors:
            part = part.take(items=rng.random(part.n_items) < _SAMPLED_ANSWERS / n_answers)
        if part is spec.responses:
            return None
        # The groups stay as they are: one that the sample leaves small or unlinked is held by its prior.
        screened = screen(replace(part, background=None))
        if len(screened.values) < len(part.values) or (spec.priors and screened.n_items < part.n_items):
            return None
        trial_spec = spec.on(replace(screened, background=part.background))
        if not trial_spec.estimates_guessing:
            return None
        trial, gain = self._choose_guessing(trial_spec)
        gain *= needed_gain(spec) / needed_gain(trial_spec)
        if trial.ladder.spec.estimates_guessing:
            return self._explore(Ladder(spec)), gain
        # Guessing too slight for the sample to show could only matter by adding a dimension.
        whole = self._explore(Ladder(spec.without_guessing()))
        return (whole, gain) if whole.n_dims <= trial.n_dims else None

    def _choose_guessing(self, spec: Specification) -> tuple[Exploration, float]:
        """Each model can mimic what the other lacks, so they are compared where the climb ends.

        One dimension only suggests which to climb first.
        """
        plain, guessing = Ladder(spec.without_guessing()), Ladder(spec)
        with_guessing, needed = None, needed_gain(spec)
        first_gain = guessing.search(1).rough_loglik - plain.search(1).rough_loglik if spec.most_dims() else 0
        if first_gain > _SUGGESTIVE * needed:
            with_guessing = self._explore(guessing)
            rivals = _rival(plain, with_guessing), with_guessing.ladder
            if shows_guessing(*rivals, with_guessing.n_dims):
                return with_guessing, _gain(*rivals, with_guessing.n_dims)
        without = self._explore(plain)
        rivals = without.ladder, _rival(guessing, without)
        k = min(without.n_dims, rivals[1].spec.most_dims())
        # Guessing also wins if it does the work of the last dimension.
        last_gain = (
            without.ladder.search(k).rough_loglik - without.ladder.search(k - 1).rough_loglik if k > 1 else np.inf
        )
        may_replace = last_gain < _OUT_OF_REACH * max(first_gain, needed)
        if shows_guessing(*rivals, k) or (may_replace and guessing_gain(*rivals, k - 1, against=k) > 0):
            chosen = with_guessing or self._explore(guessing)
            return chosen, _gain(_rival(plain, chosen), chosen.ladder, chosen.n_dims)
        return without, _gain(*rivals, max(k, 1))


def _rival(ladder: Ladder, explored: Exploration) -> Ladder:
    """`ladder` with the testlets of `explored`. Past two dimensions it starts at the top, from the fit there."""
    members, n_dims = explored.ladder.spec.testlets.members, explored.n_dims
    spec = ladder.spec if members == ladder.spec.testlets.members else ladder.spec.with_testlets(members)
    if n_dims > 2 and spec.is_built_in_ladder and not (spec is ladder.spec and ladder.has_searched(n_dims)):
        guessing = np.full(spec.guessing.estimated.sum(), _SLIGHT_GUESSING)
        return Ladder(spec, {n_dims: explored.top.rough | {"guessing": guessing}})
    return ladder if spec is ladder.spec else Ladder(spec)


def _gain(plain: Ladder, guessing: Ladder, n_dims: int) -> float:
    return guessing_gain(plain, guessing, n_dims, needed=needed_gain(guessing.spec))
