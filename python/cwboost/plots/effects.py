"""Plots of effects."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from cwboost.base.checks import whole
from cwboost.base.typing import Floats
from cwboost.explaining.grids import Grid
from cwboost.explaining.occupancy import marginal, shapes_of, support
from cwboost.explaining.parts import Part, score_labels, score_position
from cwboost.explaining.sample import Sample
from cwboost.losses.functional import LossFunctional
from cwboost.model.history import History, Snapshot
from cwboost.plots.canvas import on_scale
from cwboost.plots.interactions import draw_pair, draw_triple
from cwboost.plots.marks import Effect, Series, draw_series
from cwboost.plots.observations import draw_rows
from cwboost.plots.scales import Scale


@dataclass(frozen=True)
class View:
    """How an effect is to be shown."""

    score: Any = None
    center: bool = True
    as_ratios: bool = False
    #: Rows to show beside it.
    sample: Sample | None = None


def _label(part: Part, view: View, score: Any = None) -> str:
    what = "Relativity" if view.as_ratios else "Effect"
    what = what if part.multiplier is None else f"{what} of a unit of {part.multiplier}"
    what = what if part.curve is None else f"Coefficient of {part.name}"
    what = what if score is None else f"{what} on {score}"
    return what if view.as_ratios else on_scale(what, part.model)


def _one_score(part: Part, values: Floats, view: View) -> tuple[int, str]:
    """The score asked for, or else the one that the part moves most, and the axis label."""
    labels = score_labels(part.model)
    moved = np.abs(values).reshape(-1, len(labels)).max(axis=0)
    position = int(moved.argmax()) if view.score is None else score_position(labels, view.score)
    return position, _label(part, view, labels[position])


def _draw_single(
    ax: Axes | None, part: Part, effect: Effect, series: Series, view: View, scores: list[int]
) -> Axes:
    scale = Scale(part.grids[0], effect.values)
    ax = draw_series(ax, scale, effect, series)
    if view.sample is not None and len(part.inputs) == 1:
        draw_rows(ax, scale, part, view.sample, effect, scores, view.center)
    return ax


def _draw(part: Part, values: Floats, band: Floats | None, view: View, ax: Axes | None) -> Axes:
    model, grids, labels = part.model, part.grids, score_labels(part.model)
    effect = Effect(values, _label(part, view), band, as_ratios=view.as_ratios)
    if len(grids) == 1 and len(labels) > 1 and view.score is None:
        if isinstance(loss := model.outcome.loss, LossFunctional):
            return draw_pair(ax, (*grids, Grid.along("t of the target", loss.grid)), effect)
        series = Series(labels, "Quantile" if model.outcome.classes is None else model.target_label)
        return _draw_single(ax, part, effect, series, view, list(range(len(labels))))
    k, text = _one_score(part, values, view)
    effect = replace(effect, label=text)
    if len(grids) == 1:
        return _draw_single(ax, part, effect.mapped(lambda v: v[..., [k]]), Series(), view, [k])
    rows = None if view.sample is None else (view.sample.columns, view.sample.weights)
    covered = support(part.terms, part.features, [grid.points for grid in grids], rows)
    effect = replace(effect.mapped(lambda values: values[..., k]), support=covered)
    if len(grids) == 2:
        return draw_pair(ax, grids, effect)
    marginals = {name: marginal(shapes_of(name, part.terms)[0]) for name in part.features}
    return draw_triple(ax, grids, effect, marginals)


def draw_effect(
    part: Part, values: Floats, band: Floats | None, score: Any, ax: Axes | None
) -> Axes:
    """`values` are as `Part.values` gives them, and `band` stacks their lower and upper ends."""
    return _draw(part, values, band, View(score), ax)


def _has_line_and_curve(part: Part) -> bool:
    kinds = {term.kind for term in part.terms}
    return bool(kinds & {"linear", "polynomial"} and kinds & {"spline", "nonlinear"})


def _iterations(history: History, iters: int | Iterable[int]) -> list[int]:
    wanted = list(iters) if isinstance(iters, Iterable) else [iters]
    if not wanted:
        raise ValueError("iters must hold at least one iteration.")
    return sorted({whole("Each of iters", one, 0, history.path.iterations) for one in wanted})


def plot_effect(
    part: Part,
    view: View,
    ax: Axes | None = None,
    now: Snapshot | None = None,
    iters: int | Iterable[int] | None = None,
) -> Axes:
    models, iterations = [part.model], []
    if now is not None and iters is not None:
        iterations = _iterations(now.history, iters)
        models = [now.history.at(m) for m in iterations]
    last = models[-1].coefficients
    values = part.values(last, view.center)
    if iters is not None and len(part.grids) == 1:
        stages = [*(part.values(model.coefficients, view.center) for model in models[:-1]), values]
        series = Series(iterations, "Iteration", ordered=True)
    elif len(iterations) > 1:
        raise ValueError(
            f"{part.name!r} is an interaction, so it is drawn one iteration at a time."
        )
    elif _has_line_and_curve(part) and (view.score is not None or values.shape[-1] == 1):
        own = [{j: last[j]} if j in last else {} for j in part.positions]
        stages = [values, *(part.values(one, view.center) for one in own)]
        series = Series(["sum", *(term.name for term in part.terms)], summed=True)
    else:
        return _draw(part, values, None, view, ax)
    k, text = _one_score(part, values, view)
    effect = Effect(np.stack(stages, axis=1)[..., k], text, as_ratios=view.as_ratios)
    return _draw_single(ax, part, effect, series, view, [k])
