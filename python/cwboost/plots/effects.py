"""Plots of effects."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from cwboost import _core
from cwboost.base.checks import whole
from cwboost.base.typing import Floats
from cwboost.explaining.grids import Grid
from cwboost.explaining.parts import Part, score_labels
from cwboost.losses.functional import LossFunctional
from cwboost.model.history import History, Snapshot
from cwboost.plots.canvas import COLORS, on_scale, score_position
from cwboost.plots.marks import Series, draw_series, draw_surface


def _effect_label(part: Part, score: Any = None) -> str:
    what = "Effect" if part.multiplier is None else f"Effect of a unit of {part.multiplier}"
    what = what if part.curve is None else f"Coefficient of {part.name}"
    return on_scale(what if score is None else f"{what} on {score}", part.fit)


def _one_score(part: Part, values: Floats, score: Any) -> tuple[int, str]:
    """The score asked for, or else the one that the part moves most, and the axis label."""
    labels = score_labels(part.fit)
    moved = np.abs(values).reshape(-1, len(labels)).max(axis=0)
    position = int(moved.argmax()) if score is None else score_position(labels, score)
    return position, _effect_label(part, labels[position])


def _draw_pair(
    ax: Axes | None, grids: tuple[Grid, ...], values: Floats, band: Floats | None, effect: str
) -> Axes:
    # The factor, or the smaller of two, comes second: it names the curves or the rows.
    if grids[0].feature.is_factor and (
        not grids[1].feature.is_factor or len(grids[0].points) < len(grids[1].points)
    ):
        grids, values = grids[::-1], values.T
        band = None if band is None else band.swapaxes(1, 2)
    first, second = grids
    if second.feature.is_factor and len(second.points) <= len(COLORS):
        series = Series(values, second.labels.tolist(), second.feature.name, band=band)
        return draw_series(ax, first, series, effect)
    if band is not None:
        raise ValueError("This effect is a surface, which has no room for bands. See interval.")
    return draw_surface(ax, grids, values, effect)


def draw_effect(
    part: Part, values: Floats, band: Floats | None, score: Any, ax: Axes | None
) -> Axes:
    """`values` are as `Part.values` gives them, and `band` stacks their lower and upper ends."""
    labels = score_labels(part.fit)
    if len(part.grids) == 1 and len(labels) > 1 and score is None:
        outcome = part.fit.outcome
        if isinstance(outcome.loss, LossFunctional):
            along = Grid.along("t of the target", outcome.loss.grid)
            return _draw_pair(ax, (*part.grids, along), values, band, _effect_label(part))
        series = Series(values, labels, outcome.target[0], band=band)
        return draw_series(ax, part.grids[0], series, _effect_label(part))
    k, effect = _one_score(part, values, score)
    if len(part.grids) == 2:
        own_band = None if band is None else band[..., k]
        return _draw_pair(ax, part.grids, values[..., k], own_band, effect)
    series = Series(values[..., [k]], band=None if band is None else band[..., [k]])
    return draw_series(ax, part.grids[0], series, effect)


def _has_line_and_curve(part: Part) -> bool:
    kinds = {term.inputs[0].axis.shape.kind for term in part.terms if len(term.inputs) == 1}
    return kinds == {_core.AxisKind.polynomial, _core.AxisKind.spline}


def _iterations(history: History, iters: int | Iterable[int]) -> list[int]:
    wanted = list(iters) if isinstance(iters, Iterable) else [iters]
    if not wanted:
        raise ValueError("iters must hold at least one iteration.")
    return sorted({whole("Each of iters", one, 0, history.path.iterations) for one in wanted})


def plot_effect(
    part: Part,
    now: Snapshot | None,
    iters: int | Iterable[int] | None = None,
    score: Any = None,
    center: bool = True,
    ax: Axes | None = None,
) -> Axes:
    models, iterations = [part.fit], []
    if now is not None and iters is not None:
        iterations = _iterations(now.history, iters)
        models = [now.history.at(m) for m in iterations]
    last = models[-1].coefficients
    values = part.values(last, center)
    if iters is not None and len(part.grids) == 1:
        stages = [part.values(model.coefficients, center) for model in models[:-1]]
        stacked = np.stack([*stages, values], axis=1)
        series = Series(stacked, iterations, "Iteration", ordered=True)
    elif len(iterations) > 1:
        raise ValueError(f"{part.name!r} is a pair, so it is drawn for one iteration at a time.")
    elif _has_line_and_curve(part) and (score is not None or values.shape[-1] == 1):
        pieces = [part.values({j: last[j]} if j in last else {}, center) for j in part.positions]
        names = ["sum", *(term.name for term in part.terms)]
        series = Series(np.stack([values, *pieces], axis=1), names, summed=True)
    else:
        return draw_effect(part, values, None, score, ax)
    k, effect = _one_score(part, values, score)
    return draw_series(ax, part.grids[0], replace(series, values=series.values[..., k]), effect)
