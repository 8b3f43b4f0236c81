"""What a model predicts, and the rows of it that a table holds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cwboost.base.checks import listed
from cwboost.base.typing import Floats, Integers, Labels
from cwboost.data.features import require_columns
from cwboost.data.observed import Observed
from cwboost.data.table import Table
from cwboost.data.targets import read_numbers, read_weights
from cwboost.data.training import NONE
from cwboost.losses.base import Loss, TargetColumns


@dataclass(frozen=True, eq=False)
class Outcome:
    """The loss, and the columns that are not features."""

    target: tuple[str, ...]
    loss: Loss
    classes: Labels | None = None
    offset: str | None = None
    weights: str | None = None

    def read_offset(self, table: Table) -> Floats:
        if self.offset is None:
            return NONE
        if self.offset not in table.positions:
            raise ValueError(
                f"The model has an offset, so the data needs the column {self.offset!r}."
            )
        with table.numbered():
            return read_numbers(table.series(self.offset), "offset", self.offset)

    def read(self, table: Table) -> Observed:
        """Other rows than the training rows. They are weighted if they have the weights' column."""
        require_columns(table, self.target)
        weights = NONE
        if self.weights is not None and self.weights in table.positions:
            with table.numbered():
                weights = read_weights(table.series(self.weights), self.weights)
        return self.observe(table, {name: table.series(name) for name in self.target}, weights)

    def observe(self, table: Table, targets: TargetColumns, weights: Floats) -> Observed:
        if table.rows == 0:
            raise ValueError("The data has no rows.")
        kept, targets = _without_weightless(targets, weights)
        if kept is not None:
            table, weights = table.take(kept), weights[kept]
        with table.numbered():
            y = self.loss.read(targets, self.classes)
        return Observed(y, NONE if (weights == 1).all() else weights, self.read_offset(table), kept)


def _without_weightless(
    targets: TargetColumns, weights: Floats
) -> tuple[Integers | None, TargetColumns]:
    if weights.all():
        return None, targets
    kept = np.flatnonzero(weights)
    return kept, {name: column.iloc[kept] for name, column in targets.items()}


def learn_outcome(
    table: Table,
    targets: TargetColumns,
    loss: Loss | Callable[[TargetColumns], Loss],
    weights: Floats,
    offset: str | None,
    weights_name: str | None = None,
) -> tuple[Outcome, Observed]:
    """Read training targets. `loss` may be a function that chooses one by them."""
    if table.rows == 0:
        raise ValueError("The data has no rows.")
    weighted = _without_weightless(targets, weights)[1]
    if not isinstance(loss, Loss):
        loss = loss(weighted)
    outcome = Outcome(tuple(targets), loss, loss.learn_classes(weighted), offset, weights_name)
    observed = outcome.observe(table, targets, weights)
    # Gains are sums of squares, which would overflow, or vanish and leave the constant model.
    if (size := np.abs(observed.y).max()) and not 1e-100 < size < 1e100:
        raise ValueError(
            f"The target {listed(targets)} reaches {size:.3g}, but its size must lie between "
            "1e-100 and 1e100. Rescale it."
        )
    loss.check_learnable(observed.y, outcome.target[0])
    return outcome, observed
