"""What `fit` returns: the fitted model, with the files that can be written from it."""

from collections.abc import Sequence
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd
import xarray as xr

from mirtbayes import fit_statistics, storage
from mirtbayes.api.arguments import FilePath
from mirtbayes.classical.solution import Rotation, Solution
from mirtbayes.data.outputs import writable
from mirtbayes.inference import fit as inference


class Fit(inference.Fit):
    __doc__ = inference.Fit.__doc__

    @classmethod
    def of(cls, fit: inference.Fit) -> Self:
        """The same fit, with the methods that need the layers above inference."""
        if isinstance(fit, cls):
            return fit
        return cls(**{field.name: getattr(fit, field.name) for field in fields(fit)})

    @cached_property
    def goodness(self) -> fit_statistics.Goodness:
        """M2 or C2, with RMSEA, SRMSR, CFI and TLI. What can't be had is NaN, and ``left_out`` says why."""
        return fit_statistics.goodness(self)

    @cached_property
    def item_fit(self) -> pd.DataFrame:
        """A row for each item: ``s_x2``, ``df``, ``p``, ``rmsea``, the misfit's size ``rmsd``, ``flag`` and ``note``.

        ``attrs["notes"]`` says how gaps, groups and weights were treated, and ``attrs["left_out"]`` why all is NaN.
        """
        return fit_statistics.item_fit(self)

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

    def report(self, path: FilePath) -> Path:
        """Write one self-contained HTML page on this model and its items.

        Parameters
        ----------
        path
            The file to write.

        Returns
        -------
        pathlib.Path
            The file written.
        """
        from mirtbayes.report import fit_page

        return fit_page.write(self, writable(path, self.responses.sources))

    def write_scores(self, path: FilePath) -> Path:
        """Write each person's `scores` and their posterior SDs as CSV.

        Parameters
        ----------
        path
            The file to write.

        Returns
        -------
        pathlib.Path
            The file written.
        """
        from mirtbayes.report import exports

        return exports.write_scores(self, writable(path, self.responses.sources))

    def write_parameters(self, path: FilePath) -> Path:
        """Write each item's parameters as CSV, in the axes of `solution`.

        Parameters
        ----------
        path
            The file to write.

        Returns
        -------
        pathlib.Path
            The file written.
        """
        from mirtbayes.report import exports

        return exports.write_parameters(self, writable(path, self.responses.sources))

    def save(self, path: FilePath) -> Path:
        """Write a NetCDF file that `load` and ArviZ open, whole or not at all.

        Parameters
        ----------
        path
            The file to write.

        Returns
        -------
        pathlib.Path
            The file written.
        """
        return storage.save(self, writable(path, self.responses.sources))
