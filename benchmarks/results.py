"""The folder of a run: its inputs, and a file of timings for each table."""

import json
from pathlib import Path
from typing import Any

from cases import Case

type Facts = dict[str, Any]


class Results:
    """One table's timings, a line each. A later line adds to an earlier one of the same case and contestant."""

    def __init__(self, folder: Path, table: str) -> None:
        self.inputs = folder.resolve() / "inputs"
        self.inputs.mkdir(parents=True, exist_ok=True)
        self._path = folder / f"{table}.jsonl"
        self._found: dict[tuple[str, str], Facts] = {}
        for line in self._path.read_text().splitlines() if self._path.exists() else []:
            self._remember(json.loads(line))

    def of(self, who: str, case: Case) -> Facts | None:
        return self._found.get((case.name, who))

    def add(self, who: str, case: Case, facts: Facts) -> None:
        line = {"case": case.name, "who": who} | facts
        self._remember(line)
        with self._path.open("a") as file:
            print(json.dumps(line), file=file)

    def _remember(self, line: Facts) -> None:
        self._found.setdefault((line["case"], line["who"]), {}).update(line)
