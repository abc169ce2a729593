"""Ratings, partial credit and mixed tests, through every public function."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import reference
from scipy import optimize, special, stats
from sequential import Sequential
from support import ordered_answers, ordered_items, peer_values, shared

import mirtbayes as mb
from mirtbayes.dimensionality import indices

MODELS = {"logistic": reference.graded, "partial_credit": reference.partial_credit}
both_families = pytest.mark.parametrize("family", MODELS)
NODES = np.linspace(-6, 6, 241)
FLAT = pm.Normal.dist(0, 1000)


def categories(responses):
    return np.where(responses.observed, responses.values, np.nan)


def curves_of(fit, family="logistic"):
    return MODELS[family](fit.slopes.values, fit.intercepts.values)


def true_items(family, *arguments, **options):
    slopes, intercepts = ordered_items(*arguments, **options)
    return slopes, intercepts.cumsum(axis=1) if family == "partial_credit" else intercepts


def posteriors(answers, probability):
    """[person, node] over NODES."""
    return special.softmax(reference._loglik(answers, probability(NODES[:, None])) - NODES**2 / 2, axis=1)


@pytest.fixture(scope="module")
def ratings():
    """Scored 1 to 5, but the first item is 10, 20, 40, 50 and 90."""
    table = ordered_answers(8, 1, 600, missing=0.05).to_frame() + 1
    table["item1"] = table["item1"].map({1: 10, 2: 20, 3: 40, 4: 50, 5: 90})
    return table


@pytest.fixture(scope="module")
def rated(ratings):
    with_gaps = mb.read_responses(ratings.assign(item1=ratings["item1"].rank(method="dense")), ordered=True)
    scales = ((10, 20, 40, 50, 90), *with_gaps.scales[1:])
    return mb.fit(replace(with_gaps, scales=scales), method="laplace", draws=100)


@pytest.fixture(scope="module")
def questionnaire():
    table = ordered_answers(12, 2, 800, missing=0.03).to_frame() + 1
    return mb.assess(mb.read_responses(table, ordered=True), max_dims=2, alpha=0.1, check=False)


@pytest.fixture(scope="module")
def mixed():
    """Six items that can be guessed, two right-or-wrong ones that can't, and four of four categories."""
    slopes, intercepts = ordered_items(12, 1, [2] * 8 + [4] * 4, slope=2)
    intercepts[:6, 0] = -1.5
    table = mb.simulate(slopes, intercepts, 6000, guessing=[0.25] * 6 + [0] * 6)
    return mb.read_responses(table, ordered=list(table.columns[8:]))


@pytest.mark.parametrize(("family", "name"), [("logistic", "science_graded_1"), ("partial_credit", "science_gpcm_1")])
def test_science_agrees_with_r_mirt(family, name):
    responses, peer = mb.read_responses(shared("data/science.csv"), ordered=True), peer_values(name)
    fit, items = mb.fit(responses, family=family), pd.DataFrame(peer["items"]).T
    assert peer["loglik"] - 0.06 < fit.loglik < peer["loglik"]
    # With 392 persons the prior pulls the steepest item, so its pull is taken out here.
    flat = dict.fromkeys(["slopes", "intercepts"], FLAT)
    fit = mb.fit(responses, family=family, priors=flat)
    np.testing.assert_allclose(fit.slopes[:, 0], items["a1"], rtol=0.015)
    np.testing.assert_allclose(fit.intercepts, items[["d1", "d2", "d3"]], rtol=0.015)


@pytest.mark.parametrize("n_dims", [1, 2])
def test_bfi_agrees_with_r_mirt(n_dims):
    responses = mb.read_responses(shared("data/bfi.csv"), items="A1:O5", ordered=True)
    fit, peer = mb.fit(responses, n_dims), peer_values(f"bfi_graded_{n_dims}")
    exact = reference.by_trapezoids(responses.values, curves_of(fit), n_dims, reach=7).sum()  # real persons stray far
    assert fit.loglik == pytest.approx(exact, abs=0.02)
    assert fit.loglik > peer["loglik"] - 0.05
    assert fit.loglik < peer["loglik"] + 0.05 or "lower bound" in peer["note"]


@pytest.mark.parametrize("n_dims", [1, 2])
def test_bench_graded_is_exact_and_within_the_peers_integration_error(n_dims):
    responses = mb.read_responses(shared("data/bench_graded.csv"), ordered=True)
    fit = mb.fit(responses, n_dims)
    exact = reference.by_trapezoids(responses.values, curves_of(fit), n_dims).sum()
    assert fit.loglik == pytest.approx(exact, abs=0.02)
    assert fit.loglik == pytest.approx(peer_values(f"bench_graded_{n_dims}")["loglik"], abs=0.6)


