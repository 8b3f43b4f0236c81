"""Adding the interactions that held-out rows support, and no others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cwboost.base.typing import Floats
from cwboost.fitting.tuning.options import Interacting, Products
from cwboost.fitting.tuning.screening import Marks, Screen, highest_of_noise, top
from cwboost.fitting.tuning.stages import Solver, Stage
from cwboost.fitting.tuning.statements import Group, Statements
from cwboost.learners.base import Plan

#: By term, the folds in which it is offered.
Offered = dict[Plan, Floats]


class Search:
    def __init__(
        self, solver: Solver, screen: Screen, mains: Sequence[Plan], options: Interacting
    ) -> None:
        self._solver, self._screen, self._mains, self._options = solver, screen, mains, options
        self._additive_risk = 0.0

    def interactions(self, stage: Stage) -> list[Plan]:
        """Its automatic interactions."""
        return [
            plan for plan in stage.effects if plan.kind == "interaction" and plan not in self._mains
        ]

    def _offered(self, stage: Stage, groups: Sequence[Group], marked: Marks) -> Offered:
        used = np.flatnonzero(marked.any(axis=1))
        plans = self._screen.plans([groups[j] for j in used.tolist()], stage)
        return dict(zip(plans, marked[used].astype(float), strict=True))

    def _boost(self, stage: Stage, offered: Offered, give_back: float = 0) -> Stage:
        """Boost these with what is there. Main effects that overfit have also taken what belongs
        to interactions, so they give some back, and interactions have the first claim on it."""
        for plan in self.interactions(stage):
            offered[plan] = np.maximum(offered.get(plan, 0), self._solver.folds_with(stage, plan))
        joined = {name for plan in offered for name in plan.features}
        automatic = set(self._screen.mains.values())
        mains = [
            p
            for p in self._mains
            if p not in automatic or p in stage.effects or p.features[0] in joined
        ]
        effects, priorities = dict(stage.effects), dict(offered)
        for plan in mains if give_back else ():
            if plan in effects and plan in automatic and plan.spec.droppable:
                own = effects[plan]
                effects[plan] = own - give_back * self._options.give_back * (
                    own - plan.inputs[0].axis.shape.mean @ own
                )
                priorities[plan] = np.full(self._solver.folds, 1 - 0.9 * give_back)
        start = replace(stage, effects=effects)
        return self._solver.boost(
            start, [*mains, *offered], self._options.boosting, priorities, 1 + 9 * give_back**2
        )

    def _keeping(self, stage: Stage, plans: Sequence[Plan], kept: Marks) -> Stage:
        effects = dict(stage.effects)
        for plan, folds in zip(plans, kept, strict=True):
            if folds.any():
                effects[plan] = effects[plan] * np.repeat(folds, self._solver.sample.scores)
            else:
                del effects[plan]
        return self._solver.measured(effects, stage)

    def _differs(self, better: Stage, worse: Stage, errors: float) -> bool:
        """Whether held-out rows prefer one by so many standard errors, and enough to matter."""
        gained = self._additive_risk - better.test_risk
        matters = worse.test_risk - better.test_risk > self._options.least_share * gained
        return matters and self._solver.advantage(better, worse) > errors

    def _pruned(self, stage: Stage) -> Stage:
        """Each fold's strongest interactions, as few as held-out rows cannot tell from all."""
        plans = self.interactions(stage)
        if not plans:
            return stage
        drops = np.array(
            [np.where(self._solver.folds_with(stage, p), stage.drops[p], -np.inf) for p in plans]
        )
        count = int(np.isfinite(drops).sum(axis=0).max())
        best = kept = stage
        while count > 1:
            count = min(count - 1, int(self._options.pruning_step * count))
            trial = self._keeping(stage, plans, top(drops, count))
            if self._differs(best, trial, self._options.pruning):
                break
            best, kept = min(best, trial, key=lambda one: one.test_risk), trial
        return kept

    def _better(self, stage: Stage, trial: Stage) -> Stage:
        return trial if self._differs(trial, stage, self._options.least_gain) else stage

    def _most(self, products: Products) -> int:
        return min(int(self._solver.source.rows / products.rows_for_each) + 1, products.most)

    def _overfit(self, stage: Stage) -> float:
        """From 0 to 1, by the share of the drop in training risk that new rows do not see."""
        source, first = self._solver.source, stage.before[0]
        trained = (first.train_risk - stage.train_risk) / source.rows
        tested = (first.test_risk - stage.test_risk) / source.test_weight
        # In time order the gap is drift, which no sharing of steps would mend.
        in_order = len(self._solver.sample.tested[0]) < self._solver.sample.rows
        return (
            min(1, (1 - tested / trained) / self._options.full_overfit)
            if trained > max(tested, 0) and not in_order
            else 0
        )

    def _with_pairs(self, stage: Stage, most: int | None) -> Stage:
        options, screen = self._options, self._screen
        groups, scores, priors = screen.pairs(stage)
        noise = highest_of_noise(len(groups))
        standing_out = scores > noise - options.leniency
        if not groups or (most is None and not standing_out.any(axis=0).mean() > 0.5):
            return stage
        if most is None and np.median((scores > noise).sum(axis=0)) <= options.few:
            # Weak pairs show only once strong ones are in, and most tables have no others.
            first = self._boost(
                stage, self._offered(stage, groups, standing_out & top(scores, options.few))
            )
            first = self._better(stage, self._pruned(first))
            if first is not stage:
                stage = first
                groups, scores, priors = screen.pairs(stage)
                if not (scores > noise - options.leniency).any(axis=0).mean() > 0.5:
                    return stage
        # Pairs that stand out come first. Of the rest, those of strong features are likelier.
        marked = top(
            np.where(scores > noise, scores, scores + priors), most or self._most(options.pairs)
        )
        trial = self._boost(stage, self._offered(stage, groups, marked), self._overfit(stage))
        return self._better(stage, self._pruned(trial))

    def _with_triples(self, stage: Stage) -> Stage:
        products = self._options.triples
        strengths = {
            frozenset(p.features): stage.drops[p] * self._solver.folds_with(stage, p)
            for p in self.interactions(stage)
        }
        if len(strengths) < 2 or self._solver.source.rows < products.least_rows:
            return stage
        groups, scores = self._screen.triples(stage, strengths)
        if not groups:
            return stage
        trial = self._boost(stage, self._offered(stage, groups, top(scores, self._most(products))))
        return self._better(stage, self._pruned(trial))

    def run(self, stage: Stage, statements: Statements) -> Stage:
        wanted, self._additive_risk = statements.interactions, stage.test_risk
        if isinstance(wanted, Sequence):
            groups = [group for group in wanted if self._screen.mains.keys() >= set(group)]
            offered = self._offered(stage, groups, np.ones((len(groups), self._solver.folds), bool))
            trial = self._boost(stage, offered) if groups else stage
            return trial if trial.test_risk < stage.test_risk else stage
        if wanted == 0 or statements.max_order < 2:
            return stage
        stage = self._with_pairs(stage, wanted)
        return self._with_triples(stage) if wanted is None and statements.max_order > 2 else stage
