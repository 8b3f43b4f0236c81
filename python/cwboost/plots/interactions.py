"""Effects of two features, as curves or a surface; and of three, as a row of those."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from cwboost.base.typing import Floats
from cwboost.explaining.grids import Grid
from cwboost.explaining.labels import value_texts
from cwboost.plots.canvas import COLORS, canvas, plain, short, short_names
from cwboost.plots.marks import Effect, Series, as_bars, colour_bar, draw_series, draw_surface
from cwboost.plots.scales import Scale

#: A number with up to this many corners or steps names curves or panels, as a factor does.
_MOST_SLICES = 5
_MOST_PANELS = 7
#: Else the panels are at these quantiles of it.
_PANEL_QUANTILES = (0.1, 0.5, 0.9)
PANELS_SIZE = (12.0, 3.6)


def _few_slices(grid: Grid, most: int) -> dict[int, str] | None:
    slices = grid.slices
    most = most if grid.feature.is_factor else _MOST_SLICES
    return slices if slices is not None and len(slices) <= most else None


def coarseness(grid: Grid) -> tuple[bool, bool, int]:
    """The coarser of two features names the curves, the rows or the panels."""
    slices = grid.slices
    few = _few_slices(grid, len(COLORS)) is not None
    return few, grid.feature.is_factor, -len(grid.points if slices is None else slices)


def as_series(grids: Sequence[Grid]) -> bool:
    """Whether a pair is drawn as several curves or bars, and not as a surface."""
    return any(_few_slices(grid, len(COLORS)) is not None for grid in grids)


def draw_pair(
    ax: Axes | None,
    grids: Sequence[Grid],
    effect: Effect,
    whole: Effect | None = None,
    keyed: bool = True,
) -> Axes:
    """One of several panels takes its scales from the `whole`, and has a key only if `keyed`."""
    in_row, whole = whole is not None, whole or effect
    if coarseness(grids[0]) > coarseness(grids[1]):
        grids, effect = grids[::-1], effect.mapped(np.transpose)
        whole = whole.mapped(lambda values: values.swapaxes(0, 1))
    first, second = grids
    seen = whole.values * whole.supported
    across = Scale(first, seen)
    if (slices := _few_slices(second, len(COLORS))) is not None:
        names = list(slices.values()) if keyed else []
        ordered = not as_bars(second) and len(slices) > 2
        series = Series(names, second.feature.name, ordered, key_outside=in_row)
        return draw_series(ax, across, effect.mapped(lambda v: v[:, list(slices)]), series)
    up = Scale(second, seen.swapaxes(0, 1))
    ax, mesh = draw_surface(ax, across, up, effect, whole.reach)
    if keyed:
        colour_bar(ax, mesh, effect)
    return ax


def _panels(grid: Grid, rows: tuple[Floats, Floats]) -> dict[int, str]:
    """All of a few levels or corners; else the heaviest levels, or some quantiles."""
    if (slices := _few_slices(grid, _MOST_PANELS)) is not None:
        return slices
    points, shares = rows
    if grid.feature.is_factor:
        heaviest = np.sort(np.argsort(-shares, kind="stable")[:_MOST_PANELS])
        return {int(j): grid.labels[j] for j in heaviest}
    curve, known = grid.points[: grid.curve_size], np.isin(points, grid.feature.special)
    known = ~known & ~np.isnan(points)
    wanted = np.quantile(
        points[known], _PANEL_QUANTILES, weights=shares[known], method="inverted_cdf"
    )
    places = np.unique(np.searchsorted(curve, wanted).clip(max=len(curve) - 1))
    places = np.append(places, range(len(curve), len(grid.points))).astype(int)
    return dict(
        zip(places.tolist(), value_texts(grid.feature, grid.points[places], 4), strict=True)
    )


def draw_triple(
    ax: Axes | None,
    grids: Sequence[Grid],
    effect: Effect,
    marginals: Mapping[str, tuple[Floats, Floats]],
) -> Axes:
    """Small multiples on one scale, inside the axes. `marginals` has points and their shares."""
    last = max(range(3), key=lambda axis: coarseness(grids[axis]))
    feature, others = grids[last].feature, [*grids[:last], *grids[last + 1 :]]
    panels = _panels(grids[last], marginals[feature.name])
    whole = effect.mapped(lambda values: np.moveaxis(values, last, 2)[..., list(panels)])
    host = canvas(ax, size=PANELS_SIZE)
    host.set_axis_off()
    axes, pitch = [], 1 / len(panels)
    for k, text in enumerate(short_names(list(panels.values()), 20)):
        panel, keyed = host.inset_axes((k * pitch, 0, 0.92 * pitch, 1)), k == len(panels) - 1
        draw_pair(panel, others, whole.mapped(lambda v: v[..., k]), whole, keyed)  # noqa: B023
        title = f"{short(feature.name, 20)}: {text}"
        panel.set_title(title, fontsize="medium", **plain(title))
        axes.append(panel)
    for get, put in ((Axes.get_xlim, Axes.set_xlim), (Axes.get_ylim, Axes.set_ylim)):
        limits = np.array([get(panel) for panel in axes])
        rising = limits[0, 0] < limits[0, 1]
        for panel in axes:
            put(panel, (limits.min(), limits.max()) if rising else tuple(limits[0]))
    for panel in axes[1:]:
        panel.set_ylabel("")
        panel.tick_params("y", which="both", labelleft=False)
    return host
