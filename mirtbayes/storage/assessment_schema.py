"""Every stored field of an assessment. The names in quotes are the format's, and never change."""

from typing import Any

import numpy as np
import xarray as xr

from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.dimensionality.checks import PredictiveCheck
from mirtbayes.dimensionality.climb import Test
from mirtbayes.dimensionality.settings import Settings
from mirtbayes.inference.fit import Fit
from mirtbayes.storage.facts import Facts, facts_of, group

_CHECK_ARRAYS = ["realized", "replicated", "pair_p_value", "pair_q3", "pair_z", "observed_scores", "replicated_scores"]


def write_assessment(assessment: Assessment) -> dict[str, xr.Dataset]:
    """Groups by their paths below ``mirtbayes``."""
    facts = {
        "n_dims": assessment.n_dims,
        "n_major": assessment.n_major,
        "score_rule": "rlr",
        "ending": assessment.ending,
        "guessing_gain": assessment.guessing_gain,
        "versions": assessment.versions,
        "settings": _write_settings(assessment.settings),
        "tests": [_write_test(n_dims, test) for n_dims, test in assessment.tests.items()],
        "checks": list(assessment.checks),
    }
    checks = {f"checks/{n_dims}": check.data[_CHECK_ARRAYS] for n_dims, check in assessment.checks.items()}
    return {"assessment": group(facts), **checks}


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
    )


def _write_settings(settings: Settings) -> Facts:
    return {
        "max_dims": settings.max_dims,
        "method": settings.method,
        "bound": settings.bound,
        "alpha": settings.alpha,
        "seed": settings.seed,
        "check": settings.check,
    }


def _read_settings(facts: Facts) -> Settings:
    return Settings(
        max_dims=facts["max_dims"],
        method=facts["method"],
        bound=facts["bound"],
        alpha=facts["alpha"],
        seed=facts["seed"],
        check=facts["check"],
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
