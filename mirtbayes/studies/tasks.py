"""What one replication measures."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from mirtbayes.classical.solution import Solution
from mirtbayes.data.screening import screen
from mirtbayes.dimensionality import indices
from mirtbayes.dimensionality.assessment import Assessment, assess
from mirtbayes.dimensionality.conditions import conditions, kao_predictors
from mirtbayes.dimensionality.settings import Settings
from mirtbayes.dimensionality.statistics import independence_loglik, rlr
from mirtbayes.families.curves import NORMAL_METRIC
from mirtbayes.inference.fitting import map_fit
from mirtbayes.inference.mode.ladder import Ladder
from mirtbayes.inference.model.objective import linear_curves_at
from mirtbayes.inference.model.specification import Specification, specify
from mirtbayes.studies.cell import Cell
from mirtbayes.studies.samples import draw_sample

YEH_INDICES = {
    "variance": "Proportion of variance",
    "parallel": "Parallel analysis",
    "rmsr": "RMSR reduction",
    "chisq": "G² difference",
}


def perform(cell: Cell, rng: np.random.Generator) -> dict[str, Any]:
    sample = draw_sample(cell, rng)
    generated, slopes, intercepts = sample.responses, sample.items.curves.slopes, sample.items.curves.intercepts
    model = cell.model_guessing
    declared = sample.items.testlets if cell.model_testlets == "declared" else {}
    spec = specify(screen(generated), model if model.isalpha() else float(model), cell.family, testlets=declared)
    if cell.task == "null":
        return _null_gain(spec, cell.true_dims)
    settings = Settings(alpha=cell.alpha, seed=int(rng.integers(2**31)), check=False)
    if cell.task == "agreement":
        by_bound = {
            bound: assess(spec, model == "auto", replace(settings, bound=bound))
            for bound in ("regression", "bootstrap")
        }
        return {f"found_by_{bound}": result.n_dims for bound, result in by_bound.items()} | _verdict(
            by_bound["regression"], cell
        )
    result = assess(spec, model == "auto", settings)
    row = _verdict(result, cell)
    if cell.task == "indices":
        kept = [generated.items.index(item) for item in spec.responses.items]
        metric = NORMAL_METRIC if cell.link == "logit" else 1
        row |= _yeh_outcomes(result, cell.true_dims, slopes[kept] / metric, intercepts[kept] / metric)
    return row


def _null_gain(spec: Specification, n_dims: int) -> dict[str, Any]:
    ladder = Ladder(spec)
    null, wider = ladder.mode(n_dims), ladder.mode(n_dims + 1)
    return conditions(spec, linear_curves_at(spec, n_dims, null.values)) | {
        "g2_diff": 2 * (wider.loglik - null.loglik),
        "converged": null.converged and wider.converged,
    }


def _verdict(result: Assessment, cell: Cell) -> dict[str, Any]:
    ladder = Ladder(result.fit.spec)
    fits = [result.fits.get(k) or map_fit(ladder, k) for k in range(1, max(cell.fit_dims, *result.fits) + 1)]
    row = {
        "found": result.n_dims,
        "found_major": result.n_major,
        "found_guessing": result.guessing,
        "converged": all(fit.converged for fit in fits),
    }
    independence = independence_loglik(result.responses)
    for fit, wider in zip(fits, fits[1:]):
        gain = 2 * (wider.loglik - fit.loglik)
        row |= {f"rlr{fit.n_dims}": float(rlr(fit.loglik, gain, independence)), f"g2_diff{fit.n_dims}": gain}
    row |= {f"g2_cut{k}": test.g2_cut for k, test in result.tests.items()}
    row["reshaped_away"] = any(test.next_dim == "curve shape" for test in result.tests.values())
    if cell.true_dims <= len(fits):
        true = fits[cell.true_dims - 1]
        row |= kao_predictors(true.slopes.to_numpy(), true.intercepts.to_numpy()) | {
            "S": result.n_persons,
            "T": result.n_items,
        }
    return row


def _yeh_outcomes(result: Assessment, true_dims: int, slopes: np.ndarray, intercepts: np.ndarray) -> dict[str, Any]:
    sides = indices.Evidence(result, False), indices.Evidence(result, True)
    decisions = indices.decide(sides, YEH_INDICES.values())
    row: dict[str, Any] = {}
    for side, evidence in zip(("uncorrected", "corrected"), sides):
        row |= {f"{short}_{side}": int(decisions.loc[name, side]) for short, name in YEH_INDICES.items()}
        fit = evidence.fit(true_dims)
        row[f"converged_{side}"] = fit.converged and evidence.factoring.fit("minres", true_dims).converged
        if true_dims == slopes.shape[1]:
            row |= {
                f"{name}_{side}": value
                for name, value in _recovery(fit.rotate("promax", metric="normal"), slopes, intercepts).items()
            }
    return row


def _recovery(solution: Solution, slopes: np.ndarray, intercepts: np.ndarray) -> dict[str, float]:
    """Root mean squared differences, with the factors matched to the true ones."""
    found = solution.slopes.to_numpy()
    order = linear_sum_assignment(slopes.T @ found, maximize=True)[1]
    gaps = {"rmsd_slopes": found[:, order] - slopes, "rmsd_intercepts": solution.intercepts.to_numpy() - intercepts}
    return {name: float(np.sqrt(np.mean(gap**2))) for name, gap in gaps.items()}
