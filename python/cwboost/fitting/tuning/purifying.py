"""Pure interactions: whatever a term of fewer features can carry is moved there."""

from __future__ import annotations

from functools import cache
from itertools import combinations

import numpy as np

from cwboost import _core
from cwboost.base.typing import Floats
from cwboost.fitting.tuning.axes import transfer
from cwboost.fitting.tuning.screening import Screen
from cwboost.fitting.tuning.stages import Solver, Stage
from cwboost.learners.base import Plan

#: So much weight is spread evenly over a triple's cells, or its pairs could take any value in those
#: that hold no rows.
EMPTY_CELL_SHARE = 1e-3


def _split(plan: Plan, gram: _core.Banded, values: Floats) -> tuple[Floats, list[Floats]]:
    """A product less the nearest sum of products of one side fewer, and those."""
    sizes = [part.axis.size for part in plan.inputs]
    if len(sizes) == 3:
        mass = gram.times(np.ones((plan.size, 1))).sum()
        gram += _core.Banded(np.full((1, plan.size), EMPTY_CELL_SHARE * mass / plan.size))
    ends = np.cumsum([plan.size // size for size in reversed(sizes)])
    parts = np.split(_core.lower_order_part(gram, sizes, values), ends[:-1])
    cube = values.reshape(*sizes, -1)
    for dropped, part in zip(reversed(range(len(sizes))), parts, strict=True):
        cube = cube - part.reshape(*sizes[:dropped], 1, *sizes[dropped + 1 :], -1)
    return cube.reshape(plan.size, -1), parts


def purified(solver: Solver, screen: Screen, stage: Stage, plans: list[Plan]) -> Stage:
    """`plans` are the stage's automatic interactions."""
    effects, known_transfer = dict(stage.effects), cache(transfer)

    def move(plan: Plan, sides: tuple[int, ...], values: Floats, to: Plan) -> None:
        own = [plan.inputs[j] for j in sides]
        cube = values.reshape(*(part.axis.size for part in own), -1)
        cube = cube.transpose(
            *([part.features for part in own].index(p.features) for p in to.inputs), -1
        )
        for k, target in enumerate(to.inputs):
            (part,) = (one for one in own if one.features == target.features)
            if part is not target:
                cube = np.moveaxis(
                    np.tensordot(known_transfer(part.axis, target.axis), cube, (1, k)), 0, k
                )
        effects[to] = effects.get(to, 0) + cube.reshape(to.size, -1)

    finest_first = sorted(plans, key=lambda plan: -plan.size)
    pairs: dict[frozenset[str], Plan] = {}
    for plan in (plan for plan in finest_first if len(plan.inputs) == 2):
        if (finest := pairs.setdefault(frozenset(plan.features), plan)) is not plan:
            move(plan, (0, 1), effects.pop(plan), finest)
    triples = [plan for plan in plans if len(plan.inputs) == 3]
    faces = {frozenset(two): two for plan in triples for two in combinations(plan.features, 2)}
    lacking = [two for key, two in faces.items() if key not in pairs]
    pairs.update(zip(map(frozenset, lacking), screen.plans(lacking, stage), strict=True))
    for plan, gram in zip(triples, solver.source.grams(triples), strict=True):
        effects[plan], parts = _split(plan, gram, effects[plan])
        for sides, part in zip(combinations(range(3), 2), parts, strict=True):
            move(plan, sides, part, pairs[frozenset(plan.features[j] for j in sides)])
    for plan, gram in zip(pairs.values(), solver.source.grams(list(pairs.values())), strict=True):
        effects[plan], parts = _split(plan, gram, effects[plan])
        for side, part in enumerate(parts):
            mean = plan.inputs[side].axis.shape.mean @ part
            effects[solver.intercept] = effects[solver.intercept] + mean
            move(plan, (side,), part - mean, screen.mains[plan.features[side]])
    return solver.measured(effects, stage)
