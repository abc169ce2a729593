"""Comparing groups: the nested models against R, and the items' differences against what was planted."""

import json

import numpy as np
import pandas as pd
import pytest
import reference
from scipy import stats
from support import items, ordered_items, peer_values, shared

import mirtbayes as mb
from mirtbayes.cli import main

SLOPES, INTERCEPTS = items(16, 1, 1.4)


def sample(shifts, means=(0, 0.6), sizes=1500, slopes=SLOPES, intercepts=INTERCEPTS, factors=None, seed=0, **options):
    """Groups a, b and so on. `shifts` and `factors` change the last one's intercepts and slopes, by position."""
    tables = []
    for number, (mean, size) in enumerate(zip(means, np.broadcast_to(sizes, len(means)))):
        moved, scaled = np.zeros(len(slopes)), slopes.copy()
        if number == len(means) - 1:
            moved[list(shifts)] = list(shifts.values())
            for item, factor in (factors or {}).items():
                scaled[item] *= factor
        own = (np.transpose(intercepts) + moved + scaled[:, 0] * mean).T
        if options.get("family") == "partial_credit":
            own = own.cumsum(axis=1)
        answers = mb.simulate(scaled, own, int(size), seed=100 * seed + number, **options)
        tables.append(answers.assign(land="abcdefgh"[number]))
    return pd.concat(tables, ignore_index=True)


def compared(table, n_dims=1, ordered=False, **options):
    found = mb.invariance(mb.read_responses(table, group="land", ordered=ordered), n_dims, **options)
    assert found.table["converged"].all() and found.table["loglik"].diff().max() < 0.1
    return found


def large(found):
    """The items named for more than chance would give at these sizes."""
    return set(found.items.query("differs and abs(logits) > 0.45").index)


def test_fims_agrees_with_r():
    found = mb.invariance(mb.read_responses(shared("data/fims.csv"), group="country", drop=["SEX"]), n_dims=1)
    table = found.table
    assert list(table.index) == ["configural", "metric", "scalar"] and list(table["n_params"]) == [56, 43, 30]
    assert table.loc["configural", "loglik"] == pytest.approx(peer_values("fims_groups_configural")["loglik"], abs=0.05)
    # multipleGroup(x, 1, country, invariance = c("slopes", "free_var"), TOL = 1e-6)
    assert table.loc["metric", "loglik"] == pytest.approx(-45093.17366, abs=0.05)
    # With quadpts = 121, theta_lim = c(-10, 10). R's default grid ends at 6, which cuts off the abler country's tail.
    assert table.loc["scalar", "loglik"] == pytest.approx(-45437.32769, abs=0.05)
    assert table["df"].sum() == 26 and found.verdict.startswith("Compare scores across country only with caution")


def test_ordered_items_agree_with_r():
    path = shared("data/timss_partial_credit.csv")
    data = mb.read_responses(path, group="IDCNTRY", drop=["ITSEX", "IDBOOK"], ordered=True)
    table = mb.invariance(data, 1, family="partial_credit").table
    # multipleGroup(x, 1, IDCNTRY, itemtype = "gpcm", TOL = 1e-6) with each model's invariance =; it has no priors
    assert list(table["loglik"]) == pytest.approx([-9926.4866, -9947.6478, -10113.7934], abs=0.2)
    assert list(table["n_params"]) == [52, 42, 28]


def test_effect_sizes_are_those_planted():
    found = compared(sample({2: 0.8, 5: 0.8, 7: 0.8}, sizes=30_000, factors={9: 0.4}))
    theta = 0.6 + stats.norm.ppf((np.arange(2000) + 0.5) / 2000)[:, None]
    own_slopes = SLOPES * np.where(np.arange(16) == 9, 0.4, 1)[:, None]
    own = reference.logistic(own_slopes, INTERCEPTS + 0.8 * np.isin(np.arange(16), [2, 5, 7]))(theta)
    points = own - reference.logistic(SLOPES, INTERCEPTS)(theta)
    table = found.items.xs("b", level="group").loc[list(found.fit.responses.items)]
    assert np.allclose(table["signed"], points.mean(axis=0), atol=0.012)
    assert np.allclose(table["unsigned"], np.abs(points).mean(axis=0), atol=0.012)
    assert set(found.differing_items) == {"item3", "item6", "item8", "item10"}
    assert table.loc["item10", "slope_ratio"] == pytest.approx(0.4, abs=0.05)
    assert table.loc["item3", "logits"] == pytest.approx(0.8, abs=0.1)
    total = found.scores.loc["b", "total"]
    assert total["signed"] == pytest.approx(points.sum(axis=1).mean(), abs=0.04)
    assert total["mean_on_anchors"] == pytest.approx(0.6, abs=0.03) and total["mean"] > 0.63


