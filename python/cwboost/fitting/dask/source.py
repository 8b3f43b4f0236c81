"""The sums of Newton rounds, added up over partitions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from cwboost import _core
from cwboost.base.typing import Floats
from cwboost.data.observed import Observed
from cwboost.fitting.dask.folds import Rule
from cwboost.fitting.dask.partitions import Partitions
from cwboost.fitting.dask.rows import Rows
from cwboost.fitting.dask.shard import Layout, PackedMargin, Plan, Reader, Sample, Shard
from cwboost.fitting.dask.start import best_constant
from cwboost.fitting.tuning.blocks import Block, Fixed
from cwboost.fitting.tuning.sources import FoldSizes
from cwboost.model.terms import Input


def _positions(blocks: Sequence[Block]) -> dict[Input, int]:
    inputs = dict.fromkeys(part for block in blocks for part in block)
    return {part: position for position, part in enumerate(inputs)}


def _layout(blocks: Sequence[Block], positions: dict[Input, int]) -> Layout:
    return [[positions[part] for part in block] for block in blocks]


def _plan(blocks: Sequence[Block], fixed: Fixed, positions: dict[Input, int]) -> Plan:
    return Plan(_layout(blocks, positions), _layout(fixed.blocks, positions), fixed.coefficients)


def _fold_weights(shard: Shard) -> tuple[Floats, Floats]:
    weights = shard.observed.all_weights
    return shard.folds.train @ weights, shard.folds.test @ weights


def _grams(layout: Layout, shard: Shard) -> list[_core.Banded]:
    return [design.gram(shard.observed.weights) for design in shard.designs(layout)]


def _fold_sums(
    plan: Plan, states: Floats, method: str, arguments: Sequence[Any], shard: Shard
) -> Any:
    # Scores are rebuilt from the coefficients each time, so a lost worker takes no state with it.
    sums = shard.sums(plan)
    sums.states = states
    return getattr(sums, method)(*arguments)


class DaskSource:
    """A `Source` of rows on the workers. Each of `rows` must have some weight."""

    def __init__(
        self,
        rows: Partitions[Rows],
        rules: Sequence[Rule],
        refit: bool,
        reader: Reader,
        sample: Sample,
    ) -> None:
        self._rows, self._rules, self._reader, self._sample = rows, rules, reader, sample
        self.outcome = reader.outcome
        self._inputs: dict[Input, int] = {}
        self._shards = self._read()
        self.start = best_constant(self._shards, self.outcome, sample)
        train, test = self._shards.map(_fold_weights).sum()
        if not sample.folds.train.any(axis=1).all() or not (test.any() or len(test) == 1):
            raise ValueError("cv gives a split with next to no weight to train or test on.")
        self.folds = FoldSizes(train, test, refit)

    def _read(self) -> Partitions[Shard]:
        read = partial(self._reader.shard, list(self._inputs))
        return self._rows.map(read, self._rules).persist()

    def shards(self, blocks: Sequence[Block]) -> tuple[Partitions[Shard], dict[Input, int]]:
        """Shards with these blocks' margins. They replace earlier ones, to free the memory."""
        needed = _positions(blocks)
        if not needed.keys() <= self._inputs.keys():
            self._inputs = needed
            self._shards = self._read()
        return self._shards, self._inputs

    def sums(self, blocks: Sequence[Block], fixed: Fixed) -> _core.RowSums:
        return _core.PythonSums(_Sums(self, blocks, fixed))

    def sample_sums(self, blocks: Sequence[Block], fixed: Fixed) -> _core.FoldRows:
        sample, inputs = self._sample, _positions([*fixed.blocks, *blocks])
        margins = [PackedMargin.locate(part, sample.columns) for part in inputs]
        shard = Shard(self.outcome, sample.observed, sample.folds, margins)
        return shard.sums(_plan(blocks, fixed, inputs))

    def grams(self, blocks: Sequence[Block]) -> list[_core.Banded]:
        shards, positions = self.shards(blocks)
        return shards.map(partial(_grams, _layout(blocks, positions))).sum()

    def held_out(self, effects: Fixed) -> tuple[Observed, Floats]:
        sums = self.sample_sums([], effects)
        return self._sample.observed, sums.held_out_scores(effects.coefficients[:0])


class _Sums:
    """The methods of `FoldRows`, each one round trip to the workers."""

    def __init__(self, source: DaskSource, blocks: Sequence[Block], fixed: Fixed) -> None:
        self._source, self._blocks, self._fixed = source, blocks, fixed
        self._sample = source.sample_sums(blocks, fixed)

    def _total(self, method: str, *arguments: Any, fixed: Fixed | None = None) -> Any:
        shards, positions = self._source.shards([*self._fixed.blocks, *self._blocks])
        plan = _plan(self._blocks, fixed or self._fixed, positions)
        return shards.map(partial(_fold_sums, plan, self.states(), method, arguments)).sum()

    def slopes(self, coefficients: Floats) -> Any:
        return self._total("slopes", coefficients)

    def grams(self, coefficients: Floats) -> Any:
        return self._total("grams", coefficients)

    def curvatures(self, coefficients: Floats, directions: Floats, active: Layout) -> Any:
        if not self._source.outcome.loss.constant_curvature:
            return self._total("curvatures", coefficients, directions, active)
        # Any scores will do, and those of zeros cost nothing to build.
        zeros, nothing = np.zeros_like(coefficients), Fixed([], coefficients[:0])
        return self._total("curvatures", zeros, directions, active, fixed=nothing)

    def noise(self, coefficients: Floats) -> Any:
        return self._total("noise", coefficients)

    def adapt(self, coefficients: Floats, progress: float) -> bool:
        """A dispersion or a width is no sum over rows, so the sample estimates it for all."""
        return self._sample.adapt(coefficients, progress)

    def states(self) -> Floats:
        return self._sample.states

    def set_states(self, states: Floats) -> None:
        self._sample.states = states
