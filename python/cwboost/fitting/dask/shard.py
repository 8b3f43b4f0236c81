"""A partition as the engine takes it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cwboost import _core
from cwboost.base.typing import Floats, Integers
from cwboost.data.features import Feature, Notes, read_features
from cwboost.data.folds import Folds
from cwboost.data.observed import Observed
from cwboost.data.table import Table
from cwboost.data.training import NONE, constant_design
from cwboost.fitting.dask.folds import Membership, Rule
from cwboost.fitting.dask.rows import Rows
from cwboost.fitting.tuning.sources import Sample, Tempering
from cwboost.model.outcome import Outcome
from cwboost.model.terms import Input

#: For each design, the positions of its margins.
Layout: TypeAlias = list[list[int]]


class Focus(NamedTuple):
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
    refit: bool
    heaviest: float
    margins: Sequence[PackedMargin] = ()

    def __sizeof__(self) -> int:
        """Dask decides by this what to spill."""
        observed, folds = self.observed, self.folds
        arrays: list[Any] = [observed.y, observed.weights, observed.offset, folds.train, folds.test]
        arrays += [array for margin in self.margins for array in (margin.cells, margin.values)]
        return int(sum(array.nbytes for array in arrays))

    def designs(self, layout: Layout) -> list[_core.Design]:
        margins = {j: self.margins[j].unpack() for j in set().union(*layout)}
        return [
            _core.Design(*(margins[j] for j in block))
            if block
            else constant_design(len(self.observed.y))
            for block in layout
        ]

    def sample(self, threads: int = 1) -> Sample:
        weights = self.observed.all_weights
        folds = Folds(
            [weights * train for train in self.folds.train],
            [np.flatnonzero(test) for test in self.folds.test],
            self.refit,
        )
        return Sample(self.outcome, self.observed, folds, threads, self.heaviest)

    def sums(self, focus: Focus) -> _core.FoldRows:
        designs, sums = self.designs(focus.free + focus.fixed), self.sample().engine
        sums.focus(designs[: len(focus.free)], designs[len(focus.free) :], focus.coefficients)
        return sums


@dataclass(frozen=True, eq=False)
class Reader:
    """Reads any partition by what was learnt from all of them."""

    outcome: Outcome
    features: Mapping[str, Feature]
    #: As in `Folds`.
    refit: bool
    #: What weights are multiplied by, for each class or for all rows; and their cap when held out.
    scales: Floats = field(default_factory=lambda: np.ones(1))
    heaviest: float = np.inf
    tempering: Tempering | None = None

    def _classes(self, observed: Observed) -> Integers:
        return (
            observed.y[:, 0].astype(int)
            if self.outcome.classes is not None
            else np.zeros(len(observed.y), int)
        )

    def totals(self, rows: Rows) -> Floats:
        """The summed weight, by class if there are classes."""
        observed = self.outcome.observe(Table(rows.X), {rows.target: rows.y}, rows.weights)
        count = 1 if self.outcome.classes is None else len(self.outcome.classes)
        return np.bincount(self._classes(observed), observed.all_weights, count).astype(float)

    def read(self, names: Sequence[str], rows: Rows, rule: Rule) -> tuple[Shard, dict[str, Floats]]:
        """A shard with no margins yet, and the named features."""
        table, notes = Table(rows.X), Notes()
        observed = self.outcome.observe(table, {rows.target: rows.y}, rows.weights)
        observed = replace(
            observed, weights=observed.all_weights * self.scales[self._classes(observed)]
        )
        if self.tempering is not None:
            observed = replace(observed, weights=observed.weights * self.tempering(observed.y))
        folds = rule(rows, None if self.outcome.classes is None else observed.y[:, 0])
        features = [self.features[name] for name in names]
        columns = read_features(observed.rows_of(table), features, notes, 1)
        if notes.unseen:
            raise ValueError(
                f"A column holds numbers here and labels elsewhere: {notes.unseen[0]}. "
                "Give it one dtype in all partitions."
            )
        return Shard(self.outcome, observed, folds, self.refit, self.heaviest), columns

    def shard(self, inputs: Sequence[Input], rows: Rows, rule: Rule) -> Shard:
        names = list(dict.fromkeys(name for part in inputs for name in part.features))
        bare, columns = self.read(names, rows, rule)
        return replace(bare, margins=[PackedMargin.locate(part, columns) for part in inputs])

    def sample(self, rows: Rows, rule: Rule, chosen: Integers) -> Drawn:
        shard, columns = self.read(list(self.features), rows, rule)
        observed = shard.observed
        offset = observed.offset[chosen] if len(observed.offset) else NONE
        return Drawn(
            Observed(observed.y[chosen], observed.all_weights[chosen], offset),
            shard.folds.take(chosen),
            {name: column[chosen] for name, column in columns.items()},
            {
                name: _extremes(column, self.features[name].special)
                for name, column in columns.items()
            },
        )


@dataclass(frozen=True, eq=False)
class Drawn:
    """The only rows that come to the client."""

    observed: Observed
    folds: Membership
    columns: dict[str, Floats]
    #: Of all rows: the lowest value, the highest, and NaN if any is missing.
    extremes: dict[str, Floats]


def _extremes(column: Floats, codes: Sequence[float] = ()) -> Floats:
    regular = np.where(np.isin(column, codes), np.nan, column) if codes else column
    ends = np.array([np.fmin.reduce(regular), np.fmax.reduce(regular), column.max()])
    # A partition of codes alone has no ends, and no missing value either.
    return np.where(np.isnan(ends), ends[2], ends)


def merge_samples(features: Mapping[str, Feature], samples: Sequence[Drawn]) -> Drawn:
    names = samples[0].columns
    return Drawn(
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
        {
            name: _extremes(
                np.concatenate([s.extremes[name] for s in samples]), features[name].special
            )
            for name in names
        },
    )
