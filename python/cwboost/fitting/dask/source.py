"""The sums of the self-tuning fit, added up over partitions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cwboost import _core
from cwboost.base.typing import Floats
from cwboost.fitting.dask.folds import Rule
from cwboost.fitting.dask.partitions import Partitions
from cwboost.fitting.dask.reader import Reader
from cwboost.fitting.dask.rows import Rows
from cwboost.fitting.dask.shard import Focus, Layout, Shard
from cwboost.fitting.tuning.sources import Effects, Sample, Tempering, stacked, totals
from cwboost.learners.base import Plan
from cwboost.losses.base import Loss
from cwboost.model.terms import Input


def _test_weight(shard: Shard) -> float:
    return float((shard.folds.test @ np.minimum(shard.observed.weights, shard.heaviest)).sum())


def _grams(layout: Layout, shard: Shard) -> list[_core.Banded]:
    return [shard.design(block).gram(shard.observed.weights) for block in layout.values()]


def _fold_sums(
    focus: Focus, states: Floats, method: str, arguments: Sequence[Any], shard: Shard
) -> Any:
    with shard.sums(focus) as sums:
        sums.set_states(states)
        return getattr(sums, method)(*arguments)


def _floored_grams(
    focus: Focus, states: Floats, floors: Floats, coefficients: Floats, by_score: bool, shard: Shard
) -> list[_core.Banded]:
    with shard.sums(focus) as sums:
        sums.set_states(states)
        sums.given_floors = floors
        return sums.grams(coefficients, by_score)


def _totals(focus: Focus, shard: Shard) -> Floats:
    with shard.sums(focus) as sums:
        return totals(shard.observed, sums.scores(focus.coefficients[:0])[:, -1])


class DaskSource:
    """A `Source` of rows on the workers. Each of `partitions` must have some weight."""

    def __init__(
        self,
        partitions: Partitions[Rows],
        rules: Sequence[Rule],
        reader: Reader,
        sample: Sample,
        rows: int,
    ) -> None:
        self._partitions, self._rules, self._reader = partitions, rules, reader
        self.sample, self.rows = sample, rows
        self._inputs: dict[Input, int] = {}
        self._plans: dict[Plan, int] = {}
        self._shards = partitions.map(reader.shard, rules).persist()
        self.test_weight = self._shards.sum(_test_weight)
        trained = all(weights.any() for weights in sample.folds.weights)
        if not trained or not (sample.test_weight or len(sample.folds.tests) == 1):
            raise ValueError("cv gives a split with next to no weight to train or test on.")

    def _layout(self, plans: Sequence[Plan]) -> Layout:
        """Adds to the shards the margins that they lack."""
        fresh = dict.fromkeys(p for plan in plans for p in plan.inputs if p not in self._inputs)
        if fresh:
            self._inputs |= {part: j for j, part in enumerate(fresh, len(self._inputs))}
            extend = partial(self._reader.extend, list(fresh))
            self._shards = self._shards.map(extend, self._partitions.parts).persist()
        return {
            self._plans.setdefault(plan, len(self._plans)): [self._inputs[p] for p in plan.inputs]
            for plan in plans
        }

    def _focus(self, plans: Sequence[Plan], fixed: Effects) -> Focus:
        self._layout([*plans, *fixed])  # in one trip
        coefficients = stacked(fixed, self.sample.columns)
        return Focus(self._layout(plans), self._layout(list(fixed)), coefficients)

    def total(self, plans: Sequence[Plan], fixed: Effects, method: str, *arguments: Any) -> Any:
        """A method of `FoldRows`, in one round trip to the workers."""
        focus = self._focus(plans, fixed)
        states = self.sample.engine.states()
        return self._shards.sum(partial(_fold_sums, focus, states, method, arguments))

    def curved_grams(
        self, plans: Sequence[Plan], fixed: Effects, coefficients: Floats, by_score: bool
    ) -> list[_core.Banded]:
        """`FoldRows.grams`. The sample sets the curvature's floor, so that no partition does."""
        focus, states = self._focus(plans, fixed), self.sample.engine.states()
        floors = self.sample.sums(plans, fixed).floors(coefficients)
        grams = partial(_floored_grams, focus, states, floors, coefficients, by_score)
        return self._shards.sum(grams)

    def sums(self, plans: Sequence[Plan], fixed: Effects) -> _core.RowSums:
        return _core.PythonSums(_Sums(self, plans, fixed))

    def grams(self, plans: Sequence[Plan]) -> list[_core.Banded]:
        layout = self._layout(plans)
        return self._shards.sum(partial(_grams, layout)) if plans else []

    def totals(self, effects: Effects) -> Floats:
        focus = self._focus([], effects)
        return self._shards.sum(partial(_totals, focus))

    def tempered(self, tempering: Tempering) -> DaskSource:
        reader, sample = replace(self._reader, tempering=tempering), self.sample.tempered(tempering)
        return DaskSource(self._partitions, self._rules, reader, sample, self.rows)

    def with_loss(self, loss: Loss) -> DaskSource:
        """The same rows in the same folds, for a loss that reads the same targets."""
        reader, own = self._reader, self.sample
        reader = replace(reader, outcome=replace(reader.outcome, loss=loss))
        sample = Sample(
            reader.outcome, own.observed, own.folds, own.threads, reader.heaviest, groups=own.groups
        )
        return DaskSource(self._partitions, self._rules, reader, sample, self.rows)

    def risks_without(self, effects: Effects) -> Floats:
        risks: Floats = self.total(
            list(effects), {}, "risks_without", stacked(effects, self.sample.columns)
        )
        return risks


class _Sums:
    """A dispersion or a width is no sum over rows, so the sample estimates it for all."""

    def __init__(self, source: DaskSource, plans: Sequence[Plan], fixed: Effects) -> None:
        self.slopes = partial(source.total, plans, fixed, "slopes")
        self.grams = partial(source.curved_grams, plans, fixed)
        sample = source.sample.sums(plans, fixed)
        self.adapt, self.states = sample.adapt, sample.states