def test_g2_and_r2_by_counting_patterns():
    responses = ordered_answers(5, 1, 3000, [2, 3, 3, 3, 4])
    row = mb.assess(responses, guessing=0, max_dims=1, alpha=0.1, check=False).table.loc[1]
    patterns, counts = np.unique(responses.values, axis=0, return_counts=True)
    logs = reference.by_trapezoids(patterns, curves_of(mb.fit(responses)), 1)
    g2, df = 2 * counts @ (np.log(counts / 3000) - logs), 2 * 3 * 3 * 3 * 4 - 1 - (5 + 10)
    assert (row["g2"], row["g2_df"], row["g2_p"]) == pytest.approx((g2, df, stats.chi2.sf(g2, df)), abs=0.02)
    independence = -3000 * sum(stats.entropy(np.bincount(column)) for column in responses.values.T)
    assert row["r2"] == pytest.approx(1 - (counts @ logs / independence) ** (-2 * independence / 3000), abs=1e-4)


@both_families
@pytest.mark.parametrize("method", ["laplace", "advi", "nuts"])
def test_every_method_covers_the_truth_even_beside_a_rare_category(family, method):
    slopes, intercepts = true_items(family, 6, 1, 4)
    intercepts[0, 2] -= 5.5
    intercepts[1, 1] = intercepts[1, 2] + 0.02 if family == "logistic" else intercepts[1, 1] - 4.5
    table = mb.simulate(slopes, intercepts, 800, family=family, seed=3)
    assert 1 <= (table["item1"] == 3).sum() <= 9 and 1 <= (table["item2"] == 2).sum() <= 9
    fit = mb.fit(mb.read_responses(table, ordered=True), family=family, method=method, draws=300, chains=2)
    solution = fit.solution()
    assert not [problem for problem in fit.problems if "ESS" not in problem and "R-hat" not in problem]
    for name, truth in ("slopes", slopes), ("intercepts", intercepts):
        draws = solution.posterior[name].values
        assert (abs(draws.mean(axis=(0, 1)) - truth) < 3.5 * draws.std(axis=(0, 1))).all()
    point = mb.fit(fit.responses, family=family) if method == "nuts" else fit  # NUTS reports the mode's
    assert fit.loglik == pytest.approx(reference.by_trapezoids(table, curves_of(point, family), 1).sum(), abs=0.02)
    if family == "logistic":
        assert (np.diff(solution.posterior["intercepts"]) < 0).all()


def test_a_rare_lowest_category_leaves_the_other_steps_as_sure_as_they_are():
    table = ordered_answers(6, 1, 500).to_frame()
    table.loc[table.index[table["item1"] == 0][1:], "item1"] = 1
    responses = mb.read_responses(table, ordered=True)
    nuts, *others = (mb.fit(responses, method=method, chains=2) for method in ("nuts", "laplace", "advi"))
    assert not nuts.idata["sample_stats"]["diverging"].any()
    errors = nuts.standard_errors["intercepts"][:4]
    for fit in others:
        np.testing.assert_allclose(fit.standard_errors["intercepts"][1:4], errors[1:], rtol=0.1)
        np.testing.assert_allclose(fit.standard_errors["intercepts"][0], errors[0], rtol=0.3)


@both_families
def test_standard_errors_are_those_of_the_reference_likelihood(family):
    responses = ordered_answers(4, 1, 1500, 3, family=family)
    fit = mb.fit(responses, family=family, method="laplace", draws=4000)
    patterns, counts = np.unique(responses.values, axis=0, return_counts=True)

    def loglik(x):
        return counts @ reference.by_trapezoids(patterns, MODELS[family](x[:4, None], x[4:].reshape(4, 2)), 1)

    mode = np.append(fit.slopes, fit.intercepts)
    hessian = optimize.approx_fprime(mode, lambda x: optimize.approx_fprime(x, loglik, 1e-4), 1e-3)
    errors = np.append(fit.standard_errors["slopes"], fit.standard_errors["intercepts"])
    np.testing.assert_allclose(errors, np.sqrt(np.diag(np.linalg.inv(-hessian))), rtol=0.05)


