"""What is timed, and against whom.

From three dimensions R mirt's EM and Python mirt take minutes without converging, so MH-RM is the peer there.
"""

from typing import NamedTuple

R, PYTHON, HIGH = ("R mirt",), ("Python mirt",), ("R mirt MH-RM",)
LOW = R + PYTHON


class Case(NamedTuple):
    group: str
    task: str
    data: str
    n_dims: int = 1
    guessing: str = "0"
    peers: tuple[str, ...] = ()
    threads: int = 1


def _ladder(group: str, data: str, guessing: str, top: int) -> list[Case]:
    peers = {1: LOW, 2: LOW if guessing == "0" else R}  # Python mirt has no multidimensional guessing
    return [Case(group, "fit", data, k, guessing, peers.get(k, HIGH)) for k in range(1, top + 1)]


def _graded_ladder(group: str, data: str) -> list[Case]:
    return [Case(group, "graded", data, k, peers=LOW if k <= 2 else HIGH) for k in range(1, 6)]


CASES = [
    *_ladder("ladder, bench_3d", "bench_3d", "0", 5),
    *_ladder("ladder, new data", "usual", "0", 5),
    *_ladder("ladder, fixed guessing", "guessing", "0.25", 5),
    *_ladder("ladder, estimated guessing", "guessing", "estimate", 3),
    *_graded_ladder("ladder, bench_graded", "bench_graded"),
    *_graded_ladder("ladder, new ratings", "ratings"),
    *(Case("partial credit", "partial_credit", "partial_credit", k, peers=LOW) for k in (1, 2)),
    *(Case("polychorics", "polychoric", data, peers=("R psych",)) for data in ("bench_graded", "bfi", "ratings")),
    Case("testlets", "bifactor", "bench_testlets", peers=LOW),
    *(Case("testlets", "bifactor", data) for data in ("8_testlets", "50_testlets")),
    *(
        Case("fits", "fit", data, 1, peers=LOW)
        for data in ("lsat7", "short", "few_persons", "few_items", "long", "20k")
    ),
    *(Case("fits", "fit", data, 2, peers=LOW) for data in ("weak", "steep", "gaps")),
    Case("fits", "fit", "ten_factors", 10, peers=HIGH),
    *(Case("fits", "fit", "timss2007_rus", k, peers=peer) for k in (1, 2) for peer in (R, PYTHON)),
    *(Case("no priors", "no_priors", "guessing", k, guessing, R) for guessing in ("0.25", "estimate") for k in (1, 2)),
    Case("no priors", "no_priors", "timss2007_rus", 1, peers=R),
    *(Case("other models", task, data, peers=LOW) for task in ("laplace", "rasch") for data in ("short", "one_factor")),
    *(Case("other models", task, "20k", peers=PYTHON) for task in ("laplace", "rasch")),
    Case("other models", "confirmatory", "two_factors", 2, peers=LOW),
    *(Case("fit statistics", task, "bench_testlets", peers=LOW) for task in ("m2", "s_x2")),
    Case("fit statistics", "m2", "bench_graded", peers=R),
    Case("fit statistics", "detect", "bench_testlets", peers=("R sirt",)),
    *(Case("classical", "tetrachoric", data, peers=("R psych",)) for data in ("short", "usual", "long")),
    *(Case("classical", "parallel", data, peers=("R psych",)) for data in ("short", "usual")),
    *(
        Case("classical", task, data, n_dims, peers=(peer,))
        for task, peer in (("minres", "R psych"), ("wlsmv", "R lavaan"), ("noharm", "R sirt"))
        for data, n_dims in (("short", 1), ("usual", 3))
    ),
    Case("classical", "wls", "short", peers=("R lavaan",)),
    Case("classical", "oblimin", "usual", 3, peers=("R GPArotation", *PYTHON)),
    *(Case("classical", rotation, "usual", 3, peers=PYTHON) for rotation in ("varimax", "promax", "geomin")),
    *(Case("classical", "scores", data, 1, peers=LOW) for data in ("short", "one_factor", "20k")),
    *(Case("classical", "simulate", data, k, peers=PYTHON) for data, k in (("short", 1), ("usual", 3), ("20k", 3))),
    *(
        Case("sampling", "nuts", data, n_dims, peers=("PyMC, explicit abilities",), threads=2)
        for n_dims, data in enumerate(("one_factor", "two_factors", "usual"), 1)
    ),
    Case("sampling", "graded_nuts", "one_factor_ratings", peers=("PyMC, explicit abilities",), threads=2),
    *(
        Case("workflow", task, data, n_dims, threads=2)
        for task in ("laplace", "advi", "check", "assess", "indices", "report")
        for data, n_dims in (("short", 1), ("usual", 3), ("20k", 3))
        if (task, data) != ("laplace", "short")
    ),
    Case("workflow", "assess_fits", "usual", 4, threads=2),
    Case("command", "command", "bench_3d", 4, peers=("Rscript",), threads=2),
    *(Case("command", "command", data, 2, peers=("Rscript",), threads=2) for data in ("lsat7", "short")),
    *(Case("command", task, "guessing", threads=2) for task in ("help", "command", "first_run")),
    *(
        Case("command, ordered", "command", data, n_dims, peers=("Rscript",), threads=2)
        for data, n_dims in (("bench_graded", 4), ("bfi", 6), ("timss_partial_credit", 2))
    ),
    *(Case("workers", "study", "short", threads=workers) for workers in (1, 2)),
    Case("scale", "read", "million", peers=("pandas",)),
    *(Case("scale", "fit", data, 3, threads=2) for data in ("20k", "200k")),
    *(Case("scale", "new_scores", "million", k, peers=LOW) for k in (1, 2, 3)),
    Case("scale", "assess", "million", threads=2),
]
