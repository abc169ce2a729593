"""A wrong value for any argument of any public function gets our message, before anything is fitted."""

import inspect

import numpy as np
import pytest
from support import answers
from test_public_names import FUNCTIONS

import mirtbayes as mb
from mirtbayes.inference.mode.ladder import Ladder

# A family's methods are called by the package, and not by users.
PUBLIC = {name: each for name, each in FUNCTIONS.items() if not name.startswith(("Family.", "Compensatory.", "Steps."))}
PUBLIC |= {"Confirmatory": mb.Confirmatory, "Fit.draws": mb.Fit.draws}

NEVER_RIGHT = [object(), np.zeros((2, 2, 2))]
COUNT = [-1, 2.0, np.nan, True, "3", [2]]
SWITCH = [1, "no", np.nan, [True]]
CHOICE = ["nope", "", 1, True, ["map"]]
NAMES = [2.5, np.nan, True, ["nope"], [[1, 2], [3]]]
SETS = ["nope", 1, True, np.nan, {"a": ["nope"]}, {"a": None}]
TABLE = ["nope.csv", 1, True, np.nan, [], [[1, 0], [1]]]
NUMBERS = ["nope", True, np.inf, [[1, 2], [3]], {"a": 1}]
WRONG = {
    "n_dims max_dims n_persons n_samples n_draws n_values at_most draws tune chains parts replications workers": [
        *COUNT,
        0,
    ],
    "seed id_width n_columns": COUNT,
    "answers correlated log_likelihood not_reached predictive progress sequential smooth standard_errors": SWITCH,
    "check": SWITCH,
    "method bound metric link family rotation layout weight_kind name": CHOICE,
    "items drop reverse categorical covariates person long weights group item factor key_row": NAMES,
    "testlets subscales clusters": SETS,
    "data source design item_info": TABLE,
    "slopes intercepts correlation abilities target": NUMBERS,
    "alpha probability": [0, -0.1, 2, np.nan, True, ".05"],
    "guessing": [-0.1, 1, np.nan, True, "nope", [0.2], {"nope": 0.2}],
    "cut": [np.nan, True, "2"],
    "path out sheet encoding client where discrepancies": [1, True, ["a"]],
    "priors": [1, "normal", ["a"]],
    "missing omit": [{"item1": 9}, [[1, 2], [3]]],
    "key ordered": [2.5, np.nan],
    "pattern": ["nope", 1, {"a": 1}],
    "dims": [1, "12", (1, 1), (0, 1), (1.0, 2.0), (1, 2, 3)],
    "fit fits result saved found comparison": ["nope", 1, [1, 2]],
}
WRONG_BY_NAME = {name: values for names, values in WRONG.items() for name in names.split()}


@pytest.fixture(scope="module")
def right():
    """For each argument without a default, and each class's `self`."""
    table = answers(8, 2, 300, slope=2.2, correlation=0)
    fit, result = mb.fit(table, 2, method="laplace", draws=20), mb.assess(table, check=False)
    selves = {"Fit": fit, "Result": result, "Solution": fit.solution(), "FactorAnalysis": mb.factor_analysis(table, 2)}
    fitted = {"fit": fit, "fits": [fit, fit], "saved": fit, "result": result, "check": fit, "item": 0, "path": "out"}
    simulated = {"slopes": [1, 1], "intercepts": 0, "n_persons": 5, "design": "kao1", "pattern": [[1]] * 8}
    return selves | fitted | simulated | {"data": table, "source": table}


@pytest.mark.parametrize("name", PUBLIC)
def test_each_wrong_argument(name, right, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Ladder, "search", lambda *_: pytest.fail("Fitting began"))
    monkeypatch.setattr("mirtbayes.studies.runner.run", lambda *_: pytest.fail("The study began"))
    function = PUBLIC[name]
    parameters = dict(inspect.signature(function).parameters)
    parameters.pop("settings", None)
    selves = [right[name.split(".")[0]]] if parameters.pop("self", None) else []
    needed = {each: right.get(each) for each, parameter in parameters.items() if parameter.default is parameter.empty}
    missed = []
    for each, parameter in parameters.items():
        takes_none = parameter.default is None or each == "testlets"
        for value in [*WRONG_BY_NAME[each], *NEVER_RIGHT, *([] if takes_none else [None])]:
            try:
                function(*selves, **needed | {each: value})
                missed.append(f"{each}={value!r} was taken")
            except mb.DataError:
                pass
            except (Exception, pytest.fail.Exception) as error:
                missed.append(f"{each}={value!r} gave {error!r}")
    assert not missed


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda table: mb.fit(table, method="mcmc"), "method is 'mcmc'; it must be one of 'map', 'laplace', 'advi', "),
        (lambda table: mb.fit(table, True), "n_dims is True; it must be a whole number of at least 1"),
        (lambda table: mb.fit(table, seed=table), "seed is of type DataFrame"),
        (lambda table: mb.fit(table, dims=2), "fit has no argument dims. It takes data, n_dims, "),
        (lambda table: mb.fit(table, priors={"slope": 1}), "slopes"),
        (lambda table: mb.split_sample(table, maxdims=2), "no argument maxdims. It takes data, max_dims, "),
        (lambda table: mb.split_sample(table, progress="no"), "progress is 'no'"),
        (lambda table: mb.fit(table).solution().interval(), "Intervals need draws"),
        (lambda table: mb.Parameter(None, "item"), "dims is 'item'; it must be a tuple"),
    ],
)
def test_the_message_has_the_valid_choices(call, message):
    with pytest.raises(mb.DataError, match=message):
        call(mb.example())


def test_numpys_numbers_and_truths_are_taken():
    assert mb.assess(mb.example(), np.int8(2), np.float32(0), seed=np.int64(1), check=np.False_).n_dims == 1
