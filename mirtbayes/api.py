"""The public functions and the result object: the one place that joins the layers."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mirtbayes import storage
from mirtbayes.classical import parallel
from mirtbayes.classical import polychoric as polychorics
from mirtbayes.classical.factoring import FactorAnalysis, Factoring
from mirtbayes.data.errors import DataError, listed, require_choice
from mirtbayes.data.outputs import writable
from mirtbayes.data.reading import read_responses
from mirtbayes.data.responses import Responses
from mirtbayes.data.screening import screen
from mirtbayes.dimensionality import assessment, checks, guessing, indices, splitting, verdict
from mirtbayes.dimensionality.settings import Settings
from mirtbayes.families.base import Family
from mirtbayes.families.simulation import simulate_answers
from mirtbayes.inference.fit import Fit
from mirtbayes.inference.fitting import METHODS, map_fit, with_posterior
from mirtbayes.inference.mode.ladder import Ladder
from mirtbayes.inference.model.guessing import guessing_for
from mirtbayes.inference.model.specification import specify
from mirtbayes.inference.posterior.samplers import SamplerSettings
from mirtbayes.runtime.progress import progress_bar
from mirtbayes.runtime.threads import quiet_blas

if TYPE_CHECKING:
    import pymc as pm

    from mirtbayes.studies.summaries import Study

type FilePath = str | os.PathLike[str]
type Priors = Mapping[str, Any] | None


@dataclass(frozen=True, eq=False, repr=False)
class Result(indices.IndexedAssessment):
    """What `assess` found. Printing it gives the verdict, then the evidence.

    Attributes
    ----------
    n_dims, n_major, capped
        The dimensions that the data show, those large enough to matter, and whether `n_dims` is a lower limit.
    table, fits, checks
        The evidence, the `Fit` and any predictive check, by number of dimensions.
    """

    @property
    def verdict(self) -> str:
        return f"{verdict.headline(self)} {verdict.advice(self)}"

    def report(self, path: FilePath) -> Path:
        """Write one self-contained HTML page."""
        from mirtbayes.report import page

        return page.write(self, writable(path, self.responses.sources))

    def write_scores(self, path: FilePath) -> Path:
        """Write each person's scores on the major dimensions as CSV."""
        from mirtbayes.report import exports

        return exports.write_scores(self.major_fit, writable(path, self.responses.sources))

    def write_parameters(self, path: FilePath) -> Path:
        """Write each item's parameters on the major dimensions as CSV."""
        from mirtbayes.report import exports

        return exports.write_parameters(self.major_fit, writable(path, self.responses.sources))

    def save(self, path: FilePath) -> Path:
        """Write a NetCDF file that `load` and ArviZ open."""
        return save(self, path)

    def __repr__(self) -> str:
        return verdict.as_text(self)

    def _repr_html_(self) -> str:
        from mirtbayes.report import page

        return page.summary(self)


def _responses(data: Any, weights: Any = None) -> Responses:
    if not isinstance(data, Responses):
        return read_responses(data, weights=weights)
    if weights is not None:
        raise DataError("These responses are already read. Give the weights to read_responses.")
    return data


def _is_auto(guessing: Any) -> bool:
    return isinstance(guessing, str) and guessing == "auto"


def assess(
    data: Any,
    max_dims: int = 5,
    guessing: Any = "auto",
    method: str = "map",
    bound: str = "auto",
    alpha: float = 0.01,
    seed: int = 0,
    *,
    family: str | Family = "logistic",
    priors: Priors = None,
    weights: Any = None,
    check: bool | None = None,
    progress: bool | None = None,
) -> Result:
    """Find how many dimensions a test has.

    Parameters
    ----------
    data
        `Responses`, or a table or file of 0, 1 and missing.
    max_dims
        The largest k tested. Testing k fits k + 1.
    guessing
        ``"auto"``, ``"estimate"``, a number, or one number for each item.
    method
        ``"map"`` or ``"advi"`` give the point estimates. ``"laplace"`` and ``"nuts"`` decide by the MAP, then
        give the chosen model a posterior.
    bound, alpha
        ``"auto"``, ``"regression"`` or ``"bootstrap"``, and the chance of keeping a dimension that isn't there.
    check
        Run posterior predictive checks. By default they run where they take about a second.

    Examples
    --------
    >>> import mirtbayes as mb
    >>> mb.assess(mb.example("lsat7")).verdict
    'The test has one dimension. Report one total score.'
    """
    settings = Settings(max_dims, method, bound, alpha, seed, check)
    spec = specify(screen(_responses(data, weights)), guessing, family, priors)
    with progress_bar("Assessing", progress, bar_format="{desc}: step {n}, {elapsed}{postfix}") as bar, quiet_blas():

        def status(doing: str) -> None:
            bar.set_postfix_str(doing, refresh=False)
            bar.update()

        return Result(**vars(assessment.assess(spec, _is_auto(guessing), settings, status)))


