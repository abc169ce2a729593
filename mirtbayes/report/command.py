"""The command that assesses the same file in the same way."""

import re
import shlex
from collections.abc import Mapping, Sequence

import numpy as np

from mirtbayes.data.item_sets import sets_in_item_table
from mirtbayes.data.responses import Responses
from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.dimensionality.settings import Settings
from mirtbayes.dimensionality.wording import runs_of
from mirtbayes.families.builtin import PartialCredit
from mirtbayes.inference.model.guessing import can_be_guessed

_PAGE = "report.html"


def reproducing_command(result: Assessment) -> str | None:
    """None where something was given in Python that the command can't take."""
    reading, spec = result.responses.reading, result.fit.spec
    if reading is None or not reading.is_repeatable or not spec.is_built_in_ladder:
        return None
    sets = [*_testlets(result), *_subscales(result)]
    if None in sets:
        return None
    family = ["--family", "partial_credit"] if type(spec.family) is PartialCredit else []
    words = [*reading.command_words, *family, *_guessing(result), *sets, *_settings(result.settings)]
    return shlex.join(["mirtbayes", "assess", *map(str, words), "--report", _PAGE])


def _settings(settings: Settings) -> list[str]:
    words, usual = [], Settings()
    for name in "max_dims", "method", "bound", "alpha", "seed":
        if (value := getattr(settings, name)) != getattr(usual, name):
            words += ["--" + name.replace("_", "-"), str(value)]
    if settings.check is not None:
        words.append("--check" if settings.check else "--no-check")
    return words


def _guessing(result: Assessment) -> list[str]:
    guessing, guessable = result.fit.spec.guessing, can_be_guessed(result.responses)
    if result.guessing_gain is not None or not (guessable.any() or guessing.values.any()):
        return []
    each = np.where(guessing.estimated, "estimate", [f"{value:.15g}" for value in guessing.values])
    is_one_choice = len(set(each[guessable])) == 1 and not guessing.values[~guessable].any()
    return ["--guessing", each[guessable][0] if is_one_choice else ",".join(each)]


def _testlets(result: Assessment) -> Sequence[str | None]:
    if not result.settings.find_testlets:
        return ["--testlets", "none"]
    return _sets("testlet", {name: result.testlets[name] for name in result.declared_testlets}, result.responses)


def _subscales(result: Assessment) -> Sequence[str | None]:
    blueprint = result.advice.blueprint
    return _sets("subscale", blueprint.items if blueprint else {}, result.responses)


def _sets(kind: str, sets: Mapping[str, Sequence[str]], responses: Responses) -> Sequence[str | None]:
    """Spelled out, so that the command needs no file that the page has no checksum of."""
    if not sets or sets == sets_in_item_table(responses, kind):
        return []
    return [f"--{kind}s", *(_spelled(name, items, responses) for name, items in sets.items())]


def _spelled(name: str, items: Sequence[str], responses: Responses) -> str | None:
    """As ``name=Q1:Q4,Q9``. None if a name would pass for that notation."""
    if re.search("^-|=", name) or any(re.search("[,:]", item) for item in items):
        return None
    runs = runs_of(items, responses.items)
    return f"{name}=" + ",".join(f"{run[0]}:{run[-1]}" if len(run) > 2 else ",".join(run) for run in runs)
