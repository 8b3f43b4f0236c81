"""The rows that a table summarises, with their weights and targets."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cwboost.base.checks import listed
from cwboost.base.runtime import thread_count
from cwboost.base.typing import Data, Floats, Integers
from cwboost.data.beside import aligned_column
from cwboost.data.features import Notes, one_warning, read_features
from cwboost.data.observed import Observed
from cwboost.data.table import Table
from cwboost.data.targets import read_numbers, read_weights
from cwboost.losses.links import LogLink
from cwboost.model.additive import AdditiveModel


@dataclass(frozen=True, eq=False)
class Sample:
    """The user's rows of positive weight. Weights are not rescaled, so their sums keep a unit."""

    model: AdditiveModel
    #: As the user passed it, and the positions of these rows in it, if they are not all.
    data: Data
    kept: Integers | None
    table: Table
    columns: dict[str, Floats]
    weights: Floats
    #: The target, if it came apart from the data.
    y: Any = None
    n_jobs: int | None = None

    @classmethod
    def read(
        cls,
        model: AdditiveModel,
        data: Data,
        y: Any = None,
        sample_weight: Any = None,
        n_jobs: int | None = None,
    ) -> Sample:
        if data is None:
            raise ValueError("Pass the data, as this needs rows.")
        table, name = Table(data), model.outcome.weights
        if table.rows == 0:
            raise ValueError("The data has no rows.")
        weights = np.ones(table.rows)
        if sample_weight is not None:
            weights = _weights(_beside(sample_weight, "sample_weight", data), "sample_weight")
        elif name is not None and name in table.positions:
            weights = _weights(table.series(name), name)
        kept = None if weights.all() else np.flatnonzero(weights)
        if kept is not None:
            table, weights = table.take(kept), weights[kept]
        return cls(model, data, kept, *model.read(table, n_jobs), weights, y, n_jobs)

    def column(self, name: str) -> Floats:
        """Any feature, as `columns` may lack those without an effect."""
        if name not in self.columns:
            self.columns.update(read_features(self.table, [self.model.features[name]], Notes(), 1))
        return self.columns[name]

    def beside(self, values: Any, role: str) -> pd.Series[Any]:
        """Values that come apart from the data, one for each of these rows."""
        column = _beside(values, role, self.data)
        return column if self.kept is None else column.iloc[self.kept]

    @cached_property
    def offset(self) -> Floats:
        """What predictions add to the scores. It is empty if that is nothing."""
        return self.model.outcome.read_offset(self.table)

    @cached_property
    def exposure(self) -> Floats | None:
        """What a row's rate is multiplied by, if the model has rates."""
        has_rates = len(self.offset) and isinstance(self.model.outcome.loss.link, LogLink)
        return np.exp(self.offset) if has_rates else None

    @cached_property
    def sizes(self) -> dict[str, Floats]:
        """The ways to measure rows beside counting them. The last is the one that counts."""
        if self.exposure is None:
            return {"weight": self.weights}
        if not self.exposure.any():
            raise ValueError("The exposure is 0 in every row.")
        return {"weight": self.weights, "exposure": self.weights * self.exposure}

    @property
    def mass(self) -> Floats:
        return self.sizes.get("exposure", self.weights)

    @property
    def threads(self) -> int:
        return thread_count(self.n_jobs, self.table.rows * len(self.model.coefficients))

    @cached_property
    def term_scores(self) -> Floats:
        """Rows × the engine's scores, without the offset."""
        return self.model.effects.total(self.columns, self.table.rows, self.threads)

    @property
    def scores(self) -> Floats:
        return self.term_scores + self.offset[:, None] if len(self.offset) else self.term_scores

    def responses(self, scores: Floats) -> Floats:
        """Rows × responses: a column of means, or one for each of more than two classes."""
        shown = self.model.link.inverse(self.model.outcome.loss.present(scores))
        return shown.reshape(len(scores), -1)

    @cached_property
    def expected(self) -> Floats:
        return self.responses(self.scores)

    @property
    def has_target(self) -> bool:
        names = self.model.outcome.target
        return self.y is not None or all(name in self.table.positions for name in names)

    @cached_property
    def _targets(self) -> dict[str, pd.Series[Any]]:
        names = self.model.outcome.target
        if self.y is None:
            if not self.has_target:
                raise ValueError(f"The data lacks the target {listed(names)}. Add it, or pass y.")
            return {name: self.table.series(name) for name in names}
        if len(names) == 1:
            return {self.model.target_label: self.beside(self.y, "y")}
        given = Table(pd.DataFrame(self.y) if isinstance(self.y, np.ndarray) else self.y)
        if len(given.names) != len(names):
            raise ValueError(f"y must have a column for each of {listed(names)}.")
        own = names if set(names) == set(given.names) else given.names
        return {name: self.beside(given.series(name), "y") for name in own}

    @cached_property
    def observed(self) -> Observed:
        """The rows as the loss sees them."""
        return self.model.outcome.observe(self.table, self._targets, self.weights)

    @property
    def observed_scores(self) -> Floats:
        """The engine's scores that go with `observed`."""
        kept, offset = self.observed.kept, self.observed.offset
        scores = self.term_scores if kept is None else self.term_scores[kept]
        return scores + offset[:, None] if len(offset) else scores

    @property
    def sums_compare(self) -> bool:
        """Whether the sum of the predictions should be that of the targets."""
        return self.model.outcome.loss.estimates in ("mean", "centre") and self.predicts_target

    @property
    def predicts_target(self) -> bool:
        """Whether predictions are of one target column: of no curve, hazard or parameter."""
        return self.model.outcome.loss.target_kind in ("number", "classes")

    def require_one_target(self) -> None:
        if not self.predicts_target:
            raise ValueError(
                f"The predictions of {type(self.model.outcome.loss).__name__} cannot be compared "
                "with one target column."
            )

    @cached_property
    def actual(self) -> Floats:
        """The targets, laid out as `expected` is. Several quantiles share one column."""
        outcome = self.model.outcome
        self.require_one_target()
        with self.table.numbered():
            y = outcome.loss.read(self._targets, outcome.classes)[:, :1]
        if outcome.classes is None or self.expected.shape[1] == 1:
            return y
        return np.asarray(y == np.arange(len(outcome.classes)), float)

    @property
    def response_labels(self) -> list[Any]:
        """What each column of `expected` is for. A single one has the label None."""
        outcome = self.model.outcome
        if self.expected.shape[1] == 1:
            return [None]
        return list(outcome.score_names if outcome.classes is None else outcome.classes.tolist())


def _beside(values: Any, role: str, data: Data) -> pd.Series[Any]:
    with one_warning() as notes:
        return aligned_column(values, role, data, Table(data), notes)


def _weights(column: pd.Series[Any], name: str) -> Floats:
    read_weights(column, name)  # refuses bad ones
    return read_numbers(column, "weight", name)
