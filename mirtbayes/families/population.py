"""Abilities in several groups and under covariates: θ ~ N(μ_g + Bᵀx, Σ_g), with N(Bᵀx, I) in the first group."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from mirtbayes.data.background import Background

_BLOCK = 2**22  # answers


@dataclass(frozen=True, eq=False)
class Composition:
    """Who is in the sample. A person's *regressors* are an indicator for each group, then the covariates."""

    size: float
    shares: np.ndarray  # [group]
    group_covariates: np.ndarray  # [group, term]: their means
    within_covariates: np.ndarray  # [term, term]: their covariance within groups
    answerers: np.ndarray  # [item, regressor]: the means of those who answered it
    contrasts: np.ndarray  # [regressor, regressor]: sums of products about those means, a whole test counting as 1
    extremes: Background  # the persons with the lowest and highest value of each covariate

    @classmethod
    def of(cls, background: Background, values: np.ndarray, weights: np.ndarray) -> Self:
        """`values` are the answers, with -1 where they are missing."""
        n_groups, regressors = background.n_groups, regressors_of(background)
        weighted = regressors.multiply(weights[:, None]).tocsr()
        size = _BLOCK // values.shape[1] + 1
        spans = [slice(first, first + size) for first in range(0, len(values), size)]
        by_item = np.sum([weighted[span].T @ (values[span] >= 0) for span in spans], axis=0).T
        answered = by_item[:, :n_groups].sum(axis=1, keepdims=True)
        answerers = by_item / np.maximum(answered, 1e-300)
        by_answers = (weighted.multiply((values >= 0).sum(axis=1)[:, None]).T @ regressors).toarray()

        sizes = np.bincount(background.group, weights, n_groups)
        means = (weighted.T @ background.covariates)[:n_groups] / np.maximum(sizes, 1e-300)[:, None]
        deviations = background.covariates - means[background.group]
        ends = np.append(background.covariates.argmin(axis=0), background.covariates.argmax(axis=0))
        return cls(
            size=sizes.sum(),
            shares=sizes / sizes.sum(),
            group_covariates=means,
            within_covariates=deviations.T * weights @ deviations / sizes.sum(),
            answerers=answerers,
            contrasts=(by_answers - by_item.T @ answerers) * sizes.sum() / answered.sum(),
            extremes=background.take(ends),
        )

    @classmethod
    def of_even_groups(cls, background: Background, n_items: int) -> Self:
        """Where the persons aren't known: one in each group, at the covariates' origins, who answered everything."""
        n_groups = background.n_groups
        persons = replace(background, group=np.arange(n_groups), covariates=np.zeros((n_groups, len(background.terms))))
        return cls.of(persons, np.zeros((n_groups, n_items)), np.ones(n_groups))

    @property
    def term_spreads(self) -> np.ndarray:
        """Each covariate's standard deviation in the whole sample."""
        between = self.shares @ (self.group_covariates - self.shares @ self.group_covariates) ** 2
        return np.sqrt(np.maximum(np.diag(self.within_covariates) + between, 1e-300))


def regressors_of(background: Background) -> sparse.csr_array:
    """[person, regressor]."""
    n_persons = len(background.group)
    entries = np.ones(n_persons), background.group, np.arange(n_persons + 1)
    indicators = sparse.csr_array(entries, shape=(n_persons, background.n_groups))
    return sparse.hstack([indicators, sparse.csr_array(background.covariates)], format="csr")


@dataclass(frozen=True, eq=False)
class Population:
    """`means` and `covariances` are given the covariates, at their origins."""

    composition: Composition
    means: np.ndarray  # [group, dim]
    covariances: np.ndarray  # [group, dim, dim]
    coefficients: np.ndarray  # [term, dim]

    def means_of(self, persons: Background) -> np.ndarray:
        """[person, dim]."""
        return self.means[persons.group] + persons.covariates @ self.coefficients

    def abilities_of(self, persons: Background, standard: np.ndarray) -> np.ndarray:
        """From standard normal draws [person, dim]. The symmetric root turns with the axes."""
        sizes, axes = np.linalg.eigh(self.covariances)
        roots = axes * np.sqrt(sizes)[:, None] @ axes.mT
        return self.means_of(persons) + np.matvec(roots[persons.group], standard)

    @cached_property
    def precisions(self) -> np.ndarray:
        return np.linalg.inv(self.covariances)

    @cached_property
    def group_centres(self) -> np.ndarray:
        """[group, dim]: the mean ability of each group's persons, with the covariates that they have."""
        return self.means + self.composition.group_covariates @ self.coefficients

    @cached_property
    def explained(self) -> np.ndarray:
        """[dim, dim]: the covariance that the covariates add within a group."""
        return self.coefficients.T @ self.composition.within_covariates @ self.coefficients

    @property
    def effects(self) -> np.ndarray:
        """[regressor, dim]."""
        return np.concatenate([self.means, self.coefficients])

    @property
    def predicted(self) -> np.ndarray:
        """[dim, dim]: the covariance that groups and covariates give among those who answer an item."""
        return self.effects.T @ self.composition.contrasts @ self.effects / self.composition.size

    @cached_property
    def residual(self) -> np.ndarray:
        """[dim, dim]: the groups' covariances, pooled."""
        return np.tensordot(self.composition.shares, self.covariances, 1)

    @cached_property
    def within_root(self) -> np.ndarray:
        """The symmetric root of the abilities' covariance within groups."""
        sizes, axes = np.linalg.eigh(self.residual + self.explained)
        return axes * np.sqrt(sizes) @ axes.T

    @cached_property
    def item_centres(self) -> np.ndarray:
        """[item, dim]: the mean ability of those who answered it."""
        return self.composition.answerers @ self.effects


def as_symmetric(entries: np.ndarray, n_dims: int) -> np.ndarray:
    """[..., dim, dim] from the rows of its lower triangle, scaled so that both have the same sum of squares."""
    rows, columns = np.tril_indices(n_dims)
    matrix = np.empty((*entries.shape[:-1], n_dims, n_dims))
    matrix[..., rows, columns] = matrix[..., columns, rows] = entries / np.where(rows == columns, 1, np.sqrt(2))
    return matrix


def as_entries(matrix: np.ndarray) -> np.ndarray:
    """The inverse of `as_symmetric`."""
    rows, columns = np.tril_indices(matrix.shape[-1])
    return matrix[..., rows, columns] * np.where(rows == columns, 1, np.sqrt(2))
