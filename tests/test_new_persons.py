"""Scoring new persons by a saved model."""

import h5netcdf
import numpy as np
import pandas as pd
import pytest
import reference
from scipy import special
from support import ROOT, answers, ordered_answers

import mirtbayes as mb
from mirtbayes.cli import main

KEY = dict(zip([f"q{number}" for number in range(1, 7)], "ABCDAB"))
RATINGS = ["r1", "r2", "r3", "r4"]
READING = {
    "key": KEY | {"easy": "A"},
    "ordered": [*RATINGS, "essay"],
    "reverse": ["r2", "c2"],
    "cut": 3,
    "omit": 8,
    "missing": 9,
    "drop": "note",
}

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def exam(n_persons=400, seed=0):
    """Options, ratings, partial credit with an unused score, ratings to cut, and an item that everyone got right."""
    rng = np.random.default_rng(seed)
    country, sex = rng.choice(["NA", "SE", "UK"], n_persons), rng.choice(["f", "m", "x"], n_persons)
    age = rng.integers(20, 60, n_persons)
    ability = rng.standard_normal(n_persons) + 0.6 * (country == "UK") + 0.3 * (sex == "m") + (age - 40) / 30

    def points(n_steps):
        return np.digitize(1.5 * ability + rng.logistic(size=n_persons), np.linspace(-2, 2, n_steps + 2)[1:-1])

    table = pd.DataFrame({"student": [f"pupil-{number:04}" for number in range(n_persons)]})
    for item, right in KEY.items():
        table[item] = np.where(points(1), right, rng.choice([*sorted(set("ABCD") - {right}), "8", "9"], n_persons))
    for item in [*RATINGS, "c1", "c2"]:
        table[item] = 5 - points(4) if item in READING["reverse"] else 1 + points(4)
    table["essay"] = np.array([0, 1, 3])[points(2)]
    return table.assign(easy="A", note="seen", country=country, sex=sex, age=age)


@pytest.fixture(scope="module")
def table():
    return exam()


def calibrate(table, **options):
    background = {"group": "country", "covariates": ["sex", "age"]}
    return mb.fit(mb.read_responses(table, **READING, **background), **options)


@pytest.fixture(scope="module")
def fit(table):
    return calibrate(table)


@pytest.fixture(scope="module")
def shared(fit, tmp_path_factory):
    return mb.load(fit.save(tmp_path_factory.mktemp("shared") / "model.nc", answers=False))


def assert_same(found, expected, tolerance=2e-4):
    assert found["person"].values.tolist() == expected["person"].values.tolist()
    for name in "score", "sd":
        np.testing.assert_allclose(found[name], expected[name], atol=tolerance)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"family": "partial_credit"},
        {"guessing": "estimate", "testlets": {"passage": ["q1", "q2", "r1"]}},
        {"n_dims": 2},
    ],
    ids=str,
)
@pytest.mark.usefixtures("interpreted")
def test_the_calibration_s_file_gets_its_scores_again(table, tmp_path, options):
    table.to_csv(tmp_path / "exam.csv", index=False)
    fit = calibrate(tmp_path / "exam.csv", **options)
    for keeps_answers in True, False:
        loaded = mb.load(fit.save(tmp_path / "model.nc", answers=keeps_answers))
        assert_same(loaded.scores(data=tmp_path / "exam.csv"), fit.scores())


@pytest.mark.parametrize(("n_dims", "n_items", "tolerance"), [(2, 70, 1e-4), (3, 15, 1e-4), (5, 25, 0.01)])
def test_several_dimensions_in_another_order_and_alone(n_dims, n_items, tolerance):
    table = answers(n_items, n_dims, 400, missing=0.05)
    fit = mb.fit(table, n_dims)
    scores = fit.scores()
    assert_same(fit.scores(data=table), scores, tolerance)
    assert_same(fit.scores(data=table.iloc[:200:-1, ::-1]), scores.isel(person=slice(None, 200, -1)), tolerance)
    assert_same(fit.scores(data=table.iloc[[7]]), scores.isel(person=[7]), tolerance)


