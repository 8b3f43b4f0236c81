"""Values over a feature's grid, drawn as curves, bars or a surface."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from cwboost.base.typing import Floats, Integers
from cwboost.explaining.grids import Grid, as_given
from cwboost.plots.canvas import FAINT, GREY, canvas, colors, label, legend, name_bars, name_ticks

MOST_LEVELS = 25
_TIME_UNITS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}


@dataclass(frozen=True, eq=False)
class Series:
    """Effects over one grid: `values` is points × series, and `band` its lower and upper ends."""

    values: Floats
    names: Sequence[object] = ()
    title: str = ""
    #: Whether the series follow each other, as iterations do.
    ordered: bool = False
    band: Floats | None = None
    #: Whether the first is the sum of the others.
    summed: bool = False


def _scale(axis: Axis, grid: Grid, values: Floats) -> Any:
    """Label a numeric axis, and return the values in its units."""
    feature = grid.feature
    if feature.kind == "number":
        label(axis, feature.name)
        return values
    if feature.kind == "duration":
        longest = np.nanmax(np.abs(grid.points))
        unit = next((unit for unit, size in _TIME_UNITS.items() if longest >= 3 * size), "seconds")
        label(axis, f"{feature.name} ({unit})")
        return values / _TIME_UNITS[unit]
    label(axis, feature.name + " (UTC)" * (feature.kind == "zoned datetime"))
    locator = dates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
    axis.set_major_locator(locator)
    axis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    return dates.date2num(as_given(feature, values).to_numpy("datetime64[us]"))  # type: ignore[no-untyped-call]


def _leading_levels(grid: Grid, values: Floats) -> tuple[Integers, str]:
    """The levels to show, which are those of largest effect if there are many, and a label."""
    count, name = len(values), grid.feature.name
    if count <= MOST_LEVELS:
        return np.arange(count), name
    flat = values.reshape(count, -1)
    largest = np.argsort(-np.abs(flat).max(axis=1), kind="stable")[:MOST_LEVELS]
    shown = largest[np.argsort(-flat[largest].mean(axis=1), kind="stable")]
    return shown, f"{name} ({MOST_LEVELS} of {count:,} levels)"


def _curves(ax: Axes, grid: Grid, series: Series, palette: list[Any]) -> list[Artist]:
    known = ~np.isnan(grid.points)
    x = _scale(ax.xaxis, grid, grid.points[known])
    # The effect of a missing value stands apart, to the right of the curve.
    apart = x[-1] + 0.08 * ((x[-1] - x[0]) or 1)
    handles: list[Artist] = []
    for k, color in enumerate(palette):
        values = series.values[:, k]
        style = "o" if len(x) == 1 else "--" if series.summed and k else "-"
        handles += ax.plot(x, values[known], style, color=color)
        if series.band is not None:
            ax.fill_between(x, *series.band[:, known, k], color=color, alpha=0.2, linewidth=0)
        if not known.all():
            ax.plot(apart, values[-1], "o", color=color, markersize=4)
            if series.band is not None:
                ax.vlines(apart, *series.band[:, -1, k], color=color, alpha=0.5)
    if not known.all():
        top = ax.get_xaxis_transform()
        ax.vlines(apart, 0, 1, transform=top, color=FAINT, linestyle=":", linewidth=0.8, zorder=0)
        ax.text(apart, 1, "missing", transform=top, ha="center", va="bottom", size="small")
    rug = _scale(ax.xaxis, grid, grid.rug)
    ax.vlines(rug, 0, 0.025, transform=ax.get_xaxis_transform(), color=GREY, linewidth=0.6)
    ax.margins(y=0.08)
    return handles


def _bars(ax: Axes, grid: Grid, series: Series, palette: list[Any]) -> list[Artist]:
    shown, name = _leading_levels(grid, series.values)
    height = 0.75 / len(palette)
    handles: list[Artist] = []
    for k, color in enumerate(palette):
        y = np.arange(len(shown)) - 0.375 + (k + 0.5) * height
        handles.append(ax.barh(y, series.values[shown, k], height, color=color)[0])
        if series.band is not None:
            ax.hlines(y, *series.band[:, shown, k], color="black", linewidth=1)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.use_sticky_edges = False
    name_bars(ax, grid.labels[shown].tolist())
    label(ax.yaxis, name)
    return handles


def draw_series(ax: Axes | None, grid: Grid, series: Series, effect: str) -> Axes:
    count, is_factor = series.values.shape[1], grid.feature.is_factor
    ax = canvas(ax, is_factor * min(len(grid.points) * (1 + count // 3), MOST_LEVELS))
    palette = colors(count, series.ordered)
    handles = (_bars if is_factor else _curves)(ax, grid, series, palette)
    label(ax.xaxis if is_factor else ax.yaxis, effect)
    if len(series.names):
        step = -(-count // 10)  # many series have a gradient of colours, so a few name them all
        legend(ax, handles[::step], series.names[::step], series.title)
    return ax


def _surface_axis(axis: Axis, grid: Grid, values: Floats) -> tuple[Integers, Any]:
    """Which points to show, and where."""
    if not grid.feature.is_factor:
        shown = np.flatnonzero(~np.isnan(grid.points))
        return shown, _scale(axis, grid, grid.points[shown])
    shown, name = _leading_levels(grid, values)
    upright = axis is axis.axes.xaxis and len(shown) > 4
    name_ticks(axis, grid.labels[shown].tolist(), rotation=90 * upright, fontsize="small")
    label(axis, name)
    return shown, np.arange(len(shown))


def draw_surface(ax: Axes | None, grids: Sequence[Grid], values: Floats, effect: str) -> Axes:
    levels = min(len(grids[1].points), MOST_LEVELS) * grids[1].feature.is_factor
    ax = canvas(ax, levels * (levels > 10))
    across, x = _surface_axis(ax.xaxis, grids[0], values)
    up, y = _surface_axis(ax.yaxis, grids[1], values.T)
    shown = values[np.ix_(across, up)].T
    reach = np.abs(shown).max() or 1
    smooth = min(shown.shape) > 1 and not any(grid.feature.is_factor for grid in grids)
    mesh = ax.pcolormesh(
        x, y, shown, shading="gouraud" if smooth else "nearest", cmap="RdBu_r",
        vmin=-reach, vmax=reach, rasterized=True,
    )  # fmt: skip
    if smooth and np.ptp(shown) > 0:
        ax.contour(x, y, shown, colors="black", linewidths=0.4, alpha=0.5)
    label(ax.figure.colorbar(mesh, ax=ax).ax.yaxis, effect)
    return ax
