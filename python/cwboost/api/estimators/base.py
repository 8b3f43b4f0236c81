"""What the regressor and the classifier share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.metrics import accuracy_score, r2_score

from cwboost.api.estimators.arguments import (
    Columns,
    prediction_table,
    record_names,
    set_columns,
    training_table,
)
from cwboost.api.estimators.inferring import InferringEstimator
from cwboost.api.estimators.statements import plain_arguments, read_statements
from cwboost.api.exporting import ExportableEstimator
from cwboost.api.model import Model
from cwboost.base.checks import warn
from cwboost.base.parameters import NestedParameters
from cwboost.base.runtime import check_jobs
from cwboost.base.typing import Data, Floats, Labels, Name
from cwboost.data.beside import aligned_column, sample_weights, target_column, target_name
from cwboost.data.features import Notes
from cwboost.data.folds import Folds, is_count, make_folds
from cwboost.data.observed import Observed
from cwboost.data.table import Table, is_dask
from cwboost.data.targets import sorted_order
from cwboost.fitting.tuning.assemble import assemble
from cwboost.fitting.tuning.axes import SharedAxes
from cwboost.fitting.tuning.setting import Setting, Tuned, in_memory, tune
from cwboost.learners.base import Baselearner
from cwboost.losses.base import Loss, TargetColumns
from cwboost.model.outcome import Outcome, learn_outcome


class SelfTuning(ExportableEstimator, InferringEstimator, NestedParameters):
    """A subclass's constructor takes those of these arguments that it offers."""

    loss: Any
    terms: Mapping[Any, Baselearner] | None = None
    mandatory: Sequence[Name] | None = None
    exposure: Name | None = None
    offset: Name | None = None
    special: Mapping[Name, Any] | None = None
    fixed: Mapping[Name, Any] | None = None
    monotone: Mapping[Name, int] | None = None
    interactions: str | int | Sequence[Sequence[Name]] = "auto"
    exclude_interactions: Sequence[Any] | None = None
    max_order: int = 3
    cv: Any = 5
    n_jobs: int | None = None
    random_state: Any = 0
    model_: Model
    columns_: Columns

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def _loss(self) -> Loss | Callable[[TargetColumns], Loss]:
        raise NotImplementedError

    def _targets(self, X: Data, y: Any, table: Table, notes: Notes) -> TargetColumns:
        target = target_column(y, X, table, notes)
        return {target_name(target): target}

    def class_factors(self, outcome: Outcome, totals: Callable[[], Floats]) -> Floats | None:
        """What each class's weights are multiplied by, given their sums."""
        return None

    def for_columns(self, table: Table, extra: Mapping[str, str | None]) -> Self:
        """A clone whose arguments name columns plainly: those of `table`, and those that `extra`
        renames. What names a column that `extra` maps to None is left out."""

        def resolve(name: Name, what: str) -> str | None:
            return (
                extra[str(name)]
                if str(name) in extra and (isinstance(name, str) or not table.is_array)
                else table.resolve(name, what)
            )

        offered = self.get_params(deep=False)
        plain = {
            k: v for k, v in plain_arguments(self, resolve).items() if offered.get(k) is not None
        }
        copy: Self = clone(self).set_params(**plain)
        return copy

    def fit(self, X: Data, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X
            A pandas or polars frame, or a 2-D array. It may hold factors, times and missing values.
        y
            The target.
        sample_weight
            How much each row counts beside the others. Their unit does not matter.
        groups
            Rows of one group are held out together.
        """
        if is_dask(X):
            from cwboost.api.dask.fit import on_dask

            self._keep(self._best(partial(on_dask, self, X, y, sample_weight, groups)), X)
        else:
            self._keep(self._best(partial(self._setting, X, y, sample_weight, groups, None)), X)
        return self

    def fit_held_out(
        self,
        X: Data,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        shared: SharedAxes | None = None,
    ) -> Floats:
        """Fit, and return rows × scores from the folds that held out each row of positive weight.

        They are as `predict` would give them, and NaN for a row that no fold held out."""
        tuned = self._best(partial(self._setting, X, y, sample_weight, groups, shared))
        self._keep(tuned, X)
        return tuned.held_out_scores()

    def adopt(self, model: Model, columns: Columns) -> None:
        """Become the fitted estimator of that model."""
        self.model_ = model
        if model.classes is not None:
            self.classes_ = model.classes[sorted_order(model.classes)]
        set_columns(self, columns)

    def _best(self, setting: Callable[[Any], Setting]) -> Tuned:
        """The fit, given how to read the rows for a loss."""
        return tune(setting(self._loss()))

    def _keep(self, tuned: Tuned, X: Data) -> None:
        table = tuned.setting.table
        history = assemble(
            tuned.recipe, tuned.stage, tuned.setting.axes.data.features, table.array_widths
        )
        self.adopt(Model(history.snapshot(), self.n_jobs), Columns(table.names, table.is_array))
        record_names(self, table.data if is_dask(X) else X, table)

    def _setting(
        self, X: Data, y: Any, sample_weight: Any, groups: Any, shared: SharedAxes | None, loss: Any
    ) -> Setting:
        table, notes, n_jobs = training_table(self, X, y), Notes(), check_jobs(self.n_jobs)
        statements, offset, exposure = read_statements(self, table)
        targets = self._targets(X, y, table, notes)
        if groups is not None:
            groups = aligned_column(groups, "groups", X, table, notes).to_numpy()
        weights = sample_weights(sample_weight, X, table, notes)
        outcome, observed = learn_outcome(table, targets, loss, weights, offset, exposure=exposure)
        classes = observed.y[:, 0].astype(int) if outcome.classes is not None else np.empty(0, int)
        factors = self.class_factors(
            outcome, lambda: np.bincount(classes, observed.all_weights).astype(float)
        )
        if factors is not None:
            observed = replace(observed, weights=observed.all_weights * factors[classes])

        def folds(rows: Observed) -> Folds:
            target = list(targets.values())[-1]
            return make_folds(
                self.cv, rows, X, target, groups, is_classifier(self), self.random_state
            )

        dealt = groups is None and is_count(self.cv)
        shared = shared or SharedAxes(table.names, n_jobs)
        setting = in_memory(
            table, outcome, observed, statements, folds, dealt, groups, shared, notes, n_jobs
        )
        warn(notes.sentences())
        weighted = np.flatnonzero(weights) if len(weights) else np.arange(table.rows)
        return replace(setting, weighted=weighted)

    def _predict(self, X: Data, predict: Callable[[Model, Table], Labels]) -> Any:
        if is_dask(X):
            from cwboost.api.dask.predict import predict_on_dask

            return predict_on_dask(self, X, predict)
        table = prediction_table(self, X)
        self.model_.n_jobs = self.n_jobs
        return predict(self.model_, table)

    def score(self, X: Data, y: Any, sample_weight: Any = None) -> float:
        """A regressor's R², or a classifier's accuracy."""
        if is_dask(X):
            from cwboost.api.dask.score import score_on_dask

            return score_on_dask(self, X, y, sample_weight)
        metric = accuracy_score if is_classifier(self) else r2_score
        return float(metric(y, self.predict(X), sample_weight=sample_weight))

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the importance. An interaction's is split among its features."""
        fit = self.model_.additive
        totals = dict.fromkeys(self.columns_.names, 0.0)
        for term, drop in zip(fit.terms, fit.importance, strict=True):
            for name in term.features:
                totals[name] += max(drop, 0) / len(term.features)
        shares: Floats = np.array(list(totals.values())) / (sum(totals.values()) or 1)
        return shares
