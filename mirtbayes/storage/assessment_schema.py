"""Every stored field of an assessment. The names in quotes are the format's, and never change."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.dimensionality.checks import PredictiveCheck
from mirtbayes.dimensionality.climb import Test
from mirtbayes.dimensionality.scores.advice import Blueprint, ScoreAdvice, subscore_frame
from mirtbayes.dimensionality.settings import Settings
from mirtbayes.dimensionality.speededness import Speededness
from mirtbayes.inference.fit import Fit
from mirtbayes.storage.facts import Facts, facts_of, group

_SUBSCORE_FIELDS = ["n_items", "reliability", "added_value", "report"]
_CHECK_ARRAYS = ["realized", "replicated", "pair_p_value", "pair_q3", "pair_z", "observed_scores", "replicated_scores"]


def write_assessment(assessment: Assessment) -> dict[str, xr.Dataset]:
    """Groups by their paths below ``mirtbayes``."""
    facts = {
        "n_dims": assessment.n_dims,
        "n_major": assessment.n_major,
        "score_rule": assessment.advice.rule,
        "advice": _write_advice(assessment.advice),
        "declared_testlets": list(assessment.declared_testlets),
        "ending": assessment.ending,
        "guessing_gain": assessment.guessing_gain,
        "versions": assessment.versions,
        "settings": _write_settings(assessment.settings),
        "tests": [_write_test(n_dims, test) for n_dims, test in assessment.tests.items()],
        "checks": list(assessment.checks),
    }
    checks = {f"checks/{n_dims}": check.data[_CHECK_ARRAYS] for n_dims, check in assessment.checks.items()}
    groups = {"assessment": group(facts), **checks}
    if speededness := assessment.speededness:
        figures = {"share": speededness.share, "mean_unreached": speededness.mean_unreached}
        groups["speededness"] = group(figures, {"unreached": (("person", "item"), speededness.unreached.view(np.int8))})
    return groups


def read_assessment(node: Any, fits: dict[int, Fit]) -> Assessment:
    """`node` is the group ``mirtbayes``."""
    facts = facts_of(node["assessment"])
    return Assessment(
        settings=_read_settings(facts["settings"]),
        n_dims=facts["n_dims"],
        ending=facts["ending"],
        fits=fits,
        tests={test["n_dims"]: _read_test(test) for test in facts["tests"]},
        checks={n_dims: PredictiveCheck(node[f"checks/{n_dims}"].to_dataset()) for n_dims in facts["checks"]},
        guessing_gain=facts["guessing_gain"],
        versions=facts["versions"],
        advice=_read_advice(facts["advice"], facts["n_major"], facts["score_rule"]),
        declared_testlets=tuple(facts["declared_testlets"]),
        speededness=_read_speededness(node["speededness"]) if "speededness" in node.children else None,
    )


def _read_speededness(node: Any) -> Speededness:
    facts = facts_of(node)
    return Speededness(facts["share"], facts["mean_unreached"], node["unreached"].values.astype(bool))


def _write_advice(advice: ScoreAdvice) -> Facts | None:
    """None where no score was judged: for independent items, and in what 0.1.0 saved."""
    if not advice.scores:
        return None
    blueprint = advice.blueprint
    return {
        "scores": [
            {"name": name, "items": items, "reliability": advice.reliabilities[name]}
            for name, items in advice.scores.items()
        ],
        "subscores": advice.subscores[_SUBSCORE_FIELDS].reset_index(names="part").to_dict("records"),
        "reliability": advice.reliability,
        "reliability_ignoring_testlets": advice.reliability_ignoring_testlets,
        "omega_h": advice.omega_h,
        "ecv": advice.ecv,
        "reversed_items": advice.reversed_items,
        "minor_dimensions": advice.minor,
        "close_call": advice.close_call,
        "follows_rotation": advice.follows_rotation,
        "blueprint": blueprint
        and {
            "subscales": [{"name": name, "items": items} for name, items in blueprint.items.items()],
            "correlations": blueprint.correlations.to_numpy().tolist(),
            "agreement": None if np.isnan(blueprint.agreement) else blueprint.agreement,
            "is_advised": blueprint.is_advised,
        },
    }


def _read_advice(facts: Facts | None, n_scores: int, rule: str) -> ScoreAdvice:
    if facts is None:
        return ScoreAdvice(n_scores, rule=rule)
    return ScoreAdvice(
        n_scores=n_scores,
        scores={score["name"]: tuple(score["items"]) for score in facts["scores"]},
        reliabilities={score["name"]: score["reliability"] for score in facts["scores"]},
        subscores=subscore_frame({row["part"]: [row[name] for name in _SUBSCORE_FIELDS] for row in facts["subscores"]}),
        reliability=facts["reliability"],
        reliability_ignoring_testlets=facts["reliability_ignoring_testlets"],
        omega_h=facts["omega_h"],
        ecv=facts["ecv"],
        reversed_items=tuple(facts["reversed_items"]),
        minor=tuple(map(tuple, facts["minor_dimensions"])),
        close_call=facts["close_call"],
        blueprint=facts["blueprint"] and _read_blueprint(facts["blueprint"]),
        follows_rotation=facts["follows_rotation"],
        rule=rule,
    )


def _read_blueprint(facts: Facts) -> Blueprint:
    items = {subscale["name"]: tuple(subscale["items"]) for subscale in facts["subscales"]}
    agreement = np.nan if facts["agreement"] is None else facts["agreement"]
    return Blueprint(
        items, pd.DataFrame(facts["correlations"], list(items), list(items)), agreement, facts["is_advised"]
    )


def _write_settings(settings: Settings) -> Facts:
    return {
        "max_dims": settings.max_dims,
        "method": settings.method,
        "bound": settings.bound,
        "alpha": settings.alpha,
        "seed": settings.seed,
        "check": settings.check,
        "find_testlets": settings.find_testlets,
    }


def _read_settings(facts: Facts) -> Settings:
    return Settings(
        max_dims=facts["max_dims"],
        method=facts["method"],
        bound=facts["bound"],
        alpha=facts["alpha"],
        seed=facts["seed"],
        check=facts["check"],
        find_testlets=facts["find_testlets"],
    )


def _write_test(n_dims: int, test: Test) -> Facts:
    return {
        "n_dims": n_dims,
        "g2_diff": test.g2_diff,
        "g2_cut": test.g2_cut,
        "rlr": test.rlr,
        "rlr_bound": test.rlr_bound,
        "bound": test.bound,
        "replicates": test.replicates,
        "g2_diff_reshaped": None if np.isnan(test.g2_diff_reshaped) else test.g2_diff_reshaped,
    }


def _read_test(facts: Facts) -> Test:
    return Test(
        g2_diff=facts["g2_diff"],
        g2_cut=facts["g2_cut"],
        rlr=facts["rlr"],
        rlr_bound=facts["rlr_bound"],
        bound=facts["bound"],
        replicates=facts["replicates"],
        g2_diff_reshaped=np.nan if facts["g2_diff_reshaped"] is None else facts["g2_diff_reshaped"],
    )
