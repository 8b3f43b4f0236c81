"""The arguments of `fit`, paired partition by partition."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
from dask.sizeof import sizeof

from cwboost.base.typing import Data, Floats
from cwboost.data.beside import aligned_column, target_column, target_name
from cwboost.data.features import Notes
from cwboost.data.headers import refuse_misread
from cwboost.data.table import Table, is_dask
from cwboost.data.targets import checked_weights
from cwboost.data.vetting import without_empty_rows
from cwboost.fitting.dask.partitions import Partitions, row_blocks


@dataclass(frozen=True, eq=False)
class Rows:
    """One partition as the user passed it. Its weights are checked, but not yet rescaled."""

    X: Data
    y: pd.Series[Any]
    weights: Floats
    groups: pd.Series[Any] | None
    notes: list[str]

    def __sizeof__(self) -> int:
        return int(sizeof(list(vars(self).values())))

    @property
    def target(self) -> str:
        return target_name(self.y)

    def weighted(self) -> tuple[Table, pd.Series[Any], Floats]:
        """The features, targets and weights of the rows that count."""
        table, kept = Table(self.X), np.flatnonzero(self.weights)
        if len(kept) == table.rows:
            return table, self.y, self.weights
        return table.take(kept), self.y.iloc[kept], self.weights[kept]


def _pair(X: Data, y: Any, weight: Any, groups: Any) -> Rows:
    table, notes = Table(X), Notes()
    column = partial(aligned_column, X=X, table=table, notes=notes)
    if np.isscalar(weight):
        weight = np.full(table.rows, weight)
    refuse_misread(table.container)
    target = target_column(y, X, table, notes)
    weights = checked_weights(column(weight, "sample_weight"), "sample_weight", table)
    weights = without_empty_rows(table, [target], weights)
    groups = None if groups is None else column(groups, "groups")
    return Rows(X, target, weights, groups, notes.other)


def _beside(X: Any, values: Any, role: str, count: int) -> list[Any]:
    if not is_dask(values):
        raise TypeError(
            f"X is a Dask collection, so {role} must be one with the same partitions, such as a "
            f"column of the same frame, not {type(values).__name__}."
        )
    arrays = isinstance(X, da.Array) and isinstance(values, da.Array)
    if arrays and values.shape[:1] == X.shape[:1] and not np.isnan(X.shape[0]):
        values = values.rechunk({0: X.chunks[0]})
    blocks = row_blocks(values)
    if len(blocks) != count:
        raise ValueError(
            f"X has {count} partitions, but {role} has {len(blocks)}. Rows are paired by position "
            "within partitions, so take both from one frame."
        )
    return blocks


def pair_rows(X: Any, y: Any, sample_weight: Any, groups: Any) -> Partitions[Rows]:
    blocks = Partitions.of(X)
    count = len(blocks.parts)
    if sample_weight is None or np.isscalar(sample_weight):
        weights = [1.0 if sample_weight is None else sample_weight] * count
    else:
        weights = _beside(X, sample_weight, "sample_weight", count)
    groups = [None] * count if groups is None else _beside(X, groups, "groups", count)
    return blocks.map(_pair, _beside(X, y, "y", count), weights, groups)
