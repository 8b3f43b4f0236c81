"""Plots of how training went."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from cwboost.base.checks import whole
from cwboost.model.fitted import FittedModel
from cwboost.plots.canvas import (
    BLUE,
    FAINT,
    canvas,
    colors,
    count_iterations,
    label,
    legend,
    name_bars,
)

RISK_MEASURE = "Drop in training risk"


def plot_importance(
    importance: pd.Series[float], num_feat: int, ax: Axes | None, measure: str = RISK_MEASURE
) -> Axes:
    importance = importance.head(whole("num_feat", num_feat, 1))
    ax = canvas(ax, len(importance))
    ax.barh(range(len(importance)), importance.to_numpy(), 0.75, color=BLUE)
    name_bars(ax, importance.index.tolist())
    label(ax.xaxis, measure)
    label(ax.yaxis, "Feature")
    return ax


def plot_risk(model: FittedModel, ax: Axes | None) -> Axes:
    now = model.snapshot
    history, ax = now.history, canvas(ax)
    risks = [history.path.risk, *(history.logs[name] for name in history.held_out)]
    handles: list[Artist] = []
    for risk, color in zip(risks, colors(len(risks)), strict=True):
        handles += ax.plot(risk, color=color, marker="o" if len(risk) == 1 else "")
    names = ["training", *history.held_out]
    # The whole path is drawn, as what came after the current iteration is why it was chosen.
    if now.iteration < history.path.iterations:
        handles.append(ax.axvline(now.iteration, color="black", linestyle=":", linewidth=1))
        names.append(f"iteration {now.iteration}")
    legend(ax, handles, names)
    count_iterations(ax)
    label(ax.yaxis, "Risk")
    return ax


def plot_traces(model: FittedModel, num_learners: int, ax: Axes | None) -> Axes:
    selected = pd.Series(model.get_selected_baselearner(), dtype=object)
    leading = selected.value_counts().index[: whole("num_learners", num_learners, 1)].tolist()
    iterations, ax = len(selected), canvas(ax)
    styles = dict(zip(leading, colors(len(leading)), strict=True))
    lines = {}
    for name, positions in selected.groupby(selected).indices.items():
        x = np.concatenate([[0], np.asarray(positions) + 1, [iterations]])
        counts = np.minimum(np.arange(len(x)), len(positions))
        (lines[name],) = ax.step(x, counts, where="post", color=FAINT, linewidth=0.7)
        if name in styles:
            lines[name].set(color=styles[name], linewidth=1.5, zorder=3)
    if leading:
        legend(
            ax, [lines[name] for name in leading], leading, loc="upper left", bbox_to_anchor=(1, 1)
        )
    count_iterations(ax)
    label(ax.yaxis, "Times selected")
    return ax
