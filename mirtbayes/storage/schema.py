"""Every stored field of the responses, the model and a fit. The names in quotes are the format's, and never change."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mirtbayes.data.background import Background, Term
from mirtbayes.data.errors import DataError
from mirtbayes.data.responses import Finding, Responses
from mirtbayes.data.tokens import label
from mirtbayes.data.withheld import WithheldResponses
from mirtbayes.families.base import Family
from mirtbayes.families.builtin import Confirmatory, Logistic, PartialCredit, PartiallyCompensatory, Rasch, as_family
from mirtbayes.families.structure import Testlets
from mirtbayes.inference.fit import Fit
from mirtbayes.inference.model.guessing import Guessing
from mirtbayes.inference.model.specification import Specification
from mirtbayes.storage.facts import Facts, facts_of, group
from mirtbayes.storage.rubric_schema import read_reading, read_rubric, write_reading, write_rubric

_PLAIN_FAMILIES: dict[str, type[Family]] = {
    "logistic": Logistic,
    "partial_credit": PartialCredit,
    "rasch": Rasch,
    "partially_compensatory": PartiallyCompensatory,
}


def _write_test(responses: Responses) -> Facts:
    """All that tells nothing of any person."""
    return {
        "items": responses.items,
        "scales": responses.scales,
        "columns": responses.columns,
        "n_options": responses.n_options,
        "item_info": _write_item_info(responses.item_info),
        "background": responses.background and _write_background(responses.background),
        "rubric": responses.rubric and write_rubric(responses.rubric),
        "weight_kind": responses.weight_kind,
    }


def _read_test(facts: Facts) -> dict[str, Any]:
    return {
        "items": tuple(facts["items"]),
        "scales": tuple(tuple(scale) for scale in facts["scales"]),
        "columns": tuple(facts["columns"]),
        "n_options": None if facts["n_options"] is None else tuple(facts["n_options"]),
        "item_info": _read_item_info(facts["item_info"]),
        "rubric": read_rubric(facts.get("rubric")),
        "weight_kind": facts["weight_kind"],
    }


def write_totals(responses: Responses) -> xr.Dataset:
    """In place of the responses. Findings, and choices such as `where`, may name persons, so they are left out too."""
    totals = {"n_persons": responses.n_persons, "size": responses.size}
    return group(_write_test(responses) | totals, {"answered": ("item", responses.answered)})


def write_responses(responses: Responses) -> xr.Dataset:
    facts = _write_test(responses) | {
        "reading": responses.reading and write_reading(responses.reading),
        "person_label_names": list(responses.persons.names),
        "findings": [
            {"kind": finding.kind, "subject": finding.subject, "message": finding.message}
            for finding in responses.findings
        ],
    }
    arrays = {"answers": (("person", "item"), responses.values), "weights": (("person",), responses.weights)}
    for level in range(responses.persons.nlevels):
        arrays[f"person_label_{level}"] = ("person",), _storable(responses.persons.get_level_values(level))
    if responses.background:
        arrays["group"] = ("person",), responses.background.group
        arrays["covariates"] = ("person", "term"), responses.background.covariates
    return group(facts, arrays)


def read_responses(node: Any) -> Responses:
    facts = facts_of(node)
    background = _read_background(facts.get("background"), node)
    if "answers" not in node:
        totals = facts["n_persons"], facts["size"], node["answered"].values
        return WithheldResponses(*totals, background=background, **_read_test(facts))
    labels = [
        pd.Index(node[f"person_label_{level}"].values, name=name)
        for level, name in enumerate(facts["person_label_names"])
    ]
    return Responses(
        values=np.ascontiguousarray(node["answers"].values),
        persons=labels[0] if len(labels) == 1 else pd.MultiIndex.from_arrays(labels),
        weights=node["weights"].values,
        findings=tuple(Finding(found["kind"], found["subject"], found["message"]) for found in facts["findings"]),
        background=background,
        reading=read_reading(facts.get("reading")),
        **_read_test(facts),
    )


def _write_background(background: Background) -> Facts:
    return {
        "group_column": background.group_column,
        "group_names": background.group_names,
        "terms": [{"column": term.column, "level": term.level, "origin": term.origin} for term in background.terms],
        "booklets": background.booklets,
    }


def _read_background(facts: Facts | None, node: Any) -> Background | None:
    if facts is None:
        return None
    booklets, has_persons = facts.get("booklets"), "group" in node
    return Background(
        group=node["group"].values if has_persons else np.empty(0, int),
        group_names=tuple(facts["group_names"]),
        group_column=facts["group_column"],
        covariates=np.ascontiguousarray(node["covariates"]) if has_persons else np.empty((0, len(facts["terms"]))),
        terms=tuple(Term(term["column"], term["level"], term["origin"]) for term in facts["terms"]),
        booklets=booklets and {name: tuple(items) for name, items in booklets.items()},
    )


def _storable(labels: pd.Index) -> np.ndarray:
    """Numbers and dates stay as they are. NetCDF holds any other label as its text."""
    if isinstance(labels.dtype, np.dtype) and labels.dtype.kind in "iufM":
        return labels.to_numpy()
    return np.array([person if isinstance(person, str) else label(person) for person in labels], str)


def _write_item_info(info: pd.DataFrame | None) -> Facts | None:
    if info is None:
        return None
    columns = {name: [None if pd.isna(text) else text for text in info[name]] for name in info.columns}
    return {"items": list(info.index), "columns": columns}


def _read_item_info(facts: Facts | None) -> pd.DataFrame | None:
    if facts is None:
        return None
    return pd.DataFrame(facts["columns"], pd.Index(facts["items"], name="item"), dtype="str")


def write_model(spec: Specification) -> xr.Dataset:
    facts = {
        "family": _write_family(spec.family),
        "own_priors": list(spec.priors),
        "testlets": [{"name": name, "items": items} for name, items in spec.testlets.members.items()],
    }
    arrays = {
        "guessing": ("item", spec.guessing.values),
        "guessing_is_estimated": ("item", spec.guessing.estimated.astype(np.int8)),
    }
    return group(facts, arrays)


def read_model(node: Any, responses: Responses, family: Any, priors: Mapping[str, Any] | None) -> Specification:
    """`family` and `priors` are the user's own, given again because code is never saved."""
    facts = facts_of(node)
    return Specification(
        responses=responses,
        family=_read_family(facts["family"], responses, family).for_items(responses.items, responses.columns),
        # What needs a prior that wasn't passed again must fail, not use the default.
        priors=dict.fromkeys(facts["own_priors"]) | dict(priors or {}),
        guessing=Guessing(node["guessing"].values, node["guessing_is_estimated"].values.astype(bool)),
        testlets=Testlets.among(responses.items, {testlet["name"]: testlet["items"] for testlet in facts["testlets"]}),
    )