@pytest.mark.parametrize(
    ("shifts", "sizes", "opening"),
    [
        ({}, 2000, "Scores can be compared across land: "),
        (dict.fromkeys(range(5), -1.5), 2000, "Don't compare scores across land"),
        ({0: 2, 1: -2, 4: 2, 6: -2}, 2000, "Compare scores across land only with caution"),
        ({}, 40, "There are too few persons to tell"),
    ],
)
def test_the_first_sentence_says_whether_it_matters(shifts, sizes, opening):
    assert repr(compared(sample(shifts, (0, 0), sizes, intercepts=np.zeros(16)))).startswith(opening)


def test_booklets_link_groups_through_others():
    slopes, intercepts = items(24, 1, 1.4)
    table = sample({13: 1}, (-0.5, 0, 0.5), slopes=slopes, intercepts=intercepts)
    for land, unseen in ("a", slice(12, 24)), ("c", slice(0, 12)):
        table.loc[table["land"] == land, table.columns[unseen]] = np.nan
    found = compared(table)
    assert large(found) == {("item14", "c")}
    assert list(found.table["n_params"]) == [2 * 48, 24 + 48 + 2, 48 + 4]
    assert found.scores.loc[("c", "total"), "mean_on_anchors"] == pytest.approx(1, abs=0.15)
    with pytest.raises(mb.DataError, match="in common"):
        compared(table[table["land"] != "b"])


def test_one_of_many_groups_is_named_and_a_tiny_one_is_not_judged():
    found = compared(sample({3: 1}, (0, 0.3, -0.4, 0, 0.5), (800, 800, 800, 12, 800)))
    assert large(found) == {("item4", "e")}
    assert "too few" in found.groups.loc["d", "note"] and np.isnan(found.congruence.loc["d", 1])
    assert "but for d, with too few persons" in found.verdict


@pytest.mark.parametrize("family", ["logistic", "partial_credit"])
def test_a_category_that_one_group_never_uses(family):
    slopes, intercepts = ordered_items(10, 1, 4, 1.2)
    table = sample({6: -0.8}, slopes=slopes, intercepts=intercepts, family=family)
    table.loc[(table["land"] == "a") & (table["item1"] == 1), "item1"] = 2
    found = compared(table, ordered=True, family=family)
    assert found.items.loc[("item7", "b"), "logits"] == pytest.approx(-0.8, abs=0.2)
    assert {"item1", "item7"} <= set(found.differing_items) and "item1 (1) in a" in " ".join(found.notes)


def test_an_item_that_a_whole_group_fails_is_named():
    found = compared(sample({4: -30}))
    assert found.differing_items[0] == "item5" and large(found) == {("item5", "b")}
    assert "same score on item5 in b" in " ".join(found.notes)


def test_two_dimensions():
    slopes, intercepts = items(16, 2)
    table = sample({1: 1}, slopes=slopes, intercepts=intercepts, correlation=0.3)
    found = compared(table, 2)
    assert large(found) == {("item2", "b")} and found.congruence.min(axis=None) > 0.98
    assert list(found.groups["n_major"]) == [2, 2] and list(found.table["df"][1:]) == [31 - 3, 16 - 2]
    alone = [mb.assess(part.drop(columns="land"), guessing=0, check=False) for _, part in table.groupby("land")]
    assert list(found.groups["n_dims"]) == [result.n_dims for result in alone]
    apart = sum(result.fits[2].loglik for result in alone)
    assert found.table.loc["configural", "loglik"] == pytest.approx(apart, abs=0.1)


