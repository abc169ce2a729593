"""The record of how a page's answers were read and scored, and of its model's priors."""

from collections import Counter

from mirtbayes.data.errors import listed
from mirtbayes.data.responses import RIGHT_OR_WRONG, Responses
from mirtbayes.data.tokens import label
from mirtbayes.families.builtin import INTERCEPT_SD, SLOPE_SD, Logistic, PartialCredit
from mirtbayes.inference.fit import Fit

_CHOICES = {
    "example": "Built-in data set",
    "items": "Columns taken as items",
    "drop": "Columns left out",
    "where": "Rows kept",
    "key": "Key",
    "key_row": "Row that holds the key",
    "ordered": "Ordered scores",
    "reverse": "Items turned round",
    "cut": "Least score counted as right",
    "missing": "Codes left missing",
    "omit": "Codes scored as wrong",
    "not_reached": "Omits at the end left missing",
    "item_info": "Table of items",
    "weights": "Weights",
    "weight_kind": "Kind of weights",
    "group": "Groups",
    "covariates": "Covariates",
    "categorical": "Covariates taken as categories",
    "person": "Persons' labels",
    "long": "Columns of person, item and answer",
    "layout": "Layout of the file",
    "id_width": "Characters before the answers",
    "sheet": "Sheet",
    "encoding": "Text encoding",
}


def reading_rows(responses: Responses) -> list[tuple[str, str]]:
    rows = []
    if (reading := responses.reading) is None:
        rows.append(("File", "not recorded"))
    else:
        if reading.file and reading.sha256:
            rows += [("File", reading.file), ("SHA-256", reading.sha256)]
        elif not reading.is_repeatable:
            rows.append(("File", "none: the answers were given as a table in Python"))
        rows += [(_CHOICES[name], value) for name, value in reading.rows]
    rows.append(("Items as scored", _scales(responses)))
    if not responses.observed.all():
        rows.append(("Missing answers", "left out of the likelihood, and not scored as wrong"))
    return rows


def _scales(responses: Responses) -> str:
    kinds = Counter(
        "right or wrong" if scale == RIGHT_OR_WRONG else f"from {label(scale[0])} to {label(scale[-1])}"
        for scale in responses.scales
    )
    return listed(f"{number:,} {kind}" for kind, number in kinds.most_common())


def priors_in_words(fit: Fit) -> str:
    family = fit.spec.family
    if fit.spec.priors:
        return f"the user's priors on {listed(fit.spec.priors)}"
    if type(family) not in (Logistic, PartialCredit):
        return "the family's own priors"
    intercepts = f"{INTERCEPT_SD:g} for intercepts"
    if type(family) is PartialCredit and not fit.responses.cells.all_binary:
        intercepts = f"{INTERCEPT_SD:g} times the step's number for intercepts"
    return f"normal priors (SD {SLOPE_SD:g} for slopes, {intercepts})"