@both_families
def test_rotation_recovers_the_scales_with_intervals(family):
    counts = [2, 3, 5, 7] * 3
    slopes, intercepts = true_items(family, 12, 2, counts)
    fit = mb.fit(ordered_answers(12, 2, 3000, counts, family=family), 2, family=family, method="laplace", draws=300)
    interval = fit.rotate("target", np.where(slopes == 0, 0, np.nan)).interval(0.95)
    for name, truth in ("slopes", slopes), ("intercepts", intercepts):
        low, high = interval[name].values
        np.testing.assert_array_equal(np.isnan(low), np.isnan(truth))
        assert ((low < truth) & (truth < high))[~np.isnan(truth)].mean() > 0.85
    low, high = interval["correlation"][:, 0, 1]
    assert 0.4 < low < 0.5 < high < 0.6


@both_families
def test_scores_are_posterior_means(family):
    responses = ordered_answers(8, 1, 300, [2, 3, 5, 7] * 2, missing=0.1, family=family)
    fit = mb.fit(responses, family=family)
    weights, scores = posteriors(categories(responses), curves_of(fit, family)), fit.scores()
    np.testing.assert_allclose(scores["score"][:, 0], weights @ NODES, atol=2e-3)
    np.testing.assert_allclose(scores["sd"][:, 0] ** 2, weights @ NODES**2 - (weights @ NODES) ** 2, atol=2e-3)


@pytest.mark.parametrize(
    ("family", "link"), [("logistic", "logit"), ("logistic", "probit"), ("partial_credit", "logit")]
)
def test_simulated_patterns_have_their_probabilities(family, link):
    slopes, intercepts = true_items(family, 3, 1, [2, 3, 4], slope=1)
    table = mb.simulate(slopes, intercepts, 50_000, link=link, family=family)
    patterns, counts = np.unique(table, axis=0, return_counts=True)
    model = MODELS[family](slopes, intercepts, **({"link": special.ndtr} if link == "probit" else {}))
    expected = 50_000 * np.exp(reference.by_trapezoids(patterns, model, 1))
    assert len(patterns) == 24
    assert stats.chi2.sf(((counts - expected) ** 2 / expected).sum(), 23) > 0.01


def test_simulated_observed_and_replicated_answers_are_in_the_users_scores(rated, ratings):
    idata = rated.add_predictive().idata
    np.testing.assert_array_equal(idata["observed_data"]["responses"], ratings)
    replicated = idata["posterior_predictive"]["responses"].values[0]
    assert (np.isnan(replicated) == ratings.isna().to_numpy()).all()
    for answers in rated.simulate(20_000).to_numpy(), replicated.reshape(-1, 8):
        assert set(answers[:, 0][~np.isnan(answers[:, 0])]) == {10, 20, 40, 50, 90}
        np.testing.assert_allclose(np.nanmean(answers, axis=0), ratings.mean(), rtol=0.02)


def test_a_discrepancy_gets_the_users_scores_and_their_expectations(rated, ratings):
    calls = []

    def record(answers, expected):
        calls.append((answers, expected))
        return np.nanmean((answers - expected) ** 2)

    check = mb.predictive_check(rated, 100, discrepancies={"mine": record})
    np.testing.assert_array_equal(calls[0][0], ratings)
    model = curves_of(rated)
    by_node = (model(NODES[:, None]) * np.array(rated.responses.scales)).sum(axis=2)
    exact = posteriors(categories(rated.responses), model) @ by_node
    errors = np.mean([expected for _, expected in calls], axis=0) - exact
    assert (np.abs(errors).mean(axis=0) < 0.04 * ratings.std()).all()
    assert min(check.p_values.values()) > 0.05


def test_a_check_finds_the_missing_dimension(questionnaire):
    assert mb.predictive_check(questionnaire.fits[1], 40).p_values["sgddm"] == 0
    assert mb.predictive_check(questionnaire.fits[2], 40).p_values["sgddm"] > 0.05


@both_families
def test_loo_prefers_the_true_family(family):
    responses = ordered_answers(8, 1, 2000, family=family)
    fits = {name: mb.fit(responses, family=name, method="laplace", draws=200) for name in MODELS}
    assert mb.compare(fits).index[0] == family
    idata = fits[family].add_log_likelihood().idata
    draw = fits[family].rotate("none").posterior.isel(chain=0, draw=5)
    exact = reference.by_trapezoids(responses.values, MODELS[family](draw["slopes"], draw["intercepts"]), 1)
    np.testing.assert_allclose(idata["log_likelihood"]["responses"][0, 5], exact, atol=2e-3)