def test_new_persons_agree_with_a_plain_sum(shared):
    new = exam(30, seed=1).assign(age=np.linspace(5, 120, 30))
    scores = shared.scores(data=new)

    keyed = [np.where(new[item] == "9", np.nan, new[item] == right) for item, right in KEY.items()]
    rated = [new["r1"] - 1, 5 - new["r2"], new["r3"] - 1, new["r4"] - 1, new["c1"] >= 3, 6 - new["c2"] >= 3]
    categories = np.column_stack([*keyed, *rated, new["essay"].clip(upper=2)]).astype(float)
    theta, population = np.linspace(-10, 10, 801), shared.population.isel(dim=0, other_dim=0)
    chances = reference.graded(shared.slopes, shared.intercepts)(theta[:, None])
    effects, origin = population["coefficients"].to_series(), shared.responses.background.terms[-1].origin
    for person, row in new.iterrows():
        group = population.sel(group=row["country"])
        mean = group["means"].item() + effects.get(f"sex[{row['sex']}]", 0) + effects["age"] * (row["age"] - origin)
        given = np.flatnonzero(~np.isnan(categories[person]))
        loglik = np.log(chances[:, given, categories[person, given].astype(int)] + 1e-300).sum(axis=1)
        posterior = special.softmax(loglik - (theta - mean) ** 2 / (2 * group["covariances"].item()))
        assert scores["score"][person].item() == pytest.approx(posterior @ theta, abs=2e-4)


def test_one_person_in_a_file_scores_as_in_the_crowd(fit, shared, table, tmp_path):
    for row in 0, int(fit.scores()["score"].argmax("person")[0]), int(np.flatnonzero(table["country"] == "NA")[0]):
        table.iloc[[row], ::-1].to_csv(tmp_path / "one.csv", index=False)
        alone = shared.scores(data=tmp_path / "one.csv")
        assert_same(alone, fit.scores().isel(person=[row]))
        assert 0.2 < alone["reliability"].item() < 0.95
    everyone = shared.scores(data=table)["reliability"].item()
    assert everyone == pytest.approx(fit.scores()["reliability"].item(), abs=0.02)


def test_a_class_that_uses_part_of_the_scale(fit, shared, table):
    rows = np.flatnonzero((table["r2"] <= 2) & (table["q1"] == "A") & (table["sex"] == "m"))
    assert_same(shared.scores(data=table.iloc[rows].rename(columns=str.upper)), fit.scores().isel(person=rows))


def test_long_tables_and_responses(fit, shared, table):
    long = table.drop(columns="note").melt(["student", "country", "sex", "age"], var_name="item", value_name="answer")
    assert_same(shared.scores(data=long), fit.scores())
    assert_same(shared.scores(data=fit.responses), fit.scores())
    rows = np.flatnonzero((table["sex"] != "f") & (table["country"] != "NA"))  # other references and origins
    own = mb.read_responses(table.iloc[rows], **READING, group="country", covariates=["age", "sex"])
    assert_same(shared.scores(data=own), fit.scores().isel(person=rows))
    with pytest.raises(mb.DataError, match="another key, cut or reversal.*r2"):
        shared.scores(data=mb.read_responses(table, **READING | {"reverse": "c2", "drop": ["note", "country:age"]}))


def test_absent_items_are_missing_and_named(shared, table):
    with pytest.warns(UserWarning, match="Not in the data.*: q2, r3"):
        short = shared.scores(data=table.drop(columns=["q2", "r3", "easy"]))
    assert_same(short, shared.scores(data=table.assign(q2=9, r3=None)))


def test_a_closed_category_counts_as_the_nearest(shared, table):
    with pytest.warns(UserWarning, match=r"essay \(2 as 1\)"):
        moved = shared.scores(data=table.assign(essay=2))
    assert_same(moved, shared.scores(data=table.assign(essay=1)))


