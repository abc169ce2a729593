"""Scores and item parameters as CSV that is safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd

from mirtbayes.data.spreadsheets import write_csv
from mirtbayes.inference.fit import Fit


def write_scores(fit: Fit, path: Path) -> Path:
    scores = fit.scores()
    columns = {
        f"{name}_{dim}": scores[name].sel(dim=dim).to_numpy()
        for name in ("score", "sd")
        for dim in scores["dim"].values
    }
    persons = fit.responses.one_row_each().persons
    # Persons labelled by several columns, such as school and student, get them all back.
    return _write(pd.DataFrame(columns, persons if persons.nlevels > 1 else scores.indexes["person"]), path)


def write_parameters(fit: Fit, path: Path) -> Path:
    table = fit.solution().to_frame()
    if fit.responses.right_or_wrong.any():
        table["guessing"] = fit.guessing.to_numpy()
    return _write(table, path)


def _write(table: pd.DataFrame, path: Path) -> Path:
    return write_csv(table.round(5), path)
