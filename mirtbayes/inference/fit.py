"""The fitted model, whichever method fitted it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from mirtbayes.classical.solution import Draws, Metric, Rotation, Solution, Unrotated, rotated_solution
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.labelled import dataset
from mirtbayes.data.responses import Responses
from mirtbayes.families.builtin import Logistic, PartialCredit
from mirtbayes.families.curves import Curves, LinearCurves
from mirtbayes.inference.mode.search import Mode
from mirtbayes.inference.model.likelihood import MarginalLikelihood, Values
from mirtbayes.inference.model.objective import Objective, curves_at
from mirtbayes.inference.model.specification import Specification
from mirtbayes.inference.posterior import predictive
from mirtbayes.inference.posterior.coordinates import Posterior
from mirtbayes.inference.posterior.scores import eap_scores
from mirtbayes.inference.posterior.views import View
from mirtbayes.likelihood.rules import Rule, choose_rule
from mirtbayes.runtime.threads import quiet_blas

_VIEW_DRAWS = 1000

NO_MODE = "The fit did not converge"  # begins each problem of the mode's, as against a sampler's


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted model.

    Attributes
    ----------
    loglik
        The marginal log-likelihood at the mode, or ADVI's mean, without priors, from a finer rule than the fit used.
    integration_error
        How far those two rules are apart.
    slopes, intercepts, guessing
        In the logistic metric, for uncorrelated standard normal abilities. Exploratory slopes are in
        principal axes.
    problems
        Sentences on whatever went wrong. `converged` is true when there are none.
    """

    spec: Specification
    n_dims: int
    method: str
    values: Values
    dims: dict[str, tuple[str, ...]]
    loglik: float
    n_params: int
    integration_error: float
    level: int
    problems: tuple[str, ...] = ()
    groups: dict[str, xr.Dataset] = field(default_factory=dict)
    prior_fixes_axes: bool = False  # though the family would let them turn

    @property
    def converged(self) -> bool:
        return not self.problems

    @property
    def found_mode(self) -> bool:
        return not any(problem.startswith(NO_MODE) for problem in self.problems)

    @property
    def _turns_freely(self) -> bool:
        return self.spec.family.rotatable and not self.prior_fixes_axes

    @property
    def responses(self) -> Responses:
        return self.spec.responses

    @property
    def model_name(self) -> str:
        family = self.spec.family
        if type(family) is PartialCredit:
            return "Generalised partial credit"
        if type(family) is Logistic and not self.responses.cells.all_binary:
            return "Graded"
        return family.name

    @property
    def description(self) -> str:
        """The model, in one line."""
        parts = [f"{self.model_name} model", f"{self.n_dims} dimension(s)"]
        if self.spec.testlets:
            parts.append(f"{len(self.spec.testlets)} testlet(s)")
        if self.responses.right_or_wrong.any():
            parts.append(f"guessing {self.spec.guessing.kind}")
        return ", ".join(parts)

    @property
    def figures_of_fit(self) -> str:
        """The log-likelihood, AIC and BIC, in one line."""
        if self.responses.weight_kind == "unknown":
            return f"Log-likelihood {self.loglik:.2f} with the weights as given (AIC and BIC need their weight_kind)"
        return f"Log-likelihood {self.loglik:.2f}, AIC {self.aic:.1f}, BIC {self.bic:.1f}"

    @property
    def aic(self) -> float:
        self.responses.require_known_weights()
        return 2 * (self.n_params - self.loglik)

    @property
    def bic(self) -> float:
        self.responses.require_known_weights()
        return float(self.n_params * np.log(self.responses.size) - 2 * self.loglik)

    @cached_property
    def curves(self) -> Curves:
        return curves_at(self.spec, self.n_dims, self.values)

    @cached_property
    def parameters(self) -> xr.Dataset:
        """The point estimates, as the family defines them."""
        return self.labelled(self.values)

    @property
    def slopes(self) -> xr.DataArray:
        return self.labelled({"slopes": self._in_logistic_metric(self.values, "slopes")})["slopes"]

    @property
    def intercepts(self) -> xr.DataArray:
        """[item] if every item has two categories. Otherwise [item, step], with NaN for the steps an item lacks."""
        intercepts = self._intercepts_by_item(self.values)
        labels = {"item": self.responses.items, "step": range(1, intercepts.shape[-1] + 1)}
        return dataset({"intercepts": (("item", "step")[: intercepts.ndim], intercepts)}, labels)["intercepts"]

    @property
    def guessing(self) -> xr.DataArray:
        return xr.DataArray(self.curves.guessing.copy(), {"item": list(self.responses.items)}, name="guessing")

    @property
    def testlets(self) -> pd.DataFrame:
        """A row for each testlet: ``n_items``, and its ability's ``sd`` and ``variance``, where a broad one's is 1."""
        testlets, curves = self.spec.testlets, self.curves
        variances = curves.testlet_variances if isinstance(curves, LinearCurves) else np.empty(0)
        columns = {"n_items": list(map(len, testlets.positions)), "sd": np.sqrt(variances), "variance": variances}
        return pd.DataFrame(columns, pd.Index(list(testlets.members), name="testlet"))

    @property
    def standard_errors(self) -> xr.Dataset:
        """Posterior standard deviations of `parameters`."""
        draws = self._posterior.variables
        return self.labelled({name: np.asarray(draws[name].values.std(axis=(0, 1))) for name in self.values})

    @cached_property
    def idata(self) -> xr.DataTree:
        """For ArviZ. A MAP's posterior is one draw."""
        point = self.parameters.expand_dims(chain=[0], draw=[0])
        answers = predictive.as_scores(self._persons, self._persons.values)
        observed = xr.Dataset({"responses": (("person", "item"), answers)}, self._person_coords)
        return xr.DataTree.from_dict({"posterior": point, "observed_data": observed} | self.groups)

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

        if not isinstance(n_draws, int | np.integer) or n_draws < 1:
            raise DataError(f"n_draws is {n_draws!r}; it must be a whole number of at least 1.")
        model = observed.build(MarginalLikelihood(self.spec, self.n_dims), self.values, self.curves)
        drawn = prior.draw(model, list(self.values), n_draws, seed)
        one_chain = {name: array[None] for name, array in drawn.items()}
        draws = self.labelled(one_chain, chain=np.arange(1), draw=np.arange(n_draws))
        answers = predictive.simulated_answers(self._persons, self._curves_at_each(draws), seed)
        self._put("prior", draws)
        self._add("prior_predictive", {"responses": answers}, ("person", "item"), like=draws)
        if "posterior" in self.groups:
            self._add("log_prior", prior.log_densities(model, _each_draw(self._posterior)), (), like=self._posterior)
        return self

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

    def rotate(self, method: Rotation = "promax", target: Any = None, metric: Metric = "logistic") -> Solution:
        """The items in rotated axes, at the estimate and at every draw.

        Parameters
        ----------
        method
            ``"promax"``, ``"varimax"``, ``"oblimin"``, ``"geomin"``, ``"target"`` or ``"none"``.
        target
            For ``"target"``: items x factors, with NaN for a loading that is free.
        metric
            ``"logistic"``, or ``"normal"`` for slopes and intercepts divided by 1.702.

        Returns
        -------
        Solution
            Loadings, factor correlations and the other forms of the items' parameters.
        """
        family, items = self.spec.family, self.responses.items
        estimate, cumulative, draws = self._unrotated(self.values), family.form == "partial_credit", None
        if method != "none" and not family.rotatable and self.n_dims > 1:
            raise DataError(f"The {family.name} family fixes its own axes, so it can't be rotated. Use solution().")
        if "posterior" in self.groups:
            stacked = self._unrotated({str(name): array.to_numpy() for name, array in self._posterior.items()})
            axes = [family.axes(values) for values in _each_draw(self._posterior)]
            shape = *stacked.slopes.shape[:2], self.n_dims, self.n_dims
            draws = Draws(stacked, None if axes[0] is None else np.reshape(np.array(axes), shape))
        if family.rotatable and method != "none":
            return rotated_solution(items, estimate, draws, method, target, metric, cumulative=cumulative)
        factors = self.spec.coords(self.n_dims)["dim"]
        return Solution("none", metric, self._own_axes, items, factors, estimate, draws, cumulative)

    def solution(self, metric: Metric = "logistic") -> Solution:
        """The items in the default axes: promax, or the fitted ones where the family or the prior fixes them.

        Parameters
        ----------
        metric
            ``"logistic"``, or ``"normal"`` for slopes and intercepts divided by 1.702.

        Returns
        -------
        Solution
            As from `rotate`.
        """
        return self.rotate("promax" if self._turns_freely else "none", metric=metric)

    def scores(self, rotation: Rotation | Solution | None = None) -> xr.Dataset:
        """Each person's abilities under the point estimate.

        Parameters
        ----------
        rotation
            The axes to score in, by name or as a solution. By default those of `solution`.

        Returns
        -------
        xarray.Dataset
            The EAP ``score`` and its posterior ``sd`` [person, dim], and ``reliability`` [dim].
        """
        if rotation is None and not self._turns_freely:
            return eap_scores(self.spec, self.curves, self._own_axes, self.level)
        solution = rotation if isinstance(rotation, Solution) else self.rotate(rotation or "promax")
        return eap_scores(self.spec, self.curves, solution.rotation, self.level)

    def simulate(self, n_persons: int, seed: int = 0) -> pd.DataFrame:
        """New persons' answers under the point estimate.

        Parameters
        ----------
        n_persons
            How many rows to simulate.
        seed
            For the abilities and the answers.

        Returns
        -------
        pandas.DataFrame
            Persons x items, in the data's own scores.
        """
        responses = self.responses
        categories = self.curves.simulate(n_persons, np.random.default_rng(seed))
        scores = responses.score_of_cell
        if (scores % 1 == 0).all():
            scores = scores.astype(int)
        return pd.DataFrame(scores[responses.cells.offsets[:-1] + categories], columns=list(responses.items))

    def draws(self, at_most: int | None = None) -> list[Curves]:
        """The items' curves at evenly spaced posterior draws.

        Parameters
        ----------
        at_most
            By default, all.

        Returns
        -------
        list
            For each draw, a function from abilities [person, dim] to expected categories [person, item].
        """
        each = _each_draw(self._posterior)
        chosen = np.linspace(0, len(each) - 1, min(at_most or len(each), len(each))).astype(int)
        return [curves_at(self.spec, self.n_dims, each[index]) for index in chosen]

    def position_of(self, item: str | int) -> int:
        items = self.responses.items
        if item not in items and item not in range(len(items)):
            raise DataError(f"There is no item {item!r}. Give a position from 0, or one of {listed(items)}.")
        return items.index(item) if isinstance(item, str) else item

    def rule(self, level: int) -> Rule:
        return choose_rule(self.curves, self.spec.patterns, level)

    def labelled(self, values: Values, **leading: np.ndarray) -> xr.Dataset:
        """`leading` labels any axes that come before the parameters' own."""

        def dims_of(name: str) -> tuple[str, ...]:
            unnamed = range(len(self.dims[name]), values[name].ndim - len(leading))
            return *leading, *self.dims[name], *(f"{name}_axis{axis}" for axis in unnamed)

        arrays = {name: (dims_of(name), array) for name, array in values.items()}
        return dataset(arrays, self.spec.coords(self.n_dims) | leading)

    def loo(self, seed: int = 0, progress: bool | None = None) -> Any:
        """PSIS-LOO over persons, under the exact posterior whichever method made the fit.

        A NUTS fit's own draws serve. Any other gets importance-weighted draws from a normal at its estimate or, where
        their diagnostics fail, a NUTS run.

        Parameters
        ----------
        seed
            For those draws.
        progress
            Show NUTS's progress. By default it shows in a terminal.

        Returns
        -------
        arviz.ELPDData
            With each person's value and Pareto k, the source of the draws in ``judged_by``, and ``mc_error``.
        """
        from mirtbayes.inference.posterior import leave_one_out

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
                self._loos[seed] = leave_one_out.from_estimate(posterior, seed, progress)
        return self._loos[seed]

    def __repr__(self) -> str:
        responses, problems = self.responses, list(self.problems)
        # Any other method's LOO may have to sample, which printing must not wait for.
        if self.method == "nuts" and "log_likelihood" in self.groups and (loo := self.loo()).warning:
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

    def _in_logistic_metric(self, values: Values, name: str) -> np.ndarray:
        if name not in values:
            raise DataError(f"The {self.spec.family.name} family has no {name}. Its estimates are in fit.parameters.")
        return values[name] * self.spec.family.slope_metric

    def _intercepts_by_item(self, values: Values) -> np.ndarray:
        cells, by_step = self.responses.cells, self._in_logistic_metric(values, "intercepts")
        return by_step if cells.all_binary else cells.padded(by_step)

    def _unrotated(self, values: Values) -> Unrotated:
        testlets = self.spec.testlets
        testlet_slopes = testlets.slopes_by_item(values["testlet_slopes"]) if testlets else None
        return Unrotated(self._in_logistic_metric(values, "slopes"), self._intercepts_by_item(values), testlet_slopes)

    @property
    def _own_axes(self) -> np.ndarray:
        axes = self.spec.family.axes(self.values)
        return np.eye(self.n_dims) if axes is None else axes

    @property
    def _posterior(self) -> xr.Dataset:
        if "posterior" not in self.groups:
            raise DataError("A MAP has no posterior draws. Fit with method='laplace', 'advi' or 'nuts'.")
        return self.groups["posterior"]

    def _curves_at_each(self, draws: xr.Dataset) -> list[Curves]:
        return [curves_at(self.spec, self.n_dims, values) for values in _each_draw(draws)]

    def _view(self, seed: int) -> View:
        sizes = self._posterior.sizes
        thinned = self._posterior.thin(draw=max(sizes["chain"] * sizes["draw"] // _VIEW_DRAWS, 1))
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


def _each_draw(draws: xr.Dataset) -> list[Values]:
    arrays = {str(name): array.to_numpy().reshape(-1, *array.shape[2:]) for name, array in draws.items()}
    return [dict(zip(arrays, parts)) for parts in zip(*arrays.values())]
