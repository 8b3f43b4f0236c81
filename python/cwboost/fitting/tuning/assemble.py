"""From the last stage of a fit to a model and its history."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np

from cwboost import _core
from cwboost.base.checks import unique_name
from cwboost.base.typing import Floats
from cwboost.data.features import Feature
from cwboost.fitting.tuning.axes import is_broken_line
from cwboost.fitting.tuning.recipe import Recipe
from cwboost.fitting.tuning.sources import Source
from cwboost.fitting.tuning.stages import Solver, Stage
from cwboost.learners.base import Plan
from cwboost.model.additive import AdditiveModel
from cwboost.model.history import History
from cwboost.model.path import Iteration, Path
from cwboost.model.terms import Input, Term

#: A time's recent effect is averaged over so many points.
RECENT_POINTS = 200
#: The knot that holds it lies one such step past the last time.
STEPS_IN_SPAN = 1000


def _constant(part: Input) -> Floats | None:
    """The coefficients of the function 1, if the input has it."""
    axis, shape = part.axis, part.axis.shape
    if shape.kind in (_core.AxisKind.spline, _core.AxisKind.levels):
        return np.ones(axis.size)
    if shape.kind == _core.AxisKind.polynomial and shape.intercept:
        constant = np.ones(axis.size)
        constant[1 : axis.curve_size] = 0
        return constant
    return None


def _beyond_last_time(part: Input, share: float) -> tuple[Input, Floats]:
    """The axis with one more knot, and the map to it, which puts the recent average there.

    The last days are often unusual, and a forecast must not hinge on them.
    """
    shape, count = part.axis.shape, part.axis.curve_size
    last, span = shape.breaks[-1], np.ptp(shape.breaks)
    recent = part.axis.evaluate(np.linspace(last - share * span, last, RECENT_POINTS))
    longer = _core.AxisShape(
        shape.kind,
        1,
        breaks=[*shape.breaks, last + max(span / STEPS_IN_SPAN, np.spacing(last))],
        missing=shape.missing,
        mean=np.insert(shape.mean, count, 0),
        rug=shape.rug,
        special=shape.special,
    )
    to_longer = np.insert(np.eye(part.axis.size), count, recent.mean(axis=0), axis=0)
    return Input(part.features, _core.Axis(longer)), to_longer


def _joint_means(source: Source, products: Sequence[Plan]) -> dict[Plan, Floats]:
    """The mean of each function of each product, over the training rows."""
    weights, means = source.sample.observed.all_weights, {}
    for plan, gram in zip(products, source.grams(products), strict=True):
        if plan.kind == "interaction":  # its functions add up to one, so B'WB·1 is B'W·1
            mass = gram.times(np.ones((plan.size, 1)))[:, 0]
            means[plan] = mass / mass.sum()
        else:
            means[plan] = source.sample.design(plan).project(weights) / weights.sum()
    return means


class _Assembly:
    """The terms that the model has in any of the stages, the intercept first."""

    def __init__(
        self, recipe: Recipe, features: dict[str, Feature], stages: Sequence[Stage]
    ) -> None:
        solver = self._solver = recipe.solver
        self._fixed = recipe.fixed
        used = {plan for stage in stages for plan in self._of_model(stage)}
        ordered = [solver.intercept, *recipe.fixed, *recipe.mains, *stages[-1].effects]
        self.plans = [plan for plan in dict.fromkeys(ordered) if plan in used]
        self._positions = {plan: j for j, plan in enumerate(self.plans)}
        self._joint = _joint_means(solver.source, [p for p in self.plans if len(p.inputs) > 1])
        self._times = {
            part: _beyond_last_time(part, solver.options.recent_share)
            for plan in self.plans
            if plan not in recipe.fixed and not plan.spec.monotone
            for part in plan.inputs
            if features[part.features[0]].kind.endswith("datetime")
            and is_broken_line(part.axis)
            and not part.axis.shape.extrapolate
        }

    def _of_model(self, stage: Stage) -> dict[Plan, Floats]:
        """The last fold's effects, without the fitted ones that are zero."""
        scores = self._solver.sample.scores
        return {
            plan: own[:, -scores:]
            for plan, own in stage.effects.items()
            if plan is self._solver.intercept or plan in self._fixed or own[:, -scores:].any()
        }

    def _mean(self, plan: Plan) -> Floats:
        return self._joint[plan] if plan in self._joint else plan.inputs[0].axis.shape.mean

    def centred(self, stage: Stage) -> dict[Plan, Floats]:
        """The model's coefficients, with each fitted effect's mean moved into the intercept."""
        intercept = self._solver.intercept
        result = {p: own for p, own in self._of_model(stage).items() if p in self._positions}
        for plan, own in result.items():
            constants = [one for part in plan.inputs if (one := _constant(part)) is not None]
            if plan not in self._fixed and 0 < len(constants) == len(plan.inputs):
                mean = self._mean(plan) @ own
                result[plan] = own - np.outer(reduce(np.multiply.outer, constants), mean)
                result[intercept] = result[intercept] + mean
        return result

    def coefficients(self, model: Mapping[Plan, Floats], start: Floats) -> dict[int, Floats]:
        """By the terms' positions, on their final axes, and less the starting constant."""
        result = {}
        for plan, own in model.items():
            values = own - start if plan is self._solver.intercept else own
            cube = values.reshape(*(part.axis.size for part in plan.inputs), -1)
            for k, part in enumerate(plan.inputs):
                if part in self._times:
                    cube = np.moveaxis(np.tensordot(self._times[part][1], cube, (1, k)), 0, k)
            result[self._positions[plan]] = np.ascontiguousarray(cube.reshape(-1, cube.shape[-1]))
        return result

    def _final_mean(self, plan: Plan) -> Floats:
        """On the final axes. No training row lies at the knot past the last time."""
        cube = self._mean(plan).reshape([part.axis.size for part in plan.inputs])
        for k, part in enumerate(plan.inputs):
            if part in self._times:
                cube = np.insert(cube, part.axis.curve_size, 0, axis=k)
        return cube.ravel()

    def terms(self) -> tuple[Term, ...]:
        taken: set[str] = set()
        terms = []
        for plan in self.plans:
            ending = "tensor" if plan.kind == "interaction" else plan.kind
            name = unique_name("_".join([*plan.features[:3], ending]), taken)
            inputs = tuple(self._times[p][0] if p in self._times else p for p in plan.inputs)
            joint = self._final_mean(plan) if plan in self._joint else None
            terms.append(Term(name, plan.kind, inputs, joint_mean=joint))
        return tuple(terms)

    def importance(self, model: Mapping[Plan, Floats]) -> Floats:
        """By term, the rise in mean training risk without it."""
        source, folds = self._solver.source, self._solver.folds
        risks = source.risks_without({plan: np.tile(own, folds) for plan, own in model.items()})
        rises = np.zeros(len(self.plans))
        rises[[self._positions[plan] for plan in model]] = np.maximum(risks[:-1] - risks[-1], 0)
        rises[0] = 0
        return rises / source.rows

    def _mean_square(self, position: int, step: Floats) -> float:
        if position == 0:
            return 0.0
        return float(np.abs(self._final_mean(self.plans[position])) @ np.square(step).sum(axis=1))

    def iterations(
        self, stages: Sequence[Stage], coefficients: Sequence[Mapping[int, Floats]], state: float
    ) -> list[Iteration]:
        """One for each stage. Its drop in risk is shared as its steps' mean squares are."""
        rows, result = self._solver.source.rows, []
        before: Mapping[int, Floats] = {}
        risk = stages[0].train_risk
        for stage, now in zip(stages, coefficients, strict=True):
            changes = {j: np.subtract(now.get(j, 0), before.get(j, 0)) for j in {*now, *before}}
            steps = {j: changes[j] for j in sorted(changes) if changes[j].any()}
            sizes = {j: self._mean_square(j, step) for j, step in steps.items()}
            drop = (risk - stage.train_risk) / rows / (sum(sizes.values()) or 1)
            drops = {j: drop * size for j, size in sizes.items()}
            selected = max(sizes, key=sizes.__getitem__, default=0)
            result.append(Iteration(stage.train_risk / rows, state, selected, steps, drops))
            before, risk = now, stage.train_risk
        return result


