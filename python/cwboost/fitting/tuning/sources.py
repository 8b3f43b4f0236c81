"""Where the self-tuning fit gets its sums over rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, TypeAlias

import numpy as np

from cwboost import _core
from cwboost.base.typing import Floats, Integers
from cwboost.data.folds import Folds
from cwboost.data.observed import Observed
from cwboost.data.training import NONE
from cwboost.learners.base import Plan
from cwboost.model.outcome import Outcome

#: By term, its coefficients: a column for each score of each fold in turn. The last fold has all
#: the rows, and is the model.
Effects: TypeAlias = Mapping[Plan, Floats]

#: No held-out row weighs more than so many times the one of this rank.
HEAVIEST_RATIO, HEAVY_RANK = 3, 5


def stacked(effects: Effects, columns: int) -> Floats:
    """Column by column in memory, as the engine reads it."""
    out = np.empty((sum(map(len, effects.values())), columns), order="F")
    return np.concatenate([out[:0], *effects.values()], out=out)


def heaviest_held_out(weights: Floats) -> float:
    """The cap on held-out weights, or else one row could decide the stop."""
    rank = max(len(weights) - HEAVY_RANK, 0)
    return float(HEAVIEST_RATIO * np.partition(weights, rank)[rank]) if len(weights) else np.inf


@dataclass(frozen=True)
class Tempering:
    """Less weight on targets further than `reach` from the `centre`, so that none pulls harder."""

    centre: float
    reach: float

    def __call__(self, y: Floats) -> Floats:
        return self.reach / np.maximum(np.abs(y[:, 0] - self.centre), self.reach)


def totals(observed: Observed, scores: Floats) -> Floats:
    """The weighted sums of the targets, and of the means that these log means give."""
    return np.array([observed.all_weights @ own for own in (observed.y[:, 0], np.exp(scores))])


class Source(Protocol):
    """Rows in folds, in memory or elsewhere."""

    #: All of the rows, or as many as memory holds. Terms are planned on these.
    @property
    def sample(self) -> Sample: ...

    #: How many rows there are. Their weights average 1.
    @property
    def rows(self) -> int: ...

    #: The summed weight of the rows that the folds hold out.
    @property
    def test_weight(self) -> float: ...

    def sums(self, plans: Sequence[Plan], fixed: Effects) -> _core.RowSums:
        """Sums for coefficients of `plans`. They hold until the next call."""
        ...

    def grams(self, plans: Sequence[Plan]) -> list[_core.Banded]:
        """B'WB over all rows, under their own weights."""
        ...

    def risks_without(self, effects: Effects) -> Floats:
        """The model's summed training risk without each term in turn, and then with all."""
        ...

    def totals(self, effects: Effects) -> Floats:
        """The model's `totals`."""
        ...

    def tempered(self, tempering: Tempering) -> Source: ...


