"""The leading effects, side by side."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cwboost.base.checks import whole
from cwboost.explaining.importance import risk_importance
from cwboost.explaining.parts import Part
from cwboost.model.additive import AdditiveModel
from cwboost.plots.canvas import plain, short
from cwboost.plots.interactions import as_series, coarseness
from cwboost.plots.marks import as_bars


def leading_parts(model: AdditiveModel, count: int) -> list[Part]:
    """The most important parts that can be drawn. Those that need a row of panels come last."""
    count = whole("num_feat", count, 1, 100)
    parts: list[Part] = []
    for name in risk_importance(model).index:
        if len(parts) < count and (part := Part.named(model, name)).drawable:
            parts.append(part)
    return sorted(parts, key=needs_a_row)


def needs_a_row(part: Part) -> bool:
    return len(part.grids) > 2


def share_scale(parts: Sequence[Part], axes: Sequence[Axes]) -> None:
    """Give all curves and bars one range, so that a small effect looks small."""
    scales = []
    for part, ax in zip(parts, axes, strict=True):
        in_own_unit = part.multiplier is not None or part.curve is not None
        if in_own_unit or needs_a_row(part) or part.model.outcome.loss.target_kind == "curve":
            continue
        if len(part.grids) == 1 or as_series(part.grids):
            bars = as_bars(min(part.grids, key=coarseness))
            scales.append((ax.get_xlim(), ax.set_xlim) if bars else (ax.get_ylim(), ax.set_ylim))
    limits = np.array([own for own, _ in scales])
    for _, set_limits in scales:
        set_limits(limits.min(), limits.max())


def panels(
    parts: Sequence[Part],
    columns: int,
    draw: Callable[[Part, Axes], object],
    one_scale: bool = True,
) -> Figure:
    """A grid of the parts, of which those that need a row come last."""
    import matplotlib.pyplot as plt

    if not parts:
        raise ValueError("The model has no effect to draw at this iteration.")
    wide = sum(map(needs_a_row, parts))
    single, columns = len(parts) - wide, whole("columns", columns, 1)
    columns = columns if wide else min(columns, single)
    rows = -(-single // columns)
    figure = plt.figure(figsize=(4.4 * columns, 3.5 * (rows + wide)), layout="constrained")
    grid = figure.add_gridspec(rows + wide, columns)
    places = [*(grid[k] for k in range(single)), *(grid[rows + k, :] for k in range(wide))]
    # A subfigure each, so that one plot's long labels do not narrow the others.
    axes = [figure.add_subfigure(place).add_subplot() for place in places]
    for part, ax in zip(parts, axes, strict=True):
        draw(part, ax)
        ax.figure.suptitle(short(part.name), fontweight="bold", size="medium", **plain(part.name))
    if one_scale:
        share_scale(parts, axes)
    return figure
