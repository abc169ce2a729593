"""What a result's page and a fit's are built with."""

import base64
import io
import re
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from mirtbayes.data.responses import Responses
from mirtbayes.dimensionality.wording import fraction
from mirtbayes.runtime.files import replacing
from mirtbayes.runtime.threads import quiet_blas

_KEYWORD_AND_OPTION = re.compile(r"\b[a-z_]+=\S* \((--[^)]+)\)")
_OPEN_PLURAL = re.compile(r"\b([\d,]+ |)(row|item|person|ID|pair|dimension|factor|testlet|term|covariate)\(s\)")
_FIGURE = re.compile(r"|[-+<]? ?[\d.,]+[%+]?( \([\d.]+\))?")


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"for_readers": for_readers, "alignments": _alignments, "thousands": "{:,}".format}
    return environment


def write_page(template: str, facts: Callable[[], dict[str, Any]], path: Path) -> Path:
    # Text stays text in the SVG, so the browser's fonts supply any glyph that this machine's lack.
    with (
        quiet_blas(),
        warnings.catch_warnings(),
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "report"}),
    ):
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        html = templates().get_template(template).render(facts())
    with replacing(path) as temporary:
        temporary.write_text(html, encoding="utf-8")
    return path


def for_readers(message: str) -> str:
    """A message that was written for whoever runs the program, without Python's keywords or "row(s)"."""
    message = _KEYWORD_AND_OPTION.sub(r"the option \1", message)
    message = message.replace("with --", "with the option --")
    return _OPEN_PLURAL.sub(lambda found: found[1] + found[2] + ("" if found[1] == "1 " else "s"), message)


def _alignments(table: pd.DataFrame) -> list[str]:
    """Each column's class. The first names the rows."""
    kinds = [
        "figures" if all(_FIGURE.fullmatch(str(cell)) for cell in column) else "words" for column in table.values.T
    ]
    return ["name", *kinds[1:]]


def source_of(responses: Responses) -> str:
    """The file's name, which a saved result keeps too."""
    return Path(responses.reading.file or "").name if responses.reading else ""


def formatted_correlations(correlations: Any, heading: str) -> pd.DataFrame:
    table = correlations.map(fraction).rename(columns=str)
    table.insert(0, heading, table.index, allow_duplicates=True)
    return table


def embedded(figure: Figure, size: tuple[float, float] | None = None) -> dict[str, Any]:
    """A smaller `size`, in inches, leaves the labels legible on a phone."""
    buffer = io.BytesIO()
    if size:
        figure.set_size_inches(size)
    figure.savefig(buffer, format="svg", dpi=200, metadata={"Date": None, "Creator": None})
    return {
        "uri": "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode(),
        "width": round(100 * figure.get_figwidth()),
    }
