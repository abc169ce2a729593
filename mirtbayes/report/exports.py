"""Scores and item parameters as CSV that is safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd

from mirtbayes.inference.fit import Fit
from mirtbayes.runtime.files import replacing


def write_scores(fit: Fit, path: Path) -> Path:
    scores = fit.scores()
    columns = {
        f"{name}_{dim}": scores[name].sel(dim=dim).to_numpy()
        for name in ("score", "sd")
        for dim in scores["dim"].values
    }
    return _write(pd.DataFrame(columns, scores.indexes["person"]), path)


def write_parameters(fit: Fit, path: Path) -> Path:
    return _write(fit.solution().to_frame().assign(guessing=fit.guessing.to_numpy()), path)


def _write(table: pd.DataFrame, path: Path) -> Path:
    if table.index.dtype.kind not in "iu":
        # A spreadsheet would run these as formulas; after an apostrophe it shows them.
        table.index = table.index.astype(str).str.replace(r"^(\s*[=+\-@]|[\t\r])", r"'\1", regex=True)
    with replacing(path) as temporary:
        table.round(5).to_csv(temporary, encoding="utf-8-sig", compression=None)
    return path
