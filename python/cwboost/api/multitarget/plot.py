"""Pictures of the links, and of a feature's effect through them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.text import Text

from cwboost.api.multitarget.graph import Graph
from cwboost.plots.canvas import BLUE, GREY, canvas, colors, label, legend, name_ticks, plain, short

#: With more links, arrows that skip a level would hide the picture.
_FEW_LINKS = 8
#: A legend names at most so many targets, evenly spaced, as the colours then run in their order.
_NAMED_TARGETS = 12


def _places(graph: Graph, levels: list[list[int]]) -> dict[int, tuple[float, float]]:
    """A column for each level, ordered like the one before so that chains do not cross."""
    places: dict[int, tuple[float, float]] = {}
    for depth, level in enumerate(levels):
        if depth and len(graph.links[level[0]].inputs) == depth:
            level = sorted(level, key=lambda i: -places[graph.links[i].inputs[-1]][1])
        for rank, index in enumerate(level):
            places[index] = depth + 1, 0.5 - (rank + 0.5) / len(level)
    return places


def plot_graph(graph: Graph, targets: Sequence[str], ax: Axes | None) -> Axes:
    levels = graph.levels()
    places = _places(graph, levels)
    fresh = ax is None
    ax = canvas(ax)
    names = [short(name, 20) for name in targets]
    if fresh:
        column = 0.7 + 0.07 * max(map(len, names))
        size = max(column * (len(levels) + 1), 5), max(0.4 * max(map(len, levels)) + 1, 2.5)
        ax.figure.figure.set_size_inches(min(size[0], 40), min(size[1], 40))

    def box(place: tuple[float, float], name: str, color: str) -> Text:
        frame = {"boxstyle": "round,pad=0.35", "facecolor": "white", "edgecolor": color}
        return ax.text(*place, name, ha="center", va="center", bbox=frame, size=9, **plain(name))

    def arrow(start: Text, end: Text, color: str, bend: float) -> None:
        (left, _), (right, _) = ends = start.get_position(), end.get_position()
        skips = right - left > 1
        if skips and len(graph.links) > _FEW_LINKS:
            return
        ax.annotate(
            "",
            ends[1],
            ends[0],
            arrowprops={
                "arrowstyle": "-|>",
                "color": color,
                "linewidth": 0.8,
                "connectionstyle": f"arc3,rad={bend * skips}",
                "patchA": start.get_bbox_patch(),
                "patchB": end.get_bbox_patch(),
            },
        )

    features = box((0, 0), "X", GREY)
    boxes = {i: box(place, names[graph.links[i].target], BLUE) for i, place in places.items()}
    for index, link in enumerate(graph.links):
        arrow(features, boxes[index], GREY, 0.3)
        for source in link.inputs:
            arrow(boxes[source], boxes[index], BLUE, -0.3)
    if len(graph.links) > _FEW_LINKS and len(levels) > 1:
        ax.set_title("Each link also sees X, and links on its way from X", fontsize="small")
    ax.set(xlim=(-0.4, len(levels) + 0.5), ylim=(-0.5, 0.5))
    ax.set_axis_off()
    return ax


def plot_effects(
    total: pd.DataFrame,
    direct: pd.DataFrame,
    targets: Sequence[str],
    scales: Sequence[str],
    ax: Axes | None,
) -> Axes:
    """The frames have a row for each value of a feature, and a column for each target."""
    ax, values, count = canvas(ax), total.index, len(targets)
    is_factor, mixed = values.dtype.kind not in "fiumM", len(set(scales)) > 1
    solid: dict[str, Any] = {"marker": "o", "linestyle": "none"} if is_factor else {}
    faint = (
        solid | {"markerfacecolor": "none"} if is_factor else {"linestyle": "--", "linewidth": 1}
    )
    lines = []
    for j, color in enumerate(colors(count)):
        x = np.arange(len(values)) + 0.7 * ((j + 0.5) / count - 0.5) if is_factor else values
        lines += ax.plot(x, total.iloc[:, j].to_numpy(), color=color, **solid)
        ax.plot(x, direct.iloc[:, j].to_numpy(), color=color, **faint)
    if is_factor:
        name_ticks(ax.xaxis, list(values), rotation=90 * (len(values) > 6))
    names = [f"{t} ({s})" if s and mixed else t for t, s in zip(targets, scales, strict=True)]
    named = np.linspace(0, count - 1, min(count, _NAMED_TARGETS)).round().astype(int)
    keys = [Line2D([], [], color=GREY, **style) for style in (solid, faint)]
    legend(
        ax,
        [*(lines[j] for j in named), *keys],
        [*(names[j] for j in named), "Total", "Direct"],
        loc="upper left",
        bbox_to_anchor=(1, 1),
    )
    label(ax.xaxis, str(values.name))
    label(ax.yaxis, f"Effect ({scales[0]})" if scales[0] and not mixed else "Effect")
    return ax
