"""The learners that the estimators offer on each design."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cwboost import _core
from cwboost.base.typing import Floats
from cwboost.fitting.tuning.blocks import Block

Menus = dict[Block, _core.MenuSpec]


def _is_factor(axis: _core.Axis) -> bool:
    return axis.shape.kind == _core.AxisKind.levels


def _ladder(size: int, first: float, most: float = np.inf) -> list[float]:
    """Degrees of freedom, each three times the last, up to what `size` coefficients can use."""
    dfs = [min(first, 0.95 * size)]
    while 3 * dfs[-1] < min(0.8 * size, most):
        dfs.append(3 * dfs[-1])
    return dfs


def intercept_menu() -> _core.MenuSpec:
    return _core.MenuSpec(_core.Banded(np.zeros((1, 1))), [], np.ones((1, 1)))


def line_leverage(axis: _core.Axis) -> float:
    """The squared distance of the furthest value from the mean, in variances."""
    if _is_factor(axis):
        return 0
    curve = slice(axis.size - axis.missing)
    line, mass = axis.line()[curve], axis.shape.mean[curve]
    squares = (line - np.average(line, weights=mass + 1e-300)) ** 2
    return float(squares.max() / max(np.average(squares, weights=mass + 1e-300), 1e-300))


def main_menu(axis: _core.Axis, monotone: int, lines: bool, priority: float = 1) -> _core.MenuSpec:
    size, missing = axis.size, axis.missing
    if _is_factor(axis):
        return _core.MenuSpec(
            _core.difference_penalty(axis, 0), _ladder(size, 4), priority=priority
        )
    curve = size - missing
    dfs = [df + missing for df in _ladder(curve, 2, most=60)]
    plain = np.empty((0, 0))
    if lines:
        # The constant, the line and the effect of being missing.
        plain = np.zeros((size, 2 + missing))
        plain[:curve, 0], plain[:, 1], plain[curve:, -1] = 1, axis.line(), 1
    return _core.MenuSpec(_core.density_penalty(axis), dfs, plain, monotone, curve, priority)


def pair_menu(block: Block, dfs: Sequence[float], effects: Sequence[Floats]) -> _core.MenuSpec:
    """Smooth surfaces and, given its features' two `effects`, any multiple of their product."""

    def penalty(axis: _core.Axis) -> _core.Banded:
        # Scaled so that the gentlest variation costs about the same along either axis.
        if _is_factor(axis):
            return _core.Banded(0.3 * _core.difference_penalty(axis, 0).band)
        return _core.Banded((axis.size / np.pi) ** 2 * _core.difference_penalty(axis, 1).band)

    outer, inner = (part.axis for part in block)
    size = outer.size * inner.size
    usable = [df for df in dfs if df < 0.8 * size] or [0.95 * size]
    smooth, plain = _core.tensor_penalty(penalty(outer), penalty(inner)), np.empty((0, 0))
    if effects:
        # Where effects multiply, this one coefficient does the work of a whole surface.
        plain = np.column_stack([np.ones(size), np.outer(*effects).ravel()])
    return _core.MenuSpec(smooth, usable, plain)