@pytest.mark.usefixtures("interpreted")
def test_rasch_is_masters_partial_credit_model():
    intercepts = true_items("partial_credit", 8, 1, [2, 3, 4, 5] * 2, slope=1)[1]
    table = mb.simulate(np.full(8, 1.2), intercepts, 4000, family="partial_credit")
    fit = mb.fit(mb.read_responses(table, ordered=True), family="rasch")
    assert fit.n_params == 1 + 20
    np.testing.assert_allclose(fit.slopes, 1.2, atol=0.05)
    np.testing.assert_allclose(fit.intercepts, intercepts, atol=0.25)
    exact = reference.by_trapezoids(table, curves_of(fit, "partial_credit"), 1).sum()
    assert fit.loglik == pytest.approx(exact, abs=0.02)


@pytest.mark.usefixtures("interpreted")
def test_a_confirmatory_pattern_takes_graded_items():
    responses, (slopes, intercepts) = ordered_answers(10, 2, 3000, correlation=0.6), ordered_items(10, 2)
    fit = mb.fit(responses, family=mb.Confirmatory(slopes))
    np.testing.assert_allclose(fit.solution().slopes, slopes, atol=0.2)
    np.testing.assert_allclose(fit.intercepts, intercepts, atol=0.25)
    assert float(fit.solution().correlation[0, 1]) == pytest.approx(0.6, abs=0.04)
    assert fit.loglik == pytest.approx(reference.by_trapezoids(responses.values, curves_of(fit), 2).sum(), abs=0.05)


def test_a_family_for_two_categories_refuses_more():
    with pytest.raises(mb.DataError, match="two categories.*item1"):
        mb.fit(ordered_answers(), 2, family="partially_compensatory")


@both_families
@pytest.mark.filterwarnings("ignore:`find_MAP` will")
def test_pymc_finds_the_same_mode(family):
    responses = ordered_answers(6, 1, 500, [2, 3, 5] * 2, family=family)
    found = pm.find_MAP(model=mb.build_model(responses, family=family), progressbar=False)
    fit = mb.fit(responses, family=family)
    np.testing.assert_allclose(found["intercepts"], fit.parameters["intercepts"], atol=0.02)
    np.testing.assert_allclose(abs(found["slopes"]), fit.slopes, atol=0.02)


def test_guessing_by_item(mixed):
    fit = mb.fit(mixed, guessing=dict.fromkeys(mixed.items[:5], "estimate") | {"item6": 0.25})
    assert fit.n_params == 12 + 20 + 5
    np.testing.assert_allclose(fit.guessing[:5], 0.25, atol=0.04)
    assert fit.guessing[5:].values.tolist() == [0.25] + [0] * 6
    model = reference.graded(fit.slopes.values, fit.intercepts.values, fit.guessing.values)
    assert fit.loglik == pytest.approx(reference.by_trapezoids(mixed.values, model, 1).sum(), abs=0.05)
    with pytest.raises(mb.DataError, match="item12 a guessing of 0"):
        mb.fit(mixed, guessing={"item12": "estimate"})


def test_a_mixed_test_has_guessing_for_its_right_or_wrong_items(mixed, tmp_path):
    result = mb.assess(mixed, max_dims=1, alpha=0.1)
    assert (result.n_dims, result.guessing) == (1, "estimated")
    table = result.guessing_table
    assert tuple(table.index) == mixed.items[:8]
    frame = mixed.to_frame()
    rest = frame.sum(axis=1) - frame["item1"]
    assert table.loc["item1", "low_scorers"] == pytest.approx(frame["item1"][rest <= rest.quantile(0.1)].mean())
    assert result.indices.loc["BIC", "corrected"] == 1
    parameters = pd.read_csv(result.write_parameters(tmp_path / "a.csv"))
    np.testing.assert_allclose(parameters["guessing"], result.fit.guessing, atol=1e-5)
    page = result.report(tmp_path / "a.html").read_text(encoding="utf-8")
    assert "<h3>Guessing</h3>" in page and "polychoric" in page


def test_indices_for_two_categories_are_left_out_by_name(questionnaire):
    table = questionnaire.indices
    assert "corrected" not in table
    only_binary = table.index.str.match("NOHARM|Kao")
    assert table["note"].str.contains("two categories").tolist() == only_binary.tolist()
    assert table.loc[only_binary, "uncorrected"].isna().all()
    assert (table.loc[["BIC", "Parallel analysis", "Eigenvalues", "WLSMV RMSEA"], "uncorrected"] == 2).all()


