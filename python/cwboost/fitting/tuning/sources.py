"""Where Newton rounds get their sums."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cwboost import _core
from cwboost.base.typing import Floats
from cwboost.data.folds import Folds
from cwboost.data.observed import Observed
from cwboost.data.training import constant_design
from cwboost.fitting.tuning.blocks import Block, Fixed
from cwboost.model.terms import Input


@dataclass(frozen=True, eq=False)
class FoldSizes:
    #: By fold, the summed weight of its training rows and of its test rows.
    train: Floats
    test: Floats
    #: As in `Folds`.
    refit: bool

    @property
    def train_weight(self) -> float:
        """That of the rows in a round's training risk."""
        return float(self.train[-1] if self.refit else self.train.sum())

    @property
    def test_weight(self) -> float:
        return float(self.test.sum()) or 1


class Source(Protocol):
    """Rows in folds, in memory or elsewhere."""

    #: The constant model's scores.
    start: Floats
    folds: FoldSizes

    def sums(self, blocks: Sequence[Block], fixed: Fixed) -> _core.RowSums: ...

    def grams(self, blocks: Sequence[Block]) -> list[_core.Banded]:
        """B'WB over all rows, under their own weights."""
        ...

    def held_out(self, effects: Fixed) -> tuple[Observed, Floats]:
        """The rows, or a sample of them, and each one's scores from the fold that held it out."""
        ...


class MemorySource:
    def __init__(
        self,
        margins: Mapping[Input, _core.Margin],
        observed: Observed,
        loss: _core.Loss,
        folds: Folds,
    ) -> None:
        self._margins, self._observed, self._loss = margins, observed, loss
        self._targets = observed.engine()
        self._resamples = [
            _core.Resample(*fold) for fold in zip(folds.weights, folds.tests, strict=True)
        ]
        self._designs: dict[Block, _core.Design] = {(): constant_design(len(observed.y))}
        self.start = loss.start(self._targets, observed.offset)
        trained = [weights.sum() for weights in folds.weights]
        tested = [observed.all_weights[test].sum() for test in folds.tests]
        self.folds = FoldSizes(np.array(trained), np.array(tested), folds.refit)

    def _design(self, block: Block) -> _core.Design:
        if block not in self._designs:
            self._designs[block] = _core.Design(*(self._margins[part] for part in block))
        return self._designs[block]

    def sums(self, blocks: Sequence[Block], fixed: Fixed) -> _core.FoldRows:
        designs = [self._design(block) for block in blocks]
        sums = _core.FoldRows(
            designs, self._loss, self._targets, self._observed.offset, self._resamples
        )
        sums.add_fixed([self._design(block) for block in fixed.blocks], fixed.coefficients)
        return sums

    def grams(self, blocks: Sequence[Block]) -> list[_core.Banded]:
        return [self._design(block).gram(self._observed.weights) for block in blocks]

    def held_out(self, effects: Fixed) -> tuple[Observed, Floats]:
        return self._observed, self.sums([], effects).held_out_scores(effects.coefficients[:0])
