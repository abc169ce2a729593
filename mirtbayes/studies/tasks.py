"""What one replication measures."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from mirtbayes.classical.solution import Solution
from mirtbayes.data.responses import Responses
from mirtbayes.data.screening import screen, without_blank_sheets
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
from mirtbayes.studies.advice import advice_outcomes
from mirtbayes.studies.cell import Cell
from mirtbayes.studies.cutting import cut_at_medians, score_reliability
from mirtbayes.studies.samples import Sample, draw_sample

YEH_INDICES = {
    "variance": "Proportion of variance",
    "parallel": "Parallel analysis",
    "rmsr": "RMSR reduction",
    "chisq": "G² difference",
}


def perform(cell: Cell, rng: np.random.Generator) -> dict[str, Any]:
    sample = draw_sample(cell, rng)
    if cell.task == "null":
        return _null_gain(_specified(cell, sample, sample.responses), cell.true_dims)
    spec = _specified(cell, sample, without_blank_sheets(sample.responses))
    seed = int(rng.integers(2**31))
    settings = Settings(alpha=cell.alpha, seed=seed, check=False, find_testlets=cell.model_testlets != "none")
    automatic = cell.model_guessing == "auto"
    if cell.task == "agreement":
        by_regression = assess(spec, automatic, replace(settings, bound="regression"))
        by_bootstrap = assess(spec, automatic, replace(settings, bound="bootstrap"))
        found = {"found_by_regression": by_regression.n_dims, "found_by_bootstrap": by_bootstrap.n_dims}
        return found | _verdict(by_regression, cell)
    result = assess(spec, automatic, settings)
    if cell.task == "advice":
        return advice_outcomes(cell, sample.items, spec, result)
    row = _verdict(result, cell)
    if cell.task == "cutting":
        after_cutting = assess(_specified(cell, sample, cut_at_medians(spec.responses)), automatic, settings)
        row |= {
            "found_cut": after_cutting.n_dims,
            "reliability": score_reliability(result, sample.abilities, cell.true_dims),
            "reliability_cut": score_reliability(after_cutting, sample.abilities, cell.true_dims),
        }
    if cell.task == "indices":
        kept = [sample.responses.items.index(item) for item in spec.responses.items]
        true, metric = sample.items.curves, NORMAL_METRIC if cell.link == "logit" else 1
        row |= _yeh_outcomes(result, cell.true_dims, true.slopes[kept] / metric, true.intercepts[kept] / metric)
    return row


def _specified(cell: Cell, sample: Sample, responses: Responses) -> Specification:
    guessing: Any = cell.model_guessing if cell.model_guessing.isalpha() else float(cell.model_guessing)
    declared = sample.items.testlets if cell.model_testlets == "declared" else {}
    return specify(screen(responses), guessing, cell.family, testlets=declared)


def _null_gain(spec: Specification, n_dims: int) -> dict[str, Any]:
    ladder = Ladder(spec)
    margin = 2 * np.sqrt(spec.responses.n_items)  # which allows an error of a third of the null's SD between rules
    null, wider = ladder.mode(n_dims, margin), ladder.mode(n_dims + 1, margin)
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
    row["reshaped_away"] = any(test.is_curve_shape for test in result.tests.values())
    if cell.true_dims <= len(fits) and result.responses.cells.all_binary:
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
        if true_dims == slopes.shape[1] and result.responses.cells.all_binary:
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
