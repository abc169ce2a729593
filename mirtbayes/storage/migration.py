"""Older formats, brought up to date tree by tree. Nothing here may depend on today's classes or rules."""

from typing import Any

import numpy as np
import xarray as xr

from mirtbayes.storage.facts import Facts, facts_of, group

_FAMILY_KINDS = {"Logistic": "logistic", "Rasch": "rasch", "PartiallyCompensatory": "partially_compensatory"}
_MINOR_RLR = 0.95


def from_format_1(tree: xr.DataTree) -> xr.DataTree:
    """Format 2 of what release 0.1.0 wrote."""
    groups = tree.to_dict()
    data = groups.pop("/mirtbayes/data")
    unit = _weights_unit(data)
    data = data.assign(weights=data["weights"] / unit)
    groups["/"] = groups["/"].assign_attrs(mirtbayes_format=2)
    groups["/mirtbayes/responses"] = _responses(data)
    groups["/mirtbayes/model"] = _model(data)
    for n_dims in tree["mirtbayes/fits"].children:
        path = f"/mirtbayes/fits/{n_dims}/estimate"
        groups[path] = _estimate(groups[path], unit)
    if "/mirtbayes/assessment" in groups:
        groups["/mirtbayes/assessment"] = _assessment(groups["/mirtbayes/assessment"])
    return xr.DataTree.from_dict(groups)


def _weights_unit(data: xr.Dataset) -> float:
    """Format 1 could hold sampling weights as they were given. Over this, they sum to Kish's effective size."""
    weights = data["weights"].to_numpy()
    return float(weights @ weights / weights.sum()) if facts_of(data)["weight_kind"] == "sampling" else 1.0


def _responses(data: xr.Dataset) -> xr.Dataset:
    old = facts_of(data)
    facts = {
        "items": old["items"],
        "scales": [[0, 1]] * len(old["items"]),
        "columns": old["columns"],
        "n_options": old["n_options"],
        "item_info": None,
        "background": None,
        "reading": None,
        "rubric": None,
        "person_label_names": [old["person_name"]],
        "weight_kind": old["weight_kind"],
        "findings": [dict(zip(("kind", "subject", "message"), finding)) for finding in old["findings"]],
    }
    return group(facts, {"answers": data["answers"], "weights": data["weights"], "person_label_0": data["labels"]})


def _model(data: xr.Dataset) -> xr.Dataset:
    old = facts_of(data)
    facts = {"family": _family(old["family"], old["family_state"]), "own_priors": old["priors"], "testlets": []}
    is_estimated = np.full(len(old["items"]), old["estimates_guessing"], np.int8)
    return group(facts, {"guessing": data["guessing"], "guessing_is_estimated": ("item", is_estimated)})


def _family(name: str, state: Any) -> Facts:
    if state is None:
        return {"kind": "own", "name": name}
    if name == "Confirmatory":
        return {
            "kind": "confirmatory",
            "factors": state["factors"],
            "pattern": state["free"],
            "correlated": state["correlated"],
        }
    return {"kind": _FAMILY_KINDS[name]}


def _estimate(estimate: xr.Dataset, weights_unit: float) -> xr.Dataset:
    renamed = {"dims": "parameter_dims", "level": "integration_level", "is_main": "is_chosen"}
    facts = {renamed.get(name, name): value for name, value in facts_of(estimate).items()}
    return group(facts | {"loglik": facts["loglik"] / weights_unit, "prior_fixes_axes": False}, estimate)


def _assessment(assessment: xr.Dataset) -> xr.Dataset:
    facts = facts_of(assessment)
    tests = [{"n_dims": int(n_dims)} | test for n_dims, test in facts["tests"].items()]
    n_major = min(facts["n_dims"], 1) + sum(_admits_a_major_dimension(test) for test in tests)
    for test in tests:
        if np.isnan(test["g2_diff_reshaped"]):
            test["g2_diff_reshaped"] = None
    facts["settings"]["find_testlets"] = False
    added: Facts = {"n_major": n_major, "score_rule": "rlr", "advice": None, "declared_testlets": []}
    return group(facts | {"tests": tests} | added)


def _admits_a_major_dimension(test: Facts) -> bool:
    """The rule of 0.1.0, which stored no count of its own."""
    is_rejected = test["g2_diff"] <= test["g2_cut"] or test["g2_diff_reshaped"] <= test["g2_cut"]
    return not is_rejected and test["rlr"] < _MINOR_RLR
