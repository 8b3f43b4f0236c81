"""The leading effects, side by side."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cwboost.base.checks import whole
from cwboost.explaining.parts import Part
from cwboost.model.fitted import FittedModel
from cwboost.plots.effects import plot_effect


def leading_parts(model: FittedModel, count: int) -> list[Part]:
    """The most important features and pairs that can be drawn."""
    count = whole("num_feat", count, 1, 100)
    parts: list[Part] = []
    for name in model.get_feature_importance().index:
        if len(parts) < count and (part := Part.named(model.additive, name)).drawable:
            parts.append(part)
    return parts


def draw_on_one_scale(parts: Sequence[Part], axes: Sequence[Axes]) -> None:
    """The effects of single features share their limits, so that a small one looks small."""
    scales = []
    for part, ax in zip(parts, axes, strict=True):
        plot_effect(part, None, ax=ax)
        alone = len(part.features) == 1 and part.multiplier is None
        if alone and part.fit.outcome.loss.target_kind != "curve":
            bars = part.grids[0].feature.is_factor
            scales.append((ax.get_xlim(), ax.set_xlim) if bars else (ax.get_ylim(), ax.set_ylim))
    limits = np.array([own for own, _ in scales])
    for _, set_limits in scales:
        set_limits(limits.min(), limits.max())


def plot_effects(model: FittedModel, num_feat: int, columns: int) -> Figure:
    import matplotlib.pyplot as plt

    parts = leading_parts(model, num_feat)
    if not parts:
        raise ValueError("The model has no effect to draw at this iteration.")
    columns = min(whole("columns", columns, 1), len(parts))
    rows = -(-len(parts) // columns)
    figure = plt.figure(figsize=(4.2 * columns, 3.4 * rows), layout="constrained")
    draw_on_one_scale(parts, [figure.add_subplot(rows, columns, k + 1) for k in range(len(parts))])
    return figure
