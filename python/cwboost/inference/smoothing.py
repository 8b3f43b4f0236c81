"""Each term's penalty, tuned by the engine."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import log

import numpy as np

from cwboost import _core
from cwboost.base.checks import listed
from cwboost.base.typing import Floats, Integers
from cwboost.data.folds import Folds
from cwboost.data.training import NONE, levels_shape
from cwboost.fitting.tuning import options
from cwboost.fitting.tuning.sources import Sample
from cwboost.fitting.tuning.stages import Solver, Stage
from cwboost.inference.blocks import UNSHRUNK, Block, block_of, likeliest_factor, lower_orders
from cwboost.inference.likelihood import Likelihood, Slopes
from cwboost.inference.selection import probes_of
from cwboost.inference.study import MOST_COEFFICIENTS, Study, design_of
from cwboost.learners.base import Plan

#: Penalties are tuned again until the risk moves by less than this many dispersions a term.
SETTLED, MOST_TUNINGS = 0.25, 8
#: Terms are tuned together if their design effects round to the same power of this.
DESIGN_EFFECT_STEP = 1.6
#: However much the terms have fitted, this share of the variation between groups counts as left.
LEAST_UNFITTED = 0.25


@dataclass(frozen=True, eq=False)
class Smoothing:
    blocks: list[Block]
    #: The ridge on the groups' effects and their values, if they have any.
    group_ridge: float
    group_effects: Floats


def _group_plan(groups: Integers) -> Plan:
    axis = _core.Axis(levels_shape(int(groups.max()) + 1))
    margin = _core.Margin(axis, groups.astype(np.uint32), NONE, [])
    return Plan("category", design=_core.Design(margin))


def _clumping(plan: Plan, likelihood: Likelihood) -> float:
    """From 1, if the term varies freely within groups, to their size, if it is constant in them."""
    if likelihood.groups is None:
        return 1
    weights = likelihood.observed.all_weights
    if plan.kind == "category":  # a few mixtures stand for all of the levels
        x = design_of(plan).times(np.random.default_rng(0).normal(size=(plan.size, 8)))
    else:
        x = probes_of(plan)[0]
    x = (x - weights @ x / weights.sum()) * np.sqrt(weights)[:, None]
    between = sum(np.square(np.bincount(likelihood.groups, column)).sum() for column in x.T)
    return float(between / max(np.square(x).sum(), 1e-300))


def _correlation(slopes: Slopes, groups: Integers) -> float:
    """Of the gradients of two rows in one group."""

    def products(values: Floats) -> float:
        sums = [np.bincount(groups, column) for column in values.T]
        return float(np.square(sums).sum() - np.square(values).sum())

    variance = np.square(slopes.descent).sum() / max(slopes.curvature.sum(), 1e-300)
    most = variance * products(np.sqrt(slopes.curvature))
    return float(np.clip(products(slopes.descent) / most, 0, 1)) if most > 0 else 0


class _Tuning:
    """Fits the groups, the main terms, the pairs and the triples in turn, each given the others."""

    def __init__(self, study: Study, plans: Sequence[Plan]) -> None:
        self.study, self.likelihood = study, study.likelihood
        observed = self.likelihood.observed
        folds = Folds([observed.all_weights], [np.empty(0, np.int64)], True)
        self.sample = Sample(self.likelihood.outcome, observed, folds, study.threads)
        # A floor under the curvature would read as a penalty here, and shrink free terms.
        self.sample.engine.given_floors = np.zeros((2, self.sample.scores))
        self.solver = Solver(self.sample, options.DEFAULTS)
        self.mains = [plan for plan in plans if plan not in study.pure]
        products = [plan for plan in plans if plan in study.pure]
        self.orders = [[plan for plan in products if len(plan.inputs) == n] for n in (2, 3)]
        #: By interaction, B'W times its functions of lower orders.
        self.impurities = {
            plan: design_of(plan).gram(observed.weights).times(lower_orders(plan))
            for plan in products
        }
        self.stage = Stage({self.solver.intercept: self.likelihood.start[None]}, 0, 0)
        self.fits: dict[tuple[Plan, int], tuple[_core.Banded, Floats]] = {}
        self.edfs: dict[tuple[Plan, int], float] = {}
        self.curvatures: dict[Plan, Floats] = {}
        groups = self.likelihood.groups if self.likelihood.has_group_effects else None
        self.groups = None if groups is None else _group_plan(groups)
        self.group_ridge, self.group_edf = 0.0, 0.0
        #: By term, the dispersion that it was tuned to.
        self.noises: dict[Plan, float] = {}
        self.clumping = {plan: _clumping(plan, self.likelihood) for plan in plans}
        self._measure()

    def _measure(self) -> None:
        scores = self.sample.all_scores(self.stage.effects)[:, -1].astype(float)
        self.slopes: Slopes = self.likelihood.at(scores)
        if self.slopes.state is not None:
            self.sample.engine.set_states(
                np.full_like(self.sample.engine.states(), self.slopes.state)
            )

    @property
    def dispersion(self) -> float:
        edf = sum(self.edfs.values())
        return self.slopes.dispersion(min(edf + self.group_edf, 0.9 * self.likelihood.counts.sum()))

    @property
    def _unfitted(self) -> float:
        """The share of the variation between groups that the terms have left in the residuals."""
        assert self.likelihood.groups is not None
        taken = sum(edf * self.clumping[plan] for (plan, _), edf in self.edfs.items())
        return max(1 - taken / self.slopes.scores.size, LEAST_UNFITTED)

    def _refit(self, plans: Sequence[Plan], dispersion: float) -> None:
        """With one tuning, the engine's inverses belong to the curvature at which it starts."""
        finishing = replace(options.DEFAULTS.finishing, tunings=1, tolerance=0.05)
        curvature = self.slopes.curvature
        self.stage, inverses = self.solver.refit(
            self.stage, plans, finishing, dispersion, for_bands=True
        )
        # A main effect would be tuned too smooth if an interaction kept a part of it.
        effects = dict(self.stage.effects)
        for plan in (plan for plan in plans if plan in self.impurities and plan in effects):
            spread, sums = lower_orders(plan), self.impurities[plan]
            part = np.linalg.lstsq(sums.T @ spread, sums.T @ effects[plan], rcond=1e-8)[0]
            effects[plan] = np.asfortranarray(effects[plan] - spread @ part)
        self.stage = replace(self.stage, effects=effects)
        for score, own in enumerate(curvature.T):
            for j, plan in enumerate(plans, 1 + score * (len(plans) + 1)):
                constant = self.solver.loss.constant_curvature and (plan, score) in self.fits
                gram = self.fits[plan, score][0] if constant else design_of(plan).gram(own)
                self.fits[plan, score] = gram, inverses[j]
                self.edfs[plan, score] = np.trace(gram.times(inverses[j]))
                self.curvatures[plan], self.noises[plan] = curvature, dispersion
        self._measure()

    def _refit_groups(self, plan: Plan, dispersion: float) -> None:
        design, effects = design_of(plan), self.stage.effects
        masses = design.project(self.slopes.curvature[:, 0])
        before = effects[plan][:, 0] if plan in effects else np.zeros(plan.size)
        sums = design.project(self.slopes.descent[:, 0]) + masses * before
        self.group_ridge = self._unfitted / likeliest_factor(sums**2 / masses / dispersion, masses)
        self.group_edf = float((masses / (masses + self.group_ridge)).sum())
        step = sums / (masses + self.group_ridge) - before
        if not self.solver.loss.constant_curvature:
            step = step.clip(-1, 1)  # Newton's steps overshoot on a log scale
        self.stage = replace(self.stage, effects={**effects, plan: (before + step)[:, None]})
        self._measure()

    def _refit_between(self) -> set[Plan]:
        """Fit the terms that vary between groups, and return them. They are tuned to the noise of
        whole groups, or else a rough curve would give each group an effect."""
        if (groups := self.likelihood.groups) is None:
            return set()
        effects = dict(self.stage.effects)
        own = {plan: effects.pop(plan) for plan in list(effects) if plan is self.groups}
        self.stage = replace(self.stage, effects=effects)
        self._measure()
        dispersion, seen = self.slopes.dispersion(0), _correlation(self.slopes, groups)
        correlation = min(seen / self._unfitted, 1)
        batches: dict[int, list[Plan]] = {}
        for plan, clumping in self.clumping.items():
            design_effect = 1 + correlation * max(clumping - 1, 0)
            batches.setdefault(round(log(design_effect, DESIGN_EFFECT_STEP)), []).append(plan)
        batches.pop(0, None)
        for power, plans in batches.items():
            self._refit(plans, dispersion * DESIGN_EFFECT_STEP**power)
        self.stage = replace(self.stage, effects={**self.stage.effects, **own})
        self._measure()
        return {plan for plans in batches.values() for plan in plans}

    def run(self) -> None:
        for _ in range(MOST_TUNINGS):
            before, between = self.slopes.risk, self._refit_between()
            if self.groups is not None:
                self._refit_groups(self.groups, self.dispersion)
            for plans in (self.mains, *self.orders):
                if within := [plan for plan in plans if plan not in between]:
                    self._refit(within, self.dispersion)
            # On many rows, the risk moves long after the penalties have ceased to.
            enough = SETTLED * len(self.fits) + 0.002 * self.sample.rows
            if abs(before - self.slopes.risk) < enough * self.dispersion:
                return

    def _claimed(self, plan: Plan, score: int, earlier: Sequence[Block]) -> Floats:
        """B'Hf for the functions f that this term fits freely, but that belong to another: the
        constant, and the free functions of earlier terms of the same features."""
        design, curvature = design_of(plan), self.curvatures[plan][:, score]
        functions = [np.ones(design.rows)]
        for block in earlier:
            if block.score == score and set(block.plan.features) <= set(plan.features):
                functions += list(design_of(block.plan).times(block.basis[:, block.shares == 1]).T)
        inverse = self.fits[plan, score][1]
        sums = [(design.project(curvature * f), curvature @ f**2) for f in functions]
        claimed = [own for own, norm in sums if own @ inverse @ own > UNSHRUNK * norm]
        return np.reshape(claimed, (-1, plan.size)).T

    def blocks(self) -> list[Block]:
        blocks: list[Block] = []
        effects, dispersion = self.stage.effects, self.dispersion
        by_order = sorted(self.fits, key=lambda key: (len(key[0].features), key[0].size))
        for plan, score in by_order:
            gram, inverse = self.fits[plan, score]
            sums = design_of(plan).project(self.slopes.descent[:, score])
            if plan in effects:
                sums += gram.times(effects[plan][:, [score]])[:, 0]
            if plan in self.study.pure:
                constraints = self.impurities[plan]
            else:
                constraints = self._claimed(plan, score, blocks)
            block = block_of(plan, score, gram, inverse, sums, constraints)
            if plan in self.study.pure:
                block = block.retuned(self.noises[plan])
            elif plan.kind == "category" and not plan.mandatory:
                block = block.loosened()
            elif plan.kind == "spline" and not plan.mandatory:
                block = block.tightened(self.noises[plan])
            if self.likelihood.groups is not None:
                # Beside group effects, the joint fit knows the noise of groups by itself.
                ratio = max(self.noises[plan] / dispersion, 1)
                block = block.scaled(ratio) if self.groups else replace(block, design_effect=ratio)
            blocks.append(block)
        return blocks


def smooth(study: Study, plans: Sequence[Plan]) -> Smoothing:
    for plan in plans:
        if plan.size > MOST_COEFFICIENTS:
            raise ValueError(
                f"inference takes terms of up to {MOST_COEFFICIENTS:,} coefficients, but that of "
                f"{listed(plan.features)} has {plan.size:,}. Merge levels, or pass such a factor "
                "as groups and not as a feature."
            )
    tuning = _Tuning(study, plans)
    tuning.run()
    effects = NONE if tuning.groups is None else tuning.stage.effects[tuning.groups][:, 0]
    return Smoothing(tuning.blocks(), tuning.group_ridge, effects)
