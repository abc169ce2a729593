"""Plots of items. Those in a plane take two principal axes, with any other ability at its mean."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mirtbayes import fit_statistics
from mirtbayes.data.door import public
from mirtbayes.data.errors import DataError
from mirtbayes.dimensionality.assessment import Assessment
from mirtbayes.dimensionality.fit_arguments import as_fit
from mirtbayes.inference.fit import Fit
from mirtbayes.inference.posterior.predictive import expected_scores
from mirtbayes.report.style import ACCENT, MUTED, PALETTE, WARNING, figure, item_label, plain

type Plane = tuple[int, int]
_MOST_NAMED = 20
_FEW_GAPS = 0.1  # the share of missing answers up to which the whole test stands for what persons answered


def _columns(fit: Fit, dims: Plane) -> list[int]:
    if len(set(dims)) != 2 or not all(1 <= dim <= fit.n_dims for dim in dims):
        raise DataError(f"This plot needs two different dimensions, and the fit has {fit.n_dims}.")
    return [dim - 1 for dim in dims]


def _abilities(fit: Fit, dims: Plane, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    abilities = np.zeros((first.size, fit.n_dims))
    abilities[:, _columns(fit, dims)] = np.column_stack([first.ravel(), second.ravel()])
    return abilities


def _expected(fit: Fit, position: int, dims: Plane, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The item's expected score, which if it is right or wrong is the chance of a right answer."""
    passing = fit.curves.passing(_abilities(fit, dims, first, second))
    return expected_scores(fit.responses, passing)[:, position].reshape(first.shape)


def _title(fit: Fit, position: int, most: int) -> str:
    return item_label(fit.responses.items[position], fit.responses.items, most)


def _height(fit: Fit, position: int) -> str:
    return "P(right)" if fit.responses.right_or_wrong[position] else "Expected score"


def _grid(reach: float, n_steps: int) -> tuple[np.ndarray, ...]:
    return tuple(np.meshgrid(*[np.linspace(-reach, reach, n_steps)] * 2))


def _names(dims: Plane) -> dict[str, str]:
    return {"xlabel": f"Ability {dims[0]}", "ylabel": f"Ability {dims[1]}"}


