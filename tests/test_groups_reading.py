"""Groups, covariates and booklets: reading, screening, saving and writing them."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from support import answers, shared

import mirtbayes as mb
from mirtbayes.cli import main
from mirtbayes.data.background import Term
from mirtbayes.data.booklets import find_booklets
from mirtbayes.data.screening import screen, without_blank_sheets
from mirtbayes.data.spreadsheets import write_scored

N = 240


@pytest.fixture
def table():
    ages = np.random.default_rng(0).uniform(10, 16, N).round(1)
    sexes = np.resize(["m", "f"], N)
    return answers(8, 1, N).assign(country=np.resize(["NZ", "AU", "JP"], N), sex=sexes, age=ages)


def read(table, **options):
    return mb.read_responses(table, items="item*", **options)


def groups_of(responses):
    return [responses.background.group_names[group] for group in responses.background.group]


def terms_of(responses):
    return [term.name for term in responses.background.terms]


def messages(responses):
    return "\n".join(finding.message for finding in responses.findings)


def as_long(table):
    return table.reset_index(names="id").melt(["id", "country", "sex", "age"], var_name="item", value_name="response")


WRITERS = {
    "a.csv": lambda table, path: table.to_csv(path, index=False),
    "decimal_commas.csv": lambda table, path: table.to_csv(path, sep=";", decimal=",", index=False),
    "long.csv": lambda table, path: as_long(table).to_csv(path, index=False),
    "a.xlsx": lambda table, path: table.to_excel(path, index=False),
    "a.parquet": lambda table, path: table.to_parquet(path),
    "a.jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "a.sav": pyreadstat.write_sav,
    "a.dta": pyreadstat.write_dta,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_background(table, tmp_path, name):
    WRITERS[name](table, tmp_path / name)
    data = mb.read_responses(tmp_path / name, group="Country", covariates=["sex", "age"])
    assert data.items == tuple(table.columns[:8])
    assert data.background.group_column == "country" and data.background.group_names == ("AU", "JP", "NZ")
    assert groups_of(data) == table["country"].tolist()
    assert data.background.terms == (Term("sex", "m"), Term("age", origin=pytest.approx(table["age"].mean())))
    expected = np.column_stack([table["sex"] == "m", table["age"] - table["age"].mean()])
    assert np.allclose(data.background.covariates, expected)


def test_values_may_be_given_beside_the_table(table):
    named = read(table, group="country", covariates=["sex", "age"], where={"sex": "f"})
    given = read(
        table, group=table["country"].to_numpy(), covariates={"age": table["age"].tolist()}, where={"sex": "f"}
    )
    assert groups_of(given) == groups_of(named)
    assert np.array_equal(given.background.covariates, named.background.covariates)
    for source in table, as_long(table):
        data = mb.read_responses(source, group=source["country"], covariates=source[["sex", "age"]])
        assert data.n_items == 8 and groups_of(data) == table["country"].tolist()
    with pytest.raises(mb.DataError, match="There are 7 values of 'group' for 240 rows"):
        read(table, group=range(7))
    with pytest.raises(mb.DataError, match="already read. Give the group"):
        mb.fit(named, group="country")


def test_a_series_is_matched_by_its_labels(table):
    labelled = table.set_axis([f"p{row}" for row in range(N)])
    assert groups_of(read(labelled, group=labelled["country"].sort_values())) == table["country"].tolist()
    by_id = table.assign(id=labelled.index)
    assert groups_of(read(by_id, group=labelled["country"][:0:-1])) == ["missing", *table["country"][1:]]
    unlabelled = table.reset_index(drop=True)
    with pytest.raises(mb.DataError, match="another order"):
        read(unlabelled, group=unlabelled["country"].sort_values())


def test_an_array_or_a_column_follows_the_order_of_a_shuffled_table(table):
    shuffled = table.assign(id=range(N)).sample(frac=1, random_state=0)
    for source in shuffled, shuffled.reset_index(drop=True):
        for group in source["country"], source["country"].tolist():
            assert groups_of(read(source, group=group)) == shuffled["country"].tolist()


def test_a_level_of_the_index_can_be_the_group(table):
    assert groups_of(read(table.set_index("country", append=True), group="country")) == table["country"].tolist()


@pytest.mark.parametrize(
    "labels, names",
    [
        ([10, 9, -1], ("-1", "9", "10")),
        (["grade 10", "Grade 9", "grade 2"], ("grade 2", "Grade 9", "grade 10")),
        (["1.10", "1.1", "036"], ("1.1", "1.10", "036")),
        (["ZA", "NA", "DE"], ("DE", "NA", "ZA")),
        (["north", "NA", "None"], ("None", "north", "missing")),
    ],
)
def test_groups_are_named_as_typed_and_sorted_naturally(table, labels, names):
    assert read(table, group=np.resize(labels, N)).background.group_names == names


def test_a_categorical_keeps_its_order(table):
    table["country"] = pd.Categorical(table["country"], ["NZ", "unused", "JP", "AU"])
    assert read(table, group="country").background.group_names == ("NZ", "JP", "AU")


def test_spellings_of_one_label_are_joined_and_named(table):
    countries = table["country"].tolist()
    data = read(table, group=["nz", " AU ", *countries[2:]])
    assert groups_of(data) == countries
    assert "'nz' and 'NZ'" in messages(data)


def test_spss_labels_and_declared_missing_values(table, tmp_path):
    table["region"] = np.resize([1, 2, 3, 9], N)
    table.loc[table.index[0], "age"] = 17
    labels = {"region": {1: "West", 2: "East", 3: "North", 9: "Refused"}}
    pyreadstat.write_sav(
        table, tmp_path / "a.sav", variable_value_labels=labels, missing_ranges={"region": [9], "age": [17]}
    )
    assert read(tmp_path / "a.sav", group="region").background.group_names == ("West", "East", "North", "missing")
    expected = ["region[East]", "region[North]", "region[missing]"]
    assert terms_of(read(tmp_path / "a.sav", covariates="region")) == expected
    assert terms_of(read(tmp_path / "a.sav", covariates="age")) == ["age", "age[missing]"]


def test_a_long_table_has_one_value_for_each_person(table):
    long = as_long(table)
    long.loc[long["item"] != "item3", "country"] = None
    assert groups_of(mb.read_responses(long, group="country")) == table["country"].tolist()
    long.loc[5, "country"] = "US"
    with pytest.raises(mb.DataError, match=f"'country' has more than one value for 1 person.s.: {long['id'][5]}"):
        mb.read_responses(long, group="country")


def test_which_covariates_are_categorical(table):
    table = table.assign(wave=np.resize([1, 2], N), paid=table["age"] > 13, track=np.resize([1, 2, 3], N))
    data = read(table, covariates=["wave", "paid", "track"])
    assert terms_of(data) == ["wave[2]", "paid[True]", "track"]
    assert "track is taken as a quantity" in messages(data)
    assert terms_of(read(table, covariates="age", categorical="track")) == ["age", "track[2]", "track[3]"]


def test_the_origin_is_the_weighted_mean(table):
    weights = np.linspace(0.5, 2, N)
    (term,) = read(table, covariates="age", weights=weights).background.terms
    assert term.origin == pytest.approx(np.average(table["age"], weights=weights))


def test_those_without_a_value_are_kept_and_named(table):
    table = table.set_axis([f"p{row}" for row in range(N)])
    table.loc["p1", "country"] = table.loc["p2", "sex"] = table.loc["p3", "age"] = None
    data = screen(read(table, group="country", covariates=["sex", "age"]))
    assert data.n_persons == N and groups_of(data)[1] == "missing"
    assert terms_of(data) == ["sex[m]", "sex[missing]", "age", "age[missing]"]
    assert data.background.covariates[3, 2:].tolist() == [0, 1]
    named = {found.subject: found.message for found in data.findings if found.kind == "missing background"}
    assert [named[column][-3:] for column in ("country", "sex", "age")] == ["p1.", "p2.", "p3."]


def test_text_among_numbers_is_refused_unless_it_is_named(table):
    ages = {"age": [12, "twelve", *table["age"][2:]]}
    with pytest.raises(mb.DataError, match="'age' holds 'twelve' among numbers .first on data row 2"):
        read(table, covariates=ages)
    assert terms_of(read(table, covariates=ages, missing="twelve")) == ["age", "age[missing]"]


def test_a_typographic_minus_is_read(table):
    data = read(table, covariates={"ses": np.resize(["\N{MINUS SIGN}1.5", "0.5", "1"], N)})
    assert data.background.covariates[:3, 0].tolist() == [-1.5, 0.5, 1]


def test_only_a_number_far_from_the_rest_is_a_missing_code(table):
    ages = {"age": [99, 9, *table["age"][2:]]}
    assert "age holds 99, far from" in messages(read(table, covariates=ages))
    assert read(table, covariates=ages, missing=[9, 99]).background.covariates[:3, 1].tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"group": np.arange(N)}, "240 different values among 240 persons, as an ID"),
        ({"covariates": {"name": [f"p{row}" for row in range(N)]}}, "'name' has 240 different values"),
        ({"group": np.arange(N) // 4}, "No group of 'group' has 10 persons"),
        ({"group": "country", "covariates": ["age", "COUNTRY"]}, "'country' is given both"),
        ({"group": ["country", "sex"]}, "group takes one column"),
        ({"group": [None] * N}, "empty on every row"),
        ({"covariates": np.ones((N, 2))}, "covariates need names"),
        ({"covariates": {"pay": np.resize(["1,200", "2,500", "3,100"], N)}}, "groups thousands or starts the decimals"),
    ],
)
def test_what_cannot_work_is_refused_with_the_cause(table, options, cause):
    with pytest.raises(mb.DataError, match=cause):
        screen(read(table, **options))


def test_too_many_groups_are_refused():
    with pytest.raises(mb.DataError, match="1,001 different values, and the limit is 1,000"):
        mb.read_responses(answers(4, 1, 3003), group=np.arange(3003) // 3)


def test_a_small_group_is_named_and_is_not_the_reference(table):
    countries = ["AD"] * 3 + table["country"].tolist()[3:]
    data = screen(read(table, group=countries))
    assert data.background.group_names == ("AU", "AD", "JP", "NZ") and groups_of(data) == countries
    assert "The reference group is group AU" in messages(data) and "reference group's: AD (3)." in messages(data)
    assert screen(data) is data


def test_a_group_that_screening_empties_is_named(table):
    data = screen(read(table, group="country", weights=1.5 * (table["country"] != "AU")))
    assert data.background.group_names == ("JP", "NZ")
    assert groups_of(data) == table["country"][table["country"] != "AU"].tolist()
    assert "left in them, country: AU." in messages(data)


def test_one_group_and_a_constant_covariate_are_no_background(table):
    data = screen(read(table, group="country", covariates="sex", where={"country": "JP", "sex": "f"}))
    assert data.background is None
    assert "Everyone's country is JP" in messages(data) and "covariate sex, which is f for everyone" in messages(data)


def test_collinear_covariates_are_set_aside_with_their_cause(table):
    table = table.assign(born=2020 - table["age"], wealth=table["country"].map({"AU": 1.5, "JP": 0.2, "NZ": 0.9}))
    table["rounded"] = table["age"] + np.resize([0.01, 0, 0, -0.01, 0], N)
    data = screen(read(table, group="country", covariates=["age", "sex", "born", "wealth", "rounded"]))
    assert terms_of(data) == ["age", "sex[m]", "rounded"] and data.background.covariates.shape == (N, 3)
    assert "born, which is collinear with age." in messages(data)
    assert "wealth, which is collinear with the groups of country." in messages(data)
    assert "rounded is nearly collinear with age," in messages(data)
    assert screen(data) is data


def test_groups_must_be_linked_by_items_if_only_through_a_chain(table):
    def giving(forms):
        shown = np.array([np.isin(range(8), forms[country]) for country in table["country"]])
        return table.iloc[:, :8].where(shown)

    chain = giving({"AU": [0, 1, 2], "JP": [2, 3, 4], "NZ": [4, 5, 6, 7]})
    assert screen(read(chain, group=table["country"])).background.n_groups == 3
    with pytest.raises(mb.DataError, match="country NZ has no item in common with AU, JP"):
        mb.fit(giving({"AU": [0, 1, 2], "JP": [2, 3, 4], "NZ": [5, 6, 7]}), group=table["country"])


def vertical_scale(n_grades, step, n_each, seed, block=10):
    """Each grade sits two blocks that suit it, and shares one with the next."""
    rng = np.random.default_rng(seed)
    grades, blocks = np.repeat(range(n_grades), n_each), np.repeat(range(n_grades + 1), block)
    abilities = step * grades + rng.normal(size=len(grades))
    difficulties = step * (blocks - 0.5) + rng.normal(0, 0.7, len(blocks))
    logits = rng.uniform(0.9, 2, len(blocks)) * (abilities[:, None] - difficulties)
    shown = np.isin(blocks - grades[:, None], (0, 1))
    return np.where(shown, logits > rng.logistic(size=logits.shape), np.nan), grades


@pytest.mark.parametrize("n_grades, step", [(3, 0.6), (5, 1.2), (8, 1.2)])
def test_a_vertical_scale_gives_no_finding(n_grades, step):
    values, grades = vertical_scale(n_grades, step, 400, seed=n_grades)
    assert screen(without_blank_sheets(mb.read_responses(values, group=grades))).findings == ()


def with_gaps(values, omitted, unfinished):
    """Some answers are omitted at random, and some persons stop in the last 40% of their items."""
    rng, shown = np.random.default_rng(1), ~np.isnan(values)
    stop = np.where(rng.random(len(values)) < unfinished, rng.uniform(0.6, 1, len(values)), 1)
    reached = shown.cumsum(axis=1) <= (stop * shown.sum(axis=1))[:, None]
    return mb.read_responses(np.where(reached & (rng.random(values.shape) >= omitted), values, np.nan))


@pytest.mark.parametrize("omitted", [0, 0.15])
@pytest.mark.parametrize("unfinished", [0, 0.4])
def test_booklets_are_found_through_omits_and_unreached_items(omitted, unfinished):
    values, grades = vertical_scale(6, 1, 100, seed=0)
    found = find_booklets(with_gaps(values[::-1], omitted, unfinished))
    assert found.group_column == "booklet" and found.group_names == tuple("123456")
    assert (found.group == grades[::-1]).mean() > 0.99


def test_a_short_form_is_a_booklet():
    values, is_short = np.array(answers(30, 1, 400), float), np.arange(400) < 150
    values[is_short, 15:] = np.nan
    assert np.array_equal(find_booklets(with_gaps(values, 0, 0)).group == 0, is_short)


def test_strays_join_the_nearest_booklet():
    values, grades = vertical_scale(4, 1, 100, seed=0)
    found = find_booklets(mb.read_responses(values[:320]))
    assert np.array_equal(found.group, np.minimum(grades[:320], 2))


def test_there_are_at_most_forty_booklets():
    assert find_booklets(mb.read_responses(vertical_scale(45, 0, 35, seed=0, block=4)[0])).n_groups == 40


@pytest.mark.parametrize("omitted, unfinished", [(0, 0), (0.1, 0), (0.5, 0), (0, 0.8), (0.15, 0.5)])
def test_one_form_has_no_booklets(omitted, unfinished):
    assert find_booklets(with_gaps(np.array(answers(20, 1, 2000), float), omitted, unfinished)) is None


def test_an_adaptive_test_has_no_booklets():
    rng, persons = np.random.default_rng(0), np.arange(1000)
    difficulties, abilities, estimates = np.linspace(-3, 3, 120), rng.normal(size=1000), np.zeros(1000)
    values = np.full((1000, 120), np.nan)
    for step in range(15):
        item = np.where(np.isnan(values), abs(difficulties - estimates[:, None]), np.inf).argmin(axis=1)
        values[persons, item] = abilities - difficulties[item] > rng.logistic(size=1000)
        estimates += (values[persons, item] - 0.5) / (1 + step / 4)
    assert find_booklets(mb.read_responses(values)) is None


def test_timss_has_fourteen_booklets():
    assert find_booklets(mb.read_responses(shared("data/timss2007_rus.csv"), ordered=True)).n_groups == 14


def same_background(first, second):
    return all(np.array_equal(value, getattr(second, name)) for name, value in vars(first).items())


@pytest.mark.parametrize(
    "options",
    [
        {"group": "country"},
        {"covariates": ["sex", "age"]},
        {"group": "country", "covariates": "age", "n_dims": 2, "method": "laplace"},
    ],
)
def test_a_fit_keeps_its_background_when_saved(table, tmp_path, options):
    data = read(table, group=options.get("group"), covariates=options.get("covariates"))
    fitted = mb.fit(data, options.get("n_dims"), method=options.get("method", "map"), draws=50)
    loaded = mb.load(fitted.save(tmp_path / "fit.nc"))
    assert same_background(loaded.responses.background, fitted.responses.background)
    assert loaded.parameters.identical(fitted.parameters)
    assert np.allclose(loaded.scores()["score"], fitted.scores()["score"])
    assert loaded.population.identical(fitted.population)
    assert loaded.plausible_values(2).identical(fitted.plausible_values(2))
    assert loaded.idata.identical(fitted.idata)


@pytest.mark.parametrize("names_the_grades", [True, False])
def test_a_result_on_a_vertical_scale_is_the_same_when_loaded(tmp_path, names_the_grades):
    values, grades = vertical_scale(4, 1.2, 500, seed=0)
    result = mb.assess(values, group=grades if names_the_grades else None, guessing=0, check=False)
    loaded = mb.load(result.save(tmp_path / "result.nc"))
    assert np.array_equal(loaded.responses.background.group, grades)
    assert loaded.booklets_as_groups == (not names_the_grades)
    assert str(loaded) == str(result)
    pd.testing.assert_frame_equal(loaded.table, result.table)


def test_the_command_writes_and_saves_the_groups(table, tmp_path):
    table["track"] = np.arange(N) // 80
    table.to_csv(tmp_path / "a.csv", index=False)
    options = [
        "--group",
        "country",
        "--covariates",
        "sex",
        "age",
        "--categorical",
        "track",
        "--no-check",
        "--no-indices",
    ]
    outputs = [f"--{name}={tmp_path / name}" for name in ("scores", "scored", "save")]
    assert main(["assess", str(tmp_path / "a.csv"), *options, *outputs]) == 0
    for name in "scores", "scored":
        assert pd.read_csv(tmp_path / name).iloc[:, 1].tolist() == table["country"].tolist()
    loaded = mb.load(tmp_path / "save").fit.responses
    assert groups_of(loaded) == table["country"].tolist()
    assert terms_of(loaded) == ["sex[m]", "age", "track[1]", "track[2]"]


def test_a_group_named_like_a_formula_is_written_as_text(table, tmp_path):
    written = write_scored(read(table, group=np.resize(["=1+1", "b"], N)), tmp_path / "a.csv")
    assert pd.read_csv(written)["group"].tolist()[:2] == ["'=1+1", "b"]
