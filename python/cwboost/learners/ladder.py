"""The self-tuning estimators' own base-learners: broken lines, levels and their products.

Each is offered at several flexibilities, among which the solver chooses.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from cwboost import _core
from cwboost.base.typing import Floats
from cwboost.data.features import Feature
from cwboost.data.training import TrainingFeatures
from cwboost.learners.base import Baselearner, Plan

BROKEN_LINE = _core.AxisShape(_core.AxisKind.spline, degree=1)
#: Each rung has this many times the degrees of freedom of the last.
RUNG_RATIO = 3
FIRST_CURVE_DF, MOST_CURVE_DF, FIRST_FACTOR_DF = 2, 60, 4
#: In a product, a factor's ridge beside a curve's cost for its gentlest variation.
FACTOR_STIFFNESS = 0.3


def is_levels(axis: _core.Axis) -> bool:
    return axis.shape.kind == _core.AxisKind.levels


def rungs(size: int, first: float, most: float = np.inf) -> list[float]:
    """Rising degrees of freedom, up to what `size` coefficients can use."""
    dfs = [min(first, 0.95 * size)]
    while RUNG_RATIO * dfs[-1] < min(0.8 * size, most):
        dfs.append(RUNG_RATIO * dfs[-1])
    return dfs


def positions(feature: Feature, axis: _core.Axis) -> Floats:
    """Where the functions of a curve or an ordered factor lie; none if they have no order."""
    if feature.is_factor:
        return np.arange(len(feature.levels) * feature.ordered, dtype=float)
    return np.array(axis.shape.breaks)


def levels_spec(axis: _core.Axis) -> _core.LearnerSpec:
    ladder = _core.Ladder(rungs(axis.size, FIRST_FACTOR_DF), droppable=True)
    return _core.LearnerSpec(_core.difference_penalty(axis, 0)).tuned(ladder)


def _bend_penalty(at: Floats, size: int) -> _core.Banded:
    """Changes of slope, each over its own span, so that only a straight line is free."""
    gaps = np.diff(at)
    spans = 2 / (1 / gaps[1:] + 1 / gaps[:-1])
    bends = np.diff(np.diff(np.eye(len(at), size), axis=0) / gaps[:, None], axis=0) * spans[:, None]
    codes = np.diag((np.arange(size) >= len(at)) / len(at) ** 3)
    return _core.Banded.from_dense(bends.T @ bends + codes)


@dataclass(frozen=True)
class BaselearnerLadder(Baselearner):
    """A broken line with at most `knots` knots, the ends included; or a factor's levels."""

    knots: int
    monotone: int = 0

    def plan(self, data: TrainingFeatures, groups: Sequence[tuple[str, ...]]) -> list[Plan]:
        features = [data.features[name] for (name,) in groups]
        margins = data.margins(
            [f.name for f in features], BROKEN_LINE, _core.KnotRule.observed, self.knots - 2
        )
        return [
            Plan.on(
                "category" if f.is_factor else "spline", f.name, margin, self._spec(f, margin.axis)
            )
            for f, margin in zip(features, margins, strict=True)
        ]

    def _spec(self, feature: Feature, axis: _core.Axis) -> _core.LearnerSpec:
        at, size = positions(feature, axis), axis.size
        if len(at) < 2:
            return levels_spec(axis)
        penalty = _core.step_penalty(axis, len(at), by_density=True)
        dfs = rungs(size, FIRST_CURVE_DF, MOST_CURVE_DF)
        if self.monotone:
            ladder = _core.Ladder(dfs, finish=_bend_penalty(at, size))
        else:
            # Boosting cannot tell whether a line holds in a long tail. The finish can.
            ladder = _core.Ladder(dfs, _core.straight_line(axis, at), at, droppable=True)
        return _core.LearnerSpec(penalty, monotone=self.monotone, ordered=len(at)).tuned(ladder)


def side_penalty(feature: Feature, axis: _core.Axis) -> _core.Banded:
    """Along one side of a product, scaled so that the gentlest variation costs the same on any."""
    ordered = len(positions(feature, axis))
    if axis.shape.cyclic:
        return _core.Banded((axis.size / (2 * np.pi)) ** 2 * _core.difference_penalty(axis, 1).band)
    if ordered < 2:
        return _core.Banded(np.full((1, axis.size), FACTOR_STIFFNESS))
    band = (ordered / np.pi) ** 2 * _core.step_penalty(axis, ordered, by_density=False).band
    band[0, ordered:] = FACTOR_STIFFNESS
    return _core.Banded(band)


def product_spec(
    penalties: Sequence[_core.Banded],
    dfs: Sequence[float],
    shape: Floats | None = None,
    seen: int | None = None,
) -> _core.LearnerSpec:
    """Smooth surfaces and, given a `shape`, any multiple of it. `seen` functions have rows."""
    penalty = reduce(_core.tensor_penalty, penalties)
    size = penalty.band.shape[1]
    usable = [df for df in dfs if df < 0.8 * (seen or size)] or [0.95 * (seen or size)]
    if seen and seen > dfs[0]:  # a small grid needs a smooth rung too
        usable[0] = min(usable[0], seen / RUNG_RATIO)
    plain = np.empty((0, 0)) if shape is None else np.array([np.ones(size), shape]).T
    return _core.LearnerSpec(penalty).tuned(_core.Ladder(usable, plain))
