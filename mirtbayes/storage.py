"""Results and fits as NetCDF. docs/formats.md describes the format."""

import json
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mirtbayes.data.errors import DataError
from mirtbayes.data.responses import RIGHT_OR_WRONG, Finding, Responses
from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.dimensionality.checks import PredictiveCheck
from mirtbayes.dimensionality.climb import Test
from mirtbayes.dimensionality.settings import Settings
from mirtbayes.families.base import Family
from mirtbayes.families.builtin import NAMED, Confirmatory, as_family
from mirtbayes.families.structure import Testlets
from mirtbayes.inference.fit import Fit
from mirtbayes.inference.model.guessing import Guessing
from mirtbayes.inference.model.specification import Specification
from mirtbayes.runtime.files import replacing

FORMAT_VERSION = 1
_BUILT_IN = {family.__name__: family for family in (*NAMED.values(), Confirmatory)}
_FIT_FACTS = ("n_dims", "method", "dims", "loglik", "n_params", "integration_error", "level", "problems")
_RESULT_FACTS = ("n_dims", "ending", "guessing_gain", "versions")


def _described(dataset: xr.Dataset, facts: dict[str, Any]) -> xr.Dataset:
    return dataset.assign_attrs(facts=json.dumps(facts, default=lambda number: number.item()))


def save(saved: Assessment | Fit, path: Path) -> Path:
    """The chosen fit's ArviZ groups are at the top, and all else under ``mirtbayes``."""
    main = saved if isinstance(saved, Fit) else saved.fit
    nodes = {name: node.to_dataset() for name, node in main.idata.children.items()}
    nodes["/"] = xr.Dataset(attrs={"mirtbayes_format": FORMAT_VERSION, "mirtbayes_version": version("mirtbayes")})
    nodes["mirtbayes/data"] = _data_node(main.spec)
    for k, fit in ({main.n_dims: main} if isinstance(saved, Fit) else saved.fits).items():
        facts = {name: getattr(fit, name) for name in _FIT_FACTS} | {"groups": list(fit.groups), "is_main": fit is main}
        nodes[f"mirtbayes/fits/{k}/estimate"] = _described(fit.parameters, facts)
        if fit is not main:
            nodes |= {f"mirtbayes/fits/{k}/{name}": group for name, group in fit.groups.items()}
    if isinstance(saved, Assessment):
        facts = {name: getattr(saved, name) for name in _RESULT_FACTS}
        facts |= {"settings": asdict(saved.settings), "tests": {k: asdict(test) for k, test in saved.tests.items()}}
        nodes["mirtbayes/assessment"] = _described(xr.Dataset(), facts | {"checks": list(saved.checks)})
        nodes |= {f"mirtbayes/checks/{k}": check.data for k, check in saved.checks.items()}
    with replacing(path) as temporary:
        xr.DataTree.from_dict(nodes).to_netcdf(temporary, engine="h5netcdf")
    return path


def _data_node(spec: Specification) -> xr.Dataset:
    responses, family = spec.responses, spec.family
    built_in = _BUILT_IN.get(family.name) is type(family)
    facts = {
        name: getattr(responses, name) for name in ("items", "columns", "weight_kind", "n_options", "findings")
    } | {
        "person_name": responses.persons.name,
        "estimates_guessing": spec.estimates_guessing,
        "family": family.name,
        "family_state": vars(family) if built_in else None,
        "priors": list(spec.priors),
    }
    arrays = {
        "answers": (("person", "item"), responses.values),
        "weights": ("person", responses.weights),
        "labels": ("person", responses.person_labels),
        "guessing": ("item", spec.guessing.values),
    }
    return _described(xr.Dataset(arrays), facts)


def load(path: Path, family: Any, priors: Any) -> Assessment | Fit:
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
    own = tree["mirtbayes"]
    spec = _read_spec(own["data"], family, priors)
    fits = {int(k): _read_fit(spec, node, tree) for k, node in own["fits"].children.items()}
    if "assessment" not in own.children:
        return fits.popitem()[1]
    facts = json.loads(own["assessment"].attrs["facts"])
    return Assessment(
        settings=Settings(**facts["settings"]),
        fits=dict(sorted(fits.items())),
        tests={int(k): Test(**test) for k, test in facts["tests"].items()},
        checks={k: PredictiveCheck(own[f"checks/{k}"].to_dataset()) for k in facts["checks"]},
        **{name: facts[name] for name in _RESULT_FACTS},
    )


def _read_spec(node: Any, family: Any, priors: Any) -> Specification:
    facts = json.loads(node.attrs["facts"])
    responses = Responses(
        np.ascontiguousarray(node["answers"].values),
        tuple(facts["items"]),
        (RIGHT_OR_WRONG,) * len(facts["items"]),
        pd.Index(node["labels"].values, name=facts["person_name"]),
        node["weights"].values,
        tuple(facts["columns"]),
        facts["weight_kind"],
        facts["n_options"] and tuple(facts["n_options"]),
        tuple(Finding(*finding) for finding in facts["findings"]),
    )
    if facts["family_state"] is not None:
        found: Family = object.__new__(_BUILT_IN[facts["family"]])
        vars(found).update(facts["family_state"])
    elif family is None or as_family(family).name != facts["family"]:
        raise DataError(f"This was fitted with your own family. Pass it: mb.load(path, family={facts['family']}()).")
    else:
        found = as_family(family).for_items(responses.items, responses.columns)
    # Code is never saved. What needs a prior that wasn't passed again must fail, not use the default.
    priors = dict.fromkeys(facts["priors"]) | dict(priors or {})
    guessing = Guessing(node["guessing"].values, np.full(responses.n_items, facts["estimates_guessing"]))
    return Specification(responses, found, priors, guessing, Testlets(responses.items))


def _read_fit(spec: Specification, node: Any, top: xr.DataTree) -> Fit:
    facts = json.loads(node["estimate"].attrs["facts"])
    holder = top if facts.pop("is_main") else node
    facts |= {
        "groups": {name: holder[name].to_dataset() for name in facts["groups"]},
        "dims": {name: tuple(dims) for name, dims in facts["dims"].items()},
        "problems": tuple(facts["problems"]),
    }
    return Fit(spec, values={name: node["estimate"][name].values for name in facts["dims"]}, **facts)