def fit(
    data: Any,
    n_dims: int | None = None,
    guessing: Any = 0,
    method: str = "map",
    seed: int = 0,
    family: str | Family = "logistic",
    priors: Priors = None,
    *,
    weights: Any = None,
    draws: int = SamplerSettings.draws,
    tune: int = SamplerSettings.tune,
    chains: int = SamplerSettings.chains,
    log_likelihood: bool = False,
    predictive: bool = False,
    progress: bool | None = None,
    testlets: Any = None,
) -> Fit:
    """Fit one model, with abilities integrated out.

    Parameters
    ----------
    n_dims
        From 1 to 10. By default 1, or the number that the family fixes.
    method
        ``"map"``, ``"laplace"``, ``"advi"`` or ``"nuts"``.
    family, priors
        ``"logistic"``, ``"rasch"``, ``"partially_compensatory"`` or a `Family`; and priors to replace its own,
        such as ``{"slopes": pm.Normal.dist(0, 1)}``.
    log_likelihood, predictive
        Add each person's log-likelihood, and replicated answers, to ``fit.idata``.

    Examples
    --------
    >>> import mirtbayes as mb
    >>> round(mb.fit(mb.example("lsat7")).loglik, 1)
    -2658.8
    """
    require_choice("method", method, METHODS)
    ladder, n_dims = _ladder(_responses(data, weights), n_dims, guessing, family, priors, testlets)
    found = with_posterior(map_fit(ladder, n_dims), method, seed, SamplerSettings(draws, tune, chains, progress))
    found = found.add_log_likelihood() if log_likelihood else found
    return found.add_predictive(seed) if predictive else found


def _ladder(
    responses: Responses, n_dims: int | None, guess: Any, family: str | Family, priors: Priors, testlets: Any = None
) -> tuple[Ladder, int]:
    ladder = Ladder(specify(screen(responses), guess, family, priors, testlets))
    if _is_auto(guess) and ladder.spec.estimates_guessing:
        responses.require_known_weights()
        plain = Ladder(ladder.spec.without_guessing())
        ladder = ladder if guessing.shows_guessing(plain, ladder, plain.spec.check_dims(n_dims)) else plain
    return ladder, ladder.spec.check_dims(n_dims)


def build_model(
    data: Any,
    n_dims: int | None = None,
    guessing: Any = 0,
    family: str | Family = "logistic",
    priors: Priors = None,
    *,
    weights: Any = None,
    testlets: Any = None,
) -> "pm.Model":
    """The plain PyMC model that `fit` fits. Its likelihood is the potential ``marginal_loglik``.

    Its initial values are a rough mode, since slopes of zero are a saddle point.
    """
    from mirtbayes.inference.model import graph

    ladder, n_dims = _ladder(_responses(data, weights), n_dims, guessing, family, priors, testlets)
    search = ladder.search(n_dims)
    return graph.build(search.objective.likelihood, search.rough, search.rough_curves)


def predictive_check(
    fit: Fit, n_draws: int = 200, seed: int = 0, discrepancies: Mapping[str, checks.Discrepancy] | None = None
) -> checks.PredictiveCheck:
    """Compare the data with replications from the posterior. A MAP gets its draws from Laplace.

    A function in `discrepancies` takes the answers and the model's probabilities, both persons x items, and
    returns a number that grows with misfit.
    """
    return checks.check(fit, n_draws, seed, discrepancies)


def compare(fits: Mapping[str, Fit]) -> pd.DataFrame:
    """Rank fits to the same data by PSIS-LOO over persons, best first. A MAP gets its draws from Laplace."""
    import arviz_stats

    each = [fit.responses for fit in fits.values()]
    if len(each) < 2 or any(
        other.items != each[0].items or not np.array_equal(other.values, each[0].values) for other in each
    ):
        raise DataError("compare takes two or more fits to the same persons and items.")
    sampled = {
        name: with_posterior(fit, "laplace", 0, SamplerSettings()) if fit.method == "map" else fit
        for name, fit in fits.items()
    }
    return arviz_stats.compare({name: fit.loo() for name, fit in sampled.items()}, round_to="none")


def _polychorics(responses: Responses, guess: Any) -> polychorics.Polychorics:
    if isinstance(guess, str):
        found = assess(responses, guessing=guess, check=False).fit.guessing.to_series()
        guess = found.reindex(responses.items, fill_value=0)
    return polychorics.estimate(responses, guessing_for(responses, guess).values)


def tetrachoric(data: Any, guessing: Any = 0, *, weights: Any = None, smooth: bool = False) -> pd.DataFrame:
    """Maximum-likelihood tetrachoric correlations: `polychoric`, for items of two categories only.

    Parameters
    ----------
    data, guessing, weights, smooth
        As for `polychoric`.

    Returns
    -------
    pandas.DataFrame
        Items x items.
    """
    responses = _responses(data, weights)
    if ordered := [item for item, scale in zip(responses.items, responses.scales) if len(scale) > 2]:
        raise DataError(f"Tetrachorics need two categories, and these have more: {listed(ordered)}. Use polychoric.")
    return _correlation_table(responses, guessing, smooth)


