"""The training rows, as base-learners see them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cwboost import _core
from cwboost.base.runtime import cells_of, thread_count
from cwboost.base.typing import Floats
from cwboost.data.features import Feature, Notes, learn_features
from cwboost.data.table import Table

#: How the engine is told that there are no weights, or no offset.
NONE: Floats = np.empty(0)


class TrainingFeatures:
    """Features of rows that all have positive weight, each read when first asked for."""

    def __init__(self, table: Table, weights: Floats, n_jobs: int | None) -> None:
        self.table = table
        self.weights = weights
        self.n_jobs = n_jobs
        self.features: dict[str, Feature] = {}
        self.columns: dict[str, Floats] = {}

    def usable(self, names: Sequence[str], notes: Notes) -> list[str]:
        """Read the columns, and return those that can have an effect."""
        fresh = [name for name in names if name not in self.features]
        for name, learnt in learn_features(self.table, fresh, notes, self._threads(fresh)).items():
            if learnt is not None:
                self.features[name], self.columns[name] = learnt
        return [name for name in names if name in self.features]

    def margins(
        self,
        names: Sequence[str],
        shape: _core.AxisShape,
        rule: _core.KnotRule = _core.KnotRule.uniform,
        inner_knots: int = 0,
    ) -> list[_core.Margin]:
        """Each feature on an axis of that shape, or on its levels if it is a factor."""
        shapes = [_shape_of(self.features[name], shape) for name in names]
        inputs = [[self.columns[name]] for name in names]
        threads = self._threads(names)
        return _core.fit_margins(inputs, shapes, rule, inner_knots, self.weights, threads)

    def dense_margin(self, matrix: Floats) -> _core.Margin:
        shape = _core.AxisShape(_core.AxisKind.dense, count=matrix.shape[1])
        rule = _core.KnotRule.uniform
        return _core.fit_margins([list(matrix.T)], [shape], rule, 0, self.weights, 1)[0]

    def _threads(self, names: Sequence[str]) -> int:
        return thread_count(self.n_jobs, cells_of(self.table.rows, len(names)))


def _shape_of(feature: Feature, curve: _core.AxisShape) -> _core.AxisShape:
    if feature.is_factor:
        return levels_shape(len(feature.level_names))
    return curve.with_special(feature.special) if feature.special else curve


def levels_shape(count: int) -> _core.AxisShape:
    return _core.AxisShape(_core.AxisKind.levels, count=count)


def constant_design(rows: int) -> _core.Design:
    axis = _core.Axis(levels_shape(1))
    return _core.Design(_core.Margin(axis, np.zeros(rows, np.uint32), NONE, []))