@public
def category_curves(fit: Fit | Assessment, item: str | int = 0) -> Figure:
    """The chance of each of an item's categories, by ability.

    Parameters
    ----------
    fit
        A fit, or a result, which stands for its ``fit``.
    item
        Its name, or its position from 0.

    Returns
    -------
    matplotlib.figure.Figure
        A line for each score. With several dimensions, ability runs in the direction that the item measures best.
        Any testlet's ability is at its mean.
    """
    fit = as_fit(fit)
    position, curves = fit.position_of(item), fit.curves
    levels = np.linspace(-4, 4, 161)
    first, last = curves.cells.offsets[position : position + 2]
    chances = curves.probabilities(levels[:, None] * _direction(fit, position))[:, first:last]
    scale = fit.responses.scales[position]
    made, axes = figure()
    for score, chance, colour in zip(scale, chances.T, colormaps["viridis"](np.linspace(0, 0.9, len(scale)))):
        axes.plot(levels, chance, color=colour, label=f"{score:g}")
    axes.set(xlim=(-4, 4), ylim=(0, 1), ylabel="Probability", title=_title(fit, position, 50))
    axes.set_xlabel("Ability" if fit.n_dims == 1 else "Ability, in the direction that the item measures")
    made.legend(frameon=False, fontsize=9, title="Score", loc="outside right upper", ncols=1 + len(scale) // 15)
    return made


def _direction(fit: Fit, position: int) -> np.ndarray:
    """The unit vector along which the item's expected category rises fastest, from average abilities."""
    if fit.n_dims == 1:
        return np.ones(1)
    steps = 1e-3 * np.eye(fit.n_dims)
    rise = (fit.curves(steps) - fit.curves(-steps))[:, position]
    return rise / max(np.linalg.norm(rise), 1e-300)


@public
def surface(fit: Fit | Assessment, item: str | int = 0, dims: Plane = (1, 2)) -> Figure:
    """An item's response surface: the chance of a right answer, or an ordered item's expected score.

    Parameters
    ----------
    fit
        A fit, or a result, which stands for its ``fit``.
    item
        Its name, or its position from 0.
    dims
        The two dimensions to show, counted from 1.

    Returns
    -------
    matplotlib.figure.Figure
        In three dimensions.
    """
    fit = as_fit(fit)
    position, (x, y) = fit.position_of(item), _grid(3, 31)
    lowest, *_, highest = fit.responses.scales[position]
    made, axes = figure(5.6, 4.6, subplot_kw={"projection": "3d"})
    palest = lowest - 0.2 * (highest - lowest)  # so that the floor isn't white
    axes.plot_surface(
        x, y, _expected(fit, position, dims, x, y), cmap="Blues", vmin=palest, vmax=highest, lw=0.2, ec=ACCENT
    )
    axes.set(zlim=(lowest, highest), zlabel=_height(fit, position), **_names(dims))
    axes.set_title(_title(fit, position, 50))
    axes.view_init(22, -120)
    axes.set_box_aspect(None, zoom=0.88)
    return made


@public
def contour(fit: Fit | Assessment, item: str | int = 0, dims: Plane = (1, 2)) -> Figure:
    """Lines of equal chance of a right answer, or of an ordered item's equal expected score.

    Parameters
    ----------
    fit
        A fit, or a result, which stands for its ``fit``.
    item
        Its name, or its position from 0.
    dims
        The two dimensions to show, counted from 1.

    Returns
    -------
    matplotlib.figure.Figure
        The response surface seen from above.
    """
    fit = as_fit(fit)
    position, (x, y) = fit.position_of(item), _grid(3, 61)
    lowest, *_, highest = fit.responses.scales[position]
    made, axes = figure(4.8, 4.6)
    heights = _expected(fit, position, dims, x, y)
    levels = np.asarray(MaxNLocator(10, steps=[1, 2, 5]).tick_values(lowest, highest))
    axes.contourf(x, y, heights, levels, cmap="Blues", alpha=0.5)
    axes.clabel(axes.contour(x, y, heights, levels[1:-1], colors="#0b3a5d", linewidths=0.8), fontsize=8)
    title = f"{_title(fit, position, 30)}: {_height(fit, position)}"
    axes.set(aspect="equal", title=title, **_names(dims))
    return made


def _central_intercepts(fit: Fit) -> np.ndarray:
    """Of each item: the mean of its single steps' intercepts."""
    intercepts = fit.intercepts.to_numpy().reshape(fit.responses.n_items, -1)
    if fit.spec.family.form == "partial_credit":
        intercepts = np.diff(intercepts, prepend=0)
    return np.nanmean(intercepts, axis=1)


@public
def item_vectors(fit: Fit | Assessment, dims: Plane = (1, 2)) -> Figure:
    """An arrow for each item: it starts at its difficulty, points where it measures, and is as long as it is steep.

    Parameters
    ----------
    fit
        A fit, or a result, which stands for its ``fit``.
    dims
        The two dimensions to show, counted from 1.

    Returns
    -------
    matplotlib.figure.Figure
        An ordered item's arrow starts at the mean of its steps' difficulties.
    """
    fit = as_fit(fit)
    slopes = fit.slopes.to_numpy()[:, _columns(fit, dims)]
    squared_lengths = np.maximum((slopes**2).sum(axis=1, keepdims=True), 1e-9)
    tails = -_central_intercepts(fit)[:, None] * slopes / squared_lengths
    tails *= np.minimum(1, 4 / np.maximum(np.linalg.norm(tails, axis=1, keepdims=True), 1e-9))
    arrows = slopes / 2
    own = np.abs(fit.solution().loadings.to_numpy()).argmax(axis=1)
    made, axes = figure(5.6, 5.2)
    axes.axhline(0, color=MUTED, lw=0.6)
    axes.axvline(0, color=MUTED, lw=0.6)
    axes.quiver(
        *tails.T,
        *arrows.T,
        color=np.array(PALETTE)[own],
        angles="xy",
        scale_units="xy",
        scale=1,
        width=0.005 if len(own) < 60 else 0.0025,
        alpha=0.8,
    )
    if len(own) <= _MOST_NAMED:
        for item, head in zip(fit.responses.items, tails + arrows):
            axes.annotate(
                item_label(item, fit.responses.items, 12), head, (2, 2), textcoords="offset points", fontsize=8
            )
    axes.update_datalim([*(tails + arrows), (0, 0)])
    axes.margins(0.12)
    axes.set(aspect="equal", adjustable="datalim", **_names(dims))
    axes.set_title("Length is half of MDISC; colour is the item's dimension", fontsize=10)
    return made


@public
def information(
    fit: Fit | Assessment, item: str | int | None = None, dims: Plane = (1, 2), factor: int | str | None = None
) -> Figure:
    """The information of the whole test or of one item: along a factor, or by direction in a plane.

    Parameters
    ----------
    fit
        A fit, or a result, which stands for its ``fit``.
    item
        Its name, or its position from 0. By default the whole test.
    dims
        The plane's two dimensions, counted from 1.
    factor
        The one to follow instead, by number or name, as for `Fit.information`. A fit with one dimension has no plane,
        so its factor is followed.

    Returns
    -------
    matplotlib.figure.Figure
        Along a factor, the information and beside it a test's standard error. In a plane, a line for each direction
        at each point of a grid, as long as the information in that direction.
    """
    fit = as_fit(fit)
    if factor is None and fit.n_dims > 1:
        return _information_by_direction(fit, item, dims)
    found = fit_statistics.information(fit, 1 if factor is None else factor, items=None if item is None else [item])
    name = found.attrs["factor"]
    label = "Ability" if fit.n_dims == 1 else plain(name if isinstance(name, str) else f"Factor {name}", 40)
    if item is not None:
        made, axes = figure()
        axes.plot(found["ability"], found["information"], color=ACCENT)
        axes.set(xlim=(-4, 4), ylim=(0, None), xlabel=label, ylabel="Information")
        axes.set_title(_title(fit, fit.position_of(item), 50))
        return made
    made, (left, right) = figure(7.6, 3.2, columns=2)
    lines = [("", f"All {fit.responses.n_items} items", ACCENT)]
    if fit.responses.missing_share > _FEW_GAPS:
        lines.append(("average_", "As many as an average person answered", WARNING))
    for prefix, answered, colour in lines:
        left.plot(found["ability"], found[f"{prefix}information"], color=colour, label=answered)
        right.plot(found["ability"], found[f"{prefix}se"], color=colour)
    highest = max(1.0, 2 * float(found["average_se"].min()))
    left.set(xlim=(-4, 4), ylim=(0, None), xlabel=label, ylabel="Test information")
    right.set(xlim=(-4, 4), ylim=(0, highest), xlabel=label, ylabel="Standard error")
    if len(lines) > 1:
        made.legend(frameon=False, fontsize=9, loc="outside upper center", ncols=2)
    return made


def _information_by_direction(fit: Fit, item: str | int | None, dims: Plane) -> Figure:
    x, y = _grid(2, 5)
    cells = fit.responses.cells
    chosen = slice(None) if item is None else cells.item_of_cell == fit.position_of(item)
    angles, step = np.linspace(0, np.pi, 18, endpoint=False)[:, None, None], 1e-4
    across, up = np.cos(angles), np.sin(angles)
    here, there = (
        fit.curves.probabilities(_abilities(fit, dims, x + move * across, y + move * up))[:, chosen]
        for move in (0, step)
    )
    # Fisher information: over the categories, each one's squared derivative over its probability.
    amount = (((there - here) / step) ** 2 / np.maximum(here, 1e-12)).sum(axis=1).reshape(len(angles), *x.shape)
    reach = 0.47 * amount / max(amount.max(), 1e-12)
    made, axes = figure(5.4, 5.4)
    ends_x = np.array([x - reach * across, x + reach * across]).reshape(2, -1)
    ends_y = np.array([y - reach * up, y + reach * up]).reshape(2, -1)
    axes.plot(ends_x, ends_y, color=ACCENT, lw=0.7)
    axes.plot(x, y, ".", color=MUTED, ms=2)
    subject = "Test" if item is None else _title(fit, fit.position_of(item), 22)
    axes.set(aspect="equal", **_names(dims))
    axes.set_title(f"{subject} information by direction (the longest line is {amount.max():.3g})", fontsize=10)
    return made
