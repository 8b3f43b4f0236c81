"""A partition as the engine takes it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cwboost import _core
from cwboost.base.typing import Floats, Integers
from cwboost.data.folds import Folds
from cwboost.data.observed import Observed
from cwboost.data.training import constant_design
from cwboost.fitting.dask.folds import Membership
from cwboost.fitting.tuning.sources import Sample
from cwboost.model.outcome import Outcome
from cwboost.model.terms import Input

#: By the number of each design, the positions of its margins.
Layout: TypeAlias = dict[int, list[int]]
#: About what the engine keeps for a row, in each fold and score.
ENGINE_BYTES = 24


class Focus(NamedTuple):
    """The designs that are being fitted, and those of the fixed effects with their coefficients."""

    free: Layout
    fixed: Layout
    coefficients: Floats


class _Workspace:
    """What a pass would otherwise build anew. A spilled or moved shard leaves it behind."""

    def __init__(self) -> None:
        self.lock = Lock()
        self.engine: _core.FoldRows | None = None
        self.designs: dict[int, _core.Design] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _Workspace, ()


@dataclass(frozen=True, eq=False)
class Shard:
    """Targets, folds and margins of some rows."""

    outcome: Outcome
    observed: Observed
    folds: Membership
    refit: bool
    heaviest: float
    margins: Sequence[_core.Margin] = ()
    margin_bytes: int = 0
    _workspace: _Workspace = field(default_factory=_Workspace, init=False)

    def __sizeof__(self) -> int:
        """Dask decides by this what to spill, before any pass has filled the workspace."""
        observed, folds = self.observed, self.folds
        arrays: list[Any] = [observed.y, observed.weights, observed.offset, folds.train, folds.test]
        columns = (len(folds.train) + (not self.refit)) * len(self.outcome.score_names)
        engine = ENGINE_BYTES * columns * len(observed.y)
        return int(sum(array.nbytes for array in arrays)) + self.margin_bytes + engine

    def with_margins(self, inputs: Sequence[Input], columns: Mapping[str, Floats]) -> Shard:
        """With one more margin for each input."""
        fresh = [_core.locate_margins([part.read(columns)], [part.axis], 1)[0] for part in inputs]
        size = sum(margin.nbytes for margin in fresh)
        return replace(self, margins=[*self.margins, *fresh], margin_bytes=self.margin_bytes + size)

    def design(self, block: Sequence[int]) -> _core.Design:
        if not block:
            return constant_design(len(self.observed.y))
        return _core.Design(*(self.margins[j] for j in block))

    def sample(self, threads: int = 1, groups: Integers | None = None) -> Sample:
        weights = self.observed.all_weights
        folds = Folds(
            [weights * train for train in self.folds.train],
            [np.flatnonzero(test) for test in self.folds.test],
            self.refit,
        )
        return Sample(self.outcome, self.observed, folds, threads, self.heaviest, groups=groups)

    @contextmanager
    def sums(self, focus: Focus) -> Iterator[_core.FoldRows]:
        """The engine, as if new: no pass may show which ones this worker has made before."""
        space = self._workspace
        with space.lock:
            space.engine = engine = space.engine or self.sample().engine
            space.designs = designs = {
                number: space.designs.get(number) or self.design(block)
                for number, block in (focus.free | focus.fixed).items()
            }
            free, fixed = ([designs[number] for number in own] for own in (focus.free, focus.fixed))
            engine.restart()
            engine.focus(free, fixed, focus.coefficients)
            yield engine
