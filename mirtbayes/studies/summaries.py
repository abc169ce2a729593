"""Tables from a study's saved rows, beside the published figures where there are any."""

from dataclasses import dataclass, fields
from importlib.resources import files

import numpy as np
import pandas as pd

from mirtbayes.dimensionality import regression
from mirtbayes.studies.cell import Cell
from mirtbayes.studies.tasks import YEH_INDICES

_PUBLISHED_KEYS = {"kao1": ["label", "n_persons"], "kao2": ["label"]}
LEAST_MARGIN = 0.06  # a population whose answer turns on an added value this near 1.1 has no clear one
_SIDES = ("uncorrected", "corrected")


@dataclass(frozen=True, eq=False)
class Study:
    name: str
    rows: pd.DataFrame  # one for each replication

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each cell, with Monte Carlo errors as ``*_se``; for null designs, false rejections by group."""
        task = set(self.rows["task"])
        if self.rows["error"].notna().all():
            return self.rows["error"].value_counts().to_frame()
        if task == {"null"}:
            return _false_rejections(self.rows[self.rows["error"].isna()])
        if task == {"agreement"}:
            return pd.crosstab(self.rows["found_by_regression"], self.rows["found_by_bootstrap"])
        if task == {"advice"}:
            return _advice_by_cell(self.rows)
        table = _by_cell(self.rows)
        if self.name in _PUBLISHED_KEYS:
            with files(__package__).joinpath(f"{self.name}_published.csv").open() as file:
                published = pd.read_csv(file, dtype={"label": str}, comment="#")
            table = table.merge(published, "left", _PUBLISHED_KEYS[self.name])
        return table

    @property
    def n_failed(self) -> int:
        """Replications that raised an error or didn't converge."""
        return int(_failed(self.rows).sum())

    def __repr__(self) -> str:
        rows = self.rows
        line = f"Study {self.name}: {len(rows):,} replications, {self.n_failed} failed"
        if "found_by_bootstrap" in rows:
            line += f", the bounds agree in {(rows['found_by_bootstrap'] == rows['found_by_regression']).mean():.0%}"
        elif "true_major" in rows and set(rows["task"]) == {"advice"}:
            line += f".\n{_advice_in_words(rows)}"
        elif "found" in rows:
            line += f", dimensionality right in {(rows['found'] == rows['true_dims']).mean():.1%}"
            if "found_cut" in rows:
                line += f", and in {(rows['found_cut'] == rows['true_dims']).mean():.1%} after cutting"
        return f"{line}.\n{self.summary.round(4).to_string()}"


def _failed(rows: pd.DataFrame) -> pd.Series:
    return rows["error"].notna() | ~rows.get("converged", rows["error"].isna()).eq(True)


def _by_cell(rows: pd.DataFrame) -> pd.DataFrame:
    outcomes = {"right": rows["found"] == rows["true_dims"], "bias": rows["found"] - rows["true_dims"]}
    outcomes |= {
        "too_many_major": rows["found_major"] > rows["true_dims"],
        "guessing_found": rows["found_guessing"] == "estimated",
    }
    outcomes |= {name: rows[name] for name in rows.filter(regex=r"^rlr[1-4]$|^rmsd_")}
    if "found_cut" in rows:
        outcomes["right_cut"] = (rows["found_cut"] == rows["true_dims"]).where(rows["task"] == "cutting")
        outcomes |= {name: rows[name] for name in ("reliability", "reliability_cut")}
    # The evidence for the last true dimension, beside what it had to exceed.
    for name in "g2_diff", "g2_cut":
        outcomes[f"last_{name}"] = pd.Series(
            [row.get(f"{name}{row['true_dims'] - 1}", np.nan) for row in rows.to_dict("records")], rows.index
        )
    for name in (f"{index}_{side}" for side in _SIDES for index in YEH_INDICES if f"{index}_{side}" in rows):
        outcomes |= {f"{name}_right": rows[name] == rows["true_dims"], f"{name}_bias": rows[name] - rows["true_dims"]}
    outcomes |= {
        f"unconverged_{side}": ~rows[f"converged_{side}"].eq(True) for side in _SIDES if f"converged_{side}" in rows
    }
    return _means_by_cell(pd.DataFrame(outcomes), rows, _varying(rows))


def _varying(rows: pd.DataFrame) -> list[str]:
    return [field.name for field in fields(Cell) if rows[field.name].nunique() > 1]


