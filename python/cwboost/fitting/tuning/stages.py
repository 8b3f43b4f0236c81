"""The steps that a self-tuning fit is made of, each from one set of effects to the next."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cwboost import _core
from cwboost.base.runtime import check_cancelled
from cwboost.base.typing import Floats
from cwboost.data.training import constant_design
from cwboost.fitting.tuning.options import Boosting, Finishing, Options
from cwboost.fitting.tuning.sources import Effects, Sample, Source, stacked
from cwboost.learners.base import Plan
from cwboost.losses.links import IdentityLink, SortedLink

#: By term, how much it counts in each fold. Terms left out count in full.
Priorities = Mapping[Plan, Floats]


@dataclass(frozen=True, eq=False)
class Stage:
    """All folds' effects, the model's summed training risk, and the folds' summed held-out risk."""

    effects: Effects
    train_risk: float
    test_risk: float
    #: By term and fold, the fall in training risk that boosting has credited it with.
    drops: Mapping[Plan, Floats] = field(default_factory=dict)
    #: Earlier stages worth keeping in a history, of which only the model's columns are needed.
    before: Sequence[Stage] = ()


def _dispersion(descent: Floats, curvature: Floats) -> float:
    squares = np.square(descent).sum()
    with np.errstate(over="ignore"):  # a loss smoothed over no width is infinitely curved
        return max(float(squares / max(curvature.sum(), 1e-300)), 1e-300)


def _smoothing(options: Finishing, for_bands: bool = False) -> _core.SmoothingOptions:
    return _core.SmoothingOptions(
        options.bend_cost,
        options.roughness_cost,
        options.break_cost,
        options.most_breaks,
        options.least_rows,
        for_bands,
    )


