"""The bases that the estimators give each feature."""

from __future__ import annotations

from collections.abc import Sequence
from threading import Lock

from cwboost import _core
from cwboost.data.features import Feature, Notes
from cwboost.data.observed import Observed
from cwboost.data.table import Table
from cwboost.data.training import TrainingFeatures
from cwboost.model.terms import Input

_BROKEN_LINE = _core.AxisShape(_core.AxisKind.spline, degree=1)


class Axes:
    """Features on broken-line or level axes, each built once. Threads may share them.

    The features of `common`, which must be on the same rows, are built there.
    """

    def __init__(
        self, data: TrainingFeatures, total_weight: float, common: Axes | None = None
    ) -> None:
        self.data = data
        self.total_weight = total_weight
        self.margins: dict[Input, _core.Margin] = {}
        self._inputs: dict[tuple[str, int], Input] = {}
        self._common = common
        self._lock = Lock()

    def feature(self, name: str) -> Feature:
        return self.data.features[name]

    def inputs(self, names: Sequence[str], knots: int) -> list[Input]:
        """Each feature with at most so many knots, the ends included; a factor on its levels."""
        keys = {name: (name, 0 if self.feature(name).is_factor else knots) for name in names}
        if common := self._common:
            theirs = [name for name in keys if name in common.data.features]
            for name, part in zip(theirs, common.inputs(theirs, knots), strict=True):
                self._inputs[keys[name]], self.margins[part] = part, common.margins[part]
        with self._lock:
            fresh = [name for name, key in keys.items() if key not in self._inputs]
            margins = self.data.margins(fresh, _BROKEN_LINE, _core.KnotRule.observed, knots - 2)
            for name, margin in zip(fresh, margins, strict=True):
                self._inputs[keys[name]] = part = Input((name,), margin.axis)
                self.margins[part] = margin
        return [self._inputs[keys[name]] for name in names]


class SharedAxes:
    """Reads some columns once for all fits that have them, the same rows and the same weights."""

    def __init__(self, names: Sequence[str], n_jobs: int | None) -> None:
        self._names = set(names)
        self._n_jobs = n_jobs
        self._by_rows: dict[bytes, Axes] = {}
        self._lock = Lock()

    def on(self, table: Table, observed: Observed, names: Sequence[str], notes: Notes) -> Axes:
        """The axes of one fit. Its other columns are not the user's, so they get no notes."""
        rows = b"" if observed.kept is None else observed.kept.tobytes()
        table, total_weight = observed.rows_of(table), observed.all_weights.sum()
        with self._lock:
            if rows not in self._by_rows:
                data = TrainingFeatures(table, observed.weights, self._n_jobs)
                data.usable([name for name in names if name in self._names], notes)
                self._by_rows[rows] = Axes(data, total_weight)
        common = self._by_rows[rows]
        if not (others := [name for name in names if name not in self._names]):
            return common
        data = TrainingFeatures(table, observed.weights, 1)
        data.features, data.columns = dict(common.data.features), dict(common.data.columns)
        data.usable(others, Notes())
        return Axes(data, total_weight, common)
