"""What every container offers: its columns by position, each when it is asked for."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cwboost.base.typing import Floats, Integers

if TYPE_CHECKING:
    from scipy.sparse import csc_array


class Container(ABC):
    shape: tuple[int, int]
    #: The columns' names. An array has none.
    names: Sequence[Any] | None = None

    @property
    @abstractmethod
    def data(self) -> Any:
        """All of it, as a pandas frame, an array or a sparse array."""

    @abstractmethod
    def series(self, j: int) -> pd.Series[Any]: ...

    @abstractmethod
    def take(self, rows: Integers | None) -> Container:
        """A copy of some rows, or of all."""

    @property
    def index(self) -> pd.Index[Any]:
        return pd.RangeIndex(self.shape[0])

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.data)

    def numbers(self, positions: Sequence[int]) -> dict[int, Floats]:
        """Those of the columns that are plain numbers, perhaps in the caller's own memory."""
        columns = {j: self.series(j) for j in positions}
        return {j: as_floats(c.to_numpy()) for j, c in columns.items() if is_plain(c.dtype)}

    def cells(self, positions: list[int]) -> Sequence[Any] | None:
        """The rows of those columns as Python values, if that is quick for a few rows."""
        return None

    def sparse(self) -> tuple[list[int], csc_array[Any]] | None:
        """The positions of the sparse columns, and their stored values."""
        return None


def is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiub"


def as_floats(values: Any) -> Floats:
    return np.require(values, float, ["A", "E"])
