"""The points at which curves are observed, for curves as features and as targets."""

from collections.abc import Sized
from typing import Any

import numpy as np

from cwboost import _core
from cwboost.base.typing import Floats


def read_grid(grid: Any) -> tuple[float, ...]:
    points = np.asarray(grid, float)
    if points.ndim != 1 or len(points) < 2 or not np.isfinite(points).all():
        raise ValueError(f"grid must be a list of two or more finite numbers, not {grid!r}.")
    if not (rising := np.diff(points) > 0).all():
        first = rising.argmin()
        raise ValueError(f"grid must increase, but {points[first + 1]} follows {points[first]}.")
    return tuple(points.tolist())


def check_grid_length(grid: Sized, columns: int) -> None:
    if len(grid) != columns:
        raise ValueError(f"grid has {len(grid)} points, but the curve has {columns} columns.")


def trapezoid_weights(grid: Floats) -> Floats:
    return np.convolve(np.diff(grid), [0.5, 0.5]).astype(float)


def grid_axis(grid: Floats, degree: int, n_knots: int, uniform: bool = True) -> _core.Axis:
    """B-splines between the grid's ends, on knots evenly spaced or else at the grid's quantiles."""
    if uniform:
        breaks = np.linspace(grid[0], grid[-1], n_knots + 2).tolist()
    else:
        breaks = np.quantile(grid, np.linspace(0, 1, n_knots + 2)).tolist()
    shape = _core.AxisShape(_core.AxisKind.spline, degree, breaks=breaks, uniform=uniform)
    return _core.Axis(shape)
