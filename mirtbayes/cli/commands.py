"""What each command does. Results go to stdout; progress and warnings to stderr."""

import json
import os
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

import mirtbayes as mb
from mirtbayes.cli.reading_options import input_files, reading_arguments
from mirtbayes.data.errors import DataError, require_choice
from mirtbayes.data.outputs import writable
from mirtbayes.data.spreadsheets import with_text_defused, write_scored
from mirtbayes.runtime.files import replacing
from mirtbayes.runtime.progress import showing

_SETTINGS = ("max_dims", "family", "subscales", "guessing", "method", "bound", "alpha", "seed")
_OUTPUTS = ("save", "save_model", "report", "scores", "parameters", "scored")


def _outputs(paths: dict[str, str | None], inputs: list[str | None]) -> dict[str, Path]:
    found = {name: writable(path, filter(None, inputs)) for name, path in paths.items() if path is not None}
    if len({path.resolve() for path in found.values()}) < len(found):
        raise DataError("Two outputs have the same file name. Give each its own.")
    return found


def _read(read: Callable[..., "mb.Responses"], source: Any, arguments: Namespace) -> "mb.Responses":
    with showing("Reading"):
        return read(source, **reading_arguments(arguments))


def assess(arguments: Namespace) -> None:
    given = vars(arguments)
    inputs = [*input_files(arguments), *arguments.testlets, *(arguments.subscales or [])]
    outputs = _outputs({name: given[name] for name in _OUTPUTS}, inputs)
    source = mb.example(arguments.example) if arguments.example else arguments.file
    responses = _read(mb.read_responses, source, arguments)
    if arguments.example and responses.reading:
        responses = replace(responses, reading=responses.reading.of_example(arguments.example))
    if arguments.split is not None:
        from mirtbayes.dimensionality.splitting import require_splittable

        require_splittable(responses, arguments.split)
    if "scored" in outputs:
        print(f"Wrote {write_scored(responses, outputs.pop('scored'))}", file=sys.stderr)
    settings = {name: given[name] for name in _SETTINGS}
    is_keyword = len(arguments.testlets) == 1 and arguments.testlets[0].lower() in ("auto", "none")
    settings["testlets"] = arguments.testlets[0].lower() if is_keyword else arguments.testlets
    result = mb.assess(responses, **settings, check=arguments.check)

    from mirtbayes.dimensionality import indices, summary, wording

    def show(text: object) -> None:
        if not arguments.json:
            print(text, flush=True)

    facts = {
        name: getattr(result, name)
        for name in (
            "n_dims",
            "n_major",
            "capped",
            "undecided",
            "testlets",
            "n_persons",
            "n_items",
            "guessing",
            "verdict",
        )
    }
    facts |= {
        "scores": result.advice.scores,
        "subscores": _records(result.subscores),
        "omega_h": None if pd.isna(result.omega_h) else result.omega_h,
        "ecv": None if pd.isna(result.ecv) else result.ecv,
        "unfinished": result.speededness and result.speededness.share,
        "table": _records(result.table),
        "screening": [finding._asdict() for finding in result.findings],
    }
    facts |= {"checks": {k: check.p_values for k, check in result.checks.items()}}
    try:
        show(summary.as_text(result))
    finally:  # the files are written even if stdout has been closed
        for name, path in outputs.items():
            print(f"Wrote {_writers(result, arguments)[name](path)}", file=sys.stderr)
    if arguments.indices:
        with showing("The other indices"):
            each, agreement = result.indices, result.agreement
        show(f"\n{indices.heading(each)}\n{indices.as_text(each)}")
        show(wording.wrap(agreement))
        facts |= {"indices": _records(each), "agreement": agreement}
    elif arguments.indices is None and not arguments.json:
        with showing("The other indices"):
            each = result.verdict_indices
        show("\n" + wording.wrap(indices.agreement(each, result, naming=False)))
    if arguments.split is not None:
        parts = mb.split_sample(responses, arguments.split, **settings)
        show(f"\n{parts}")
        facts["split"] = _records(parts.table)
    if steps := summary.what_next(result, _unused_outputs(arguments)):
        show(f"\n{steps}")
    if arguments.json:
        for warning in chain(
            (finding.message for finding in result.findings), *(fit.problems for fit in result.fits.values())
        ):
            print(warning, file=sys.stderr)
        print(json.dumps(facts))


