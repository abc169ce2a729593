"""What `fit` returns: the fitted model, with the files that can be written from it."""

from dataclasses import fields
from pathlib import Path
from typing import Self

from mirtbayes import storage
from mirtbayes.api.arguments import FilePath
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
