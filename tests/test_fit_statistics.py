"""M2, C2, S-X² and information, against R mirt and against sums over every pattern of answers."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, special, stats
from sequential import Sequential
from support import answers, ordered_answers, peer_values, real_data, shared

import mirtbayes as mb
from mirtbayes.data.cells import Cells
from mirtbayes.fit_statistics.total_scores import chances_given_totals

NODES, WEIGHTS = special.roots_hermitenorm(41)
WEIGHTS = WEIGHTS / WEIGHTS.sum()


def science():
    return mb.read_responses(shared("data/science.csv"), ordered=True)


def graded_chances(slopes, intercepts, theta):
    """[node, item, category], with NaN for an intercept that an item lacks."""
    above = np.nan_to_num(special.expit(theta[:, None, None] * slopes[:, None] + intercepts))
    return -np.diff(above, prepend=1, append=0)


def pattern_chances(chances, patterns):
    return WEIGHTS @ chances[:, np.arange(patterns.shape[1]), patterns].prod(axis=2)


@pytest.mark.parametrize("name", ["lsat7", "fims", "science"])
def test_m2_and_c2_agree_with_r_mirt(name):
    # M2(mirt(data, 1)), with type = "C2" for the ratings. The weak priors move the estimates a little.
    theirs = peer_values("science_graded_1")["c2"] if name == "science" else peer_values(f"{name}_m2")
    ours = mb.fit(science() if name == "science" else real_data(name), 1).goodness
    assert (ours.statistic, ours.df, ours.left_out) == ("C2" if name == "science" else "M2", theirs["df"], "")
    assert ours.m2 == pytest.approx(theirs["M2"], rel=0.01)
    found = [ours.p, ours.rmsea, *ours.rmsea_interval, ours.srmsr, ours.cfi]
    keys = ["p", "RMSEA", "RMSEA_5", "RMSEA_95", "SRMSR", "CFI"]
    assert found == pytest.approx([theirs[key] for key in keys], abs=0.0015)
    assert ours.tli == pytest.approx(theirs["TLI"], abs=0.004)


def test_s_x2_agrees_with_r_mirt():
    theirs, ours = pd.DataFrame(peer_values("lsat7_s_x2")), mb.fit(mb.example("lsat7"), 1).item_fit
    assert list(ours["df"]) == list(theirs["df.S_X2"])
    np.testing.assert_allclose(ours["s_x2"], theirs["S_X2"], atol=0.03)
    np.testing.assert_allclose(ours[["p", "rmsea"]], theirs[["p.S_X2", "RMSEA.S_X2"]], atol=0.007)
    # itemfit(mirt(Science, 1)). It joins the sparsest cells of the other two items differently.
    ratings = mb.fit(science(), 1).item_fit.loc[["Future", "Benefit"]]
    np.testing.assert_allclose(ratings[["s_x2", "df"]], [[7.543, 8], [9.928, 11]], atol=0.1)


def test_c2_with_gaps_and_sampling_weights_is_the_quadratic_form_over_all_patterns():
    table = ordered_answers(5, 1, 600, categories=[2, 3, 3, 2, 3], missing=0.2).to_frame().dropna(how="all")
    weights = np.random.default_rng(0).uniform(0.5, 2, len(table))
    fit = mb.fit(mb.read_responses(table, ordered=True, weights=weights), 1)
    values, weights, counts = fit.responses.values, fit.responses.weights, fit.responses.cells.n_categories
    patterns = np.array(list(itertools.product(*map(range, counts))))

    def chances(parameters):
        return pattern_chances(graded_chances(parameters[:5], parameters[5:].reshape(5, 2), NODES), patterns)

    estimate = np.concatenate([fit.slopes.values.ravel(), fit.intercepts.values.ravel()])
    expected = chances(estimate)
    cells = [(item, category) for item in range(5) for category in range(1, counts[item])]
    pairs = list(itertools.combinations(range(5), 2))

    def margins(rows):
        centred = rows - expected @ patterns
        return np.array([rows[:, j] == c for j, c in cells] + [centred[:, j] * centred[:, k] for j, k in pairs])

    seen = np.array([(values[:, list(each)] >= 0).all(axis=1) for each in [(j,) for j, _ in cells] + pairs]) * weights
    residuals = (seen * (margins(values) - (margins(patterns) @ expected)[:, None])).sum(axis=1)
    covariance = np.cov(margins(patterns), aweights=expected, bias=True) * (seen @ seen.T)
    moves = 1e-6 * np.eye(15)[~np.isnan(estimate)]
    rises = np.array([margins(patterns) @ (chances(estimate + move) - expected) for move in moves]) * seen.sum(axis=1)
    unexplained = linalg.null_space(rises)
    left = residuals @ unexplained
    assert fit.goodness.df == len(left) == 5
    assert fit.goodness.m2 == pytest.approx(
        left @ np.linalg.solve(unexplained.T @ covariance @ unexplained, left), 1e-3
    )


@pytest.mark.parametrize("n_booklets", [3, 20])
def test_chances_given_totals_are_sums_over_patterns(n_booklets):
    rng, cells = np.random.default_rng(0), Cells(np.array([2, 4, 3, 2, 3]))
    intercepts = cells.padded(1.0 - cells.number_of_step)  # some curves are exactly .5 at a node
    by_node = graded_chances(rng.uniform(0.5, 2, 5), intercepts, NODES)
    passing = cells.at_least(by_node[:, cells.item_of_cell, cells.category_of_cell])
    seen = (rng.random((n_booklets, 5)) < 0.6) | (np.arange(5) < 2)
    totals, booklets = rng.integers(1, 4, n_booklets), np.arange(n_booklets)
    found = chances_given_totals(cells, passing, WEIGHTS, seen, booklets, totals)
    patterns = np.array(list(itertools.product(*map(range, cells.n_categories))))
    in_cell = patterns[:, cells.item_of_cell] == cells.category_of_cell
    for row, items, total in zip(found, seen, totals):
        chances = pattern_chances(by_node, patterns) * (patterns @ items == total)
        np.testing.assert_allclose(row, chances @ in_cell / chances.sum() * items[cells.item_of_cell], atol=2e-5)


def with_testlets(n_persons=3000):
    slopes = np.column_stack([np.full(12, 1.3), 1.2 * np.repeat(np.eye(3), 4, axis=0)])
    table = mb.simulate(slopes, np.linspace(-1, 1, 12), n_persons, seed=3)
    return table, {f"T{first}": list(table.columns[first : first + 4]) for first in (0, 4, 8)}


def test_the_true_model_is_kept_and_one_without_its_dimensions_or_testlets_is_not():
    table, testlets = with_testlets()
    three = answers(12, 3, 3000)
    for data, true, df in (table, {"n_dims": 1, "testlets": testlets}, 78 - 36), (three, {"n_dims": 3}, 78 - 48 + 3):
        right, wrong = mb.fit(data, **true).goodness, mb.fit(data, 1).goodness
        assert right.df == df and right.p > 0.01 and right.srmsr < 0.02 and right.cfi > 0.995
        assert wrong.p < 1e-10 and wrong.rmsea_interval[0] > 0.05


def test_each_kind_of_parameter_costs_its_degrees_of_freedom():
    guessed = answers(10, 1, 2000, guessing=0.2)
    credit = ordered_answers(6, 1, 800, categories=3, family="partial_credit")
    fits = {
        55 - 20: mb.fit(guessed, 1, 0.2),
        55 - 30: mb.fit(guessed, 1, "estimate"),
        55 - 11: mb.fit(mb.simulate([1.2] * 10, np.linspace(-1, 1, 10), 1000), family="rasch"),
        27 - 18: mb.fit(credit, 1, family="partial_credit"),
    }
    for df, fit in fits.items():
        assert fit.goodness.df == df and fit.goodness.p > 0.01
        assert fit.item_fit["p"].min() > 0.001


def test_a_users_family_gives_what_the_same_built_in_model_does():
    table = answers(8, 2, 800)  # with two categories, the sequential model is the logistic one
    theirs, ours = mb.fit(table, 2, family=Sequential), mb.fit(table, 2)
    assert (theirs.goodness.df, theirs.goodness.m2) == (ours.goodness.df, pytest.approx(ours.goodness.m2, 0.01))
    np.testing.assert_allclose(theirs.item_fit[["s_x2", "df"]], ours.item_fit[["s_x2", "df"]], atol=0.1)


def test_frequency_weights_count_as_rows():
    table = answers(6, 1, 800)
    patterns = table.value_counts().reset_index()
    by_row, weighted = mb.fit(table, 1), mb.fit(mb.read_responses(patterns, weights="count"), 1)
    assert weighted.goodness.m2 == pytest.approx(by_row.goodness.m2, 1e-3)
    np.testing.assert_allclose(weighted.item_fit["s_x2"], by_row.item_fit["s_x2"], 1e-2)


def test_booklets_test_only_the_pairs_that_were_seen():
    table = answers(12, 1, 2000)
    fit = mb.fit(table.mask((np.arange(12) // 3 - np.arange(2000)[:, None]) % 4 > 1), 1)
    assert fit.goodness.df == 12 + (66 - 18) - 24 and fit.goodness.p > 0.01
    assert "18 of 66 pairs" in str(fit.goodness)
    assert fit.item_fit["p"].min() > 0.001 and "their total" in fit.item_fit.attrs["notes"][0]
    found = fit.information()
    np.testing.assert_allclose(found["average_information"], found["information"] / 2)


def in_groups(n_groups, shift_of_first_item=0.0):
    rng = np.random.default_rng(5)
    group = np.arange(2000) % n_groups
    logits = 1.4 * (rng.standard_normal(2000) + group / n_groups)[:, None] + np.linspace(-1.5, 1, 10)
    logits[:, 0] += shift_of_first_item * group
    table = pd.DataFrame((rng.random(logits.shape) < special.expit(logits)).astype(int)).add_prefix("Q")
    return table.assign(group=group)


def test_groups_have_their_own_margins_unless_they_are_small():
    fair, unfair = (mb.fit(mb.read_responses(in_groups(2, shift), group="group"), 1).goodness for shift in (0, 1.2))
    assert fair.df == 2 * 55 - 22 and fair.p > 0.01 and unfair.p < 1e-4
    pooled = mb.fit(mb.read_responses(in_groups(25), group="group"), 1).goodness
    assert pooled.df <= 55 - 20 and pooled.p > 0.01 and "pooled" in str(pooled)
    assert mb.fit(mb.read_responses(in_groups(25), covariates="group"), 1).goodness.p > 0.01


@pytest.mark.parametrize("missing", [0, 0.2])
def test_only_the_item_with_the_wrong_curve_is_flagged(missing):
    rng = np.random.default_rng(0)
    theta = rng.standard_normal((3000, 1))
    logits = 1.5 * theta + np.linspace(-1.5, 1.5, 20)
    logits[:, :1] = theta + 1.2 * (theta**2 - 1)
    table = pd.DataFrame(rng.random(logits.shape) < special.expit(logits)).astype(float).add_prefix("Q")
    flags = mb.fit(table.mask(rng.random(table.shape) < missing), 1).item_fit["flag"]
    assert flags[flags != ""].to_dict() == {"Q0": "large"}


def test_what_cannot_be_tested_is_left_out_by_name():
    saturated = mb.fit(answers(3, 1, 500), 1)
    long = mb.fit(answers(150, 1, 500), 1)
    unknown = mb.fit(answers(12, 1, 500), 1, weights=np.arange(500) % 3 + 1)
    for fit, reason in (saturated, "no degrees of freedom"), (long, "too long"), (unknown, "weights"):
        assert reason in fit.goodness.left_out and reason in str(fit.goodness)
        assert np.isnan([fit.goodness.m2, fit.goodness.rmsea]).all() and 0 < fit.goodness.srmsr < 0.05
    assert saturated.item_fit["note"].str.contains("no degrees of freedom").all()
    assert stats.kstest(long.item_fit["p"], "uniform").pvalue > 0.001


def test_a_multistage_test_is_not_taken_for_misfit():
    table = answers(18, 1, 2000).astype(float)
    able = table.iloc[:, :6].sum(axis=1) > 3
    table.loc[able, table.columns[6:12]] = table.loc[~able, table.columns[12:]] = np.nan
    fit = mb.fit(table, 1)
    assert "adaptive" in fit.goodness.left_out and "adaptive" in fit.item_fit.attrs["left_out"]


def test_information_is_birnbaums():
    fit = mb.fit(answers(10, 1, 1000, guessing=0.2), 1, 0.2)
    found, slopes = fit.information(abilities=[-2, 0, 1.5]), fit.slopes.values
    p = 0.2 + 0.8 * special.expit(slopes * found["ability"].values + fit.intercepts.values[:, None])
    by_item = slopes**2 * (1 - p) / p * ((p - 0.2) / 0.8) ** 2
    np.testing.assert_allclose(found["item_information"], by_item, 1e-5)
    np.testing.assert_allclose(found["se"], by_item.sum(axis=0) ** -0.5, 1e-5)
    np.testing.assert_allclose(fit.information(1, [-2, 0, 1.5], [0, 3])["information"], by_item[[0, 3]].sum(0), 1e-5)
    left, right = mb.plot.information(fit).axes
    np.testing.assert_allclose(left.lines[0].get_ydata() ** -0.5, right.lines[0].get_ydata())
    assert mb.plot.information(fit, 3).axes[0].lines[0].get_ydata()[80] == pytest.approx(by_item[3, 1], 1e-5)
    with pytest.raises(mb.DataError, match="no factor 2"):
        fit.information(2)


def test_information_allows_for_the_other_factors_and_the_testlets():
    table, testlets = with_testlets(1000)
    for fit in mb.fit(table, 1, testlets=testlets), mb.fit(answers(12, 3, 1000), 3):
        solution, factor = fit.solution(), fit.n_dims - 1
        slopes, prior = solution.slopes.values, solution.correlation.values
        if fit.spec.testlets:
            slopes = np.hstack([slopes, fit.curves.testlet_slopes[:, None] * np.repeat(np.eye(3), 4, axis=0)])
            prior = np.eye(4)
        p = special.expit(slopes @ prior[factor] * 0.7 + fit.intercepts.values)
        posterior = np.linalg.inv(np.linalg.inv(prior) + slopes.T * (p * (1 - p)) @ slopes)
        found = fit.information(factor + 1, 0.7)["information"].item()
        assert found + 1 == pytest.approx(1 / posterior[factor, factor], 1e-5)
