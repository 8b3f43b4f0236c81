"""Rows behind an effect: how many lie where, and what was observed there."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from cwboost.base.typing import Floats
from cwboost.explaining.bands import Bands
from cwboost.explaining.cells import sample_bands
from cwboost.explaining.comparison import has_residuals, residuals
from cwboost.explaining.parts import Part, present
from cwboost.explaining.sample import Sample
from cwboost.plots.canvas import GREY, colors, label
from cwboost.plots.marks import Effect, as_bars
from cwboost.plots.scales import Scale

_OBSERVED_BANDS = 20
_HISTOGRAM_BINS = 40
#: The tallest bar's share of the axes.
_BAR_HEIGHT = 0.3


def _places(scale: Scale, column: Floats) -> Floats:
    """Where each value goes; NaN if it is not drawn."""
    grid = scale.grid
    places = np.full(len(column), np.nan)
    first = 0
    if not grid.feature.is_factor:
        first, curve = scale.joined, grid.points[: scale.joined]
        places = scale.place(column.clip(curve[0], curve[-1]))
    for point, x in zip(grid.points[scale.shown][first:], scale.x[first:], strict=True):
        places[np.isnan(column) if np.isnan(point) else column == point] = x
    return places


def _draw_mass(ax: Axes, scale: Scale, places: Floats, sample: Sample) -> None:
    known, sideways = ~np.isnan(places), as_bars(scale.grid)
    x, cell = np.unique(places[known], return_inverse=True)
    mass, curve = np.bincount(cell, sample.mass[known]), scale.x[: scale.joined]
    width = 0.9 if scale.grid.feature.is_factor else (np.ptp(curve) or 1) / _HISTOGRAM_BINS
    if not scale.grid.feature.is_factor and (on := x <= curve[-1]).sum() > 1:
        # Bins that hold equally many of evenly spaced values, such as ages, make no false spikes.
        spacing = max(np.diff(x[on]).min(), 1e-6 * width)
        width = spacing * np.ceil(width / spacing)
        bins = np.bincount(((x[on] - x[0]) / width + spacing / width / 2).astype(int), mass[on])
        centres = x[0] - spacing / 2 + width * (np.arange(len(bins)) + 0.5)
        x, mass = np.append(centres, x[~on]), np.append(bins, mass[~on])
        width = min(0.9 * width, 2 * np.ptp(curve) / _HISTOGRAM_BINS)
    twin = ax.twiny() if sideways else ax.twinx()
    limits = ax.get_ylim() if sideways else ax.get_xlim()
    (twin.barh if sideways else twin.bar)(x, mass, width, color="#e4e4e4", linewidth=0)
    (ax.set_ylim if sideways else ax.set_xlim)(limits)
    tallest, axis = mass.max(initial=0) or 1, twin.xaxis if sideways else twin.yaxis
    # Beside levels the bars grow from the right, away from the names.
    twin.set(
        **{"xlim": (tallest / _BAR_HEIGHT, 0)} if sideways else {"ylim": (0, tallest / _BAR_HEIGHT)}
    )
    axis.set_ticks(
        [
            tick
            for tick in MaxNLocator(2 - sideways).tick_values(0, tallest)
            if tick <= 1.3 * tallest
        ]
    )
    axis.set_tick_params(colors=GREY, labelsize="small")
    weighted = (sample.weights != 1).any()
    label(axis, "Exposure" if sample.exposure is not None else "Weight" if weighted else "Rows")
    axis.label.set(
        color=GREY, size="small", **{"x": 1, "ha": "right"} if sideways else {"y": 0, "ha": "left"}
    )
    twin.spines[:].set_visible(False)
    ax.set_zorder(twin.get_zorder() + 1)
    ax.patch.set_visible(False)


def _observed(part: Part, sample: Sample, places: Floats, center: bool) -> tuple[Any, ...]:
    """By band: its place, its mass, and its mean effect plus what the whole model misses there."""
    model, (name,) = part.model, part.inputs
    feature, mass = model.features[name], sample.mass * ~np.isnan(places)
    own = Bands.of_steps(feature, part.terms)
    bands = sample_bands(sample, name, _OBSERVED_BANDS) if own is None else own
    cell, count = bands.codes(sample.columns[name]), len(bands)
    effect = present(model, part.at(sample.columns) - center * part.mean())
    columns = [np.nan_to_num(places), *effect.T]
    totals = np.bincount(cell, mass, count)
    filled = totals > 0
    sums = np.column_stack([np.bincount(cell, mass * one, count) for one in columns])
    means = sums[filled] / totals[filled, None]
    return means[:, 0], totals[filled], means[:, 1:] + residuals(sample, cell, count)[filled]


def draw_rows(
    ax: Axes,
    scale: Scale,
    part: Part,
    sample: Sample,
    effect: Effect,
    scores: Sequence[int],
    center: bool,
) -> None:
    """Add bars of the rows' mass and, if they have a target, rings at what was observed."""
    places = _places(scale, sample.column(part.inputs[0]))
    if sample.y is not None and not has_residuals(sample):
        raise ValueError(
            f"{part.model.outcome.loss!r} has no observed values to draw. Leave y out."
        )
    if sample.has_target and has_residuals(sample):
        x, mass, observed = _observed(part, sample, places, center)
        tints = colors(len(scores)) if len(scores) > 1 else ["black"]
        for position, (k, color) in enumerate(zip(scores, tints, strict=True)):
            y = effect.shown(observed[:, k])
            beside = x + 0.75 * ((position + 0.5) / len(scores) - 0.5)
            across, up = (y, beside) if as_bars(scale.grid) else (x, y)
            # A band of few rows says little, so its ring is small.
            areas = 4 + 24 * np.sqrt(mass / mass.max())
            ax.scatter(across, up, areas, "none", edgecolors=color, zorder=3, label="observed")
    _draw_mass(ax, scale, places, sample)