def _write_family(family: Family) -> Facts:
    if type(family) is Confirmatory:
        return {
            "kind": "confirmatory",
            "factors": family.factors,
            "pattern": family.free,
            "correlated": family.correlated,
        }
    for kind, built_in in _PLAIN_FAMILIES.items():
        if type(family) is built_in:
            return {"kind": kind}
    return {"kind": "own", "name": family.name}


def _read_family(facts: Facts, responses: Responses, given: Any) -> Family:
    if facts["kind"] == "confirmatory":
        pattern = pd.DataFrame(facts["pattern"], list(responses.items), facts["factors"])
        return Confirmatory(pattern, facts["correlated"])
    if facts["kind"] != "own":
        return _PLAIN_FAMILIES[facts["kind"]]()
    if given is None or as_family(given).name != facts["name"]:
        raise DataError(f"This was fitted with your own family. Pass it: mb.load(path, family={facts['name']}()).")
    return as_family(given)


def write_estimate(fit: Fit, is_chosen: bool) -> xr.Dataset:
    facts = {
        "n_dims": fit.n_dims,
        "method": fit.method,
        "parameter_dims": fit.dims,
        "loglik": fit.loglik,
        "n_params": fit.n_params,
        "integration_error": fit.integration_error,
        "integration_level": fit.level,
        "problems": fit.problems,
        "prior_fixes_axes": fit.prior_fixes_axes,
        "groups": list(fit.groups),
        "is_chosen": is_chosen,
    }
    return group(facts, fit.parameters)


def read_fit(node: Any, spec: Specification, root: xr.DataTree) -> Fit:
    """The chosen fit's ArviZ groups are at the file's `root`, and another's beside its estimate."""
    estimate = node["estimate"]
    facts = facts_of(estimate)
    holder = root if facts["is_chosen"] else node
    return Fit(
        spec=spec,
        n_dims=facts["n_dims"],
        method=facts["method"],
        values={name: estimate[name].values for name in facts["parameter_dims"]},
        dims={name: tuple(dims) for name, dims in facts["parameter_dims"].items()},
        loglik=facts["loglik"],
        n_params=facts["n_params"],
        integration_error=facts["integration_error"],
        level=facts["integration_level"],
        problems=tuple(facts["problems"]),
        groups={name: holder[name].to_dataset() for name in facts["groups"]},
        prior_fixes_axes=facts.get("prior_fixes_axes", False),
    )
