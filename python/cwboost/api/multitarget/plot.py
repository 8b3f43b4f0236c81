"""A picture of the links and what feeds them."""

from __future__ import annotations

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.text import Text

from cwboost.api.multitarget.graph import Graph
from cwboost.plots.canvas import BLUE, GREY, canvas, short

#: With more links, arrows that skip a level would hide the picture.
_FEW_LINKS = 8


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
        return ax.text(*place, name, ha="center", va="center", bbox=frame, parse_math=False, size=9)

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
        ax.set_title("Each link also sees X and all links on its way from X", fontsize="small")
    ax.set(xlim=(-0.4, len(levels) + 0.5), ylim=(-0.5, 0.5))
    ax.set_axis_off()
    return ax
