"""Ranking several fits to the same data."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mirtbayes.api.fitted import Fit
from mirtbayes.api.result import Result
from mirtbayes.data.door import public
from mirtbayes.data.errors import DataError
from mirtbayes.data.responses import Responses
from mirtbayes.dimensionality.fit_arguments import as_fit
from mirtbayes.runtime.progress import showing

type Fits = Mapping[Any, Fit | Result] | Iterable[Fit | Result] | Result


@public
def compare(fits: Fits, seed: int = 0, progress: bool | None = None) -> pd.DataFrame:
    """Rank fits to the same data by PSIS-LOO over persons.

    Parameters
    ----------
    fits
        Two or more, by any methods: a mapping by name, a list, or a result, whose ``fits`` are then ranked. Within a
        mapping or a list, a result stands for its ``fit``.
    seed, progress
        As for `Fit.loo`, which samples where a normal can't be corrected to the posterior.

    Returns
    -------
    pandas.DataFrame
        ArviZ's table of comparison, best first, with the source of each fit's draws in ``judged_by`` and the Monte
        Carlo error of its elpd in ``mc_error``. The fits of a list are named by their position and model.
    """
    import arviz_stats

    with showing("Comparing", progress):
        named = _by_name(fits)
        if len(named) < 2:
            raise DataError("compare takes two or more fits to the same persons and items.")
        first, *others = (fit.responses for fit in named.values())
        for other in others:
            _require_same_sample(first, other)
        loos = {name: fit.loo(seed) for name, fit in named.items()}
        table = arviz_stats.compare(loos, round_to="none")
        table["judged_by"] = [loos[name].judged_by for name in table.index]
        table["mc_error"] = [loos[name].mc_error for name in table.index]
        return table


def _by_name(fits: Fits) -> dict[Hashable, Fit]:
    if isinstance(fits, Result):
        fits = fits.fits
    if isinstance(fits, Mapping):
        return {name: Fit.of(as_fit(fit)) for name, fit in fits.items()}
    if isinstance(fits, str | pd.DataFrame) or not isinstance(fits, Iterable):
        raise DataError(f"compare takes a list of fits, a mapping of them or a result, not {type(fits).__name__}.")
    each = [Fit.of(as_fit(fit)) for fit in fits]
    return {f"{position}: {fit.description}": fit for position, fit in enumerate(each)}


def _require_same_sample(first: Responses, second: Responses) -> None:
    first.require_known_weights()
    second.require_known_weights()
    if first.items != second.items or not np.array_equal(first.values, second.values):
        raise DataError("compare takes two or more fits to the same persons and items.")
    if first.n_persons != second.n_persons or not np.allclose(first.weights, second.weights):
        raise DataError(
            "These fits weight the persons differently, so they can't be compared. Give all the same weights."
        )
