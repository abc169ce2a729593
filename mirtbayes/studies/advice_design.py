"""The design on which the advice is judged: tests as they come, with and without scores to report."""

from dataclasses import replace
from typing import Any

from mirtbayes.studies.cell import Cell

_RATINGS: dict[str, Any] = {"categories": 5, "difficulty_range": 0.7}
_MIXED: dict[str, Any] = {"categories": 3, "binary_share": 0.7, "form": "partial_credit", "slope": 1.3}
_BOOKLETS: dict[str, Any] = {"blocks": 6, "item_order": "interleaved"}


def _test(label: str, sizes: list[int], correlation: float | str, n_persons: int, **others: Any) -> Cell:
    usual = Cell(
        label=label,
        n_items=sum(sizes),
        n_persons=n_persons,
        n_dims=len(sizes),
        structure=":".join(map(str, sizes)),
        correlation=str(correlation),
        link="logit",
        slope=1.5,
        slope_sd=0.25,
        difficulty_range=1.5,
        task="advice",
    )
    return replace(usual, **others)


def advice() -> list[Cell]:
    return _one_dimension() + _subtests() + _clusters() + _speeded()


def _one_dimension() -> list[Cell]:
    return [
        _test("one, small sample", [20], 0, 300),
        _test("one, large sample", [30], 0, 10_000, link="probit", slope=0.9, slope_sd=0.15),
        _test("one, guessing, blank sheets", [40], 0, 2000, guessing=0.2, blank_sheets=0.01),
        _test("one, ratings", [15], 0, 1000, **_RATINGS),
        _test("one, booklets", [60], 0, 3000, **_BOOKLETS),
    ]


def _subtests() -> list[Cell]:
    return [
        _test("2 x 15, r .5, small sample", [15, 15], 0.5, 300),
        _test("2 x 30, r .6", [30, 30], 0.6, 1000, item_order="interleaved"),
        _test("2 x 10, r .9, large sample", [10, 10], 0.9, 10_000),
        _test("2 x 20, r .9", [20, 20], 0.9, 2000),
        _test("2 x 20, r .4, guessing", [20, 20], 0.4, 2000, guessing=0.2),
        _test("2 x 30, r .4, booklets", [30, 30], 0.4, 3000, **_BOOKLETS),
        _test("30 + 6, r .4", [30, 6], 0.4, 1000),
        _test("30 + 5, r .85", [30, 5], 0.85, 3000),
        _test("3 x 5, r .3", [5, 5, 5], 0.3, 2000),
        _test("3 x 8, r .85", [8, 8, 8], 0.85, 2000),
        _test("3 x 12, r .5, mixed", [12, 12, 12], 0.5, 1000, **_MIXED),
        _test("3 x 12, r .9, guessing", [12, 12, 12], 0.9, 2000, guessing=0.2),
        _test("24 + 12 + 8, r .5", [24, 12, 8], 0.5, 1000),
        _test("3 x 6, the first two alike", [6, 6, 6], ".9 .5 .5", 1500),
        _test("4 x 10, r .6", [10] * 4, 0.6, 1000, item_order="interleaved"),
        _test("4 x 6, r .85", [6] * 4, 0.85, 2000),
        _test("4 x 6, r .5, ratings, small sample", [6] * 4, 0.5, 300, **_RATINGS),
        _test("5 x 5, r .3, ratings", [5] * 5, 0.3, 600, **_RATINGS),
        _test("6 x 8, r .5", [8] * 6, 0.5, 700),
        _test("8 x 8, r .5", [8] * 8, 0.5, 700),
    ]


def _clusters() -> list[Cell]:
    return [
        _test("one, a pair", [30], 0, 2000, testlets="2", testlet_sd=1.5),
        _test("one, a pair, small sample", [20], 0, 300, testlets="2", testlet_sd=2.0),
        _test("one, five pairs, large sample", [30], 0, 10_000, testlets="2:2:2:2:2"),
        _test("one, three tasks", [30], 0, 1500, testlets="3:4:4", testlet_sd=1.2),
        _test("one, four passages", [60], 0, 1500, testlets="6:6:5:5"),
        _test("one, two tasks, guessing", [40], 0, 2000, testlets="4:3", testlet_sd=1.5, guessing=0.2),
        _test("one, three tasks, booklets", [72], 0, 3000, testlets="4:4:3", testlet_sd=1.5, **_BOOKLETS),
        _test("one, two pairs, ratings", [16], 0, 800, testlets="2:2", **_RATINGS),
        _test("2 x 20, r .4, two tasks", [20, 20], 0.4, 1500, testlets="4:3", testlet_sd=1.2),
        _test("2 x 15, r .9, two pairs", [15, 15], 0.9, 2000, testlets="2:2", testlet_sd=1.5),
        _test("3 x 12, r .4, pair and task, mixed", [12] * 3, 0.4, 1000, testlets="2:3", testlet_sd=1.3, **_MIXED),
    ]


def _speeded() -> list[Cell]:
    return [
        _test("one, speeded", [40], 0, 2000, speeded=0.2),
        _test("one, speeded, small sample", [30], 0, 500, speeded=0.3),
        _test("one, speeded, guessed", [40], 0, 2000, speeded=0.2, unreached="guessed", guessing=0.2),
        _test("2 x 20, r .4, speeded", [20, 20], 0.4, 1500, speeded=0.2, item_order="interleaved"),
    ]