class Sample:
    """Rows in memory, which are a `Source` too. Any rows of no weight come last."""

    def __init__(
        self,
        outcome: Outcome,
        observed: Observed,
        folds: Folds,
        threads: int,
        heaviest: float | None = None,
        chosen: Integers | None = None,
        groups: Integers | None = None,
    ) -> None:
        """`chosen` are these rows' positions among those that terms are planned on."""
        self.outcome, self.observed, self.threads, self._chosen = outcome, observed, threads, chosen
        #: Rows with the same code are not independent.
        self.groups = groups
        if not folds.refit:
            folds = Folds(
                [*folds.weights, observed.all_weights], [*folds.tests, np.empty(0, np.int64)], True
            )
        self.folds, self.loss = folds, outcome.loss.engine(outcome.classes, "auto")
        self.rows = int(np.count_nonzero(observed.all_weights))
        self._heaviest = heaviest_held_out(observed.weights) if heaviest is None else heaviest
        self._test_weights = np.minimum(observed.weights, self._heaviest)
        resamples = [_core.Resample(*fold) for fold in zip(folds.weights, folds.tests, strict=True)]
        targets = _core.Targets(observed.y, self._test_weights)
        self.engine = _core.FoldRows(self.loss, targets, observed.offset, resamples, threads)
        self.scores = self.engine.score_count
        self.columns = self.scores * len(folds.tests)
        self._designs: dict[Plan, _core.Design] = {}
        self._grams: dict[Plan, _core.Banded] = {}
        self._margins: dict[_core.Margin, _core.Margin] = {}
        self._subsets: dict[int, Sample] = {}

    @property
    def sample(self) -> Sample:
        return self

    @cached_property
    def test_weight(self) -> float:
        weights = self._test_weights
        return float(
            sum(weights[test].sum() if len(weights) else len(test) for test in self.folds.tests)
        )

    def subset(self, count: int) -> Sample:
        """So many of the rows, at random; or all, if there are not many more."""
        if self.rows <= 1.25 * count:
            return self
        if count not in self._subsets:
            rows = np.sort(np.random.default_rng(0).choice(self.rows, count, replace=False))
            position = np.full(len(self.observed.y), -1)
            position[rows] = np.arange(count)
            tests = [own[own >= 0] for own in (position[test] for test in self.folds.tests)]
            folds = Folds([weights[rows] for weights in self.folds.weights], tests, True)
            y, weights, offset = (
                a[rows] if len(a) else NONE
                for a in (self.observed.y, self.observed.weights, self.observed.offset)
            )
            self._subsets[count] = Sample(
                self.outcome,
                Observed(y, weights, offset),
                folds,
                self.threads,
                self._heaviest,
                rows,
                None if self.groups is None else self.groups[rows],
            )
        return self._subsets[count]

    def take(self, values: Floats) -> Floats:
        """These rows of a column that terms are planned on."""
        return values if self._chosen is None else values[self._chosen]

    def design(self, plan: Plan) -> _core.Design:
        assert plan.design is not None
        if self._chosen is None:
            return plan.design
        if plan not in self._designs:
            for margin in plan.design.margins:
                if margin not in self._margins:
                    self._margins[margin] = margin.subset(self._chosen)
            self._designs[plan] = _core.Design(*(self._margins[m] for m in plan.design.margins))
        return self._designs[plan]

    def sums(self, plans: Sequence[Plan], fixed: Effects) -> _core.FoldRows:
        free, held = ([self.design(plan) for plan in own] for own in (plans, fixed))
        self.engine.focus(free, held, stacked(fixed, self.columns), self.threads)
        return self.engine

    def grams(self, plans: Sequence[Plan]) -> list[_core.Banded]:
        fresh = [plan for plan in plans if plan not in self._grams]
        grams = self.grams_of([self.design(plan) for plan in fresh])
        self._grams.update(zip(fresh, grams, strict=True))
        return [self._grams[plan] for plan in plans]

    def grams_of(self, designs: Sequence[_core.Design]) -> list[_core.Banded]:
        return _core.grams(designs, self.observed.weights, self.threads)

    def risks_without(self, effects: Effects) -> Floats:
        return self.sums(list(effects), {}).risks_without(
            stacked(effects, self.columns), self.threads
        )

    def totals(self, effects: Effects) -> Floats:
        return totals(self.observed, self.all_scores(effects)[:, -1, 0])

    def tempered(self, tempering: Tempering) -> Sample:
        shares = tempering(self.observed.y)
        observed = replace(self.observed, weights=self.observed.all_weights * shares)
        folds = replace(self.folds, weights=[weights * shares for weights in self.folds.weights])
        return Sample(
            self.outcome, observed, folds, self.threads, self._heaviest, groups=self.groups
        )

    def all_scores(self, effects: Effects) -> Floats:
        """Rows × folds × scores, as a view that the next call changes."""
        scores = self.sums([], effects).scores(stacked({}, self.columns), self.threads)
        return scores.T.reshape(-1, self.scores, len(scores)).transpose(2, 0, 1)

    def held_out_scores(self, effects: Effects) -> Floats:
        """Each row's scores from the last fold that held it out, or NaN."""
        scores = self.all_scores(effects)
        held_out, rows = np.full((len(scores), self.scores), np.nan), self.tested[0]
        held_out[rows] = scores[rows, self.holders]
        return held_out

    @cached_property
    def holders(self) -> Integers:
        """For each of the `tested` rows, the last fold that holds it out."""
        holders = np.empty(len(self.observed.y), np.int64)
        for fold, test in enumerate(self.folds.tests):
            holders[test] = fold
        return holders[self.tested[0]]

    @cached_property
    def tested(self) -> tuple[Integers, Observed]:
        """The rows that some fold holds out, and their targets under their capped weights."""
        rows = np.flatnonzero(np.bincount(np.concatenate(self.folds.tests), minlength=1))
        weights = self._test_weights[rows] if len(self._test_weights) else NONE
        return rows, Observed(self.observed.y[rows], weights, NONE)
