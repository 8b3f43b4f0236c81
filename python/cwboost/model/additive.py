"""A sum of terms with their coefficients, and its scores on new rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cwboost.base.checks import warn
from cwboost.base.runtime import thread_count
from cwboost.base.typing import Data, Floats
from cwboost.data.features import Feature, Notes, read_features, require_columns
from cwboost.data.table import Table
from cwboost.losses.links import Link
from cwboost.model.effects import Effects, group_names
from cwboost.model.outcome import Outcome
from cwboost.model.terms import Term

_NUMBER = Feature("")
#: With more features, it pays to ask whether a table is sparse.
_WIDE = 200


@dataclass(frozen=True, eq=False)
class AdditiveModel:
    """All that a model is. It is replaced, never changed, so threads can share it."""

    outcome: Outcome
    features: Mapping[str, Feature]
    terms: tuple[Term, ...]
    #: The constant model's scores.
    start: Floats
    #: Functions × scores, by position in `terms`. A term that was never selected has none.
    coefficients: Mapping[int, Floats]
    #: By term, the training risk that it accounts for.
    importance: Floats
    #: The mean training loss, and the loss's state, such as a dispersion.
    risk: float
    state: float
    #: If it was fitted on an array, the widths that arrays of new data may have.
    array_widths: tuple[int, ...] = ()
    #: For Cox, rows of (time, log cumulative hazard[, stratum]); for grades, the thresholds.
    baseline: Floats | None = None
    #: What was changed after the fit, a sentence each. `risk` and `importance` stay the fit's.
    edits: tuple[str, ...] = ()

    @cached_property
    def effects(self) -> Effects:
        return Effects(self.terms, self.coefficients, self.start)

    @property
    def link(self) -> Link:
        return self.outcome.loss.link_at(self.baseline)

    @property
    def target_label(self) -> str:
        return ", ".join(self.outcome.target)

    @cached_property
    def terms_by_group(self) -> dict[str, list[int]]:
        """The positions of the terms of each feature or interaction."""
        names = group_names(self.terms)
        groups: dict[str, list[int]] = {name: [] for name in names.values()}
        for j, term in enumerate(self.terms):
            if term.features:
                groups[names[frozenset(term.features)]].append(j)
        return groups

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def read(self, data: Data, n_jobs: int | None = None) -> tuple[Table, dict[str, Floats]]:
        """New data's features, as the engine takes them."""
        table = data if isinstance(data, Table) else Table(data)
        if table.is_array and self.array_widths and len(table.positions) not in self.array_widths:
            raise ValueError(
                f"The array has {len(table.positions)} columns, but the model was fitted on one "
                f"with {self.array_widths[0]}. Pass the same columns in the same order."
            )
        notes = Notes()
        features = list(self.features.values())
        # A column becomes dense when it is read, so of a sparse table only those in use are.
        if len(features) > _WIDE and table.sparse is not None:
            require_columns(table, list(self.features))
            used = {name for j in self.coefficients for name in self.terms[j].features}
            features = [feature for feature in features if feature.name in used]
        threads = thread_count(n_jobs, table.rows * len(features))
        columns = read_features(table, features, notes, threads)
        warn(notes.sentences())
        return table, columns

    def _scores_of_row(self, row: Mapping[Any, Any]) -> Floats | None:
        """Without pandas; None if a value needs a conversion, a warning or an error."""
        outcome = self.outcome
        values = [one.plain_value(row.get(name, ...)) for name, one in self.features.items()]
        offset = 0.0 if outcome.offset is None else _NUMBER.plain_value(row.get(outcome.offset))
        size = 1.0 if outcome.exposure is None else _NUMBER.plain_value(row.get(outcome.exposure))
        if None in values or offset is None or size is None or size <= 0:
            return None
        columns = dict(zip(self.features, np.array(values, float)[:, None], strict=True))
        scores = self.effects.total(columns, 1)
        if outcome.offset is not None or outcome.exposure is not None:
            scores += np.log(float(size)) + float(offset)
        return scores

    def scores(self, data: Data, n_jobs: int | None = None) -> Floats:
        """Rows × scores, any offset included."""
        if isinstance(data, dict) and (scores := self._scores_of_row(data)) is not None:
            return scores
        table, columns = self.read(data, n_jobs)
        offset = self.outcome.read_offset(table)
        threads = thread_count(n_jobs, table.rows * len(self.coefficients))
        scores = self.effects.total(columns, table.rows, threads)
        if len(offset):
            scores += offset[:, None]
        return scores
