"""Columns that come apart from the table, such as scikit-learn's y and sample_weight."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from cwboost.base.checks import unique_name
from cwboost.base.typing import Data, Floats
from cwboost.data.containers import decoded
from cwboost.data.features import Notes
from cwboost.data.headers import refuse_misread
from cwboost.data.table import Table
from cwboost.data.targets import read_weights
from cwboost.data.training import NONE
from cwboost.data.vetting import refuse_leak


def _warn_of_column_vector() -> None:
    """In scikit-learn's own words. It takes a second to import, so only this case does."""
    from sklearn.utils.validation import column_or_1d

    column_or_1d(np.empty((0, 1)), warn=True)


def aligned_column(values: Any, role: str, X: Data, table: Table, notes: Notes) -> pd.Series[Any]:
    """One value for each row of X."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        _warn_of_column_vector()
        values = values.iloc[:, 0]
    if isinstance(values, pd.Series):
        column = decoded(values)
    elif hasattr(values, "to_frame"):
        other = Table(values.to_frame())
        column = other.series(other.names[0]).rename(other.names[0] or None)
    elif hasattr(values, "null_count") and hasattr(values, "type"):  # an Arrow array
        column = decoded(pd.Series(values, dtype=pd.ArrowDtype(values.type)))
    elif isinstance(values, pd.api.extensions.ExtensionArray):
        column = decoded(pd.Series(values))
    else:
        if isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(object), np.nan)
        mixed = isinstance(values, list | tuple) and any(isinstance(v, str) for v in values)
        array = np.asarray(values, object if mixed else None)
        if array.ndim == 2 and array.shape[1] == 1:
            _warn_of_column_vector()
        elif array.ndim != 1:
            raise ValueError(
                f"{role} should be a 1d array, got an array of shape {array.shape} instead."
            )
        column = pd.Series(array.ravel())
    check_pairing(values, len(column), role, X, table.rows, notes)
    return column


def target_name(column: pd.Series[Any]) -> str:
    return "y" if column.name is None else str(column.name)


def target_column(y: Any, X: Data, table: Table, notes: Notes) -> pd.Series[Any]:
    """The target. X must be features alone: neither hold it, nor whole lines of a file."""
    refuse_misread(table.container)
    column = aligned_column(y, "y", X, table, notes)
    if target_name(column) in table.positions:
        refuse_leak(table, target_name(column), column)
        # Or tables and plots would take that feature of new data for what was observed.
        return column.rename(unique_name("target", set(table.positions)))
    return column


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
    return read_weights(column, "sample_weight", table)
