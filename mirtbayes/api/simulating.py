"""Simulated answers, and studies of many such samples."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mirtbayes.api.arguments import FilePath
from mirtbayes.data.door import public
from mirtbayes.data.outputs import writable
from mirtbayes.families.simulation import simulate_answers

if TYPE_CHECKING:
    from mirtbayes.studies.summaries import Study


@public
def simulate(
    slopes: ArrayLike,
    intercepts: ArrayLike,
    n_persons: int,
    guessing: ArrayLike = 0,
    correlation: ArrayLike | None = None,
    link: Literal["logit", "probit"] = "logit",
    seed: int | np.random.Generator = 0,
    *,
    family: Literal["logistic", "partial_credit"] = "logistic",
) -> pd.DataFrame:
    """Answers to compensatory items, from normal abilities.

    Parameters
    ----------
    slopes
        Items x dimensions, or one number an item, in the metric of `link`.
    intercepts
        For right-or-wrong items, one number or one each. For ordered items, items x steps as in ``fit.intercepts``,
        with NaN for the steps that an item lacks.
    n_persons
        How many rows to simulate.
    guessing
        One number for all the right-or-wrong items, or one for each item.
    correlation
        Of the abilities: one number, or a matrix, which may be singular. By default they are independent.
    link
        The logistic curve or the normal ogive.
    seed
        A whole number, or a NumPy generator.
    family
        For ordered items: ``"logistic"`` is the graded model, whose intercepts fall from step to step, and
        ``"partial_credit"`` the generalised partial credit model.

    Returns
    -------
    pandas.DataFrame
        Persons x items, scored from 0. Read ordered items with ``read_responses(table, ordered=True)``.

    Examples
    --------
    >>> simulate([[1, 0], [0, 1], [1, 1]], 0, n_persons=100, correlation=0.5).shape
    (100, 3)
    >>> simulate([1, 1], [[1, 0, -1], [0, np.nan, np.nan]], n_persons=100).max().tolist()
    [3, 1]
    """
    return simulate_answers(slopes, intercepts, n_persons, guessing, correlation, link, seed, family)


@public
def study(
    design: FilePath | pd.DataFrame,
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
    seed
        With the cell and the replication, it fixes each sample.
    workers
        Local processes; one a core by default.
    client
        A Dask client, to use in place of local processes.
    progress
        As for `assess`.

    Returns
    -------
    Study
        A row for each replication in ``rows``, and one for each cell in ``summary``.
    """
    from mirtbayes.studies import designs, runner
    from mirtbayes.studies.summaries import Study

    name, cells, usual = designs.resolve(design)
    path = writable(out or f"{name}.rows.jsonl")
    if replications is None:
        replications = usual
    return Study(name, runner.run(cells, replications, path, seed, workers, client, progress))
