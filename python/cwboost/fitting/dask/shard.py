"""A partition as the engine takes it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cwboost import _core
from cwboost.base.typing import Floats, Integers
from cwboost.data.features import Feature, Notes, read_features
from cwboost.data.observed import Observed
from cwboost.data.table import Table
from cwboost.data.training import NONE, constant_design
from cwboost.fitting.dask.folds import Membership, Rule
from cwboost.fitting.dask.rows import Rows
from cwboost.model.outcome import Outcome
from cwboost.model.terms import Input

#: For each design, the positions of its margins.
Layout: TypeAlias = list[list[int]]


class Plan(NamedTuple):
    """The designs that are being fitted, and those of the fixed effects with their coefficients."""

    free: Layout
    fixed: Layout
    coefficients: Floats


@dataclass(frozen=True, eq=False)
class PackedMargin:
    """A margin as plain arrays, which take less room and which Dask spills without a copy."""

    axis: _core.Axis
    cells: NDArray[Any]
    values: Floats
    table: list[float]

    @staticmethod
    def locate(part: Input, columns: Mapping[str, Floats]) -> PackedMargin:
        (margin,) = _core.locate_margins([part.read(columns)], [part.axis], 1)
        axis, cells, values, table = margin.__reduce__()[1]
        return PackedMargin(axis, cells.astype(np.min_scalar_type(cells.max())), values, table)

    def unpack(self) -> _core.Margin:
        return _core.Margin(self.axis, self.cells, self.values, self.table)


@dataclass(frozen=True, eq=False)
class Shard:
    """Targets, folds and designs of some rows."""

    outcome: Outcome
    observed: Observed
    folds: Membership
    margins: Sequence[PackedMargin] = ()

    def __sizeof__(self) -> int:
        """Dask decides by this what to spill."""
        observed, folds = self.observed, self.folds
        arrays: list[Any] = [observed.y, observed.weights, observed.offset, folds.train, folds.test]
        arrays += [array for margin in self.margins for array in (margin.cells, margin.values)]
        return int(sum(array.nbytes for array in arrays))

    @property
    def loss(self) -> _core.Loss:
        return self.outcome.loss.engine(self.outcome.classes, "auto")

    def designs(self, layout: Layout) -> list[_core.Design]:
        margins = {j: self.margins[j].unpack() for j in set().union(*layout)}
        return [
            _core.Design(*(margins[j] for j in block))
            if block
            else constant_design(len(self.observed.y))
            for block in layout
        ]

    def sums(self, plan: Plan) -> _core.FoldRows:
        observed, weights = self.observed, self.observed.all_weights
        folds = [
            _core.Resample(weights * train, np.flatnonzero(test))
            for train, test in zip(self.folds.train, self.folds.test, strict=True)
        ]
        designs = self.designs(plan.free + plan.fixed)
        free, fixed = designs[: len(plan.free)], designs[len(plan.free) :]
        sums = _core.FoldRows(free, self.loss, observed.engine(), observed.offset, folds)
        sums.add_fixed(fixed, plan.coefficients)
        return sums


@dataclass(frozen=True, eq=False)
class Reader:
    """Reads any partition by what was learnt from all of them."""

    outcome: Outcome
    features: Mapping[str, Feature]
    weight_unit: float

    def read(self, names: Sequence[str], rows: Rows, rule: Rule) -> tuple[Shard, dict[str, Floats]]:
        """A shard with no margins yet, and the named features."""
        table, notes = Table(rows.X), Notes()
        observed = self.outcome.observe(
            table, {rows.target: rows.y}, rows.weights / self.weight_unit
        )
        folds = rule(rows, None if self.outcome.classes is None else observed.y[:, 0])
        features = [self.features[name] for name in names]
        columns = read_features(observed.rows_of(table), features, notes, 1)
        if notes.unseen:
            raise ValueError(
                f"A column holds numbers here and labels elsewhere: {notes.unseen[0]}. "
                "Give it one dtype in all partitions."
            )
        return Shard(self.outcome, observed, folds), columns

    def shard(self, inputs: Sequence[Input], rows: Rows, rule: Rule) -> Shard:
        names = list(dict.fromkeys(name for part in inputs for name in part.features))
        bare, columns = self.read(names, rows, rule)
        return replace(bare, margins=[PackedMargin.locate(part, columns) for part in inputs])

    def sample(self, rows: Rows, rule: Rule, chosen: Integers) -> Sample:
        shard, columns = self.read(list(self.features), rows, rule)
        observed = shard.observed
        offset = observed.offset[chosen] if len(observed.offset) else NONE
        return Sample(
            Observed(observed.y[chosen], observed.all_weights[chosen], offset),
            shard.folds.take(chosen),
            {name: column[chosen] for name, column in columns.items()},
            {name: _extremes(column) for name, column in columns.items()},
        )


@dataclass(frozen=True, eq=False)
class Sample:
    """The only rows that come to the client."""

    observed: Observed
    folds: Membership
    columns: dict[str, Floats]
    #: Of all rows: the lowest value, the highest, and NaN if any is missing.
    extremes: dict[str, Floats]


def _extremes(column: Floats) -> Floats:
    return np.array([np.fmin.reduce(column), np.fmax.reduce(column), column.max()])


def merge_samples(samples: Sequence[Sample]) -> Sample:
    names = samples[0].columns
    return Sample(
        Observed(
            np.concatenate([one.observed.y for one in samples]),
            np.concatenate([one.observed.weights for one in samples]),
            np.concatenate([one.observed.offset for one in samples]),
        ),
        Membership(
            np.hstack([one.folds.train for one in samples]),
            np.hstack([one.folds.test for one in samples]),
        ),
        {name: np.concatenate([one.columns[name] for one in samples]) for name in names},
        {name: _extremes(np.concatenate([s.extremes[name] for s in samples])) for name in names},
    )
