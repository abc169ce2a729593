"""The four MIRT item plots, in the plane of two principal axes with any other ability at its mean."""

import numpy as np
from matplotlib.figure import Figure

from mirtbayes.data.errors import DataError, listed
from mirtbayes.inference.fit import Fit
from mirtbayes.report.style import ACCENT, MUTED, PALETTE, figure, plain

type Plane = tuple[int, int]
_MOST_NAMED = 20


def _columns(fit: Fit, dims: Plane) -> list[int]:
    if len(set(dims)) != 2 or not all(1 <= dim <= fit.n_dims for dim in dims):
        raise DataError(f"This plot needs two different dimensions, and the fit has {fit.n_dims}.")
    return [dim - 1 for dim in dims]


def _position(fit: Fit, item: str | int) -> int:
    items = fit.responses.items
    if item not in items and item not in range(len(items)):
        raise DataError(f"There is no item {item!r}. Give a position from 0, or one of {listed(items)}.")
    return items.index(item) if isinstance(item, str) else item


def _probabilities(fit: Fit, dims: Plane, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    abilities = np.zeros((first.size, fit.n_dims))
    abilities[:, _columns(fit, dims)] = np.column_stack([first.ravel(), second.ravel()])
    return fit.curves(abilities).reshape(*first.shape, -1)


def _grid(reach: float, n_steps: int) -> tuple[np.ndarray, ...]:
    return tuple(np.meshgrid(*[np.linspace(-reach, reach, n_steps)] * 2))


def _names(dims: Plane) -> dict[str, str]:
    return {"xlabel": f"Ability {dims[0]}", "ylabel": f"Ability {dims[1]}"}


def surface(fit: Fit, item: str | int = 0, dims: Plane = (1, 2)) -> Figure:
    """An item's response surface."""
    position, (x, y) = _position(fit, item), _grid(3, 31)
    made, axes = figure(5.6, 4.6, subplot_kw={"projection": "3d"})
    axes.plot_surface(
        x, y, _probabilities(fit, dims, x, y)[..., position], cmap="Blues", vmin=-0.2, vmax=1, lw=0.2, ec=ACCENT
    )
    axes.set(zlim=(0, 1), zlabel="P(right)", title=plain(fit.responses.items[position], 50), **_names(dims))
    axes.view_init(22, -120)
    axes.set_box_aspect(None, zoom=0.88)
    return made


def contour(fit: Fit, item: str | int = 0, dims: Plane = (1, 2)) -> Figure:
    """Lines of equal chance of a right answer."""
    position, (x, y) = _position(fit, item), _grid(3, 61)
    made, axes = figure(4.8, 4.6)
    chances, levels = _probabilities(fit, dims, x, y)[..., position], np.linspace(0, 1, 11)
    axes.contourf(x, y, chances, levels, cmap="Blues", alpha=0.5)
    axes.clabel(axes.contour(x, y, chances, levels[1:-1], colors="#0b3a5d", linewidths=0.8), fontsize=8)
    axes.set(aspect="equal", title=plain(fit.responses.items[position], 50), **_names(dims))
    return made


def item_vectors(fit: Fit, dims: Plane = (1, 2)) -> Figure:
    """An arrow for each item: it starts at its difficulty, points where it measures, and is as long as it is steep."""
    slopes = fit.slopes.to_numpy()[:, _columns(fit, dims)]
    tails = -fit.intercepts.to_numpy()[:, None] * slopes / np.maximum((slopes**2).sum(axis=1, keepdims=True), 1e-9)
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
            axes.annotate(plain(item, 12), head, (2, 2), textcoords="offset points", fontsize=8)
    axes.update_datalim([*(tails + arrows), (0, 0)])
    axes.margins(0.12)
    axes.set(aspect="equal", adjustable="datalim", **_names(dims))
    axes.set_title("Length is half of MDISC; colour is the item's dimension", fontsize=10)
    return made


def information(fit: Fit, item: str | int | None = None, dims: Plane = (1, 2)) -> Figure:
    """Information by direction at a grid of abilities, of the whole test or of one item."""
    x, y = _grid(2, 5)
    chosen = slice(None) if item is None else [_position(fit, item)]
    angles, step = np.linspace(0, np.pi, 18, endpoint=False)[:, None, None], 1e-3
    across, up = np.cos(angles), np.sin(angles)
    here, there = (_probabilities(fit, dims, x + move * across, y + move * up)[..., chosen] for move in (0, step))
    amount = (((there - here) / step) ** 2 / np.maximum(here * (1 - here), 1e-12)).sum(axis=-1)
    reach = 0.47 * amount / max(amount.max(), 1e-12)
    made, axes = figure(5.4, 5.4)
    axes.plot(
        *(
            np.array([centre - reach * along, centre + reach * along]).reshape(2, -1)
            for centre, along in ((x, across), (y, up))
        ),
        color=ACCENT,
        lw=0.7,
    )
    axes.plot(x, y, ".", color=MUTED, ms=2)
    subject = "Test" if item is None else plain(fit.responses.items[_position(fit, item)])
    axes.set(aspect="equal", **_names(dims))
    axes.set_title(f"{subject} information by direction (the longest line is {amount.max():.2g})", fontsize=10)
    return made
