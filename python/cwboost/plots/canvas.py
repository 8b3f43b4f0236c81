"""Axes, and labels that stay plain text whatever the data's names hold."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from cwboost.base.checks import unknown
from cwboost.data.values import label_of
from cwboost.model.additive import AdditiveModel

#: Okabe and Ito's colours, which colour-blind readers can tell apart.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999933")
BLUE, RED = COLORS[:2]
GREY, FAINT = "#777777", "#c8c8c8"
SIZE = (6.0, 3.8)


def canvas(ax: Axes | None, bars: int = 0) -> Axes:
    """The caller's axes, or new ones that are tall enough for so many bars."""
    if ax is None:
        import matplotlib.pyplot as plt

        size = (SIZE[0], max(1.1 + 0.25 * bars, 2.0)) if bars else SIZE
        ax = plt.figure(figsize=size, layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def short(text: object, most: int = 40) -> str:
    """Long names lose their middle, as their ends tend to tell them apart."""
    text = " ".join(str(text).split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def label(axis: Axis, text: str) -> None:
    axis.set_label_text(short(text, 70), parse_math=False)


def name_ticks(axis: Axis, names: Sequence[object], **style: Any) -> None:
    axis.set_ticks(range(len(names)), [short(name) for name in names], parse_math=False, **style)
    axis.set_tick_params(length=0)


def name_bars(ax: Axes, names: Sequence[object]) -> None:
    """Label horizontal bars from the top down."""
    name_ticks(ax.yaxis, names)
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)


def count_iterations(ax: Axes) -> None:
    label(ax.xaxis, "Iteration")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def legend(
    ax: Axes, handles: Sequence[Artist], names: Sequence[object], title: str = "", **place: Any
) -> None:
    # Matplotlib would skip names with a leading underscore, so they are set afterwards.
    box = ax.legend(handles, ["-"] * len(names), title=short(title), fontsize="small", **place)
    box.get_frame().set(linewidth=0, alpha=0.7)
    box.get_title().set(parse_math=False, fontsize="small")
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=short(name), parse_math=False)


def colors(count: int, ordered: bool = False) -> list[Any]:
    if count == 1 or (count <= len(COLORS) and not ordered):
        return list(COLORS[:count])
    return [tuple(color) for color in colormaps["viridis"](np.linspace(0.85, 0, count))]


def on_scale(what: str, fit: AdditiveModel) -> str:
    scale = fit.outcome.loss.scale
    return f"{what} ({scale})" if scale else what


def score_position(labels: Sequence[Any], score: Any) -> int:
    if list(labels) == [None]:
        raise ValueError(f"This model has a single score, so score={score!r} chooses nothing.")
    known = [label_of(one) for one in labels]
    if label_of(score) not in known:
        raise unknown("score", score, known)
    return known.index(label_of(score))
