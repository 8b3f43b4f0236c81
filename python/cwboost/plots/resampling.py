"""Plots for choosing the iteration and the features."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from cwboost.base.checks import whole
from cwboost.base.typing import Floats
from cwboost.plots.canvas import BLUE, FAINT, canvas, count_iterations, label, legend, name_bars


def plot_stopping(curves: Floats, best: int, measure: str, ax: Axes | None) -> Axes:
    """`curves` has a row for each fold, or just one."""
    ax = canvas(ax)
    marks: dict[str, Artist] = {}
    if len(curves) > 1:
        marks["each fold"] = ax.plot(curves.T, color=FAINT, linewidth=0.7)[0]
    (marks["mean" if marks else measure],) = ax.plot(curves.mean(axis=0), color=BLUE)
    marks[f"best: iteration {best}"] = ax.axvline(best, color="black", linestyle=":", linewidth=1)
    legend(ax, list(marks.values()), list(marks))
    count_iterations(ax)
    label(ax.yaxis, measure)
    return ax


def plot_frequency(
    frequency: pd.Series[float], cutoff: float, num_feat: int, ax: Axes | None
) -> Axes:
    shown = frequency.head(whole("num_feat", num_feat, 1))
    ax = canvas(ax, len(shown))
    tints = np.where(shown >= cutoff, BLUE, FAINT).tolist()
    ax.barh(range(len(shown)), shown.to_numpy(), 0.75, color=tints)
    line = ax.axvline(cutoff, color="black", linestyle=":", linewidth=1)
    legend(ax, [line], [f"cutoff {cutoff:.2f}"], loc="lower right")
    ax.set_xlim(0, 1.02)
    name_bars(ax, shown.index.tolist())
    label(ax.xaxis, "Share of subsamples that select it")
    label(ax.yaxis, "Feature")
    return ax
