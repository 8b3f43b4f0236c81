"""scikit-learn's X, y and sample_weight, read by the package's own intake."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from .._typing import Data, Floats
from ..intake.features import Notes
from ..intake.table import Table
from ..intake.targets import read_weights
from ..intake.training import NONE


def training_table(estimator: BaseEstimator, X: Data, y: Any) -> Table:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    table = Table(X)
    for count, what in ((table.rows, "sample"), (len(table.positions), "feature")):
        if count == 0:
            shape = table.rows, len(table.positions)
            raise ValueError(f"Found 0 {what}(s) (shape={shape}) while a minimum of 1 is required.")
    return table


def record_names(estimator: BaseEstimator, X: Data, table: Table) -> None:
    """Set `n_features_in_` and `feature_names_in_`. Do so last: a failed fit changes nothing."""
    validate_data(estimator, _named(X, table), skip_check_array=True)
    estimator._column_names = table.names
    estimator._fitted_on_array = table.is_array


def _named(X: Data, table: Table) -> Any:
    """What scikit-learn's rules on names should see. They refuse a mix of text and other names."""
    if table.is_array:
        return np.empty((0, len(table.positions)))
    mixed = isinstance(X, pd.DataFrame) and X.columns.inferred_type.startswith("mixed")
    return pd.DataFrame(columns=table.names) if mixed else X


def prediction_table(estimator: BaseEstimator, X: Data) -> Table:
    """X under the training names. Named columns must be the same ones in the same order."""
    if not hasattr(estimator, "_column_names"):
        check_is_fitted(estimator, "_column_names")
    table, names = Table(X), estimator._column_names
    if table.names == names and table.is_array == estimator._fitted_on_array:
        return table
    validate_data(estimator, _named(X, table), reset=False, skip_check_array=True)
    # scikit-learn overlooks names that are not text, but here they are names too.
    return Table(X, names) if table.is_array or estimator._fitted_on_array else table


def aligned_column(values: Any, role: str, X: Data, table: Table, notes: Notes) -> pd.Series[Any]:
    """One value for each row of X."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        column_or_1d(np.empty((0, 1)), warn=True)
        values = values.iloc[:, 0]
    if isinstance(values, pd.Series):
        column = values
    elif hasattr(values, "to_frame"):
        other = Table(values.to_frame())
        column = other.series(other.names[0]).rename(other.names[0] or None)
    else:
        if isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(object), np.nan)
        mixed = isinstance(values, list | tuple) and any(isinstance(v, str) for v in values)
        array = np.asarray(values, object if mixed else None)
        if array.ndim == 2 and array.shape[1] == 1:
            column_or_1d(np.empty((0, 1)), warn=True)
        elif array.ndim != 1:
            raise ValueError(
                f"{role} should be a 1d array, got an array of shape {array.shape} instead."
            )
        column = pd.Series(array.ravel())
    check_pairing(values, len(column), role, X, table.rows, notes)
    return column


def target_name(column: pd.Series[Any]) -> str:
    return "y" if column.name is None else str(column.name)


def check_pairing(values: Any, count: int, role: str, X: Data, rows: int, notes: Notes) -> None:
    """The `count` rows of `values` must pair, by position, with the `rows` of X."""
    if count != rows:
        raise ValueError(f"X and {role} have inconsistent numbers of samples: {rows} and {count}.")
    if not (isinstance(values, pd.Series | pd.DataFrame) and isinstance(X, pd.DataFrame)):
        return
    if not values.index.equals(X.index) and values.index.isin(X.index).all():
        notes.other.append(
            f"The index of {role} is that of X in another order, but rows are paired by position. "
            f"Pass {role}.loc[X.index], or {role}.to_numpy() if position is meant."
        )


def sample_weights(sample_weight: Any, X: Data, table: Table, notes: Notes) -> Floats:
    if sample_weight is None:
        return NONE
    if np.isscalar(sample_weight):
        sample_weight = np.full(table.rows, sample_weight)
    column = aligned_column(sample_weight, "sample_weight", X, table, notes)
    return read_weights(column, "sample_weight")


def is_dask(X: Data) -> bool:
    return hasattr(X, "__dask_graph__")
