"""A fitted multi-target model: its parts, and its predictions, draws and intervals."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, overload

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from cwboost.api.estimators.arguments import Columns, prediction_table, set_columns
from cwboost.api.exporting import ExportableEstimator
from cwboost.api.multitarget.arguments import Mask, read_known
from cwboost.api.multitarget.constraints import Constraints, read_constraints
from cwboost.api.multitarget.errors import Errors, shifted_by_covariance
from cwboost.api.multitarget.formulas import target_formulas
from cwboost.api.multitarget.graph import Graph, Link
from cwboost.api.multitarget.network import Network
from cwboost.api.multitarget.ranges import draws, intervals
from cwboost.base.checks import choice, flag, listed, number, warn, whole
from cwboost.base.parameters import NestedParameters
from cwboost.base.runtime import check_jobs
from cwboost.base.typing import Data, Floats
from cwboost.data.features import one_warning, require_columns
from cwboost.data.table import Table, is_dask
from cwboost.export.description import Formulas
from cwboost.export.formula import Value

MAX_DRAWN_CELLS = 2**28


class FittedLinks(ExportableEstimator, MetaEstimatorMixin, RegressorMixin, NestedParameters):  # type: ignore[misc]
    n_jobs: int | None
    columns_: Columns
    estimators_: list[Any]
    target_names_: list[str]
    target_means_: Floats

    def _hold(
        self,
        network: Network,
        labels: list[Any],
        means: Floats,
        constraints: Constraints,
        errors: Errors | None,
    ) -> None:
        self._network, self._labels, self._constraints = network, labels, constraints
        self.estimators_, self.target_names_ = network.regressors, network.targets
        self.target_means_, self._errors = means, errors
        #: All that a file of format 1 knows of the errors.
        self._covariance: Floats | None = None
        #: A loaded model picks its columns by name, as a loaded `Model` does.
        self._picks_columns = False

    def fitted_parts(self) -> dict[str, Any]:
        check_is_fitted(self)
        self._network.require_built_in("be saved but by pickle, as a file holds no code")
        return {
            "graph": self._network.graph,
            "estimators": self.estimators_,
            "targets": self.target_names_,
            "means": self.target_means_,
            "covariance": self._covariance,
            "columns": self.columns_,
            "withheld": self._network.withheld,
            "constraints": self._constraints,
            "errors": self._errors,
            "numbered": [type(label) is int for label in self._labels],
        }

    def adopt(
        self,
        graph: Graph,
        estimators: list[BaseEstimator],
        targets: list[str],
        means: Floats,
        covariance: Floats | None,
        columns: Columns,
        withheld: list[str] | None = None,
        constraints: Constraints | None = None,
        errors: Errors | None = None,
        numbered: list[bool] | None = None,
    ) -> None:
        """Become the fitted model of a file's parts."""
        network, count = Network(graph, estimators, targets, withheld or []), len(targets)
        network.check(columns)
        constraints = constraints or read_constraints(None, None, targets).within(network.ranges())
        by_target = means, constraints.lower, constraints.upper, constraints.give, numbered
        if not (
            all(part is None or np.shape(part) == (count,) for part in by_target)
            and (covariance is None or covariance.shape == (count, count))
            and (covariance is None or (np.diag(covariance) >= 0).all())
            and (errors is None or errors.suits(count))
        ):
            raise ValueError("its targets and links do not fit together")
        pairs = zip(targets, numbered or [False] * count, strict=True)
        labels = [int(name) if is_number else name for name, is_number in pairs]
        self._hold(network, labels, means, constraints, errors)
        self._covariance, self._picks_columns = covariance, True
        set_columns(self, columns)

    def formulas(self, writer: Formulas, type: str) -> dict[Any, Value]:
        check_is_fitted(self)
        choice("type", type, ["response"])
        values = target_formulas(self._network, self._constraints, writer)
        return dict(zip(self.target_names_, values, strict=True))

    @property
    def links_(self) -> list[Link]:
        check_is_fitted(self)
        return list(self._network.graph.links)

    @property
    def residual_covariance_(self) -> Floats | None:
        check_is_fitted(self)
        return self._covariance if self._errors is None else self._errors.covariance

    def _refuse_dask(self, *collections: Any) -> None:
        if any(map(is_dask, collections)):
            raise TypeError(
                f"{type(self).__name__} cannot take Dask collections here. Call .compute() on "
                "them. Only fit and predict of MultiTargetRegressor take them, for X and Y alike."
            )

    def _table(self, X: Data, by_name: bool = False) -> Table:
        """X's features. The targets may stand among them, and are not used."""
        check_is_fitted(self)
        self._refuse_dask(X)
        table, features = Table(X), self.columns_.names
        if table.is_array or table.names == features:
            return prediction_table(self, X)
        unordered = isinstance(X, Mapping | list)
        if (self._picks_columns or by_name or unordered) and (
            not self.columns_.from_array or set(features) <= set(table.names)
        ):
            require_columns(table, features)
            return Table(pd.DataFrame(table.data).iloc[:, [table.positions[n] for n in features]])
        spare = set(self.target_names_).difference(features)
        kept = [j for name, j in table.positions.items() if name not in spare]
        return prediction_table(self, pd.DataFrame(table.data).iloc[:, kept])

    def _run(self, table: Table, inputs: Any = None) -> tuple[Floats, dict[int, Floats]]:
        if self.columns_.from_array and not table.is_array:
            table = Table(np.asarray(table.data))
        return self._network.run(table, check_jobs(self.n_jobs), inputs)

    def _predict(self, X: Data, known: Data) -> tuple[Floats, Mask, pd.Index[Any]]:
        """Rows × targets: the predictions, and which cells are known; and the rows' index."""
        table, constraints = self._table(X), self._constraints
        self._refuse_dask(known)
        with one_warning() as notes:
            cells = read_known(known, X, table, self.target_names_, notes)
            given = ~np.isnan(cells)
            values = constraints.apply(self._run(table)[0], np.zeros_like(given))
            if given.any():
                if self._covariance is None:
                    values = self._kept_errors("known").given(values, cells)
                else:
                    values = shifted_by_covariance(values, cells, self._covariance)
                values = constraints.apply(values, given)
                warn(constraints.notes_on(values))
        return values, given, table.index

    def _kept_errors(self, need: str) -> Errors:
        if self._errors is None:
            raise ValueError(
                f"{need} needs out-of-fold errors, which a model lacks if it was fitted with "
                "cv=None, on one row or on Dask, if its links refused every fold, or if it comes "
                "from a file of format 1."
            )
        return self._errors

    def _errors_for(self, need: str, given: Mask, least: float = 1) -> Errors:
        """The errors, of which each target that is unknown in some row should have the `least`."""
        errors, names = self._kept_errors(need), np.array(self.target_names_, object)
        counts = np.where(given.all(axis=0), np.inf, errors.counts)
        if (counts == 0).any():
            raise ValueError(
                f"{need} needs out-of-fold errors, but {listed(names[counts == 0])} has none."
            )
        if len(short := names[counts < least]):
            warn([f"The level needs {least:.0f} training rows, which {listed(short)} lack."])
        return errors

    @overload
    def predict(self, X: Data, known: Data = ..., as_frame: Literal[False] = ...) -> Floats: ...
    @overload
    def predict(self, X: Data, known: Data = ..., *, as_frame: Literal[True]) -> pd.DataFrame: ...
    def predict(self, X: Data, known: Data = None, as_frame: bool = False) -> Any:
        """Predict every target.

        Parameters
        ----------
        X
            The features. Columns of targets among them are ignored.
        known
            A frame with any of Y's columns, empty where unknown, or a dict of columns or single
            values. Known cells are returned as they are, and the errors on them correct the others.
        as_frame
            Return a frame with the targets' names and X's index.

        Returns
        -------
        numpy.ndarray or pandas.DataFrame
            Rows × targets, in the order of Y's columns.
        """
        flag("as_frame", as_frame)
        values, _, index = self._predict(X, known)
        return pd.DataFrame(values, index, pd.Index(self._labels)) if as_frame else values

    def sample(self, X: Data, n: int, known: Data = None, *, random_state: Any = 0) -> Floats:
        """Draw whole rows of targets, with the shapes and the dependence of the out-of-fold errors.

        Parameters
        ----------
        X, known
            As for `predict`.
        n
            The number of draws for each row. Different rows are drawn independently.
        random_state
            Seeds the draws.

        Returns
        -------
        numpy.ndarray
            n × rows × targets.
        """
        values, given, _ = self._predict(X, known)
        count = whole("n", n, 1, MAX_DRAWN_CELLS // max(values.size, 1))
        if not isinstance(random_state, np.random.Generator):
            random_state = np.random.default_rng(
                check_random_state(random_state).randint(2**31 - 1)
            )
        errors = self._errors_for("sample", given)
        return draws(errors, self._constraints, values, given, count, random_state)

    def predict_interval(
        self, X: Data, level: float = 0.9, joint: bool = False, known: Data = None
    ) -> Floats:
        """Intervals that hold new values of the targets, from the out-of-fold errors.

        Parameters
        ----------
        X, known
            As for `predict`.
        level
            The share of new values that lie inside.
        joint
            Let that be the share of rows that have all their targets inside.

        Returns
        -------
        numpy.ndarray
            Rows × targets × 2: the lower and the upper end.
        """
        level, joint = number("level", level, 0, 1), flag("joint", joint)
        with one_warning():
            values, given, _ = self._predict(X, known)
            errors = self._errors_for("predict_interval", given, round(2 / (1 - level)) - 1)
        return intervals(errors, self._constraints, values, given, level, joint)
