"""Each index's rule, and the table of their decisions."""

from collections.abc import Callable, Iterable, Sequence

import pandas as pd
from scipy import special

from mirtbayes.classical.factoring import rmsea
from mirtbayes.data.errors import DataError
from mirtbayes.dimensionality.indices.evidence import CLOSE_FIT, LEVEL, Decision, Evidence
from mirtbayes.runtime.threads import quiet_blas

VERDICT = "RLR (the verdict)"
INDICES: dict[str, tuple[str, Callable[[Evidence], Decision | None]]] = {
    VERDICT: ("RLR not below its calibrated bound", Evidence.verdict),
    "Kao's RLR rule": ("RLR regressed directly; refitted for 25-50 items, N 2000-6000", Evidence.kao_rule),
    "AIC": ("smallest", lambda e: e.smallest("aic")),
    "BIC": ("smallest", lambda e: e.smallest("bic")),
    "G² difference": ("nominal χ², p > .05", Evidence.g2_difference),
    "G²": ("p > .05", lambda e: e.g2(lambda g2, df: special.chdtrc(df, max(g2, 0)) > LEVEL)),
    "G² RMSEA": ("at most .05", lambda e: e.g2(lambda g2, df: rmsea(g2, df, e.responses.size) <= CLOSE_FIT)),
    "Eigenvalues": ("above 1", lambda e: e.above(1)),
    "Proportion of variance": ("above 5%", lambda e: e.above(0.05 * e.responses.n_items)),
    "Parallel analysis": ("above 95% of independent items'", lambda e: Decision(e.plain_parallel.n_dims)),
    "Sequential parallel analysis": ("above 95% of the k-factor fit's", lambda e: e.sequential_parallel),
    "Velicer's MAP": ("smallest mean squared partial correlation", Evidence.minimum_average_partial),
    "DETECT": ("its clusters, if cross-validated DETECT is at least .2 and RATIO .36", Evidence.detected),
    "RMSR reduction": ("MINRES RMSR falls by 10%", lambda e: e.reduction("minres", "rmsr", 0.1)),
    "WLS χ²": ("p > .05", lambda e: e.passes("wls")),
    "WLS χ² difference": ("p > .05", lambda e: e.wls_difference("wls")),
    "WLS RMSEA": ("at most .05", lambda e: e.is_close("wls")),
    "WLSMV χ²": ("p > .05", lambda e: e.passes("wlsmv")),
    "WLSMV χ² difference": ("p > .05", lambda e: e.wls_difference("wlsmv")),
    "WLSMV RMSEA": ("at most .05", lambda e: e.is_close("wlsmv")),
    "NOHARM χ²": ("approximate χ², p > .05", lambda e: e.passes("noharm")),
    "NOHARM IFI": ("sum of squares falls by 20%", lambda e: e.reduction("noharm", "sum_of_squares", 0.2)),
    "NOHARM mean absolute residual": ("falls by 10%", lambda e: e.reduction("noharm", "mean_absolute_residual", 0.1)),
    "NOHARM mean squared residual": (
        "its root is at most 4/√N",
        lambda e: e.first_factored(
            lambda k: e.statistic("noharm", k, "mean_squared_residual") <= 16 / e.responses.size
        ),
    ),
    "NOHARM Tanaka": ("at least .95", lambda e: e.first_factored(lambda k: e.statistic("noharm", k, "tanaka") >= 0.95)),
}


def decide(sides: Sequence[Evidence], names: Iterable[str] = INDICES) -> pd.DataFrame:
    """A row for each index. ``*_at_least`` marks an index that rejected every model that was tried."""
    rows = {}
    for name in names:
        rule, index = INDICES[name]
        row: dict[str, object] = {"rule": rule, "note": ""}
        for evidence in sides:
            try:
                with quiet_blas():
                    decision = index(evidence)
            except DataError as reason:
                decision, row["note"] = None, f"left out: {reason}"
            row[evidence.side] = None if decision is None else decision.n_dims
            row[f"{evidence.side}_at_least"] = decision is not None and decision.at_least
        rows[name] = row
    counts = [evidence.side for evidence in sides]
    table = pd.DataFrame.from_dict(rows, "index")[[*counts, "rule", "note", *(f"{side}_at_least" for side in counts)]]
    return table.astype(dict.fromkeys(counts, "Int64")).rename_axis("index")
