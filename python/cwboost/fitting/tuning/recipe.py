"""The self-tuning fit. Boosting selects features and finds interactions, penalised likelihood
finishes the main effects, and held-out rows judge each step."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cwboost.base.typing import Floats
from cwboost.fitting.tuning.axes import Axes
from cwboost.fitting.tuning.interactions import Search
from cwboost.fitting.tuning.one_hot import OneHot
from cwboost.fitting.tuning.options import Finishing, Resolution
from cwboost.fitting.tuning.purifying import purified
from cwboost.fitting.tuning.ridge import with_ridge
from cwboost.fitting.tuning.screening import Screen
from cwboost.fitting.tuning.sources import Effects, Tempering
from cwboost.fitting.tuning.stages import Solver, Stage
from cwboost.fitting.tuning.statements import Statements, fixed_effect, stated_plans
from cwboost.learners.base import Plan
from cwboost.learners.ladder import BaselearnerLadder

#: Mandatory terms and the intercept are fitted to their optimum.
TO_THE_OPTIMUM = Finishing(tunings=1, most_steps=50, tolerance=1e-20)


def main_plans(axes: Axes, statements: Statements, rows: int, options: Resolution) -> list[Plan]:
    """The stated terms, and an automatic one for each other feature."""
    stated = stated_plans(axes.data, statements)
    covered = {*statements.mandatory, *statements.fixed}.union(*statements.terms)
    names = [name for name in axes.data.features if name not in covered]
    rows_per_knot = max(options.rows_per_knot, len(names) / options.features_per_row_of_a_knot)
    knots = int(np.clip(rows / rows_per_knot, options.least, options.most))
    plans = axes.plans([n for n in names if n not in statements.monotone], BaselearnerLadder(knots))
    for name in (name for name in names if name in statements.monotone):
        if (feature := axes.feature(name)).is_factor and not feature.ordered:
            raise ValueError(
                f"monotone needs a numeric feature or an ordered categorical, but {name!r} is a "
                "factor whose levels have no order."
            )
        learner = BaselearnerLadder(min(knots, options.most_monotone), statements.monotone[name])
        plans += axes.plans([name], learner)
    order = {name: j for j, name in enumerate(axes.data.features)}
    return sorted(plans + stated, key=lambda plan: order[plan.features[-1]])


class Recipe:
    def __init__(self, solver: Solver, axes: Axes, statements: Statements) -> None:
        self.solver, self._axes, self._statements = solver, axes, statements
        self._options = solver.options
        self.mains = main_plans(axes, statements, solver.source.rows, self._options.resolution)
        if solver.sample.scores > 1 and (
            statements.fixed or any(p.spec.monotone for p in self.mains)
        ):
            raise ValueError(
                "monotone and fixed need a single score: one quantile, or at most two classes."
            )
        given = [
            fixed_effect(axes.data, n, e)
            for n, e in statements.fixed.items()
            if n in axes.data.features
        ]
        self.fixed: Effects = {plan: np.tile(own[:, None], solver.folds) for plan, own in given}
        named = statements.named
        self._automatic = [plan for plan in self.mains if named.isdisjoint(plan.features)]
        self._one_hot = OneHot(axes.data, self._automatic, solver.source)
        self._fitted_mains = self._one_hot.in_place_of(self.mains)

    def _settled(self, stage: Stage, dispersion: float) -> Stage:
        """With the intercept and the mandatory terms at their best, given all else."""
        mandatory = [plan for plan in self.mains if plan.mandatory]
        return self.solver.refit(stage, mandatory, TO_THE_OPTIMUM, dispersion)[0]

    def _start(self) -> Stage:
        solver = self.solver
        sample = solver.sample
        offset = sample.observed.offset
        if self.fixed:
            offset = sample.all_scores(self.fixed)[:, -1, 0].copy()
        constant = sample.loss.start(sample.observed.engine(), offset)
        stage = Stage({solver.intercept: np.tile(constant, (1, solver.folds)), **self.fixed}, 0, 0)
        solver.source.sums([], stage.effects).adapt(np.empty((0, sample.columns)), 0, True)
        if not solver.source.test_weight:
            return (
                self._settled(stage, 1e-300)
                if any(p.mandatory for p in self.mains)
                else solver.measured(stage.effects)
            )
        # A fold that starts from the constant of all rows has seen those that it holds out.
        return self._settled(stage, solver.dispersion(stage))

    def _finished(self, stage: Stage, again: bool = False) -> Stage:
        solver, options = self.solver, self._options.finishing
        options = replace(options, tunings=options.tunings_again) if again else options
        plans, priorities, dispersion = self._fitted_mains, {}, solver.dispersion(stage)
        if (
            len(plans) > options.features_per_row * solver.source.rows
            and len(plans) > options.most_active
        ):
            plans = [plan for plan in plans if plan in stage.effects or not plan.spec.droppable]
            priorities = {p: solver.folds_with(stage, p) for p in plans if p.spec.droppable}
        finished = solver.refit(stage, plans, options, dispersion, priorities)[0]
        lost = (finished.test_risk - stage.test_risk) / dispersion
        rows = solver.source.test_weight
        bearable = options.doubt * min(rows / options.doubt_rows, 1) + options.doubt_per_row * rows
        close = lost <= bearable and solver.advantage(stage, finished) <= options.benefit_of_doubt
        # No held-out row judges the model's own fold, whose steps can go astray alone.
        allowed = max(self._optimism(stage), 0) + options.astray * solver.source.rows * dispersion
        return finished if close and finished.train_risk <= stage.train_risk + allowed else stage

    def _optimism(self, stage: Stage) -> float:
        """How much higher the summed risk is on new rows than on the training rows."""
        source = self.solver.source
        return stage.test_risk * source.rows / source.test_weight - stage.train_risk

    def _interacting(self) -> dict[str, Plan]:
        """The main effects that can take what an interaction has of them."""
        by_feature: dict[str, list[Plan]] = {}
        for plan in self.mains:
            by_feature.setdefault(plan.features[-1], []).append(plan)
        return {
            name: plan
            for name, (plan, *others) in by_feature.items()
            if not others
            and plan.features == (name,)
            and plan.inputs[0].transform is None
            and not plan.spec.monotone
        }

    def run(self) -> Stage:
        solver, start = self.solver, self._start()
        if not solver.source.test_weight or not self.mains:
            return start
        stage = self._fitted(start)
        tempering = self._tempering()
        if tempering and solver.advantage(stage, start) < self._options.clear_gain:
            # A few far targets spoil every round of the path, so that no stop can help.
            self.solver = Solver(
                solver.source.tempered(tempering), solver.options, solver.intercept
            )
            effects, self.solver = self._fitted(self._start()).effects, solver
            stage = replace(solver.measured(effects), before=stage.before[:1])
        perfect, stage = self._is_perfect(stage, start), self._averaged(stage)
        stage = self._levelled(stage if perfect else self._calmed(stage))
        return self._one_hot.apart(stage, solver.intercept)

    def _calmed(self, stage: Stage) -> Stage:
        """Boosted curves jitter, and so does a mean in which one fold took noise for roughness."""
        solver = self.solver
        curves = [
            plan
            for plan in self.mains
            if plan.kind == "spline"
            and plan in stage.effects
            and solver.folds_with(stage, plan)[-1]
        ]
        options = self._options.finishing
        return self._if_sound(stage, solver.calmed(stage, curves, options)) if curves else stage

    def _if_sound(self, stage: Stage, effects: Effects) -> Stage:
        """No held-out row can judge a change to the model alone, so its own rows must."""
        changed = self.solver.measured(effects, stage)
        sound = changed.train_risk - stage.train_risk < self._optimism(stage) / 2
        return changed if sound else stage

    def _averaged(self, stage: Stage) -> Stage:
        """The model's terms as their means over all folds, which vary less than any one.

        Folds that are no partition of the rows may be far smaller than the model, and do not count.
        """
        solver, sample = self.solver, self.solver.sample
        if len(sample.tested[0]) < sample.rows:
            return stage
        effects = dict(stage.effects)
        for plan, own in stage.effects.items():
            if plan not in self.fixed and solver.folds_with(stage, plan)[-1]:
                mean = own.reshape(len(own), solver.folds, -1).mean(axis=1)
                effects[plan] = np.hstack([own[:, : -sample.scores], mean])
        # Large effects that cancel in a fold no longer do once some are left out.
        return self._if_sound(stage, effects)

    def _tempering(self) -> Tempering | None:
        options, loss, sample = self._options, self.solver.loss, self.solver.sample
        if loss.target_kind != "number" or loss.estimates not in ("mean", "expectile"):
            return None
        y = sample.observed.y[: sample.rows, 0]
        sizes = np.abs(y - (centre := np.median(y)))
        rank = max(len(y) - max(options.far_rank, int(options.far_share * len(y))), 0)
        reach = options.far_ratio * np.partition(sizes, rank)[rank]
        return Tempering(float(centre), reach) if 0 < reach < sizes.max() else None

    def _boosted(self, start: Stage) -> Stage:
        few = self.solver.source.rows < self._options.few_rows
        options = self._options.on_few_rows if few else self._options.boosting
        return self.solver.boost(start, self._fitted_mains, options)

    def _or_ridge(self, start: Stage, curves: Stage) -> Stage:
        solver, options, data = self.solver, self._options.ridge, self._axes.data
        names = [
            plan.features[0]
            for plan in self._automatic
            if data.features[plan.features[0]].kind == "number" and plan.size > 2
        ]
        lines = with_ridge(solver, data, names, start, options)
        stake = min(abs(curves.test_risk), start.test_risk - curves.test_risk)
        if lines is None or not lines.test_risk < curves.test_risk + options.most_lag * stake:
            return curves
        both = self._boosted(lines)
        clear = solver.advantage(both, curves) > options.least_gain
        return self._finished(both) if clear else curves

    def _with_interactions(self, stage: Stage, finishing: bool) -> Stage:
        solver, options, one_hot = self.solver, self._options.interacting, self._one_hot
        stated = (plan.features for plan in self.mains if len(plan.features) > 1)
        excluded = [*self._statements.excluded, *stated]
        screen = Screen(solver, self._axes, self._interacting(), excluded, one_hot.factors, options)
        search = Search(solver, screen, self._fitted_mains, options)
        start = one_hot.with_drops(stage)
        if len(screen.mains) < 2 or (joint := search.run(start, self._statements)) is start:
            return stage
        joint = purified(solver, screen, joint, search.interactions(joint))
        named = isinstance(self._statements.interactions, Sequence)
        joint = one_hot.joined(joint if named else search.supported(joint))
        return replace(
            self._finished(joint, again=True) if finishing else joint, before=[*stage.before, stage]
        )

    def _is_perfect(self, stage: Stage, start: Stage) -> bool:
        """On separated classes no likelihood has a maximum, and an exact fit has no noise."""
        options = self._options
        separated = stage.train_risk < options.boosting.separated_risk
        exact = 0 <= stage.test_risk <= options.exact_share * start.test_risk
        return exact or (separated and self.solver.loss.target_kind == "classes")

    def _fitted(self, start: Stage) -> Stage:
        solver, boosted = self.solver, self._boosted(start)
        if self._is_perfect(boosted, start):
            return boosted
        if solver.loss.has_dispersion:  # the rounds past the best one have moved it
            solver.source.sums([], boosted.effects).adapt(
                np.empty((0, solver.sample.columns)), 0, True
            )
            boosted = solver.measured(boosted.effects, boosted)
        finished = self._finished(boosted)
        # A finish that held-out rows have refused once is not tried again.
        return self._with_interactions(self._or_ridge(start, finished), finished is not boosted)

    def _levelled(self, stage: Stage) -> Stage:
        solver = self.solver
        sample = solver.sample
        if solver.loss.estimates != "quantile":
            stage = self._settled(stage, solver.dispersion(stage))
            if solver.loss.exposure_as is None or solver.loss.target_kind != "number":
                return stage
            # Counts and amounts must add up to their total, which only Poisson's optimum does.
            observed_total, total = solver.source.totals(stage.effects)
            return self._shifted(stage, np.log([observed_total / total]))
        # The smoothed loss draws a quantile towards the median, and so does fitting the training
        # rows. Folds far smaller than the model do not err as it does.
        rows, observed = sample.tested
        if len(rows) < sample.rows or len(stage.effects) == 1 + len(self.fixed):
            return self._shifted(
                stage,
                solver.loss.best_shift(
                    sample.observed, sample.all_scores(stage.effects)[:, -1].copy()
                ),
            )
        return self._shifted(
            stage, solver.loss.best_shift(observed, sample.held_out_scores(stage.effects)[rows])
        )

    def _shifted(self, stage: Stage, shift: Floats) -> Stage:
        intercept = self.solver.intercept
        level = stage.effects[intercept] + np.tile(shift, self.solver.folds)
        return self.solver.measured({**stage.effects, intercept: level}, stage)