def _unused_outputs(arguments: Namespace) -> list[str]:
    offers = {
        "report": "--report FILE for the full report",
        "scores": "--scores FILE for the scores",
        "indices": "--indices for each index",
    }
    unused = [offer for name, offer in offers.items() if getattr(arguments, name) is None]
    return [f"Add {', '.join(unused)}."] if unused else []


def invariance(arguments: Namespace) -> None:
    responses = _read(mb.read_responses, arguments.file, arguments)
    model = {name: getattr(arguments, name) for name in ("guessing", "family", "testlets")}
    found = mb.invariance(responses, arguments.dims, **model)
    if not arguments.json:
        print(found)
        return
    tables = {name: _records(getattr(found, name)) for name in ("table", "groups", "congruence", "scores", "items")}
    notes = [*found.notes, *(finding.message for finding in found.fit.responses.findings)]
    print(json.dumps({"verdict": found.verdict, "notes": notes} | tables))


def _writers(result: "mb.Result", arguments: Namespace) -> dict[str, Callable[[Path], Path]]:
    return {
        "save": result.save,
        "save_model": partial(result.save, answers=False),
        "report": result.report,
        "scores": result.write_scores,
        "parameters": partial(result.write_parameters, standard_errors=arguments.standard_errors),
    }


def score(arguments: Namespace) -> None:
    from mirtbayes.report.exports import score_table

    outputs = _outputs({"out": arguments.out}, [os.path.expanduser(path) for path in (arguments.model, arguments.file)])
    saved = mb.load(arguments.model)
    fit = saved.major_fit if isinstance(saved, mb.Result) else saved
    persons = _read(fit.read_responses, arguments.file, arguments)
    for finding in persons.findings:
        print(finding.message, file=sys.stderr)
    if outputs:
        print(f"Wrote {fit.write_scores(outputs['out'], data=persons)}", file=sys.stderr)
    else:
        with showing("Scoring"):
            table = score_table(fit, persons)
        with_text_defused(table).to_csv(sys.stdout, lineterminator="\n")


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return json.loads(table.reset_index().to_json(orient="records"))


def study(arguments: Namespace) -> None:
    rows = arguments.out or f"{Path(arguments.design).stem}.rows.jsonl"
    outputs = _outputs({"rows": rows, "summary": arguments.summary, "plot": arguments.plot}, [arguments.design])
    if "plot" in outputs:
        require_choice("The plot's file type", outputs["plot"].suffix.lower(), (".png", ".svg", ".pdf"))
    with ExitStack() as stack:
        client = arguments.scheduler and stack.enter_context(_dask_client(arguments.scheduler))
        found = mb.study(arguments.design, arguments.replications, rows, arguments.seed, arguments.workers, client)
    if "summary" in outputs:
        with replacing(outputs["summary"]) as temporary:
            found.summary.round(5).to_csv(temporary, index=not isinstance(found.summary.index, pd.RangeIndex))
    if "plot" in outputs:
        with replacing(outputs["plot"]) as temporary:
            mb.plot.study(found).savefig(temporary, dpi=110)
    print(found)


def _dask_client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise DataError("--scheduler needs Dask: install the extra, pip install '.[dask]'.") from error
    return Client(address)


def calibrate(arguments: Namespace) -> None:
    from mirtbayes.studies import calibration

    out = writable(arguments.out)

    def rows(design: str) -> pd.DataFrame:
        return mb.study(design, out=Path(arguments.rows) / f"{design}.rows.jsonl", workers=arguments.workers).rows

    plain = calibration.fit_null(rows("calibration"))
    found = {
        "null": plain,
        "wide": calibration.fit_wide(rows("wide_calibration"), plain),
        "kao": calibration.fit_kao(pd.concat([rows("kao1"), rows("kao2")])),
    }
    with replacing(out) as temporary:
        temporary.write_text(json.dumps(found, indent=1) + "\n")
    print(f"Wrote {out}", file=sys.stderr)
