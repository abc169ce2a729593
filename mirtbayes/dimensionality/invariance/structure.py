"""Whether the groups have the same dimensions, when each is taken alone."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mirtbayes.classical.rotation import find_rotation, to_loadings
from mirtbayes.data.errors import DataError
from mirtbayes.data.screening import screen
from mirtbayes.dimensionality.assessment import assess
from mirtbayes.dimensionality.invariance.groups import Group
from mirtbayes.dimensionality.settings import Settings
from mirtbayes.families.builtin import Logistic, PartialCredit
from mirtbayes.families.curves import LinearCurves
from mirtbayes.inference.fit import Fit

FEWEST_PERSONS = 100  # for a group's own dimensions and loadings


def own_dimensions(groups: list[Group], settings: Settings | None) -> pd.DataFrame:
    """Without `settings`, the groups are only counted."""
    rows = [{"n_persons": group.responses.n_persons} | _assessed(group, settings) for group in groups]
    columns = {"n_persons": int, "n_dims": "Int64", "n_major": "Int64", "capped": bool, "note": str}
    return pd.DataFrame(rows, pd.Index([group.name for group in groups], name="group"), list(columns)).astype(columns)


def _assessed(group: Group, settings: Settings | None) -> dict[str, object]:
    if settings is None:
        return {"capped": False, "note": ""}
    if group.responses.size < FEWEST_PERSONS:
        return {"capped": False, "note": "too few persons to assess"}
    family = PartialCredit() if group.spec.family.form == "partial_credit" else Logistic()
    try:
        result = assess(replace(group.spec.on(screen(group.responses)), family=family), False, settings)
    except DataError as error:
        return {"capped": False, "note": str(error)}
    note = "too few persons to rule out another dimension" if result.blind_spot else ""
    return {"n_dims": result.n_dims, "n_major": result.n_major, "capped": result.capped, "note": note}


def congruence(groups: list[Group], own_fits: list[Fit], scalar: Fit) -> pd.DataFrame:
    """[group, factor]: Tucker's coefficient of a group's loadings with the mean of the other groups'."""
    target = _pattern(scalar, None)
    patterns = np.full((len(groups), *target.shape), np.nan)
    for pattern, group, fit in zip(patterns, groups, own_fits):
        if group.responses.size >= FEWEST_PERSONS:
            varies = group.responses.varies
            pattern[group.items[varies]] = _pattern(fit, target[group.items])[varies]
    present, patterns = ~np.isnan(patterns), np.nan_to_num(patterns)
    n_others = present.sum(axis=0) - present
    common = present & (n_others > 0)
    own, others = patterns * common, (patterns.sum(axis=0) - patterns) / np.maximum(n_others, 1) * common
    lengths = np.linalg.norm(own, axis=1) * np.linalg.norm(others, axis=1)
    return pd.DataFrame(
        (own * others).sum(axis=1) / np.where(lengths > 0, lengths, np.nan),
        pd.Index([group.name for group in groups], name="group"),
        pd.RangeIndex(1, scalar.n_dims + 1, name="factor"),
    )


def _pattern(fit: Fit, target: np.ndarray | None) -> np.ndarray:
    """Loadings [item, factor], turned obliquely as near to the target as they go. Without one, in promax axes."""
    curves = fit.curves.within_groups
    assert isinstance(curves, LinearCurves)
    loadings = to_loadings(curves.without_testlets().slopes)
    if target is None:
        return loadings @ np.linalg.inv(find_rotation(loadings, "promax"))
    return loadings @ np.linalg.lstsq(loadings, target)[0]
