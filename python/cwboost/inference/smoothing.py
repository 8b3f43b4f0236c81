"""Each term's penalty, tuned by the engine, and a small basis in which that penalty is diagonal."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy import linalg, special

from cwboost import _core
from cwboost.base.checks import listed
from cwboost.base.typing import Floats, Integers
from cwboost.data.folds import Folds
from cwboost.data.training import NONE, levels_shape
from cwboost.fitting.tuning import options
from cwboost.fitting.tuning.sources import Sample
from cwboost.fitting.tuning.stages import Solver, Stage
from cwboost.inference.likelihood import Slopes
from cwboost.inference.study import MOST_COEFFICIENTS, Study, design_of
from cwboost.learners.base import Plan

#: Penalties are tuned again until the risk moves by less than this many dispersions a term.
SETTLED, MOST_TUNINGS = 0.25, 8
#: A direction that keeps this share of its least-squares fit is not penalised.
UNSHRUNK = 1 - 1e-5
PRIOR_CONFIDENCE = 0.975


@dataclass(frozen=True, eq=False)
class Block:
    """One term and score, in directions T for which T'GT = `shares` and T'ST = 1 − `shares`."""

    plan: Plan
    score: int
    basis: Floats
    #: How much of its least-squares fit each direction keeps. They add up to the term's edf.
    shares: Floats
    #: The coefficients of the directions, from fitting each term in turn.
    values: Floats

    def only(self, chosen: np.typing.NDArray[np.bool_]) -> Block:
        return Block(
            self.plan, self.score, self.basis[:, chosen], self.shares[chosen], self.values[chosen]
        )

    def loosened(self) -> Block:
        """With the prior's variance at its upper confidence limit. A few levels say little about
        it, and an interval must hold for each level, not only on average."""
        count = max(len(self.shares), 1)
        factor = count / special.chdtri(count, PRIOR_CONFIDENCE)
        gain = factor / (1 + (factor - 1) * self.shares)
        root, shares = np.sqrt(gain), (self.shares * gain).clip(max=1)
        return replace(self, basis=self.basis * root, shares=shares, values=self.values * root)


@dataclass(frozen=True, eq=False)
class Smoothing:
    blocks: list[Block]
    #: The ridge on the groups' effects and their values, if they have any.
    group_ridge: float
    group_effects: Floats


def tuned_ridge(sums: Floats, masses: Floats, dispersion: float) -> float:
    """The λ of highest marginal likelihood for group effects, given their sums of residuals."""
    ridges = masses.mean() * np.geomspace(1e-4, 1e3, 71)
    # The last term is the prior that keeps a variance from collapsing to zero.
    merits = [
        (sums**2 / (masses + ridge)).sum() / dispersion
        - np.log1p(masses / ridge).sum()
        - np.log(ridge)
        for ridge in ridges
    ]
    return float(ridges[np.argmax(merits)])


def _group_plan(groups: Integers) -> Plan:
    axis = _core.Axis(levels_shape(int(groups.max()) + 1))
    margin = _core.Margin(axis, groups.astype(np.uint32), NONE, [])
    return Plan("category", design=_core.Design(margin))


def _orthogonal_to(inverse: Floats, constraints: Floats) -> Floats:
    """The posterior covariance given that constraints'β = 0."""
    constraints = constraints / np.maximum(np.linalg.norm(constraints, axis=0), 1e-300)
    spread = inverse @ constraints
    return np.asarray(
        inverse - spread @ linalg.pinvh(constraints.T @ spread, rtol=1e-11) @ spread.T
    )


def _lower_orders(plan: Plan) -> Floats:
    """The coefficients of a product's functions that are constant along one of its sides."""
    sizes = [part.axis.size for part in plan.inputs]
    return np.hstack(
        [
            reduce(np.kron, [np.ones((n, 1)) if j == k else np.eye(n) for j, n in enumerate(sizes)])
            for k in range(len(sizes))
        ]
    )


def _block(
    plan: Plan, score: int, gram: _core.Banded, inverse: Floats, sums: Floats, constraints: Floats
) -> Block:
    """`sums` are those of the term's partial residuals."""
    size = np.abs(inverse).max()
    inverse = (inverse + inverse.T) / 2
    if constraints.size:
        inverse = _orthogonal_to(inverse, constraints)
    factor, pivots, rank, _ = linalg.lapack.dpstrf(inverse, tol=1e-12 * size, lower=1)
    rank *= inverse.diagonal().max() > 1e-12 * size
    root = np.tril(factor)[np.argsort(pivots), :rank]
    if not rank:
        return Block(plan, score, root, NONE, NONE)
    shares, turn = np.linalg.eigh(root.T @ gram.times(root))
    basis = root @ turn
    return Block(plan, score, basis, np.where(shares > UNSHRUNK, 1, shares.clip(0)), sums @ basis)


