"""Results and fits to files, and back."""

from pathlib import Path

from mirtbayes import storage
from mirtbayes.api.arguments import FamilyChoice, FilePath, Priors
from mirtbayes.api.fitted import Fit
from mirtbayes.api.result import Result
from mirtbayes.data.errors import DataError
from mirtbayes.dimensionality.assessment import Assessment


def save(saved: Result | Fit, path: FilePath) -> Path:
    """Write a result or a fit as NetCDF, whole or not at all.

    Parameters
    ----------
    saved
        From `assess` or `fit`. Its answers and person labels are saved with it.
    path
        The file to write. `load` and ArviZ open it.

    Returns
    -------
    pathlib.Path
        The file written.
    """
    if not isinstance(saved, Result | Fit):
        raise DataError(f"save takes a result from mb.assess or a fit from mb.fit, not {type(saved).__name__}.")
    return saved.save(path)


def load(path: FilePath, family: FamilyChoice | None = None, priors: Priors = None) -> Result | Fit:
    """Open what `save` wrote, in this version or an earlier one.

    Parameters
    ----------
    path
        The file to read.
    family, priors
        No code is saved, so pass a family or priors of your own again.

    Returns
    -------
    Result or Fit
        Whichever was saved.
    """
    found = storage.load(Path(path).expanduser(), family, priors)
    return Result(**vars(found)) if isinstance(found, Assessment) else Fit.of(found)
