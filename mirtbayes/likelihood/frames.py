"""Where a shared lattice must lie to hold every group, and how sharp the narrowest group is."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mirtbayes.families.population import Population
from mirtbayes.likelihood import tuning

_RADIUS = 4.5  # about a lattice's, in standard deviations
_ONE_PERSON = 0.45  # of a group's covariance: one person needs less of the tails than thousands do
_NEARLY = 1.05


@dataclass(frozen=True, eq=False)
class Frame:
    """A normal distribution whose lattice holds the lattice of each group."""

    centre: np.ndarray
    covariance: np.ndarray

    @classmethod
    def around(cls, population: Population) -> Self:
        centres = population.group_centres
        centre = centres.mean(axis=0)
        return cls(centre, covering(_reaches(population, centre)))

    def serves(self, population: Population) -> bool:
        excess = _reaches(population, self.centre) - tuning.REDESIGN_AT * self.covariance
        return bool(np.linalg.eigvalsh(excess).max() <= 0)


def _reaches(population: Population, centre: np.ndarray) -> np.ndarray:
    """For each group and extreme person, a covariance about `centre` whose ellipsoid holds their own."""
    extremes = population.composition.extremes
    offsets = (np.concatenate([population.group_centres, population.means_of(extremes)]) - centre) / _RADIUS
    own = np.concatenate(
        [population.covariances + population.explained, _ONE_PERSON * population.covariances[extremes.group]]
    )
    distances = np.sqrt(np.vecdot(offsets, np.linalg.solve(own, offsets[:, :, None])[:, :, 0]))[:, None, None]
    return (1 + distances) * (own + offsets[:, :, None] * offsets[:, None] / (distances + 1e-12))


def covering(matrices: np.ndarray) -> np.ndarray:
    """A matrix that is about as large as each of `matrices`, or larger, in every direction."""
    cover = matrices.mean(axis=0)
    for _ in range(4 * len(cover)):
        root = np.linalg.cholesky(cover)
        whitening = np.linalg.inv(root)
        ratios, axes = np.linalg.eigh(whitening @ matrices @ whitening.T)
        worst = ratios[:, -1].argmax()
        direction = root @ axes[worst, :, -1]
        cover = cover + (ratios[worst, -1] - 1) * np.outer(direction, direction)
        if ratios[worst, -1] < _NEARLY or len(cover) == 1:
            break
    return cover