def polychoric(data: Any, guessing: Any = 0, *, weights: Any = None, smooth: bool = False) -> pd.DataFrame:
    """Two-step maximum-likelihood polychoric correlations, from the persons who answered both items.

    Parameters
    ----------
    data
        `Responses`, with ordered items, right-or-wrong items or both; or a table or file of 0, 1 and missing.
    guessing
        For the right-or-wrong items: a number, one for each item, ``"estimate"`` or ``"auto"``.
    weights
        As for `read_responses`.
    smooth
        Fill the gaps and make the matrix positive definite.

    Returns
    -------
    pandas.DataFrame
        Items x items. Empty cells that bound a correlation, pairs never seen together (NaN) and a matrix that
        isn't positive definite are named in a warning and in ``attrs["notes"]``.
    """
    return _correlation_table(_responses(data, weights), guessing, smooth)


def _correlation_table(responses: Responses, guess: Any, smooth: bool) -> pd.DataFrame:
    found = _polychorics(responses, guess)
    items = list(found.responses.items)
    table = pd.DataFrame(found.smoothed() if smooth else found.matrix, items, items)
    table.attrs["notes"] = found.notes()
    if table.attrs["notes"]:
        warnings.warn(" ".join(table.attrs["notes"]), stacklevel=3)
    return table


def _factoring(data: Any, guess: Any, weights: Any) -> Factoring:
    return Factoring(_polychorics(screen(_responses(data, weights)), guess))


def factor_analysis(
    data: Any, n_dims: int = 1, method: str = "minres", guessing: Any = 0, *, weights: Any = None
) -> FactorAnalysis:
    """Limited-information factor analysis by ``"minres"``, ``"wls"``, ``"wlsmv"`` or ``"noharm"``."""
    with quiet_blas():
        return _factoring(data, guessing, weights).fit(method, n_dims)


def parallel_analysis(
    data: Any, guessing: Any = 0, sequential: bool = False, n_samples: int = 100, seed: int = 0, *, weights: Any = None
) -> parallel.ParallelAnalysis:
    """Polychoric eigenvalues against independent items' or, if `sequential`, against the k-factor fit's."""
    if n_samples < 1:
        raise DataError("n_samples must be at least 1.")
    with quiet_blas():
        return (parallel.sequential if sequential else parallel.plain)(
            _factoring(data, guessing, weights), n_samples, seed
        )


def split_sample(data: Any, parts: int = 5, seed: int = 0, **settings: Any) -> splitting.SplitSample:
    """Assess random parts of the sample, with `assess`'s `settings`, and report how they agree."""
    settings = {"check": False, "seed": seed} | settings
    return splitting.split_sample(
        _responses(data, settings.pop("weights", None)), parts, seed, lambda part: assess(part, **settings)
    )


def simulate(
    slopes: Any,
    intercepts: Any,
    n_persons: int,
    guessing: Any = 0,
    correlation: Any = None,
    link: str = "logit",
    seed: Any = 0,
    *,
    family: str = "logistic",
) -> pd.DataFrame:
    """Answers to compensatory items. `slopes` is items x dimensions, in the metric of `link`.

    `correlation` is one number or a matrix, which may be singular. `link` is ``"logit"`` or ``"probit"``.

    Examples
    --------
    >>> simulate([[1, 0], [0, 1], [1, 1]], 0, n_persons=100, correlation=0.5).shape
    (100, 3)
    """
    return simulate_answers(slopes, intercepts, n_persons, guessing, correlation, link, seed, family)


def study(
    design: Any,
    replications: int | None = None,
    out: FilePath | None = None,
    seed: int = 0,
    workers: int | None = None,
    client: Any = None,
    progress: bool | None = None,
) -> "Study":
    """Run a simulation study, or carry on with one that was stopped.

    Parameters
    ----------
    design
        ``"kao1"``, ``"kao2"``, ``"yeh"`` or another built-in name; or a table or CSV file with a row for each cell.
    replications
        For each cell; 25 by default.
    out
        The file of rows. Rows that it already has are not run again.
    client
        A Dask client, to use in place of `workers` local processes.
    """
    from mirtbayes.studies import designs, runner
    from mirtbayes.studies.summaries import Study

    name, cells, usual = designs.resolve(design)
    path = writable(out or f"{name}.rows.jsonl")
    return Study(
        name, runner.run(cells, usual if replications is None else replications, path, seed, workers, client, progress)
    )


def save(saved: Result | Fit, path: FilePath) -> Path:
    """Write a result or a fit as NetCDF, whole or not at all."""
    target = writable(path, saved.responses.sources)
    storage.save(saved, target)
    return target


def load(path: FilePath, family: Family | None = None, priors: Priors = None) -> Result | Fit:
    """Open what `save` wrote. No code is saved, so pass a `family` or `priors` of your own again."""
    found = storage.load(Path(path), family, priors)
    return found if isinstance(found, Fit) else Result(**vars(found))
