"""Plots of predicted distributions: each parameter's curve, a fan, and the PIT histogram."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from cwboost.base.checks import whole
from cwboost.base.typing import Floats
from cwboost.data.values import kind_of
from cwboost.losses.families import Distribution
from cwboost.plots.canvas import BLUE, FAINT, GREY, canvas, label, legend, on_scale


def plot_parameters(
    models: Mapping[str, Any], name: str, axes: Sequence[Axes] | None
) -> list[Axes]:
    if axes is None:
        import matplotlib.pyplot as plt

        figure = plt.figure(figsize=(3.8 * len(models), 3.2), layout="constrained")
        axes = list(figure.subplots(1, len(models)))
    if not np.iterable(axes) or len(axes) != len(models):
        raise ValueError(f"ax must be a list of {len(models)} axes, one for each parameter.")
    for ax, (parameter, model) in zip(axes, models.items(), strict=True):
        fit = model.additive
        if any(j in fit.coefficients for j in fit.terms_by_group.get(name, ())):
            model.plot(name, ax=ax)
        else:
            joint = any(name in fit.terms[j].features for j in fit.coefficients)
            canvas(ax).set(xticks=[], yticks=[])
            ax.text(
                0.5,
                0.5,
                "Only in interactions" if joint else "No effect",
                ha="center",
                color=GREY,
                transform=ax.transAxes,
            )
            label(ax.xaxis, name)
            label(ax.yaxis, on_scale("Effect", fit))
        ax.set_title(parameter)
    return list(axes)


def _band_name(lower: float, upper: float) -> str:
    central = np.isclose(lower + upper, 1)
    return f"{100 * (upper - lower):g}%" if central else f"{100 * lower:g}% to {100 * upper:g}%"


def plot_fan(
    quantiles: Floats,
    levels: Sequence[float],
    along: pd.Series[Any] | None,
    y: Floats | None,
    target: str,
    ax: Axes | None,
) -> Axes:
    """Rows × rising levels. They pair into bands from the outside, and one left over is a line."""
    pairs, has_middle = divmod(len(levels), 2)
    if along is None:
        middle = quantiles[:, [(len(levels) - 1) // 2, pairs]].sum(axis=1)
        order, x = np.argsort(middle, kind="stable"), np.arange(1, len(quantiles) + 1)
    elif kind_of(along, str(along.name)) == "factor":
        raise ValueError(f"by needs numbers or times, but {along.name!r} is a factor.")
    else:
        rising = along.reset_index(drop=True).dropna().sort_values()
        order, x = rising.index.to_numpy(), rising.to_numpy()
    ax, curves, handles, names = canvas(ax), quantiles[order].T, list[Artist](), []
    for k, shade in enumerate(np.linspace(0.15, 0.4, pairs)):
        band = ax.fill_between(x, curves[k], curves[-1 - k], color=BLUE, alpha=shade, linewidth=0)
        handles.append(band)
        names.append(_band_name(levels[k], levels[-1 - k]))
    if has_middle:
        handles += ax.plot(x, curves[pairs], color=BLUE)
        names.append("median" if levels[pairs] == 0.5 else f"{100 * levels[pairs]:g}% quantile")
    if y is not None:
        ax.plot(x, y[order], ".", color="black", markersize=2, alpha=0.5)
    legend(ax, handles, names)
    label(ax.xaxis, "Rows, by their prediction" if along is None else str(along.name))
    label(ax.yaxis, target)
    return ax


def plot_pit(
    distribution: Distribution,
    y: Floats,
    weights: Floats,
    bins: int,
    ax: Axes | None,
) -> Axes:
    """A target with a probability of its own is spread evenly over it, so nothing is random."""
    from scipy.stats import binom

    edges, upper = np.linspace(0, 1, whole("bins", bins, 2, 1000) + 1), distribution.cdf(y)
    lower = distribution.cdf(np.nextafter(y, -np.inf))
    width = np.maximum(upper - lower, 1e-300)
    below = [np.average(np.clip((edge - lower) / width, 0, 1), weights=weights) for edge in edges]
    ax, rows = canvas(ax), round(weights.sum() ** 2 / (weights @ weights))
    band = ax.axhspan(*np.multiply(binom.interval(0.95, rows, 1 / bins), bins / rows), color=FAINT)
    ax.stairs(
        np.diff([*below[:-1], 1]) * bins, edges, baseline=None, color=BLUE, linewidth=1.8, zorder=3
    )
    ax.set(xlim=(0, 1), ylim=(0, 1.25 * ax.get_ylim()[1]))
    legend(ax, [band], ["95% of bars, if calibrated"], loc="upper center")
    label(ax.xaxis, "Predicted probability of a lower value")
    label(ax.yaxis, "Density")
    return ax
