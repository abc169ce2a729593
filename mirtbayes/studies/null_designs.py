"""Designs that fill a space of tests evenly, one sample a cell, for calibrating the regression bound."""

from dataclasses import replace

import numpy as np

from mirtbayes.families.curves import NORMAL_METRIC
from mirtbayes.studies.cell import Cell

_SHARE_UP_TO_DIMS = (0.45, 0.7, 0.84, 0.905, 0.94, 0.963, 0.978, 0.99)  # 1 to 8; the rest have 9


def _halton(n_cells: int, n_axes: int, seed: int) -> list[list[float]]:
    from scipy.stats import qmc

    return qmc.Halton(n_axes, rng=np.random.default_rng(seed)).random(n_cells).tolist()


def _between(low: float, high: float, share: float) -> int:
    """On a log scale."""
    return round(low * (high / low) ** share)


def right_or_wrong(n_cells: int, seed: int, task: str, items: tuple[int, int], persons: tuple[int, int]) -> list[Cell]:
    """Complete or randomly incomplete tests without testlets or weights, in up to five dimensions."""
    cells = []
    for u in _halton(n_cells, 11, seed):
        n_dims = 1 + int(np.searchsorted([0.34, 0.6, 0.78, 0.9], u[0]))
        n_items = _between(max(items[0], 3 * n_dims + 2), items[1], u[1])
        # The null hardly depends on N, while the cost does: long tests in many dimensions get fewer persons.
        affordable = max(3 * persons[0], 1000 * persons[0] * 20 / n_items / 2.4 ** (n_dims - 1))
        link = "probit" if u[3] < 0.5 else "logit"
        metric = NORMAL_METRIC if link == "probit" else 1
        slope = (0.35 + 2.65 * u[4] ** 1.3) / metric
        model = ("0", "fixed", "estimate")[int(3 * u[5])]
        guessing = {"0": 0, "fixed": 0.1 + 0.25 * u[6], "estimate": 0.35 * u[6]}[model]
        cell = Cell(
            n_items=n_items,
            n_persons=_between(persons[0], min(persons[1], affordable), u[2]),
            n_dims=n_dims,
            correlation=f"{0.7 * u[7]:.2f}",
            link=link,
            slope=round(slope, 3),
            slope_sd=round(0.35 * slope * u[8], 3),
            cross_slopes=0.15,
            intercept_sd=round(2.2 * u[9] / metric, 3),
            guessing=round(guessing, 3),
            missing=round(max(0.0, 1.2 * u[10] - 0.7), 3),
            task=task,
            model_guessing=f"{guessing:.3f}" if model == "fixed" else model,
            alpha=0.05,
        )
        cells.append(cell)
    return cells


def large() -> list[Cell]:
    return [cell for cell in right_or_wrong(160, 4, "null", (10, 60), (20_000, 100_000)) if cell.n_dims < 4]


def wide(n_cells: int, seed: int) -> list[Cell]:
    """Ordered items, testlets, booklets, weights and groups, alone and together, in up to nine dimensions."""
    cells = []
    for number, (dims, items, persons, *kinds) in enumerate(_halton(n_cells, 9, seed)):
        rng = np.random.default_rng([seed, number])
        n_dims = 1 + int(np.searchsorted(_SHARE_UP_TO_DIMS, dims))
        cell = _plain_test(n_dims, _between(3 * n_dims + 2, _most_items(n_dims), items**1.5), rng)
        if kinds[0] < 0.5:
            cell = _with_ordered_items(cell, rng)
        if kinds[1] < 0.3 and cell.n_items >= 10 * n_dims + 5:
            cell = _with_booklets(cell, rng)
        if kinds[2] < (0.35 if n_dims < 5 else 0.2) and _can_take_testlets(cell):
            cell = _with_testlets(cell, rng)
        if kinds[3] < 0.22:
            cell = replace(cell, weight_sd=_uniform(0.1, 1.2, rng), weight_correlation=_uniform(-0.4, 0.4, rng))
        if kinds[4] < 0.28 and cell.n_items * n_dims <= 250 and n_dims <= 4:
            cell = _with_groups(cell, rng)
        cells.append(_with_persons(cell, persons, size=kinds[5]))
    return cells


def long_passages() -> list[Cell]:
    """As in a C-test. `wide` has testlets of up to 20 items."""
    return [
        Cell(
            n_items=4 * size,
            n_persons=500,
            link=link,
            testlets=":".join([str(size)] * 4),
            testlet_sd=0.6,
            task="null",
            model_guessing="0",
            model_testlets="declared",
        )
        for size in range(21, 31)
        for link in ("logit", "probit")
    ]


def _uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return round(rng.uniform(low, high), 3)


def _most_items(n_dims: int) -> int:
    return 600 if n_dims <= 4 else round(1500 / n_dims**1.2)


def _plain_test(n_dims: int, n_items: int, rng: np.random.Generator) -> Cell:
    link = "probit" if rng.random() < 0.4 else "logit"
    metric = NORMAL_METRIC if link == "probit" else 1
    slope = (0.5 + 2.5 * rng.random() ** 1.3) / metric
    cell = Cell(
        n_items=n_items,
        n_dims=n_dims,
        correlation=str(_uniform(0, 0.7, rng)),
        link=link,
        slope=round(slope, 3),
        slope_sd=_uniform(0, 0.35 * slope, rng),
        cross_slopes=0.15,
        intercept_sd=_uniform(0, 1.8 / metric, rng),
        missing=max(0.0, _uniform(-0.9, 0.3, rng)),
        task="null",
        model_guessing="0",
        alpha=0.05,
        item_order="interleaved",
    )
    guessing, model = _uniform(0, 0.33, rng), rng.random()
    if model < 0.3:
        return replace(cell, guessing=guessing, model_guessing="estimate")
    if model < 0.42:
        return replace(cell, guessing=guessing, model_guessing=str(guessing))
    return cell


