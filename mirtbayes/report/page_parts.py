"""What a result's page and a fit's share."""

import base64
import io
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from mirtbayes.data.errors import listed
from mirtbayes.dimensionality.wording import fraction
from mirtbayes.families.builtin import INTERCEPT_SD, SLOPE_SD, Logistic, PartialCredit
from mirtbayes.inference.fit import Fit
from mirtbayes.runtime.files import replacing


@cache
def templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
    )


def write_page(html: str, path: Path) -> Path:
    with replacing(path) as temporary:
        temporary.write_text(html, encoding="utf-8")
    return path


def formatted_correlations(correlations: Any, heading: str) -> pd.DataFrame:
    table = correlations.map(fraction).rename(columns=str)
    table.insert(0, heading, table.index, allow_duplicates=True)
    return table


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


def embedded(figure: Figure) -> dict[str, Any]:
    buffer = io.BytesIO()
    # Text stays text in the SVG, so the browser's fonts supply any glyph that Matplotlib's lack.
    with (
        warnings.catch_warnings(action="ignore", category=UserWarning),
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "report"}),
    ):
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return {
        "uri": "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode(),
        "width": round(100 * figure.get_figwidth()),
    }
