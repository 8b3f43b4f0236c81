"""Why one row gets its score."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cwboost.base.typing import Data
from cwboost.data.table import Table
from cwboost.model.fitted import FittedModel


def one_row(row: Data) -> Table:
    if isinstance(row, Mapping | pd.Series):
        row = pd.DataFrame([dict(row.items())])
    elif isinstance(row, np.ndarray | list | tuple) and np.ndim(row) == 1:
        row = row[None, :] if isinstance(row, np.ndarray) else [row]
    table = Table(row)
    if table.rows != 1:
        raise ValueError(f"Expected one row, not {table.rows}. For several, use predict_terms.")
    return table


def contributions(model: FittedModel, row: Table) -> pd.DataFrame:
    """Parts × scores: the intercept, any offset, then the features by the size of their effect."""
    terms = model.predict_terms(row)
    parts = list(dict.fromkeys(terms.columns.get_level_values(-1)))
    several = terms.columns.nlevels > 1
    scores = terms.columns.unique(0) if several else pd.Index(["contribution"])
    table = pd.DataFrame(terms.to_numpy().reshape(len(scores), -1).T, parts, scores)
    fixed = parts[parts.index("intercept") :]
    by_size = table.drop(fixed).abs().max(axis=1).sort_values(ascending=False, kind="stable")
    return table.loc[[*fixed, *by_size.index]].rename_axis("part")