def _with_ordered_items(cell: Cell, rng: np.random.Generator) -> Cell:
    affordable = max(3, 1 + 2000 // (cell.n_items * cell.n_dims))
    cell = replace(
        cell,
        categories=min(_between(2.6, 11.4, rng.random() ** 1.3), affordable),
        binary_share=max(0.0, _uniform(-1.1, 0.9, rng)),
        thresholds="skewed" if rng.random() < 0.4 else "symmetric",
        intercept_sd=round(0.7 * cell.intercept_sd, 3),
    )
    if not cell.binary_share:
        cell = replace(cell, guessing=0.0, model_guessing="0")
    if cell.link == "logit" and rng.random() < 0.45:
        # A partial credit slope counts once for each step, so the same information takes a smaller one.
        flatter = (cell.categories - 1) ** -0.35
        cell = replace(cell, slope=round(cell.slope * flatter, 3), slope_sd=round(cell.slope_sd * flatter, 3))
        cell = replace(cell, form="partial_credit", family="partial_credit")
    if rng.random() < 0.15:  # no analyst knows the true family
        cell = replace(cell, family="logistic" if cell.family == "partial_credit" else "partial_credit")
    return cell


def _with_booklets(cell: Cell, rng: np.random.Generator) -> Cell:
    blocks_seen = int(rng.choice([2, 2, 2, 3, 4]))
    fewest_items = 4 * cell.n_dims + 2  # in a booklet
    most_blocks = min(8.5 * blocks_seen, blocks_seen * cell.n_items / fewest_items)
    blocks = _between(blocks_seen + 1, most_blocks, rng.random() ** 0.5)
    return replace(cell, blocks=blocks, blocks_seen=blocks_seen, anchor_share=max(0.0, _uniform(-0.9, 0.3, rng)))


def _can_take_testlets(cell: Cell) -> bool:
    """Enough items to identify them, and not so much of everything that one sample takes many seconds."""
    work = cell.n_items * cell.n_dims * np.sqrt(cell.categories - 1)
    return cell.n_items >= 3 * cell.n_dims + 4 and work <= (500 if cell.blocks > 1 else 300)


def _with_testlets(cell: Cell, rng: np.random.Generator) -> Cell:
    longest = _between(2, np.clip(cell.n_items / 3, 2, 20), rng.random())
    room = max(longest, cell.n_items * min(1, rng.uniform(0, 1.4)))
    sizes = rng.integers(max(2, longest // 2), longest + 1, cell.n_items)
    return replace(
        cell,
        testlets=":".join(map(str, sizes[sizes.cumsum() <= room])),
        testlet_sd=_uniform(0.1, 1.3, rng),
        model_testlets="declared",
    )


def _with_groups(cell: Cell, rng: np.random.Generator) -> Cell:
    kind, covariates = rng.random(), _between(1, 8, rng.random())
    if kind < 0.2:
        return replace(cell, covariates=covariates)
    grades = int(rng.integers(2, 9))
    if kind < 0.55 and cell.blocks == 1 and cell.n_items >= (grades + 1) * (3 * cell.n_dims + 1):
        return replace(cell, groups=grades, group_gap=_uniform(0, 1.2, rng), group_spread=0.1, group_items="vertical")
    groups = _between(1.7, 40, rng.random() ** 1.6)
    gap = _uniform(0, 2 / groups, rng)
    return replace(cell, groups=groups, group_gap=gap, group_spread=0.15, covariates=covariates * (kind > 0.8))


def _with_persons(cell: Cell, share: float, size: float) -> Cell:
    """The null hardly depends on N, while the cost does: the costlier a test, the fewer persons it gets.

    `size` picks the few cells that are very small or very large, and `share` the place within the range.
    """
    seen = 2 / (cell.groups + 1) if cell.group_items == "vertical" else min(1, cell.blocks_seen / cell.blocks)
    has_groups = cell.groups > 1 or cell.covariates > 0
    cost = cell.n_items * 2.4 ** (cell.n_dims - 1) * (4 if cell.testlets else 1) * (2 if has_groups else 1)
    if size > 0.8 and cost <= 100:
        return replace(cell, n_persons=_between(20_000, 100_000, share))
    is_plain = cell.categories == 2 and cell.blocks == 1 and not (cell.testlets or cell.weight_sd or has_groups)
    # From 200 persons, `right_or_wrong` has the plain tests.
    if (size < 0.08 and not has_groups) or (is_plain and cell.n_dims <= 5 and cell.n_items <= 200):
        return replace(cell, n_persons=_between(30 / seen, 200 / seen, share))
    fewest = max(100 / seen, 25 * cell.groups)
    most = np.clip(600_000 / cost, 4 * fewest, 20_000)
    if cell.n_items > 200 and cell.categories == 2 and not (cell.testlets or has_groups):
        most = max(most, 2500)
    return replace(cell, n_persons=_between(fewest, most, share))
