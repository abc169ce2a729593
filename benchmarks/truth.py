"""The log-likelihood that a program's estimates really have, by integrals that share no code with the package."""

import sys
from pathlib import Path

import numpy as np
from cases import Case
from results import Facts
from timing import TESTLET_SIZE, read_input

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import reference  # noqa: E402


def true_loglik(facts: Facts, case: Case, path: Path) -> float:
    table, persons = read_input(path)
    answers, slopes, intercepts = table.to_numpy(float), np.array(facts["slopes"]), np.array(facts["intercepts"])
    if case.task == "bifactor":
        testlet_of_item = np.arange(len(slopes)) // TESTLET_SIZE
        return reference.bifactor(answers, slopes, facts["testlet_slopes"], intercepts, testlet_of_item).sum()

    group = persons["group"].to_numpy() if case.task == "groups" else np.zeros(len(answers), int)
    means = np.array(facts.get("person_means", np.zeros((len(answers), case.n_dims))))
    # Few dimensions can afford closer nodes.
    spacing, total = 0.5 if case.n_dims <= 2 else 1.3, 0.0
    for number, covariance in enumerate(facts.get("covariances", [np.eye(case.n_dims)])):
        root, own = np.linalg.cholesky(covariance), group == number
        if case.task in ("graded", "partial_credit"):
            curves = getattr(reference, case.task)(slopes @ root, intercepts)
        else:
            curves = reference.logistic(slopes @ root, intercepts, facts["guessing"])
        standard_means = np.linalg.solve(root, means[own].T).T
        total += reference.by_spaced_trapezoids(answers[own], curves, case.n_dims, standard_means, spacing).sum()
    return total