def _final_state(solver: Solver, scores: Floats) -> float:
    """A fold's state was last estimated along the way, and a width of smoothing is none at all."""
    if not solver.loss.has_dispersion:
        return 0.0
    return solver.sample.loss.best_state(solver.sample.observed.engine(), scores)


def assemble(
    recipe: Recipe, last: Stage, features: dict[str, Feature], array_widths: tuple[int, ...]
) -> History:
    solver, stages = recipe.solver, [*last.before, last]
    source, sample = solver.source, solver.sample
    parts = _Assembly(recipe, features, stages)
    models = [parts.centred(stage) for stage in stages]
    start = models[0][solver.intercept][0]
    coefficients = [parts.coefficients(model, start) for model in models]
    scores = sample.all_scores(last.effects)[:, -1].copy()
    state = _final_state(solver, scores)
    model = AdditiveModel(
        sample.outcome,
        features,
        parts.terms(),
        start,
        coefficients[-1],
        parts.importance(models[-1]),
        last.train_risk / source.rows,
        state,
        array_widths,
        baseline=solver.loss.baseline(sample.observed, scores),
    )
    path = Path.of(start, parts.iterations(stages, coefficients, state))
    held_out = np.array([stage.test_risk for stage in stages]) / (source.test_weight or 1)
    return History(path, model, {"cv_risk": held_out}, ("cv_risk",))