class _Tuning:
    """Fits the main terms, then the groups, then the interactions, each given the others."""

    def __init__(self, study: Study, plans: Sequence[Plan]) -> None:
        self.study, self.likelihood = study, study.likelihood
        observed = self.likelihood.observed
        folds = Folds([observed.all_weights], [np.empty(0, np.int64)], True)
        self.sample = Sample(self.likelihood.outcome, observed, folds, study.threads)
        self.solver = Solver(self.sample, options.DEFAULTS)
        self.mains = [plan for plan in plans if plan not in study.pure]
        self.products = [plan for plan in plans if plan in study.pure]
        self.stage = Stage({self.solver.intercept: self.likelihood.start[None]}, 0, 0)
        self.fits: dict[tuple[Plan, int], tuple[_core.Banded, Floats]] = {}
        self.curvatures: dict[Plan, Floats] = {}
        groups = self.likelihood.groups if self.likelihood.has_group_effects else None
        self.groups = None if groups is None else _group_plan(groups)
        self.group_ridge, self.group_edf = 0.0, 0.0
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
        edf = sum(np.trace(gram.times(inverse)) for gram, inverse in self.fits.values())
        return self.slopes.dispersion(min(edf + self.group_edf, 0.9 * self.likelihood.counts.sum()))

    def _refit(self, plans: Sequence[Plan], dispersion: float) -> None:
        """With one tuning, the engine's inverses belong to the curvature at which it starts."""
        finishing = replace(options.DEFAULTS.finishing, tunings=1, tolerance=0.05)
        curvature = self.slopes.curvature
        self.stage, inverses = self.solver.refit(
            self.stage, plans, finishing, dispersion, for_bands=True
        )
        for score, own in enumerate(curvature.T):
            for j, plan in enumerate(plans, 1 + score * (len(plans) + 1)):
                constant = self.solver.loss.constant_curvature and (plan, score) in self.fits
                gram = self.fits[plan, score][0] if constant else design_of(plan).gram(own)
                self.fits[plan, score] = gram, inverses[j]
                self.curvatures[plan] = curvature
        self._measure()

    def _refit_groups(self, plan: Plan, dispersion: float) -> None:
        design, effects = design_of(plan), self.stage.effects
        masses = design.project(self.slopes.curvature[:, 0])
        before = effects[plan][:, 0] if plan in effects else np.zeros(plan.size)
        sums = design.project(self.slopes.descent[:, 0]) + masses * before
        self.group_ridge = tuned_ridge(sums, masses, dispersion)
        self.group_edf = float((masses / (masses + self.group_ridge)).sum())
        step = sums / (masses + self.group_ridge) - before
        if not self.solver.loss.constant_curvature:
            step = step.clip(-1, 1)  # Newton's steps overshoot on a log scale
        self.stage = replace(self.stage, effects={**effects, plan: (before + step)[:, None]})
        self._measure()

    def run(self) -> None:
        for _ in range(MOST_TUNINGS):
            before, dispersion = self.slopes.risk, self.dispersion
            self._refit(self.mains, dispersion)
            if self.groups is not None:
                self._refit_groups(self.groups, self.dispersion)
            if self.products:
                self._refit(self.products, self.dispersion)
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
        weights, effects = self.likelihood.observed.weights, self.stage.effects
        by_order = sorted(self.fits, key=lambda key: (len(key[0].features), key[0].size))
        for plan, score in by_order:
            gram, inverse = self.fits[plan, score]
            sums = design_of(plan).project(self.slopes.descent[:, score])
            if plan in effects:
                sums += gram.times(effects[plan][:, [score]])[:, 0]
            if plan in self.study.pure:
                constraints = design_of(plan).gram(weights).times(_lower_orders(plan))
            else:
                constraints = self._claimed(plan, score, blocks)
            block = _block(plan, score, gram, inverse, sums, constraints)
            blocks.append(
                block.loosened() if plan.kind == "category" and not plan.mandatory else block
            )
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
