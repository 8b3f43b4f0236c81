"""The automatic terms of each feature, and the coarser axes on which it joins products."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from threading import Lock

import numpy as np

from cwboost import _core
from cwboost.base.typing import Floats
from cwboost.data.features import Feature, Notes
from cwboost.data.observed import Observed
from cwboost.data.table import Table
from cwboost.data.training import TrainingFeatures
from cwboost.learners.base import Plan
from cwboost.learners.ladder import BROKEN_LINE, BaselearnerLadder, is_levels, side_penalty
from cwboost.model.terms import Input


@dataclass(frozen=True, eq=False)
class Side:
    """A feature as one side of products."""

    input: Input
    margin: _core.Margin
    penalty: _core.Banded

    @property
    def name(self) -> str:
        return self.input.features[0]


def knot_values(axis: _core.Axis) -> Floats:
    """For each function of a broken line or of levels, the value at which it is 1."""
    shape = axis.shape
    if is_levels(axis):
        return np.arange(axis.size, dtype=float)
    return np.array([*shape.breaks[: axis.curve_size], *shape.special, *[np.nan] * shape.missing])


def is_broken_line(axis: _core.Axis) -> bool:
    shape = axis.shape
    return shape.kind == _core.AxisKind.spline and shape.degree == 1 and not shape.cyclic


def transfer(source: _core.Axis, target: _core.Axis) -> Floats:
    """The map from coefficients on one axis to those of the nearest function on another.

    One of the two must be a broken line or levels. It is exact where the target spans the source.
    """
    if is_levels(target) or (
        target.shape.kind == _core.AxisKind.spline and target.shape.degree == 1
    ):
        return source.evaluate(knot_values(target))
    knots = knot_values(source)
    curve = np.array(source.shape.breaks)
    points = np.append(
        np.interp(np.arange(0, len(curve) - 0.99, 1 / 32), np.arange(len(curve)), curve),
        knots[source.curve_size :],
    )
    fitted = np.linalg.lstsq(target.evaluate(points), source.evaluate(points), rcond=1e-4)[0]
    return fitted.astype(float)


class Axes:
    """Each term and side is built once. Threads may share them.

    The features that `common`, on the same rows, has too are built there.
    """

    def __init__(self, data: TrainingFeatures, common: Axes | None = None) -> None:
        self.data = data
        self._plans: dict[tuple[str, BaselearnerLadder], Plan] = {}
        self._sides: dict[tuple[Input, int], Side] = {}
        self._common = common
        self._lock = Lock()

    def feature(self, name: str) -> Feature:
        return self.data.features[name]

    def _shares(self, name: str) -> Axes | None:
        common = self._common
        return common if common and common.data.features.get(name) is self.feature(name) else None

    def plans(self, names: Sequence[str], learner: BaselearnerLadder) -> list[Plan]:
        if self._common and (theirs := [name for name in names if self._shares(name)]):
            found = self._common.plans(theirs, learner)
            self._plans.update(
                ((name, learner), plan) for name, plan in zip(theirs, found, strict=True)
            )
        with self._lock:
            fresh = [name for name in names if (name, learner) not in self._plans]
            made = learner.plan(self.data, [(name,) for name in fresh])
            self._plans.update(
                ((name, learner), plan) for name, plan in zip(fresh, made, strict=True)
            )
        return [self._plans[name, learner] for name in names]

    def sides(self, mains: Sequence[Plan], knots: int) -> list[Side]:
        """The features of main effects with at most so many knots, which are among their own."""
        return [self._side(main, knots) for main in mains]

    def _side(self, main: Plan, knots: int) -> Side:
        (part,) = main.inputs
        name, axis = part.features[0], part.axis
        if common := self._shares(name):
            return common._side(main, knots)  # noqa: SLF001
        if (part, knots) not in self._sides:
            assert main.design is not None
            margin = main.design.margins[0]
            if not (is_levels(axis) or (is_broken_line(axis) and axis.curve_size <= knots)):
                margin = self._coarse(name, axis, knots)
                part = Input((name,), margin.axis)
            self._sides[main.inputs[0], knots] = Side(
                part, margin, side_penalty(self.feature(name), margin.axis)
            )
        return self._sides[main.inputs[0], knots]

    def _coarse(self, name: str, axis: _core.Axis, knots: int) -> _core.Margin:
        spline, breaks = _core.AxisKind.spline, axis.shape.breaks
        if axis.shape.cyclic:
            shape = _core.AxisShape(spline, 1, breaks=[breaks[0], breaks[-1]], cyclic=True)
            return self.data.margins([name], shape, _core.KnotRule.uniform, knots - 1)[0]
        if not is_broken_line(axis):
            return self.data.margins([name], BROKEN_LINE, _core.KnotRule.observed, knots - 2)[0]
        chosen = (2 * np.arange(knots) * (len(breaks) - 1) + knots - 1) // (2 * (knots - 1))
        shape = _core.AxisShape(spline, 1, breaks=[breaks[j] for j in chosen])
        return self.data.margins([name], shape, _core.KnotRule.given)[0]


class SharedAxes:
    """Reads some columns once for all fits that have them, the same rows and the same weights."""

    def __init__(self, names: Sequence[str], n_jobs: int | None) -> None:
        self._names = set(names)
        self._n_jobs = n_jobs
        self._by_rows: dict[bytes, Axes] = {}
        self._lock = Lock()

    def own(self, columns: Mapping[str, Floats]) -> dict[str, Floats]:
        return {name: column for name, column in columns.items() if name in self._names}

    def on(self, table: Table, observed: Observed, names: Sequence[str], notes: Notes) -> Axes:
        """The axes of one fit. Its other columns are not the user's, so they get no notes."""
        rows = observed.weights.tobytes() + (
            b"" if observed.kept is None else observed.kept.tobytes()
        )
        table, own = observed.rows_of(table), [name for name in names if name in self._names]
        with self._lock:
            if fresh := rows not in self._by_rows:
                self._by_rows[rows] = Axes(TrainingFeatures(table, observed.weights, self._n_jobs))
            common = self._by_rows[rows]
            own = common.data.usable(own, notes if fresh else Notes())
        data = TrainingFeatures(table, observed.weights, self._n_jobs)
        data.features = {name: common.data.features[name] for name in own}
        data.columns = {name: common.data.columns[name] for name in own}
        data.usable([name for name in names if name not in self._names], Notes())
        return Axes(data, common)
