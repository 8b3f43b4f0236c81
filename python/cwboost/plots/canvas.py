"""Axes, and labels that stay plain text whatever the data's names hold."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from os.path import commonprefix
from typing import Any

import numpy as np
from matplotlib import colormaps, font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from cwboost.model.additive import AdditiveModel

#: Okabe and Ito's colours, which colour-blind readers can tell apart.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999933")
BLUE, RED = COLORS[:2]
GREY, FAINT = "#777777", "#c8c8c8"
SIZE = (6.0, 3.8)


def canvas(ax: Axes | None, bars: int = 0, size: tuple[float, float] = SIZE) -> Axes:
    """The caller's axes, or new ones that are tall enough for so many bars."""
    if ax is None:
        import matplotlib.pyplot as plt

        size = (SIZE[0], max(1.1 + 0.25 * bars, 2.0)) if bars else size
        ax = plt.figure(figsize=size, layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _one_line(text: object) -> str:
    printable = (" " if unicodedata.category(c) in ("Cc", "Cs") else c for c in str(text))
    return " ".join("".join(printable).split())


def short(text: object, most: int = 40) -> str:
    """Long names lose their middle, as their ends tend to tell them apart."""
    text = _one_line(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def short_names(names: Sequence[object], most: int = 40) -> list[str]:
    """Short texts. Those that would come out alike keep the place where they differ."""
    texts, alike = [_one_line(name) for name in names], defaultdict(list)
    for position, text in enumerate(texts):
        alike[short(text, most)].append(position)
    for shown, positions in alike.items():
        own = [texts[position] for position in positions]
        start = max(len(commonprefix(own)) - most // 4, 0)  # noqa: RUF071
        pieces = [
            "…" + text[start:][: most - 2] + "…" * (len(text) - start > most - 2) for text in own
        ]
        if len(shown) < most or len(set(pieces)) < len(own):
            pieces = [f"{shown} ({count})" for count in range(1, len(own) + 1)]
        for position, piece in zip(positions, pieces, strict=True):
            texts[position] = piece if len(own) > 1 else shown
    return texts


@cache
def _installed_characters() -> dict[str, frozenset[int]]:
    files = {
        font.name: font.fname for font in font_manager.fontManager.ttflist if font.weight == 400
    }
    files.pop("Last Resort High-Efficiency", None)  # it has a box for every character
    return {
        name: frozenset(font_manager.get_font(files[name]).get_charmap()) for name in sorted(files)
    }


def plain(text: str) -> dict[str, Any]:
    """The style that shows a user's text as it is: as no formula, in fonts that have its script."""
    families = list(rcParams["font.family"])
    usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    lacking = {ord(c) for c in text if not (c.isascii() or usual.get_char_index(ord(c)))}
    while lacking:
        name, has = max(_installed_characters().items(), key=lambda font: len(lacking & font[1]))
        if not lacking & has:
            break
        families.append(name)
        lacking -= has
    return {"parse_math": False, "fontfamily": families}


def label(axis: Axis, text: str) -> None:
    axis.set_label_text(short(text, 70), **plain(text))


def name_ticks(
    axis: Axis, names: Sequence[object], places: Any = None, most: int = 40, **style: Any
) -> None:
    texts = short_names(names, most)
    places = range(len(names)) if places is None else places
    axis.set_ticks(places, texts, **plain("".join(texts)), **style)
    axis.set_tick_params("minor" if style.get("minor") else "major", length=0)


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
    box.get_title().set(fontsize="small", **plain(title))
    for text, name in zip(box.get_texts(), short_names(names), strict=True):
        text.set(text=name, **plain(name))


def colors(count: int, ordered: bool = False) -> list[Any]:
    if count == 1 or (count <= len(COLORS) and not ordered):
        return list(COLORS[:count])
    return [tuple(color) for color in colormaps["viridis"](np.linspace(0.85, 0, count))]


def on_scale(what: str, model: AdditiveModel) -> str:
    scale = model.outcome.loss.scale
    return f"{what} ({scale})" if scale else what
