"""Pure interactions: whatever a term of fewer features can carry is moved there."""

from __future__ import annotations

from itertools import combinations

import numpy as np
from scipy import linalg

from cwboost import _core
from cwboost.base.typing import Floats
from cwboost.fitting.tuning.axes import transfer
from cwboost.fitting.tuning.screening import Screen
from cwboost.fitting.tuning.stages import Solver, Stage
from cwboost.learners.base import Plan

#: So much weight is spread evenly over a triple's cells, or its pairs could take any value in those
#: that hold no rows.
EMPTY_CELL_SHARE = 1e-3


def _pair_parts(plan: Plan, gram: _core.Banded, values: Floats) -> tuple[Floats, list[Floats]]:
    """A triple less the nearest sum of three pairs, and those pairs."""
    sizes = [part.axis.size for part in plan.inputs]
    cells = np.indices(sizes).reshape(3, -1)
    spreads = [
        np.eye(sizes[a] * sizes[b])[cells[a] * sizes[b] + cells[b]]
        for a, b in combinations(range(3), 2)
    ]
    spread = np.hstack(spreads)
    mass = gram.times(np.ones((plan.size, 1))).sum()
    weighted = gram.times(spread) / mass + EMPTY_CELL_SHARE / plan.size * spread
    normal = spread.T @ weighted
    # Main effects lie in two of the pairs each, and a slight ridge shares them out.
    normal[np.diag_indices_from(normal)] *= 1 + 1e-9
    parts = linalg.cho_solve(linalg.cho_factor(normal), weighted.T @ values)
    return values - spread @ parts, np.split(parts, np.cumsum([s.shape[1] for s in spreads])[:-1])


def purified(solver: Solver, screen: Screen, stage: Stage, plans: list[Plan]) -> Stage:
    """`plans` are the stage's automatic interactions."""
    effects = dict(stage.effects)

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
                    np.tensordot(transfer(part.axis, target.axis), cube, (1, k)), 0, k
                )
        effects[to] = effects.get(to, 0) + cube.reshape(to.size, -1)

    pairs = dict.fromkeys(plan for plan in plans if len(plan.inputs) == 2)
    triples = [plan for plan in plans if len(plan.inputs) == 3]
    for plan, gram in zip(triples, solver.source.grams(triples), strict=True):
        effects[plan], parts = _pair_parts(plan, gram, effects[plan])
        for sides, part in zip(combinations(range(3), 2), parts, strict=True):
            (pair,) = screen.plans([tuple(plan.features[j] for j in sides)], stage)
            pairs[pair] = None
            move(plan, sides, part, pair)
    for plan, gram in zip(pairs, solver.source.grams(list(pairs)), strict=True):
        outer, inner = (part.axis.size for part in plan.inputs)
        parts = np.split(_core.additive_part(gram, inner, effects[plan]), [outer])
        effects[plan] = effects[plan] - (parts[0][:, None] + parts[1]).reshape(plan.size, -1)
        for side, part in enumerate(parts):
            mean = plan.inputs[side].axis.shape.mean @ part
            effects[solver.intercept] = effects[solver.intercept] + mean
            move(plan, (side,), part - mean, screen.mains[plan.features[side]])
    return solver.measured(effects, stage)
