"""One number for each person, a total score or one item's answer, laid out for ArviZ's predictive plots.

Those plots take one observation for each term of the log-likelihood, and replicates that haven't seen it. Replicates
from a person's posterior abilities have, and make any model look better than it is.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy import special

from mirtbayes.data.responses import Responses
from mirtbayes.families.curves import Curves
from mirtbayes.inference.posterior.predictive import new_answers, pattern_log_likelihoods
from mirtbayes.likelihood.rules import Rule

_MOST_PERSONS = 20_000


@dataclass(frozen=True)
class View:
    """`draws` are the curves at each draw of `posterior`, chain after chain."""

    responses: Responses
    posterior: xr.Dataset
    draws: list[Curves]
    rule: Rule
    rng: np.random.Generator

    def of_totals(self, prior_draws: list[Curves]) -> xr.DataTree:
        """A replicate is a new person's total on the items that this person answered."""
        persons, weights = self._unweighted(self.responses.observed.any(axis=1))

        def totals(categories: np.ndarray) -> np.ndarray:
            return np.maximum(categories, 0).sum(axis=-1, dtype=np.int16)

        def replicated(draws: list[Curves]) -> np.ndarray:
            return np.array([totals(new_answers(persons, curves, self.rng)) for curves in draws])

        loglik = self._log_likelihoods(persons) * weights
        tree = self._tree("total score", persons, totals(persons.values), replicated(self.draws), loglik)
        if prior_draws:
            from_prior = {"total score": (("chain", "draw", "person"), replicated(prior_draws)[None])}
            coords = {"chain": [0], "draw": range(len(prior_draws)), "person": persons.person_labels}
            tree["prior_predictive"] = xr.Dataset(from_prior, coords)
        return tree

    def of_item(self, position: int) -> xr.DataTree:
        """The replicates and the log-likelihood are of this answer, given the person's other answers."""
        persons, weights = self._unweighted(self.responses.observed[:, position])
        observed = persons.values[:, position]
        # Each category's chance is in proportion to that of the whole pattern with that category put in.
        with_each = []
        for category in range(persons.cells.n_categories[position]):
            values = persons.values.copy()
            values[:, position] = category
            with_each.append(self._log_likelihoods(persons.with_values(values)))
        log_chances = special.log_softmax(with_each, axis=0)
        at_most = np.exp(log_chances[:-1]).cumsum(axis=0)
        replicated = (self.rng.random(at_most.shape[1:]) > at_most).sum(axis=0, dtype=np.int8)
        loglik = np.take_along_axis(log_chances, observed[None, None], axis=0)[0] * weights
        name = f"answer to {persons.items[position]}".replace("/", "-")  # a slash would start a path in the tree
        return self._tree(name, persons, observed, replicated, loglik)

    def _unweighted(self, eligible: np.ndarray) -> tuple[Responses, np.ndarray]:
        """Persons who stand for the population, and the weight that each had in the fit.

        ArviZ counts every person once, so each is kept with a chance in proportion to their sampling weight.
        """
        weights = self.responses.weights * eligible
        (kept,) = np.nonzero(self.rng.random(len(weights)) < weights / weights.max())
        if len(kept) > _MOST_PERSONS:
            kept = np.sort(self.rng.choice(kept, _MOST_PERSONS, replace=False))
        return self.responses.take(kept), weights[kept]

    def _log_likelihoods(self, persons: Responses) -> np.ndarray:
        return pattern_log_likelihoods(persons, self.draws, self.rule)[:, persons.collapsed.pattern_of]

    def _tree(
        self, name: str, persons: Responses, observed: np.ndarray, replicated: np.ndarray, loglik: np.ndarray
    ) -> xr.DataTree:
        coords = {"chain": self.posterior["chain"], "draw": self.posterior["draw"], "person": persons.person_labels}
        shape = self.posterior.sizes["chain"], self.posterior.sizes["draw"], len(observed)
        return xr.DataTree.from_dict(
            {
                "posterior": self.posterior,
                "observed_data": xr.Dataset({name: ("person", observed)}, {"person": coords["person"]}),
                "posterior_predictive": xr.Dataset({name: (tuple(coords), replicated.reshape(shape))}, coords),
                "log_likelihood": xr.Dataset({name: (tuple(coords), loglik.reshape(shape))}, coords),
            }
        )
