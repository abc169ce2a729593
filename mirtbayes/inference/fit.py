"""The fitted model, whichever method fitted it, with its part in ArviZ's workflow."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import xarray as xr

from mirtbayes.data.door import public
from mirtbayes.data.responses import Responses
from mirtbayes.inference.estimate import Estimate, each_draw
from mirtbayes.inference.mode.search import Mode
from mirtbayes.inference.model.likelihood import MarginalLikelihood, Values
from mirtbayes.inference.model.objective import Objective
from mirtbayes.inference.posterior import predictive
from mirtbayes.inference.posterior.coordinates import Posterior
from mirtbayes.inference.posterior.views import View
from mirtbayes.runtime.progress import showing
from mirtbayes.runtime.threads import quiet_blas

_VIEW_DRAWS = 1000
_FEWEST_FOR_LOO = 25  # draws, of which a fifth make the tail that is smoothed


class Fit(Estimate):
    __doc__ = Estimate.__doc__

    @cached_property
    def idata(self) -> xr.DataTree:
        """For ArviZ. A MAP's posterior is one draw."""
        point = self.parameters.expand_dims(chain=[0], draw=[0])
        if not self.responses.has_answers:
            return xr.DataTree.from_dict({"posterior": point} | self.groups)
        answers = predictive.as_scores(self._persons, self._persons.values)
        observed = xr.Dataset({"responses": (("person", "item"), answers)}, self._person_coords)
        return xr.DataTree.from_dict({"posterior": point, "observed_data": observed} | self.groups)

    @public
    def add_log_likelihood(self) -> Self:
        """Put each person's log-likelihood at each draw in `idata`, as ``az.loo`` needs.

        Returns
        -------
        Fit
            This fit.
        """
        if "log_likelihood" not in self.groups:
            pointwise = predictive.log_likelihoods(self._persons, self.draws(), self.rule(self.level))
            self._add("log_likelihood", {"responses": pointwise}, ("person",), like=self._posterior)
        return self

    @public
    def add_predictive(self, seed: int = 0) -> Self:
        """Put answers replicated at each draw in `idata`.

        Parameters
        ----------
        seed
            For the abilities and the answers.

        Returns
        -------
        Fit
            This fit. The answers are in the data's own scores.
        """
        answers = predictive.replicated_answers(self._persons, self.draws(), self.rule(self.level), seed)
        self._add("posterior_predictive", {"responses": answers}, ("person", "item"), like=self._posterior)
        return self

    @public
    def add_prior(self, n_draws: int = 1000, seed: int = 0) -> Self:
        """Put the groups ``prior`` and ``prior_predictive`` in `idata` and, unless this is a MAP, ``log_prior``.

        Parameters
        ----------
        n_draws
            How many to take from the prior.
        seed
            For those draws, and the answers simulated from them.

        Returns
        -------
        Fit
            This fit. The answers are in the data's own scores, with the data's gaps.
        """
        from mirtbayes.inference.model import observed, prior

        model = observed.build(MarginalLikelihood(self.spec, self.n_dims), self.values, self.curves)
        drawn = prior.draw(model, list(self.values), n_draws, seed)
        one_chain = {name: array[None] for name, array in drawn.items()}
        draws = self.labelled(one_chain, chain=np.arange(1), draw=np.arange(n_draws))
        answers = predictive.simulated_answers(self._persons, self._curves_at_each(draws), seed)
        self._put("prior", draws)
        self._add("prior_predictive", {"responses": answers}, ("person", "item"), like=draws)
        if "posterior" in self.groups:
            self._add("log_prior", prior.log_densities(model, each_draw(self._posterior)), (), like=self._posterior)
        return self

    @public
    def view_totals(self, seed: int = 0) -> xr.DataTree:
        """Total scores, for ``az.plot_ppc_rootogram``, ``az.plot_loo_pit`` and ArviZ's other predictive plots.

        Parameters
        ----------
        seed
            For the replicates.

        Returns
        -------
        xarray.DataTree
            Each person's total, counting every item's categories from 0, and new persons' totals on the same items at
            about 1000 draws. After `add_prior` it has the prior's totals too.
        """
        prior_draws = self._curves_at_each(self.groups["prior"]) if "prior" in self.groups else []
        return self._view(seed).of_totals(prior_draws)

    @public
    def view_item(self, item: str | int, seed: int = 0) -> xr.DataTree:
        """One item's answers, for ``az.plot_ppc_pava``, ``az.plot_loo_pit`` and ArviZ's other predictive plots.

        Parameters
        ----------
        item
            Its name, or its position from 0.
        seed
            For the replicates.

        Returns
        -------
        xarray.DataTree
            The category, from 0, of each person who answered it. Its replicates and log-likelihood, at about 1000
            draws, are given the person's other answers alone.
        """
        position = self.position_of(item)
        return self._view(seed).of_item(position)

    @public
    def loo(self, seed: int = 0, progress: bool | None = None) -> Any:
        """PSIS-LOO over persons, under the exact posterior whichever method made the fit.

        A NUTS fit's own draws serve. Any other gets importance-weighted draws from a normal at its estimate or, where
        their diagnostics fail, a NUTS run.

        Parameters
        ----------
        seed
            For those draws.
        progress
            As for `assess`.

        Returns
        -------
        arviz.ELPDData
            With each person's value and Pareto k, the source of the draws in ``judged_by``, and ``mc_error``.
        """
        from mirtbayes.inference.posterior import leave_one_out

        with showing("Leaving one out", progress):
            self.responses.require_known_weights()
            if seed in self._loos:
                return self._loos[seed]
            if self.method == "nuts":
                by_pattern = predictive.pattern_log_likelihoods(self.responses, self.draws(), self.rule(self.level))
                by_chain = by_pattern.reshape(self._posterior.sizes["chain"], -1, by_pattern.shape[1])
                self._loos[seed] = leave_one_out.from_draws(self.responses, by_chain)
            else:
                estimate = Mode(self.values, self.loglik, self.converged, self.integration_error, self.level)
                with quiet_blas():
                    posterior = Posterior(Objective(self.spec, self.n_dims), estimate)
                    self._loos[seed] = leave_one_out.from_estimate(posterior, seed)
            return self._loos[seed]

    def __repr__(self) -> str:
        responses, problems = self.responses, list(self.problems)
        # Any other method's LOO may have to sample, which printing must not wait for.
        has_loo = self.method == "nuts" and "log_likelihood" in self.groups
        if has_loo and self._n_draws >= _FEWEST_FOR_LOO and (loo := self.loo()).warning:
            n_bad = int((loo.pareto_k > loo.good_k).sum())
            problems.append(f"Pareto k is above {loo.good_k:.2f} for {n_bad} person(s), so LOO is unreliable.")
        figures = self.figures_of_fit
        if self.converged:
            figures += ", converged"
        return "\n".join(
            [
                f"{self.description}, by {self.method.upper()}",
                f"{responses.n_persons:,} persons, {responses.n_items} items, {self.n_params} parameters",
                figures,
                *(f"Warning: {problem}" for problem in problems),
                *(f"Note: {finding.message}" for finding in responses.findings),
            ]
        )

    @cached_property
    def _loos(self) -> dict[int, Any]:
        """By seed."""
        return {}

    @property
    def _n_draws(self) -> int:
        return self._posterior.sizes["chain"] * self._posterior.sizes["draw"]

    def _view(self, seed: int) -> View:
        thinned = self._posterior.thin(draw=max(self._n_draws // _VIEW_DRAWS, 1))
        curves, rng = self._curves_at_each(thinned), np.random.default_rng(seed)
        return View(self._persons, thinned, curves, self.rule(self.level), rng)

    @cached_property
    def _persons(self) -> Responses:
        return self.responses.one_row_each()

    @property
    def _person_coords(self) -> dict[str, Any]:
        return {"person": self._persons.person_labels, "item": list(self.responses.items)}

    def _add(self, group: str, by_draw: Values, dims: tuple[str, ...], like: xr.Dataset) -> None:
        """The arrays' first axis runs over the chains and draws of `like`."""
        coords = {"chain": like["chain"], "draw": like["draw"]} | {dim: self._person_coords[dim] for dim in dims}
        shape = [len(labels) for labels in coords.values()]
        arrays = {name: (tuple(coords), array.reshape(shape)) for name, array in by_draw.items()}
        self._put(group, xr.Dataset(arrays, coords))

    def _put(self, group: str, content: xr.Dataset) -> None:
        self.groups[group] = content
        self.idata[group] = xr.DataTree(content)