def test_a_person_with_no_answers_gets_the_prior():
    fit = mb.fit(answers(10, 2, 300), 2)
    blank = pd.DataFrame(np.nan, ["nobody"], list(fit.responses.items))
    with pytest.warns(UserWarning, match="no answer.*nobody"):
        scores = fit.scores(data=blank)
    np.testing.assert_allclose(
        [scores["score"][0], scores["sd"][0], scores["reliability"]], [[0, 0], [1, 1], [0, 0]], atol=1e-3
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"q7": "A"}, "no item named q7"),
        ({"q3": "F"}, "q3 has 'F'.*knows A, B, C, D"),
        ({"r1": 6}, "r1 has '6'"),
        ({"essay": 4}, "essay has '4'"),
        ({"country": "FR"}, "'country' holds 'FR'.*NA, SE, UK"),
        ({"sex": "w"}, "'sex' holds 'w'.*f, m, x"),
        ({"age": "old"}, "'age' is a quantity, and holds 'OLD'"),
    ],
)
def test_what_is_unknown_is_refused_by_name(shared, table, change, message):
    with pytest.raises(mb.DataError, match=message):
        shared.scores(data=table.head(3).assign(**change))


def test_the_mends_that_errors_name(fit, shared, table):
    rows = np.flatnonzero(table["country"] == "SE")
    new = table.iloc[rows].drop(columns=["country", "age"]).replace({"9": "X"}).assign(room=1)
    with pytest.raises(mb.DataError, match="regresses the abilities on 'age'"):
        shared.read_responses(new, drop="room", missing="X")
    mends = {"drop": "room", "missing": "X", "covariates": {"age": table["age"].to_numpy()[rows]}}
    with pytest.raises(mb.DataError, match="groups by 'country'.*--group"):
        shared.read_responses(new, **mends)
    assert_same(shared.scores(data=shared.read_responses(new, **mends, group="SE")), fit.scores().isel(person=rows))


def test_arrays_and_plausible_values():
    data = ordered_answers(8, 1, 500)
    fit = mb.fit(data)
    assert_same(fit.scores(data=np.asarray(data)), fit.scores())
    with pytest.raises(mb.DataError, match="7 columns for the model's 8 items"):
        fit.scores(data=np.asarray(data)[:, 1:])
    one = np.asarray(data)[:1]
    draws, score = fit.plausible_values(2, data=one.repeat(2000, axis=0)), fit.scores(data=one)
    assert draws.mean().item() == pytest.approx(score["score"].item(), abs=0.03)
    assert draws.std().item() == pytest.approx(score["sd"].item(), abs=0.03)


def fixed_width(scores, path):
    path.write_text(
        "".join(f"{row + 100}{''.join('BA'[right] for right in cells)}\n" for row, cells in scores.iterrows())
    )
    return path


def headless(scores, path):
    scores.map(lambda right: "BA"[right]).to_csv(path, header=False, index=False)
    return path


def unfinished(scores, path):
    """A single row comes with its columns backwards."""
    table = scores.assign(item7=scores["item7"].mask(scores["item1"] == 0, 8), item8=8 - 7 * scores["item2"])
    return table if len(table) > 1 else table.iloc[:, ::-1]


def ordered_factors(scores, path):
    return scores.map(lambda right: ["no", "yes"][right]).apply(pd.Categorical, ordered=True)


def two_digit_codes(scores, path):
    """A single row has codes that the calibration didn't."""
    return scores.map(lambda right: [70, 10][right] + (len(scores) == 1))


@pytest.mark.parametrize(
    ("form", "options"),
    [
        (fixed_width, {"key": "A", "id_width": 3}),
        (headless, {"key": "A"}),
        (unfinished, {"omit": 8, "not_reached": True}),
        (ordered_factors, {"ordered": True}),
        (two_digit_codes, {}),
    ],
)
def test_single_rows_in_other_forms(form, options, tmp_path):
    scores, path = answers(8, 1, 200, seed=3), tmp_path / "answers.txt"
    fit = mb.fit(mb.read_responses(form(scores, path), **options))
    alone = [fit.scores(data=form(scores.loc[[row]], path))["score"].item() for row in range(6)]
    np.testing.assert_allclose(alone, fit.scores()["score"][:6, 0], atol=1e-5)


