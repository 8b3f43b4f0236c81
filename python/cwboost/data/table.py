"""One view of pandas frames, other frames and arrays."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from cwboost.base.checks import listed, unknown
from cwboost.base.typing import Data, Floats, Integers, Name
from cwboost.data.rows import RowError

#: Plain numbers come as an array, which may be the caller's own memory; all else as a series.
RawColumn: TypeAlias = "Floats | pd.Series[Any]"
_PLAIN_KINDS = "fiub"


def is_dask(X: Data) -> bool:
    return hasattr(X, "__dask_graph__")


def _from_other_library(data: Data) -> pd.DataFrame | None:
    import narwhals.stable.v2 as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("Lazy frames are not supported here. Collect or compute the frame first.")
    if not isinstance(frame, nw.DataFrame):
        return None

    def convert(column: Any) -> Any:
        values, dtype = column.to_numpy(), column.dtype
        if isinstance(dtype, nw.Enum):
            return pd.Categorical(values, categories=dtype.categories)
        if isinstance(dtype, nw.Categorical):
            return pd.Categorical(values)
        if isinstance(dtype, nw.Datetime) and dtype.time_zone:
            return pd.to_datetime(values, utc=True)
        return values if values.ndim == 1 else list(values)

    return pd.DataFrame({c.name: convert(c) for c in frame.iter_columns()}, copy=False)


def _as_matrix(data: Data) -> np.ndarray[Any, Any]:
    if hasattr(data, "tocsr"):
        raise TypeError("Sparse matrices are not supported. Convert with .toarray().")
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(
            data.astype(float if data.dtype.kind in _PLAIN_KINDS else object), np.nan
        )
    matrix = np.asarray(data)
    if matrix.dtype.kind in "US" and not isinstance(data, np.ndarray):
        matrix = np.asarray(data, dtype=object)  # or the numbers in mixed rows would become text
    if matrix.ndim != 2:
        raise ValueError(
            f"Expected a data frame or a 2-D array, not {type(data).__name__} of shape "
            f"{matrix.shape}. Reshape your data: array.reshape(-1, 1) is a single feature."
        )
    return matrix


class Table:
    """Columns by name. Those of an array are named x0, x1, … unless `names` are given."""

    def __init__(self, data: Data, names: Sequence[str] | None = None) -> None:
        if not isinstance(data, pd.DataFrame | np.ndarray):
            frame = _from_other_library(data)
            data = data if frame is None else frame
        self.is_array = not isinstance(data, pd.DataFrame)
        if self.is_array:
            data = _as_matrix(data)
            if data.dtype.kind not in _PLAIN_KINDS:
                data = pd.DataFrame(data)
        self.data: pd.DataFrame | np.ndarray[Any, Any] = data
        self.rows: int = data.shape[0]
        #: If it was taken from another table, each row's position in the one that the user passed.
        self.origin: Integers | None = None
        if names is None:
            names = (
                [f"x{j}" for j in range(data.shape[1])] if self.is_array else data.columns.tolist()
            )
        self.positions = {str(name): j for j, name in enumerate(names)}
        if len(self.positions) < len(names):
            repeated = [name for name, count in Counter(map(str, names)).items() if count > 1]
            raise ValueError(
                f"The data has duplicate column names: {listed(repeated)}. Rename them."
            )

    @property
    def names(self) -> list[str]:
        return list(self.positions)

    @property
    def index(self) -> pd.Index[Any]:
        return self.data.index if isinstance(self.data, pd.DataFrame) else pd.RangeIndex(self.rows)

    @property
    def array_widths(self) -> tuple[int, ...]:
        """The width that new arrays must have, if this is an array."""
        return (len(self.positions),) if self.is_array else ()

    def resolve(self, name: Name, what: str = "column") -> str:
        if self.is_array and isinstance(name, int | np.integer):
            width = len(self.positions)
            name = self.names[name] if -width <= name < width else name
        if str(name) not in self.positions:
            raise unknown(what, name, self.positions)
        return str(name)

    def take(self, rows: Integers | None = None) -> Table:
        """A copy of some rows, or of all."""
        table = copy.copy(self)
        table.data = self.data.copy() if rows is None else self.data.take(rows, axis=0)
        table.rows = len(table.data)
        if rows is not None:
            table.origin = rows if self.origin is None else self.origin[rows]
        return table

    @contextmanager
    def numbered(self) -> Iterator[None]:
        """Let errors about this table's rows count them as the user does."""
        try:
            yield
        except RowError as error:
            if self.origin is not None:
                before, row, after = error.args
                error.args = before, self.origin[row], after
            raise

    def frame_with(self, extra: Mapping[str, Any]) -> pd.DataFrame:
        """A frame under this table's names, with the `extra` columns after its own."""
        frame = pd.DataFrame(self.data).set_axis(self.names, axis=1)
        return pd.concat([frame, pd.DataFrame(extra, frame.index)], axis=1) if extra else frame

    def series(self, name: str) -> pd.Series[Any]:
        if isinstance(self.data, pd.DataFrame):
            return self.data.iloc[:, self.positions[name]]
        return pd.Series(self.data[:, self.positions[name]])

    def columns(self, names: Sequence[str]) -> list[RawColumn]:
        positions = [self.positions[name] for name in names]
        data = self.data
        if isinstance(data, np.ndarray):
            return [np.require(data[:, j], float, ["A", "E"]) for j in positions]
        dtypes = data.dtypes.tolist()
        plain = [
            j
            for j in positions
            if isinstance(dtypes[j], np.dtype) and dtypes[j].kind in _PLAIN_KINDS
        ]
        # Taking columns one by one avoids a copy, but has a cost that short columns do not repay.
        if self.rows < 10_000 and len(plain) > 3:
            numbers = dict(zip(plain, data.iloc[:, plain].to_numpy(float).T, strict=True))
        else:
            numbers = {j: np.require(data.iloc[:, j].to_numpy(), float, "A") for j in plain}
        return [numbers[j] if j in numbers else data.iloc[:, j] for j in positions]
