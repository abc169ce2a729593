"""The parameters' file stands alone."""

import numpy as np
import pandas as pd
import pytest
import reference
from scipy import special, stats
from support import answers

import mirtbayes as mb


def test_scores_follow_from_the_file_alone(tmp_path):
    table = answers(10, 2, 500, missing=0.1)
    rng = np.random.default_rng(0)
    site = np.where(table.mean(axis=1) + rng.normal(0, 0.5, 500) > 0.5, "=high", "low")
    income = 30_000 + 20_000 * (table.mean(axis=1) + rng.standard_normal(500))
    testlets = {"@passage": ["item1", "item2", "item3"]}
    fit = mb.fit(table, 2, 0.1, testlets=testlets, group=site, covariates={"income": income})
    file = pd.read_csv(fit.write_parameters(tmp_path / "items.csv"))
    test = file.iloc[0]
    assert file["testlet"].fillna("").tolist() == ["'@passage"] * 3 + [""] * 7
    assert test["correlation_1_2"] == pytest.approx(fit.solution().correlation[0, 1].item(), abs=1e-6)

    theta = np.stack(np.meshgrid(*[np.linspace(-7, 7, 43)] * 3), axis=-1).reshape(-1, 3)
    slopes = file[["slopes_1", "slopes_2", "testlet_slopes"]]
    right = reference.logistic(slopes, file["intercepts"], file["guessing"].to_numpy())(theta)
    scores = fit.scores()["score"]
    for person in range(6):
        mean = np.array([test[f"mean_{k}[{site[person]}]"] for k in (1, 2)])
        mean += np.array([test[f"coefficient_{k}[income]"] for k in (1, 2)]) * (income[person] - test["origin[income]"])
        covariance = [[test[f"covariance_{min(k, m)}_{max(k, m)}[{site[person]}]"] for k in (1, 2)] for m in (1, 2)]
        prior = stats.multivariate_normal(mean, covariance).logpdf(theta[:, :2]) - theta[:, 2] ** 2 / 2
        given = table.iloc[person].to_numpy()
        loglik = np.log(right[:, given == 1]).sum(axis=1) + np.log1p(-right[:, given == 0] + 1e-15).sum(axis=1)
        np.testing.assert_allclose(special.softmax(prior + loglik) @ theta[:, :2], scores[person], atol=2e-3)


def test_a_map_s_errors_are_those_of_a_numerical_hessian(tmp_path):
    table = mb.example("lsat7")
    file = pd.read_csv(mb.fit(table).write_parameters(tmp_path / "items.csv"))
    patterns = table.value_counts()
    rows, estimate = patterns.index.to_frame().to_numpy(), np.append(file["slopes_1"], file["intercepts"])

    def log_posterior(x):
        loglik = reference.by_product_rule(rows, reference.logistic(x[:5, None], x[5:]), 1) @ patterns.to_numpy()
        return loglik - (x[:5] ** 2).sum() / (2 * 3**2) - (x[5:] ** 2).sum() / (2 * 6**2)

    def curvature(one, other):
        return sum(a * b * log_posterior(estimate + a * one + b * other) for a in (1, -1) for b in (1, -1)) / 4e-4

    steps = 0.01 * np.eye(10)
    errors = np.sqrt(np.diag(np.linalg.inv([[-curvature(one, other) for one in steps] for other in steps])))
    np.testing.assert_allclose(np.append(file["slopes_1_se"], file["intercepts_se"]), errors, rtol=0.01)
    assert set(file["standard_errors"]) == {"laplace"}


def test_errors_that_cannot_be_had_are_left_out_by_name(tmp_path, monkeypatch):
    fit = mb.fit(answers(12, 1, 500, guessing=0.2), guessing=["estimate"] * 6 + [0.2] * 6)
    monkeypatch.setattr("mirtbayes.inference.standard_errors._MOST_SECONDS", 0)
    shared = mb.load(fit.save(tmp_path / "model.nc", answers=False))
    for source, reason in (fit, "would take minutes"), (shared, "saved without its answers"):
        file = pd.read_csv(source.write_parameters(tmp_path / "items.csv"))
        assert reason in file["standard_errors"][0] and not file.filter(like="_se").size
    file = pd.read_csv(fit.write_parameters(tmp_path / "items.csv", standard_errors=True))
    assert file["guessing_se"].notna().tolist() == [True] * 6 + [False] * 6


def test_a_table_of_counts_with_groups_has_a_score_for_each_row(tmp_path):
    counts = mb.example().assign(site=["a", "b"] * 500).value_counts().reset_index()
    fit = mb.fit(counts, weights="count", group="site")
    assert pd.read_csv(fit.write_scores(tmp_path / "scores.csv"))["site"].tolist() == counts["site"].tolist()
