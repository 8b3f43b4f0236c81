"""Adjacent 0/1 columns that exclude each other are fitted as the factor that they spell out.

That takes one pass over the rows for all of them, and lets rare levels borrow from the others.
The model has a term for each column all the same.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cwboost import _core
from cwboost.base.typing import Floats
from cwboost.data.training import TrainingFeatures, levels_shape
from cwboost.fitting.tuning.sources import Source
from cwboost.fitting.tuning.stages import Stage
from cwboost.learners.base import Plan
from cwboost.learners.ladder import is_levels, levels_spec
from cwboost.model.terms import Input

#: Fewer columns are quick to fit one by one.
LEAST_COLUMNS = 8
#: Independent columns would have two ones in at least so many rows, so this is no coincidence.
LEAST_COLLISIONS = 20


class _Level:
    """The number of the column that is set, from 1, and 0 for none."""

    def __call__(self, columns: Sequence[Floats]) -> Floats:
        levels = np.zeros(len(columns[0]))
        for level, column in enumerate(columns, 1):
            levels[column != 0] = level
        return levels[:, None]

    def own_scale(self, coefficients: Floats) -> Floats:
        return coefficients


def _is_flag(plan: Plan) -> bool:
    axis = plan.inputs[0].axis
    return axis.size == 2 and (is_levels(axis) or axis.shape.breaks == [0, 1])


def _runs(data: TrainingFeatures, flags: Sequence[Plan], rows: int) -> Iterator[list[Plan]]:
    run: list[Plan] = []
    taken = np.zeros(rows, bool)
    for plan in flags:
        ones = data.columns[plan.features[0]][:rows] != 0
        if (taken & ones).any():
            yield run
            run, taken = [], np.zeros(rows, bool)
        run.append(plan)
        taken |= ones
    yield run


def _by_design(run: Sequence[Plan], rows: int) -> bool:
    shares = np.array([plan.inputs[0].axis.shape.mean[1] for plan in run])
    collisions = rows * (shares.sum() ** 2 - shares @ shares) / 2
    return len(run) >= LEAST_COLUMNS and bool(collisions >= LEAST_COLLISIONS)


def _factor(data: TrainingFeatures, run: Sequence[Plan]) -> Plan:
    names, level = tuple(plan.features[0] for plan in run), _Level()
    levels, shape = level([data.columns[name] for name in names]), levels_shape(len(run) + 1)
    rule = _core.KnotRule.uniform
    (margin,) = _core.fit_margins([list(levels.T)], [shape], rule, 0, data.weights, 1)
    part = Input(names, margin.axis, level)
    return Plan("category", (part,), _core.Design(margin), levels_spec(margin.axis))


def _holds_in(source: Source, factor: Plan, run: Sequence[Plan]) -> bool:
    """Whether the rows beyond the sample agree: each level weighs as much as its column's ones."""
    if source.rows == source.sample.rows:
        return True
    whole, *columns = (gram.band for gram in source.grams([factor, *run]))
    between = any(band[1:].any() for band in columns)
    return not between and np.allclose(whole[0, 1:], [band[0, 1] for band in columns], 1e-12, 0)


class OneHot:
    """The factors among some automatic main effects."""

    def __init__(self, data: TrainingFeatures, plans: Sequence[Plan], source: Source) -> None:
        rows, flags = source.sample.rows, [plan for plan in plans if _is_flag(plan)]
        runs = [run for run in _runs(data, flags, rows) if _by_design(run, rows)]
        factors = ((_factor(data, run), run) for run in runs)
        self._columns = {factor: run for factor, run in factors if _holds_in(source, factor, run)}
        #: By a column's main effect, its factor.
        self.factors = {plan: factor for factor, run in self._columns.items() for plan in run}

    def in_place_of(self, plans: Sequence[Plan]) -> list[Plan]:
        return list(dict.fromkeys(self.factors.get(plan, plan) for plan in plans))

    def with_drops(self, stage: Stage) -> Stage:
        """Each column is credited with its level's share of the factor's variance."""
        drops = dict(stage.drops)
        for factor in (factor for factor in self._columns if factor in stage.effects):
            mass, own = factor.inputs[0].axis.shape.mean, stage.effects[factor]
            folds = len(total := drops.get(factor, np.zeros(1)))
            squares = (mass[:, None] * (own - mass @ own) ** 2).reshape(len(own), folds, -1).sum(2)
            shares = squares[1:] / squares.sum(axis=0).clip(1e-300)
            drops.update(zip(self._columns[factor], total * shares, strict=True))
        return replace(stage, drops=drops)

    def joined(self, stage: Stage) -> Stage:
        """With any effects of single columns moved into their factors."""
        effects = dict(stage.effects)
        for factor, run in self._columns.items():
            for level, plan in enumerate(run, 1):
                if plan in effects:
                    rows = (np.arange(factor.size) == level).astype(int)
                    effects[factor] = effects.get(factor, 0) + effects.pop(plan)[rows]
        return replace(stage, effects=effects)

    def apart(self, stage: Stage, intercept: Plan) -> Stage:
        """With an effect for each column instead, in its history too."""
        if not self._columns:
            return stage
        effects = dict(stage.effects)
        for factor in (factor for factor in self._columns if factor in effects):
            own = effects.pop(factor)
            effects[intercept] = effects[intercept] + own[0]
            steps = np.stack([np.zeros_like(own[1:]), own[1:] - own[0]], axis=1)
            effects.update(zip(self._columns[factor], steps, strict=True))
        return replace(
            stage, effects=effects, before=[self.apart(one, intercept) for one in stage.before]
        )