@pytest.mark.usefixtures("interpreted")
def test_rasch_and_confirmatory_models_keep_their_constraints():
    rasch = compared(sample({2: 1}, slopes=np.ones((16, 1))), family="rasch")
    assert list(rasch.table["df"][1:]) == [0, 15] and rasch.table.loc["metric", "chi2"] < 0.1
    slopes, intercepts = items(16, 2)
    table = sample({1: 1}, slopes=slopes, intercepts=intercepts, correlation=0.3)
    pattern = mb.Confirmatory({"odd": table.columns[0:16:2], "even": table.columns[1:16:2]})
    found = compared(table, None, family=pattern)
    assert list(found.table["df"][1:]) == [14, 14] and found.table.loc["metric", "p"] > 0.01
    assert large(found) == {("item2", "b")} and large(rasch) == {("item3", "b")}
    assert found.scores.loc["b", "mean_on_anchors"].to_dict() == pytest.approx({"odd": 0.6, "even": 0}, abs=0.12)


def test_a_group_with_a_dimension_of_its_own():
    tables = [mb.simulate(*items(16, k, 1.8), 1000, seed=k).assign(land=f"k{k}") for k in (1, 2)]
    found = compared(pd.concat(tables, ignore_index=True))
    assert list(found.groups["n_major"]) == [1, 2] and "different numbers of scores" in found.verdict
    assert not found.verdict.startswith("Scores can be compared")


def test_a_fit_brings_its_guessing_and_testlets():
    shared_by_four = np.column_stack([SLOPES, 1.2 * (np.arange(16) < 4)])
    table = sample({8: 1.2}, slopes=shared_by_four, guessing=0.2, sizes=2500)
    fit = mb.fit(table, 1, "estimate", group="land", testlets={"passage": list(table.columns[:4])})
    found = mb.invariance(fit)
    assert large(found) == {("item9", "b")} and found.table.loc["scalar", "loglik"] == fit.loglik
    assert list(found.table["n_params"]) == [2 * 52, 52 + 16 + 1, 52 + 2] and found.table["converged"].all()
    with pytest.raises(mb.DataError, match="has its own guessing"):
        mb.invariance(fit, guessing=0)


def test_weights_put_the_models_on_one_scale():
    table = sample({2: 1}, sizes=800)
    table["w"] = np.random.default_rng(0).uniform(0.5, 1.5, len(table)) * np.where(table["land"] == "a", 4, 1)
    data = mb.read_responses(table, group="land", weights="w")
    found, apart = mb.invariance(data, 1), 0
    for _, part in table.groupby("land"):
        own = mb.fit(part.drop(columns="land"), weights="w")
        apart += own.loglik * data.weights[part.index].sum() / own.responses.size
    assert found.table.loc["configural", "loglik"] == pytest.approx(apart, abs=0.2)
    assert large(found) == {("item3", "b")} and "The weights give" in found.notes[0]


def test_what_is_refused():
    table = sample({}, sizes=100)
    with pytest.raises(mb.DataError, match="group="):
        mb.invariance(table.drop(columns="land"))
    table.loc[table["land"] == "b", table.columns[2:16]] = np.nan
    with pytest.raises(mb.DataError, match="land b can't be fitted on its own"):
        compared(table)


def test_the_report_has_a_section_in_which_text_stays_text(tmp_path):
    table = sample({2: 1}, sizes=500).replace({"land": {"b": "<i>$b^$"}}).rename(columns={"item3": "<b>x"})
    page = (
        mb.assess(table, 1, 0, bound="regression", group="land", check=False)
        .report(tmp_path / "groups.html")
        .read_text()
    )
    assert "<h2>The groups</h2>" in page and "&lt;b&gt;x" in page and "&lt;i&gt;$b^$" in page
    assert "<b>" not in page and "<i>" not in page
    plain = mb.fit(table.drop(columns="land")).report(tmp_path / "plain.html").read_text()
    assert "The groups" not in plain


def test_the_command(tmp_path, capsys):
    sample({2: 1.2}, sizes=500).to_csv(tmp_path / "lands.csv", index=False)
    arguments = ["invariance", str(tmp_path / "lands.csv"), "--group", "land", "--dims", "1"]
    assert main(arguments) == 0 and "item3" in capsys.readouterr().out
    assert main([*arguments, "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert facts["items"][0]["item"] == "item3" and facts["table"][1]["model"] == "metric"
