"""The weight that each person's population gives each node of a shared lattice."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from mirtbayes.data.background import Background
from mirtbayes.families.population import Population
from mirtbayes.likelihood.frames import Frame
from mirtbayes.likelihood.grid_kernels import Priors
from mirtbayes.likelihood.lanes import WIDTH
from mirtbayes.likelihood.lattices import node_abilities

_NO_GROUPS, _NO_TILTS = np.empty(0, np.int32), np.empty((0, 0), np.float32)


@dataclass(frozen=True, eq=False)
class NodeWeights:
    priors: Priors
    constants: np.ndarray | float = 0.0  # what each person's log weights lack

    @classmethod
    def common(cls, nodes: np.ndarray, log_weights: np.ndarray) -> Self:
        return cls(Priors(nodes, len(log_weights) // WIDTH, log_weights, _NO_GROUPS, _NO_TILTS))

    def of(self, persons: slice) -> Priors:
        nodes, n_tiles, log_weights, group, tilts = self.priors
        return Priors(nodes, n_tiles, log_weights, group[persons], tilts[persons])

    def draw(self, n_persons: int, rng: np.random.Generator) -> np.ndarray:
        """A node for each person: the one with the highest log weight plus Gumbel noise."""
        nodes, n_tiles, log_weights, group, tilts = self.priors
        by_group = log_weights.reshape(-1, n_tiles * WIDTH)
        if not len(group):
            return rng.choice(by_group.shape[1], n_persons, p=special.softmax(by_group[0].astype(float)))
        theta = node_abilities(nodes, len(nodes) // n_tiles)[:, : tilts.shape[1]]
        each = (by_group[own] + theta @ tilt + rng.gumbel(size=len(theta)) for own, tilt in zip(group, tilts))
        return np.array([noisy.argmax() for noisy in each])


class NodeMoments:
    """The nodes and their products, in which any normal log density is linear."""

    def __init__(self, nodes: np.ndarray, log_weights: np.ndarray, frame: Frame) -> None:
        self._nodes, self._n_dims = nodes, len(frame.centre)
        theta = node_abilities(nodes, self._n_dims)
        products = (theta[:, :, None] * theta[:, None]).reshape(len(theta), -1)
        self._powers = np.column_stack([np.ones(len(theta)), theta, products])
        in_frame = self._log_densities(frame.centre[None], np.linalg.inv(frame.covariance)[None])[0]
        self._log_volumes = log_weights - in_frame

    def weigh(self, population: Population, persons: Background) -> NodeWeights:
        log_masses = np.log(self._masses(population).sum(axis=1, keepdims=True))
        log_weights = (
            self._log_volumes + self._log_densities(population.means, population.precisions) - log_masses
        ).ravel()
        tilts, constants = np.empty((len(persons.group), 0)), 0.0
        if persons.terms:
            shifts = persons.covariates @ population.coefficients
            tilts = np.matvec(population.precisions[persons.group], shifts)
            constants = -np.vecdot(tilts, population.means[persons.group] + shifts / 2)
        n_tiles, group = len(self._log_volumes) // WIDTH, np.ascontiguousarray(persons.group, np.int32)
        priors = Priors(self._nodes, n_tiles, log_weights.astype(np.float32), group, tilts.astype(np.float32))
        return NodeWeights(priors, constants)

    def errors(self, population: Population) -> tuple[np.ndarray, np.ndarray]:
        """How far the mean and the covariance of each group's nodes are from the group's own."""
        masses, centres = self._masses(population), population.group_centres
        firsts, seconds = self.sums(masses / masses.sum(axis=1, keepdims=True))
        drifts = firsts - centres
        about_centres = seconds - firsts[:, :, None] * centres[:, None] - centres[:, :, None] * drifts[:, None]
        return drifts, about_centres - population.covariances

    def _masses(self, population: Population) -> np.ndarray:
        """[group, node]. Unless they are scaled to sum to 1, a group gains by shrinking onto one node."""
        logs = self._log_volumes + self._log_densities(population.group_centres, population.precisions)
        return np.exp(np.maximum(logs, -700))

    def sums(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of θ and of θθᵀ in each group, from the persons expected at each node [group, node]."""
        sums, n_dims = counts @ self._powers, self._n_dims
        return sums[:, 1 : 1 + n_dims], sums[:, 1 + n_dims :].reshape(-1, n_dims, n_dims)

    def _log_densities(self, means: np.ndarray, precisions: np.ndarray) -> np.ndarray:
        """[group, node], without the power of 2π."""
        linear = np.matvec(precisions, means)
        constant = (np.linalg.slogdet(precisions).logabsdet - np.vecdot(linear, means)) / 2
        return np.column_stack([constant, linear, precisions.reshape(len(means), -1) / -2]) @ self._powers.T
