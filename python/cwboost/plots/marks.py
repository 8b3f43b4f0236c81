"""Values over a feature's grid, drawn as curves, bars or a surface."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgb
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter

from cwboost.base.typing import Floats
from cwboost.explaining.grids import Grid
from cwboost.plots.canvas import GREY, canvas, colors, label, legend
from cwboost.plots.scales import MOST_LEVELS, Scale

#: Where an effect's support is below this, it is drawn faintly.
_SUPPORTED = 0.5
#: Up to this many corners of a broken line get a dot each.
_MOST_DOTS = 12
_MOST_KEYS_INSIDE = 4
_NO_ROWS = "#dcdcdc"


@dataclass(frozen=True, eq=False)
class Effect:
    """Scores with a dimension for each grid, and for several series a last one for those."""

    values: Floats
    label: str
    #: The lower and upper ends, stacked.
    band: Floats | None = None
    #: From 0, where there were no rows, to 1.
    support: Floats | None = None
    #: Whether exp(values) is shown.
    as_ratios: bool = False

    def mapped(self, change: Callable[[Floats], Floats]) -> Effect:
        """The effect with its dimensions cut or moved."""
        band = None if self.band is None else np.stack([change(end) for end in self.band])
        support = None if self.support is None else change(self.support)
        return replace(self, values=change(self.values), band=band, support=support)

    def shown(self, scores: Any) -> Any:
        return np.exp(scores) if self.as_ratios else scores

    @property
    def supported(self) -> Any:
        return (
            np.ones(self.values.shape, bool) if self.support is None else self.support >= _SUPPORTED
        )

    @property
    def reach(self) -> float:
        """The largest size where there were rows."""
        return float(np.abs(self.values[self.supported]).max(initial=0)) or 1.0


@dataclass(frozen=True)
class Series:
    """What tells several curves, or several bars of a level, apart."""

    names: Sequence[object] = ()
    title: str = ""
    #: Whether they follow each other, as iterations do.
    ordered: bool = False
    #: Whether the first is the sum of the others.
    summed: bool = False
    key_outside: bool = False


def as_bars(grid: Grid) -> bool:
    return grid.feature.is_factor and not grid.feature.ordered


def _curves(
    ax: Axes, scale: Scale, effect: Effect, series: Series, palette: list[Any]
) -> list[Artist]:
    grid, joined, x = scale.grid, scale.joined, scale.x
    is_factor, points = grid.feature.is_factor, grid.points[:joined]
    inside = is_factor | ((points >= grid.body[0]) & (points <= grid.body[1]))
    few = len(grid.corners) <= _MOST_DOTS and not grid.stepped
    dots = np.isin(points, np.append(grid.corners if few else [], grid.far)) | (joined == 1)
    dots |= is_factor and joined <= MOST_LEVELS
    line: dict[str, Any] = {"drawstyle": "steps-post" if grid.stepped else "default"}
    handles: list[Artist] = []
    for k, color in enumerate(palette):
        y, supported = effect.shown(effect.values[:, k]), effect.supported[:, k]
        firm = inside & supported[:joined]
        style = "--" if series.summed and k else "-"
        handles += ax.plot(
            x[:joined], np.where(firm, y[:joined], np.nan), style, color=color, **line
        )
        marked = np.append(dots, np.ones(len(x) - joined, bool)) & supported
        if marked.any():
            ax.plot(x[marked], y[marked], "o", color=color, markersize=4)
        if not firm.all():
            (faint,) = ax.plot([], [], ":", color=color, linewidth=1, alpha=0.6, **line)
            faint.set_data(x[:joined], y[:joined])  # afterwards, so that it sets no limits
            ax.update_datalim(np.column_stack([x, y]), updatey=False)
        if effect.band is not None:
            ends, step = effect.shown(effect.band[..., k]), "post" if grid.stepped else None
            shade: dict[str, Any] = {"color": color, "alpha": 0.2, "linewidth": 0, "step": step}
            ax.fill_between(x[:joined], ends[0, :joined], ends[1, :joined], where=firm, **shade)
            alone = marked & ~np.append(firm & (joined > 1), np.zeros(len(x) - joined, bool))
            ax.vlines(x[alone], *ends[:, alone], color=color, alpha=0.5)
    if len(rug := grid.rug):
        ticks = scale.place(rug[((rug >= grid.body[0]) & (rug <= grid.body[1]))])
        ax.vlines(ticks, 0, 0.025, transform=ax.get_xaxis_transform(), color=GREY, linewidth=0.6)
    ax.margins(y=0.08)
    if is_factor:
        ax.set_xlim(-0.5, len(x) - 0.5)
    return handles


def _bars(
    ax: Axes, scale: Scale, effect: Effect, series: Series, palette: list[Any]
) -> list[Artist]:
    effect, height = effect.mapped(lambda values: values[scale.shown]), 0.75 / len(palette)
    zero = effect.shown(0)
    for k, color in enumerate(palette):
        y, firm = scale.x - 0.375 + (k + 0.5) * height, effect.supported[:, k]
        bars = ax.barh(y, effect.shown(effect.values[:, k]) - zero, height, zero, color=color)
        for position in np.flatnonzero(~firm):
            bars[position].set_alpha(0.2)
        if effect.band is not None:
            ax.hlines(y, *effect.shown(effect.band[..., k]), color="black", linewidth=1)
    ax.axvline(zero, color=GREY, linewidth=0.8)
    ax.use_sticky_edges = False
    ax.set_ylim(len(scale.x) - 0.4, -0.6)
    return [Patch(color=color) for color in palette]


def draw_series(ax: Axes | None, scale: Scale, effect: Effect, series: Series) -> Axes:
    """`effect` is points × series."""
    count, bars = effect.values.shape[1], as_bars(scale.grid)
    ax = canvas(ax, bars * min(len(scale.x) * (1 + count // 3), MOST_LEVELS))
    handles = (_bars if bars else _curves)(ax, scale, effect, series, colors(count, series.ordered))
    scale.dress(ax.yaxis if bars else ax.xaxis)
    label(ax.xaxis if bars else ax.yaxis, effect.label)
    if len(series.names):
        step = -(-count // 10)  # many series have a gradient of colours, so a few name them all
        crowded = series.key_outside or count > _MOST_KEYS_INSIDE or scale.joined < len(scale.x)
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if crowded else {}
        legend(ax, handles[::step], series.names[::step], series.title, **place)
    return ax


def draw_surface(
    ax: Axes | None, across: Scale, up: Scale, effect: Effect, reach: float
) -> tuple[Axes, ScalarMappable]:
    """It fades to grey where there were no rows, and is hatched where its band holds 0."""
    levels = len(up.x) * up.grid.feature.is_factor
    ax = canvas(ax, min(levels, MOST_LEVELS) * (levels > 10))
    effect = effect.mapped(lambda values: values[np.ix_(across.shown, up.shown)].T)
    norm = Normalize(-reach, reach)
    for columns, x in across.edges():
        for rows, y in up.edges():
            piece = effect.mapped(lambda values: values[rows, columns])  # noqa: B023
            cells: dict[str, Any] = {"rasterized": True, "antialiased": False, "linewidth": 0}
            mesh = ax.pcolormesh(x, y, piece.values, cmap="RdBu_r", norm=norm, **cells)
            if piece.support is not None and (piece.support < 1).any():
                veil = np.empty((*piece.values.shape, 4))
                veil[..., :3], veil[..., 3] = to_rgb(_NO_ROWS), 1 - piece.support
                ax.pcolormesh(x, y, veil, **cells)
            if piece.band is not None and (unsure := piece.band.prod(axis=0) <= 0).any():
                holes = np.ma.masked_where(~unsure, piece.values)
                ax.pcolor(x, y, holes, hatch="////", facecolor="none", edgecolor=GREY, linewidth=0)
    grids, curve = (across.grid, up.grid), np.s_[: up.joined, : across.joined]
    inner = np.ma.masked_where(~effect.supported[curve], effect.values[curve])
    smooth = not any(grid.feature.is_factor or grid.stepped for grid in grids)
    if smooth and min(inner.shape) > 1 and inner.count() and np.ptp(inner.compressed()) > 0:
        heights = np.linspace(-reach, reach, 9)[1:-1]
        x, y = across.x[: across.joined], up.x[: up.joined]
        ax.contour(x, y, inner, heights, colors="black", linewidths=0.4, alpha=0.4)
    across.dress(ax.xaxis)
    up.dress(ax.yaxis)
    ax.yaxis.set_inverted(as_bars(up.grid))
    return ax, mesh


def colour_bar(ax: Axes, mesh: ScalarMappable, effect: Effect) -> None:
    bar = ax.figure.colorbar(mesh, cax=ax.inset_axes((1.04, 0, 0.04, 1)))
    if effect.as_ratios:
        bar.ax.yaxis.set_major_formatter(FuncFormatter(lambda score, _: f"{np.exp(score):.3g}"))
    label(bar.ax.yaxis, effect.label)
