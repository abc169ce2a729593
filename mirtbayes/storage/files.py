"""Where each part lies in a saved file."""

from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import xarray as xr

from mirtbayes.data.errors import DataError
from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.inference.fit import Fit
from mirtbayes.runtime.files import replacing
from mirtbayes.storage import migration, schema
from mirtbayes.storage.assessment_schema import read_assessment, write_assessment

FORMAT_VERSION = 2


def save(saved: Assessment | Fit, path: Path) -> Path:
    # HDF5 writes to memory and Python to the disk, because HDF5 doesn't survive a disk that fills up.
    content = _as_tree(saved).to_netcdf(engine="h5netcdf")
    with replacing(path) as temporary:
        temporary.write_bytes(content)
    return path


def load(path: Path, family: Any, priors: Mapping[str, Any] | None) -> Assessment | Fit:
    tree = _open(path)
    if tree.attrs["mirtbayes_format"] == 1:
        tree = migration.from_format_1(tree)
    own = tree["mirtbayes"]
    spec = schema.read_model(own["model"], schema.read_responses(own["responses"]), family, priors)
    fits = [schema.read_fit(node, spec, tree) for node in own["fits"].children.values()]
    if "assessment" not in own.children:
        return fits[0]
    return read_assessment(own, {fit.n_dims: fit for fit in sorted(fits, key=lambda fit: fit.n_dims)})


def _as_tree(saved: Assessment | Fit) -> xr.DataTree:
    """The chosen fit's ArviZ groups are at the top, and all else under ``mirtbayes``."""
    if isinstance(saved, Fit):
        chosen, fits, own = saved, [saved], {}
    else:
        chosen, fits, own = saved.fit, list(saved.fits.values()), write_assessment(saved)
    own["responses"] = schema.write_responses(chosen.responses)
    own["model"] = schema.write_model(chosen.spec)
    for fit in fits:
        own[f"fits/{fit.n_dims}/estimate"] = schema.write_estimate(fit, is_chosen=fit is chosen)
        if fit is not chosen:
            own |= {f"fits/{fit.n_dims}/{name}": group for name, group in fit.groups.items()}
    root = xr.Dataset(attrs={"mirtbayes_format": FORMAT_VERSION, "mirtbayes_version": version("mirtbayes")})
    for_arviz = {name: node.to_dataset() for name, node in chosen.idata.children.items()}
    return xr.DataTree.from_dict({"/": root} | for_arviz | {f"mirtbayes/{name}": group for name, group in own.items()})


def _open(path: Path) -> xr.DataTree:
    try:
        # By name, xarray would reuse a handle that is still open on a file since replaced.
        with path.open("rb") as file:
            tree = xr.load_datatree(file, engine="h5netcdf")
    except (OSError, ValueError) as error:
        raise DataError(f"{path} can't be opened as a saved result: {error}") from error
    if "mirtbayes_format" not in tree.attrs:
        raise DataError(f"{path} is a NetCDF file, but mirtbayes didn't save it.")
    if tree.attrs["mirtbayes_format"] > FORMAT_VERSION:
        raise DataError(
            f"{path} was saved by mirtbayes {tree.attrs['mirtbayes_version']}, in a newer format. Upgrade to open it."
        )
    return tree
