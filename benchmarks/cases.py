"""What is timed, and against whom.

From three dimensions R mirt's EM and Python mirt take minutes without converging, so MH-RM is the peer there.
"""

from typing import NamedTuple

US, RELEASE = "mirtbayes", "mirtbayes 0.1.0"
R, PYTHON, HIGH = ("R mirt",), ("Python mirt",), ("R mirt MH-RM",)
LOW = PYTHON + R  # the likelier winner first, since the other is stopped once it has lost


class Case(NamedTuple):
    task: str
    data: str
    n_dims: int = 1
    peers: tuple[str, ...] = ()
    enough: float | None = None  # a peer is stopped at this many times our time
    baseline: "Case | None" = None  # a run of ours to set this one's cost against
    guessing: str = "0"
    threads: int = 1

    @property
    def name(self) -> str:
        return f"{self.task} {self.data} k={self.n_dims} c={self.guessing}"

    @property
    def is_command(self) -> bool:
        return self.task.startswith("command")


def _ladder(task: str, data: str, low: tuple[str, ...]) -> list[Case]:
    return [Case(task, data, k, low if k <= 2 else HIGH) for k in range(1, 6)]


def _against(baseline: Case, *others: Case) -> list[Case]:
    return [baseline, *(case._replace(baseline=baseline) for case in others)]


def _populations(task: str) -> list[Case]:
    """A row for each peer. Python mirt has no regression in two dimensions."""
    return [
        Case(task, data, k, peer, enough=100)
        for k in (1, 2)
        for data in ("fims", f"two_groups_{k}d")
        for peer in (R, PYTHON)
        if (task, k, peer) != ("regression", 2, PYTHON)
    ]


_REAL_TESTS = "sat12_raw", "timss2003", "ecpe", "bfi", "ctest", "reckase_3d", "timss2007_rus"
_EXPLICIT = ("PyMC, explicit abilities",)

TABLES = {
    "real_tests": [Case("report", data, peers=R) for data in _REAL_TESTS],
    "real_tests_weighted": [Case("report", f"{data}_weighted", peers=R) for data in _REAL_TESTS],
    "ladder": _ladder("fit", "usual", LOW),
    "ladder_graded": _ladder("graded", "ratings", R + PYTHON),
    "long_tests": [
        *_against(Case("assess", "usual"), Case("assess", "2000x480"), Case("assess", "30x500")),
        Case("report", "300x1500"),
        Case("report", "100x20000"),
    ],
    "million": [Case("assess", "million", peers=(RELEASE,), enough=1.2)],
    "testlets": [
        Case("bifactor", "bench_testlets", peers=LOW),
        *_against(Case("bifactor", "8_testlets"), Case("bifactor", "50_testlets")),
        *_against(Case("assess_no_search", "usual"), Case("assess", "usual")),
    ],
    "groups": _populations("groups"),
    "regression": _populations("regression"),
    "thirty_groups": [
        case
        for data in ("30_groups_6k", "30_groups_30k")
        for k in (1, 2)
        for case in _against(Case("fit", data, k), Case("groups", data, k))
    ],
    "scoring": [
        Case("new_scores", "million", 1, PYTHON),
        Case("new_scores", "million", 3),
        *(Case("new_scores", "100k", k, LOW, enough=20) for k in (1, 2, 3)),
    ],
    "statistics": [
        *(Case(task, "bench_testlets", peers=LOW) for task in ("m2", "s_x2")),
        Case("m2", "bench_graded", peers=R),
        Case("detect", "bench_testlets", peers=("R sirt",)),
        Case("polychoric", "ratings", peers=("R psych",)),
    ],
    "command": [
        *(
            Case("command", data, k, ("Rscript",), enough=2)
            for data, k in {"lsat7": 2, "bench_3d": 4, "bench_graded": 4, "bfi": 6, "timss_partial_credit": 2}.items()
        ),
        Case("command_first_run", "bfi"),
        Case("command_groups", "fims"),
        Case("command_invariance", "fims"),
        Case("command_score", "million", 3),
    ],
    "sampling": [
        Case("nuts", "one_factor", 1, _EXPLICIT, threads=2),
        Case("graded_nuts", "one_factor_ratings", 1, _EXPLICIT, threads=2),
        Case("nuts", "two_factors", 2, _EXPLICIT, threads=2),
        Case("nuts", "usual", 3, _EXPLICIT, threads=2),
    ],
    "other_work": [
        Case("fit", "lsat7", peers=LOW),
        Case("laplace", "one_factor", peers=LOW),
        Case("rasch", "one_factor", peers=LOW),
        Case("fit", "guessing", 1, LOW, guessing="estimate"),
        Case("fit", "guessing", 2, R, enough=500, guessing="0.25"),
        Case("partial_credit", "partial_credit", peers=LOW),
        Case("parallel", "usual", peers=("R psych",)),
        Case("wlsmv", "usual", 3, ("R lavaan",)),
        Case("fit", "ten_factors", 10),
    ],
}
