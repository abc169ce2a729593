"""After Yeh's application: is there guessing in TIMSS, and are mathematics and science two dimensions?

Usage: python examples/timss.py timss2007_rus.csv [one|all]

The file is IEA's TIMSS 2007 grade 8 data for Russia, as the R package sirt has it (data.timss07.G8.RUS):
an ID, then items named M... and S..., empty where a student's booklet didn't have them.
"""

import sys

import pandas as pd

import mirtbayes as mb


def study(name: str, answers: pd.DataFrame) -> None:
    result = mb.assess(mb.read_responses(answers, ordered=True), subscales={"mathematics": "M*", "science": "S*"})
    print(f"\n== {name}\n{result}")
    hard = result.guessing_table.query("hard")
    print(f"\nOn hard items, the lowest tenth of scorers are right {hard['low_scorers'].mean():.0%} of the time.")

    # n_dims counts what is beyond chance once tasks are modelled as testlets; n_major, the scores worth reporting.
    print(f"Broad dimensions: {result.n_dims}{' or more' if result.capped else ''}. Scores: {result.n_major}.")
    print("Wrote", result.report(f"timss_{name}.html"))


answers = mb.read_responses(sys.argv[1], ordered=True).to_frame()
wanted = sys.argv[2:] or ["one", "all"]
if "one" in wanted:
    # A booklet is the set of items that the first student saw, with everyone who saw the same.
    seen = answers.notna()
    items = seen.columns[seen.iloc[0]]
    study("one_booklet", answers.loc[seen[items].mean(axis=1) > 0.8, items])
if "all" in wanted:
    study("all_booklets", answers)
