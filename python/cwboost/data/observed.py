"""Targets, weights and offsets as the engine takes them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cwboost import _core
from cwboost.base.typing import Floats, Integers
from cwboost.data.table import Table


@dataclass(frozen=True, eq=False)
class Observed:
    """The rows of positive weight. Empty `weights` mean ones, and an empty `offset` zeros."""

    y: Floats
    weights: Floats
    offset: Floats
    #: Their positions in the table, if some rows were dropped.
    kept: Integers | None = None

    @property
    def all_weights(self) -> Floats:
        return self.weights if len(self.weights) else np.ones(len(self.y))

    def engine(self) -> _core.Targets:
        return _core.Targets(self.y, self.weights)

    def rows_of(self, table: Table) -> Table:
        return table if self.kept is None else table.take(self.kept)