def test_ratings_get_no_talk_of_guessing(questionnaire, tmp_path):
    page = questionnaire.report(tmp_path / "a.html").read_text(encoding="utf-8")
    text = re.sub(r"<style>.*</style>|<[^>]*>", " ", page, flags=re.S)
    text += indices.heading(questionnaire.indices) + indices.as_text(questionnaire.indices) + repr(questionnaire.fit)
    text += repr(questionnaire)
    assert not re.findall(r"guess|right.or.wrong|get wrong|correct|tetrachoric|Yeh", text, re.I)
    assert "Graded multidimensional" in text and "polychoric" in text
    parameters = pd.read_csv(questionnaire.write_parameters(tmp_path / "a.csv"))
    assert "guessing" not in parameters
    np.testing.assert_allclose(parameters.filter(regex=r"^intercepts_\d+$"), questionnaire.fit.intercepts, atol=1e-5)
    with pytest.raises(mb.DataError, match="this test has none"):
        mb.plot.guessing(questionnaire)


@both_families
def test_category_curves_run_along_the_items_own_direction(family):
    fit = mb.fit(ordered_answers(8, 2, 500, [3, 5] * 4, family=family), 2, family=family)
    lines = mb.plot.category_curves(fit, "item2").axes[0].lines
    direction = fit.slopes.values[1] / np.linalg.norm(fit.slopes.values[1])
    exact = curves_of(fit, family)(lines[0].get_xdata()[:, None] * direction)[:, 1]
    np.testing.assert_allclose(np.transpose([line.get_ydata() for line in lines]), exact, atol=1e-5)
    assert [line.get_label() for line in lines] == list("01234")


def test_item_plots_show_expected_scores_and_fisher_information(questionnaire):
    fit = questionnaire.fit
    assert mb.plot.surface(fit).axes[0].get_zlim() == (1, 5)
    assert mb.plot.contour(fit).axes[0].get_title() == "item1: Expected score"
    slopes, intercepts = fit.slopes.values[0], fit.intercepts.values[0]
    arrows = mb.plot.item_vectors(fit).axes[0].collections[0]
    np.testing.assert_allclose(arrows.get_offsets()[0], -intercepts.mean() * slopes / (slopes @ slopes))
    # Samejima's information at the origin, which is the middle of the 25 points, along the first axis.
    above = np.pad(special.expit(intercepts), 1, constant_values=(1, 0))
    exact = slopes[0] ** 2 * (np.diff(above * (1 - above)) ** 2 / -np.diff(above)).sum()
    axes = mb.plot.information(fit, 0).axes[0]
    longest = float(re.search(r"is ([\d.]+)", axes.get_title())[1])
    assert axes.lines[12].get_xdata()[1] / 0.47 * longest == pytest.approx(exact, rel=0.01)


def sequential(slopes, intercepts):
    def probability(theta):
        found = np.zeros((len(theta), len(slopes), intercepts.shape[1] + 1))
        for item, steps in enumerate(intercepts):
            reached, steps = 1, steps[~np.isnan(steps)]
            for category, intercept in enumerate(steps):
                passes = special.expit(theta @ slopes[item] + intercept)
                found[:, item, category], reached = reached * (1 - passes), reached * passes
            found[:, item, len(steps)] = reached
        return found

    return probability


@pytest.mark.usefixtures("interpreted")
def test_a_family_of_ones_own_gives_category_probabilities():
    rng, slopes = np.random.default_rng(0), ordered_items(8, 1)[0]
    intercepts = rng.uniform(-0.5, 1.5, (8, 3))  # unlike graded ones, in any order
    intercepts[0, 1:] = intercepts[1, 2:] = np.nan
    chances = sequential(slopes, intercepts)(rng.standard_normal((6000, 1)))
    table = (rng.random((6000, 8, 1)) > chances.cumsum(axis=2)).sum(axis=2)
    responses = mb.read_responses(table, ordered=True)
    fit = mb.fit(responses, family=Sequential())
    np.testing.assert_allclose(fit.slopes, slopes, atol=0.15)
    np.testing.assert_allclose(fit.intercepts, intercepts, atol=0.25)
    exact = reference.by_trapezoids(table, sequential(fit.slopes.values, fit.intercepts.values), 1).sum()
    assert fit.loglik == pytest.approx(exact, abs=0.05)
    assert fit.loglik > mb.fit(responses).loglik + 20
    np.testing.assert_allclose(fit.simulate(20_000).mean(), table.mean(axis=0), atol=0.04)
    assert mb.predictive_check(fit, 20).p_values["sgddm"] > 0.05
