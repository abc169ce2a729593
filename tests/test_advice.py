"""Which scores the verdict advises."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import answers, ordered_answers, real_data, shared, subtests

import mirtbayes as mb
from mirtbayes.data.cells import Cells
from mirtbayes.data.responses import Responses
from mirtbayes.dimensionality.scores.optimism import lasting_variance
from mirtbayes.families.curves import linear_curves
from mirtbayes.families.structure import Testlets
from mirtbayes.families.true_scores import ScoreMoments


def names(first, last):
    return tuple(f"item{number}" for number in range(first, last + 1))


@given(st.integers(0, 10_000))
@settings(max_examples=5)
def test_prmse_is_the_squared_correlation_with_simulated_true_scores(seed):
    rng, cells = np.random.default_rng(seed), Cells(np.array([2, 3, 2, 4] * 3))
    steps = -np.sort(cells.padded(rng.normal(0, 1, cells.n_steps)))
    testlets = Testlets.among(range(12), {"a": (0, 1, 7), "b": (4, 5)})
    curves = linear_curves(
        rng.uniform(0.2, 1.5, (12, 2)),
        steps[~np.isnan(steps)],
        0.2 * (cells.n_categories == 2),
        cells=cells,
        testlets=testlets,
        testlet_slopes=1.5 * (testlets.of_item >= 0),
    )
    theta = rng.normal(size=(40_000, 2))
    sittings = [curves.answer(np.hstack([theta, rng.normal(size=theta.shape)]), rng) for _ in range(2)]
    own, again = (sitting[:, :6].sum(axis=1) for sitting in sittings)
    # A second sitting with new passages has the same true score and other errors.
    true_variance, total = np.cov(own, again)[0, 1], sittings[0].sum(axis=1)
    expected = true_variance / own.var(), np.cov(total, again)[0, 1] ** 2 / true_variance / total.var()
    found = ScoreMoments.of(curves, Responses.of(sittings[0], cells)).prmse(np.arange(6))
    np.testing.assert_allclose(found, expected, atol=0.02)


def test_a_booklet_is_as_reliable_as_the_items_that_it_holds():
    table = answers(40, 1, 3000)
    halves = table.mask(np.arange(40) % 4 // 2 == np.arange(3000)[:, None] % 2)
    halves.iloc[::10] = table.iloc[::10]
    whole, half = (mb.assess(data, guessing=0).advice.reliability for data in (table, halves))
    by_spearman_brown = whole / (2 - whole)
    assert half == pytest.approx(by_spearman_brown, abs=0.03)


def test_prmse_agrees_with_the_classical_formulas_where_the_model_fits():
    responses = real_data("reckase_3d")
    table, scores = mb.assess(responses, subscales=["A*", "C*", "B*"]).subscores, responses.to_frame()
    # sirt::prmse.subscores.scales(data, substr(names(data), 1, 1))["prmse.X", ], which is α, a lower bound
    alphas = [0.6216, 0.6479, 0.6367]
    np.testing.assert_allclose(table["reliability"], alphas, atol=0.01)
    for name, alpha in zip("ACB", alphas):
        part, total = scores.filter(regex=f"^{name}").sum(axis=1), scores.sum(axis=1)
        by_haberman = (part.cov(total) - (1 - alpha) * part.var()) ** 2 / (alpha * part.var() * total.var())
        assert table["reliability"][name] / table["added_value"][name] == pytest.approx(by_haberman, abs=0.005)


@pytest.mark.parametrize(
    ("sizes", "correlation", "n_scores"),
    [([10] * 4, 0.5, 4), ([10] * 4, 0.85, 1), ([30, 7], 0.4, 2), ([20, 20], 0.9, 1), ([6] * 7, 0.3, 7)],
)
def test_scores_follow_added_value(sizes, correlation, n_scores):
    result = mb.assess(subtests(sizes, correlation, 1500), guessing=0)
    assert (result.n_major, result.major_fit.n_dims, result.testlets) == (n_scores, n_scores, {})
    assert result.subscores["report"].sum() == (n_scores if n_scores > 1 else 0)
    if n_scores > 1:
        ends = np.cumsum(sizes)
        assert set(result.advice.scores.values()) == {names(end - size + 1, end) for size, end in zip(sizes, ends)}
        assert f"item1:item{sizes[0]}" in result.verdict
    elif result.n_dims > 1:
        assert " is led by item" in result.verdict


def test_each_column_of_scores_is_the_score_of_that_name(tmp_path):
    table = subtests([8, 14, 11], 0.3, 1500)
    result = mb.assess(table, guessing=0)
    scores = pd.read_csv(result.write_scores(tmp_path / "scores.csv"))
    for name, items in result.advice.scores.items():
        assert scores[f"score_{name}"].corr(table[list(items)].sum(axis=1)) > 0.95


def test_omega_and_ecv_match_a_second_order_population():
    table = subtests([12] * 3, 0.5, 6000)
    result = mb.assess(table, guessing=0)
    parts = table.to_numpy().reshape(-1, 3, 12).sum(axis=2)
    between = np.cov(parts.T)[np.triu_indices(3, 1)].mean()
    assert result.omega_h == pytest.approx(9 * between / parts.sum(axis=1).var(), abs=0.02)
    assert result.ecv == pytest.approx(0.5, abs=0.04)


def test_unrelated_subtests_never_get_a_total():
    result = mb.assess(subtests([8] * 3, 0, 1000), guessing=0)
    assert result.n_major == 3 and result.omega_h < 0.2
    assert "A total would mean little" in result.verdict


def test_short_rating_scales_are_scores_and_not_tasks():
    result = mb.assess(ordered_answers(16, 4, 800, slope=2, correlation=0.2))
    assert (result.n_major, result.testlets) == (4, {})


def test_a_lower_limit_gives_no_firm_count():
    result = mb.assess(subtests([8] * 5, 0.3, 1000), guessing=0, max_dims=2)
    assert result.capped and result.undecided
    assert "Report at least three scores" in result.verdict


@pytest.mark.usefixtures("interpreted")
def test_a_blueprint_is_judged_and_never_approved_by_other_dimensions(tmp_path):
    table = subtests([10] * 3, 0.4, 1500)
    crossing = mb.assess(table, guessing=0, subscales=np.tile(np.eye(3), (10, 1)))
    assert not crossing.subscores["report"].any()
    assert "None of your three subscales" in crossing.verdict and "do not follow them" in crossing.verdict
    assert crossing.advice.blueprint.correlations.min(axis=None) > 0.9

    own = {"algebra": "item1:item10", "geometry": "item11:item20", "data": "item21:item30"}
    following = mb.assess(table, guessing=0, subscales=own)
    assert following.subscores["report"].all() and "The dimensions found follow them" in following.verdict
    np.testing.assert_allclose(following.advice.blueprint.correlations.loc["algebra", "data"], 0.4, atol=0.08)
    scores = pd.read_csv(following.write_scores(tmp_path / "scores.csv"))
    assert scores["score_geometry"].corr(table.iloc[:, 10:20].sum(axis=1)) > 0.95
    loaded = mb.load(following.save(tmp_path / "a.nc"))
    assert repr(loaded) == repr(following)
    with pytest.raises(mb.DataError, match="item31"):
        mb.assess(table, subscales={"a": ["item31"]})


def test_reversed_items_are_named_before_any_total():
    table = answers(14, 1, 600)
    table[["item3", "item9"]] = 1 - table[["item3", "item9"]]
    result = mb.assess(table)
    assert result.advice.reversed_items == ("item3", "item9")
    assert "First reverse item3 and item9" in result.verdict and "Report one total" not in result.verdict
    assert result.advice.reliability == pytest.approx(mb.assess(answers(14, 1, 600)).advice.reliability, abs=0.02)


def test_small_samples_are_said_to_tell_little():
    few = mb.assess(answers(20, 2, 38, correlation=0.7), check=False)
    assert few.undecided and "too few to see a second" in few.verdict
    fewest = mb.assess(answers(120, 1, 12), check=False)
    assert (fewest.n_dims, fewest.n_major, fewest.undecided) == (1, 1, True)
    assert not mb.assess(answers(20, 1, 2000)).undecided


def test_blank_sheets_leave_guessing_on():
    table = answers(40, 1, 2000, slope=2, guessing=0.25)
    table.iloc[:20] = 0
    result = mb.assess(table)
    assert (result.n_dims, result.guessing) == (1, "estimated")
    assert "blank sheets" in repr(result)


@pytest.mark.parametrize(
    ("file", "reading", "options", "n_major"),
    [
        ("data/timss2003.csv", {"drop": ["age", "girl"]}, {}, 1),
        ("data/read.csv", {}, {}, 1),
        ("data/read.csv", {}, {"testlets": ["A*", "B*", "C*"]}, 1),
        ("data/ecpe.csv", {}, {}, 1),
        ("data/bfi.csv", {"items": "A1:O5", "ordered": True}, {}, 5),
        ("cases/pair.csv", {}, {}, 1),
    ],
)
def test_real_tests(file, reading, options, n_major):
    result = mb.assess(mb.read_responses(shared(file), **reading), check=False, **options)
    assert result.n_major == n_major
    if "timss" in file:
        assert result.testlets == {"M041300": ("M041300A", "M041300B", "M041300C", "M041300D")}
    if "bfi" in file:
        assert all(len({item[0] for item in items}) == 1 for items in result.advice.scores.values())


def test_most_of_a_rating_scale_is_no_testlet():
    table = pd.read_csv(shared("data/bfi.csv"))
    table["weight"] = np.random.default_rng(2027).lognormal(0, 0.6, len(table))
    data = mb.read_responses(table, items="A1:O5", ordered=True, weights="weight", weight_kind="sampling")
    result = mb.assess(data, max_dims=5)
    assert set(result.advice.scores.values()) == {tuple(f"{scale}{n}" for n in range(1, 6)) for scale in "ACENO"}


def test_a_picked_contrast_is_cut_to_what_a_new_sample_shows():
    rng, n_items, n_persons = np.random.default_rng(0), 100, 500
    spike, claimed, shown = np.r_[1.0, np.zeros(n_items - 1)], [], []
    for _ in range(30):
        sample = rng.normal(size=(n_persons, n_items)) * np.sqrt(1 + spike)
        sizes, axes = np.linalg.eigh(sample.T @ sample / n_persons)
        claimed.append(sizes[-1] - 1)
        shown.append(axes[:, -1] ** 2 @ spike)
    assert np.mean(claimed) > 1.3
    assert lasting_variance(np.array(claimed), n_items / n_persons).mean() == pytest.approx(np.mean(shown), abs=0.06)


@pytest.mark.parametrize("student", [0, 1, 2])
def test_a_booklet_of_a_few_hundred_students_has_one_score(student):
    everyone = mb.read_responses(shared("data/timss2007_rus.csv"), ordered=True).to_frame()
    seen = everyone.notna()
    items = seen.columns[seen.iloc[student]]
    booklet = mb.read_responses(everyone.loc[seen[items].mean(axis=1) > 0.8, items], ordered=True)
    assert mb.assess(booklet, check=False).n_major == 1
