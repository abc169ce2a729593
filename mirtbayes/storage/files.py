"""Where each part lies in a saved file."""

from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from mirtbayes.data.errors import DataError
from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.inference.fit import Fit
from mirtbayes.runtime.files import replacing
from mirtbayes.storage import migration, schema
from mirtbayes.storage.assessment_schema import read_assessment, write_assessment
from mirtbayes.storage.facts import facts_of, group

FORMAT_VERSION = 2


def save(saved: Assessment | Fit, path: Path) -> Path:
    return _write(_as_tree(saved), path)


def save_without_persons(fit: Fit, path: Path) -> Path:
    """Only what is listed here is written, so nothing that a fit gains later can leak."""
    fit = replace(fit, groups={name: fit.groups[name] for name in ("posterior", "sample_stats") if name in fit.groups})
    own = {
        "responses": schema.write_totals(fit.responses),
        "model": schema.write_model(fit.spec),
        f"fits/{fit.n_dims}/estimate": schema.write_estimate(fit, is_chosen=True),
    }
    return _write(_tree({"posterior": fit.parameters.expand_dims(chain=[0], draw=[0])} | fit.groups, own), path)


def _write(tree: xr.DataTree, path: Path) -> Path:
    # HDF5 writes to memory and Python to the disk, because HDF5 doesn't survive a disk that fills up.
    # Nor does Python's garbage collector survive a view of that memory in an error's traceback, so it is copied.
    content = bytes(tree.to_netcdf(engine="h5netcdf"))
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
    assessment = read_assessment(own, {fit.n_dims: fit for fit in sorted(fits, key=lambda fit: fit.n_dims)})
    if "scoring" in own.children:
        vars(assessment)["major_fit"] = _read_scoring_fit(own["scoring"], assessment, family, priors)
    return assessment


def _read_scoring_fit(node: Any, assessment: Assessment, family: Any, priors: Mapping[str, Any] | None) -> Fit:
    responses, speededness = assessment.responses, assessment.speededness
    responses = speededness.as_scored(responses) if speededness else responses
    responses = responses.take(items=np.isin(responses.items, facts_of(node)["items"]))
    spec = schema.read_model(node["model"], responses, family, priors)
    # The scoring model may have our priors where the ladder has the user's.
    spec = replace(spec, priors={name: spec.priors[name] for name in facts_of(node["model"])["own_priors"]})
    return schema.read_fit(node, spec, node)


def _write_scoring_fit(assessment: Assessment) -> dict[str, xr.Dataset]:
    """The model of the advised scores, where it is none of the ladder's."""
    try:
        fit = assessment.major_fit
    except DataError:  # as for want of the user's priors; the rest is still worth saving
        return {}
    if fit.values is getattr(assessment.fits.get(fit.n_dims), "values", None):
        return {}
    return {
        "scoring": group({"items": fit.responses.items}),
        "scoring/model": schema.write_model(fit.spec),
        "scoring/estimate": schema.write_estimate(replace(fit, groups={}), is_chosen=False),
    }


def _as_tree(saved: Assessment | Fit) -> xr.DataTree:
    """The chosen fit's ArviZ groups are at the top, and all else under ``mirtbayes``."""
    if isinstance(saved, Fit):
        chosen, fits, own = saved, [saved], {}
    else:
        chosen, fits, own = saved.fit, list(saved.fits.values()), write_assessment(saved) | _write_scoring_fit(saved)
    own["responses"] = schema.write_responses(chosen.responses)
    own["model"] = schema.write_model(chosen.spec)
    for fit in fits:
        own[f"fits/{fit.n_dims}/estimate"] = schema.write_estimate(fit, is_chosen=fit is chosen)
        if fit is not chosen:
            own |= {f"fits/{fit.n_dims}/{name}": content for name, content in fit.groups.items()}
    return _tree({name: node.to_dataset() for name, node in chosen.idata.children.items()}, own)


def _tree(for_arviz: Mapping[str, xr.Dataset], own: Mapping[str, xr.Dataset]) -> xr.DataTree:
    root = xr.Dataset(attrs={"mirtbayes_format": FORMAT_VERSION, "mirtbayes_version": version("mirtbayes")})
    ours = {f"mirtbayes/{name}": content for name, content in own.items()}
    return xr.DataTree.from_dict({"/": root, **for_arviz, **ours})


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
