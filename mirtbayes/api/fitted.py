"""What `fit` returns: the fitted model, with the files that can be written from it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd
import xarray as xr

from mirtbayes import fit_statistics, storage
from mirtbayes.api.arguments import Data, FilePath
from mirtbayes.classical.solution import Rotation, Solution
from mirtbayes.data.door import public
from mirtbayes.data.errors import DataError
from mirtbayes.data.new_persons import read_new_persons
from mirtbayes.data.outputs import writable
from mirtbayes.data.reading import Code, Covariates, Group, Names
from mirtbayes.data.responses import Responses
from mirtbayes.inference import fit as inference
from mirtbayes.runtime.progress import showing


class Fit(inference.Fit):
    __doc__ = inference.Fit.__doc__

    @classmethod
    def of(cls, fit: inference.Fit) -> Self:
        """The same fit, with the methods that need the layers above inference."""
        if isinstance(fit, cls):
            return fit
        return cls(**{field.name: getattr(fit, field.name) for field in fields(fit)})

    @cached_property
    @public
    def goodness(self) -> fit_statistics.Goodness:
        """M2 or C2, with RMSEA, SRMSR, CFI and TLI. What can't be had is NaN, and ``left_out`` says why."""
        return fit_statistics.goodness(self)

    @cached_property
    @public
    def item_fit(self) -> pd.DataFrame:
        """A row for each item: ``s_x2``, ``df``, ``p``, ``rmsea``, the misfit's size ``rmsd``, ``flag`` and ``note``.

        ``attrs["notes"]`` says how gaps, groups and weights were treated, and ``attrs["left_out"]`` why all is NaN.
        """
        return fit_statistics.item_fit(self)

    @public
    def information(
        self,
        factor: int | str = 1,
        abilities: Any = None,
        items: Sequence[str | int] | None = None,
        rotation: Rotation | Solution | None = None,
    ) -> xr.Dataset:
        """Fisher information and the standard error along one factor. The other abilities count as unknown.

        Parameters
        ----------
        factor
            Its number from 1, or its name.
        abilities
            The factor's levels. By default from -4 to 4.
        items
            Those of one form or booklet, by name or position. By default all.
        rotation
            As for `scores`.

        Returns
        -------
        xarray.Dataset
            ``information`` and ``se`` [ability] for someone who answers all of `items`; ``average_information`` and
            ``average_se``, in which an item counts by the share of persons who answered it; and ``item_information``
            [item, ability], of each item alone.
        """
        return fit_statistics.information(self, factor, abilities, items, rotation)

    @public
    def read_responses(
        self,
        source: Data,
        *,
        drop: Names | None = None,
        where: Mapping[str, Code | Iterable[Code]] | None = None,
        key_row: int | str | None = None,
        missing: Code | Iterable[Code] | None = None,
        omit: Code | Iterable[Code] | None = None,
        group: Group = None,
        covariates: Covariates = None,
        person: str | Sequence[str] | None = None,
        long: Sequence[str] | None = None,
        layout: Literal["fixed", "delimited"] | None = None,
        id_width: int | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
    ) -> Responses:
        """Read new persons' answers, and score them as this model's file was. `scores` takes the result as `data`.

        Parameters
        ----------
        source, drop, where, person, long, layout, id_width, sheet, encoding
            As for `mirtbayes.read_responses`.
        key_row
            A row to set aside, by its number or ID. The key is the model's.
        missing, omit
            Codes besides the model's.
        group
            A column, each person's group, or the one group that all are in. By default the model's column.
        covariates
            The values of those that the table lacks, by name.

        Returns
        -------
        Responses
            With the model's items and categories. Its ``findings`` name absent items and persons with no answer.
        """
        given = {name: value for name, value in locals().items() if name not in ("self", "source")}
        if isinstance(source, Responses):
            raise DataError("These responses are already read. Give them to scores(data=...), or give their file here.")
        return read_new_persons(source, self.responses, given)

    @public
    def report(self, path: FilePath, *, progress: bool | None = None) -> Path:
        """Write one self-contained HTML page on this model and its items.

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
        from mirtbayes.report import fit_page

        with showing("Writing the report", progress):
            return fit_page.write(self, writable(path, self.responses.sources))

    @public
    def write_scores(self, path: FilePath, *, data: Data | None = None, progress: bool | None = None) -> Path:
        """Write each person's `scores` and their posterior SDs as CSV.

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
        from mirtbayes.report import exports

        with showing("Writing the scores", progress):
            persons = self.persons_in(data)
            return exports.write_scores(self, persons, writable(path, [*self.responses.sources, *persons.sources]))

    @public
    def write_parameters(
        self, path: FilePath, *, standard_errors: bool | None = None, progress: bool | None = None
    ) -> Path:
        """Write the parameters and their standard errors as CSV, a row for each item, in the axes of `solution`.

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
        from mirtbayes.report import exports

        with showing("Writing the parameters", progress):
            return exports.write_parameters(self, writable(path, self.responses.sources), standard_errors)

    @public
    def save(self, path: FilePath, *, answers: bool = True) -> Path:
        """Write a NetCDF file that `load` and ArviZ open, whole or not at all.

        Parameters
        ----------
        path
            The file to write.
        answers
            False leaves out all that tells of any person, so that the file can be shared. It still scores new ones.

        Returns
        -------
        pathlib.Path
            The file written.
        """
        write = storage.save if answers and self.responses.has_answers else storage.save_without_persons
        return write(self, writable(path, self.responses.sources))
