"""Each group's own answers, and what in them limits a comparison."""

from dataclasses import dataclass, replace

import numpy as np

from mirtbayes.data.background import Background
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.responses import Responses
from mirtbayes.data.tokens import label
from mirtbayes.inference.model.specification import Specification

_UNEVEN_WEIGHTS = 1.5  # a group's share of the weight, over or under its share of the information


@dataclass(frozen=True, eq=False)
class Group:
    """One group as a sample of its own, with the items that it answered."""

    name: str
    spec: Specification  # with sampling weights that sum to the group's own effective size
    items: np.ndarray  # their positions in the whole test
    weights: np.ndarray  # on the whole sample's scale

    @property
    def responses(self) -> Responses:
        return self.spec.responses

    def weighted_as_in_the_whole(self) -> "Group":
        """So that the groups' log-likelihoods add up to one that compares with the whole sample's."""
        if np.array_equal(self.weights, self.responses.weights):
            return self
        return replace(self, spec=self.spec.on(replace(self.responses, weights=self.weights)))


def background_of(responses: Responses) -> Background:
    """The groups, without any covariates."""
    background = responses.background
    if background is None or background.n_groups < 2:
        raise DataError("Invariance compares two groups or more. Read the data with group= (--group).")
    if not background.terms:
        return background
    return Background.of_groups(background.group, background.group_names, background.group_column)


def split(spec: Specification, n_dims: int) -> list[Group]:
    responses, background = spec.responses, background_of(spec.responses)
    groups = []
    for number, name in enumerate(background.group_names):
        persons = background.group == number
        items = np.flatnonzero((responses.values[persons] >= 0).any(axis=0))
        own = replace(responses.take(persons, items), background=None, findings=())
        try:
            own_spec = replace(spec.on(own), family=spec.family.for_items(own.items, responses.columns))
            own_spec.check_dims(n_dims)
        except DataError as error:
            raise DataError(f"{background.group_column} {name} can't be fitted on its own. {error}") from error
        groups.append(Group(name, own_spec, items, responses.weights[persons]))
    return groups


def items_seen(groups: list[Group], n_items: int) -> np.ndarray:
    """[group, item]."""
    return np.array([np.isin(np.arange(n_items), group.items) for group in groups])


def limitations(groups: list[Group]) -> list[str]:
    """Sentences on what the groups' answers can't show."""
    constant, unused, uneven = [], [], []
    for group in groups:
        responses, cells = group.responses, group.responses.cells
        if not responses.varies.all():
            constant.append(f"{listed(np.array(responses.items)[~responses.varies], 4)} in {group.name}")
        empty = np.flatnonzero((responses.cell_counts == 0) & responses.varies[cells.item_of_cell])
        if len(empty):
            scores = (
                f"{responses.items[cells.item_of_cell[cell]]} ({label(responses.score_of_cell[cell])})"
                for cell in empty
            )
            unused.append(f"{listed(scores, 4)} in {group.name}")
        if not 1 / _UNEVEN_WEIGHTS < group.weights.sum() / responses.size < _UNEVEN_WEIGHTS:
            uneven.append(group.name)
    sentences = []
    held = "Only the prior keeps those intercepts finite, and the χ² tests, which count them, are a little lenient."
    if constant:
        sentences.append(f"Everyone has the same score on {listed(constant, 4)}. {held}")
    if unused:
        sentences.append(f"Nobody has these scores: {listed(unused, 4)}. {held}")
    if uneven:
        sentences.append(
            f"The weights give {listed(uneven)} a share that is far from the effective number of persons, so the "
            "models' χ² tests are rough. The items' tests use each group's own effective size."
        )
    return sentences
