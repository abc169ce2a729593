"""Results and fits to files, and back."""

from pathlib import Path

from mirtbayes import storage
from mirtbayes.api.arguments import FamilyChoice, FilePath, Priors
from mirtbayes.api.result import Result
from mirtbayes.data.outputs import writable
from mirtbayes.inference.fit import Fit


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
    return storage.save(saved, writable(path, saved.responses.sources))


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
    return found if isinstance(found, Fit) else Result(**vars(found))