def _means_by_cell(outcomes: pd.DataFrame, rows: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    keys = [rows[name] for name in [*columns, "true_dims"]]
    cells = outcomes.astype(float).assign(failed=_failed(rows)).groupby(keys, sort=False)
    table = cells.mean().assign(failed=cells["failed"].sum(), replications=cells.size())
    errors = cells[[name for name in ("right", "rlr1") if name in table]].sem().add_suffix("_se")
    table = table.join(errors)
    unmeasured = [name for name in table if table[name].isna().all() and name != "right"]
    return table.drop(columns=unmeasured).reset_index()


def _advice_outcomes(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each replication, with NaN where an outcome doesn't apply. One that raised an error counts as wrong."""
    left_out = rows["margin"] < LEAST_MARGIN
    answers = {"right": "found_major", "rlr_right": "by_rlr", "parallel_right": "by_parallel"}
    outcomes = {"true_major": rows["true_major"], "found_major": rows["found_major"]}
    outcomes |= {name: (rows[answer] == rows["true_major"]).mask(left_out) for name, answer in answers.items()}
    outcomes["dims_right"] = rows["found"] == rows["true_dims"]
    outcomes |= {name: rows[name] for name in ("named", "false_cluster", "speededness_named", "undecided")}
    return pd.DataFrame(outcomes).assign(left_out=left_out).astype(float)


def _advice_by_cell(rows: pd.DataFrame) -> pd.DataFrame:
    columns = _varying(rows)
    labels_suffice = "label" in columns and rows["label"].nunique() == len(rows[columns].drop_duplicates())
    return _means_by_cell(_advice_outcomes(rows), rows, ["label"] if labels_suffice else columns)


def _advice_in_words(rows: pd.DataFrame) -> str:
    outcomes = _advice_outcomes(rows)
    is_speeded = rows["speeded"] > 0
    is_clean = (rows["testlets"] == "") & ~is_speeded
    shares = {
        "Number of scores right": outcomes["right"],
        "Right by RLR below .95": outcomes["rlr_right"],
        "Right by parallel analysis": outcomes["parallel_right"],
        "Left out, as too near an added value of 1.1": outcomes["left_out"],
        "Undecided": outcomes["undecided"],
        "Planted clusters named": outcomes["named"],
        "A cluster named in a clean sample": outcomes["false_cluster"][is_clean],
        "Speededness named where there is some": outcomes["speededness_named"][is_speeded],
        "Speededness named where there is none": outcomes["speededness_named"][~is_speeded],
    }
    return ".\n".join(
        f"{name}: {share.mean():.1%} of {share.count():,} samples" for name, share in shares.items() if share.count()
    )


def _false_rejections(rows: pd.DataFrame) -> pd.DataFrame:
    """Samples that the bound doesn't cover, and would leave to the bootstrap, stand apart."""
    rows = _with_later_features(rows)
    rejected = pd.DataFrame(
        {f"at {alpha:g}": rows["g2_diff"] > regression.null_cut(rows, alpha) for alpha in (0.1, 0.05, 0.01, 0.001)}
    )
    is_ordered, is_weighted = rows["mean_categories"] > 2, rows["weighted"] == 1
    has_testlets, has_booklets = rows["testlet_share"] > 0, rows["least_overlap"] < regression.LEAST_OVERLAP
    groups = {("all", ""): pd.Series(True, rows.index)}
    groups |= _levels("k", rows["dims"].astype(int).astype(str).where(rows["dims"] <= 5, "6-9"))
    guessing = np.select([rows["estimated"] == 1, rows["mean_guessing"] > 0], ["estimated", "fixed"], "none")
    groups |= _levels("guessing", pd.Series(guessing, rows.index))
    lengths = pd.cut(rows["items"], [0, 15, 40, 100, np.inf], labels=["to 15", "16-40", "41-100", "over 100"])
    groups |= _levels("items", lengths) | _levels("link", rows["link"])
    groups |= {
        ("kind", "graded"): is_ordered & (rows["family"] == "logistic"),
        ("kind", "partial credit"): is_ordered & (rows["family"] == "partial_credit"),
        ("kind", "ordered, probit"): is_ordered & (rows["link"] == "probit"),
        ("kind", "mixed"): is_ordered & (rows["binary_share"] > 0),
        ("kind", "testlets"): has_testlets,
        ("kind", "booklets"): has_booklets,
        ("kind", "weights"): is_weighted,
        ("kind", "groups"): rows["groups"] > 1,
        ("kind", "covariates"): rows["covariates"] > 0,
        ("kind", "under 70 persons"): rows["persons"] < 70,
        ("kind", "over 20,000 persons"): rows["persons"] > regression.MOST_PERSONS,
        ("kind", "under 200 persons"): rows["persons"] < 200,
        ("kind", "over 200 items"): rows["items"] > 200,
    }
    is_covered = pd.Series(regression.is_covered(rows), rows.index)
    groups = {name: members & is_covered for name, members in groups.items()} | {("not covered", ""): ~is_covered}
    table = pd.DataFrame(
        {name: {**rejected[members].mean(), "samples": members.sum()} for name, members in groups.items()}
    ).T.rename_axis(["by", "group"])
    table = table[table["samples"] > 0].astype({"samples": int})
    return table.assign(se_at_05=np.sqrt(0.05 * 0.95 / table["samples"]))


def _levels(name: str, values: pd.Series) -> dict[tuple[str, str], pd.Series]:
    return {(name, level): values == level for level in values.sort_values().unique()}


def _with_later_features(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows saved by 0.1.0 are all of plain tests, and lack the features that tell such tests from others."""
    plain = {"mean_categories": 2, "testlet_share": 0, "longest_testlet": 0, "weighted": 0, "weight_leverage": 0}
    plain |= {"groups": 1, "covariates": 0, "item_contrasts": 0}
    plain_by_row = {
        "least_overlap": (1 - rows["missing_share"]) ** 2,
        "partner_items": rows["items"] - 1,
        "crowding": np.sqrt(rows["items"] / rows["persons"]),
        "items_times_dimensions": rows["items"] * rows["dims"],
    }
    return rows.combine_first(pd.DataFrame(plain_by_row | plain))