class Solver:
    """Runs the engine on a source."""

    def __init__(self, source: Source, options: Options, intercept: Plan | None = None) -> None:
        self.source, self.options = source, options
        self.sample = sample = source.sample
        self.loss, self.threads = sample.outcome.loss, sample.threads
        self.folds = sample.columns // sample.scores
        self.intercept = intercept or Plan(
            "intercept", design=constant_design(len(sample.observed.y)), mandatory=True
        )
        #: Rounds so far, by which a smoothed loss narrows.
        self._rounds = 0
        self._held_out: dict[Stage, tuple[Floats, Floats, Floats]] = {}

    @property
    def judge(self) -> Sample:
        """The rows that screen terms and compare stages, with the loss as it stands."""
        return self.judge_of(self.options.judging_rows)

    def judge_of(self, count: int) -> Sample:
        judge = self.sample.subset(count)
        judge.engine.set_states(self.sample.engine.states())
        return judge

    def problem(
        self,
        effects: Effects,
        plans: Sequence[Plan],
        priorities: Priorities | None = None,
        source: Source | None = None,
    ) -> _core.FoldProblem:
        """`plans` are free to move, from their effects or from zero; other effects stay."""
        columns, free = self.sample.columns, set(plans)
        fixed = {plan: own for plan, own in effects.items() if plan not in free}
        rows = (source or self.source).sums(plans, fixed)
        sketch = self.sample.subset(self.options.sketch_rows)
        if source is None and sketch is not self.source:
            # With a constant curvature, any scores will do.
            sketch.sums(plans, {} if self.loss.constant_curvature else fixed)
        start = {p: effects[p] if p in effects else np.zeros((columns, p.size)).T for p in plans}
        everywhere = np.ones(self.folds)
        return _core.FoldProblem(
            rows,
            sketch.engine,
            sketch.rows == self.source.rows,
            self.loss.constant_curvature,
            [plan.engine_term() for plan in plans],
            np.array([(priorities or {}).get(plan, everywhere) for plan in plans]),
            stacked(start, columns),
        )

    @staticmethod
    def _moved(effects: Effects, plans: Sequence[Plan], coefficients: Floats) -> Effects:
        """Terms that are zero in every fold are left out."""
        starts = np.cumsum([0, *(plan.size for plan in plans)]).tolist()
        used = np.logical_or.reduceat(coefficients.any(axis=1), starts[:-1])
        result = dict(effects)
        for j, plan in enumerate(plans):
            if used[j] or j == 0:
                result[plan] = coefficients[starts[j] : starts[j + 1]].copy("F")
            else:
                result.pop(plan, None)
        return result

    def folds_with(self, stage: Stage, plan: Plan) -> Floats:
        """By fold, 1 if it has the term and else 0."""
        used = stage.effects[plan].any(axis=0).reshape(self.folds, -1)
        return np.asarray(used.any(axis=1), float)

    def measured(self, effects: Effects, like: Stage | None = None) -> Stage:
        """The stage of these effects, with the drops and the history of another."""
        problem = self.source.sums(
            [self.intercept], {p: c for p, c in effects.items() if p is not self.intercept}
        )
        _, _, train, test = problem.slopes(effects[self.intercept], [], self.threads)
        return replace(
            like or Stage({}, 0, 0), effects=effects, train_risk=train[-1], test_risk=test.sum()
        )

    def boost(
        self,
        start: Stage,
        plans: Sequence[Plan],
        options: Boosting,
        priorities: Priorities | None = None,
        caution: float = 1,
    ) -> Stage:
        """`caution` multiplies the sharing of steps."""
        plans, clear = [self.intercept, *plans], options.clear_merit * self.dispersion(start)
        result = _core.run_rounds(
            self.problem(start.effects, plans, priorities),
            _core.RoundOptions(
                self._rounds,
                caution * min(options.most_sharing, options.sharing_rows / self.source.rows),
                options.decay,
                clear,
                options.parsimony,
                options.most_active,
                options.most_rounds,
                options.patience,
                options.least_progress,
                options.separated_risk if self.loss.target_kind == "classes" else -np.inf,
            ),
            self.threads,
            check_cancelled,
        )
        rounds, before = result.rounds, list(start.before)
        if not self._rounds:
            points = np.linspace(0, len(rounds) - 1, self.options.checkpoints + 1)[:-1]
            before = [
                Stage(
                    self._moved(start.effects, plans, one.coefficients),
                    one.train_risk,
                    one.test_risk,
                )
                for one in (rounds[j] for j in np.unique(points.round().astype(int)))
            ]
        self._rounds += len(rounds)
        drops = dict(start.drops)
        for plan, own in zip(plans, result.drops, strict=True):
            drops[plan] = drops.get(plan, 0) + own
        effects = self._moved(start.effects, plans, result.coefficients)
        return Stage(effects, rounds[-1].train_risk, rounds[-1].test_risk, drops, before)

    def refit(
        self,
        start: Stage,
        plans: Sequence[Plan],
        options: Finishing,
        dispersion: float,
        priorities: Priorities | None = None,
        for_bands: bool = False,
    ) -> tuple[Stage, list[Floats]]:
        """Fit `plans` by penalised likelihood.

        With `for_bands`, nothing is shrunk away, and the list has the model's (G + S)⁻¹ for the
        intercept and each plan, for each score in turn.
        """
        plans = [self.intercept, *plans]
        result = _core.penalised_refit(
            self.problem(start.effects, plans, priorities),
            _core.RefitOptions(
                _smoothing(options, for_bands),
                dispersion,
                self.source.rows,
                options.least_evidence,
                options.tunings,
                options.steps_between,
                options.most_steps,
                options.most_active,
                options.tolerance,
                for_bands,
            ),
            self.threads,
            check_cancelled,
        )
        effects = self._moved(start.effects, plans, result.coefficients)
        stage = replace(
            start, effects=effects, train_risk=result.train_risk, test_risk=result.test_risk
        )
        return stage, result.inverses

    def calmed(self, stage: Stage, plans: Sequence[Plan], options: Finishing) -> Effects:
        """The effects, with the model's curves of `plans` rid of their jitter."""
        calming = _core.CalmingOptions(
            _smoothing(options),
            self.dispersion(stage),
            self.source.rows,
            min(options.faint, options.all_faint / len(plans)),
            options.most_calming,
            np.inf if isinstance(self.loss.link, IdentityLink | SortedLink) else options.most_shift,
        )
        plans = [self.intercept, *plans]
        coefficients = _core.calmed(self.problem(stage.effects, plans), calming, self.threads)
        return self._moved(stage.effects, plans, coefficients)

    def score_tests(self, stage: Stage, plans: Sequence[Plan]) -> Floats:
        """Plans × folds: what each could add in a fold's training rows, as a normal score."""
        judge = self.judge
        descent, curvature = judge.sums([], stage.effects).derivatives(
            stacked({}, judge.columns), self.folds - 1
        )
        dispersion = _dispersion(descent, curvature)
        return _core.score_tests(
            self.problem(stage.effects, plans, source=judge), dispersion, self.threads
        )

    def held_out(self, stage: Stage) -> tuple[Floats, Floats, Floats]:
        """The scores, negative gradients and curvatures of the judging rows that are held out."""
        if stage not in self._held_out:
            judge = self.judge
            rows, observed = judge.tested
            scores = judge.held_out_scores(stage.effects)[rows]
            state = judge.engine.states()[0, -1]
            self._held_out[stage] = (
                scores,
                *judge.loss.evaluate(observed.engine(), scores, state)[1:],
            )
        return self._held_out[stage]

    def dispersion(self, stage: Stage) -> float:
        """The gradient's variance over the curvature, on held-out rows, which no fit can shrink."""
        _, descent, curvature = self.held_out(stage)
        return _dispersion(descent, curvature)

    def held_out_gains(self, stage: Stage, plans: Sequence[Plan]) -> Floats:
        """About how far the held-out risk would rise without each of these terms alone."""
        judge, (_, descent, curvature) = self.judge, self.held_out(stage)
        rows, folds = judge.tested[0], judge.holders
        gains = np.zeros(len(plans))
        for j, plan in enumerate(plans):
            values = judge.design(plan).times(stage.effects[plan][:, : -judge.scores])
            values = values.reshape(len(values), -1, judge.scores)[rows, folds]
            gains[j] = np.vdot(values, descent + curvature * values / 2)
        return gains

    def advantage(self, stage: Stage, rival: Stage) -> float:
        """By how many standard errors held-out rows prefer `stage`."""
        (scores, descent, _), (other_scores, other_descent, _) = map(self.held_out, (stage, rival))
        on_the_way = (descent + other_descent) / 2
        if not self.loss.constant_curvature:
            # A gradient that keeps its sign dies away about exponentially.
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                decayed = (descent - other_descent) / np.log(descent / other_descent).clip(-50, 50)
            far_apart = np.abs(descent - other_descent) > np.abs(on_the_way)
            on_the_way = np.where(far_apart & np.isfinite(decayed), decayed, on_the_way)
        by_row = np.einsum("ik,ik->i", scores - other_scores, on_the_way)
        judge, (rows, observed) = self.judge, self.judge.tested
        by_unit = by_row - by_row.mean() if len(rows) else by_row
        sampled, of_rows = judge.rows / self.source.rows, by_unit @ by_unit
        if judge.groups is not None:
            by_unit = np.bincount(judge.groups[rows], by_unit).astype(float)
        # The rows that were not sampled would average out their own noise, but not their groups'.
        of_units = by_unit @ by_unit
        error = np.sqrt(max(of_units - (1 - sampled) * of_rows, sampled * of_units))
        share = observed.all_weights.sum() / self.source.test_weight
        gain = (rival.test_risk - stage.test_risk) * share
        return float(gain / error if error > 0 else gain and np.sign(gain) * np.inf)
