"""Failure times on Dask, where a target is one column: a censored time travels as its negative."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cwboost.base.typing import Floats, Labels
from cwboost.data.table import Table, is_dask
from cwboost.data.targets import read_numbers
from cwboost.data.values import is_blank
from cwboost.losses.base import TargetColumns, only_target
from cwboost.losses.survival import LossAFT


@dataclass(frozen=True)
class SignedTimes(LossAFT):
    target_kind = "number"

    def read(self, columns: TargetColumns, classes: Labels | None) -> Floats:
        name, column = only_target(self, columns)
        return read_numbers(column, "target", name)[:, None]

    def read_beside(self, y: Floats, table: Table) -> Floats:
        return np.hstack([np.abs(y), y > 0])


def _signed(block: pd.DataFrame) -> pd.Series[float]:
    """Blank rows stay blank, as they may have no weight."""
    table, signed = Table(block), np.full(len(block), np.nan)
    filled = np.flatnonzero(~np.any([is_blank(block[name]) for name in block], axis=0))
    rows = table.take(filled)
    with rows.numbered():
        time, event = LossAFT().read({name: rows.series(name) for name in rows.names}, None).T
    signed[filled] = np.where(event, time, -time)
    return pd.Series(signed, block.index, name=", ".join(table.names))


def signed_times(y: Any) -> tuple[Any, tuple[str, ...]]:
    """The lazy column, and the names of the time and the event."""
    if not is_dask(y) or y.ndim != 2 or y.shape[1] != 2:
        raise ValueError(
            "On Dask, y must be a Dask frame or array of (time, event). For late entry, call "
            ".compute() on the data."
        )
    frame = y if hasattr(y, "columns") else y.rechunk({1: 2}).to_dask_dataframe(["time", "event"])
    names = tuple(map(str, frame.columns))
    return frame.map_partitions(_signed, meta=(", ".join(names), float)), names
