"""After Yeh's application: is there guessing in TIMSS, and are mathematics and science two dimensions?

Usage: python examples/timss.py timss2007_rus.csv [one|all]

The file is IEA's TIMSS 2007 grade 8 data for Russia, as the R package sirt has it (data.timss07.G8.RUS):
an ID, then items named M... and S..., empty where a student's booklet didn't have them.
"""

import sys

import pandas as pd

import mirtbayes as mb


def study(name: str, answers: pd.DataFrame) -> None:
    result = mb.assess(answers)
    print(f"\n== {name}\n{result}")
    hard = result.guessing_table.query("hard")
    print(f"\nOn hard items, the lowest tenth of scorers are right {hard['low_scorers'].mean():.0%} of the time.")

    loadings = result.fits[2].rotate("promax").loadings.to_pandas()
    subject = loadings.index.str[0].map({"M": "mathematics", "S": "science"})
    print(pd.crosstab(subject, loadings.idxmax(axis=1).to_numpy(), rownames=["subject"], colnames=["larger loading"]))

    subjects = mb.Confirmatory({name: list(loadings.index[subject == name]) for name in subject.unique()})
    fit = mb.fit(result.responses, family=subjects, guessing="estimate" if result.guessing == "estimated" else 0)
    print(f"The two subjects correlate {fit.parameters['correlation'].values[0, 1]:.2f}.")
    print("Wrote", result.report(f"timss_{name}.html"))


# Only full credit counts as right.
answers = mb.read_responses(sys.argv[1], cut=2).to_frame()
wanted = sys.argv[2:] or ["one", "all"]
if "one" in wanted:
    # A booklet is the set of items that the first student saw, with everyone who saw the same.
    seen = answers.notna()
    items = seen.columns[seen.iloc[0]]
    study("one_booklet", answers.loc[seen[items].mean(axis=1) > 0.8, items])
if "all" in wanted:
    study("all_booklets", answers)
