"""The sums of the self-tuning fit, added up over partitions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from cwboost import _core
from cwboost.base.typing import Floats
from cwboost.fitting.dask.folds import Rule
from cwboost.fitting.dask.partitions import Partitions
from cwboost.fitting.dask.rows import Rows
from cwboost.fitting.dask.shard import Focus, Layout, Reader, Shard
from cwboost.fitting.tuning.sources import Effects, Sample, Tempering, stacked, totals
from cwboost.learners.base import Plan
from cwboost.losses.base import Loss
from cwboost.model.terms import Input


def _test_weight(shard: Shard) -> float:
    return shard.sample().test_weight


def _grams(layout: Layout, shard: Shard) -> list[_core.Banded]:
    return [design.gram(shard.observed.weights) for design in shard.designs(layout)]


def _fold_sums(
    focus: Focus, states: Floats, method: str, arguments: Sequence[Any], shard: Shard
) -> Any:
    # Scores are rebuilt from the coefficients each time, so a lost worker takes no state with it.
    sums = shard.sums(focus)
    sums.set_states(states)
    return getattr(sums, method)(*arguments)


def _floored_grams(
    focus: Focus, states: Floats, floors: Floats, coefficients: Floats, by_score: bool, shard: Shard
) -> list[_core.Banded]:
    sums = shard.sums(focus)
    sums.set_states(states)
    sums.given_floors = floors
    return sums.grams(coefficients, by_score)


def _totals(focus: Focus, shard: Shard) -> Floats:
    return totals(shard.observed, shard.sums(focus).scores(focus.coefficients[:0])[:, -1])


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
        self._shards = self._read()
        self.test_weight = self._shards.map(_test_weight).sum()
        trained = all(weights.any() for weights in sample.folds.weights)
        if not trained or not (sample.test_weight or len(sample.folds.tests) == 1):
            raise ValueError("cv gives a split with next to no weight to train or test on.")

    def _read(self) -> Partitions[Shard]:
        read = partial(self._reader.shard, list(self._inputs))
        return self._partitions.map(read, self._rules).persist()

    def _layout(self, plans: Sequence[Plan]) -> Layout:
        """Reads the partitions again if they lack a margin."""
        fresh = dict.fromkeys(p for plan in plans for p in plan.inputs if p not in self._inputs)
        if fresh:
            self._inputs |= {part: j for j, part in enumerate(fresh, len(self._inputs))}
            self._shards = self._read()
        return [[self._inputs[part] for part in plan.inputs] for plan in plans]

    def _focus(self, plans: Sequence[Plan], fixed: Effects) -> Focus:
        layout = self._layout([*plans, *fixed])
        return Focus(
            layout[: len(plans)], layout[len(plans) :], stacked(fixed, self.sample.columns)
        )

    def total(self, plans: Sequence[Plan], fixed: Effects, method: str, *arguments: Any) -> Any:
        """A method of `FoldRows`, in one round trip to the workers."""
        focus = self._focus(plans, fixed)
        states = self.sample.engine.states()
        return self._shards.map(partial(_fold_sums, focus, states, method, arguments)).sum()

    def curved_grams(
        self, plans: Sequence[Plan], fixed: Effects, coefficients: Floats, by_score: bool
    ) -> list[_core.Banded]:
        """`FoldRows.grams`. The sample sets the curvature's floor, so that no partition does."""
        focus, states = self._focus(plans, fixed), self.sample.engine.states()
        floors = self.sample.sums(plans, fixed).floors(coefficients)
        grams = partial(_floored_grams, focus, states, floors, coefficients, by_score)
        return self._shards.map(grams).sum()

    def sums(self, plans: Sequence[Plan], fixed: Effects) -> _core.RowSums:
        return _core.PythonSums(_Sums(self, plans, fixed))

    def grams(self, plans: Sequence[Plan]) -> list[_core.Banded]:
        layout = self._layout(plans)
        return self._shards.map(partial(_grams, layout)).sum() if plans else []

    def totals(self, effects: Effects) -> Floats:
        focus = self._focus([], effects)
        return self._shards.map(partial(_totals, focus)).sum()

    def tempered(self, tempering: Tempering) -> DaskSource:
        reader, sample = replace(self._reader, tempering=tempering), self.sample.tempered(tempering)
        return DaskSource(self._partitions, self._rules, reader, sample, self.rows)

    def with_loss(self, loss: Loss) -> DaskSource:
        """The same rows in the same folds, for a loss that reads the same targets."""
        reader, own = self._reader, self.sample
        reader = replace(reader, outcome=replace(reader.outcome, loss=loss))
        sample = Sample(reader.outcome, own.observed, own.folds, own.threads, reader.heaviest)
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
