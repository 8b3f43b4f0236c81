"""`Compboost` as a plain scikit-learn regressor."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils import get_tags

from cwboost import _core
from cwboost.api.compboost import Compboost
from cwboost.api.estimators.arguments import (
    Columns,
    prediction_table,
    record_names,
    set_columns,
    training_table,
)
from cwboost.api.estimators.regressor import CWBoostRegressor, as_number_loss, regression_score
from cwboost.api.exporting import ExportableEstimator
from cwboost.api.model import Model
from cwboost.api.quickstart import add_to_all, train_to_stop
from cwboost.base.checks import unique_name, whole
from cwboost.base.parameters import NestedParameters
from cwboost.base.typing import Data, Floats
from cwboost.data.beside import sample_weights, target_column, target_name
from cwboost.data.features import one_warning
from cwboost.data.table import Table, is_dask
from cwboost.learners.base import Baselearner
from cwboost.learners.polynomial import BaselearnerPolynomial
from cwboost.learners.spline import BaselearnerPSpline
from cwboost.losses.base import Loss


class CompboostRegressor(ExportableEstimator, RegressorMixin, NestedParameters):  # type: ignore[misc]
    """Boosting with one kind of base-learner.

    Parameters
    ----------
    learner
        Goes on every numeric column; by default `BaselearnerPSpline()`. Each level of a factor gets
        a dummy.
    loss
        A loss of one numeric target, or its name; by default quadratic.
    learning_rate, iterations, cv, n_jobs
        As for `boost_splines`: with `iterations=None`, cross-validation chooses them.

    Attributes
    ----------
    model_ : Model
        Explains, plots and saves the fit.

    Examples
    --------
    >>> from cwboost import BaselearnerPolynomial
    >>> line = CompboostRegressor(BaselearnerPolynomial(), learning_rate=0.5, iterations=100)
    >>> line.fit([[0], [1], [2]], [1, 3, 5]).predict([[10]]).round(3)
    array([21.])
    """

    def __init__(
        self,
        learner: Baselearner | None = None,
        loss: Loss | str | None = None,
        learning_rate: float = 0.05,
        iterations: int | None = None,
        *,
        cv: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.learner = learner
        self.loss = loss
        self.learning_rate = learning_rate
        self.iterations = iterations
        self.cv = cv
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        tags.target_tags = get_tags(CWBoostRegressor(self._loss)).target_tags
        return tags

    @property
    def _loss(self) -> Loss | str:
        return "quadratic" if self.loss is None else self.loss

    def fit(self, X: Data, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. The arguments are those of `CWBoostRegressor.fit`."""
        learner = BaselearnerPSpline() if self.learner is None else self.learner
        if not isinstance(learner, Baselearner):
            raise TypeError(
                f"learner must be an object such as BaselearnerPSpline(), not {learner!r}."
            )
        if self.iterations is not None:
            whole("iterations", self.iterations, 0, _core.MAX_ITERATIONS)
        _refuse_dask(X)
        table, loss = training_table(self, X, y), as_number_loss(self._loss)
        with one_warning() as notes:
            column, taken = target_column(y, X, table, notes), set(table.names)
            target = unique_name(target_name(column), taken)
            roles, weights = {target: column.array}, None
            if sample_weight is not None:
                weights = unique_name("sample_weight", taken)
                roles[weights] = pd.array(sample_weights(sample_weight, X, table, notes))
            data = Table(table.frame_with(roles))
            model = Compboost(
                data, target, loss, self.learning_rate, weights=weights, n_jobs=self.n_jobs
            )
            add_to_all(model.training, {_id_of(learner): learner})
            fit = train_to_stop(model, self.iterations, cv=self.cv).snapshot
        last = replace(fit.history.last, array_widths=table.array_widths)
        self.model_ = Model(replace(fit.history, last=last).snapshot(fit.iteration), self.n_jobs)
        record_names(self, X, table)
        return self

    def adopt(self, model: Model, columns: Columns) -> None:
        """Become the fitted estimator of that model."""
        self.model_ = model
        set_columns(self, columns)

    def predict(self, X: Data) -> Floats:
        """The predicted means, or whatever else the loss estimates."""
        _refuse_dask(X)
        table = prediction_table(self, X)
        self.model_.n_jobs = self.n_jobs
        return self.model_.predict(table, type="response")

    def score(self, X: Data, y: Any, sample_weight: Any = None) -> float:
        """As for `CWBoostRegressor`."""
        _refuse_dask(X)
        return regression_score(self, X, y, sample_weight)


def _refuse_dask(X: Data) -> None:
    if is_dask(X):
        raise TypeError("CompboostRegressor cannot take Dask collections. CWBoostRegressor can.")


def _id_of(learner: Baselearner) -> str:
    """As `boost_splines` and `boost_linear` name theirs."""
    if learner in (BaselearnerPolynomial(), BaselearnerPolynomial(intercept=False)):
        return "linear"
    return type(learner).__name__.removeprefix("Baselearner").lower().replace("pspline", "spline")
