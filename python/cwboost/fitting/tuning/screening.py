"""Which features interact. Each fold judges by its own training rows alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import combinations
from math import prod
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cwboost import _core
from cwboost.base.typing import Floats
from cwboost.fitting.tuning.axes import Axes, Side, transfer
from cwboost.fitting.tuning.options import Interacting, Products
from cwboost.fitting.tuning.sources import Sample
from cwboost.fitting.tuning.stages import Solver, Stage
from cwboost.fitting.tuning.statements import Group
from cwboost.learners.base import Plan
from cwboost.learners.ladder import is_levels, product_spec
from cwboost.model.terms import Input

#: Candidates × folds.
Marks = NDArray[np.bool_]


class Screened(NamedTuple):
    """Candidates, and by fold their normal scores and the log of their features' shares.

    A score is −∞ in a fold that would not have looked at the candidate.
    """

    groups: list[Group]
    scores: Floats
    priors: Floats


def highest_of_noise(count: int) -> float:
    """About the highest of so many normal scores."""
    return float(np.sqrt(2 * np.log(count + 1)))


def top(scores: Floats, count: int) -> Marks:
    """Marks the highest `count` of each column that are finite."""
    ranks = np.argsort(np.argsort(-scores, axis=0, kind="stable"), axis=0)
    return (ranks < count) & np.isfinite(scores)


class Screen:
    """Builds and scores products of the features that have these main effects."""

    def __init__(
        self,
        solver: Solver,
        axes: Axes,
        mains: Mapping[str, Plan],
        excluded: Sequence[Group],
        factors: Mapping[Plan, Plan],
        options: Interacting,
    ) -> None:
        """`factors` are those that some main effects spell out."""
        self._solver, self._axes, self.mains, self._options = solver, axes, mains, options
        self._excluded = [set(group) for group in excluded]
        self._factors = {name: factors.get(plan, plan) for name, plan in mains.items()}
        #: By feature, the share of the rows that are off its commonest value.
        self._spreads = {n: 1 - p.inputs[0].axis.shape.mean.max() for n, p in mains.items()}
        self._plans: dict[frozenset[Input], Plan] = {}
        grids, rows = options.grids, solver.source.rows
        knots = np.clip(grids.triple_share * rows ** (1 / 3), grids.least_knots, grids.most_knots)
        self._cells = int(knots) - 1
        self._made: dict[tuple[str, int], tuple[tuple[bool, bool, int], Side]] = {}

    def _products(self, order: int) -> Products:
        return self._options.pairs if order == 2 else self._options.triples

    def _sides(self, group: Group, knots: int) -> list[Side]:
        """Factors go outside, and else the longer axes, to keep the Gram matrix's band narrow."""
        for name in group:
            if (name, knots) not in self._made:
                (side,) = self._axes.sides([self.mains[name]], knots)
                axis = side.input.axis
                self._made[name, knots] = (not axis.shape.cyclic, is_levels(axis), axis.size), side
        ranked = sorted(
            (self._made[name, knots] for name in group), key=itemgetter(0), reverse=True
        )
        return [side for _, side in ranked]

    def _fits(self, group: Group, knots: int) -> bool:
        features = [self._axes.feature(name) for name in group]
        size = prod(len(f.level_names) if f.is_factor else knots for f in features)
        return size <= self._products(len(group)).most_coefficients

    def _knots(self, group: Group, division: int = 0) -> int:
        if len(group) > 2:
            return self._cells + 1
        grids = self._options.grids
        most = grids.root_share * self._solver.source.rows**0.5
        # Any finer grid must divide the coarse one.
        for own in range(division, grids.division, -grids.division):
            if (knots := own * self._cells + 1) <= most and self._fits(group, knots):
                return knots
        return grids.division * self._cells + 1

    def _often_together(self, group: Group) -> bool:
        together = self._solver.source.rows * prod(self._spreads[name] for name in group)
        return bool(together >= self._options.least_rows_together)

    def allowed(self, group: Group) -> bool:
        return (
            self._often_together(group)
            and len({self._factors[name] for name in group}) == len(group)
            and not any(banned.issubset(group) for banned in self._excluded)
            and self._fits(group, self._knots(group))
        )

    def _shape(self, side: Side, stage: Stage) -> Floats:
        """The feature's main effect on this side, or else a line; centred, and of size 1."""
        main, axis = self.mains[side.name], side.input.axis
        effect = stage.effects[main][:, -1] if main in stage.effects else np.zeros(main.size)
        effect = (
            transfer(main.inputs[0].axis, axis) @ effect
            if main.inputs[0] is not side.input
            else effect
        )
        if np.ptp(effect) == 0:
            effect = (
                np.arange(axis.size, dtype=float)
                if is_levels(axis)
                else axis.line()
                if not axis.shape.cyclic
                else effect
            )
        effect = effect - axis.shape.mean @ effect
        scaled: Floats = effect / (np.abs(effect).max() or 1)
        return scaled

    def _build(self, products: Sequence[Sequence[Side]], stage: Stage, trial: bool) -> list[Plan]:
        """A `trial` is only for a score test."""
        sample, shapes, plans = self._solver.sample, dict[Side, Floats](), []
        designs = [_core.Design(*(side.margin for side in sides)) for sides in products]
        grams = [] if trial else sample.grams_of(designs)
        for j, (sides, design) in enumerate(zip(products, designs, strict=True)):
            own, shape = self._products(len(sides)), None
            if len(sides) == 2 and sample.scores == 1:
                # Where effects multiply, this one coefficient does the work of a whole surface.
                shapes.update((s, self._shape(s, stage)) for s in sides if s not in shapes)
                shape = (shapes[sides[0]][:, None] * shapes[sides[1]]).ravel()
            dfs, usable = own.screening_dfs, design.size
            if not trial:
                # Dependent features leave corners empty, where nothing may go beyond what is seen.
                support = grams[j].band[0]
                seen = support >= min(self._options.least_support, support.max())
                shape = None if shape is None else shape.clip(shape[seen].min(), shape[seen].max())
                dfs, usable = own.dfs, max(int(seen.sum()), 2)
            spec = product_spec([side.penalty for side in sides], dfs, shape, usable)
            plans.append(Plan("interaction", tuple(s.input for s in sides), design, spec))
        return plans

    def _scores(self, groups: Sequence[Group], stage: Stage) -> Floats:
        products = [
            self._sides(group, min(self._knots(group), self._products(len(group)).screening_knots))
            for group in groups
        ]
        return self._solver.score_tests(stage, self._build(products, stage, True))

    def plans(self, groups: Sequence[Group], stage: Stage, division: int = 0) -> list[Plan]:
        """The terms to fit, on the coarse grid or a finer `division`.

        The same axes give the same term whenever it is asked for.
        """
        products = [self._sides(group, self._knots(group, division)) for group in groups]
        keys = [frozenset(side.input for side in sides) for sides in products]
        fresh = {k: sides for k, sides in zip(keys, products, strict=True) if k not in self._plans}
        self._plans.update(zip(fresh, self._build(list(fresh.values()), stage, False), strict=True))
        return [self._plans[key] for key in keys]

    def is_coarse(self, pair: Plan) -> bool:
        sides = self._sides(pair.features, self._knots(pair.features))
        return set(pair.inputs) == {side.input for side in sides}

    def shares(self, stage: Stage) -> Floats:
        """Features × folds: each main effect's share of the drop in risk."""
        none = np.zeros(self._solver.folds)
        drops = np.array([stage.drops.get(plan, none) for plan in self.mains.values()]).clip(0)
        shares: Floats = drops / np.maximum(drops.sum(axis=0), 1e-300)
        return shares

    def leading(self, stage: Stage) -> Marks:
        """Features × folds: whether it is among those with the strongest main effects."""
        options = self._options
        count = np.clip(
            self._solver.source.rows / options.rows_per_leading,
            options.least_leading,
            options.most_leading,
        )
        return top(self.shares(stage), int(count))

    @staticmethod
    def _ranks(main: Plan, rows: Sample) -> Floats:
        """Of each row's place on the axis, standardised."""
        mass = main.inputs[0].axis.shape.mean
        ranks = np.arange(main.size) - mass @ np.arange(main.size)
        return rows.design(main).times(ranks[:, None] / (np.sqrt(mass @ ranks**2) or 1))[:, 0]

    def _by_lines(self, stage: Stage) -> dict[tuple[int, int], Marks]:
        """The pairs that stand out by the product of their ranks alone, and in which folds.

        That is one matrix product for all pairs, so features with no main effect are not missed.
        """
        judge, options = self._solver.judge, self._options
        names = list(self.mains)
        strongest = np.argsort(-self.shares(stage)[:, -1], kind="stable")
        positions = [j for j in strongest.tolist() if self._often_together((names[j],) * 2)]
        positions = sorted(positions[: options.most_by_lines])
        if len(positions) < 2:
            return {}
        lines = np.array([self._ranks(self.mains[names[j]], judge) for j in positions], np.float32)
        rows, none = judge.sums([], stage.effects), np.empty((0, judge.columns))
        descents = np.array([rows.derivatives(none, f)[0].T for f in range(self._solver.folds)])
        descents /= np.linalg.norm(descents, axis=2, keepdims=True).clip(1e-300)
        overall = np.zeros((len(lines), len(lines)), np.float32)
        for descent in descents[-1].astype(np.float32):
            np.maximum(overall, np.abs((lines * descent) @ lines.T), out=overall)
        noise = highest_of_noise(len(lines) * (len(lines) - 1) // 2)
        first, second = np.nonzero(np.triu(overall > noise - 1, 1))
        best = np.argsort(-overall[first, second], kind="stable")[: options.shortlist]
        first, second = first[best], second[best]
        scores = np.abs(descents @ (lines[first] * lines[second]).T).max(axis=1).T
        marked = top(scores, options.least_leading) & (scores > noise)
        return {
            (positions[first[k]], positions[second[k]]): marked[k]
            for k in np.flatnonzero(marked.any(axis=1))
        }

    def pairs(self, stage: Stage) -> Screened:
        names, leading = list(self.mains), self.leading(stage)
        folds = {
            (a, b): leading[a] & leading[b]
            for a, b in combinations(np.flatnonzero(leading.any(axis=1)).tolist(), 2)
        }
        if not leading.all():
            for pair, marked in self._by_lines(stage).items():
                folds[pair] = folds.get(pair, False) | marked
        chosen = [
            (a, b)
            for (a, b), marked in folds.items()
            if marked.any() and self.allowed((names[a], names[b]))
        ]
        groups: list[Group] = [(names[a], names[b]) for a, b in chosen]
        if not groups:
            return Screened([], *np.empty((2, 0, self._solver.folds)))
        scores = self._scores(groups, stage)
        # Fitted effects have taken some noise, which lowers all scores. Most pairs are noise.
        scores = scores - np.nan_to_num(np.median(scores, axis=0).clip(max=0), neginf=0)
        shares = self.shares(stage)[np.array(chosen)].prod(axis=1)
        return Screened(
            groups,
            np.where([folds[pair] for pair in chosen], scores, -np.inf),
            np.log(shares + 1e-12),
        )

    def triples(
        self, stage: Stage, strengths: Mapping[frozenset[str], Floats]
    ) -> tuple[list[Group], Floats]:
        """Candidates whose pairs are strongest, and their normal scores, by fold."""
        options, folds = self._options, self._solver.folds
        names = [name for name in self.mains if any(name in pair for pair in strengths)]
        table = np.zeros((len(names), len(names), folds))
        for pair, own in strengths.items():
            a, b = (names.index(name) for name in pair)
            table[a, b] = table[b, a] = own.clip(0) ** 0.5
        a, b, c = np.array(list(combinations(range(len(names)), 3)), int).reshape(-1, 3).T
        prior = table[a, b] * table[a, c] + table[a, b] * table[b, c] + table[a, c] * table[b, c]
        possible = [
            k
            for k in np.flatnonzero(prior.any(axis=1))
            if self.allowed((names[a[k]], names[b[k]], names[c[k]]))
        ]
        marked = top(
            np.where(prior > 0, prior, -np.inf)[possible],
            options.triples_screened * options.triples.most,
        )
        kept = np.array(possible, int)[marked.any(axis=1)]
        groups: list[Group] = [(names[a[k]], names[b[k]], names[c[k]]) for k in kept]
        if not groups:
            return [], np.empty((0, folds))
        scores = self._scores(groups, stage)
        return groups, np.where(marked[marked.any(axis=1)], scores, -np.inf)
