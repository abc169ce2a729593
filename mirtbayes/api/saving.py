"""Results and fits to files, and back."""

from dataclasses import fields
from pathlib import Path

from mirtbayes import storage
from mirtbayes.api.arguments import FamilyChoice, FilePath, Priors
from mirtbayes.api.fitted import Fit
from mirtbayes.api.result import Result
from mirtbayes.data.door import public
from mirtbayes.data.errors import DataError
from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.families.builtin import as_family


@public
def save(saved: Result | Fit, path: FilePath, *, answers: bool = True) -> Path:
    """Write a result or a fit as NetCDF, whole or not at all.

    Parameters
    ----------
    saved
        From `assess` or `fit`.
    path
        The file to write. `load` and ArviZ open it.
    answers
        False leaves out the answers, the person labels and all else that tells of any person. Of a result it saves
        only ``major_fit``.

    Returns
    -------
    pathlib.Path
        The file written.
    """
    if not isinstance(saved, Result | Fit):
        raise DataError(f"save takes a result from mb.assess or a fit from mb.fit, not {type(saved).__name__}.")
    return saved.save(path, answers=answers)


@public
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
    family = None if family is None else as_family(family)
    found = storage.load(Path(path).expanduser(), family, priors)
    if not isinstance(found, Assessment):
        return Fit.of(found)
    result = Result(**{field.name: getattr(found, field.name) for field in fields(found)})
    if "major_fit" in vars(found):  # saved, so that it needn't be fitted again
        vars(result)["major_fit"] = Fit.of(found.major_fit)
    return result
