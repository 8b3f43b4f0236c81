"""An input of a term as polynomial pieces: which entries of a table a row reads, and how."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from operator import mul
from typing import Any

import numpy as np
from scipy import sparse

from cwboost import _core
from cwboost.base.typing import Floats
from cwboost.export.formula import Value, apply, as_value, clip, filled, look_up, minimum, where
from cwboost.model.terms import Input
from cwboost.model.transforms import CurveScores, Powers

ZERO, ONE = as_value(0), as_value(1)


@dataclass(frozen=True)
class Pieces:
    """A function with coefficients c is Σⱼ weights[j] · (table @ c)[first + j]."""

    #: A sparse matrix, with a column for each of the axis's functions.
    table: Any
    first: Value
    weights: Sequence[Value]


def _powers(t: Value, degree: int) -> list[Value]:
    return list(accumulate([t] * degree, mul, initial=ONE))


def _locate(shape: _core.AxisShape, x: Value) -> tuple[Value, Value]:
    """A spline's cell, and the share of the way through it, by the engine's own arithmetic."""
    breaks = np.array(shape.breaks)
    low, high, cells = breaks[0], breaks[-1], len(breaks) - 1
    if shape.cyclic:
        x = x - apply("floor", (x - low) / (high - low)) * (high - low)
    if shape.uniform:
        position = (clip(x, low, high) - low) / (high - low) * cells
        cell = minimum(apply("floor", position), cells - 1)
        return cell, position - cell
    cell = apply("search", x, data=breaks[1:-1]) if cells > 1 else ZERO
    left, right = look_up(breaks, cell, (0, 1))
    return cell, (clip(x, low, high) - left) / (right - left)


def _cell_polynomials(axis: _core.Axis) -> Floats:
    """Cells × powers × functions, from the engine's own values at points inside each cell."""
    shape = axis.shape
    degree, breaks = shape.degree, np.array(shape.breaks)
    # On whole numbers the points lose no digits, and only a higher degree depends on the spacing.
    even = shape.uniform or degree < 2
    breaks = np.arange(len(breaks), dtype=float) if even else breaks - breaks[0]
    curve = _core.Axis(
        _core.AxisShape(shape.kind, degree, breaks=breaks.tolist(), cyclic=shape.cyclic)
    )
    chebyshev = (1 - np.cos(np.pi * (np.arange(degree + 1) + 0.5) / (degree + 1))) / 2
    left, width = breaks[:-1, None], np.diff(breaks)[:, None]
    points = left + width * chebyshev
    values = curve.evaluate(points.ravel()).reshape(*points.shape, -1)
    powers = ((points - left) / width)[:, :, None] ** np.arange(degree + 1)
    return np.asarray(np.linalg.solve(powers, values), float)


def _spline(axis: _core.Axis, x: Value) -> tuple[Floats, Value, Value]:
    """The polynomials of the cells, then of any lines beyond the ends; a row's cell; and its t."""
    shape, polynomials = axis.shape, _cell_polynomials(axis)
    cell, t = _locate(shape, x)
    if not (shape.extrapolate and shape.degree):
        return polynomials, cell, t
    cells, breaks, ends = len(polynomials), shape.breaks, np.zeros_like(polynomials[[0, -1]])
    ends[0, :2] = polynomials[0, :2]
    ends[1, :2] = polynomials[-1].sum(axis=0), np.arange(shape.degree + 1) @ polynomials[-1]
    widths = np.diff(breaks)[[0, -1]] if not shape.uniform else [np.ptp(breaks) / cells] * 2
    for side, (end, beyond) in enumerate(
        [(breaks[0], x < breaks[0]), (breaks[-1], x > breaks[-1])]
    ):
        cell, t = where(beyond, cells + side, cell), where(beyond, (x - end) / widths[side], t)
    return np.concatenate([polynomials, ends]), cell, t


def _numeric(axis: _core.Axis, x: Value) -> Pieces:
    shape = axis.shape
    width = shape.degree + 1
    if shape.kind == _core.AxisKind.spline:
        polynomials, cell, t = _spline(axis, x)
    else:
        polynomials = np.eye(width)[None, :, int(not shape.intercept) :]
        cell, t = ZERO, (x - shape.center) / shape.scale
    # Neighbouring cells of a broken line share their value at the knot, which halves its table.
    by_knot = shape.degree == 1 and shape.kind == _core.AxisKind.spline and not shape.extrapolate
    if by_knot:
        knots = np.arange(len(polynomials) + 1)
        curve, step = np.eye(axis.curve_size)[knots % axis.curve_size], 1
    else:
        curve, step = polynomials.reshape(-1, axis.curve_size), width
    # Each special code, and the missing value, is a cell of one point.
    points = np.zeros((len(shape.special) + 1, width, axis.size))
    points[:, 0] = axis.evaluate(np.array([*shape.special, np.nan]))
    tests = [*(apply("equal", x, code) for code in shape.special), apply("missing", x)]
    first = cell * step if cell is not ZERO else ZERO
    for position, test in enumerate(tests):
        first, t = where(test, len(curve) + position * width, first), where(test, 0, t)
    curve = np.pad(curve, [(0, 0), (0, axis.size - axis.curve_size)])
    table = sparse.csr_array(np.vstack([curve, *points]))
    return Pieces(table, first, [1 - t, t] if by_knot else _powers(t, shape.degree))


def _power_columns(transform: Powers, columns: Sequence[Value], means: Floats) -> list[Value]:
    values, indicators = [ONE] * transform.intercept, []
    for x, center, scale, seen in zip(
        columns, transform.centers, transform.scales, transform.missing, strict=True
    ):
        for power in _powers((x - center) / scale, transform.degree)[1:]:
            values.append(filled(power, 0 if seen else means[len(values)]))
        indicators += [where(apply("missing", x), 1, 0)] * seen
    return values + indicators


def pieces_of(part: Input, columns: Sequence[Value]) -> Pieces:
    axis, transform = part.axis, part.transform
    shape, identity = axis.shape, sparse.eye_array(axis.size)
    if shape.kind == _core.AxisKind.levels:
        table = sparse.vstack([identity, sparse.csr_array(shape.mean[None])], format="csr")
        return Pieces(table, columns[0], [ONE])
    if shape.kind != _core.AxisKind.dense:
        return _numeric(axis, columns[0])
    if isinstance(transform, Powers):
        return Pieces(identity, ZERO, _power_columns(transform, columns, shape.mean))
    if isinstance(transform, CurveScores):
        integrals = np.multiply(transform.basis, np.array(transform.quadrature)[:, None])
        centred = [filled(x - mean, 0) for x, mean in zip(columns, transform.means, strict=True)]
        return Pieces(sparse.block_diag([np.ones((1, 1)), integrals]), ZERO, [ONE, *centred])
    return Pieces(identity, ZERO, [filled(x, m) for x, m in zip(columns, shape.mean, strict=True)])
