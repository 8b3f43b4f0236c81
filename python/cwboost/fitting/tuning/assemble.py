"""From the last stage of a fit to a model and its history."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from cwboost import _core
from cwboost.base.checks import unique_name
from cwboost.base.typing import Floats
from cwboost.data.features import Feature
from cwboost.fitting.tuning.axes import is_broken_line
from cwboost.fitting.tuning.recipe import Recipe
from cwboost.fitting.tuning.stages import Stage
from cwboost.learners.base import Plan
from cwboost.model.additive import AdditiveModel
from cwboost.model.history import History
from cwboost.model.path import Iteration, Path
from cwboost.model.terms import Input, Term


def _constant(part: Input) -> Floats | None:
    """The coefficients of the function 1, if the input has it."""
    axis, shape = part.axis, part.axis.shape
    if shape.kind in (_core.AxisKind.spline, _core.AxisKind.levels):
        return np.ones(axis.size)
    if shape.kind == _core.AxisKind.polynomial and shape.intercept:
        return 1.0 * ((np.arange(axis.size) == 0) | (np.arange(axis.size) >= axis.curve_size))
    return None


def _beyond_last_time(part: Input, share: float) -> tuple[Input, Floats]:
    """The axis with one more knot, and the map to it, which puts the recent average there.

    The last days are often unusual, and a forecast must not hinge on them.
    """
    shape, count = part.axis.shape, part.axis.curve_size
    breaks = np.array(shape.breaks)
    recent = part.axis.evaluate(np.linspace(breaks[-1] - share * np.ptp(breaks), breaks[-1], 200))
    longer = _core.AxisShape(
        shape.kind,
        1,
        breaks=[*breaks, breaks[-1] + max(np.ptp(breaks) / 1000, np.spacing(breaks[-1]))],
        missing=shape.missing,
        mean=np.insert(shape.mean, count, 0),
        rug=shape.rug,
        special=shape.special,
    )
    return Input(part.features, _core.Axis(longer)), np.insert(
        np.eye(part.axis.size), count, recent.mean(axis=0), axis=0
    )


class _Assembly:
    def __init__(
        self, recipe: Recipe, features: dict[str, Feature], stages: Sequence[Stage]
    ) -> None:
        self._recipe, self._solver = recipe, recipe.solver
        scores = self._solver.sample.scores
        self.used = [[p for p, own in s.effects.items() if own[:, -scores:].any()] for s in stages]
        found = {plan for own in self.used for plan in own}
        ordered = [self._solver.intercept, *recipe.fixed, *recipe.mains, *stages[-1].effects]
        self.plans = [
            p for p in dict.fromkeys(ordered) if p in found or p is ordered[0] or p in recipe.fixed
        ]
        products = [plan for plan in self.plans if len(plan.inputs) > 1]
        masses = [
            g.times(np.ones((p.size, 1)))[:, 0]
            for p, g in zip(products, self._solver.source.grams(products), strict=True)
        ]
        # B'WB·1 is B'W·1 only where the functions add up to one.
        sample = self._solver.sample
        weights = sample.observed.all_weights
        self._joint = {
            p: mass / mass.sum()
            if p.design is not None and p.kind == "interaction"
            else sample.design(p).project(weights) / weights.sum()
            for p, mass in zip(products, masses, strict=True)
        }
        self._times = {
            part: _beyond_last_time(part, self._solver.options.recent_share)
            for plan in self.plans
            for part in plan.inputs
            if features[part.features[0]].kind.endswith("datetime")
            and is_broken_line(part.axis)
            and plan not in recipe.fixed
            and not plan.spec.monotone
            and not part.axis.shape.extrapolate
        }

    def mean(self, plan: Plan) -> Floats:
        return self._joint[plan] if plan in self._joint else plan.inputs[0].axis.shape.mean

    def centred(self, stage: Stage) -> dict[Plan, Floats]:
        """The model's coefficients, with each effect's mean moved into the intercept."""
        scores, intercept = self._solver.sample.scores, self._solver.intercept
        result = {
            p: own[:, -scores:]
            for p, own in stage.effects.items()
            if p in self.plans
            and (own[:, -scores:].any() or p is intercept or p in self._recipe.fixed)
        }
        for plan, own in result.items():
            constants = [_constant(part) for part in plan.inputs]
            if (
                plan.inputs
                and plan not in self._recipe.fixed
                and all(c is not None for c in constants)
            ):
                mean = self.mean(plan) @ own
                result[plan] = own - np.outer(reduce(np.kron, constants), mean)  # type: ignore[arg-type]
                result[intercept] = result[intercept] + mean
        return result

    def extended(self, plan: Plan, values: Floats, as_mass: bool = False) -> Floats:
        cube = values.reshape(*(part.axis.size for part in plan.inputs), -1)
        for k, part in enumerate(plan.inputs):
            if part in self._times and as_mass:
                cube = np.insert(cube, part.axis.curve_size, 0, axis=k)
            elif part in self._times:
                cube = np.moveaxis(np.tensordot(self._times[part][1], cube, (1, k)), 0, k)
        return np.ascontiguousarray(cube.reshape(-1, cube.shape[-1]))

    def terms(self) -> tuple[Term, ...]:
        taken: set[str] = set()
        terms = []
        for plan in self.plans:
            ending = "tensor" if plan.kind == "interaction" else plan.kind
            name = unique_name("_".join([*plan.features[:3], ending]), taken)
            inputs = tuple(
                self._times[part][0] if part in self._times else part for part in plan.inputs
            )
            joint = (
                self.extended(plan, self._joint[plan], as_mass=True)[:, 0]
                if plan in self._joint
                else None
            )
            terms.append(Term(name, plan.kind, inputs, joint_mean=joint))
        return tuple(terms)


def assemble(
    recipe: Recipe, last: Stage, features: dict[str, Feature], array_widths: tuple[int, ...]
) -> History:
    solver = recipe.solver
    source, sample = solver.source, solver.sample
    stages = [*last.before, last]
    parts = _Assembly(recipe, features, stages)
    models = [parts.centred(stage) for stage in stages]
    start = models[0][solver.intercept][0]
    position = {plan: j for j, plan in enumerate(parts.plans)}

    # A fold's state was last estimated along the way, and a width of smoothing is none at all.
    scores = sample.all_scores(last.effects)[:, -1].copy()
    baseline = solver.loss.baseline(sample.observed, scores)
    state = (
        sample.loss.best_state(sample.observed.engine(), scores)
        if solver.loss.has_dispersion
        else 0.0
    )
    risks = source.risks_without(
        {plan: np.tile(own, solver.folds) for plan, own in models[-1].items()}
    )
    importance = np.zeros(len(position))
    importance[[position[plan] for plan in models[-1]]] = (
        np.maximum(risks[:-1] - risks[-1], 0) / source.rows
    )
    importance[0] = 0

    coefficients = [
        {
            position[p]: parts.extended(p, own - start if p is solver.intercept else own)
            for p, own in model.items()
        }
        for model in models
    ]
    iterations, before, risk_before = [], {}, stages[0].train_risk  # type: ignore[var-annotated]
    for stage, now in zip(stages, coefficients, strict=True):
        steps = {j: now.get(j, 0) - before.get(j, 0) for j in sorted({*now, *before})}
        steps = {j: step for j, step in steps.items() if step.any()}
        # The drop is shared as the steps' mean squares are.
        sizes = {
            j: float(
                np.abs(parts.extended(parts.plans[j], parts.mean(parts.plans[j]), True)[:, 0])
                @ np.square(step).sum(axis=1)
            )
            if j
            else 0.0
            for j, step in steps.items()
        }
        drop = (risk_before - stage.train_risk) / source.rows / (sum(sizes.values()) or 1)
        selected = max(sizes, key=sizes.__getitem__, default=0)
        iterations.append(
            Iteration(
                stage.train_risk / source.rows,
                state,
                selected,
                steps,
                {j: drop * size for j, size in sizes.items()},
            )
        )
        before, risk_before = now, stage.train_risk
    model = AdditiveModel(
        sample.outcome,
        features,
        parts.terms(),
        start,
        coefficients[-1],
        importance,
        last.train_risk / source.rows,
        state,
        array_widths,
    )
    held_out = np.array([stage.test_risk for stage in stages]) / (source.test_weight or 1)
    return History(
        Path.of(start, iterations),
        replace(model, baseline=baseline),
        {"cv_risk": held_out},
        ("cv_risk",),
    )
