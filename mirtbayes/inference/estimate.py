"""A model's estimates, and what follows from them: rotations, the population, scores and new answers."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mirtbayes.classical.solution import Draws, Metric, Rotation, Solution, Unrotated, rotated_solution
from mirtbayes.data.door import public
from mirtbayes.data.errors import DataError, listed
from mirtbayes.data.labelled import dataset
from mirtbayes.data.new_persons import as_new_persons
from mirtbayes.data.responses import Responses
from mirtbayes.families.builtin import Logistic, PartialCredit
from mirtbayes.families.curves import Curves, LinearCurves
from mirtbayes.inference.model.likelihood import Values
from mirtbayes.inference.model.objective import curves_at
from mirtbayes.inference.model.specification import Specification
from mirtbayes.inference.posterior.populations import describe_population
from mirtbayes.inference.posterior.scores import eap_scores, plausible_values
from mirtbayes.likelihood.rules import Rule, choose_rule
from mirtbayes.runtime.progress import showing

NO_MODE = "The fit did not converge"  # begins each problem of the mode's, as against a sampler's


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """A fitted model.

    Attributes
    ----------
    loglik
        The marginal log-likelihood at the mode, or ADVI's mean, without priors, from a finer rule than the fit used.
    integration_error
        How far those two rules are apart.
    slopes, intercepts, guessing
        In the logistic metric, for uncorrelated standard normal abilities. Exploratory slopes are in
        principal axes. With groups, it is the first group's abilities that are standard normal.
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
        if background := self.responses.background:
            parts += [f"{background.n_groups} groups"] if background.n_groups > 1 else []
            parts += [f"{len(background.terms)} regression term(s)"] if background.terms else []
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
    def population(self) -> xr.Dataset:
        """The groups' ``means`` and ``covariances``, and the covariates' ``coefficients``, in the axes of `slopes`.

        With a posterior it has ``means_sd`` and ``coefficients_sd`` too.
        """
        return self._population(np.eye(self.n_dims))

    @public
    def rotated_population(self, rotation: Rotation | Solution | None = None) -> xr.Dataset:
        """`population`, in the axes of `scores`.

        Parameters
        ----------
        rotation
            As for `scores`.

        Returns
        -------
        xarray.Dataset
            As `population`.
        """
        return self._population(self._axes(rotation))

    def _population(self, axes: np.ndarray) -> xr.Dataset:
        draws = self.draws() if "posterior" in self.groups and self.responses.background else []
        return describe_population(self.spec, self.curves, draws, axes)

    @property
    def standard_errors(self) -> xr.Dataset:
        """Posterior standard deviations of `parameters`."""
        draws = self._posterior.variables
        return self.labelled({name: np.asarray(draws[name].values.std(axis=(0, 1))) for name in self.values})

    @public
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
            axes = [family.axes(values) for values in each_draw(self._posterior)]
            shape = *stacked.slopes.shape[:2], self.n_dims, self.n_dims
            draws = Draws(stacked, None if axes[0] is None else np.reshape(np.array(axes), shape))
        if family.rotatable and method != "none":
            return rotated_solution(items, estimate, draws, method, target, metric, cumulative=cumulative)
        factors = self.spec.coords(self.n_dims)["dim"]
        return Solution("none", metric, self._own_axes, items, factors, estimate, draws, cumulative)

    @public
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

    @public
    def scores(
        self, rotation: Rotation | Solution | None = None, *, data: Any = None, progress: bool | None = None
    ) -> xr.Dataset:
        """Each person's abilities under the point estimate.

        Parameters
        ----------
        rotation
            The axes to score in, by name or as a solution. By default those of `solution`.
        data
            New persons, in place of the calibration's: a file or a table, scored as the calibration's file was, or
            `Responses`. Items are matched by name, and a warning names those that are absent.
        progress
            As for `assess`.

        Returns
        -------
        xarray.Dataset
            The EAP ``score`` and its posterior ``sd`` [person, dim], and ``reliability`` [dim]. For new persons
            that is 1 less their mean error variance over the model's variance, so it holds for one person too.
        """
        with showing("Scoring", progress):
            return eap_scores(self.spec, self.curves, self._axes(rotation), self.level, self.persons_in(data))

    @public
    def plausible_values(
        self,
        n_values: int = 5,
        seed: int = 0,
        rotation: Rotation | Solution | None = None,
        *,
        data: Any = None,
        progress: bool | None = None,
    ) -> xr.DataArray:
        """Draws from each person's posterior, given their answers, group and covariates.

        Unlike `scores` they aren't shrunk, so they serve for statistics of groups, and not for single persons.

        Parameters
        ----------
        n_values
            How many for each person. With a posterior, each is at another draw of the parameters.
        seed
            For the draws.
        rotation, data
            As for `scores`.
        progress
            As for `assess`.

        Returns
        -------
        xarray.DataArray
            [draw, person, dim].
        """
        with showing("Drawing plausible values", progress):
            draws = self.draws(n_values) if "posterior" in self.groups else [self.curves]
            each = [draws[number % len(draws)] for number in range(n_values)]
            return plausible_values(
                self.spec, each, self._axes(rotation), np.random.default_rng(seed), self.persons_in(data)
            )

    def persons_in(self, data: Any) -> Responses:
        """The calibration's persons, or new ones with its items."""
        return self.responses if data is None else as_new_persons(data, self.responses)

    def _axes(self, rotation: Rotation | Solution | None) -> np.ndarray:
        """The matrix from the fitted abilities to the factors."""
        if not isinstance(rotation, str | Solution | None):
            raise DataError("The first argument is the rotation. Give new persons by name: scores(data=...).")
        if isinstance(rotation, Solution) and len(rotation.rotation) != self.n_dims:
            raise DataError(f"That solution has {len(rotation.rotation)} factor(s), and this fit has {self.n_dims}.")
        if rotation is None and not self._turns_freely:
            return self._own_axes
        return (
            rotation if isinstance(rotation, Solution) else self.rotate("promax" if rotation is None else rotation)
        ).rotation

    @public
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
            Persons x items, in the data's own scores. With groups or covariates, the persons are like the sample's,
            and the index has their group.
        """
        responses, rng, index = self.responses, np.random.default_rng(seed), None
        if background := responses.background:
            background = background.take(
                rng.choice(len(responses.values), n_persons, p=responses.weights / responses.size)
            )
            if background.n_groups > 1:
                index = pd.Index(np.array(background.group_names)[background.group], name=background.group_column)
        categories = self.curves.simulate(n_persons, rng, background)
        scores = responses.score_of_cell
        if (scores % 1 == 0).all():
            scores = scores.astype(int)
        return pd.DataFrame(scores[responses.cells.offsets[:-1] + categories], index, list(responses.items))

    @public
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
        each = each_draw(self._posterior)
        chosen = np.linspace(0, len(each) - 1, min(at_most or len(each), len(each))).astype(int)
        return [curves_at(self.spec, self.n_dims, each[index]) for index in chosen]

    def position_of(self, item: str | int) -> int:
        items = self.responses.items
        if item not in items and not (isinstance(item, int | np.integer) and 0 <= item < len(items)):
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
        return [curves_at(self.spec, self.n_dims, values) for values in each_draw(draws)]


def each_draw(draws: xr.Dataset) -> list[Values]:
    arrays = {str(name): array.to_numpy().reshape(-1, *array.shape[2:]) for name, array in draws.items()}
    return [dict(zip(arrays, parts)) for parts in zip(*arrays.values())]
