"""Integration on points placed around each person's own posterior. Its cost hardly grows with the dimensions."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from mirtbayes.families.curves import Curves, LinearCurves
from mirtbayes.likelihood import linear_kernels, personal_kernels, tuning
from mirtbayes.likelihood.blocks import over_blocks
from mirtbayes.likelihood.lanes import WIDTH
from mirtbayes.likelihood.moments import NO_SUMMARY, blank_summary, read_summary
from mirtbayes.likelihood.patterns import Block, Patterns
from mirtbayes.likelihood.personal_modes import guide_for
from mirtbayes.likelihood.population_gradient import population_gradient
from mirtbayes.likelihood.testlet_rule import TestletRule


@dataclass(frozen=True, eq=False)
class PersonalRule:
    n_points: int
    testlets: TestletRule

    @property
    def noise(self) -> float:
        return tuning.POINTS_NOISE / self.n_points

    def reaches(self, curves: Curves) -> bool:
        return True

    def integrate(self, curves: Curves, patterns: Patterns, summary: np.ndarray = NO_SUMMARY) -> np.ndarray:
        assert isinstance(curves, LinearCurves)
        return self._run(curves, patterns, False, summary)[0]

    def differentiate(self, curves: Curves, patterns: Patterns) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        assert isinstance(curves, LinearCurves)
        n_patterns, n_dims = len(patterns.weights), curves.n_dims
        summary = blank_summary(np.zeros(n_patterns), n_dims) if curves.population else NO_SUMMARY
        loglik, folded = self._run(curves, patterns, True, summary)
        gradient = linear_kernels.read_gradient(curves, folded)
        if curves.population:
            mean, covariance, _ = read_summary(summary)
            squares = (covariance + mean[:, :, None] * mean[:, None]).reshape(n_patterns, -1)
            seconds = patterns.sum_by_group(squares)[:, 0].reshape(-1, n_dims, n_dims)
            gradient |= population_gradient(curves.population, patterns, patterns.sum_by_group(mean), seconds)
        return loglik, gradient

    def _run(
        self, curves: LinearCurves, patterns: Patterns, differentiate: bool, summary: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        n_answers, mean_weight = patterns.response_rate.sum(), patterns.weights.mean()
        points = _point_sets(curves.n_dims, self.n_points, self._tails(curves, n_answers))
        # The more answers there are, the less of them can be luck.
        luck = curves.guessing.mean() * min(1, tuning.NEARLY_NORMAL_WITH_GUESSING / n_answers) ** 2
        guide = guide_for(curves)._replace(mean_guessing=float(luck))
        model = linear_kernels.kernel_items(curves, self.testlets), self.testlets.rows, guide
        everyone = _populations(curves, patterns)

        def work(block: Block, span: slice) -> tuple[np.ndarray, np.ndarray]:
            populations = everyone._replace(means=everyone.means[span], group=everyone.group[span])
            return personal_kernels.integrate(
                *model, points, block, populations, span.start, mean_weight, differentiate, summary[span]
            )

        loglik, folded = over_blocks(work, patterns, int(self.n_points * n_answers) + 2000)
        return loglik + np.linalg.slogdet(everyone.whitenings).logabsdet[everyone.group], folded

    def _tails(self, curves: Curves, n_answers: float) -> float:
        """A person who may have guessed has the prior's lower tail, which a long test puts many posterior SDs away."""
        if not curves.guessing.any() or n_answers > tuning.LONGEST_SUM:
            return tuning.TAILS
        affordable = self.n_points >= tuning.FAR_POINTS and curves.n_dims <= tuning.FAR_DIMS
        return tuning.FAR_TAILS if n_answers > tuning.FAR_ANSWERS and affordable else tuning.TAILS_WITH_GUESSING


def _populations(curves: Curves, patterns: Patterns) -> personal_kernels.Populations:
    n_patterns, n_dims = len(patterns.weights), curves.n_dims
    means, group, covariances = np.zeros((n_patterns, n_dims)), np.zeros(n_patterns, int), np.eye(n_dims)[None]
    if curves.population and patterns.background:
        means, covariances = curves.population.means_of(patterns.background), curves.population.covariances
        group = patterns.background.group.astype(int)
    whitenings = np.linalg.inv(np.linalg.cholesky(covariances))
    matrices = map(np.ascontiguousarray, (covariances, whitenings.mT @ whitenings, whitenings))
    return personal_kernels.Populations(means, group, *matrices)


@lru_cache(maxsize=12)
def _point_sets(n_dims: int, n_points: int, tails: float) -> np.ndarray:
    """Sets of antithetic Sobol points with heavier tails than a normal, as `personal_kernels` reads them.

    Each set has a random digital shift of its own, so that persons' errors cancel.
    """
    from scipy.stats import qmc

    rng, bits = np.random.default_rng(n_points), 30
    n_sets = int(np.clip(2**19 // n_points, 64, 2048))
    sobol = np.rint(qmc.Sobol(n_dims, bits=bits, rng=rng).random(n_points // 2) * 2**bits).astype(np.int64)
    normal = special.ndtri(((sobol ^ rng.integers(2**bits, size=(n_sets, 1, n_dims))) + 0.5) / 2**bits)
    normal = np.stack([normal, -normal], axis=2).reshape(n_sets, n_points, n_dims)
    squares = normal**2
    stretched = normal * (1 + tails * squares)
    surprise = (0.5 * squares + np.log1p(3 * tails * squares)).sum(axis=2)
    # Make each set exact for a normal posterior: that error would be common to all who share the set.
    surprise -= np.log(np.exp(surprise - 0.5 * (stretched**2).sum(axis=2)).mean(axis=1, keepdims=True))
    tiles = np.dstack([stretched, surprise]).reshape(-1, WIDTH, n_dims + 1).swapaxes(1, 2)
    return np.ascontiguousarray(tiles, np.float32).reshape(n_sets, -1, WIDTH)
