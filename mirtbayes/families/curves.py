"""Item response curves at given parameter values, as plain NumPy."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy import special

from mirtbayes.data.background import Background
from mirtbayes.data.cells import Cells
from mirtbayes.families.population import Population
from mirtbayes.families.structure import LatentStructure, Testlets

type Form = Literal["graded", "partial_credit"]

NORMAL_METRIC = 1.702  # a logistic slope over the normal-ogive slope of the same item
LINKS = {"logit": special.expit, "probit": special.ndtr}
_BLOCK = 2**17  # answers simulated at once, which then stay in the cache


class Moments(NamedTuple):
    """Of the category, [person, item]."""

    mean: np.ndarray
    variance: np.ndarray
    rise: np.ndarray  # how fast the mean grows with the logit; exact for `LinearCurves`


@dataclass(frozen=True, eq=False)
class Curves(ABC):
    """Any family's items.

    `abilities` are [person, dim]. Testlets' abilities may follow in further columns, and are otherwise 0.
    """

    cells: Cells
    structure: LatentStructure
    guessing: np.ndarray  # of each item; 0 unless it is right or wrong
    population: Population | None = field(default=None, kw_only=True)  # without one, abilities are standard normal

    @property
    def n_dims(self) -> int:
        return self.structure.n_dims

    @abstractmethod
    def p_star(self, abilities: np.ndarray) -> np.ndarray:
        """[person, step]: the chance of an answer above each step, before guessing."""

    @property
    @abstractmethod
    def within_groups(self) -> Self:
        """With no population: standard normal abilities stand for those of a usual group that answers each item."""

    def passing(self, abilities: np.ndarray) -> np.ndarray:
        """[person, step]: the same with guessing."""
        return self.with_guessing(self.p_star(abilities))

    def probabilities(self, abilities: np.ndarray) -> np.ndarray:
        """[person, cell]."""
        return np.maximum(self.cells.between(self.passing(abilities)), 0)

    def __call__(self, abilities: np.ndarray) -> np.ndarray:
        """[person, item]: the expected category, which for a right-or-wrong item is the chance of a right answer."""
        return self.cells.sum_steps(self.passing(abilities))

    def moments(self, abilities: np.ndarray) -> Moments:
        cells, p_star = self.cells, self.p_star(abilities)
        passing = self.with_guessing(p_star)
        mean = cells.sum_steps(passing)
        variance = cells.sum_steps(passing * (2 * cells.number_of_step - 1)) - mean**2
        return Moments(mean, variance, (1 - self.guessing) * cells.sum_steps(p_star * (1 - p_star)))

    def with_guessing(self, p_star: np.ndarray) -> np.ndarray:
        guessing = self.guessing[self.cells.item_of_step]
        return guessing + (1 - guessing) * p_star

    def answer(self, abilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """[person, item]: random categories."""
        answers = np.empty((len(abilities), self.cells.n_items), np.int8)
        size = _BLOCK // self.cells.n_steps + 1
        for first in range(0, len(abilities), size):
            answers[first : first + size] = self.draw_categories(self.passing(abilities[first : first + size]), rng)
        return answers

    def draw_categories(self, passing: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """As `answer`, from what `passing` returns."""
        uniforms = rng.random((len(passing), self.cells.n_items))
        return self.cells.sum_steps(uniforms[:, self.cells.item_of_step] < passing).astype(np.int8)

    def simulate(self, n_persons: int, rng: np.random.Generator, background: Background | None = None) -> np.ndarray:
        """New persons' answers. With a population, they need their `background`."""
        standard = rng.standard_normal((n_persons, self.n_dims + len(self.structure.testlets)))
        return self.answer(self.abilities_of(background, standard), rng)

    def abilities_of(self, persons: Background | None, standard: np.ndarray) -> np.ndarray:
        """From standard normal draws."""
        if self.population is None:
            return standard
        assert persons is not None
        broad = self.population.abilities_of(persons, standard[:, : self.n_dims])
        return np.hstack([broad, standard[:, self.n_dims :]])


@dataclass(frozen=True, eq=False)
class TabulatedCurves(Curves):
    """Items of any shape, given by a function from abilities to probabilities [person, cell] before guessing."""

    function: Callable[[np.ndarray], np.ndarray]

    def p_star(self, abilities: np.ndarray) -> np.ndarray:
        return self.cells.at_least(self.function(abilities))

    @property
    def within_groups(self) -> Self:
        if (population := self.population) is None:
            return self
        centre, root = population.item_centres.mean(axis=0), population.within_root
        return replace(self, population=None, function=lambda standard: self.function(centre + standard @ root))


