"""The targets and weights of the rows that a table summarises."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from cwboost.base.checks import warn
from cwboost.base.typing import Data, Floats
from cwboost.data.beside import aligned_column
from cwboost.data.features import Notes
from cwboost.data.table import Table
from cwboost.data.targets import read_numbers, read_weights
from cwboost.model.additive import AdditiveModel


def beside(data: Data, table: Table, values: Any, role: str) -> pd.Series[Any]:
    """Values that come apart from the data, as they do for scikit-learn's estimators."""
    notes = Notes()
    column = aligned_column(values, role, data, table, notes)
    warn(notes.sentences())
    return column


def row_weights(fit: AdditiveModel, data: Data, table: Table, given: Any) -> Floats:
    """Not rescaled, so that their sums mean what they do in the data."""
    if table.rows == 0:
        raise ValueError("The data has no rows.")
    if given is not None:
        name, column = "sample_weight", beside(data, table, given, "sample_weight")
    elif fit.outcome.weights is not None and fit.outcome.weights in table.positions:
        name, column = fit.outcome.weights, table.series(fit.outcome.weights)
    else:
        return np.ones(table.rows)
    read_weights(column, name)  # refuses bad ones
    return read_numbers(column, "weight", name)
