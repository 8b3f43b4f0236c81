"""Survival curves."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from cwboost.base.typing import Floats
from cwboost.data.table import Table
from cwboost.model.fitted import FittedModel
from cwboost.plots.canvas import BLUE, COLORS, canvas, label, legend

MOST_CURVES = 200


def _natural_times(model: FittedModel, table: Table) -> Floats:
    if model.loss.has_baseline:
        return np.unique(np.append(0, model.baseline_hazard()[:, 0]))
    return np.linspace(0, np.exp(model.predict(table).max() + model.additive.state), 200)


def plot_survival(model: FittedModel, table: Table, times: Any, ax: Axes | None) -> Axes:
    if not 0 < table.rows <= MOST_CURVES:
        raise ValueError(f"Pass 1 to {MOST_CURVES} rows, one for each curve, not {table.rows:,}.")
    times = _natural_times(model, table) if times is None else np.sort(np.ravel(times))
    curves, named = model.predict_survival(table, times), table.rows <= len(COLORS)
    ax, steps = canvas(ax), "steps-post" if model.loss.has_baseline else "default"
    lines: list[Artist] = []
    for row, curve in enumerate(curves):
        color, alpha = (COLORS[row], 1.0) if named else (BLUE, 0.25)
        lines += ax.plot(times, curve, drawstyle=steps, color=color, alpha=alpha)
    if named:
        legend(ax, lines, table.index.tolist(), str(table.index.name or "Row"))
    ax.set_ylim(0, 1.02)
    label(ax.xaxis, model.additive.outcome.target[-2])
    label(ax.yaxis, "Probability of no event yet")
    return ax