@dataclass(frozen=True, eq=False)
class LinearCurves(Curves):
    """Items that depend on the abilities through a weighted sum, a·θ + s u. They have kernels of their own.

    Graded: P(Y ≥ t) = logistic(sum + d_t). Partial credit: P(Y = t) ∝ exp(t · sum + d_t), with d_0 = 0.
    With two categories they are the same model.
    """

    slopes: np.ndarray  # [item, dim]
    intercepts: np.ndarray  # [step]
    testlet_slopes: np.ndarray  # [item]
    form: Form = "graded"
    link: str = "logit"  # "probit" is for simulating graded items

    def weighted_sums(self, abilities: np.ndarray) -> np.ndarray:
        """[person, item]."""
        sums = abilities[:, : self.n_dims] @ self.slopes.T
        if abilities.shape[1] > self.n_dims:
            sums += abilities[:, self.n_dims + self.structure.testlets.of_item] * self.testlet_slopes
        return sums

    def p_star(self, abilities: np.ndarray) -> np.ndarray:
        return self.p_star_at(self.weighted_sums(abilities))

    def p_star_at(self, sums: np.ndarray) -> np.ndarray:
        """As `p_star`, from the items' weighted sums [person, item]."""
        cells = self.cells
        if self.form == "graded" or cells.all_binary:
            return LINKS[self.link](sums[:, cells.item_of_step] + self.intercepts)
        logs = sums[:, cells.item_of_cell] * cells.category_of_cell
        logs[:, cells.cell_above_step] += self.intercepts
        weights = np.exp(logs - np.maximum.reduceat(logs, cells.offsets[:-1], axis=1)[:, cells.item_of_cell])
        return cells.at_least(weights / cells.sum_by_item(weights)[:, cells.item_of_cell])

    def moments(self, abilities: np.ndarray) -> Moments:
        found = super().moments(abilities)
        if self.form == "graded":
            return found
        return found._replace(rise=np.where(self.cells.n_categories > 2, found.variance, found.rise))

    @cached_property
    def within_groups(self) -> Self:  # type: ignore[override]
        if self.population is None:
            return self
        centred = self.shifted(np.vecdot(self.slopes, self.population.item_centres))
        return replace(centred, population=None, slopes=self.slopes @ self.population.within_root)

    def shifted(self, by_item: np.ndarray) -> Self:
        """As if that much were added to each item's weighted sum."""
        times = self.cells.number_of_step if self.form == "partial_credit" else 1
        return replace(self, intercepts=self.intercepts + times * by_item[self.cells.item_of_step])

    @property
    def step_logits(self) -> np.ndarray:
        """The logit of each step at a sum of 0: cumulative if graded, else between neighbouring categories."""
        if self.form == "graded":
            return self.intercepts
        return self.intercepts - np.where(self.cells.number_of_step > 1, np.roll(self.intercepts, 1), 0)

    @property
    def testlet_damping(self) -> np.ndarray:
        """By how much each item's curve flattens, nearly, when its testlet's ability is averaged over."""
        return np.sqrt(1 + (self.testlet_slopes / NORMAL_METRIC) ** 2)

    @property
    def testlet_variances(self) -> np.ndarray:
        """What each testlet adds to the covariance of its items' sums, over what a broad ability adds.

        Only products of two items' slopes are identified, so one item's alone counts for nothing.
        """
        variances = []
        for items in self.structure.testlets.positions:
            own = np.linalg.norm(self.slopes[items], axis=1)
            narrow = self.testlet_slopes[items] * np.sign(self.slopes[items] @ self.slopes[items[own.argmax()]])
            products = [slopes.sum() ** 2 - (slopes**2).sum() for slopes in (narrow, own)]
            variances.append(abs(products[0]) / max(products[1], 1e-12))
        return np.array(variances)

    def take(self, items: np.ndarray) -> Self:
        """Some of the items, in the order given, with every testlet keeping its number, and no population."""
        cells, testlets = self.cells, self.structure.testlets
        steps = np.concatenate([np.arange(cells.step_offsets[item], cells.step_offsets[item + 1]) for item in items])
        if testlets:
            names = tuple(testlets.items[item] for item in items)
            members = {name: tuple(set(chosen) & set(names)) for name, chosen in testlets.members.items()}
            testlets = Testlets(names, members)
        return replace(
            self,
            cells=Cells(cells.n_categories[items]),
            structure=LatentStructure(self.n_dims, testlets),
            guessing=self.guessing[items],
            population=None,
            slopes=self.slopes[items],
            intercepts=self.intercepts[steps],
            testlet_slopes=self.testlet_slopes[items],
        )

    def without_testlets(self) -> Self:
        """Nearly the curves by the broad abilities alone. For designing rules and starts, not for results."""
        if not self.structure.testlets:
            return self
        damping = self.testlet_damping
        return replace(
            self,
            structure=LatentStructure(self.n_dims),
            slopes=self.slopes / damping[:, None],
            intercepts=self.intercepts / damping[self.cells.item_of_step],
            testlet_slopes=np.zeros(len(damping)),
        )


def linear_curves(
    slopes: np.ndarray,
    intercepts: np.ndarray,
    guessing: np.ndarray | float = 0.0,
    link: str = "logit",
    *,
    cells: Cells | None = None,
    form: Form = "graded",
    testlets: Testlets | None = None,
    testlet_slopes: np.ndarray | float = 0.0,
) -> LinearCurves:
    """Without `cells`, the items are right or wrong."""
    n_items, n_dims = slopes.shape
    return LinearCurves(
        cells=cells or Cells.binary(n_items),
        structure=LatentStructure(n_dims, testlets or Testlets(())),
        guessing=np.full(n_items, guessing, float),
        slopes=slopes,
        intercepts=intercepts,
        testlet_slopes=np.full(n_items, testlet_slopes, float),
        form=form,
        link=link,
    )
