"""Adding the interactions that held-out rows support, and no others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cwboost.base.typing import Floats
from cwboost.fitting.tuning.options import Interacting, Products
from cwboost.fitting.tuning.screening import Marks, Screen, Screened, highest_of_noise, top
from cwboost.fitting.tuning.stages import Solver, Stage
from cwboost.fitting.tuning.statements import Group, Statements
from cwboost.learners.base import Plan

#: By term, the folds in which it is offered.
Offered = dict[Plan, Floats]


def _count_above(scores: Floats, level: Floats | float) -> float:
    """In a typical fold."""
    return float(np.quantile((scores > level).sum(axis=0), 0.5, method="lower"))


def _standing_out(scores: Floats, margin: float = 0) -> float:
    """How many scores lie this far above the highest that noise would give."""
    return _count_above(scores, highest_of_noise(len(scores)) + margin)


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

    def _offered(
        self, stage: Stage, groups: Sequence[Group], marked: Marks, division: int = 0
    ) -> Offered:
        used = np.flatnonzero(marked.any(axis=1))
        plans = self._screen.plans([groups[j] for j in used.tolist()], stage, division)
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

    def _drops(self, stage: Stage, plans: Sequence[Plan]) -> Floats:
        """Plans × folds, and −∞ in a fold that lacks the term."""
        folds_with = self._solver.folds_with
        return np.array([np.where(folds_with(stage, p), stage.drops[p], -np.inf) for p in plans])

    def _pruned(self, stage: Stage) -> Stage:
        """Each fold's strongest interactions, as few as held-out rows cannot tell from all."""
        plans = self.interactions(stage)
        if not plans:
            return stage
        drops = self._drops(stage, plans)
        count = int(np.isfinite(drops).sum(axis=0).max())
        best = kept = stage
        while count > 1:
            count = min(count - 1, int(self._options.pruning_step * count))
            trial = self._keeping(stage, plans, top(drops, count))
            if self._differs(best, trial, self._options.pruning):
                break
            best, kept = min(best, trial, key=lambda one: one.test_risk), trial
        return kept

    def supported(self, pure: Stage) -> Stage:
        """Without the interactions that held-out rows would not miss.

        Until it is pure, a false one can survive pruning by what it holds of a main effect.
        """
        solver, plans = self._solver, self.interactions(pure)
        weak = solver.held_out_gains(pure, plans) < 0
        if not weak.any():
            return pure
        trial = self._keeping(pure, plans, np.tile(~weak[:, None], solver.folds))
        return pure if self._differs(pure, trial, self._options.pruning) else trial

    def _better(self, stage: Stage, trial: Stage) -> Stage:
        gain = (stage.test_risk - trial.test_risk) / self._solver.dispersion(stage)
        beyond_luck = gain > self._options.least_likelihood
        clear = beyond_luck and self._differs(trial, stage, self._options.least_gain)
        return trial if clear else stage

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

    def _present(self, stage: Stage, pairs: Screened) -> Marks:
        present = {frozenset(plan.features) for plan in self.interactions(stage)}
        return np.array([frozenset(group) in present for group in pairs.groups], bool)[:, None]

    def _with_few_pairs(self, stage: Stage, pairs: Screened) -> Stage:
        options, scores = self._options, pairs.scores
        noise = highest_of_noise(len(scores))
        if _count_above(scores, np.maximum(noise, options.echo * scores.max(axis=0))) > options.few:
            return stage
        marked = (scores > noise - options.leniency) & top(scores, options.few)
        offered = self._offered(stage, pairs.groups, marked, self._options.grids.fine_division)
        return self._better(stage, self._pruned(self._boost(stage, offered)))

    def _with_many_pairs(self, stage: Stage, pairs: Screened, most: int) -> Stage:
        """Pairs that stand out come first. Of the rest, those of strong features are likelier."""
        scores, fine = pairs.scores, self._present(stage, pairs)
        standing_out = scores > highest_of_noise(len(scores))
        marked = top(np.where(standing_out, scores, scores + pairs.priors), most)
        offered = self._offered(stage, pairs.groups, marked & ~fine)
        offered |= self._offered(
            stage, pairs.groups, marked & fine, self._options.grids.fine_division
        )
        return self._better(stage, self._pruned(self._boost(stage, offered, self._overfit(stage))))

    def _finer(self, stage: Stage) -> Offered:
        """Each fold's strongest pairs on a finer grid, unless they have it already."""
        pairs, grids = self.interactions(stage), self._options.grids
        if not pairs:
            return {}
        groups, drops = [plan.features for plan in pairs], self._drops(stage, pairs)
        coarse = np.array([self._screen.is_coarse(plan) for plan in pairs])[:, None]
        marked = top(drops, grids.most_fine) & coarse
        finest = top(drops[:, -1:], grids.most_finest)
        offered = self._offered(stage, groups, marked & ~finest, grids.fine_division)
        offered |= self._offered(stage, groups, marked & finest, grids.finest_division)
        return {plan: folds for plan, folds in offered.items() if plan not in stage.effects}

    def _triples(self, stage: Stage, on_evidence: bool) -> Offered:
        products = self._options.triples
        strengths = {
            frozenset(p.features): stage.drops[p] * self._solver.folds_with(stage, p)
            for p in self.interactions(stage)
        }
        if len(strengths) < 2 or self._solver.source.rows < products.least_rows:
            return {}
        groups, scores = self._screen.triples(stage, strengths)
        if not groups or (on_evidence and not _standing_out(scores, self._options.clearly)):
            return {}
        return self._offered(stage, groups, top(scores, self._most(products)))

    def _with_detail(self, stage: Stage, triples: Offered) -> Stage:
        offered = self._finer(stage) | triples
        return self._better(stage, self._pruned(self._boost(stage, offered))) if offered else stage

    def _with_stated(self, stage: Stage, wanted: Sequence[Group]) -> Stage:
        groups = [group for group in wanted if self._screen.mains.keys() >= set(group)]
        everywhere = np.ones((len(groups), self._solver.folds), bool)
        offered = self._offered(stage, groups, everywhere, self._options.grids.fine_division)
        trial = self._boost(stage, offered) if groups else stage
        return trial if trial.test_risk < stage.test_risk else stage

    def run(self, stage: Stage, statements: Statements) -> Stage:
        wanted, self._additive_risk = statements.interactions, stage.test_risk
        if isinstance(wanted, Sequence):
            return self._with_stated(stage, wanted)
        if wanted == 0 or statements.max_order < 2:
            return stage
        options, pairs = self._options, self._screen.pairs(stage)
        if wanted and pairs.groups:
            return self._with_detail(self._with_many_pairs(stage, pairs, wanted), {})
        if not _standing_out(pairs.scores, -options.leniency):
            return stage
        crowded = _standing_out(pairs.scores) > options.crowd
        # Weak pairs show only once strong ones are in, and most tables have no others.
        few = many = self._with_few_pairs(stage, pairs)
        if few is not stage:
            pairs = self._screen.pairs(few)
        small = self._solver.source.rows < options.few_rows
        margin = -options.leniency if small else options.clearly
        new = np.where(self._present(few, pairs), -np.inf, pairs.scores)
        if crowded or _standing_out(new, margin):
            many = self._with_many_pairs(few, pairs, self._most(options.pairs))
        elif _standing_out(pairs.scores, margin):  # only what the first pairs have left
            few = many = self._boost(few, {})
        # Where many pairs matter, so do triples that are too rough for a score test to see.
        triples = self._triples(many, many is few) if statements.max_order > 2 else {}
        return self._with_detail(many, triples)
