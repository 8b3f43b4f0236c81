"""What the regressor and the classifier share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.metrics import accuracy_score, r2_score

from cwboost import _core
from cwboost.api.estimators.arguments import (
    Columns,
    prediction_table,
    record_names,
    set_columns,
    training_table,
)
from cwboost.api.model import Model
from cwboost.base.checks import choice, warn, whole
from cwboost.base.runtime import check_jobs, thread_count
from cwboost.base.typing import Data, Floats, Labels, Name
from cwboost.data.beside import aligned_column, sample_weights, target_name
from cwboost.data.features import Feature, Notes
from cwboost.data.folds import make_folds
from cwboost.data.table import Table, is_dask
from cwboost.fitting.tuning.assemble import assemble
from cwboost.fitting.tuning.axes import SharedAxes
from cwboost.fitting.tuning.recipe import Recipe, run_recipe
from cwboost.fitting.tuning.sources import MemorySource, Source
from cwboost.fitting.tuning.stage import Stage
from cwboost.losses.base import Loss, TargetColumns
from cwboost.model.additive import AdditiveModel
from cwboost.model.history import History, along
from cwboost.model.outcome import Outcome, learn_outcome


class SelfTuning(BaseEstimator):  # type: ignore[misc]
    loss: Any
    interactions: str | int | Sequence[tuple[Name, Name]]
    monotone: Mapping[Name, int] | None
    offset: Name | None
    cv: Any
    n_jobs: int | None
    random_state: Any
    model_: Model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _loss(self) -> Loss | Callable[[TargetColumns], Loss]:
        raise NotImplementedError

    def _monotone(
        self, table: Table, features: Mapping[str, Feature], outcome: Outcome
    ) -> dict[str, int]:
        if not isinstance(self.monotone, Mapping | None):
            raise TypeError(f"monotone must map features to 1 or -1, not {self.monotone!r}.")
        directions = {
            table.resolve(n, "monotone feature"): d for n, d in (self.monotone or {}).items()
        }
        for name, direction in directions.items():
            if direction not in (1, 0, -1):
                raise ValueError(f"monotone[{name!r}] must be 1 or -1, not {direction!r}.")
            if name == outcome.offset or (name in features and features[name].is_factor):
                raise ValueError(
                    f"monotone needs a numeric feature, but {name!r} is a factor or the offset."
                )
            if outcome.loss.name == "multinomial":
                raise ValueError("monotone needs a single score, so at most two classes.")
        return {name: int(direction) for name, direction in directions.items() if direction}

    def _recipe(
        self, table: Table, features: Mapping[str, Feature], outcome: Outcome, rows: int
    ) -> Recipe:
        monotone = self._monotone(table, features, outcome)
        interactions: str | int | list[tuple[str, str]]
        if isinstance(self.interactions, str):
            interactions = choice("interactions", self.interactions, ["auto"])
        elif isinstance(self.interactions, Integral) or not np.iterable(self.interactions):
            interactions = whole("interactions", self.interactions, 0)
        else:
            pairs = {}
            for pair in self.interactions:
                if isinstance(pair, str) or np.shape(pair) != (2,) or pair[0] == pair[1]:
                    raise ValueError(f"Each of interactions must be two features, not {pair!r}.")
                first, second = (table.resolve(name, "interaction feature") for name in pair)
                if {first, second} & {*monotone, outcome.offset}:
                    raise ValueError(f"The pair {pair!r} has a monotone feature or the offset.")
                if first in features and second in features:
                    pairs[frozenset((first, second))] = first, second
            interactions = list(pairs.values())
        threads = thread_count(check_jobs(self.n_jobs), 50 * rows * len(features))
        return Recipe(outcome.loss, interactions, monotone, threads)

    def _adopt(
        self,
        source: Source,
        stages: Sequence[Stage],
        outcome: Outcome,
        features: Mapping[str, Feature],
        table: Table,
    ) -> None:
        terms, path, held_out = assemble(source, stages)
        blank = AdditiveModel(
            outcome, features, terms, path.start, {}, path.drop[:0], 0, 0, table.array_widths
        )
        last = along(blank, path, path.iterations)
        history = History(path, last, {"cv_risk": held_out}, ("cv_risk",))
        self.model_ = Model(history.snapshot(), self.n_jobs)
        if outcome.classes is not None:
            self.classes_ = outcome.classes

    def fit(self, X: Data, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X
            A pandas or polars frame, or a 2-D array. It may hold factors, times and missing values.
        y
            The target.
        sample_weight
            Whole numbers count repeated rows; others are rescaled to average 1.
        groups
            Rows of one group are held out together.
        """
        if is_dask(X):
            from cwboost.api.dask.fit import fit_on_dask

            fit_on_dask(self, X, y, sample_weight, groups)
        else:
            self._fit_in_memory(X, y, sample_weight, groups)
        return self

    def fit_held_out(
        self,
        X: Data,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        shared: SharedAxes | None = None,
    ) -> Floats:
        """Fit, and return rows × scores from the folds that held out each row of positive weight."""
        stage = self._fit_in_memory(X, y, sample_weight, groups, shared)
        assert isinstance(stage.sums, _core.FoldRows)
        return stage.sums.held_out_scores(stage.coefficients) + stage.shift

    def adopt(self, model: Model, columns: Columns) -> None:
        """Become the fitted estimator of that model."""
        self.model_ = model
        if model.classes is not None:
            self.classes_ = model.classes
        set_columns(self, columns)

    def _targets(self, X: Data, y: Any, table: Table, notes: Notes) -> TargetColumns:
        target = aligned_column(y, "y", X, table, notes)
        return {target_name(target): target}

    def _fit_in_memory(
        self, X: Data, y: Any, sample_weight: Any, groups: Any, shared: SharedAxes | None = None
    ) -> Stage:
        """Returns the last stage, whose folds still hold their scores."""
        table, notes = training_table(self, X, y), Notes()
        targets = self._targets(X, y, table, notes)
        target = list(targets.values())[-1]
        if groups is not None:
            groups = aligned_column(groups, "groups", X, table, notes).to_numpy()
        offset = None if self.offset is None else table.resolve(self.offset, "offset column")
        outcome, observed = learn_outcome(
            table,
            targets,
            self._loss(),
            sample_weights(sample_weight, X, table, notes),
            offset,
        )
        shared = shared or SharedAxes(table.names, check_jobs(self.n_jobs))
        axes = shared.on(table, observed, [name for name in table.names if name != offset], notes)
        features = axes.data.features
        recipe = self._recipe(table, features, outcome, table.rows)
        folds = make_folds(
            self.cv, observed, X, target, groups, is_classifier(self), self.random_state
        )
        warn(notes.sentences())
        source = MemorySource(
            axes.margins, observed, outcome.loss.engine(outcome.classes, "auto"), folds
        )
        stages = run_recipe(source, axes, list(features), recipe)
        self._adopt(source, stages, outcome, features, table)
        record_names(self, X, table)
        return stages[-1]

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
        """Each column's share of the drop in risk. A pair's is split between its features."""
        fit = self.model_.additive
        totals = dict.fromkeys(self._column_names, 0.0)
        for term, drop in zip(fit.terms, fit.importance, strict=True):
            for name in term.features:
                totals[name] += max(drop, 0) / len(term.features)
        shares: Floats = np.array(list(totals.values())) / (sum(totals.values()) or 1)
        return shares
