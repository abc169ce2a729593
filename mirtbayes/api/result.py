"""What `assess` returns."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd
import xarray as xr

from mirtbayes import storage
from mirtbayes.api.arguments import Data, FilePath
from mirtbayes.api.fitted import Fit
from mirtbayes.data.door import public
from mirtbayes.data.outputs import writable
from mirtbayes.dimensionality import indices, summary, verdict
from mirtbayes.fit_statistics import Goodness
from mirtbayes.runtime.progress import showing


@dataclass(frozen=True, eq=False, repr=False)
class Result(indices.IndexedAssessment):
    """What `assess` found. Printing it gives the verdict, the ladder and what to do next.

    Attributes
    ----------
    n_dims, n_major, capped
        The broad dimensions beyond chance, the scores worth reporting, and whether `n_dims` is a lower limit.
    advice
        Each score's items and reliability, any reversed items, and how a blueprint fares.
    speededness
        The ``share`` of persons who didn't finish, or None if there is no sign of that.
    table, fits, checks
        The evidence, the `Fit` and any predictive check, by number of dimensions.
    """

    fits: dict[int, Fit]  # type: ignore[assignment]

    def __post_init__(self) -> None:
        object.__setattr__(self, "fits", {n_dims: Fit.of(fit) for n_dims, fit in self.fits.items()})

    @property
    def fit(self) -> Fit:
        """The model with `n_dims` dimensions."""
        return Fit.of(super().fit)

    @cached_property
    @public
    def major_fit(self) -> Fit:
        """The model with a dimension for each score to report."""
        return Fit.of(super().major_fit)

    @property
    def goodness(self) -> Goodness:
        """Of `fit`."""
        return self.fit.goodness

    @property
    def item_fit(self) -> pd.DataFrame:
        """Of `fit`."""
        return self.fit.item_fit

    @property
    def verdict(self) -> str:
        """The finding and the advice, in words."""
        return f"{verdict.headline(self)} {verdict.advice(self)}"

    @public
    def scores(self, *, data: Data | None = None, progress: bool | None = None) -> xr.Dataset:
        """Each person's scores, those that the verdict advises.

        Parameters
        ----------
        data
            New persons, as for `Fit.scores`.
        progress
            As for `assess`.

        Returns
        -------
        xarray.Dataset
            As from `Fit.scores`, for `major_fit`.
        """
        with showing("Scoring", progress):
            return self.major_fit.scores(data=data)

    @public
    def report(self, path: FilePath, *, progress: bool | None = None) -> Path:
        """Write one self-contained HTML page.

        Parameters
        ----------
        path
            The file to write.
        progress
            As for `assess`.

        Returns
        -------
        pathlib.Path
            The file written.
        """
        from mirtbayes.report import page

        with showing("Writing the report", progress):
            return page.write(self, writable(path, self.responses.sources))

    @public
    def write_scores(self, path: FilePath, *, data: Data | None = None, progress: bool | None = None) -> Path:
        """Write each person's scores, those that the verdict advises, as CSV.

        Parameters
        ----------
        path
            The file to write.
        data
            New persons, as for `scores`.
        progress
            As for `assess`.

        Returns
        -------
        pathlib.Path
            The file written.
        """
        with showing("Writing the scores", progress):
            return self.major_fit.write_scores(path, data=data)

    @public
    def write_parameters(
        self, path: FilePath, *, standard_errors: bool | None = None, progress: bool | None = None
    ) -> Path:
        """Write each item's parameters in the model of the advised scores as CSV.

        Parameters
        ----------
        path
            The file to write.
        standard_errors
            A MAP gets them from Laplace. By default they are left out where that would take minutes.
        progress
            As for `assess`.

        Returns
        -------
        pathlib.Path
            The file written.
        """
        with showing("Writing the parameters", progress):
            return self.major_fit.write_parameters(path, standard_errors=standard_errors)

    @public
    def save(self, path: FilePath, *, answers: bool = True) -> Path:
        """Write a NetCDF file that `load` and ArviZ open, whole or not at all.

        Parameters
        ----------
        path
            The file to write.
        answers
            False leaves out all that tells of any person, so that the file can be shared. It then holds only
            `major_fit`, which scores new persons.

        Returns
        -------
        pathlib.Path
            The file written.
        """
        if not answers:
            return self.major_fit.save(path, answers=False)
        return storage.save(self, writable(path, self.responses.sources))

    def __repr__(self) -> str:
        writing = "report(path) writes the full report, and write_scores(path) the scores."
        return f"{summary.as_text(self)}\n\n{summary.what_next(self, [writing])}"

    def _repr_html_(self) -> str:
        from mirtbayes.report import page

        return page.summary(self)
