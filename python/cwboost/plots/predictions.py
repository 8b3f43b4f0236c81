"""Plots of predictions: one row's waterfall, and calibration."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from cwboost.base.checks import whole
from cwboost.base.typing import Data
from cwboost.data.table import Table
from cwboost.explaining.parts import score_labels, score_position
from cwboost.explaining.rows import contributions, one_row
from cwboost.model.additive import AdditiveModel
from cwboost.model.fitted import FittedModel
from cwboost.plots.canvas import (
    BLUE,
    GREY,
    RED,
    canvas,
    colors,
    label,
    legend,
    name_bars,
    on_scale,
)


def _with_value(additive: AdditiveModel, row: Table, name: str) -> str:
    if name not in additive.features or name in ("intercept", "offset"):
        return name
    value = row.series(name).iloc[0]
    if pd.isna(value):
        return f"{name} (missing)"
    return f"{name} = {value:.6g}" if isinstance(value, float) else f"{name} = {value}"


def plot_waterfall(
    model: FittedModel, data: Data, num_feat: int, score: Any, ax: Axes | None
) -> Axes:
    additive, row = model.additive, one_row(data)
    table, labels = contributions(model, row), score_labels(additive)
    k = int(table.sum().argmax()) if score is None else score_position(labels, score)
    parts = table.iloc[:, k]
    shown = whole("num_feat", num_feat, 1) + 1 + bool(additive.outcome.offset_columns)
    names = [_with_value(additive, row, name) for name in parts.index[:shown]]
    steps = parts.iloc[:shown].to_numpy()
    if len(parts) > shown:
        names.append(f"{len(parts) - shown} more")
        steps = np.append(steps, parts.iloc[shown:].sum())

    # The intercept and the score are points: as bars from 0 they would dwarf the effects.
    ends, last = np.cumsum(steps), len(steps)
    ax = canvas(ax, last + 1)
    tints = np.where(steps[1:] < 0, BLUE, RED).tolist()
    ax.barh(range(1, last), steps[1:], 0.7, ends[:-1], color=tints)
    ax.vlines(ends, range(last), range(1, last + 1), color=GREY, linewidth=0.7)
    ax.plot(ends[[0, -1]], [0, last], "o", color="black", markersize=5)
    texts = [f"{ends[0]:.4g}", *(f"{step:+.3g}" for step in steps[1:]), f"{ends[-1]:.4g}"]
    rights = np.maximum(np.append(ends[0], ends), np.append(ends, ends[-1]))
    for y, (text, x) in enumerate(zip(texts, rights, strict=True)):
        minus = text.replace("-", "−")
        ax.annotate(minus, (x, y), (5, 0), textcoords="offset points", va="center", size="small")
    ax.use_sticky_edges = False
    ax.margins(x=0.15)
    name_bars(ax, [*names, "score"])
    label(ax.yaxis, "Part")
    label(ax.xaxis, on_scale("Score" if labels[k] is None else f"Score of {labels[k]}", additive))
    return ax


def plot_calibration(additive: AdditiveModel, table: pd.DataFrame, ax: Axes | None) -> Axes:
    ax, target = canvas(ax), additive.target_label
    several = table.index.nlevels > 1
    curves = list(table.groupby(level=0, sort=False)) if several else [(None, table)]
    handles: list[Artist] = []
    for (_, bins), color in zip(curves, colors(len(curves)), strict=True):
        handles += ax.plot(bins["predicted"], bins["observed"], "o-", color=color, markersize=4)
    values = table[["predicted", "observed"]].to_numpy()
    diagonal = [values.min(), values.max()]
    ax.plot(diagonal, diagonal, color=GREY, linestyle="--", linewidth=0.8, zorder=0)
    classes = additive.outcome.classes
    if several:
        legend(ax, handles, [name for name, _ in curves], "Quantile" if classes is None else target)
    if classes is not None:
        target = "share" if several else f"share of {target} = {classes[-1]}"
    elif "exposure" in table:
        target += " per unit of exposure"
    label(ax.xaxis, f"Predicted {target}")
    label(ax.yaxis, f"Observed {target}")
    return ax
