"""What the four multi-target models share: all but the arrangement of their links."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin, is_classifier
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted

from cwboost.api.estimators.arguments import prediction_table, record_names, training_table
from cwboost.api.estimators.regressor import CWBoostRegressor
from cwboost.api.multitarget.arguments import read_known, read_rows, target_cells, target_table
from cwboost.api.multitarget.graph import Graph, Link
from cwboost.api.multitarget.known import given_known, shrunk_covariance
from cwboost.api.multitarget.links import LinkFitter
from cwboost.api.multitarget.metrics import mean_score, target_scores
from cwboost.api.multitarget.prediction import mean_outputs, predict_targets
from cwboost.base.checks import choice
from cwboost.base.runtime import check_jobs, thread_count
from cwboost.base.typing import Data, Floats
from cwboost.data.beside import check_pairing, sample_weights
from cwboost.data.features import Notes, one_warning, require_columns
from cwboost.data.table import Table, is_dask

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class LinkedRegressor(MetaEstimatorMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """The base of the multi-target models.

    Attributes
    ----------
    target_names_ : list of str
        Y's columns; those of an array are y0, y1, ….
    estimators_ : list
        The fitted links, each after those that feed it.
    links_ : list of Link
        For each of them, its `target` as a position in Y and its `inputs` as positions in the list.
    target_means_ : numpy.ndarray
        The targets' training means.
    residual_covariance_ : numpy.ndarray or None
        The shrunk covariance of the out-of-fold residuals, which `predict(known=...)` uses.
    """

    estimator: Any
    cv: Any
    n_jobs: int | None
    random_state: Any
    estimators_: list[Any]
    target_names_: list[str]
    target_means_: Floats
    residual_covariance_: Floats | None
    _graph: Graph
    #: A loaded model picks its columns by name, as a loaded `Model` does.
    _picks_columns = False

    def _arrange(self, targets: Sequence[str], random: np.random.Generator) -> Graph:
        raise NotImplementedError

    def _regressor(self) -> Any:
        regressor = CWBoostRegressor() if self.estimator is None else self.estimator
        if not isinstance(regressor, BaseEstimator) or is_classifier(regressor):
            raise TypeError(f"estimator must be a scikit-learn regressor, not {regressor!r}.")
        return regressor

    def __sklearn_tags__(self) -> Any:
        tags, own = super().__sklearn_tags__(), get_tags(self._regressor())
        tags.input_tags.allow_nan = own.input_tags.allow_nan
        tags.input_tags.string = own.input_tags.string
        tags.target_tags.positive_only = own.target_tags.positive_only
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        return tags

    def _refuse_dask(self, *collections: Any) -> None:
        if any(map(is_dask, collections)):
            raise TypeError(
                f"{type(self).__name__} cannot take Dask collections here. Call .compute() on "
                "them. Only fit and predict of MultiTargetRegressor take them, for X and Y alike."
            )

    def _input_kind(self) -> str | None:
        inputs = choice("inputs", self.inputs, ("cv", "fitted", "true"))
        if inputs == "cv" and self.cv is None:
            raise ValueError('inputs="cv" needs folds. Give cv, or use inputs="true" or "fitted".')
        return inputs

    def fit(
        self,
        X: Data,
        Y: Data = None,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        y: Data = None,
    ) -> Self:
        """Fit the links.

        Parameters
        ----------
        X
            A pandas or polars frame, or a 2-D array.
        Y
            A column for each target. A link trains on the rows that have its target.
        sample_weight
            Passed to every fit of a link. Rows of weight 0 are dropped.
        groups
            Rows of one group stay together in the inner folds.
        y
            scikit-learn's name for `Y`.
        """
        if Y is not None and y is not None:
            raise TypeError("Y and y are two names for the targets. Pass only one.")
        self._fit(X, y if Y is None else Y, sample_weight, groups)
        return self

    def _fit(self, X: Data, Y: Data, sample_weight: Any, groups: Any) -> None:
        self._refuse_dask(X, Y, sample_weight, groups)
        regressor, inputs = self._regressor(), self._input_kind()
        threads = thread_count(check_jobs(self.n_jobs))
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        with one_warning() as notes:
            table = training_table(self, X, Y)
            rows = read_rows(X, table, Y, sample_weight, groups, self.cv, notes)
            graph = self._arrange(rows.targets, np.random.default_rng(seed))
            fitter = LinkFitter(regressor, rows, graph, inputs, int(seed), threads)
            with rows.table.numbered():
                fitter.run()
        weights = _weights(rows.weights, rows.Y, rows.table, Notes())
        residuals = rows.Y - mean_outputs(graph, fitter.held_out, len(rows.targets))
        self._adopt(
            graph,
            [fitter.regressors[index] for index in range(len(graph.links))],
            rows.targets,
            weights @ np.nan_to_num(rows.Y) / (weights @ ~np.isnan(rows.Y)),
            None if np.isnan(residuals).all() else shrunk_covariance(residuals, weights),
        )
        record_names(self, X, table)

    def _adopt(
        self,
        graph: Graph,
        regressors: list[Any],
        targets: list[str],
        means: Floats,
        covariance: Floats | None,
    ) -> None:
        self._graph, self.estimators_, self.target_names_ = graph, regressors, targets
        self.target_means_, self.residual_covariance_ = means, covariance
        self._picks_columns = False

    @property
    def links_(self) -> list[Link]:
        check_is_fitted(self)
        return list(self._graph.links)

    def _table(self, X: Data) -> Table:
        """X's features. The targets may stand among them, and are not used."""
        check_is_fitted(self)
        self._refuse_dask(X)
        table, features = Table(X), self._column_names
        if self._picks_columns and not (table.is_array and self._fitted_on_array):
            require_columns(table, features)
        if table.is_array or table.names == features:
            return prediction_table(self, X)
        if self._picks_columns:
            return Table(pd.DataFrame(table.data).iloc[:, [table.positions[n] for n in features]])
        spare = set(self.target_names_).difference(features)
        kept = [j for name, j in table.positions.items() if name not in spare]
        return prediction_table(self, pd.DataFrame(table.data).iloc[:, kept])

    def predict(self, X: Data, known: Data = None) -> Floats:
        """Predict every target.

        Parameters
        ----------
        X
            The features. Columns of targets among them are ignored.
        known
            A frame with any of Y's columns, empty where unknown. Known cells are returned as they
            are, and the others are corrected by the errors on them.

        Returns
        -------
        numpy.ndarray
            Rows × targets, in the order of Y's columns.
        """
        table, targets = self._table(X), self.target_names_
        if self._fitted_on_array and not table.is_array:
            table = Table(np.asarray(table.data))
        with one_warning() as notes:
            predictions = predict_targets(
                self._graph, self.estimators_, table, targets, check_jobs(self.n_jobs)
            )
            if known is None:
                return predictions
            self._refuse_dask(known)
            if self.residual_covariance_ is None:
                raise ValueError(
                    "known needs out-of-fold residuals, which a model lacks if it was fitted with "
                    "cv=None, on one row or on Dask."
                )
            cells = read_known(known, X, table, targets, notes)
        shifted = given_known(predictions, cells, self.residual_covariance_)
        if get_tags(self.estimators_[0]).target_tags.positive_only:
            shifted[np.isnan(cells) & (shifted < 0)] = 0
        return shifted

    def score_targets(self, X: Data, Y: Data, sample_weight: Any = None) -> pd.DataFrame:
        """Score each target on the rows that have it.

        Returns
        -------
        pandas.DataFrame
            A row for each target: `r2`, `rmse`, and `rrmse`, which is the RMSE relative to that of
            the training mean.
        """
        self._refuse_dask(X, Y)
        with one_warning() as notes:
            predictions, names = self.predict(X), self.target_names_
            targets = target_table(Y, names)
            check_pairing(Y, targets.rows, "Y", X, len(predictions), notes)
            weights = _weights(sample_weight, X, targets, notes)
        truth = target_cells(targets, names, weights > 0)
        return target_scores(truth, predictions, self.target_means_, names, weights)

    def score(self, X: Data, y: Data, sample_weight: Any = None) -> float:
        """The mean of the targets' R²."""
        with one_warning():
            return mean_score(self.score_targets(X, y, sample_weight)["r2"])

    def plot_graph(self, ax: Axes | None = None) -> Axes:
        """Draw the links and what feeds them."""
        from cwboost.api.multitarget.plot import plot_graph

        check_is_fitted(self)
        return plot_graph(self._graph, self.target_names_, ax)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON, for `cwboost.load`. Its links must be cwboost's own."""
        from cwboost.api.files import save

        save(self, path)


def _weights(sample_weight: Any, X: Data, table: Table, notes: Notes) -> Floats:
    return sample_weights(1 if sample_weight is None else sample_weight, X, table, notes)
