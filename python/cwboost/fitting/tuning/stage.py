"""One run of Newton rounds."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cwboost import _core
from cwboost.base.runtime import check_cancelled
from cwboost.base.typing import Floats
from cwboost.fitting.tuning.blocks import Block, Fixed, block_starts
from cwboost.fitting.tuning.menus import Menus
from cwboost.fitting.tuning.sources import Source


@dataclass(frozen=True, eq=False)
class Stage:
    """Rounds on `blocks`, whose coefficients start at zero and add to those of `fixed`."""

    blocks: list[Block]
    fixed: Fixed
    sums: _core.RowSums
    #: From the start to the best round.
    rounds: list[_core.Round]
    #: Those of the best round, for each fold.
    coefficients: Floats
    #: A constant that the best round takes on top.
    shift: float = 0.0

    @property
    def test_risk(self) -> float:
        return self.rounds[-1].test_risk

    @cached_property
    def by_block(self) -> dict[Block, Floats]:
        parts = np.split(self.coefficients, block_starts(self.blocks)[1:-1])
        return dict(zip(self.blocks, parts, strict=True))

    def reached(self) -> Fixed:
        blocks = [*self.fixed.blocks, *self.blocks]
        return Fixed(blocks, np.vstack([self.fixed.coefficients, self.coefficients]))


@dataclass(frozen=True, eq=False)
class Engine:
    """Runs the rounds on a source."""

    source: Source
    total_weight: float
    #: So many features for the rows that the held-out risk cannot tell close fits apart.
    wide: bool
    constant_curvature: bool
    threads: int

    def constant(self) -> Fixed:
        return Fixed([()], np.tile(self.source.start, (1, len(self.source.folds.train))))

    def _start(
        self, blocks: list[Block], fixed: Fixed, after: Stage | None, caution: float = 1
    ) -> tuple[_core.RowSums, Floats, _core.RoundOptions]:
        source, sums = self.source, self.source.sums(blocks, fixed)
        if after is not None:
            sums.states = after.sums.states  # so that the two stages' test risks can be compared
        # With few rows, the best of several correlated learners is luck, so let them share steps.
        damping = caution * min(4, 250 / self.total_weight)
        before, decay = len(after.rounds) - 1 if after else 0, 0.55 if self.wide else 0.75
        options = _core.RoundOptions(
            len(source.start), self.constant_curvature, source.folds.refit, before, damping, decay
        )
        return sums, np.zeros((block_starts(blocks)[-1], fixed.coefficients.shape[1])), options

    def boost(
        self, menus: Menus, fixed: Fixed, after: Stage | None = None, caution: float = 1
    ) -> Stage:
        """The first block must be the intercept. `caution` multiplies the damping."""
        sums, zeros, options = self._start(list(menus), fixed, after, caution)
        result = _core.run_rounds(
            sums, list(menus.values()), zeros, options, self.threads, check_cancelled
        )
        return Stage(list(menus), fixed, sums, result.rounds, result.fold_coefficients)

    def surprises(self, menus: Menus, after: Stage) -> Floats:
        """How much each block could add to the stage, as a normal score against noise."""
        sums, zeros, options = self._start(list(menus), after.reached(), after)
        return _core.surprises(sums, list(menus.values()), zeros, options, self.threads)
