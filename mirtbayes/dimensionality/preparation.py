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

_GUESSING_SAMPLE = 20_000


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
        """In a very large sample, the choice that some of the persons make, where it is sure to hold for all."""
        if len(spec.responses.values) <= 2 * _GUESSING_SAMPLE:
            return None
        part = spec.responses.sample(_GUESSING_SAMPLE, np.random.default_rng(0))
        # The groups stay as they are: one that the sample leaves small or unlinked is held by its prior.
        part = replace(screen(replace(part, background=None)), background=part.background)
        if part.values.shape != (_GUESSING_SAMPLE, spec.responses.n_items):
            return None
        trial, gain = self._choose_guessing(spec.on(part))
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
        with_guessing = None
        if shows_guessing(plain, guessing, 1):
            with_guessing = self._explore(guessing)
            rivals = _with_testlets_of(plain, with_guessing), with_guessing.ladder
            if shows_guessing(*rivals, with_guessing.n_dims):
                return with_guessing, _gain(*rivals, with_guessing.n_dims)
        without = self._explore(plain)
        rivals = without.ladder, _with_testlets_of(guessing, without)
        k = min(without.n_dims, rivals[1].spec.most_dims())
        # Guessing also wins if it does the work of the last dimension.
        if shows_guessing(*rivals, k) or (k > 1 and guessing_gain(*rivals, k - 1, against=k) > 0):
            chosen = with_guessing or self._explore(guessing)
            return chosen, _gain(_with_testlets_of(plain, chosen), chosen.ladder, chosen.n_dims)
        return without, _gain(*rivals, max(k, 1))


def _with_testlets_of(ladder: Ladder, explored: Exploration) -> Ladder:
    members = explored.ladder.spec.testlets.members
    return ladder if members == ladder.spec.testlets.members else Ladder(ladder.spec.with_testlets(members))


def _gain(plain: Ladder, guessing: Ladder, n_dims: int) -> float:
    return guessing_gain(plain, guessing, n_dims, needed=needed_gain(guessing.spec))
