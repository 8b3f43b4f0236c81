"""What a model predicts, and the rows of it that a table holds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cwboost.base.checks import listed
from cwboost.base.typing import Floats, Integers, Labels
from cwboost.data.features import require_columns
from cwboost.data.observed import Observed
from cwboost.data.rows import refuse_rows
from cwboost.data.table import Table
from cwboost.data.targets import read_numbers, read_weights
from cwboost.data.training import NONE
from cwboost.data.vetting import vet_training, without_empty_rows
from cwboost.losses.base import Loss, TargetColumns
from cwboost.losses.links import LogLink, SoftmaxLink
from cwboost.losses.lookup import BY_NAME


@dataclass(frozen=True, eq=False)
class Outcome:
    """The loss, and the columns that are not features."""

    target: tuple[str, ...]
    loss: Loss
    classes: Labels | None = None
    offset: str | None = None
    weights: str | None = None
    exposure: str | None = None
    #: The exposure whose rate has the weight 1, so that exposures never count as rows.
    exposure_unit: float = 1.0

    @property
    def offset_columns(self) -> tuple[str, ...]:
        """The columns that a prediction needs beside the features."""
        return tuple(name for name in (self.offset, self.exposure) if name is not None)

    @property
    def reserved(self) -> tuple[str, ...]:
        """The columns of X that are no features."""
        return self.offset_columns + self.loss.columns

    @property
    def score_names(self) -> tuple[Any, ...]:
        """A name for each presented score: its class, quantile or target."""
        if isinstance(self.loss.link, SoftmaxLink) and self.classes is not None:
            return tuple(self.classes.tolist())
        if self.loss.target_kind == "curve":
            return self.target
        return self.loss.score_names or self.target[:1]

    def read_exposure(self, table: Table) -> Floats:
        """Each row's exposure, which may be 0; empty if the model has none."""
        exposure = _read_column(table, "exposure", self.exposure)
        with table.numbered():
            problem = f"The exposure {self.exposure!r} is negative"
            refuse_rows(exposure < 0, exposure, problem, "Give it as it is, not its logarithm.")
        return exposure

    def read_offset(self, table: Table) -> Floats:
        """What a prediction adds to the scores: the offset and the log exposure. May be empty."""
        offset = _read_column(table, "offset", self.offset)
        if self.exposure is None:
            return offset
        logs = LogLink()(self.read_exposure(table))
        return logs + offset if len(offset) else logs

    def read(self, table: Table) -> Observed:
        """Other rows than the training rows. They are weighted if they have the weights' column."""
        require_columns(table, self.target)
        weights = NONE
        if self.weights is not None and self.weights in table.positions:
            with table.numbered():
                weights = read_weights(table.series(self.weights), self.weights, table)
        targets = {name: table.series(name) for name in self.target}
        return self.observe(table, targets, without_empty_rows(table, targets.values(), weights))

    def observe(self, table: Table, targets: TargetColumns, weights: Floats) -> Observed:
        """The rows as the loss sees them. Where the exposure is a weight, `y` is the rate."""
        if table.rows == 0:
            raise ValueError("The data has no rows.")
        if self.exposure is not None:
            weights = self._without_unexposed(table, targets, weights)
        kept, targets = _without_weightless(targets, weights)
        if kept is not None:
            table, weights = table.take(kept), weights[kept]
        with table.numbered():
            y = self.loss.read_beside(self.loss.read(targets, self.classes), table)
        if self.exposure is not None and self.loss.exposure_as == "weight":
            exposure = self.read_exposure(table)
            y, offset = y / exposure[:, None], _read_column(table, "offset", self.offset)
            weights = (weights if len(weights) else 1) * (exposure / self.exposure_unit)
        else:
            offset = self.read_offset(table)
        return Observed(y, NONE if (weights == 1).all() else weights, offset, kept)

    def _without_unexposed(self, table: Table, targets: TargetColumns, weights: Floats) -> Floats:
        """The weights, with 0 for rows of no exposure: they say nothing about a rate."""
        weights = weights.copy() if len(weights) else np.ones(table.rows)
        kept, targets = _without_weightless(targets, weights)
        rows = table if kept is None else table.take(kept)
        unexposed = self.read_exposure(rows) == 0
        if unexposed.all() and rows.rows:
            raise ValueError(f"The exposure {self.exposure!r} is 0 in every row.")
        name, column = next(iter(targets.items()))
        with rows.numbered():
            y = read_numbers(column, "target", name)
            problem = f"The exposure {self.exposure!r} is 0 but the target {name!r} is not"
            refuse_rows(unexposed & (y != 0), y, problem, "Correct or drop those rows.")
        weights[np.flatnonzero(weights)[unexposed]] = 0
        return weights


def _read_column(table: Table, role: str, name: str | None) -> Floats:
    if name is None:
        return NONE
    if name not in table.positions:
        raise ValueError(f"The model has an {role}, so the data needs the column {name!r}.")
    with table.numbered():
        return read_numbers(table.series(name), role, name)


def _without_weightless(
    targets: TargetColumns, weights: Floats
) -> tuple[Integers | None, TargetColumns]:
    if weights.all():
        return None, targets
    kept = np.flatnonzero(weights)
    return kept, {name: column.iloc[kept] for name, column in targets.items()}


def _with_exposure(outcome: Outcome, exposure: str, table: Table, weights: Floats) -> Outcome:
    if outcome.loss.exposure_as is None:
        suited = listed(name for name, loss in BY_NAME.items() if loss.exposure_as)
        raise ValueError(
            f"{type(outcome.loss).__name__} takes no exposure. It suits the losses {suited}."
        )
    if exposure in (outcome.offset, outcome.weights, *outcome.target):
        raise ValueError(f"The exposure {exposure!r} is also the target, offset or weights.")
    outcome = replace(outcome, exposure=exposure)
    if outcome.loss.exposure_as == "offset":
        return outcome
    weights = weights if len(weights) else np.ones(table.rows)
    sizes = outcome.read_exposure(table if weights.all() else table.take(np.flatnonzero(weights)))
    weights = weights[weights > 0]
    exposed = weights[sizes > 0].sum()
    return replace(outcome, exposure_unit=float(sizes @ weights / exposed) if exposed else 1.0)


def learn_outcome(
    table: Table,
    targets: TargetColumns,
    loss: Loss | Callable[[TargetColumns], Loss],
    weights: Floats,
    offset: str | None,
    weights_name: str | None = None,
    exposure: str | None = None,
) -> tuple[Outcome, Observed]:
    """Read training targets. `loss` may be a function that chooses one by them."""
    if table.rows == 0:
        raise ValueError("The data has no rows.")
    weights = vet_training(table, targets, weights)
    kept, weighted = _without_weightless(targets, weights)
    if not isinstance(loss, Loss):
        loss = loss(weighted)
    loss = loss.adapted(table if kept is None or not loss.columns else table.take(kept), weighted)
    outcome = Outcome(tuple(targets), loss, loss.learn_classes(weighted), offset, weights_name)
    if exposure is not None:
        outcome = _with_exposure(outcome, exposure, table, weights)
    observed = outcome.observe(table, targets, weights)
    # Gains are sums of squares, which would overflow, or vanish and leave the constant model.
    if (size := np.abs(observed.y).max()) and not 1e-100 < size < 1e100:
        raise ValueError(
            f"The target {listed(targets)} reaches {size:.3g}, but its size must lie between "
            "1e-100 and 1e100. Rescale it."
        )
    loss.check_learnable(observed.y, outcome.target[0])
    return outcome, observed
