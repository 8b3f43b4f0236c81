"""scikit-learn's rules on X and its names, over the package's own intake."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from cwboost.base.typing import Data
from cwboost.data.containers import Records
from cwboost.data.table import Table


@dataclass(frozen=True)
class Columns:
    """The columns of the X that an estimator was fitted on."""

    names: list[str]
    from_array: bool


def set_columns(estimator: BaseEstimator, columns: Columns) -> None:
    """As if it had been fitted on them."""
    estimator.columns_, estimator.n_features_in_ = columns, len(columns.names)
    if not columns.from_array:
        estimator.feature_names_in_ = np.array(columns.names, object)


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
    estimator.columns_ = Columns(table.names, table.is_array)


def _named(X: Data, table: Table) -> Any:
    """What scikit-learn's rules on names should see. They refuse a mix of text and other names."""
    if table.is_array:
        return np.empty((0, len(table.positions)))
    plain = isinstance(X, pd.DataFrame) and not X.columns.inferred_type.startswith("mixed")
    return X if plain else pd.DataFrame(columns=table.names)


def prediction_table(estimator: BaseEstimator, X: Data) -> Table:
    """X under the training names. Named columns must be the same ones in the same order."""
    if not hasattr(estimator, "columns_"):
        check_is_fitted(estimator, "columns_")
    table, names = Table(X), estimator.columns_.names
    if table.names == names and table.is_array == estimator.columns_.from_array:
        return table
    if isinstance(table.container, Records):  # a dict has no order of columns
        return table
    validate_data(estimator, _named(X, table), reset=False, skip_check_array=True)
    # scikit-learn overlooks names that are not text, but here they are names too.
    return Table(X, names) if table.is_array or estimator.columns_.from_array else table