def test_typed_answers_a_key_and_totals(tmp_path):
    scores = answers(6, 1, 200)
    table = scores.map(lambda right: ["Lyon", "Paris"][right]).rename(index="p{}".format)
    fit = mb.fit(mb.read_responses(table, key="Paris"))
    assert b"LYON" not in fit.save(tmp_path / "model.nc", answers=False).read_bytes()
    new = table.head(12).replace("Lyon", "Nice")
    new.loc["KEY"], new.loc["Total"] = "Paris", "9"
    with pytest.warns(UserWarning, match="not persons: KEY, Total"):
        assert_same(fit.scores(data=new), fit.scores().isel(person=slice(12)))


def test_a_shared_file_tells_of_no_person(table, tmp_path):
    table = table.assign(age=table["age"].mask(table.index == 5, 77.125).mask(table.index == 6))
    fit = calibrate(table, method="laplace", draws=20).add_log_likelihood()
    assert "pupil-0006" in repr(fit)
    path = fit.save(tmp_path / "model.nc", answers=False)
    assert b"pupil-" not in path.read_bytes()
    origin = fit.responses.background.terms[2].origin
    assert not any(np.float64(age).tobytes() in path.read_bytes() for age in (77.125, 77.125 - origin))

    def dimensions(group):
        return set(group.dimensions).union(*map(dimensions, group.groups.values()))

    with h5netcdf.File(path) as file:
        assert "person" not in dimensions(file)
    loaded = mb.load(path)
    assert loaded.standard_errors.equals(fit.standard_errors) and loaded.population.equals(fit.population)
    assert "400 persons" in repr(loaded) and list(loaded.idata.children) == ["posterior"]
    assert mb.load(loaded.save(tmp_path / "again.nc")).solution().to_frame().equals(fit.solution().to_frame())
    for needs_answers in loaded.scores, loaded.loo, loaded.view_totals, lambda: mb.predictive_check(loaded):
        with pytest.raises(mb.DataError, match="saved without them"):
            needs_answers()


def test_a_file_of_the_first_release_scores_its_own_answers():
    for path in (ROOT / "tests/fixtures/release-0.1.0/saved").glob("*result*.nc"):
        result = mb.load(path)
        assert result.responses.reading is None
        assert_same(result.scores(data=result.responses.to_frame()), result.scores())


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = answers(16, 2, 600, slope=2, correlation=0.2).map(lambda right: "BA"[right])
    table.rename(index="=p{}".format).rename_axis("id").to_csv("exam.csv")
    outputs = ["--save", "all.nc", "--save-model", "model.nc", "--scores", "scores.csv"]
    blueprint = ["--subscales", *(f"{name}={','.join(table.columns[first::2])}" for first, name in enumerate("ab"))]
    assert (
        main(["assess", "exam.csv", "--key", "A", "--guessing", "0", "--no-check", "--json", *blueprint, *outputs]) == 0
    )
    expected = pd.read_csv("scores.csv")
    assert list(expected) == ["person", "score_a", "score_b", "sd_a", "sd_b"]

    monkeypatch.setattr("mirtbayes.dimensionality.assessment.scoring_fit", None)  # nothing is fitted again
    assert main(["score", "all.nc", "exam.csv", "--out", "again.csv"]) == 0
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), expected, atol=2e-5)
    capsys.readouterr()
    assert main(["score", "model.nc", "exam.csv", "--drop", "item16"]) == 0
    printed = capsys.readouterr()
    assert printed.out.splitlines()[1].startswith("'=p0,") and "item16" in printed.err
    assert main(["score", "model.nc", "exam.csv", "--out", "model.nc"]) == 2
    assert "would be overwritten" in capsys.readouterr().err
